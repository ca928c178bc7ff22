"""The files in outputs/ are what the tools printed for a tiny project, trimmed."""

from pathlib import Path

import pytest

from crossfire.context.failures import Digest, FailureNames, closing_lines, compare, telling_lines
from crossfire.domain.results import CheckReport

LOG = "".join(f"step {number} of the build\n" for number in range(500))
COVERAGE = "".join(f" file{number}.js |  100 |  100 |  100 |\n" for number in range(300))


def sample(tool):
    return (Path(__file__).parent / "outputs" / f"{tool}.txt").read_text("utf-8")


def fed(reader, output):
    for line in output.split("\n"):
        reader.add(line)
    return reader


def digest(output):
    text = fed(Digest(), output).text()
    assert len(text) <= 8000
    return text


def run(output, code=1, command="check"):
    failures = fed(FailureNames(), output).found()
    return CheckReport(command=command, passed=code == 0, exit_code=code, seconds=0, output="", failures=failures)


@pytest.mark.parametrize(
    ("tool", "gist", "shown", "names"),
    [
        ("pytest", "JSONDecodeError", ["9 != 15", "tides.py:5", "2 failed, 1 passed"], ["::test_depth", "::test_noon"]),
        ("pytest-collect", "No module named", ["tests/test_b.py:1", "Interrupted"], ["tests/test_b.py"]),
        ("unittest", "JSONDecodeError", ["9 != 15", "json.loads(b)", "Ran 3"], ["test_depth", "test_noon"]),
        ("jest", "Expected: 15", ["Received: 9", "src/tides.js:2", "Tests: "], ["noon", "depth", "j/broken.test.js"]),
        ("vitest", "Failed to load", ["expected 9 to be 15", "src/tides.js:2"], ["broken", "noon", "depth"]),
        ("mocha", "9 !== 15", ["src/tides.js:2", "2 failing"], ["tides is high at noon", "tides knows the depth"]),
        ("tap", "9 !== 15", ["actual: 9", "src/tides.js:2", "# fail 2"], ["is high at noon", "knows the depth"]),
        ("node-spec", "9 !== 15", ["src/tides.js:2", "fail 2"], ["is high at noon", "knows the depth"]),
        ("go", "got 9, want 15", ["undefined: b", "out of range", "t.go:3"], ["sub/a.go", "Noon/six", "TestDepth"]),
        ("go-v", "got 9, want 15", ["--- FAIL: TestNoon/six"], ["TestNoon/six"]),
        ("cargo", "left == right", ["right: 15", "src/lib.rs:5", "test result"], ["tests::noon", "tests::depth"]),
        ("cargo-compile", "cannot find value", ["src/lib.rs:1:48", "k * 2"], ["src/lib.rs: cannot find value"]),
        ("maven", "but was:<9>", ["Tides.java:1", "Tests run: 3"], ["noon(port.TidesTest)", "depth(port.TidesTest)"]),
        ("maven-compile", "cannot find symbol", ["variable k"], ["Tides.java: cannot find symbol"]),
        ("javac", "cannot find symbol", ["variable k", "1 error"], ["Tides.java"]),
        ("tsc", "TS2322", ["TS2339"], ["src/a.ts: TS2322", "src/a.ts: TS2339"]),
        ("eslint", "'a' is assigned", ["src/l.js", "3 problems"], ["src/l.js: 'a'", "src/l.js: 'b'"]),
        ("ruff", "I001", ["l.py:1:8", "Found 2 errors"], ["l.py: I001", "l.py: F401"]),
        ("mypy", "Incompatible types", ["Found 1 error"], ["l.py: Incompatible types"]),
    ],
)
def test_a_tools_failures_are_found_and_named(tool, gist, shown, names):
    output = LOG + sample(tool) + COVERAGE + LOG
    text = digest(output)
    assert [part for part in (gist, *shown, "lines left out]") if part not in text] == []
    assert gist in telling_lines(text, 1)
    assert gist in telling_lines(text, 15)
    assert "file7.js" not in text
    found = [name for _, name, count in run(output).failures.names for _ in range(count)]
    assert all(part in name for part, name in zip(names, found, strict=True))


def test_short_output_is_whole():
    assert digest(sample("cargo")) == sample("cargo").rstrip()


@pytest.mark.parametrize(
    ("tool", "frame"), [("unittest", "decoder.py"), ("cargo", "/rustc/"), ("mocha", "node:"), ("maven", "org.junit")]
)
def test_frames_of_libraries_give_way(tool, frame):
    assert frame in sample(tool)
    assert frame not in digest(sample(tool) + LOG)


def test_neither_a_huge_failure_nor_many_alike_crowd_out_another():
    huge = "___ test_huge ___\n" + "".join(f"E   - row {number} {'x' * 300}\n" for number in range(2000))
    alike = "".join(f"___ test_many[{number}] ___\nE   assert {number} == 0\n" for number in range(2000))
    text = digest(f"{huge}{alike}___ test_last ___\nE   KeyError: 'berth'\nport.py:7: KeyError\n{LOG}")
    assert all(part in text for part in ("row 0 ", "test_many[0]", "KeyError: 'berth'", "port.py:7"))


def test_log_lines_that_look_like_diagnostics_do_not_crowd_out_a_test():
    logs = "".join(f"server.go:12: visited {'ab'[number % 2] * number}\n" for number in range(300))
    assert "got 9, want 15" in digest(logs + sample("go-v") + LOG)


def test_an_unknown_tools_trouble_is_found():
    harmless = "".join(f"{word}: 0 errors in src/error_{word}.c\n" + "fine\n" * 9 for word in "abcdefghijklmnop")
    text = digest(f"{LOG}{harmless}berth table\nMismatch in row 7\n  wanted 15\n{harmless}{LOG}")
    assert "berth table\nMismatch in row 7\n  wanted 15" in text
    assert telling_lines(text, 1) == "Mismatch in row 7"


def test_a_message_says_more_than_the_legend_of_its_diff():
    output = "✖ moors (5.7ms)\n  AssertionError [ERR_ASSERTION]: Expected to be equal:\n  + actual - expected\n  + 1\n"
    assert "Expected to be equal" in telling_lines(output, 1)


def test_a_pass_is_told_by_its_totals():
    assert closing_lines("ℹ tests 4\nℹ pass 4\nℹ fail 0\nℹ todo 0\nℹ duration_ms 2", 2) == "ℹ pass 4\nℹ fail 0"
    assert closing_lines("one\ntwo\nall well\n", 2) == "two\nall well"


def test_with_no_failure_in_sight_the_end_is_shown():
    assert telling_lines(digest(LOG), 2) == "step 498 of the build\nstep 499 of the build"
    assert telling_lines("", 3) == ""


def failing(*names, passed=5, end=""):
    lines = "".join(f"FAILED t.py::{name} - assert {passed}\n" for name in names)
    return f"{lines}{end}{len(names)} failed, {passed} passed in 0.{passed}s"


STOPPED = "!!!!!! stopping after 1 failures !!!!!!\n"


@pytest.mark.parametrize(
    ("before", "after", "new_gone_unchanged_unsure"),
    [
        (run(failing("a", "b")), run(failing("c", "b")), ("c", "a", "b", "")),
        (run("", 0), run(failing("a")), ("a", "", "", "")),
        (run(failing("a")), run("", 0), ("", "a", "", "")),
        (run(failing("a", "b")), run(failing("a", passed=9, end=STOPPED)), ("", "", "a", "")),
        (run(failing("a", end=STOPPED)), run(failing("a", "b")), ("", "", "a", "b")),
        (run(failing("a", "b")), run(failing("a", passed=6), None), ("", "", "a", "")),
        (run(failing("a", "b")), run(failing("a")), ("", "", "a", "")),  # b was skipped
        (run(failing("a")), run(failing("b", passed=8)), ("", "a", "", "b")),  # a silent stop
    ],
)
def test_failures_are_compared_only_as_far_as_both_runs_got(before, after, new_gone_unchanged_unsure):
    assert tuple("".join(name[-1] for name in names) for names in compare(before, after)) == new_gone_unchanged_unsure


@pytest.mark.parametrize(
    ("before", "after"), [("cargo", "cargo-compile"), ("maven", "maven-compile"), ("pytest", "pytest-collect")]
)
def test_what_does_not_compile_has_mended_nothing(before, after):
    found = compare(run(sample(before)), run(sample(after)))
    assert (len(found.new), found.gone, found.unchanged) == (1, [], [])


def test_a_linter_that_fails_first_has_not_mended_the_tests_after_it():
    assert compare(run(sample("pytest")), run(sample("ruff"))).gone == []


def test_moved_lines_change_nothing_but_a_second_diagnostic_is_new():
    moved = sample("tsc").replace("(1,7)", "(40,7)")
    found = compare(run(sample("tsc")), run(moved + sample("tsc").split("\n")[0]))
    assert (len(found.new), found.gone, len(found.unchanged)) == (1, [], 2)


def test_nothing_is_said_without_names():
    assert compare(run(sample("pytest")), run("Killed")) is compare(run("Killed"), run(sample("pytest"))) is None
