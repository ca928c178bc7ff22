"""Tries a reply's files on the frozen workspace."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from crossfire.domain.results import CheckRun, Trial, WorkspaceSpec
from crossfire.text.changes import Block, file_blocks, files_named, split_reply, with_line_ends_of
from crossfire.text.decoding import Decoded, decode, unix_lines
from crossfire.text.edits import DoesNotApply
from crossfire.text.intent import FileChange, placed
from crossfire.text.syntax import block_errors, file_error, unfenced_python
from crossfire.tools.workspace.frozen import (
    FileStore,
    Manifest,
    StoredFile,
    Tree,
    folded,
    is_fit_for_new_file,
    label,
    parents,
    tidied,
    unsafe_reason,
)
from crossfire.tools.workspace.lookalikes import Lookalikes
from crossfire.tools.workspace.patches import file_patch
from crossfire.tools.workspace.protection import Protection, globs

_NEW_FILE = Decoded("", "utf-8")

_NO_FILE = "no file was given. Put each file in a fenced block that names it, as in: ```python path=name.py"
_ONLY_PART = "only some of the changes are allowed, so do without the others."
_NO_CHANGE = "no file was given that changes the project."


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
        self._instruction = instruction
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

    def change(self, blocks: Sequence[Block], shown_whole: Collection[str] | None) -> Outcome:
        by_path: dict[str, list[Block]] = {}
        for block in blocks:
            written = block.path or ""
            by_path.setdefault(written if written in self.manifest.files else tidied(written), []).append(block)
        outcome = Outcome()
        lines = {path: {x.strip() for block in own for x in block.body.split("\n")} for path, own in by_path.items()}
        holders = Counter(line for own in lines.values() for line in own)
        for path, own in by_path.items():
            is_seen = path not in self.manifest.unshown and (shown_whole is None or path in shown_whole)
            before = self.text_of(path) if len(by_path) > 1 and own[-1].action == "write" else None
            moved = {x for line in (before or "").split("\n") if holders[x := line.strip()] > (x in lines[path])}
            try:
                self._admit(path)
                if path not in self.manifest.files and not own[0].is_new:
                    self._question(path, by_path)
                self._change_file(FileChange(path, self._instruction, is_seen, moved), own, outcome)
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

    def _question(self, path: str, changed: Collection[str]) -> None:
        """An author who also changes the other file knows of both."""
        if (others := self._lookalikes.of(path)) and not any(other in changed for other in others):
            raise DoesNotApply(
                f"there is no such file, but there is {', '.join(map(label, others[:5]))}. "
                "Give that path exactly. If you do mean a new file, write the word new after its path."
            )

    def _change_file(self, change: FileChange, blocks: list[Block], outcome: Outcome) -> None:
        path = change.path
        content = self.content(path)
        saved = _NEW_FILE if content is None else _decoded(content)
        old = None if content is None else unix_lines(saved.text) if saved else ""
        if saved is None and blocks[-1].action != "delete":
            raise _Rejected("is not a text file")
        try:
            new = change.after(old, blocks)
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


def _encoded(saved: Decoded, text: str) -> bytes:
    if saved.lossy:
        raise _Rejected(f"has bytes that are not valid {saved.encoding}, which a change would destroy")
    try:
        return saved.encode(with_line_ends_of(saved.text, text))
    except UnicodeEncodeError as error:
        char = error.object[error.start]
        raise DoesNotApply(f"the file is saved as {saved.encoding}, which has no {char!r}. Do without it.") from None


class Checker(Protocol):
    async def run(self, fill: Callable[[Path], None]) -> CheckRun:
        """Runs the check in a scratch folder, into which `fill` writes the files."""


class Workbench:
    def __init__(
        self, run_dir: Path, spec: WorkspaceSpec, instruction: str, checker: Checker | None, *, for_code: bool = True
    ) -> None:
        """Raises UsageError for a malformed pattern. The run folder is not read until it is needed.

        An answer that is not `for_code`, checked or applied may just show a diff: it changes files only by `path=`.
        """
        self._needs_change = bool(checker or spec.apply)
        self._guesses_paths = for_code or self._needs_change
        for flag, patterns in (("--protect", spec.protect), ("--allow-edit", spec.allow_edit)):
            if patterns:
                globs(patterns, flag)
        self._store, self._spec, self._instruction, self._checker = FileStore(run_dir), spec, instruction, checker
        self._checks: dict[str, CheckRun] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def try_out(self, reply: str, shown_whole: Collection[str] | None) -> Trial:
        trial, tree = await asyncio.to_thread(self._prepare, reply, shown_whole)
        if not self._checker or trial.unapplied:
            return trial
        return trial.model_copy(update={"check": await self._check(trial.tree, tree)})

    async def baseline(self) -> CheckRun:
        """The check on the untouched files."""
        return await self._check("", {})

    @cached_property
    def _project(self) -> Project:
        manifest = self._store.manifest() if self._spec.root else Manifest()
        return Project(self._store, manifest, self._spec, self._instruction)

    async def _check(self, name: str, tree: Tree) -> CheckRun:
        if not self._checker:
            raise ValueError("there is no check to run")
        async with self._turns[name]:
            if name not in self._checks:
                self._checks[name] = await self._checker.run(
                    lambda folder: self._store.fill(folder, self._project.manifest, tree)
                )
            return self._checks[name]

    def _prepare(self, reply: str, shown_whole: Collection[str] | None) -> tuple[Trial, Tree]:
        preface, blocks = ("", bare) if (bare := unfenced_python(reply)) else split_reply(reply)
        if not self._spec.root and not self._checker:
            return Trial(syntax_errors=tuple(block_errors(blocks))), {}
        unplaced: list[str] = []
        if self._guesses_paths or any(block.path is not None for block in blocks):
            blocks, unplaced = placed(preface, blocks, self._project.text_of)
        files = file_blocks(blocks, self._instruction, self._project.has)
        outcome = self._project.change(files, shown_whole)
        outcome.unapplied += unplaced
        if self._needs_change and not outcome.contents and not outcome.unapplied:
            outcome.unapplied.append(" ".join([_NO_CHANGE, *outcome.rejected]) if files else _NO_FILE)
        elif outcome.rejected and outcome.contents and not self._checker:  # nothing shows that the rest works alone
            outcome.unapplied.append(" ".join([_ONLY_PART, *outcome.rejected]))
        contents = dict(sorted(outcome.contents.items()))
        tree = {
            path: None if data is None else StoredFile(self._store.put(data), self._mode(path, data))
            for path, data in contents.items()
        }
        trial = Trial(
            files=tuple(contents),
            tree=self._store.save_tree(tree) if tree else "",
            patch="".join(self._patch(path, data) for path, data in contents.items()) if self._spec.root else "",
            rejected=tuple(outcome.rejected),
            unapplied=tuple(outcome.unapplied),
            syntax_errors=tuple(outcome.syntax_errors if files else block_errors(blocks)),
        )
        return trial, tree

    def _mode(self, path: str, data: bytes | None) -> int:
        if stored := self._project.manifest.files.get(path):
            return stored.mode
        return 0o755 if data and data.startswith(b"#!/") else 0o644

    def _patch(self, path: str, data: bytes | None) -> str:
        project = self._project
        return file_patch(path, project.content(path), data, self._mode(path, data), project.manifest.repository)
