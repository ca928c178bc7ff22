"""The workspace as it stood when the run began."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from crossfire.context.code.project import LISTING
from crossfire.documents.readers.extraction import MAX_TEXT_BYTES, MB, megabytes, short_list
from crossfire.documents.readers.files import DOCUMENT_SUFFIXES
from crossfire.documents.readers.folders import Entry, Reason, is_secret_path, walk
from crossfire.documents.readers.git_settings import cleaned_files
from crossfire.domain.errors import UsageError
from crossfire.domain.files import is_run_folder
from crossfire.domain.spec import Document
from crossfire.text.decoding import decode, unix_lines
from crossfire.text.phrases import counted
from crossfire.text.secrets import is_key_file
from crossfire.workspace.frozen import FileStore, Manifest, Repository, StoredFile, label, parents, unsafe_reason

MAX_FILES = 20_000
MAX_BYTES = 300 * MB
MAX_FILE_BYTES = 50 * MB  # a larger one is left out
MAX_SHOWN_BYTES = 1 * MB  # a larger one is copied for the check, and shown only if the user names it
MAX_LISTED = 300  # lines of the listing

_TOO_LARGE = f"over {megabytes(MAX_FILE_BYTES)}"

Overlay = Mapping[str, tuple[bytes, int] | None]  # content and mode in place of what is on disk; None for no file


class _File(NamedTuple):
    data: bytes
    mode: int
    text: str | None  # None if binary


class Snapshot:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._files: dict[str, _File] = {}
        self._links: dict[str, str] = {}
        self._left_out: dict[str, str] = {}
        self._pinned: set[str] = set()
        self._cleaned: dict[str, str] = {}  # what is shown in place of a file that git filters
        self._guessed: dict[str, str] = {}  # code pages, by path

    @classmethod
    def take(
        cls, root: Path, *, warn: Callable[[str], None], say: Callable[[str], None], overlay: Overlay | None = None
    ) -> Self:
        """Raises UsageError."""
        name = label(str(root))
        try:
            entries = _survey(root, name)
        except OSError as error:
            raise UsageError(f"Cannot read the workspace {name}: {error.strerror}.") from None
        snapshot = cls(root.resolve())
        overlay = overlay or {}
        for path, file in overlay.items():
            if file and not unsafe_reason(path):
                reason = snapshot._put(path, *file)
                if reason:
                    snapshot._left_out[path] = reason
        text_size = 0
        for entry in entries:
            if entry.path in overlay:
                continue
            reason = snapshot._add(entry)
            if reason:
                snapshot._left_out[entry.path] = reason
            elif snapshot._is_shown(entry.path):
                text_size += entry.size
            if text_size > MAX_TEXT_BYTES:
                raise _past_limit(name, f"{megabytes(MAX_TEXT_BYTES)} of text")
        snapshot._apply_filters()
        snapshot._report(name, warn, say)
        return snapshot

    def _apply_filters(self) -> None:
        """The check gets such a file as it is. Models may not change it, since they would write over what is hidden."""
        for path, data in cleaned_files(self.root, self._files, lambda path: self._files[path].data).items():
            self._left_out[path] = Reason.FILTERED
            self._cleaned[path] = ""
            with suppress(ValueError):
                self._cleaned[path] = unix_lines(decode(data).text)

    def _report(self, name: str, warn: Callable[[str], None], say: Callable[[str], None]) -> None:
        count = len(self._files)
        say(f"Workspace {name}: {counted(count, 'file')}.")
        for reason in (Reason.SECRET, Reason.LINK_OUTSIDE, Reason.UNREADABLE, _TOO_LARGE):
            paths = [label(path) for path, why in self._left_out.items() if why == reason]
            if paths:
                tell = say if reason == Reason.SECRET else warn
                tell(f"Left out of the workspace, {reason}: {short_list(paths)}.")
        if self._cleaned:
            say(f"Filtered by git, so shown cleaned and not changed: {short_list([*map(label, self._cleaned)])}.")
        guessed = [f"{label(path)} ({name})" for path, name in self._guessed.items() if self._is_shown(path)]
        if guessed:
            warn(f"Not UTF-8, and read in a guessed code page: {short_list(guessed)}.")

    def documents(self, context: Sequence[Document]) -> list[Document]:
        """What models are shown. Call it before `freeze`: it takes in the ignored files that the context names."""
        # One that is `in_workspace` comes from an earlier run, and is dropped if its file has gone.
        apart = [document for document in context if not (self._pin(document) or document.in_workspace)]
        texts = {path: self._cleaned.get(path, file.text) for path, file in self._files.items() if self._is_shown(path)}
        own = [self._document(path, text) for path, text in texts.items() if text]
        documents = [Document(name=LISTING, text=_listing([*self._files, *self._links])), *own]
        # Namesakes of the project's files would pass for them, and for having been shown whole.
        taken = {LISTING, *self._files}
        for document in apart:
            name = document.name
            while name in taken:
                name += " (context)"
            taken.add(name)
            documents.append(document.model_copy(update={"name": name}))
        return documents

    def freeze(self, run_dir: Path) -> None:
        store, left_out = FileStore(run_dir), dict(self._left_out)
        own = run_dir.resolve()
        if own.is_relative_to(self.root):
            left_out[own.relative_to(self.root).as_posix()] = Reason.RUN_FOLDER
        files = {path: StoredFile(store.put(file.data), file.mode) for path, file in self._files.items()}
        unshown = frozenset(path for path, file in self._files.items() if file.text and not self._is_shown(path))
        store.save_manifest(Manifest(files, self._links, left_out, unshown, repository_of(self.root)))

    def _document(self, path: str, text: str) -> Document:
        """A file that the user named keeps its source, so that a revision can name it again."""
        source = os.fsencode(self.root / path).decode(errors="replace") if path in self._pinned else None
        return Document(name=path, text=text, pinned=bool(source), source=source, in_workspace=True)

    def _is_shown(self, path: str) -> bool:
        file = self._files.get(path)
        if not file or file.text is None or not path.isprintable():
            return False
        return len(file.data) <= MAX_SHOWN_BYTES or path in self._pinned

    def _add(self, entry: Entry) -> str | None:
        """Returns the reason if the entry is left out."""
        source = self.root / entry.path
        if unsafe_reason(entry.path) and not entry.left_out:
            return Reason.UNREADABLE
        if entry.left_out is Reason.LINK_INSIDE:
            target = "/".join(Path(os.path.realpath(source)).relative_to(self.root).parts)
            # What is still a link when resolved is part of a loop.
            is_loop = any((self.root / step).is_symlink() for step in (*parents(target), target))
            if not (is_loop or unsafe_reason(entry.path) or (target and unsafe_reason(target))):
                self._links[entry.path] = target
                return None
        if entry.left_out or entry.size > MAX_FILE_BYTES:
            return entry.left_out or _TOO_LARGE
        try:
            return self._put(entry.path, source.read_bytes(), source.stat().st_mode & 0o777)
        except OSError:
            return Reason.UNREADABLE

    def _put(self, path: str, data: bytes, mode: int) -> str | None:
        text = None
        with suppress(ValueError):
            decoded = decode(data)
            text = unix_lines(decoded.text)
            if decoded.is_guess:
                self._guessed[path] = decoded.encoding
        if is_secret_path(path) or (text and is_key_file(text)):
            return Reason.SECRET
        self._files[path] = _File(data, mode, text)
        return None

    def _pin(self, document: Document) -> bool:
        """Whether the document is one of the workspace's text files, which then stands for it."""
        source = Path(document.source or "")
        if not document.source or not source.is_relative_to(self.root):
            return False
        path = source.relative_to(self.root).as_posix()
        if source.suffix.lower() in DOCUMENT_SUFFIXES:
            return False
        if path not in self._files:
            is_ignored = Reason.IGNORED in (self._left_out.get(step) for step in (*parents(path), path))
            if not is_ignored or not source.is_file() or self._add(Entry(path)):
                return False
        self._left_out.pop(path, None)
        self._cleaned.pop(path, None)  # the user has named it
        self._pinned.add(path)
        return self._is_shown(path)


def _survey(root: Path, name: str) -> list[Entry]:
    """Reads no file, so that too large a folder is refused at once."""
    if not root.is_dir():
        raise UsageError(f"The workspace {name} {'is not a folder' if root.exists() else 'does not exist'}.")
    if is_run_folder(root):
        raise UsageError(f"The workspace {name} is a run folder. Name the project's own folder.")
    entries, count, size = [], 0, 0
    for entry in walk(root):
        entries.append(entry)
        if not entry.left_out and entry.size <= MAX_FILE_BYTES:
            count, size = count + 1, size + entry.size
        if count > MAX_FILES or size > MAX_BYTES:
            raise _past_limit(name, f"{MAX_FILES:,} files" if count > MAX_FILES else megabytes(MAX_BYTES))
    return entries


def _past_limit(name: str, limit: str) -> UsageError:
    return UsageError(f"The workspace {name} holds more than {limit}. Name a part of it, or add to its .gitignore.")


def _listing(paths: list[str]) -> str:
    """As deep as MAX_LISTED allows; a folder at that depth stands for its files."""
    if not paths:
        return "The project has no files yet."
    lines: list[str] = []
    for depth in range(1, max(path.count("/") for path in paths) + 2):
        counts = Counter(parents(path)[depth - 1] + "/" if path.count("/") >= depth else path for path in paths)
        if lines and len(counts) > MAX_LISTED:
            break
        lines = [
            label(name) + (f" ({counted(count, 'file')})" if name.endswith("/") else "")
            for name, count in sorted(counts.items())
        ]
    if len(lines) > MAX_LISTED:
        lines[MAX_LISTED:] = [f"and {len(lines) - MAX_LISTED:,} more"]
    return "\n".join(lines)


def repository_of(root: Path) -> Repository:
    for folder in (root, *root.parents):
        git = folder / ".git"
        with suppress(OSError):
            if git.is_file() or (git / "HEAD").is_file():
                prefix = "".join(f"{part}/" for part in root.relative_to(folder).parts)
                config = (git / "config").read_bytes() if (git / "config").is_file() else b""
                return Repository(prefix, "sha256" if re.search(rb"(?i)objectformat\s*=\s*sha256", config) else "sha1")
    return Repository()
