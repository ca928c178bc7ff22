"""Takes what one tool call did into a working copy, and says what the model must know of that.

A change to one of the project's files is part of the draft. A new file is, if `write` or `edit` touched it, if it was
added with git, or if it is one of the draft's or the project's files under another name. Any other is scratch.
"""

from collections.abc import Collection, Mapping

from crossfire.checks.syntax import file_error
from crossfire.documents.readers.extraction import short_list
from crossfire.edits.files import FileChange
from crossfire.edits.groups import DoesNotApply
from crossfire.edits.losses import complaint_about_copy, lost_in_step
from crossfire.edits.search_replace import replace_once
from crossfire.text.decoding import unix_lines
from crossfire.text.masks import overwritten_mask
from crossfire.workspace.candidate import OVERWRITTEN
from crossfire.workspace.frozen import TEMP, StoredFile, is_fit_for_new_file, label, unsafe_reason
from crossfire.workspace.masked_copy import masked_content
from crossfire.workspace.moves import moves
from crossfire.workspace.project import NOT_TEXT, Names, Project, Rejected
from crossfire.workspace.working_copy import WorkingCopy

MAX_SCRATCH_BYTES = 200_000  # of a file that a command made; a larger one lasts only as long as its folder
MAX_SCRATCH_FILES = 100
UNDONE = "Undone"

File = tuple[bytes, int]  # with its mode


class CopyEditor:
    def __init__(self, project: Project, copy: WorkingCopy) -> None:
        """It changes `copy` in place."""
        self._project, self._store, self._copy = project, project.store, copy
        self._names = Names(path for path, stored in copy.draft.items() if stored)
        self.remarks: list[str] = []

    def edit(self, path: str, old: str, new: str) -> None:
        """Raises Rejected or DoesNotApply."""
        self._admit(path)
        text = self._text(path)
        if text is None and old:
            others = self._project.question(path, ())
            hint = f", but there is {others}" if others else ". Fix the path, or make it with `write`"
            raise DoesNotApply(f"there is no such file{hint}.")
        if text and not old:
            raise DoesNotApply("`old` is empty. Quote the text next to which the new text goes.")
        try:
            changed = replace_once(text, old, new) if text and old else new
        except DoesNotApply:
            if path in self._project.manifest.files:  # there is no use in fixing what would then be rejected
                self._project.guard(path, self._project.text_of(path))
            raise
        if old and not text:
            raise DoesNotApply("the file is empty. Fill it with `write`.")
        self._put_text(path, changed, is_rewrite=False)

    def write(self, path: str, content: str) -> None:
        """Raises Rejected or DoesNotApply."""
        self._admit(path)
        text = self._text(path)
        if not path.startswith(TEMP):
            FileChange(path, may_cut=True).require_whole(text or "", content, self._project.masked_text_of(path) or "")
        self._put_text(path, content, is_rewrite=True)
        others = self._project.question(path, self._copy.draft) if text is None and path in self._copy.draft else ""
        if others:
            self.remarks.append(f"This is a new file. If you meant {others}, remove it and change that.")

    def take_in(self, files: Mapping[str, File | None], staged: Collection[str]) -> None:
        """`files` is what a command changed, and `staged` holds the new files that were added with git."""
        scratch = self._copy.scratch
        made = {path: file for path, file in files.items() if file and not self._counts(path)}
        for path in files.keys() - made.keys():
            scratch.pop(path, None)
        deleted = [path for path, file in files.items() if file is None and self._counts(path)]
        loose = {path: self._file(stored) for path, stored in self._copy.stored_scratch.items()} | made
        loose = {path: file for path, file in loose.items() if not path.startswith(TEMP)}
        targets = self._moves(deleted, {path: file for path, file in loose.items() if path in made})
        # A file of the project may also have been copied by one command, and deleted by a later one.
        unmatched = [path for path in deleted if path in self._project.manifest.files and path not in targets]
        taken = set(targets.values())
        targets |= self._moves(unmatched, {path: file for path, file in loose.items() if path not in taken})

        for path in deleted:
            target = targets.get(path)
            self._offer({path: None, target: loose[target]} if target else {path: None})
        for path, file in files.items():
            if file and path not in made:
                self._offer({path: file})
        for path in sorted(staged):
            if path in loose and not self._counts(path):
                self._offer({path: loose[path]})
        joined = [label(path) for path in sorted(loose) if self._counts(path)]
        if joined:
            self.remarks.append(f"Now part of your change: {short_list(joined, 10)}.")
        self._keep_as_scratch({path: file for path, file in made.items() if not self._counts(path)})

    def adopt_scratch(self, paths: Collection[str]) -> None:
        """Makes the text files among these a part of the draft."""
        for path, stored in self._copy.stored_scratch.items():
            if path in paths:
                self._offer({path: self._file(stored)})

    def _moves(self, deleted: Collection[str], new: Mapping[str, File]) -> dict[str, str]:
        if not new:
            return {}
        gone = {path: masked_content(self._data(path) or b"", self._project.masks) or b"" for path in deleted}
        return moves(gone, {path: file[0] for path, file in new.items()})

    def _counts(self, path: str) -> bool:
        manifest = self._project.manifest
        return path in manifest.files or path in manifest.links or path in self._copy.draft

    def _file(self, stored: StoredFile) -> File:
        return self._store.get(stored), stored.mode

    def _held(self, path: str) -> StoredFile | None:
        return self._copy.draft.get(path) or self._copy.scratch.get(path)

    def _data(self, path: str) -> bytes | None:
        held = self._held(path)
        return self._store.get(held) if held else self._project.content(path)

    def _text(self, path: str) -> str | None:
        held = self._held(path)
        return self._project.text_in({path: held} if held else self._copy.draft, path)

    def _admit(self, path: str) -> None:
        if not path.startswith(TEMP):
            self._project.admit(path)
        elif unsafe_reason(path.removeprefix(TEMP)) or not is_fit_for_new_file(path):
            raise Rejected("is not a file's name")
        if self._project.is_binary(path, self._data(path)):
            raise Rejected(NOT_TEXT)

    def _put_text(self, path: str, text: str, *, is_rewrite: bool) -> None:
        held = self._held(path)
        data = self._project.encoded(path, text, self._store.get(held) if held else None)
        if not self._project.decoded(path, data):
            raise Rejected("would not be a text file")
        mode = held.mode if held else self._project.mode_of(path, data)
        if path.startswith(TEMP):
            Names(self._copy.scratch).refuse_clash(path)
            self._copy.scratch[path] = StoredFile(self._store.put(data), mode)
            self.remarks.append("It is no part of your change, but commands can use it.")
        else:
            self._vet(path, (data, mode))
            self._put(path, (data, mode), is_rewrite=is_rewrite)
        syntax_error = file_error(path, text, self._project.masked_text_of(path))
        if syntax_error:
            self.remarks.append(f"It has a syntax error now: {syntax_error}")

    def _offer(self, files: Mapping[str, File | None]) -> None:
        """All or none, so that a file which cannot be moved is not deleted either."""
        for path, file in files.items():
            try:
                self._vet(path, file)
            except (Rejected, DoesNotApply) as error:
                outcome = UNDONE if any(map(self._counts, files)) else "Left out of your change"
                self.remarks.append(f"{outcome}: {refusal(path, error)}")
                return
        for path, file in files.items():
            original = self._project.manifest.files.get(path)
            if file and original and (file[1] ^ original.mode) & 0o100 and file[1] != (self._held(path) or original)[1]:
                outcome = "becomes executable" if self._project.makes_executable(path, file[1]) else "keeps its mode"
                self.remarks.append(f"{label(path)} {outcome} in your change.")
            self._put(path, file, is_rewrite=not (file and self._project.is_verbatim(path, file[0])))

    def _vet(self, path: str, file: File | None) -> None:
        """Raises Rejected or DoesNotApply if this version could never be part of the draft."""
        project = self._project
        project.admit(path)
        is_new = path not in project.manifest.files
        if file is None:
            if not is_new:
                project.guard(path, None)
            return
        data, mode = file
        if project.makes_executable(path, mode):
            project.guard(path, project.text_of(path))
        if data == project.content(path):
            return
        is_verbatim = project.is_verbatim(path, data)
        if project.is_binary(path, data) and not is_verbatim:
            raise Rejected(NOT_TEXT)
        decoded = project.decoded(path, data)
        real = project.unmasked(path, unix_lines(decoded.text), self._copy) if decoded else ""
        if real != project.text_of(path):
            project.guard(path, real)
        if not is_verbatim:
            project.encoded(path, real, data)
        if is_new:
            project.refuse_clash(path, self._names)

    def _put(self, path: str, file: File | None, *, is_rewrite: bool) -> None:
        project, copy = self._project, self._copy
        before, original = self._text(path), project.manifest.files.get(path)
        copy.scratch.pop(path, None)
        copy.draft[path] = file and StoredFile(self._store.put(file[0]), file[1])
        text = project.text_in(copy.draft, path)
        has_own_mode = file and original and (file[1] ^ original.mode) & 0o100
        if text == project.masked_text_of(path) and not has_own_mode:
            del copy.draft[path]
        if path not in copy.draft or text is None:
            copy.rewritten.pop(path, None)
            return
        self._names.add(path)
        project.masks.admit(text)
        if is_rewrite:
            users = project.users_text(path) or ""
            lost = lost_in_step(path, users, users if before is None else before, text)
            copy.rewritten[path] = list(dict.fromkeys([*copy.rewritten.get(path, ()), *lost]))
            if lost:
                self.remarks.append(f"{label(path)}: {complaint_about_copy(lost)}")
        mask = overwritten_mask(before or "", text)
        if mask:
            self.remarks.append(f"{label(path)}: {mask} {OVERWRITTEN}")

    def _keep_as_scratch(self, files: Mapping[str, File]) -> None:
        scratch = self._copy.scratch
        untold = [path for path in files if path not in scratch and not path.startswith(TEMP)]
        stored = set(self._copy.stored_scratch)
        for path, (data, mode) in sorted(files.items(), key=lambda item: (item[0].count("/"), item[0])):
            if unsafe_reason(path.removeprefix(TEMP)):
                continue
            # One that left the tree would be deleted from the folder too.
            if path in stored or (len(data) <= MAX_SCRATCH_BYTES and len(stored) < MAX_SCRATCH_FILES):
                stored.add(path)
                scratch[path] = StoredFile(self._store.put(data), mode)
            elif path in scratch or len(scratch) < 10 * MAX_SCRATCH_FILES:
                scratch[path] = None
        if untold:
            self.remarks.append(
                f"Scratch, and no part of your change: {short_list([*map(label, sorted(untold))], 10)}. "
                "To make a new file a part of it, run `git add` on it, or make it with `write`."
            )


def refusal(path: str, error: Exception) -> str:
    return f"{label(path)} {error}." if isinstance(error, Rejected) else f"{label(path)}: {error}"
