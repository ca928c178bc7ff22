"""The frozen files, and what a reply's blocks make of them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crossfire.checks.syntax import file_error
from crossfire.domain.results import WorkspaceSpec
from crossfire.edits.blocks import Block, files_named
from crossfire.edits.files import FileChange
from crossfire.edits.groups import DoesNotApply
from crossfire.edits.losses import FileVersions, complaint, losses
from crossfire.text.decoding import Decoded, decode, unix_lines
from crossfire.text.masks import Masks, overwritten_mask
from crossfire.text.saving import with_line_ends_of
from crossfire.workspace.frozen import (
    FileStore,
    Manifest,
    Tree,
    folded,
    is_fit_for_new_file,
    label,
    parents,
    tidied,
    unsafe_reason,
)
from crossfire.workspace.lookalikes import Lookalikes
from crossfire.workspace.protection import Protection

_OVERWRITTEN = (
    "stands for the user's real value, which your words in its place would destroy. Copy the mask exactly. "
    'If the task is to replace that value, put <work cut="yes"> and </work> around your blocks.'
)
_NEW_FILE = Decoded("", "utf-8")


class _Rejected(Exception):
    """The message follows the file's name."""


@dataclass
class Outcome:
    contents: dict[str, bytes | None] = field(default_factory=dict)  # None deletes
    rejected: list[str] = field(default_factory=list)
    unapplied: list[str] = field(default_factory=list)
    syntax_errors: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


class Project:
    def __init__(
        self, store: FileStore, manifest: Manifest, spec: WorkspaceSpec, instruction: str, masks: Masks
    ) -> None:
        self.manifest, self._store, self._masks = manifest, store, masks
        self._files = {folded(path): path for path in manifest.files}
        self._folders = {folded(parent) for path in (*manifest.files, *manifest.links) for parent in parents(path)}
        self._closed = {folded(path): reason for path, reason in manifest.left_out.items()}
        self._closed |= {folded(path): "a link" for path in manifest.links}
        self.protection = Protection(spec, manifest.files, self._text, files_named(instruction))
        self._lookalikes = Lookalikes(manifest.files, instruction, Path(spec.root or "").name)

    def has(self, name: str) -> bool:
        """A task often names a file without its folder."""
        name = folded(name)
        return any(path == name or path.endswith(f"/{name}") for path in (*self._files, *self._closed))

    def content(self, path: str) -> bytes | None:
        stored = self.manifest.files.get(path)
        return self._store.get(stored) if stored else None

    def text_of(self, path: str) -> str | None:
        return unix_lines(self._text(path)) if path in self.manifest.files else None

    def masked_text_of(self, path: str) -> str | None:
        """As models know it."""
        text = self.text_of(path)
        return text and self._masks.hide(text)

    def texts(self, tree: Tree) -> dict[str, tuple[str | None, str | None]]:
        return {
            path: (self.text_of(path), unix_lines(_text(self._store.get(stored))) if stored else None)
            for path, stored in tree.items()
        }

    def change(self, blocks: Sequence[Block], shown_whole: Collection[str] | None, may_cut: bool) -> Outcome:
        by_path: dict[str, list[Block]] = {}
        for block in blocks:
            written = block.path or ""
            by_path.setdefault(written if written in self.manifest.files else tidied(written), []).append(block)
        outcome = Outcome()
        changed: dict[str, FileVersions] = {}
        for path, own in by_path.items():
            is_seen = path not in self.manifest.unshown and (shown_whole is None or path in shown_whole)
            try:
                self._admit(path)
                if path not in self.manifest.files and not own[0].is_new:
                    self._question(path, by_path)
                changed[path] = self._change_file(FileChange(path, is_seen, may_cut), own, outcome.contents)
            except _Rejected as error:
                outcome.rejected.append(f"{label(path)} {error}.")
            except DoesNotApply as error:
                outcome.unapplied.append(f"{label(path)}: {error}")

        lost = losses(changed)
        for path, versions in changed.items():
            if path in lost and not may_cut:
                outcome.contents.pop(path, None)
                outcome.unapplied.append(f"{label(path)}: {complaint(lost[path])}")
                continue
            mask = overwritten_mask(versions.old or "", versions.new or "") if path in outcome.contents else None
            if mask and not may_cut:
                del outcome.contents[path]
                outcome.unapplied.append(f"{label(path)}: {mask} {_OVERWRITTEN}")
                continue
            outcome.removed += [f"{label(path)}: {part}" for part in lost.get(path, ())]
            if mask:
                outcome.removed.append(f"{label(path)}: the value of a secret")
            if path in outcome.contents and versions.new is not None:
                syntax_error = file_error(path, versions.new, versions.old)
                if syntax_error:
                    outcome.syntax_errors.append(syntax_error)
        return outcome

    def _text(self, path: str) -> str:
        return _text(self.content(path) or b"")

    def _admit(self, path: str) -> None:
        if path in self.manifest.files and path not in self.manifest.left_out:
            return
        reason = unsafe_reason(path)
        if reason:
            raise _Rejected(reason)
        if not is_fit_for_new_file(path):
            raise _Rejected("is not a file's name")
        for step in (*parents(path), path):
            reason = self._closed.get(folded(step))
            if reason:
                where = "is" if step == path else f"lies in {label(step)}, which is"
                raise _Rejected(f"{where} not open to changes ({reason})")

    def _question(self, path: str, changed: Collection[str]) -> None:
        """An author who also changes the other file knows of both."""
        others = self._lookalikes.of(path)
        if others and not any(other in changed for other in others):
            raise DoesNotApply(
                f"there is no such file, but there is {', '.join(map(label, others[:5]))}. "
                "Give that path exactly. If you do mean a new file, write the word new after its path."
            )

    def _change_file(self, change: FileChange, blocks: list[Block], contents: dict[str, bytes | None]) -> FileVersions:
        path = change.path
        content = self.content(path)
        saved = _NEW_FILE if content is None else _decoded(content)
        old = None if content is None else unix_lines(saved.text) if saved else ""
        shown = old and self._masks.hide(old)
        if saved is None and blocks[-1].action != "delete":
            raise _Rejected("is not a text file")
        try:
            versions = change.after(shown, blocks)
        except DoesNotApply:
            self._guard(path, old, old)  # there is no use in fixing what would then be rejected
            raise
        new = versions.new and self._unmasked(versions.new, shown or "")
        if new == old:
            return versions
        self._guard(path, old, new)
        if old is None:
            self._refuse_clash(path, contents)
        contents[path] = None if new is None or saved is None else _encoded(saved, new)
        return versions

    def _unmasked(self, new: str, shown: str) -> str:
        text, misplaced = self._masks.restore(new, shown)
        if misplaced:
            raise DoesNotApply(
                f"{misplaced[0]} cannot stand there. A mask must be copied exactly, and stay in its file and out of "
                "any other address. Import the value from where it is defined, or read it from the environment."
            )
        return text

    def _guard(self, path: str, old: str | None, new: str | None) -> None:
        refusal_reason = self.protection.refusal_reason(path, old, new)
        if refusal_reason:
            raise _Rejected(refusal_reason)

    def _refuse_clash(self, path: str, others: Collection[str]) -> None:
        """By folded names, so that the result can be applied on any file system."""
        given = {folded(other): other for other in others}
        key = folded(path)
        if key in self._folders or any(other.startswith(f"{key}/") for other in given):
            raise DoesNotApply("this is a folder. Name a file.")
        for step in (*parents(key), key):
            other = self._files.get(step) or given.get(step)
            if other:
                raise DoesNotApply(f"this clashes with the file {label(other)}. Use that path, or another name.")


def _decoded(content: bytes) -> Decoded | None:
    with suppress(ValueError):
        return decode(content)
    return None


def _text(content: bytes) -> str:
    decoded = _decoded(content)
    return decoded.text if decoded else ""


def _encoded(saved: Decoded, text: str) -> bytes:
    if saved.lossy:
        raise _Rejected(f"has bytes that are not valid {saved.encoding}, which a change would destroy")
    try:
        return saved.encode(with_line_ends_of(saved.text, text))
    except UnicodeEncodeError as error:
        char = error.object[error.start]
        raise DoesNotApply(f"the file is saved as {saved.encoding}, which has no {char!r}. Do without it.") from None
