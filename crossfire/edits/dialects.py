"""Tells a file's whole text from what only looks like it: an edit in some dialect, a listing, or a part."""

import re
from itertools import pairwise

from crossfire.edits.groups import FORM
from crossfire.text.fences import quoted_lines

PROSE = frozenset({"md", "mdx", "markdown", "rst", "txt", "adoc", "org", "tex"})

_PATCH_FILE = re.compile(r"\.(?:patch|diff|rej|eml|mbox)(?:\.\w+)?$", re.IGNORECASE)
_SAMPLE = re.compile(
    r"(?:^|/)_*(?:fixtures?|test_?data|snapshots?|golden|samples?|examples?|cases|prompts?|tests?)_*/|\.(?:snap|golden)$"
)
_CODE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|c|h|cc|cpp|hpp|cs|php|lua|sh|css|json|toml)$")


def _any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# Each of these lines alone gives an edit away.
_MARKS = {
    "an edit's or a conflict's marker": re.compile(
        r"\s*+(?:<{5,9}+(?!<)|>{5,9}+(?![>]))\s*+[\w ./:-]*+$"
        r"|\s*+(?:&lt;){5}|\s*+(?://|#)?[ *]*+(?:[<>\[+\u2500-\u257f]|[-=]{3})"
        r"[^\w\"'`]{0,15}(?:SEARCH|REPLACE)\b[^\w\"'`]{0,15}$"
    ),
    "a line of a diff": re.compile(
        r"@@ .*@@|@@\s*$|diff --git |\+\+\+ [ab]/"
        r"|\*\*\* \d+(?:,\d+)? \*{4}|\d+,?\d*[acd]\d+,?\d*$"
    ),
    "a line of a patch": re.compile(r"\*\*\* (?:(?:Begin|End) Patch|(?:Update|Add|Delete) File:)"),
}
# These do in pairs, where they open the text or most of the file is gone.
_OLD = r"(?:old|original|search|find|before|from)(?:[_ -]?(?:str|string|text|code|content|lines|version))?"
_NEW = (
    r"(?:new|updated|replace|replacement|after|with|to)(?:[_ -]?(?:str|string|text|code|content|lines|version|with))?"
)
_PAIRS = (
    (
        _any_case(rf"(?:<[^>]*+>\s*+)*?<(?:parameter name=\")?{_OLD}\"?>"),
        _any_case(rf".*<(?:parameter name=\")?{_NEW}\"?>"),
    ),
    (
        _any_case(r"""(?:[{\[].*)?["']?(?:old_?(?:str|string|text))["']?\s*[:=]"""),
        _any_case(r".*new_?(?:str|string|text)\b"),
    ),
    (
        _any_case(rf"\W*+(?:{_OLD}|(?:replace|change)(?: this| these lines| this line)?)(?::\W*+|(?<=\W)\W*+|\s*+)$"),
        _any_case(rf"\W*+{_NEW}(?: this)?\W*+$"),
    ),
)
_ORDER = _any_case(
    r"sed -\w*i|(?:git apply|apply_patch|patch -p)\b|cat >|(?:#|//|/\*|<!--|--)\s*+(?:(?:add|insert|append|put|paste)"
    r" (?:this|these|the following|(?:\w+ )?(?:at|to) the (?:end|top|bottom)|after|before|below|above)\b"
    r"|(?:replace|change|update) (?:lines? \d|the (?:existing|old)|this|these)"
    r"|(?:in|at|around|after) lines? \d|lines? \d+)"
)
_NUMBERED = re.compile(r"\s*+L?(\d{1,6}+)(?:\s?[|:\u2192\u2502]|\t| |$)")


def is_prose(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() in PROSE or name in ("README", "CHANGELOG", "CONTRIBUTING")


def is_patch_file(path: str) -> bool:
    return bool(_PATCH_FILE.search(path))


def is_sample(path: str) -> bool:
    """Such a file may be there to hold an edit, a diff or a placeholder."""
    return is_patch_file(path) or (bool(_SAMPLE.search(path)) and not _CODE.search(path))


def _filled(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def foreign_dialect(path: str, old: str, new: str) -> str | None:
    """Why the new text holds instructions for a change, in place of the change. `old` is empty for a new file."""
    if is_patch_file(path) or (not old and is_sample(path)):
        return None
    before, after = _filled(old), _filled(new)
    known = {line.strip() for line in before}
    quoted = quoted_lines(after)
    if 0 in quoted and after[0].startswith(("```", "~~~")) and not (before and before[0] == after[0]):
        if not is_prose(path):
            return "the block holds another fence in place of the file. Use one fence."
        quoted = set() if len(quoted) == len(after) else quoted
    if is_prose(path):
        quoted |= {at for at, line in enumerate(after) if at and (not old or line.startswith(("    ", "\t")))}
    added = [(at, line) for at, line in enumerate(after) if at not in quoted and line.strip() not in known]
    is_lost = len(known - {line.strip() for line in after}) * 2 > len(known)
    found = _mark(before, added) or _signs(path, known, added) or _numbers(path, before, known, added)
    if not found and old:
        found = _instruction(path, before, [(at, line.strip()[:300]) for at, line in added], is_lost=is_lost)
    if not found:
        return None
    return (
        f"`{found[0].strip()[:200]}` is {found[1]}, not a line of the file. Give the file itself, or an edit: {FORM}."
    )


def _mark(before: list[str], added: list[tuple[int, str]]) -> tuple[str, str] | None:
    for name, mark in _MARKS.items():
        line = next((line for _, line in added if mark.match(line)), None)
        opens_anew = added[:1] == [(0, line)] and not mark.match("".join(before[:1]))
        if line and (opens_anew or not any(map(mark.match, before))):
            return line, name
    return None


def _signs(path: str, known: set[str], added: list[tuple[int, str]]) -> tuple[str, str] | None:
    """A diff with no header."""
    lines = [line for _, line in added]
    plus = [line for line in lines if line.startswith("+") and not line.startswith("++")]
    minus = [line for line in lines if line.startswith("-") and line[1:].strip() in known and line.strip("- ")]
    if (plus and minus) or ((plus or minus) and _CODE.search(path) and not any(x.startswith("+") for x in known)):
        return (minus or plus)[0], "a line of a diff"
    return None


def _numbers(path: str, before: list[str], known: set[str], added: list[tuple[int, str]]) -> tuple[str, str] | None:
    matches = [_NUMBERED.match(line) for _, line in added]
    numbered = [found for found in matches if found]
    counts_up = any(int(b[1]) - int(a[1]) == 1 for a, b in pairwise(numbered))
    if not numbered or len(numbered) * 5 < len(added) * 4 or any(map(_NUMBERED.match, before[:3])):
        return None
    repeats_the_file = any(found.string[found.end() :].strip() in known for found in numbered)
    is_code = _CODE.search(path) and not numbered[0].string.startswith((" " * 7, "\t")) and not path.endswith("json")
    is_listing = counts_up and (repeats_the_file or (is_code and not numbered[0].string.endswith(",")))
    return (numbered[0].string, "a line of a numbered listing") if is_listing else None


def _instruction(
    path: str, before: list[str], added: list[tuple[int, str]], *, is_lost: bool
) -> tuple[str, str] | None:
    for old_side, new_side in _PAIRS:
        first = next(((at, line) for at, line in added if old_side.match(line)), None)
        if not first or any(old_side.match(line.strip()[:300]) for line in before):
            continue
        opens = first[0] < 3 and not (is_prose(path) and first[1].startswith("#"))
        if (opens or is_lost) and any(new_side.match(line) for at, line in added if at >= first[0]):
            return first[1], "part of an edit"
    if is_lost and not path.endswith("sh") and added and added[0][0] < 2 and _ORDER.match(added[0][1]):
        return added[0][1], "an instruction"
    return None


def fragment(path: str, old: str, new: str) -> str | None:
    """Why the new text cannot be a whole file, whatever its author means to leave out."""
    before, after = _filled(old), _filled(new)
    if not before or not after or len(after) >= len(before):
        return None
    if after[0][0] in " \t" and before[0][0] not in " \t" and _CODE.search(path):
        return "the block starts in the middle of the file"
    if len(after) == 1 and after[0].count("\\n") >= len(before) / 2 > 1:
        return "the block is one line, with \\n in place of line ends"
    return None
