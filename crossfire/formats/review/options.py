"""What a review stores of its request."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from crossfire.context.code.neighbours import Neighbours
from crossfire.context.code.project import Project
from crossfire.context.code.survey import notes_for
from crossfire.domain.change import Change, Passage
from crossfire.domain.format import FormatOptions, Inputs
from crossfire.domain.results import CheckRun, ReviewMemory, WorkspaceSpec
from crossfire.domain.spec import Document
from crossfire.formats.review.request import Form, ReviewRequest, Threshold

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

    def roles(self) -> list[str]:
        return ["reviewer", "judge"] if self.change.files else []

    @property
    def title(self) -> str:
        title = f"Review of {self.change.name}"
        return f"{title}: {self.focus}" if self.focus else title

    @property
    def paths_in_view(self) -> Sequence[str]:
        return [file.path for file in self.change.files]

    def gives_copies(self, workspace: WorkspaceSpec | None) -> bool:
        return bool(workspace and workspace.root)

    def with_base(self, tree: str, *, is_exact: bool) -> Self:
        return self.model_copy(update={"base_tree": tree, "is_base_exact": is_exact})

    def with_project(self, documents: Sequence[Document], check: CheckRun | None) -> Self:
        project = Project({document.name: document.text for document in documents if document.in_workspace})
        files, paths = list(self.change.files), self.paths_in_view
        neighbours = Neighbours(project, files)
        files[:MOST_FOLLOWED] = [
            file.model_copy(update={"related": neighbours.of(file)}) for file in files[:MOST_FOLLOWED]
        ]
        # Notes that the change itself has written would be its word to the reviewers.
        notes = [
            Passage(path=path, first=1, text=project.texts[path])
            for path in notes_for(project, paths)
            if path not in paths
        ]
        change = self.change.model_copy(update={"files": tuple(files)})
        return self.model_copy(update={"change": change, "notes": tuple(notes), "check": check})


def from_request(request: ReviewRequest, config: Mapping[str, Any], inputs: Inputs) -> ReviewOptions:
    return ReviewOptions.model_validate(
        ReviewOptions.copied_from(request) | {"change": inputs.change, "memory": inputs.memory}
    )
