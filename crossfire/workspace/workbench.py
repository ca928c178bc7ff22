"""Tries a reply's files on the frozen workspace."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Protocol

from crossfire.documents.readers.extraction import short_list
from crossfire.domain.copies import CANNOT_START
from crossfire.domain.results import CheckReport, CheckRun, Trial, WorkspaceSpec
from crossfire.edits.block_syntax import BlockErrors, block_errors, unfenced_python
from crossfire.edits.blocks import Block, split_reply
from crossfire.edits.groups import opens_with_group
from crossfire.edits.review_diffs import diff_in_functions
from crossfire.edits.unnamed import lone_program, usual_name
from crossfire.text.fences import fence_for
from crossfire.text.languages import language_of
from crossfire.text.masks import Masks
from crossfire.workspace.candidate import Candidate
from crossfire.workspace.check import Files, Shell
from crossfire.workspace.copies import Copies
from crossfire.workspace.frozen import (
    BASELINES,
    CANDIDATES,
    TEMP,
    FileStore,
    StoredFile,
    Tree,
    digest_of,
    label,
    name_of,
)
from crossfire.workspace.patches import file_patch
from crossfire.workspace.project import Project
from crossfire.workspace.proof import Proof, Variants
from crossfire.workspace.protection import globs
from crossfire.workspace.replies import adopt_imported, adopt_loose_work, files_in
from crossfire.workspace.working_copy import WorkingCopy

REMINDER_SECONDS = 30.0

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
        shell: Shell | None = None,
        starting_tree: str = "",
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
        self._starting_tree = starting_tree
        self._purposes: dict[str, str] = {}  # of the check of each tree
        self.say: Callable[[str], None] = lambda message: None  # how the user learns that a check is running
        self.copies = Copies(lambda: self._project, shell)

    async def try_out(
        self, reply: str, shown_whole: Collection[str] | None, may_cut: bool = False, tree: str = ""
    ) -> Trial:
        trial, changes = await asyncio.to_thread(self._prepare, reply, shown_whole, may_cut, tree)
        if not self._checker or trial.unapplied:
            return trial
        if not (self._spec.root or self._project.manifest.files):
            return trial.model_copy(update={"check": (await self._check(changes)).run()})
        variants = await asyncio.to_thread(Variants.of, changes, self._project)
        self._purposes.setdefault(name_of(changes), f"on the change to {short_list([*map(label, changes)], 3)}")
        self._purposes.setdefault(name_of(variants.with_original_tests), "again, with the original tests")
        self._purposes.setdefault(name_of(variants.without_source), "again, without the changes to the source")
        steps = await asyncio.to_thread(lambda: self._project.protection.steps)
        return await Proof(trial, variants, steps, self._check).settle(proves=self._proves)

    async def check_once(self, name: str) -> CheckRun:
        """The check on a trial's tree, with the existing tests as they were."""
        tree = await asyncio.to_thread(self._store.tree, name)
        variants = await asyncio.to_thread(Variants.of, tree, self._project)
        new = {path: stored for path, stored in tree.items() if path not in self._project.manifest.files}
        return (await self._check(variants.with_original_tests | new)).run()

    async def baseline(self) -> CheckRun:
        """The check on the untouched files. The run folder keeps it."""
        return (await self._check({})).run()

    def protected_files(self) -> list[str]:
        """Blocks."""
        project = self._project
        refusal_reason = project.protection.refusal_reason
        return [path for path in project.manifest.files if refusal_reason(path, project.text_of(path), None)]

    def close(self) -> None:
        """Deletes the folders in which checks and commands ran. Blocks."""
        self.copies.close()
        if self._checker:
            self._checker.close()

    @cached_property
    def _project(self) -> Project:
        manifest = self._store.manifest(is_required=bool(self._spec.root))
        return Project(self._store, manifest, self._spec, self._instruction, self._masks, self._starting_tree)

    async def _check(self, tree: Tree) -> CheckReport:
        name = name_of(tree)
        async with self._turns[name]:
            if name not in self._checks:
                self._checks[name] = await (self._run(tree) if tree else self._untouched())
            return self._checks[name]

    def adopt_baseline(self, earlier: FileStore) -> bool:
        """Takes over another run's check of the same files, if it has one. Blocks."""
        key = self._key({})
        check = earlier.baseline(key) or earlier.baseline(key, CANDIDATES)
        if check is None or check.exit_code in (None, *CANNOT_START):
            return False
        self._store.save_baseline(key, check)
        return True

    def _key(self, tree: Tree) -> str:
        """A check holds only for the settings and the files that it ran with."""
        names = {"verify", "verify_timeout", "verify_env", "sandbox", "sandbox_read"}
        manifest = self._project.manifest
        files = {path: stored for path, stored in {**manifest.frozen, **tree}.items() if stored}
        digests = {path: [stored.digest, stored.mode & 0o100] for path, stored in files.items()}
        state = [self._spec.model_dump_json(include=names), digests, manifest.links]
        if manifest.late:
            state += [manifest.late.digest, sorted(path for path, stored in tree.items() if not stored)]
        return digest_of(json.dumps(state, sort_keys=True).encode())[:16]

    async def _untouched(self) -> CheckReport:
        stored = await asyncio.to_thread(lambda: self._store.baseline(self._key({})))
        return stored or await self._run({})

    async def _run(self, tree: Tree) -> CheckReport:
        if not self._checker:
            raise ValueError("there is no check to run")
        if tree:
            self.say(f"Running the check {self._purposes.get(name_of(tree), 'on the files')}.")
        reminders = asyncio.create_task(self._remind())
        try:
            check = await self._checker.run(Files.of(self._store, self._project.manifest, tree))
        finally:
            reminders.cancel()
        kind = CANDIDATES if tree else BASELINES
        await asyncio.to_thread(lambda: self._store.save_baseline(self._key(tree), check, kind))
        return check

    async def _remind(self) -> None:
        for turn in count(1):
            await asyncio.sleep(REMINDER_SECONDS)
            self.say(f"The check is still running, after {turn * REMINDER_SECONDS:g} s.")

    def _prepare(self, reply: str, shown_whole: Collection[str] | None, may_cut: bool, tree: str) -> tuple[Trial, Tree]:
        project = self._project
        preface, blocks = "", unfenced_python(reply)
        if not blocks:
            preface, blocks = split_reply(reply)
        copy = project.open_copy(tree)
        adopt_loose_work(blocks, project, copy)
        adopt_imported(project, copy)
        files, unplaced = files_in(preface, blocks, project, copy, self._instruction, guesses=self._guesses_paths)
        existing = [block for block in files if project.path_of(block.path or "") in project.manifest.files]
        if not (self._spec.root or self._checker or copy.draft or any(map(_is_edit, existing))):
            return self._as_it_stands(blocks, files, may_cut or not existing), {}

        candidate = Candidate(project, copy, files, shown_whole, may_cut)
        changes, unapplied = candidate.tree, [*candidate.unapplied, *unplaced]
        has_files = bool(files or copy.draft)
        if self._needs_change and not changes and not unapplied:
            unapplied.append(" ".join([_NO_CHANGE, *candidate.rejected]) if has_files else _no_file(copy))
        elif candidate.rejected and changes and not self._checker:  # nothing shows that the rest works alone
            unapplied.append(" ".join([_ONLY_PART, *candidate.rejected]))
        errors = BlockErrors(tuple(candidate.syntax_errors)) if has_files else block_errors(blocks)
        # With no workspace, a reply can be the result only if it holds each changed context file whole, and no other.
        needs_listing = bool(copy.draft) or any(
            block.action != "write" or _is_edit(block) or project.path_of(block.path or "") not in changes
            for block in existing
        )
        trial = Trial(
            files=tuple(changes),
            tree=candidate.save(),
            patch="".join(self._patch(path, stored) for path, stored in changes.items()) if self._spec.root else "",
            diff=self._diff(candidate.masked_tree) if self._spec.root else "",
            listing=self._listing(candidate.masked_tree) if needs_listing and not self._spec.root else "",
            rejected=tuple(candidate.rejected),
            unapplied=tuple(unapplied),
            removed=tuple(candidate.removed),
            syntax_errors=errors.messages,
            # An answer to a question about the project may show any code.
            only_snippets_fail=errors.only_in_snippets
            or (bool(errors.messages) and not (has_files or self._guesses_paths)),
        )
        return trial, changes

    def _as_it_stands(self, blocks: Sequence[Block], files: list[Block], may_cut: bool) -> Trial:
        """The reply itself is the result. Its files are kept only so that models can run and edit them."""
        errors = block_errors(blocks)
        trial = Trial(syntax_errors=errors.messages, only_snippets_fail=errors.only_in_snippets)
        lone = None if files else lone_program(blocks)
        if lone:
            files = [replace(lone, path=usual_name(lone))]
        candidate = Candidate(self._project, WorkingCopy(), files, None, may_cut)
        if candidate.unapplied or candidate.rejected:  # whoever went on from these files would lose the others
            return trial
        kept = {"files": tuple(candidate.tree), "tree": candidate.save(), "removed": tuple(candidate.removed)}
        return trial.model_copy(update=kept)

    def _diff(self, masked: Tree) -> str:
        project, diffs = self._project, []
        for path, stored in masked.items():
            remark = "(made executable)" if stored and project.makes_executable(path, stored.mode) else ""
            diffs.append(diff_in_functions(path, project.masked_text_of(path), project.text_in(masked, path), remark))
        return "\n".join(diffs)

    def _listing(self, masked: Tree) -> str:
        return "\n\n".join(_fenced(path, self._project.text_in(masked, path)) for path in masked)

    def _patch(self, path: str, stored: StoredFile | None) -> str:
        project = self._project
        mode = (stored or project.manifest.files[path]).mode
        data = self._store.get(stored) if stored else None
        repository, is_made_executable = project.manifest.repository, project.makes_executable(path, mode)
        return file_patch(path, project.content(path), data, mode, repository, is_made_executable=is_made_executable)


def _no_file(copy: WorkingCopy) -> str:
    scratch = [label(path) for path in copy.scratch if not path.startswith(TEMP)]
    if not scratch:
        return _NO_FILE
    return f"{_NO_CHANGE} What commands made is scratch until you `git add` it: {short_list(scratch, 10)}."


def _is_edit(block: Block) -> bool:
    """A diff is none, since it may be what the user asked for."""
    return block.action == "edit" or (block.action == "write" and opens_with_group(block.body))


def _fenced(path: str, text: str | None) -> str:
    name = f'"{path}"' if " " in path else path
    if text is None:
        name, text = f"{name} delete", ""
    fence = fence_for(text)
    body = text if text.endswith("\n") or not text else f"{text}\n"
    return f"{fence}{language_of(path) or 'text'} path={name}\n{body}{fence}"
