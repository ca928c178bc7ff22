"""What a working copy and a reply's blocks make of the project."""

from collections.abc import Collection, Sequence

from crossfire.checks.syntax import file_error
from crossfire.edits.blocks import Block
from crossfire.edits.files import FileChange
from crossfire.edits.groups import DoesNotApply
from crossfire.edits.losses import FileVersions, complaint, complaint_about_copy, losses, lost_in_step
from crossfire.edits.redrafting import redrafted
from crossfire.text.masks import overwritten_mask
from crossfire.workspace.frozen import StoredFile, Tree, label, name_of
from crossfire.workspace.project import NOT_TEXT, Names, Project, Rejected
from crossfire.workspace.working_copy import WorkingCopy

OVERWRITTEN = (
    "stands for the user's real value, which your words in its place would destroy. Copy the mask exactly. "
    'If the task is to replace that value, put <work cut="yes"> and </work> around your reply.'
)
_SECRET = "the value of a secret"


class Candidate:
    def __init__(
        self,
        project: Project,
        copy: WorkingCopy,
        blocks: Sequence[Block],
        shown_whole: Collection[str] | None,
        may_cut: bool,
    ) -> None:
        self._project, self._copy, self._shown_whole, self._may_cut = project, copy, shown_whole, may_cut
        self.tree: Tree = {}  # with the secrets' real values
        self.rejected: list[str] = []
        self.unapplied: list[str] = []
        self.syntax_errors: list[str] = []
        self._next = WorkingCopy()  # for whoever goes on from here
        self._new_names = Names()
        self._dropped: dict[str, list[str]] = {}  # for a file of the copy: the parts that did not go by an edit
        self._blocks: dict[str, list[Block]] = {path: [] for path in copy.draft}
        for block in blocks:
            self._blocks.setdefault(project.path_of(block.path or ""), []).append(block)
        self._assemble()

    @property
    def removed(self) -> list[str]:
        return [f"{label(path)}: {part}" for path, parts in self._next.cuts.items() for part in parts]

    @property
    def masked_tree(self) -> Tree:
        return {path: self._next.draft[path] for path in self.tree}

    def save(self) -> str:
        """The name under which both the files and the copy that holds them are found."""
        state, store = self._next, self._project.store
        if not state.draft:
            return ""
        name = name_of(self.tree) if state.draft == state.accepted == self.masked_tree else state.name
        store.save_copy(name, state.as_json())
        return store.save_tree(self.tree, name)

    def _assemble(self) -> None:
        changed: dict[str, FileVersions] = {}
        for path in self._blocks:
            try:
                versions = self._allowed_change(path)
                if versions:
                    changed[path] = versions
            except DoesNotApply as error:
                self._send_back(path, str(error))
        lost = losses(changed)
        for path, versions in changed.items():
            try:
                self._judge(path, versions, lost.get(path, []))
            except DoesNotApply as error:
                self._send_back(path, str(error))
        self.tree = dict(sorted(self.tree.items()))

    def _allowed_change(self, path: str) -> FileVersions | None:
        try:
            return self._change_file(path)
        except Rejected as error:
            self.rejected.append(f"{label(path)} {error}.")
        if path not in self._copy.draft or not self._blocks[path]:
            return None
        self._blocks[path] = []  # the copy's own version may still be allowed
        return self._allowed_change(path)

    def _send_back(self, path: str, reason: str) -> None:
        """The copy's version of the file is no part of this trial, but its author must not have to make it again."""
        copy, state = self._copy, self._next
        self.unapplied.append(f"{label(path)}: {reason}")
        self.tree.pop(path, None)
        state.draft.pop(path, None)
        state.accepted.pop(path, None)
        for source, target in ((copy.draft, state.draft), (copy.accepted, state.accepted)):
            if path in source:
                target[path] = source[path]
        for parts, kept in ((copy.rewritten, state.rewritten), (copy.cuts, state.cuts)):
            if path in parts:
                kept[path] = parts[path]

    def _change_file(self, path: str) -> FileVersions:
        project, blocks = self._project, self._blocks[path]
        project.admit(path)
        is_new = path not in project.manifest.files
        if is_new and path not in self._copy.draft and not blocks[0].is_new:
            others = project.question(path, self._blocks)
            if others:
                raise DoesNotApply(
                    f"there is no such file, but there is {others}. "
                    "Give that path exactly. If you do mean a new file, write the word new after its path."
                )
        if blocks and blocks[-1].action != "delete" and project.is_binary(path):
            raise Rejected(NOT_TEXT)
        try:
            versions = self._after_blocks(path)
        except DoesNotApply:
            if path not in self._copy.draft:  # there is no use in fixing what would then be rejected
                project.guard(path, project.text_of(path))
            raise
        new = versions.new and project.unmasked(path, versions.new, self._copy)
        if new == project.text_of(path):
            self._change_mode(path)
            return versions
        project.guard(path, new)
        if is_new:
            project.refuse_clash(path, self._new_names)
            self._new_names.add(path)
        self.tree[path] = self._stored(path, new)
        self._next.draft[path] = self._next.accepted[path] = self._stored(path, versions.new)
        return versions

    def _change_mode(self, path: str) -> None:
        """For a file whose content is the project's."""
        project, held = self._project, self._copy.draft.get(path)
        if not (held and project.makes_executable(path, held.mode)):
            return
        project.guard(path, project.text_of(path))
        self.tree[path] = stored = project.manifest.files[path]._replace(mode=project.mode_of(path, b"", held.mode))
        self._next.draft[path] = self._next.accepted[path] = project.masked(path, stored)

    def _after_blocks(self, path: str) -> FileVersions:
        """In the models' terms, with masks."""
        project, copy, blocks = self._project, self._copy, self._blocks[path]
        is_shown = path not in project.manifest.unshown and (self._shown_whole is None or path in self._shown_whole)
        original = project.masked_text_of(path)
        change = FileChange(path, is_shown or original is None, self._may_cut)
        if path not in copy.draft:
            return change.after(original, blocks)

        drafted = project.text_in(copy.draft, path)
        versions = FileVersions(drafted, drafted, None)
        if blocks:
            versions = redrafted(change, original, drafted, blocks, by_tools=copy.is_edited(path))
        if versions.new is None:
            return FileVersions(original, None, None)
        users = project.users_text(path) or ""
        if path in copy.rewritten and not versions.replacement:
            accepted = project.text_in(copy.accepted, path) or ""
            change.require_whole(accepted, versions.new, original or "")
        self._dropped[path] = list(copy.rewritten.get(path, ()))
        if versions.replacement:
            self._dropped[path] += lost_in_step(path, users, drafted or users, versions.replacement[1])
        is_in_doubt = self._dropped[path] or path in copy.cuts
        return FileVersions(original, versions.new, (users, versions.new) if is_in_doubt else None)

    def _stored(self, path: str, text: str | None) -> StoredFile | None:
        if text is None:
            return None
        project, held = self._project, self._copy.draft.get(path)
        data = project.store.get(held) if held else None
        is_as_held = path not in project.manifest.files and text == project.text_in(self._copy.draft, path)
        if data is None or not is_as_held:
            data = project.encoded(path, text, data)
        return StoredFile(project.store.put(data), project.mode_of(path, data, held.mode if held else 0))

    def _judge(self, path: str, versions: FileVersions, lost: list[str]) -> None:
        """Raises DoesNotApply for a loss that nobody has declared."""
        earlier_cuts = self._copy.cuts.get(path, [])
        cuts = [part for part in earlier_cuts if part == _SECRET or part in lost]
        if path in self._dropped:
            lost = [part for part in lost if part in self._dropped[path] and part not in cuts]
        if lost and not self._may_cut:
            raise DoesNotApply(complaint(lost) if self._blocks[path] else complaint_about_copy(lost))
        if path not in self.tree:
            return
        accepted = self._project.text_in(self._copy.accepted, path)
        mask = overwritten_mask(accepted or "", versions.new or "")
        if mask and not self._may_cut:
            raise DoesNotApply(f"{mask} {OVERWRITTEN}")
        cuts += [*lost, _SECRET] if mask else lost
        if cuts:
            self._next.cuts[path] = cuts
        syntax_error = None if versions.new is None else file_error(path, versions.new, versions.old)
        if syntax_error:
            self.syntax_errors.append(syntax_error)
