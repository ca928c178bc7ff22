"""Reads the change that is to be reviewed, from git or from a diff, and leaves out what may not or need not be read."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossfire.context.code.project import is_noise
from crossfire.documents.readers.extraction import megabytes, short_list
from crossfire.documents.readers.folders import holds_secret, is_kept_by_a_tool, is_secret_path
from crossfire.domain.change import Change, ChangedFile, Hunk
from crossfire.domain.errors import UsageError
from crossfire.edits.git_diffs import FilePatch, messages_in, other_side, read_patch
from crossfire.edits.review_diffs import changed_lines, in_functions, lines_of
from crossfire.text.decoding import decode, unix_lines
from crossfire.workspace.frozen import label, unsafe_reason
from crossfire.workspace.git import Entry, Git, Side
from crossfire.workspace.snapshot import MAX_FILE_BYTES, MAX_SHOWN_BYTES, Overlay, repository_of

MAX_FILES, MAX_LINES = 3000, 100_000
MAX_MESSAGES = 30
SECRET, GENERATED, BINARY = "secret", "a lock file, or generated or vendored", "binary"
_NO_FILES = {"120000": "a link", "160000": "a submodule"}
_EXECUTABLE = "100755"

Warn = Callable[[str], None]


class ReadChange(NamedTuple):
    change: Change
    overlay: Overlay  # makes the workspace what it is after the change


def from_git(root: Path, base: str | None, *, staged: bool, warn: Warn) -> ReadChange:
    """Raises UsageError."""
    git = Git(root)
    if staged:
        return ReadChange(_read(git, root, "the staged changes", git.staged()), _undone(git, root, git.unstaged()))
    pending = git.uncommitted()
    if base is None:
        # A file with nothing to read, such as the empty one that `> review.md` has just made, is no work in hand.
        uncommitted = _read(git, root, "the uncommitted changes", pending)
        if uncommitted.files or not git.commit("HEAD"):
            return ReadChange(uncommitted, {})
        if uncommitted.skipped:
            warn(f"Uncommitted, with nothing to read: {short_list(list(uncommitted.skipped))}.")
        base = git.default_branch()
        if not base:
            raise UsageError("Nothing is uncommitted, and there is no default branch to compare with. Give --base.")
    start, overlay = git.merge_base(base), _undone(git, root, pending)
    edited = [label(path) for path, file in overlay.items() if file]
    if edited:
        warn(f"Only what is committed is reviewed, and not your later edits to {short_list(edited)}.")
    name, messages = f"{git.branch} against {base}", git.messages(start, MAX_MESSAGES)
    return ReadChange(_read(git, root, name, git.committed(start), messages), overlay)


def from_diff(root: Path, name: str, text: str, warn: Warn) -> ReadChange:
    """The workspace may be from before the change or from after it. Raises UsageError."""
    try:
        patches = read_patch(text)
    except ValueError as error:
        raise UsageError(f"The diff {name} {error}.") from None
    if text.strip() and not patches:
        raise UsageError(f"{name} is no unified diff. Make one with `git diff` or `diff -u`.")
    collector, prefix = _Collector(len(patches)), repository_of(root).prefix
    overlay: dict[str, tuple[bytes, int] | None] = {}
    strangers = []
    for patch in patches:
        old, new = (path.removeprefix(prefix) if path else None for path in (patch.old, patch.new))
        if collector.is_barred(old, new, BINARY if patch.is_binary else ""):
            continue
        path, sides = new or old or "", _sides(root, patch, old, new)
        if sides is None:
            strangers.append(label(path))
            collector.add_hunks(old, new, patch.hunks, ["\n".join(line[1:] for h in patch.hunks for line in h.lines)])
            continue
        before, after, is_applied = sides
        collector.add_texts(old, new, before, after)
        if not is_applied:
            mode = (root / old).stat().st_mode & 0o777 if old else 0o644
            if old:
                overlay[old] = None
            if new:
                overlay[new] = after.encode(), mode
    if strangers:
        warn(f"Shown without their functions, since the diff does not fit the workspace: {short_list(strangers)}.")
    return ReadChange(collector.change(f"the diff {name}", messages_in(text), prefix), overlay)


def _sides(root: Path, patch: FilePatch, old: str | None, new: str | None) -> tuple[str, str, bool] | None:
    """The file before and after, and whether the workspace holds the latter."""
    # Lines that were only added leave the old ones in place, so the later side is tried first.
    for path, other, forwards in ((new, old, False), (old, new, True)):
        text = _side_on_disk(root, path, other)
        if text is None:
            continue
        lines = other_side(lines_of(text), patch.hunks, forwards=forwards)
        if lines is not None:
            made = "".join(f"{line}\n" for line in lines)
            return (text, made, False) if forwards else (made, text, True)
    return None


def _side_on_disk(root: Path, path: str | None, other: str | None) -> str | None:
    """None if the workspace cannot be on this side. On a side with no file, the other side's must be absent."""
    if not path:
        return None if (root / (other or "")).exists() else ""
    data = _on_disk(root, path, MAX_SHOWN_BYTES)
    return None if data is None else _text_of(data)


def _read(git: Git, root: Path, name: str, entries: Sequence[Entry], messages: Sequence[str] = ()) -> Change:
    entries = [entry for entry in entries if not _is_litter(entry)]
    collector, wanted = _Collector(len(entries)), []
    for entry in entries:
        old, new = (side.path if side else None for side in entry)
        kind = next((_NO_FILES[side.mode] for side in entry if side and side.mode in _NO_FILES), "")
        if not collector.is_barred(old, new, kind):
            wanted.append((entry, old, new))
    blobs = git.blobs((side.blob for entry, _, _ in wanted for side in entry if side and side.blob), MAX_SHOWN_BYTES)

    def content(side: Side | None) -> bytes | None:
        if not side:
            return b""
        return blobs.get(side.blob) if side.blob else _on_disk(root, side.path, MAX_SHOWN_BYTES)

    for entry, old, new in wanted:
        before, after = map(content, entry)
        mode = _mode_change(entry)
        if before is None or after is None:
            collector.skip(new or old or "", f"over {megabytes(MAX_SHOWN_BYTES)}, or no plain file")
        elif before != after or old != new or mode:
            collector.add_texts(old, new, _text_of(before), _text_of(after), mode)
    return collector.change(name, messages, git.prefix)


def _mode_change(entry: Entry) -> str:
    if not (entry.before and entry.after):
        return ""
    was_executable, is_executable = entry.before.mode == _EXECUTABLE, entry.after.mode == _EXECUTABLE
    if was_executable == is_executable:
        return ""
    return "made executable" if is_executable else "no longer executable"


def _is_litter(entry: Entry) -> bool:
    """Such as a cache that the project has forgotten to ignore."""
    return bool(entry.after and not entry.before and not entry.after.blob and is_kept_by_a_tool(entry.after.path))


def _undone(git: Git, root: Path, entries: Sequence[Entry]) -> Overlay:
    """What takes these changes out of the working tree. Line ends that git converts are no change."""
    earlier = [
        entry.before for entry in entries if entry.before and entry.before.blob and entry.before.mode not in _NO_FILES
    ]
    blobs = git.blobs((side.blob for side in earlier), MAX_FILE_BYTES)
    overlay: dict[str, tuple[bytes, int] | None] = {
        after.path: None for before, after in entries if after and not (before and before.path == after.path)
    }
    for side in earlier:
        if side.blob not in blobs:
            continue
        now = _on_disk(root, side.path, MAX_FILE_BYTES)
        if now is None or now.replace(b"\r\n", b"\n") != blobs[side.blob].replace(b"\r\n", b"\n"):
            overlay[side.path] = blobs[side.blob], int(side.mode, 8) & 0o777
        else:
            overlay.pop(side.path, None)
    return overlay


class _Collector:
    """None for a path stands for a file that does not exist."""

    def __init__(self, count: int) -> None:
        if count > MAX_FILES:
            raise UsageError(f"The change has more than {MAX_FILES:,} files. Review a folder of it, with --workspace.")
        self._files: list[ChangedFile] = []
        self._skipped: dict[str, str] = {}
        self._lines = 0

    def skip(self, path: str, reason: str) -> None:
        self._skipped[label(path)] = reason

    def is_barred(self, old: str | None, new: str | None, reason: str) -> bool:
        paths = [path for path in (new, old) if path]
        if any(map(is_secret_path, paths)):
            reason = SECRET
        elif not paths or any(unsafe_reason(path) or not path.isprintable() for path in paths):
            reason = "no path of the workspace"
        elif all(is_noise(path, "") for path in paths):
            reason = GENERATED
        if reason:
            self.skip(new or old or "", reason)
        return bool(reason)

    def add_texts(
        self, old: str | None, new: str | None, before: str | None, after: str | None, mode: str = ""
    ) -> None:
        path = new or old or ""
        if before is None or after is None:
            self.skip(path, BINARY)
        # Both sides must be generated, or a change could exempt itself by saying that it is.
        elif all(is_noise(name, text) for name, text in ((old, before), (new, after)) if name):
            self.skip(path, GENERATED)
        elif lines_of(before) == lines_of(after) and not mode and not (old and new and old != new):
            self.skip(path, "only its line ends differ" if old and new else "empty")
        else:
            self.add_hunks(old, new, in_functions(path, changed_lines(before, after)), (before, after), mode)

    def add_hunks(
        self, old: str | None, new: str | None, hunks: Sequence[Hunk], texts: Iterable[str], mode: str = ""
    ) -> None:
        if any(map(holds_secret, texts)):
            self.skip(new or old or "", SECRET)
            return
        fate = ", ".join(part for part in (_fate(old, new), mode) if part)
        self._files.append(ChangedFile(path=new or old or "", hunks=tuple(hunks), fate=fate))
        self._lines += self._files[-1].size
        if self._lines > MAX_LINES:
            raise UsageError(f"The change has more than {MAX_LINES:,} lines. Review a folder of it, with --workspace.")

    def change(self, name: str, messages: Sequence[str], prefix: str) -> Change:
        fit = tuple(message for message in messages if message and not holds_secret(message))
        return Change(name=label(name), files=tuple(self._files), skipped=self._skipped, messages=fit, prefix=prefix)


def _fate(old: str | None, new: str | None) -> str:
    if not old:
        return "new"
    if not new:
        return "deleted"
    return f"renamed from {old}" if old != new else ""


def _on_disk(root: Path, path: str, most_bytes: int) -> bytes | None:
    """Never through a link."""
    file = root / path
    with suppress(OSError, RuntimeError):
        if file.resolve() == file and file.is_file() and file.stat().st_size <= most_bytes:
            return file.read_bytes()
    return None


def _text_of(data: bytes) -> str | None:
    try:
        return unix_lines(decode(data).text)
    except ValueError:
        return None
