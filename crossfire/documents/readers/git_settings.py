"""What git's settings keep out of a repository: the user's own ignore file, and what clean filters strip."""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from crossfire.domain.errors import UsageError
from crossfire.domain.files import home_dir

SECONDS = 120
# None of the commands here runs a filter. The monitor and a lazy fetch are the other programs that settings can name,
# and without them it is safe to ask about a repository of another owner.
_SETTINGS = ("-c", "core.fsmonitor=", "-c", "safe.directory=*")
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_INDEX_FILE")


def global_ignore_file(folder: Path) -> Path:
    """As git would choose it in that folder."""
    named = _git(folder, "config", "-z", "--path", "core.excludesFile").removesuffix(b"\0")
    if named:
        return Path(os.path.realpath(folder / os.fsdecode(named)))
    return Path(os.path.realpath(Path(os.environ.get("XDG_CONFIG_HOME") or home_dir() / ".config", "git", "ignore")))


def cleaned_files(root: Path, paths: Iterable[str], read: Callable[[str], bytes]) -> dict[str, bytes]:
    """What may be shown of those files under `root` from which a clean filter may strip something.

    That is a notebook without its outputs, and of any other file the version that git holds, or else nothing.
    """

    @cache
    def repository_of(folder: Path) -> Path | None:
        if os.path.lexists(folder / ".git"):
            return folder
        return None if folder == folder.parent else repository_of(folder.parent)

    by_folder: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        by_folder[path.rpartition("/")[0]].append(path)
    by_repository: defaultdict[Path, dict[str, str]] = defaultdict(dict)  # each path by its name there
    for folder, own in by_folder.items():
        repository = repository_of(root / folder)
        if repository:
            prefix = "".join(f"{part}/" for part in (root / folder).relative_to(repository).parts)
            by_repository[repository] |= {prefix + path.rpartition("/")[2]: path for path in own}
    cleaned = {}
    for repository, by_name in by_repository.items():
        for name, used in filters_of(repository, by_name).items():
            if used == "lfs":  # it stores the whole file elsewhere
                continue
            path = by_name[name]
            data = read(path)
            stored = _git(repository, "cat-file", "blob", f":0:{name}")
            if data != stored:
                cleaned[path] = (without_outputs(data) if path.endswith(".ipynb") else None) or stored
    return cleaned


def filters_of(folder: Path, paths: Collection[str]) -> dict[str, str]:
    """The clean filter of each of these paths below `folder` that has one. One that no setting defines does nothing."""
    if not paths:
        return {}
    keys = _git(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$")
    filters = {key.removeprefix(b"filter.").rpartition(b".")[0] for key in keys.split(b"\0") if key}
    if not filters:
        return {}
    given = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = _git(folder, "check-attr", "-z", "--stdin", "filter", given=given).split(b"\0")[:-1]
    if not fields:
        raise UsageError(f"git cannot tell which files of {folder} it filters. Try `git status` there.")
    found = zip(fields[::3], fields[2::3], strict=True)
    return {os.fsdecode(path): os.fsdecode(name) for path, name in found if name in filters}


def without_outputs(notebook: bytes) -> bytes | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        cells = [{key: cell[key] for key in ("cell_type", "source")} for cell in json.loads(notebook)["cells"]]
        bare = {"cells": cells, "metadata": {}, "nbformat": 4}
        return json.dumps(bare, indent=1, ensure_ascii=False).encode(errors="replace")
    return None


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    """Empty if git fails or is not installed."""
    env = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK} | _VARIABLES
    command = ["git", "-C", str(folder), *_SETTINGS, *arguments]
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=env, timeout=SECONDS)
    except OSError:
        return b""
    except subprocess.TimeoutExpired:
        raise UsageError(f"git {arguments[0]} took more than {SECONDS} seconds in {folder}.") from None
    return b"" if done.returncode else done.stdout
