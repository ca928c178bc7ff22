"""The frozen files, and the rules by which a new version may take the place of one."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from crossfire.domain.results import WorkspaceSpec
from crossfire.edits.blocks import files_named
from crossfire.edits.groups import DoesNotApply
from crossfire.text.decoding import Decoded, decode, unix_lines
from crossfire.text.masks import Masks
from crossfire.text.saving import with_line_ends_of
from crossfire.workspace.frozen import (
    FileStore,
    Manifest,
    StoredFile,
    Tree,
    digest_of,
    folded,
    is_fit_for_new_file,
    label,
    parents,
    tidied,
    unsafe_reason,
)
from crossfire.workspace.lookalikes import Lookalikes
from crossfire.workspace.protection import Protection
from crossfire.workspace.swapping import executable
from crossfire.workspace.working_copy import WorkingCopy

NOT_TEXT = "is not a text file"
_NEW_FILE = Decoded("", "utf-8")


class Rejected(Exception):
    """The message follows the file's name."""


class Names:
    """Paths by their folded names, so that a result can be applied on any file system."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self.files: dict[str, str] = {}
        self.folders: set[str] = set()
        for path in paths:
            self.add(path)

    def add(self, path: str) -> None:
        key = folded(path)
        self.files[key] = path
        self.folders.update(parents(key))

    def refuse_clash(self, path: str) -> None:
        key = folded(path)
        if key in self.folders:
            raise DoesNotApply("this is a folder. Name a file.")
        for step in (*parents(key), key):
            other = self.files.get(step)
            if other and other != path:
                raise DoesNotApply(f"this clashes with the file {label(other)}. Use that path, or another name.")


class Project:
    def __init__(
        self,
        store: FileStore,
        manifest: Manifest,
        spec: WorkspaceSpec,
        instruction: str,
        masks: Masks,
        starting_tree: str = "",
    ) -> None:
        self.manifest, self.store, self.masks, self.root = manifest, store, masks, spec.root
        self._starting_tree = starting_tree
        self._names = Names([*manifest.files, *manifest.links])
        self._closed = {folded(path): reason for path, reason in manifest.left_out.items()}
        self._closed |= {folded(path): "a link" for path in manifest.links}
        self.protection = Protection(spec, manifest.files, self._text, files_named(instruction))
        self._lookalikes = Lookalikes(manifest.files, instruction, Path(spec.root or "").name)

    def has(self, name: str) -> bool:
        """A task often names a file without its folder."""
        name = folded(name)
        return any(path == name or path.endswith(f"/{name}") for path in (*self._names.files, *self._closed))

    def path_of(self, written: str) -> str:
        return written if written in self.manifest.files else tidied(written)

    def content(self, path: str) -> bytes | None:
        stored = self.manifest.files.get(path)
        return self.store.get(stored) if stored else None

    def text_of(self, path: str) -> str | None:
        return unix_lines(self._text(path)) if path in self.manifest.files else None

    def masked_text_of(self, path: str) -> str | None:
        """As models know it."""
        text = self.text_of(path)
        return text and self.masks.hide(text)

    def text_in(self, tree: Tree, path: str) -> str | None:
        """As models know it, in a tree of a working copy."""
        return self._stored_text(path, tree[path]) if path in tree else self.masked_text_of(path)

    def users_text(self, path: str) -> str | None:
        """What the user has, and must not lose unasked: the project's file, or that of the result being revised."""
        return self.text_in(self._starting_files, path)

    def texts(self, tree: Tree) -> dict[str, tuple[str | None, str | None]]:
        return {path: (self.text_of(path), self._stored_text(path, stored)) for path, stored in tree.items()}

    def decoded(self, path: str, data: bytes) -> Decoded | None:
        """A version of a file is read in that file's code page, which a guess from other bytes might miss."""
        original = None if data.isascii() else _decoded(self.content(path) or b"")
        return _decoded(data, original.encoding if original else None)

    def is_binary(self, path: str, data: bytes | None = None) -> bool:
        """Whether the project's file is, or that version of it."""
        return _decoded(self.content(path) or b"") is None or (data is not None and not self.decoded(path, data))

    def is_verbatim(self, path: str, data: bytes) -> bool:
        """Whether a new file is one of the project's under another name, which needs no decoding to be kept whole."""
        if path in self.manifest.files:
            return False
        late = self.manifest.late
        if late and any(late.read(other) == data for other in self._late_by_size.get(len(data), ())):
            return True
        return digest_of(data) in self._digests

    def open_copy(self, name: str) -> WorkingCopy:
        """Raises UsageError."""
        if not name:
            return WorkingCopy()
        copy = self.store.copy(name, WorkingCopy.from_json)
        if copy is None:  # another run, or another release, made this tree
            draft: Tree = {}
            for path, stored in self.store.tree(name).items():
                with suppress(Rejected):
                    self.admit(path)
                    draft[path] = stored and self.masked(path, stored)
            copy = WorkingCopy(draft, dict(draft))
        return copy

    def masked(self, path: str, stored: StoredFile) -> StoredFile:
        decoded = self.decoded(path, self.store.get(stored))
        if decoded is None or self.masks.hide(decoded.text) == decoded.text:
            return stored
        return stored._replace(digest=self.store.put(decoded.encode(self.masks.hide(decoded.text))))

    def admit(self, path: str) -> None:
        """Raises Rejected if nothing at this path can be changed."""
        if path in self.manifest.files and path not in self.manifest.left_out:
            return
        reason = unsafe_reason(path)
        if reason:
            raise Rejected(reason)
        reason = self.manifest.late.closed_reason(path) if self.manifest.late else None
        if reason:
            raise Rejected(f"is not open to changes ({reason})")
        if not is_fit_for_new_file(path):
            raise Rejected("is not a file's name")
        for step in (*parents(path), path):
            reason = self._closed.get(folded(step))
            if reason:
                where = "is" if step == path else f"lies in {label(step)}, which is"
                raise Rejected(f"{where} not open to changes ({reason})")

    def guard(self, path: str, new: str | None) -> None:
        """Raises Rejected if the file is protected against this version."""
        refusal_reason = self.protection.refusal_reason(path, self.text_of(path), new)
        if refusal_reason:
            raise Rejected(refusal_reason)

    def refuse_clash(self, path: str, others: Names) -> None:
        """For a new file. Raises DoesNotApply."""
        self._names.refuse_clash(path)
        others.refuse_clash(path)

    def unmasked(self, path: str, text: str, copy: WorkingCopy) -> str:
        """Raises DoesNotApply."""
        source = self.masked_text_of(path) or ""
        if path in copy.accepted:
            source += f"\n{self.text_in(copy.accepted, path) or ''}"
        restored, misplaced = self.masks.restore(text, source)
        if misplaced:
            raise DoesNotApply(
                f"{misplaced[0]} cannot stand there. A mask must be copied exactly, and stay in its file and out of "
                "any other address. Import the value from where it is defined, or read it from the environment."
            )
        return restored

    def encoded(self, path: str, text: str, like: bytes | None = None) -> bytes:
        """Saved as the project's file is, or else `like` those bytes. Raises Rejected or DoesNotApply."""
        model = self.content(path) if path in self.manifest.files else like
        saved = _NEW_FILE if model is None else _decoded(model)
        if saved is None:
            raise Rejected(NOT_TEXT)
        if saved.lossy:
            raise Rejected(f"has bytes that are not valid {saved.encoding}, which a change would destroy")
        try:
            return saved.encode(with_line_ends_of(saved.text, text))
        except UnicodeEncodeError as error:
            char = error.object[error.start]
            raise DoesNotApply(
                f"the file is saved as {saved.encoding}, which has no {char!r}. Do without it."
            ) from None

    def mode_of(self, path: str, data: bytes, given: int = 0) -> int:
        """A file of the project keeps its own, unless it is made executable."""
        stored = self.manifest.files.get(path)
        if stored:
            return executable(stored.mode) if self.makes_executable(path, given) else stored.mode
        return 0o755 if given & 0o100 or data.startswith(b"#!/") else 0o644

    def makes_executable(self, path: str, mode: int) -> bool:
        """Only a patch can say so. The reverse is never taken over: `sed f > tmp && mv tmp f` does it by accident."""
        stored = self.manifest.files.get(path)
        return bool(self.root and stored and mode & ~stored.mode & 0o100)

    def question(self, path: str, changed: Collection[str]) -> str:
        """Names the files that a new path was probably meant for. An author who also changes one knows of both."""
        others = self._lookalikes.of(path)
        return "" if any(other in changed for other in others) else ", ".join(map(label, others[:5]))

    @cached_property
    def _digests(self) -> set[str]:
        return {stored.digest for stored in self.manifest.frozen.values()}

    @cached_property
    def _late_by_size(self) -> dict[int, list[str]]:
        by_size: dict[int, list[str]] = {}
        for path, (size, _, _) in self.manifest.late.disk.stamps.items() if self.manifest.late else ():
            by_size.setdefault(size, []).append(path)
        return by_size

    @cached_property
    def _starting_files(self) -> Tree:
        return self.open_copy(self._starting_tree).draft

    def _text(self, path: str) -> str:
        decoded = _decoded(self.content(path) or b"")
        return decoded.text if decoded else ""

    def _stored_text(self, path: str, stored: StoredFile | None) -> str | None:
        if stored is None:
            return None
        decoded = self.decoded(path, self.store.get(stored))
        return unix_lines(decoded.text) if decoded else ""


@lru_cache(32)  # guessing an encoding is slow, and each rule asks again
def _decoded(content: bytes, declared: str | None = None) -> Decoded | None:
    with suppress(ValueError):
        return decode(content, declared)
    return None
