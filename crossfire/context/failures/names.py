"""Names the failures in a check's output, and compares two runs by them."""

import re
import zlib
from collections import Counter
from typing import NamedTuple

from crossfire.context.failures.lines import MESSAGE, SOURCE, any_of, shortened
from crossfire.domain.results import CheckReport, Failures

MOST_NAMES = 5000

# A name is its groups, which hold no line number and no time. The tools that print each failure more than once:
_REPEATING = ("pytest", "jest", "vitest", "surefire", "compiler")
_NAMES = {
    "pytest": r"(?:FAILED|ERROR) ([^\s:]+\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)(?: - |$)",
    "unittest": r"(?:FAIL|ERROR): (\S+ \([\w.]+\).*)",
    "jest": r"  ● (?!Console$)(.+)",
    "vitest": r" FAIL  (.+)",
    "mocha": r"  \d+\) (.+)",
    "tap": r" *not ok \d+ (?!.*# (?i:todo|skip))(?:- )?(.+?)(?: # time=.*)?$",
    "node": r"✖ (.+) \([\d.]+m?s\)$",
    "go": r" *--- FAIL: (\S+)",
    "cargo": r"---- (.+?)(?: \(line \d+\))? stdout ----$",
    "surefire": r"(?:\[ERROR\] )?(?!Tests run)(\S.*?) +(?:-- )?Time elapsed.*<<< (?:FAILURE|ERROR)!$",
    "tsc": rf"({SOURCE})(?:\(\d+,\d+\):|:\d+:\d+ -) error (TS\d+: .+)",
    "mypy": r"(\S+\.pyi?):\d+(?::\d+)?: error: (.+)",
    "flake8": rf"({SOURCE}):\d+:\d+: ([A-Z]+\d+:? .+)",
    "ruff": r"([A-Z]{1,5}\d{3,4}) (?:\[\*\] )?(\S.*)",
    "eslint": r" +\d+:\d+ +error +(.+)",
    "compiler": r"(?:\[ERROR\] )?(\S+\.(?:go|java|c|cc|cpp|h))(?::\d+:\d+:|:\d+:(?= error)|:\[\d+,\d+\])"
    r" (?!warn|note)(.+)",
    "rustc": r"error(?:\[\w+\])?: (.+)",
}
_NAME = {tool: re.compile(pattern) for tool, pattern in _NAMES.items()}
_ANY_NAME = any_of(*_NAMES.values())
_LINTERS = ("tsc", "mypy", "flake8", "ruff", "eslint")  # one that names a failure has looked at everything
_COMPILED = ("go", "cargo", "surefire")
_ENDS = {
    "pytest": r"(?:=+ )?(?:\d+ \w+(?:, )?)+ in [\d.]+s",
    "unittest": r"Ran \d+ tests? in|(?:OK|FAILED) \(",
    "jest": r"Tests: +\d",
    "vitest": r" +Tests  \d",
    "mocha": r"  \d+ (?:passing|failing)",
    "tap": r"# (?:pass|fail) +\d+$",
    "node": r"ℹ (?:pass|fail) \d+$",
    "go": r"(?:ok  |FAIL)\t",
    "cargo": r"test result: ",
    "surefire": r"(?:\[\w+\] )?Tests run: .*Skipped: \d+$",
    "mypy": r"Success: no issues found",
    "ruff": r"All checks passed!",
}
_END = re.compile("|".join(f"(?P<{tool}>{pattern})" for tool, pattern in _ENDS.items()))
_RAN = re.compile(r"(\d+) (?:passed|failed|errors?|passing|failing)|(?:^Ran|^. pass|^. fail|Tests run:) +(\d+)")
_SKIPPED = re.compile(r"(?:skipped=|expected failures=|Skipped: )(\d+)")  # where the count of tests includes them
# After one of these, some tests or files were never reached.
_CUT_SHORT = any_of(
    r"!!!+ |_+ ERROR collecting |ERROR: (?:file or directory )?not found",
    r"ERROR: .*(?:_FailedTest|setUp(?:Class|Module))",
    r"  ● Test suite failed to run| FAIL  .* \[ .* \]$|  \d+\) .*\"(?:before|after) (?:all|each)\" hook|Bail out!",
    r"panic: |fatal error: |FAIL\t.*\[(?:build|setup) failed\]|error: could not compile|.*\(signal: \d+",
    r"\[ERROR\] COMPILATION ERROR|.*errors prevented further checking|.* error TS1\d{3}:",
    r" +\d+:\d+ +error +Parsing error|invalid-syntax: |\S+ E999 ",
)
_LACKS_TESTS = any_of(
    r"(?:=+ )?(?:no tests ran|\d+ deselected) in |NO TESTS RAN|(?:Error: )?No test(?:s| files) found",
    r"FAIL Required test coverage|Coverage failure: |Jest: .*coverage threshold|ERROR: Coverage for ",
)
_FILE = re.compile(r"FAIL +(\S+)(?: \(.*\))?$|(\S+\.(?:[cm]?[jt]sx?|vue|svelte))$")  # above jest's and eslint's lines
_PLACE = re.compile(r" *--> (\S+?):\d+")  # below ruff's and rustc's
# What differs between two runs that fail alike: line numbers, addresses and threads, times, and temporary names.
_VARYING = any_of(
    r"(?<=\w):\d+(?::\d+)?|line \d+|^ *> *\d+ ?\|", r"0x[0-9a-fA-F]+|\(\d+\)(?= panic)", r"[\d.]+ ?m?s\b", r"tmp\w+"
)


class FailureNames:
    def __init__(self) -> None:
        self._names: Counter[tuple[str, str]] = Counter()
        self._ran: Counter[str] = Counter()
        self._messages: set[int] = set()
        self._is_cut_short = self._lacks_tests = self._is_in_list = False
        self._file = ""
        self._begun: tuple[str, str] | None = None  # a name that goes on in the next line
        self._last = ("", "")

    def add(self, line: str) -> None:
        """Takes the next line."""
        line = shortened(line.rstrip())
        if self._begun:
            self._finish(*self._begun, line)
        end, file = _END.match(line), _FILE.match(line)
        if _ANY_NAME.match(line):
            self._take_name(line)
        elif end:
            self._take_end(str(end.lastgroup), line)
        elif file:
            self._file = file[1] or file[2]
        elif line == "✖ failing tests:":
            self._is_in_list = True
        elif line.endswith("failureType: 'subtestsFailed'"):  # a group of tests, and not one of them
            self._names -= Counter([self._last])
        if MESSAGE.search(line) and not end and len(self._messages) < MOST_NAMES:
            self._messages.add(zlib.crc32(_VARYING.sub("", line).encode(errors="replace")))
        self._is_cut_short |= bool(_CUT_SHORT.match(line))
        self._lacks_tests |= bool(_LACKS_TESTS.match(line))

    def _take_name(self, line: str) -> None:
        matches = ((tool, pattern.match(line)) for tool, pattern in _NAME.items())
        tool, found = next((tool, found) for tool, found in matches if found)
        name = ": ".join(found.groups())
        if tool in ("mocha", "node") and not self._is_in_list:  # they list their failures again at the end
            return
        if tool in ("ruff", "rustc") or (tool == "mocha" and not name.endswith(":")):
            self._begun = tool, name
        else:
            self._count(tool, f"{self._file}: {name}" if tool in ("jest", "eslint") and self._file else name)

    def _finish(self, tool: str, name: str, line: str) -> None:
        self._begun = None
        if tool != "mocha":
            place = _PLACE.match(line)
            if place:
                self._count(tool, f"{place[1]}: {name}")
        elif line.endswith(":") or not line:
            self._count(tool, f"{name} {line}")
        else:
            self._begun = tool, shortened(f"{name} {line.strip()}")

    def _count(self, tool: str, name: str) -> None:
        if tool in _LINTERS:
            self._ran[tool] += 0
            name = re.sub(r"(?<=line )\d+|\(\d+ ?[>/] ?\d+[^)]*\)", "", name)
        self._last = key = tool, " ".join(name.split()).removesuffix(":")
        if len(self._names) >= MOST_NAMES:
            self._is_cut_short = True
        else:
            self._names[key] = 1 if tool in _REPEATING else min(self._names[key] + 1, MOST_NAMES)

    def _take_end(self, tool: str, line: str) -> None:
        ran = sum(int((before or after)[:9]) for before, after in _RAN.findall(line))
        self._ran[tool] += 1 if tool == "go" else ran - sum(int(count[:9]) for count in _SKIPPED.findall(line))
        self._is_in_list = tool == "mocha" and "failing" in line

    def found(self) -> Failures:
        parents = {("go", name.rpartition("/")[0]) for tool, name in self._names if tool == "go"}
        return Failures(
            names=tuple((*key, count) for key, count in self._names.items() if key not in parents),
            ran=dict(self._ran),
            is_cut_short=self._is_cut_short,
            lacks_tests=self._lacks_tests,
            messages=tuple(sorted(self._messages)),
        )


class Comparison(NamedTuple):
    new: list[str]
    gone: list[str]
    unchanged: list[str]
    unsure: list[str]  # fail now, but the earlier run may not have reached them


def compare(before: CheckReport, after: CheckReport) -> Comparison | None:
    """None if a run failed and names no failure. A failure is new or gone only if the other run got as far."""
    old, now = _counted(before), _counted(after)
    if (not before.passed and not old) or (not after.passed and not now):
        return None
    kept, comparison = old & now, Comparison([], [], [], [])
    comparison.unchanged.extend(name for _, name in kept.elements())
    for tool, name in (old - now).elements():
        if after.passed or (_has_finished(after, tool) and _ran(after, tool) >= _ran(before, tool)):
            comparison.gone.append(name)
    still_failing = {tool for tool, _ in kept}
    for tool, name in (now - old).elements():
        # A runner that stops at a failure does not always say so, but then runs more tests once that is fixed.
        went_further = tool not in still_failing and _ran(after, tool) > _ran(before, tool)
        had_compiled = tool in ("compiler", "rustc") and any(_has_finished(before, runner) for runner in _COMPILED)
        is_new = before.passed or had_compiled or (_has_finished(before, tool) and not went_further)
        (comparison.new if is_new else comparison.unsure).append(name)
    return comparison


def fails_as_before(before: CheckReport, after: CheckReport) -> bool:
    """Whether the tools that `after` names came to their end, ran no fewer tests, and report nothing new."""
    found = compare(before, after)
    if not found or not found.unchanged or found.new or found.unsure or after.exit_code != before.exit_code:
        return False
    old, now = before.failures, after.failures
    if len(now.messages) >= MOST_NAMES or not set(now.messages) <= set(old.messages):
        return False
    if now.lacks_tests and not old.lacks_tests:
        return False
    tools = {*old.ran, *(tool for tool, _, _ in now.names)}
    is_whole = all(_has_finished(after, tool) and _ran(after, tool) >= _ran(before, tool) for tool in tools)
    return is_whole and len(found.gone) + len(found.unchanged) == _counted(before).total()


def _counted(run: CheckReport) -> Counter[tuple[str, str]]:
    return Counter({} if run.passed else {(tool, name): count for tool, name, count in run.failures.names})


def _ran(run: CheckReport, tool: str) -> int:
    return run.failures.ran.get(tool, 0)


def _has_finished(run: CheckReport, tool: str) -> bool:
    is_whole = run.exit_code is not None and not run.failures.is_cut_short
    return is_whole and tool in run.failures.ran and "-failfast" not in run.command  # go does not count its tests
