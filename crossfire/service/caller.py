"""What a caller decides about a run, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from crossfire.config.choosing import Overrides
from crossfire.config.settings import Settings
from crossfire.domain import events
from crossfire.domain.events import Event
from crossfire.domain.results import WorkspaceSpec


@dataclass(frozen=True)
class RunSettings:
    overrides: Overrides = field(default_factory=Overrides)
    config: Path | None = None
    run_dir: Path | None = None
    output: Path | None = None
    dry_run: bool = False
    timeout: float | None = None
    settings: Settings | None = None  # if the caller has loaded them already
    hedge: bool = False
    workspace: WorkspaceSpec | None = None


@dataclass(frozen=True)
class Caller:
    """Whoever started the run, for what has to be said or asked before it has a journal."""

    tell: Callable[[Event], None] = lambda event: None
    consent: Callable[[str], bool] | None = None  # only where there is a terminal
    has_left: Callable[[], bool] = lambda: False  # for a caller whose Ctrl-C cannot reach the thread that prepares

    def say(self, message: str) -> None:
        self.tell(events.Status(message=message))

    def warn(self, message: str) -> None:
        self.tell(events.Notice(message=message))
