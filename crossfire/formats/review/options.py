"""What a review stores of its request."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from crossfire.context.code.neighbours import Neighbours
from crossfire.context.code.project import Project
from crossfire.context.code.survey import notes_for
from crossfire.domain.change import Change, ChangedFile, Passage
from crossfire.domain.format import FormatOptions, Inputs
from crossfire.domain.results import CheckRun, ReviewMemory, ReviewTerms, WorkspaceSpec
from crossfire.domain.spec import Document
from crossfire.edits.fingerprints import digest_of
from crossfire.formats.review.request import Form, ReviewRequest, Threshold
from crossfire.formats.review.since import Since, compare

MOST_FOLLOWED = 60  # files whose neighbours are sought


class ReviewOptions(FormatOptions):
    change: Change
    focus: str = ""
    fail_on: Threshold | None = None
    format: Form = "markdown"
    notes: tuple[Passage, ...] = ()  # the project's, for contributors
    check: CheckRun | None = None
    base_tree: str | None = None  # undoes the change; None where that cannot be done
    is_base_exact: bool = False  # whether it undoes all of it
    memory: ReviewMemory | None = None  # as it was when the run began
    fresh: bool = False
    is_posted: bool = False  # on a pull request
    may_run: bool = True  # whether the user lets models run code
    awaits_check: bool = False
    since: Since = Since()

    @property
    def to_read(self) -> Sequence[ChangedFile]:
        return self.change.files if self.since.unread is None else self.since.unread

    @property
    def messages(self) -> list[str]:
        """Those of the commits that no review has seen."""
        return [text for at, text in enumerate(self.change.messages) if at not in self.since.read_messages]

    @property
    def needs_models(self) -> bool:
        # How the check goes decides what counts as read, and models are seated before it runs.
        return bool(self.change.files and (self.to_read or self.since.due or self.awaits_check))

    def roles(self) -> list[str]:
        return ["reviewer", "judge"] if self.needs_models else []

    @property
    def title(self) -> str:
        title = f"Review of {self.change.name}"
        return f"{title}: {self.focus}" if self.focus else title

    @property
    def paths_in_view(self) -> Sequence[str]:
        return [file.path for file in self.to_read]

    def gives_copies(self, workspace: WorkspaceSpec | None) -> bool:
        return bool(workspace and workspace.root) and self.needs_models

    def with_base(self, tree: str, *, is_exact: bool) -> Self:
        return self.model_copy(update={"base_tree": tree, "is_base_exact": is_exact})

    def with_project(self, documents: Sequence[Document], check: CheckRun | None) -> Self:
        project = Project({document.name: document.text for document in documents if document.in_workspace})
        options = self.compared(project.texts, check)
        files, changed = list(options.to_read), {file.path for file in self.change.files}
        neighbours = Neighbours(project, files)
        files[:MOST_FOLLOWED] = [
            file.model_copy(update={"related": neighbours.of(file)}) for file in files[:MOST_FOLLOWED]
        ]
        # Notes that the change itself has written would be its word to the reviewers.
        notes = [
            Passage(path=path, first=1, text=project.texts[path])
            for path in notes_for(project, options.paths_in_view)
            if path not in changed
        ]
        changes: dict[str, Any] = {"notes": tuple(notes), "check": check, "awaits_check": False}
        if options.since.unread is None:
            changes["change"] = self.change.model_copy(update={"files": tuple(files)})
        else:
            changes["since"] = options.since.model_copy(update={"unread": tuple(files)})
        return options.model_copy(update=changes)

    def compared(self, texts: Mapping[str, str], check: CheckRun | None) -> Self:
        """With what has changed since the last review. `texts` are the project's files."""
        terms = ReviewTerms(
            focus=digest_of(self.focus) if self.focus else "",
            fail_on=self.fail_on,
            may_run=self.may_run,
            failed_check=digest_of(check.command) if check and not check.passed else "",
        )
        since = compare(self.change, self.memory, terms, texts, is_fresh=self.fresh, is_posted=self.is_posted)
        return self.model_copy(update={"since": since})


def from_request(request: ReviewRequest, config: Mapping[str, Any], inputs: Inputs) -> ReviewOptions:
    given = {
        "change": inputs.change,
        "memory": inputs.memory,
        "is_posted": request.post is not None,
        "may_run": not request.no_run,
        "awaits_check": bool(request.verify),
    }
    return ReviewOptions.model_validate(ReviewOptions.copied_from(request) | given).compared({}, None)
