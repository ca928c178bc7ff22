"""Small projects in five languages. In each, a test calls a method, which calls a faulty function in another file."""

from crossfire.context.code.project import LISTING
from crossfire.domain.spec import Document

FAULT = "777"  # stands in the faulty function, and nowhere else

PYTHON = {
    "src/port/__init__.py": "from port.berths import Mooring as Berth\n",
    "src/port/berths.py": (
        "from .money.levies import surcharge\n\n\nclass Mooring:\n    def bill(self, nights):\n"
        "        return 10 + surcharge(nights)\n"
    ),
    "src/port/money/levies.py": "def surcharge(n):\n    return 777 // n\n",
    "tests/conftest.py": "import pytest\nfrom port import Berth\n\n\n@pytest.fixture\ndef quay():\n"
    "    return Berth()\n",
    "tests/test_stay.py": "def test_one_night(quay):\n    assert quay.bill(1) == 12\n",
}
TYPESCRIPT = {
    "src/index.ts": "export { Mooring as Berth } from './berths.js'\n",
    "src/berths.ts": (
        "import levy from './money/levies.js'\n\nexport class Mooring {\n  bill(nights: number) {\n"
        "    return 10 + levy(nights)\n  }\n}\n"
    ),
    "src/money/levies.ts": "export default function surcharge(n: number) {\n  return 777 / n\n}\n",
    "test/stay.test.ts": (
        "import { Berth } from '../src'\n\ndescribe('a stay', () => {\n  it('costs twelve', () => {\n"
        "    expect(new Berth().bill(1)).toBe(12)\n  })\n})\n"
    ),
}
GO = {
    "go.mod": "module example.com/port\n\ngo 1.20\n",
    "berths/berths.go": (
        'package berths\n\nimport "example.com/port/money"\n\ntype Mooring struct{}\n\n'
        "func (m Mooring) Bill(nights int) int {\n\treturn 10 + money.Surcharge(nights)\n}\n"
    ),
    "money/levies.go": "package money\n\nfunc Surcharge(n int) int {\n\treturn 777 / n\n}\n",
    "berths/stay_test.go": (
        'package berths\n\nimport "testing"\n\nfunc TestOneNight(t *testing.T) {\n'
        '\tif got := (Mooring{}).Bill(1); got != 12 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n'
    ),
    "money/stay_test.go": 'package money\n\nimport "testing"\n\nfunc TestNothing(t *testing.T) {\n\tt.Log("no")\n}\n',
}
RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["port"]\nresolver = "2"\n',
    "port/Cargo.toml": '[package]\nname = "port"\nversion = "0.1.0"\nedition = "2021"\n',
    "port/src/lib.rs": "mod berths;\nmod levies;\npub use berths::Mooring as Berth;\n",
    "port/src/berths.rs": (
        "use crate::levies::surcharge;\n\npub struct Mooring;\n\nimpl Mooring {\n"
        "    pub fn bill(&self, nights: u32) -> u32 {\n        10 + surcharge(nights)\n    }\n}\n"
    ),
    "port/src/levies.rs": "pub fn surcharge(n: u32) -> u32 {\n    777 / n\n}\n",
    "port/tests/stay.rs": "use port::Berth;\n\n#[test]\nfn one_night() {\n    assert_eq!(Berth.bill(1), 12);\n}\n",
}
JAVA = {
    "src/main/java/com/example/Mooring.java": (
        "package com.example;\n\nimport com.example.money.Levies;\n\npublic class Mooring {\n"
        "    int bill(int nights) {\n        return 10 + Levies.surcharge(nights);\n    }\n}\n"
    ),
    "src/main/java/com/example/money/Levies.java": (
        "package com.example.money;\n\npublic class Levies {\n    public static int surcharge(int n) {\n"
        "        return 777 / n;\n    }\n}\n"
    ),
    "src/test/java/com/example/StayTest.java": (
        "package com.example;\n\nimport org.junit.jupiter.api.*;\n\npublic class StayTest {\n    @Test\n"
        "    public void oneNight() {\n        Assertions.assertEquals(12, new Mooring().bill(1));\n    }\n}\n"
    ),
}
_FILLER = {
    "py": "def filler_{n}_{k}(cargo):\n    return cargo * {k}  # PADDING\n\n\n",
    "ts": "export function filler{n}x{k}(cargo: number) {{\n  return cargo * {k} // PADDING\n}}\n\n",
    "go": "func Filler{n}x{k}(cargo int) int {{\n\treturn cargo * {k} // PADDING\n}}\n\n",
    "rs": "pub fn filler_{n}_{k}(cargo: u32) -> u32 {{\n    cargo * {k} // PADDING\n}}\n\n",
    "java": "class Filler{n}x{k} {{\n    int weigh(int cargo) {{ return cargo * {k}; }} // PADDING\n}}\n\n",
}


def padded(files):
    """With some 60,000 tokens that are beside the point."""
    suffix = next(suffix for path in files if (suffix := path.rpartition(".")[2]) in _FILLER)
    head = "package hold\n\n" * (suffix == "go")
    return files | {
        f"hold/part{n}.{suffix}": head + "".join(_FILLER[suffix].format(n=n, k=k) for k in range(50)) for n in range(60)
    }


def documents(files, pinned=()):
    own = [Document(name=path, text=text, in_workspace=True, pinned=path in pinned) for path, text in files.items()]
    return [Document(name=LISTING, text="\n".join(sorted(files))), *own]
