"""Which blocks of a reply are files, given what its author's copy holds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from crossfire.context.code.references import IMPORT
from crossfire.edits.blocks import Block
from crossfire.edits.groups import has_groups
from crossfire.edits.placing import file_blocks, placed
from crossfire.edits.unnamed import is_new_version, is_program, lone_program, only_shows_use, original_of
from crossfire.text.languages import language_of
from crossfire.workspace.copy_editor import CopyEditor
from crossfire.workspace.frozen import TEMP
from crossfire.workspace.project import Project
from crossfire.workspace.working_copy import WorkingCopy


def files_in(
    preface: str, blocks: Sequence[Block], project: Project, copy: WorkingCopy, instruction: str, *, guesses: bool
) -> tuple[list[Block], list[str]]:
    """The blocks with their paths, and a complaint for each change that has none.

    Unless it `guesses`, a reply has files only if some block has `path=`.
    """
    has_paths = any(block.path is not None for block in blocks)
    if any(map(copy.is_edited, (*copy.draft, *copy.accepted))):  # its author has used tools, so this is a note
        blocks = [block for block in blocks if block.path is not None or has_groups(block.body)]
        if not blocks:
            return [], []
    text_of = partial(project.text_in, copy.draft)
    unnamed = {block.source for block in blocks if block.path is None}
    complaints: list[str] = []
    if guesses or has_paths:
        blocks, complaints = placed(preface, blocks, text_of)
    files = file_blocks(blocks, instruction, project.has)
    if not (files or project.root or copy.draft):
        files = _as_context_file(blocks, project)
    if not copy.draft:
        return files, complaints

    def is_meant(block: Block) -> bool:
        """A guess must not put an example in place of the draft."""
        path = project.path_of(block.path or "")
        if block.source not in unnamed or block.action != "write" or has_groups(block.body):
            return True
        return path in copy.draft and is_new_version(block, path, text_of(path) or "")

    lone = lone_program(blocks)
    if lone and not files and not project.root and len(copy.draft) == 1:
        files = [replace(lone, path=next(iter(copy.draft)))]
    return list(filter(is_meant, files)), complaints


def _as_context_file(blocks: Sequence[Block], project: Project) -> list[Block]:
    """Under another name, a new version would leave the old one to be run in its place."""
    lone = lone_program(blocks)
    if lone is None:
        return []
    paths = [path for path in project.manifest.files if language_of(path) == lone.language]
    path = original_of(lone, {path: project.masked_text_of(path) or "" for path in paths})
    return [replace(lone, path=path)] if path else []


def adopt_loose_work(blocks: Sequence[Block], project: Project, copy: WorkingCopy) -> None:
    """With no workspace, the files that commands made are the work if neither the copy nor the reply has any other.

    Beside the user's own code they are experiments, as in a workspace.
    """
    if project.root or copy.draft or any(block.path is not None for block in blocks):
        return
    if any(is_program(language_of(path)) for path in project.manifest.files):
        return
    loose = {path: stored for path, stored in copy.stored_scratch.items() if not path.startswith(TEMP)}
    if loose and only_shows_use(blocks, loose):
        CopyEditor(project, copy).adopt_scratch(loose)


def adopt_imported(project: Project, copy: WorkingCopy) -> None:
    """A module that a command made is no scratch if the draft imports it: the patch would be broken without it."""
    modules = {path for path in copy.stored_scratch if not path.startswith(TEMP) and is_program(language_of(path))}
    if modules:
        taken = set(map(_module_name, project.manifest.files))
        modules = {path for path in modules if _module_name(path) not in taken}
    importers = list(copy.draft)
    while modules and importers:
        imported = {name for path in importers for name in _new_imports(project, copy, path)}
        importers = sorted(path for path in modules if _module_name(path) in imported)
        CopyEditor(project, copy).adopt_scratch(importers)
        modules.difference_update(importers)


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def _new_imports(project: Project, copy: WorkingCopy, path: str) -> set[str]:
    """The words of the import statements that the draft adds to a file."""
    old, new = (
        set(IMPORT.findall(text or "")) for text in (project.masked_text_of(path), project.text_in(copy.draft, path))
    )
    return set(re.findall(r"[\w-]+", " ".join(new - old)))
