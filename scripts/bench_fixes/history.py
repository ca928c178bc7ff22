"""Finds the fixes in a project's history that can be replayed, and checks one out."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

SOURCE = re.compile(r"\.(py|[cm]?jsx?|[cm]?tsx?|go|rs|java)$")
IN_TESTS = re.compile(r"(^|/)(tests?|__tests__)/|_test\.go$|\.(test|spec)\.\w+$")
RUNNABLE = re.compile(r"(^|/)test_\w+\.py$|\.(test|spec)\.[cm]?[jt]sx?$|_test\.go$|Test\.java$|tests/\w+\.rs$")
NOT_THE_PRODUCT = re.compile(r"(docs?|examples?|benchmarks?)/|.*\.d\.ts$")
MOST_SOURCES = 3
SECONDS = 20


@dataclass(frozen=True)
class Fix:
    clone: str
    commit: str
    subject: str
    sources: list[str]
    tests: list[str]
    check: str
    output: str = ""  # of the check, before the fix

    @property
    def half(self) -> str:
        return "report" if int(self.commit, 16) % 2 else "tune"

    def check_out(self, folder: Path, paths: list[str]) -> None:
        """The parent commit, with these files as the fix left them."""
        folder.mkdir(parents=True, exist_ok=True)
        trees = [[f"{self.commit}^"]]
        if paths:
            trees.append([self.commit, "--", *paths])
        for tree in trees:
            archive = subprocess.run(["git", "-C", self.clone, "archive", *tree], capture_output=True, check=True)
            subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)

    def changed(self, path: str) -> list[tuple[int, int]]:
        """Each hunk's first line in the parent and how many it replaces; with none, it follows that line."""
        diff = git(self.clone, "diff", "-U0", f"{self.commit}^", self.commit, "--", path)
        return [(int(first), int(count or 1)) for first, count in re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))?", diff)]


def git(clone: str, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *arguments], text=True, errors="replace")


def load(folders: list[Path], half: str) -> list[Fix]:
    fixes = [Fix(**json.loads(path.read_text())) for folder in folders for path in sorted(folder.glob("*.json"))]
    return [fix for fix in fixes if fix.half == half]


def collect(clone: str, command: str, wanted: int, out: Path) -> None:
    """The latest commits that say "fix", change tests and one to three source files, and make those tests pass."""
    out.mkdir(parents=True, exist_ok=True)
    found = 0
    for line in git(clone, "log", "--no-merges", "-i", "--grep=fix", "--format=%H %s").splitlines():
        fix = _candidate(clone, *line.split(" ", 1), command)
        output = _failure(fix) if fix else ""
        if output:
            (out / f"{found:03}.json").write_text(json.dumps(asdict(fix) | {"output": output}))
            found += 1
            print(found, fix.commit[:8], fix.half, flush=True)
        if found == wanted:
            return


def _candidate(clone: str, commit: str, subject: str, command: str) -> Fix | None:
    listed = git(clone, "diff-tree", "-r", "--no-commit-id", "--name-status", commit).splitlines()
    changes = {path: status for status, path in (line.split("\t") for line in listed)}
    tests = [path for path in changes if IN_TESTS.search(path) and changes[path] != "D"]
    sources = [p for p in changes if SOURCE.search(p) and not IN_TESTS.search(p) and not NOT_THE_PRODUCT.match(p)]
    runnable = [path for path in tests if RUNNABLE.search(path)]
    if not runnable or not 0 < len(sources) <= MOST_SOURCES or any(changes[path] != "M" for path in sources):
        return None
    return Fix(clone, commit, subject, sources, tests, command.replace("{tests}", shlex.join(runnable)))


def _failure(fix: Fix) -> str:
    """The check's output, if it fails before the fix and passes after it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, outputs = Path(scratch, "project"), []
        for sources in ([], fix.sources):
            fix.check_out(folder, fix.tests + sources)
            status, output = _run(fix.check, folder)
            if status is None or (status == 0) != bool(sources):
                return ""
            outputs.append(output.replace(f"{folder}/", ""))
            shutil.rmtree(folder)
    return outputs[0]


def _run(command: str, folder: Path) -> tuple[int | None, str]:
    """No status if it took too long."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    env = os.environ | {"CI": "1"}  # as a check has it; pytest then words its failures differently
    with subprocess.Popen(command, shell=True, cwd=folder, env=env, start_new_session=True, **pipes) as child:
        try:
            output = child.communicate(timeout=SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return None, ""
    return child.returncode, output.decode(errors="replace")
