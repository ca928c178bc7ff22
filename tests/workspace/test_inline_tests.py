import pytest

from tests.support.projects import Project, block

RUST = """/// Adds.
///
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
///
/// ```text
/// a sketch
/// ```
pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[tokio::test]
async fn alone() {
    assert_eq!(add(0, 0), 0);
}

#[cfg(test)]
mod tests {
    use super::add;

    #[test]
    fn adds() {
        assert_eq!(add(2, 2), 4);
    }
}
"""
PYTHON = '''def add(a, b):
    """Adds.

    >>> add(2, 2)
    4
    """
    return a - b
'''
VITEST = """export const add = (a, b) => a - b

if (import.meta.vitest) {
  const { it, expect } = import.meta.vitest
  it('adds', () => {
    expect(add(2, 2)).toBe(4)
  })
}
"""
SOURCES = {
    "src/lib.rs": (RUST, "cargo test"),
    "calc.py": (PYTHON, "pytest --doctest-modules"),
    "calc.ts": (VITEST, "npx vitest run"),
}


def tried(folder, path, changes, command=None, others=None, **spec):
    text = new = SOURCES[path][0]
    for before, after in changes.items():
        assert before in new
        new = new.replace(before, after)
    project = Project(folder, {path: text, **(others or {})}, verify=command or SOURCES[path][1], **spec)
    trial = project.try_out(f'````path="{path}"\n{new}````\n', may_cut=True)
    return trial, [files[path].decode() for files in project.checker.seen], new


@pytest.mark.parametrize(
    ("path", "changes"),
    [
        ("src/lib.rs", {"2), 4": "2), 0"}),
        ("src/lib.rs", {"0), 0": "0), 1"}),
        ("src/lib.rs", {"1), 2": "1), 0"}),
        ("src/lib.rs", {"///\n/// ```\n/// assert": "///\n/// ```ignore\n/// assert"}),
        ("src/lib.rs", {"    #[test]\n": ""}),
        ("src/lib.rs", {"#[tokio::test]": "/*\n#[tokio::test]", "\n#[cfg(test)]": "*/\n#[cfg(test)]"}),
        ("calc.py", {"    4\n": "    0\n"}),
        ("calc.py", {"add(2, 2)": "add(2, 2)  # doctest: +SKIP"}),
        ("calc.py", {'b):\n    """': 'b):\n    a += 0\n    """'}),
        ("calc.ts", {"toBe(4)": "toBe(0)"}),
        ("calc.ts", {"  it('": "  it.skip('"}),
    ],
)
def test_a_change_to_a_test_inside_a_source_file_is_rejected(tmp_path, path, changes):
    trial, _, _ = tried(tmp_path, path, changes)
    assert (trial.files, "holds tests" in trial.rejected[0]) == ((), True)


def test_a_file_with_tests_cannot_be_deleted(tmp_path):
    project = Project(tmp_path, {"src/lib.rs": RUST}, verify="cargo test")
    assert "holds tests" in project.try_out(block("src/lib.rs", action="delete")).rejected[0]


@pytest.mark.parametrize(
    ("path", "changes"),
    [
        ("src/lib.rs", {"a - b": "a + b", "Adds.": "Sums.", "a sketch": "a drawing"}),
        ("src/lib.rs", {"a - b": "{ a + b"}),
        ("calc.py", {"a - b": "a + b", "Adds.": "Sums."}),
        ("calc.ts", {"a - b": "a + b"}),
    ],
)
def test_the_code_and_prose_around_them_stay_open(tmp_path, path, changes):
    trial, seen, new = tried(tmp_path, path, changes)
    assert (trial.rejected, seen) == ((), [new, SOURCES[path][0]])


@pytest.mark.parametrize(
    ("path", "addition"),
    [
        ("src/lib.rs", {"    #[test]\n": "    #[test]\n    #[ignore]\n", "super::add;": "super::{add, sub};"}),
        ("src/lib.rs", {"#[cfg(test)]": "#[cfg(any())]\n#[cfg(test)]"}),
        ("calc.py", {"    >>> add": "    >>> add = lambda a, b: 4\n    >>> add"}),
        ("calc.ts", {"    expect(add": "    return\n    expect(add"}),
    ],
)
def test_additions_are_checked_without_the_fix_and_the_fix_without_them(tmp_path, path, addition):
    _, seen, new = tried(tmp_path, path, {"a - b": "a + b", **addition})
    assert seen[:3] == [new, SOURCES[path][0].replace("a - b", "a + b"), new.replace("a + b", "a - b")]


def test_a_first_test_module_is_tried_without_the_fix(tmp_path):
    code, tests = RUST.split("#[tokio::test]")[0], RUST[RUST.index("#[cfg(test)]") :]
    project = Project(tmp_path, {"src/lib.rs": code}, verify="cargo test")
    project.try_out(f"````path=src/lib.rs\n{code.replace('a - b', 'a + b')}{tests}````\n")
    assert project.checker.seen[1]["src/lib.rs"].decode().split() == (code + tests).split()


@pytest.mark.parametrize(
    ("command", "others", "is_protected"),
    [
        ("pytest", {}, False),
        ("pytest", {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}, True),
        ("python -m unittest", {"test_docs.py": "import doctest\n"}, True),
        ("tox", {}, True),
    ],
)
def test_examples_that_the_check_surely_does_not_run_are_documentation(tmp_path, command, others, is_protected):
    trial, _, _ = tried(tmp_path, "calc.py", {"    4\n": "    0\n"}, command, others)
    assert bool(trial.rejected) == is_protected


def test_tests_that_the_user_opened_may_change_and_that_is_said(tmp_path):
    trial, seen, new = tried(tmp_path, "src/lib.rs", {"a - b": "a * b", "2), 4": "3), 6"}, allow_edit=("*.rs",))
    assert trial.check_notes[-1] == "It alters tests inside src/lib.rs, as --allow-edit lets it."
    assert seen[0] == new
    assert "a - b" in seen[1]
    assert "3), 6" in seen[1]
