"""Git's rules for ignoring files."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossfire.text.decoding import decode, unix_lines
from crossfire.tools.readers.limits import MB

# pathspec lets a pattern match all that is below a folder, while git judges each level on its own.
# With this after both the pattern and the path, a pattern matches the entry itself or nothing.
_END = "/\0"


class Rule(NamedTuple):
    base: str  # the folder that it applies in, with a closing slash
    pattern: re.Pattern[str]
    ignores: bool
    folders_only: bool


Rules = tuple[Rule, ...]  # a later one beats an earlier one


def is_ignored(rules: Rules, path: Path, *, is_folder: bool) -> bool:
    target = path.as_posix() + _END
    for rule in reversed(rules):
        if (is_folder or not rule.folders_only) and rule.pattern.search(target[len(rule.base) :]):
            return rule.ignores
    return False


def rules_within(folder: Path, inherited: Rules) -> Rules:
    """A repository within another starts afresh."""
    if git := _git_folder(folder):
        inherited = _read_rules(git / "info" / "exclude", folder)
    return inherited + _read_rules(folder / ".gitignore", folder)


def rules_above(root: Path) -> Rules:
    """Those of the folders up to the repository's top. A folder that they ignore was named in spite of them."""
    line = [root, *root.parents]
    top = next((place for place, folder in enumerate(line) if _git_folder(folder)), 0)
    rules: Rules = ()
    for place in range(top, 0, -1):
        rules = rules_within(line[place], rules)
        if is_ignored(rules, line[place - 1], is_folder=True):
            return ()
    return rules


def _git_folder(folder: Path) -> Path | None:
    git = folder / ".git"
    with suppress(OSError, ValueError):
        if git.is_dir():
            return git
        if pointer := _read(git):  # a submodule or a linked working tree
            git = folder / pointer.removeprefix("gitdir:").strip()
            return git / _read(git / "commondir").strip()
    return None


def _read(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return unix_lines(decode(file.read(MB)).text)
    return ""


def _read_rules(path: Path, folder: Path) -> Rules:
    base = folder.as_posix().rstrip("/") + "/"
    return tuple(rule for line in _read(path).split("\n") if (rule := _rule(line, base)))


def _rule(line: str, base: str) -> Rule | None:
    trimmed = line.rstrip(" ")
    line = line[: len(trimmed) + 1] if trimmed.endswith("\\") else trimmed
    glob = line.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    glob = "/" + glob.removeprefix("/") if "/" in glob else f"**/{glob}"
    try:
        pattern = GitIgnoreSpecPattern(glob + ("/*" if glob.endswith("/**") else "") + _END).regex
    except (ValueError, re.error):  # git passes over a malformed line too
        return None
    return Rule(base, pattern, not line.startswith("!"), line.endswith("/")) if pattern else None
