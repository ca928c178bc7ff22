"""What a run folder keeps of a workspace: each content once under its hash, and the paths that may name it."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from crossfire.domain.errors import UsageError
from crossfire.domain.files import write_atomically
from crossfire.domain.results import CheckReport

T = TypeVar("T")

MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 800

# With the spellings that Windows takes for the same folder.
_GIT = re.compile(r"(?:\.git|git~1)[. ]*(?::.*)?", re.DOTALL)

FOLDER = ".workspace"
# Where checks are kept. Once a candidate is applied, its check is the baseline of a revision.
BASELINES, CANDIDATES = "baselines", "checks"
TEMP = "/tmp/"  # a path of a working copy that begins so is outside the project


def folded(path: str) -> str:
    """Equal for names that some file system takes for the same."""
    if path.isascii():
        return path.lower()
    return "".join(char for char in unicodedata.normalize("NFC", path).casefold() if unicodedata.category(char) != "Cf")


def parents(path: str) -> list[str]:
    """From the top down, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def tidied(written: str) -> str:
    """A model's path without `./`, doubled slashes or backslashes."""
    path = written.replace("\\", "/")
    tidy = "/".join(part for part in path.split("/") if part not in ("", "."))
    return f"/{tidy}" if path.startswith("/") else tidy


def unsafe_reason(path: str) -> str | None:
    """Why nothing may be written at this path, whatever the workspace holds."""
    parts = path.replace("\\", "/").split("/")
    if path.startswith(("/", "\\", "~/")) or ".." in parts or re.match(r"[A-Za-z]:", path):
        return "lies outside the workspace"
    if any(_GIT.fullmatch(folded(part)) for part in parts):
        return "leads into .git"
    if "\0" in path or any(part in ("", ".") for part in path.split("/")):
        return "is not a file's name"
    return None


def is_fit_for_new_file(path: str) -> bool:
    data = path.encode(errors="replace")
    is_short = len(data) <= MAX_PATH_BYTES and all(len(name) <= MAX_NAME_BYTES for name in data.split(b"/"))
    return is_short and path.isprintable()


def label(path: str) -> str:
    """For a message."""
    return "".join(char if char.isprintable() else "?" for char in path[:200]) or '""'


class StoredFile(NamedTuple):
    digest: str
    mode: int


Tree = dict[str, StoredFile | None]  # a candidate's changes; None deletes


class Repository(NamedTuple):
    prefix: str = ""  # the workspace's path within it, with a closing slash
    hash_name: str = "sha1"


@dataclass(frozen=True)
class Manifest:
    files: dict[str, StoredFile] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # to the target's path in the workspace; "" is the root
    left_out: dict[str, str] = field(default_factory=dict)  # to the reason
    unshown: frozenset[str] = frozenset()  # text files that no model is given
    repository: Repository = field(default_factory=Repository)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def name_of(tree: Tree) -> str:
    return digest_of(json.dumps(tree, sort_keys=True).encode())[:16]


class FileStore:
    """A run folder may come from elsewhere, so all that is read is validated.

    Nothing there has a source file's name, so the user's test runner and linter find nothing to collect.
    """

    def __init__(self, run_dir: Path) -> None:
        self._folder = run_dir.absolute() / FOLDER

    def put(self, data: bytes) -> str:
        digest = digest_of(data)
        if not (self._folder / "files" / digest).is_file():
            self._write(f"files/{digest}", data)
        return digest

    def get(self, stored: StoredFile) -> bytes:
        with self._reading():
            data = self._read(f"files/{stored.digest}")
            if digest_of(data) != stored.digest:
                raise ValueError("a file does not match its hash")
            return data

    def locate(self, stored: StoredFile) -> Path:
        """The file that holds this content, once that is verified."""
        self.get(stored)
        return self._folder / "files" / stored.digest

    def save_manifest(self, manifest: Manifest) -> None:
        self._write("manifest.json", json.dumps({**vars(manifest), "unshown": sorted(manifest.unshown)}).encode())

    def manifest(self, *, is_required: bool = True) -> Manifest:
        """A run with no workspace has one only if it has context files."""
        with self._reading():
            if not is_required and not (self._folder / "manifest.json").exists():
                return Manifest()
            saved = json.loads(self._read("manifest.json"))
            files = {path: _stored(entry) for path, entry in saved["files"].items()}
            links = dict(saved["links"])
            targets = [target for target in links.values() if target]
            for path in (*files, *links, *targets):
                if unsafe_reason(path) or any(parent in links for parent in parents(path)):
                    raise ValueError(f"{label(path)} is no path of a workspace")
            repository = Repository(*saved["repository"])
            return Manifest(files, links, dict(saved["left_out"]), frozenset(saved["unshown"]), repository)

    def save_tree(self, tree: Tree, name: str = "") -> str:
        name = name or name_of(tree)
        self._write(f"trees/{name}.json", json.dumps(tree, sort_keys=True).encode())
        return name

    def tree(self, name: str) -> Tree:
        with self._reading():
            return tree_from(json.loads(self._read(f"trees/{_checked(name)}.json")))

    def save_copy(self, name: str, state: bytes) -> None:
        self._write(f"copies/{name}.json", state)

    def copy(self, name: str, parse: Callable[[Any], T]) -> T | None:
        """None if the name is only a tree's."""
        with self._reading():
            file = f"copies/{_checked(name)}.json"
            return parse(json.loads(self._read(file))) if (self._folder / file).exists() else None

    def save_baseline(self, key: str, check: CheckReport, kind: str = BASELINES) -> None:
        with suppress(OSError):  # it can be run again
            self._write(f"{kind}/{key}.json", check.model_dump_json().encode())

    def baseline(self, key: str, kind: str = BASELINES) -> CheckReport | None:
        with suppress(OSError, ValueError):
            return CheckReport.model_validate_json(self._read(f"{kind}/{key}.json"))
        return None

    def baseline_seconds(self) -> float:
        """How long the check takes on the untouched files; 0 if it has not run."""
        checks = [self.baseline(path.stem) for path in self._folder.glob("baselines/*.json")]
        return max((check.seconds for check in checks if check), default=0.0)

    def fill(self, folder: Path, manifest: Manifest, tree: Mapping[str, StoredFile | None]) -> None:
        """Writes the frozen files, with a candidate's changes, into an empty folder."""
        for path, stored in {**manifest.files, **tree}.items():
            if stored:
                target = folder / path
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(self.get(stored))
                target.chmod(stored.mode)
        for path, destination in manifest.links.items():  # last, so that nothing is written through one
            link = folder / path
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(folder / destination, link.parent))

    def _read(self, name: str) -> bytes:
        path = self._folder / name
        if path.is_symlink() or not path.is_file():
            raise ValueError(f"{name} is missing")
        return path.read_bytes()

    def _write(self, name: str, data: bytes) -> None:
        if not self._folder.is_dir():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # some of the files may be private
            (self._folder / ".gitignore").write_text("*\n")
        write_atomically(self._folder / name, data)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise UsageError(f"The run's copy of the workspace, in {self._folder}, is damaged: {error}.") from None


def _checked(name: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{16}", name):
        raise ValueError(f"{label(name)} names no set of files")
    return name


def tree_from(saved: Any) -> Tree:
    return {path: None if entry is None else _stored(entry) for path, entry in saved.items()}


def _stored(entry: Any) -> StoredFile:
    digest, mode = entry
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise ValueError("a hash is malformed")
    return StoredFile(digest, mode & 0o777)
