"""Models' private copies of the project: a tree goes in, and the tree after one tool call comes out."""

import asyncio
from collections.abc import Callable, Mapping

from crossfire.domain.copies import Changed, CommandRun
from crossfire.edits.groups import DoesNotApply
from crossfire.text.decoding import unix_lines
from crossfire.workspace.check import Shell, Touched
from crossfire.workspace.copy_editor import UNDONE, CopyEditor, refusal
from crossfire.workspace.frozen import TEMP, Tree, label
from crossfire.workspace.project import Project, Rejected

MOST_REMARKS = 12


class Copies:
    def __init__(self, project: Callable[[], Project], shell: Shell | None) -> None:
        """Without a shell, files can be edited but nothing can be run."""
        self._project, self._shell = project, shell

    @property
    def can_run(self) -> bool:
        return self._shell is not None

    def texts(self, tree: str) -> Mapping[str, str | None]:
        if not tree:
            return {}
        project, files = self._project(), self._files(tree)
        return {path: project.text_in(files, path) for path in files}

    def edit(self, tree: str, path: str, old: str, new: str) -> Changed:
        old, new = self._plain(old), self._plain(new)
        return self._change(tree, path, "Edited", lambda editor, path: editor.edit(path, old, new))

    def write(self, tree: str, path: str, content: str) -> Changed:
        content = self._plain(content).removeprefix("\ufeff")
        return self._change(tree, path, "Wrote", lambda editor, path: editor.write(path, content))

    async def run(self, owner: str, tree: str, command: str) -> tuple[CommandRun, Changed]:
        assert self._shell
        ran, touched = await self._shell.run(owner, await asyncio.to_thread(self._files, tree), command)
        return ran, await asyncio.to_thread(self._take_in, tree, touched)

    async def release(self, owner: str) -> None:
        if self._shell:
            await self._shell.release(owner)

    async def reproduce(self, tree: str, command: str) -> CommandRun:
        assert self._shell
        copy = await asyncio.to_thread(lambda: self._project().open_copy(tree))
        return await self._shell.reproduce(copy.draft, command)

    def close(self) -> None:
        """Blocks."""
        if self._shell:
            self._shell.close()

    def _files(self, tree: str) -> Tree:
        copy = self._project().open_copy(tree)
        return {**copy.stored_scratch, **copy.draft}

    def _plain(self, text: str) -> str:
        return self._project().masks.mend(unix_lines(text).encode(errors="replace").decode())

    def _change(self, tree: str, written: str, verb: str, act: Callable[[CopyEditor, str], None]) -> Changed:
        project = self._project()
        # In the sandbox the copy stands at the workspace's own path.
        path = project.path_of(written.removeprefix(f"{project.root}/") if project.root else written)
        try:
            name, remarks = self._edited(tree, lambda editor: act(editor, path))
        except (Rejected, DoesNotApply) as error:
            return Changed(tree, f"Not done. {refusal(path, error)}", is_refused=True)
        if path.startswith(TEMP) and self._shell and not self._shell.has_private_tmp:
            remarks.append(f"They find it as $TMPDIR/{label(path.removeprefix(TEMP))}.")
        return Changed(name, " ".join([f"{verb} {label(path)}.", *remarks]))

    def _take_in(self, tree: str, touched: Touched) -> Changed:
        if not (touched.files or touched.staged):
            return Changed(tree, "\n".join(touched.left_out))
        name, remarks = self._edited(tree, lambda editor: editor.take_in(touched.files, touched.staged))
        undone = "\n".join([remark for remark in remarks if remark.startswith(UNDONE)][:MOST_REMARKS])
        if len(remarks) > MOST_REMARKS:
            remarks[MOST_REMARKS - 1 : -1] = [f"And {len(remarks) - MOST_REMARKS:,} more like these."]
        return Changed(name, "\n".join([*remarks, *touched.left_out]), undone=undone)

    def _edited(self, tree: str, act: Callable[[CopyEditor], None]) -> tuple[str, list[str]]:
        project = self._project()
        copy = project.open_copy(tree)
        before, editor = copy.name, CopyEditor(project, copy)
        act(editor)
        name = copy.name
        if name == before:
            return tree, editor.remarks
        if name:
            project.store.save_copy(name, copy.as_json())
        return name, editor.remarks
