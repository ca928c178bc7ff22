"""The frozen files, and what a reply's blocks make of them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from crossfire.domain.results import WorkspaceSpec
from crossfire.text.changes import Block, DoesNotApply, apply_edits, files_named, has_edits, with_line_ends_of
from crossfire.text.decoding import Decoded, decode, unix_lines
from crossfire.text.syntax import file_error
from crossfire.tools.workspace.frozen import FileStore, Manifest
from crossfire.tools.workspace.paths import folded, is_fit_for_new_file, label, parents, tidied, unsafe_reason
from crossfire.tools.workspace.protection import Protection

_NEW_FILE = Decoded("", "utf-8")


class _Rejected(Exception):
    """The message follows the file's name."""


@dataclass
class Outcome:
    contents: dict[str, bytes | None] = field(default_factory=dict)  # None deletes
    rejected: list[str] = field(default_factory=list)
    unapplied: list[str] = field(default_factory=list)
    syntax_errors: list[str] = field(default_factory=list)


class Project:
    def __init__(self, store: FileStore, manifest: Manifest, spec: WorkspaceSpec, instruction: str) -> None:
        self.manifest, self._store = manifest, store
        self._files = {folded(path): path for path in manifest.files}
        self._folders = {folded(parent) for path in (*manifest.files, *manifest.links) for parent in parents(path)}
        self._closed = {folded(path): reason for path, reason in manifest.left_out.items()}
        self._closed |= {folded(path): "a link" for path in manifest.links}
        self._protection = Protection(spec, manifest.files, self._text, files_named(instruction))

    def has(self, name: str) -> bool:
        """A task often names a file without its folder."""
        name = folded(name)
        return any(path == name or path.endswith(f"/{name}") for path in (*self._files, *self._closed))

    def content(self, path: str) -> bytes | None:
        stored = self.manifest.files.get(path)
        return self._store.get(stored) if stored else None

    def change(self, blocks: Sequence[Block], shown_whole: Collection[str] | None) -> Outcome:
        by_path: dict[str, list[Block]] = {}
        for block in blocks:
            written = block.path or ""
            by_path.setdefault(written if written in self.manifest.files else tidied(written), []).append(block)
        outcome = Outcome()
        for path, own in by_path.items():
            is_seen = path not in self.manifest.unshown and (shown_whole is None or path in shown_whole)
            try:
                self._admit(path)
                self._change_file(path, own, outcome, is_seen=is_seen)
            except _Rejected as error:
                outcome.rejected.append(f"{label(path)} {error}.")
            except DoesNotApply as error:
                outcome.unapplied.append(f"{label(path)}: {error}")
        return outcome

    def _text(self, path: str) -> str:
        decoded = _decoded(self.content(path) or b"")
        return decoded.text if decoded else ""

    def _admit(self, path: str) -> None:
        if path in self.manifest.files:
            return
        if reason := unsafe_reason(path):
            raise _Rejected(reason)
        if not is_fit_for_new_file(path):
            raise _Rejected("is not a file's name")
        for step in (*parents(path), path):
            if reason := self._closed.get(folded(step)):
                where = "is" if step == path else f"lies in {label(step)}, which is"
                raise _Rejected(f"{where} not open to changes ({reason})")

    def _change_file(self, path: str, blocks: list[Block], outcome: Outcome, *, is_seen: bool) -> None:
        content = self.content(path)
        saved = _NEW_FILE if content is None else _decoded(content)
        old = None if content is None else unix_lines(saved.text) if saved else ""
        if saved is None and blocks[-1].action != "delete":
            raise _Rejected("is not a text file")
        try:
            new = _after(old, blocks, may_replace=is_seen or not (old or "").strip())
        except DoesNotApply:
            self._guard(path, old, old)  # there is no use in mending what would then be rejected
            raise
        if new == old:
            return
        self._guard(path, old, new)
        if old is None:
            self._make_room(path, outcome.contents)
        outcome.contents[path] = None if new is None or saved is None else _encoded(saved, new)
        if new is not None and (error := file_error(path, new, old)):
            outcome.syntax_errors.append(error)

    def _guard(self, path: str, old: str | None, new: str | None) -> None:
        if refusal_reason := self._protection.refusal_reason(path, old, new):
            raise _Rejected(refusal_reason)

    def _make_room(self, path: str, others: Collection[str]) -> None:
        """By folded names, so that the result can be applied on any file system."""
        given = {folded(other): other for other in others}
        key = folded(path)
        if key in self._folders or any(other.startswith(f"{key}/") for other in given):
            raise DoesNotApply("this is a folder. Name a file.")
        for step in (*parents(key), key):
            if other := self._files.get(step) or given.get(step):
                raise DoesNotApply(f"this clashes with the file {label(other)}. Use that path, or another name.")


def _decoded(content: bytes) -> Decoded | None:
    with suppress(ValueError):
        return decode(content)
    return None


def _after(text: str | None, blocks: list[Block], *, may_replace: bool) -> str | None:
    existed = text is not None
    for block in blocks:
        if not block.closed:
            raise DoesNotApply("its block is never closed. If the file holds fences, put a longer one around it.")
        if block.action == "edit" and has_edits(block.body):
            try:
                text = apply_edits(text or "", block.body)
            except DoesNotApply:
                if text is None:
                    raise DoesNotApply("there is no such file to edit. Give it whole, or mend the path.") from None
                raise
        elif block.action == "edit" and text is not None:
            text = apply_edits(text, block.body)
        elif not may_replace:
            raise DoesNotApply("you were not shown all of this file, so it accepts only SEARCH and REPLACE edits.")
        elif block.action != "delete":
            text = block.body.removeprefix("\ufeff")
        elif text is None and not existed:
            raise DoesNotApply("there is no such file to delete.")
        else:
            text = None
    return text


def _encoded(saved: Decoded, text: str) -> bytes:
    if saved.lossy:
        raise _Rejected(f"has bytes that are not valid {saved.encoding}, which a change would destroy")
    try:
        return saved.encode(with_line_ends_of(saved.text, text))
    except UnicodeEncodeError as error:
        char = error.object[error.start]
        raise DoesNotApply(f"the file is saved as {saved.encoding}, which has no {char!r}. Do without it.") from None
