"""What each format adds to the views that all share. Each has a module here, under its name, with a `VIEW`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from crossfire.domain.events import Event
from crossfire.domain.state import RunState
from crossfire.views.archive import File

Line = tuple[str, str]  # a tone ("bad", "warning", "good", "dim" or "") and its text


@dataclass(frozen=True, kw_only=True)
class FormatView:
    """Each function must also serve a run that has stopped at any event."""

    reports: Callable[[RunState], Mapping[str, str]] = lambda state: {}  # by file name, the main one first
    files: Callable[[Event, RunState], Iterable[File]] = lambda event, state: ()  # written as the run goes
    narrate: Callable[[Event, RunState], list[Line]] = lambda event, state: []
    summary: Callable[[RunState], list[str]] = lambda state: []  # for the closing summary and `status`
    facts: Callable[[RunState], Mapping[str, Any]] = lambda state: {}  # for `status --json`
    gauge: Callable[[RunState], str] = lambda state: ""  # a few words on how the run stands, for a live display
    endings: Mapping[str, str] = field(default_factory=dict)  # why it ended, in words, by `Result.ending`
    announced: tuple[str, ...] = ()  # the reports whose paths the closing summary gives
    convergence: Callable[[RunState], float | None] = lambda state: None  # from 0 to 1, for a bar beside the gauge


def view_of(state: RunState) -> FormatView:
    return _view_named(state.spec.format)


@cache
def _view_named(format_name: str) -> FormatView:
    name = f"{__name__}.{format_name}"
    known = format_name.isidentifier() and find_spec(name)
    view: FormatView = import_module(name).VIEW if known else FormatView()
    return view
