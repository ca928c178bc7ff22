"""Replays real fixes, and measures what the first prompt shows of each. See docs/benchmarks.md.

.venv/bin/python scripts/bench_fixes collect CLONE OUT --test "python -m pytest -q {tests}"
.venv/bin/python scripts/bench_fixes measure OUT... [--half report] [--subject] [--crossfire PROGRAM]
.venv/bin/python scripts/bench_fixes speed [--crossfire PROGRAM]
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from history import Fix, collect, load
from prompts import first_prompt, shows_change, shows_failure

from crossfire.backends.tokenizer import Tokenizer

TASK = "Make the failing test pass."
FILES = 19_990


def measure(folders: list[Path], half: str, subject: bool, crossfire: str) -> None:
    count, every = Tokenizer(download=False).count, []
    for folder in folders:
        rows = []
        for fix in load([folder], half):
            prompt, has_code = replay(fix, subject, crossfire)
            rows.append((shows_failure(prompt, fix.output), has_code, count(prompt)))
            print(fix.commit[:8], *rows[-1], file=sys.stderr, flush=True)
        report(folder.name, rows)
        every += rows
    report("all", every)


def replay(fix: Fix, subject: bool, crossfire: str) -> tuple[str, bool]:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch)
        # Whoever words a task like a changelog has not written the tests yet.
        fix.check_out(workspace, [] if subject else fix.tests)
        task, check = (fix.subject, None) if subject else (TASK, fix.check)
        prompt, _ = first_prompt(crossfire, workspace, task, check)
        texts = {path: (workspace / path).read_text() for path in fix.sources}
    return prompt, all(shows_change(prompt, path, text, fix.changed(path)) for path, text in texts.items())


def report(name: str, rows: list[tuple[bool, bool, int]]) -> None:
    failures, changes, tokens = zip(*rows, strict=True)
    shown = f"the failure in {sum(failures)}, all the changed code in {sum(changes)}"
    print(f"{name}: {len(rows)} fixes, {shown}, {statistics.mean(tokens):,.0f} tokens", flush=True)


def speed(crossfire: str) -> None:
    """Each module calls into the one before it, and the test fails in the last."""
    with tempfile.TemporaryDirectory() as scratch:
        for n in range(FILES):
            path, before = Path(scratch, f"area{n // 100}", f"part{n}.py"), max(0, n - 1)
            path.parent.mkdir(exist_ok=True)
            imports = f"from area{before // 100}.part{before} import toll_{before}_0\n" if n % 20 else ""
            functions = (
                f'\n\ndef toll_{n}_{k}(cargo):\n    """The toll at gate {k} of lock {n}."""\n'
                f"    return {f'toll_{before}_0(cargo)' if imports else 'cargo'} + {k + 1}\n"
                for k in range(10)
            )
            path.write_text(imports + "".join(functions))
        test = "from area77.part7702 import toll_7702_3\n\nassert toll_7702_3(1) == 2\n"
        Path(scratch, "test_tolls.py").write_text(test)
        for name, task, check in (
            ("with a check", TASK, f"{sys.executable} test_tolls.py"),
            ("without", "The toll at lock 7702 is too high.", None),
        ):
            runs = [first_prompt(crossfire, Path(scratch), task, check) for _ in range(3)]
            seconds, is_shown = sorted(seconds for _, seconds in runs), "def toll_7702_3" in runs[0][0]
            print(f"{name}: {', '.join(f'{each:.1f}' for each in seconds)} s; the function is shown: {is_shown}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    collecting, measuring, timing = (commands.add_parser(run.__name__) for run in (collect, measure, speed))
    collecting.add_argument("clone", type=lambda path: str(Path(path).resolve()))
    collecting.add_argument("out", type=Path)
    collecting.add_argument("--test", dest="command", required=True, help="{tests} stands for the fix's test files")
    collecting.add_argument("--count", dest="wanted", type=int, default=30)
    measuring.add_argument("folders", type=Path, nargs="+")
    measuring.add_argument("--half", choices=("tune", "report"), default="tune")
    measuring.add_argument("--subject", action="store_true", help="the commit's subject is the task; no check")
    for each in (measuring, timing):
        each.add_argument("--crossfire", default=str(Path(sys.executable).with_name("crossfire")))
    for each, run in ((collecting, collect), (measuring, measure), (timing, speed)):
        each.set_defaults(run=run)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
