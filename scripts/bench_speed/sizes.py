"""What a review costs in a large file and in a large repository."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import server
from rig import CROSSFIRE, Measured, Rig, summary

PAIRS = 3
CHANGES = 1500  # each is a line that goes and a line that comes
KEPT = Path(tempfile.gettempdir(), "crossfire-bench-repositories")  # the large one takes a while to make
CLEAN = json.dumps({"findings": [], "verdict": "clean"})
CART = (
    "def total_price(items):\n    amount = 0\n    for item in items:\n        amount += item.price\n    return amount\n"
)
CHECKOUT = "from shop.cart import total_price\n\n\ndef checkout(items):\n    return total_price(items)\n"


def each(line: str, head: str = "", tail: str = "") -> Callable[[range, str], str]:
    return lambda numbers, sign: head + "".join(line.format(n=n, sign=sign) for n in numbers) + tail


# A file's suffix, and its text before the change (with "+") and after it (with "-").
SHAPES = {
    "small functions": ("py", each("def fn_{n}(rows):\n    total = sum(rows) {sign} {n}\n    return total * 2\n\n\n")),
    "one function": ("py", each("    a_{n} = rows[{n}]\n    total = total {sign} a_{n}\n", "def fn(rows, total):\n")),
    "a rewrite": ("py", each("limit_{n} = BASE {sign} {n}\n")),
    "repeated lines": ("py", each("if ready:\n    total {sign}= 1\n")),
    "JSON": ("json", each('  {{\n    "id": {n},\n    "shift": "{sign}1"\n  }},\n', "[\n", "  null\n]\n")),
    "TypeScript": (
        "ts",
        each("  fn{n}(a: number) {{\n    return this.fn0(a) {sign} {n};\n  }}\n", "class A {\n", "}\n"),
    ),
    "C": ("c", each("int fn_{n}(int a) {{\n    return a {sign} {n};\n}}\n\n")),
}


def commit(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    stream = ["commit refs/heads/main\ncommitter Bench <bench@localhost> 1700000000 +0000\ndata 5\nStart\n"]
    stream += [f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files]
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], input="".join(stream).encode(), cwd=folder, check=True)
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=folder, check=True)


def repository(count: int) -> Path:
    """With a change of two lines that is not committed."""
    folder = KEPT / str(count)
    if not (folder / "web/checkout.py").exists():
        source = "def fn_{n}(rows):\n    total = sum(rows) + {n}\n    return total * 2\n"
        files = [(f"src/area{n // 10_000}/pkg{n // 100}/m{n}.py", source.format(n=n)) for n in range(count)]
        commit(folder, [*files, ("shop/cart.py", CART), ("web/checkout.py", CHECKOUT)])
    (folder / "shop/cart.py").write_text(CART.replace("in items:", "in items[1:]:"))
    return folder


def review(rig: Rig, folder: Path) -> Measured:
    config = "".join(f"[models.{role}]\nnames = {json.dumps(server.models_of(role))}\n" for role in server.ROLES)
    (rig.folder / "crossfire.toml").write_text(config)
    command = [*CROSSFIRE, "review", "--workspace", str(folder), "--fresh", "--max-cost", "none"]
    return rig.measure(command, reply=CLEAN, pieces=1)


def report(what: str, pairs: list[tuple[float, float]]) -> None:
    first, second = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"{what}: {summary([one / other for one, other in pairs])}; {first:.1f} s, {second:.1f} s", flush=True)


def one_file(rig: Rig) -> None:
    print("3,000 changed lines in one file, over the same in 50 files, in processor time:")
    for number, (shape, (suffix, text)) in enumerate(SHAPES.items()):
        folders = []
        for count in (1, 50):
            share = CHANGES // count
            files = {f"m{n}.{suffix}": range(n * share, (n + 1) * share) for n in range(count)}
            folders.append(rig.folder / f"shape{number}-{count}")
            commit(folders[-1], [(path, text(numbers, "+")) for path, numbers in files.items()])
            for path, numbers in files.items():
                (folders[-1] / path).write_text(text(numbers, "-"))
        one, many = folders
        report(f"  {shape}", [(review(rig, one).cpu_seconds, review(rig, many).cpu_seconds) for _ in range(PAIRS)])


def large_repository(rig: Rig) -> None:
    large, small = repository(200_000), repository(2000)
    pairs = [(review(rig, large), review(rig, small)) for _ in range(PAIRS + 1)][1:]
    print("A small review in 200,000 files, over one in 2,000:")
    report("  on the clock", [(one.seconds, other.seconds) for one, other in pairs])
    report("  in processor time", [(one.cpu_seconds, other.cpu_seconds) for one, other in pairs])


def large_code_run(rig: Rig) -> None:
    task = ["run", "total_price skips an item. Fix it.", "--mode", "code", "--workspace", str(repository(200_000))]
    for what, flags in (("without a check", []), ("with a check", ["--verify", "test -f src/area9/pkg999/m99999.py"])):
        reply = "```python path=shop/cart.py\n" + CART + "```"
        command = [*CROSSFIRE, *task, *flags, "--no-enrich", "--num-generators", "1", "--num-rounds", "1"]
        measured = rig.measure([*command, "--num-reviewers-per-candidate", "0"], reply=reply, pieces=1)
        print(f"A code run in 200,000 files, {what}: the first call after {measured.to_first_call:.0f} s", flush=True)
        print(f"  {measured.seconds:.0f} s in all, and {measured.peak_megabytes:.0f} MB")
