"""Lists a folder's files, and tells which are left out: ignored by git, secret, or kept by a tool."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from fnmatch import translate
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from crossfire.documents.readers.extraction import MAX_FOLDER_ENTRIES, MB
from crossfire.documents.readers.git_settings import global_ignore_file
from crossfire.domain.errors import UsageError
from crossfire.domain.files import is_run_folder
from crossfire.text.decoding import decode, unix_lines
from crossfire.text.secrets import ISSUED_KINDS, find_secrets

_FOLDERS = frozenset({".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".secrets", ".password-store"})
_NAMES = """
    .env .env.* .env-* .env_* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .s3cfg
    .git-credentials .dockercfg .vault-token .*_history kubeconfig *.kubeconfig auth.json token.json
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    *.tfvars *.tfvars.json *.tfstate *.tfstate.* *.secret *.secrets client_secret*.json service[-_]account*.json
"""
# By the whole name, since secrets.py and credentials.md are about secrets and hold none.
_STORES = (
    r"(?:.*[._-])?(?:credentials?|secrets?|passwords?|api[_-]?keys?)(?:\.(?:json|ya?ml|toml|ini|cfg|txt|csv|xml))?\Z"
)
_SECRET_NAME = re.compile("|".join([*map(translate, _NAMES.split()), _STORES]))
_TEMPLATES = (".example", ".sample", ".template", ".dist", ".pub")

# pathspec lets a pattern match all that is below a folder, while git judges each level on its own.
# With this after both the pattern and the path, a pattern matches the entry itself or nothing.
_END = "/\0"

TOOL_NAMES = frozenset(
    """.git .hg .svn .jj .venv .tox .nox .eggs node_modules __pycache__ __MACOSX .DS_Store .mypy_cache .pytest_cache
    .ruff_cache .hypothesis .ipynb_checkpoints .gradle .terraform .next .idea .cache""".split()  # noqa: SIM905
)
_TOOL_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")  # of environments and caches under any name


def is_secret_name(name: str, *, is_folder: bool = False) -> bool:
    name = name.lower()
    if is_folder:
        return name in _FOLDERS
    return not name.endswith(_TEMPLATES) and bool(_SECRET_NAME.match(name))


def is_secret_path(path: str) -> bool:
    *folders, name = path.split("/")
    return is_secret_name(name) or any(is_secret_name(folder, is_folder=True) for folder in folders)


def is_kept_by_a_tool(path: str) -> bool:
    return not TOOL_NAMES.isdisjoint(path.split("/"))


def holds_secret(text: str) -> bool:
    """Whether there is a private key in the text, or an access token of a well-known form."""
    return any(secret.kind in ISSUED_KINDS for secret in find_secrets(text))


class Rule(NamedTuple):
    base: str  # the folder that it applies in, with a closing slash
    pattern: re.Pattern[str]
    ignores: bool
    folders_only: bool
    literal: str  # every name that it matches holds this


Rules = tuple[Rule, ...]  # a later one beats an earlier one


def is_ignored(rules: Rules, path: Path | str, *, is_folder: bool) -> bool:
    target = os.fspath(path).replace(os.sep, "/") + _END
    for rule in reversed(rules):
        if (is_folder or not rule.folders_only) and rule.pattern.search(target[len(rule.base) :]):
            return rule.ignores
    return False


def rules_within(folder: Path, inherited: Rules) -> Rules:
    """A repository within another starts afresh."""
    git = _git_folder(folder)
    if git:
        inherited = _global_rules(folder) + _read_rules(git / "info" / "exclude", folder)
    return inherited + _read_rules(folder / ".gitignore", folder)


def rules_above(root: Path) -> Rules:
    """Those of the folders up to the repository's top. A folder that they ignore was named in spite of them."""
    line = [root, *root.parents]
    top = next((place for place, folder in enumerate(line) if _git_folder(folder)), 0)
    rules = () if _git_folder(line[top]) else _global_rules(root)
    for place in range(top, 0, -1):
        rules = rules_within(line[place], rules)
        if is_ignored(rules, line[place - 1], is_folder=True):
            return _global_rules(root)
    return rules


def _global_rules(folder: Path) -> Rules:
    return _read_rules(global_ignore_file(folder), folder)


def _git_folder(folder: Path) -> Path | None:
    git = folder / ".git"
    with suppress(OSError, ValueError):
        if git.is_dir():
            return git
        pointer = _read(git)
        if pointer:  # a submodule or a linked working tree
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
    rules = [_rule(line, base) for line in _read(path).split("\n")]
    return tuple(rule for rule in rules if rule)


def _rule(line: str, base: str) -> Rule | None:
    trimmed = line.rstrip(" ")
    line = line[: len(trimmed) + 1] if trimmed.endswith("\\") else trimmed
    glob = line.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    glob = "/" + glob.removeprefix("/") if "/" in glob else f"**/{glob}"
    if glob.endswith("/**"):
        glob += "/*"
    try:
        pattern = GitIgnoreSpecPattern(glob + _END).regex
    except (ValueError, re.error):  # git passes over a malformed line too
        return None
    if pattern is None:
        return None
    plain = re.split(r"[\[\\]", glob)
    literal = max(re.split(r"[*?]", plain[0].rpartition("/")[2].strip()), key=len).strip()
    if any("/" in rest for rest in plain[1:]):
        literal = ""
    return Rule(base, pattern, ignores=not line.startswith("!"), folders_only=line.endswith("/"), literal=literal)


class Reason(StrEnum):
    IGNORED = "ignored by git"
    SECRET = "secret"
    FILTERED = "filtered by git"
    LINK_OUTSIDE = "link leading outside"
    LINK_INSIDE = "link within the folder"  # its target has an entry of its own, and is judged there
    RUN_FOLDER = "run folder"
    TOOL = "kept by a tool"
    SPECIAL = "not a regular file"
    UNREADABLE = "unreadable"


class Entry(NamedTuple):
    path: str  # relative to the root, with forward slashes
    left_out: Reason | None = None
    is_folder: bool = False  # only of one that is left out whole: nothing within it is listed
    # The rest only of a file that is taken.
    size: int = 0
    time_ns: int = 0
    mode: int = 0


def walk(root: Path, most_entries: int | None = None) -> Iterator[Entry]:
    """A folder's files by name, then its subfolders by name. Follows no link below the root.

    Raises OSError if the root cannot be listed, and UsageError past `most_entries`, by default MAX_FOLDER_ENTRIES.
    """
    top = root.resolve()
    entries_left = most_entries = most_entries or MAX_FOLDER_ENTRIES
    pending = [(top, "", rules_above(top))]
    while pending:
        folder, prefix, inherited = pending.pop()
        try:
            with os.scandir(folder) as listing:
                children = sorted(islice(listing, entries_left + 1), key=lambda child: child.name)
        except OSError:
            if folder == top:
                raise
            yield Entry(prefix.removesuffix("/"), Reason.UNREADABLE, is_folder=True)
            continue
        entries_left -= len(children)
        if entries_left < 0:
            raise UsageError(f"{root} holds more than {most_entries:,} files and folders. Name a part of it.")
        rules = rules_within(folder, inherited)
        names = "/".join(child.name for child in children)
        near = tuple(rule for rule in rules if rule.literal in names)  # of hundreds, few can match in one folder
        below = []
        for child in children:
            entry = _judge(child, prefix + child.name, top, near)
            if entry.is_folder and not entry.left_out:
                below.append((Path(child), f"{entry.path}/", rules))
            else:
                yield entry
        pending += reversed(below)


def _judge(child: os.DirEntry[str], relative: str, top: Path, rules: Rules) -> Entry:
    try:
        is_folder = child.is_dir(follow_symlinks=False)
        reason = _reason(child, top, rules, is_folder=is_folder)
        if reason or is_folder:
            return Entry(relative, reason, is_folder)
        status = child.stat()
        return Entry(relative, None, False, status.st_size, status.st_mtime_ns, status.st_mode & 0o777)
    except OSError:
        return Entry(relative, Reason.UNREADABLE)


def _reason(child: os.DirEntry[str], top: Path, rules: Rules, *, is_folder: bool) -> Reason | None:
    path = child.path  # to make a Path of each would double the time of a walk
    if child.name in TOOL_NAMES or (is_folder and any(os.path.lexists(f"{path}/{name}") for name in _TOOL_MARKERS)):
        return Reason.TOOL
    if is_secret_name(child.name, is_folder=is_folder):
        return Reason.SECRET
    if is_folder and is_run_folder(Path(path)):
        return Reason.RUN_FOLDER
    if rules and is_ignored(rules, path, is_folder=is_folder):
        return Reason.IGNORED
    if child.is_symlink():
        return Reason.LINK_INSIDE if Path(os.path.realpath(path)).is_relative_to(top) else Reason.LINK_OUTSIDE
    return None if is_folder or child.is_file() else Reason.SPECIAL
