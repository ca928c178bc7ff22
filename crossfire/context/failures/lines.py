"""What a line means in the output of test runners, compilers and linters. Each pattern is matched at its start."""

import re

LONGEST = 500


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def shortened(line: str) -> str:
    """Also bounds the time that a pattern can take."""
    return line if len(line) <= LONGEST else f"{line[: LONGEST - 105]} […] {line[-100:]}"


SOURCE = r"[\w./\\@~$+-]++(?<=[a-zA-Z])"  # a file's name, in a place where one is expected

# Says in one line what is wrong, and where.
DIAGNOSTIC = any_of(
    rf"(?:vet: )?(?=[^\s:]*\.){SOURCE}:\d+(?::\d+)?(?::| -) "
    r"(?!in \S+$|\w*(?:Error|Exception|Failed)$|note|\w*[Ww]arning)\S",
    rf"{SOURCE}\(\d+,\d+\): error",  # tsc
    r"\[ERROR\] \S+:\[\d+,\d+\]",  # javac under maven
    r"error(?:\[\w+\]| TS\d+): ",  # rustc, tsc
    r" +\d+:\d+ +error ",  # eslint
    rf" +{SOURCE}:\d+:\d+ - error",  # pyright
    r"[A-Z]{1,5}\d{3,4} \S",  # ruff
)
# Opens the account of a test that failed.
HEADING = any_of(
    r"_+ (?!_ |coverage: |summary _).*[^_ ] _+$",  # pytest
    r"(?:FAIL|ERROR): \S+ \(",  # unittest
    r" *● (?!Console$)",  # jest
    r" ?FAIL +(?!Required )\S+[./]",  # jest, vitest
    r"  \d+\) \S",  # mocha, rspec
    r" *not ok \d+(?!.*# (?i:todo|skip))",
    r" *✖ .*\([\d.]+m?s\)$",  # node
    r" *--- FAIL: |panic: |fatal error: ",  # go
    r"---- .* stdout ----$",  # cargo
    r".*<<< (?:FAILURE|ERROR)!$|\S+ > .* FAILED$",  # surefire, gradle
)
# What a tool says of the run as a whole.
TOTALS = any_of(
    r"(?:=+ )?(?:\d+ \w+(?:, )?|no tests ran)+ in [\d.]+s|!!!+ ",
    r"Ran \d+ tests? in|(?:OK|FAILED)(?: \(.*\))?$",
    r" *(?:Tests|Test Suites|Test Files):? +\d+ ",
    r" +\d+ (?:passing|failing|pending)\b",
    r"[#ℹ] (?:tests|pass|fail) \d+$",
    r"FAIL\t|test result: ",
    r"\[\w+\] (?:Tests run: .*Skipped: \d+$|BUILD )",
    r"Found \d+ errors?|✖ \d+ problems?|\d+ errors?$",
)
# What went well, and tables of coverage.
NOISE = any_of(
    r" *(?:PASS\b|✓|✔|√|ok \d|ok +\t|\? +\t|--- PASS|=== (?:RUN|PAUSE|CONT)|# Subtest|Compiling |Download)",
    r"\S+::.* (?:PASSED|SKIPPED|XFAIL)|\S+ [.sxFE]+ +\[ *\d+%\]$|.* \.\.\. (?:ok|ignored)$|\[INFO\]",
    r"[^|]*(?:\| *[\d.]+ *(?=\|)){2}|\S+(?: +\d+){2,4} +[\d.]+%|-+\|-|File +\| % |Name +Stmts",
)
# Ends an account without beginning another.
BREAK = any_of(r"=+ .* =+$|warning(?:\[\w+\])?: |failures:$| *● Console$")

# These are searched for anywhere in a line.
MESSAGE = any_of(
    r"^E {3}|^ *> |^ *[-+] ?[^-+\s]|^\s+\S+_test\.go:\d+: |^Caused by",
    r"^(?! *\d+ ?\|).*?(?:(?:Error|Exception|Failure)(?: \[\w+\])?(?::|$)|panicked at| !==? )",
    r"^\W*(?i:expected|received|actual|left|right|got|want|error|assert(?:ion)?)\b",
)
FRAME = any_of(r'^ *File ".*", line \d|\w\.[a-zA-Z]{1,6}:\d+|^-+ Captured ')
LIBRARY = any_of(
    r"(?:site|dist)-packages/|/lib/python\d|<frozen |node_modules/|\bnode:[a-z_/]+:\d|\(<anonymous>\)|\(index \d+\)",
    r"/rustc/|/\.cargo/registry/|^ +\d+: (?:<|core::|std::|__rustc|rust_begin)",
    r"/pkg/mod/|/src/(?:testing|runtime|reflect)/\w+\.(?:go|s):",
    r"^(?:created by )?(?:testing|runtime|reflect)\.|^panic\(",
    r"^\s+at (?:java|jdk|sun|junit|org\.(?:junit|apache\.maven|gradle|opentest4j))\.",
)
_TROUBLE_WORDS = ("fail", "error", "exception", "fatal", "panic", "traceback", "assert", "expected", "mismatch")
_CUE = any_of(*_TROUBLE_WORDS, "segmentation fault", "not found", "undefined reference", "[✗✘✖×]")
_NO_TROUBLE = re.compile(r"(?<![\w./-])(?:(?:0|no) \w+|\w++[:=](?= ?0\b)|[\w.]*[/_-][\w./-]*|\w++\.[a-z]{1,4}\b)")


def speaks_of_trouble(line: str) -> bool:
    """For a tool that is not known. A count of zero, a path and a name such as `test_errors` do not."""
    line = line.lower()
    return bool(_CUE.search(line) and _CUE.search(_NO_TROUBLE.sub("", line)))
