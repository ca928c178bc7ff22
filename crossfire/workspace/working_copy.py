"""All that there is to know of a model's copy of the project, in the form in which the run folder keeps it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from crossfire.workspace.frozen import TEMP, StoredFile, Tree, digest_of, tree_from, unsafe_reason


@dataclass
class WorkingCopy:
    """Its files hold masks in place of secrets, as models see them."""

    draft: Tree = field(default_factory=dict)  # the writer's change to the project
    accepted: Tree = field(default_factory=dict)  # the draft as its last trial left it
    scratch: Tree = field(default_factory=dict)  # other files; None for one that is too large to store
    # For each file that `write` or a command has changed since that trial: the parts that it lost by that.
    rewritten: dict[str, list[str]] = field(default_factory=dict)
    cuts: dict[str, list[str]] = field(default_factory=dict)  # losses that an author has declared

    @property
    def name(self) -> str:
        if not (self.draft or self.accepted or self.scratch):
            return ""
        return digest_of(self.as_json())[:16]

    @property
    def stored_scratch(self) -> dict[str, StoredFile]:
        return {path: stored for path, stored in self.scratch.items() if stored}

    def is_edited(self, path: str) -> bool:
        """Whether a tool has changed the file since the last trial."""
        return (path in self.draft, self.draft.get(path)) != (path in self.accepted, self.accepted.get(path))

    def as_json(self) -> bytes:
        return json.dumps(asdict(self), sort_keys=True).encode()

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        """Raises ValueError, among others."""
        draft, accepted, scratch = (tree_from(saved[name]) for name in ("draft", "accepted", "scratch"))
        if any(map(unsafe_reason, (*draft, *accepted, *(path.removeprefix(TEMP) for path in scratch)))):
            raise ValueError("a copy has a file outside the workspace")
        return cls(draft, accepted, scratch, dict(saved["rewritten"]), dict(saved["cuts"]))
