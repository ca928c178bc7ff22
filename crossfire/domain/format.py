"""What the rest of Crossfire needs to know of a format."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from crossfire import registry
from crossfire.domain.errors import UsageError
from crossfire.domain.ports import Run
from crossfire.domain.record import Record
from crossfire.domain.results import Result, WorkspaceSpec
from crossfire.domain.seats import RoleSpec
from crossfire.domain.spec import Document

Options = TypeVar("Options", bound=Record)


@dataclass(frozen=True)
class Format(Generic[Options]):
    name: str
    revision: int
    options: type[Options]
    play: Callable[[Run, Options], Coroutine[Any, Any, Result]]
    roles: Callable[[Options], Sequence[str | RoleSpec]]  # those that a run with these options needs
    title: Callable[[Options], str]
    optional_roles: tuple[str, ...] = ()  # a run is worth starting even if the task does not fit these
    with_inputs: Callable[[Options, Sequence[Document], WorkspaceSpec | None], Options] | None = None
    groups: Callable[[Options], Mapping[str, tuple[str, ...]]] = lambda options: {}  # more targets for `inject`
    # By phase: the `reason` of `run_failed` when no model is left there, if it is not the usual one.
    failure_reasons: Mapping[str, str] = field(default_factory=dict)
    # By the `reason` of a compression: what the format calls the shortened parts, if not "turns".
    shortened_parts: Mapping[str, str] = field(default_factory=dict)


def format_named(name: str) -> Format[Any]:
    if (flow := registry.load(name, "flow")) is None:
        raise UsageError(f"This Crossfire does not know the format {name!r}. Upgrade it.")
    found: Format[Any] = flow.FORMAT
    return found
