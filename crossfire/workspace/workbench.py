"""Tries a reply's files on the frozen workspace."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Protocol

from crossfire.domain.results import CheckReport, CheckRun, Trial, WorkspaceSpec
from crossfire.edits.block_syntax import BlockErrors, block_errors, unfenced_python
from crossfire.edits.blocks import split_reply
from crossfire.edits.placing import file_blocks, placed
from crossfire.edits.review_diffs import diff_in_functions
from crossfire.text.masks import Masks
from crossfire.workspace.check import Files
from crossfire.workspace.frozen import (
    FileStore,
    Manifest,
    StoredFile,
    Tree,
    digest_of,
    name_of,
)
from crossfire.workspace.patches import file_patch
from crossfire.workspace.project import Project
from crossfire.workspace.proof import Proof, Variants
from crossfire.workspace.protection import globs

_NO_FILE = "no file was given. Put each file in a fenced block that names it, as in: ```python path=name.py"
_ONLY_PART = "only some of the changes are allowed, so do without the others."
_NO_CHANGE = "no file was given that changes the project."


class Checker(Protocol):
    async def run(self, files: Files) -> CheckReport:
        """Runs the check on a copy that holds these files."""

    def close(self) -> None:
        """Deletes its copies. Blocks."""


class Workbench:
    def __init__(
        self,
        run_dir: Path,
        spec: WorkspaceSpec,
        instruction: str,
        checker: Checker | None,
        *,
        masks: Masks | None = None,
        for_code: bool = True,
        proves: bool = True,
    ) -> None:
        """Raises UsageError for a malformed pattern. The run folder is not read until it is needed.

        An answer that is not `for_code`, checked or applied may just show a diff: it changes files only by `path=`.
        Unless it `proves`, it does not find out whether a pass depends on the change.
        """
        self._needs_change = bool(checker or spec.apply)
        self._guesses_paths = for_code or self._needs_change
        for flag, patterns in (("--protect", spec.protect), ("--allow-edit", spec.allow_edit)):
            if patterns:
                globs(patterns, flag)
        self._store, self._spec, self._instruction, self._checker = FileStore(run_dir), spec, instruction, checker
        self._proves, self._masks = proves, masks or Masks()
        self._checks: dict[str, CheckReport] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def try_out(
        self, reply: str, shown_whole: Collection[str] | None, may_cut: bool = False, tree: str = ""
    ) -> Trial:
        trial, changes = await asyncio.to_thread(self._prepare, reply, shown_whole, may_cut)
        if not self._checker or trial.unapplied:
            return trial
        if not self._spec.root:
            return trial.model_copy(update={"check": (await self._check(changes)).run()})
        variants = await asyncio.to_thread(Variants.of, changes, self._project, self._store)
        return await Proof(trial, variants, self._check).settle(proves=self._proves)

    async def check_once(self, reply: str) -> CheckRun | None:
        """The check on a reply's files, with the existing tests as they were. None if the reply does not apply."""
        # The run has judged already whether what the files leave out was declared.
        trial, tree = await asyncio.to_thread(self._prepare, reply, None, may_cut=True)
        if trial.unapplied:
            return None
        variants = await asyncio.to_thread(Variants.of, tree, self._project, self._store)
        new = {path: stored for path, stored in tree.items() if path not in self._project.manifest.files}
        return (await self._check(variants.with_original_tests | new)).run()

    async def baseline(self) -> CheckRun:
        """The check on the untouched files. The run folder keeps it."""
        return (await self._check({})).run()

    def close(self) -> None:
        """Deletes the folders in which checks ran. Blocks."""
        if self._checker:
            self._checker.close()

    @cached_property
    def _project(self) -> Project:
        manifest = self._store.manifest() if self._spec.root else Manifest()
        return Project(self._store, manifest, self._spec, self._instruction, self._masks)

    async def _check(self, tree: Tree) -> CheckReport:
        name = name_of(tree)
        async with self._turns[name]:
            if name not in self._checks:
                self._checks[name] = await (self._run(tree) if tree else self._untouched())
            return self._checks[name]

    async def _untouched(self) -> CheckReport:
        # It holds only for the check that made it.
        settings = self._spec.model_dump_json(include={"verify", "verify_timeout", "verify_env", "sandbox"})
        key = digest_of(settings.encode())[:16]
        check = await asyncio.to_thread(self._store.baseline, key)
        if not check:
            check = await self._run({})
            await asyncio.to_thread(self._store.save_baseline, key, check)
        return check

    async def _run(self, tree: Tree) -> CheckReport:
        if not self._checker:
            raise ValueError("there is no check to run")
        return await self._checker.run(Files.of(self._store, self._project.manifest, tree))

    def _prepare(self, reply: str, shown_whole: Collection[str] | None, may_cut: bool) -> tuple[Trial, Tree]:
        preface, blocks = "", unfenced_python(reply)
        if not blocks:
            preface, blocks = split_reply(reply)
        if not self._spec.root and not self._checker:
            errors = block_errors(blocks)
            return Trial(syntax_errors=errors.messages, only_snippets_fail=errors.only_in_snippets), {}
        unplaced: list[str] = []
        if self._guesses_paths or any(block.path is not None for block in blocks):
            blocks, unplaced = placed(preface, blocks, self._project.masked_text_of)
        files = file_blocks(blocks, self._instruction, self._project.has)
        outcome = self._project.change(files, shown_whole, may_cut)
        outcome.unapplied += unplaced
        if self._needs_change and not outcome.contents and not outcome.unapplied:
            outcome.unapplied.append(" ".join([_NO_CHANGE, *outcome.rejected]) if files else _NO_FILE)
        elif outcome.rejected and outcome.contents and not self._checker:  # nothing shows that the rest works alone
            outcome.unapplied.append(" ".join([_ONLY_PART, *outcome.rejected]))
        errors = BlockErrors(tuple(outcome.syntax_errors)) if files else block_errors(blocks)
        contents = dict(sorted(outcome.contents.items()))
        tree = {
            path: None if data is None else StoredFile(self._store.put(data), self._mode(path, data))
            for path, data in contents.items()
        }
        trial = Trial(
            files=tuple(contents),
            tree=self._store.save_tree(tree) if tree else "",
            patch="".join(self._patch(path, data) for path, data in contents.items()) if self._spec.root else "",
            diff=self._diff(tree) if self._spec.root else "",
            rejected=tuple(outcome.rejected),
            unapplied=tuple(outcome.unapplied),
            removed=tuple(outcome.removed),
            syntax_errors=errors.messages,
            # An answer to a question about the project may show any code.
            only_snippets_fail=errors.only_in_snippets
            or (bool(errors.messages) and not (files or self._guesses_paths)),
        )
        return trial, tree

    def _diff(self, tree: Tree) -> str:
        diffs = []
        for path, texts in self._project.texts(tree).items():
            old, new = (text and self._masks.hide(text) for text in texts)
            diffs.append(diff_in_functions(path, old, new))
        return "\n".join(diffs)

    def _mode(self, path: str, data: bytes | None) -> int:
        stored = self._project.manifest.files.get(path)
        if stored:
            return stored.mode
        return 0o755 if data and data.startswith(b"#!/") else 0o644

    def _patch(self, path: str, data: bytes | None) -> str:
        project = self._project
        return file_patch(path, project.content(path), data, self._mode(path, data), project.manifest.repository)
