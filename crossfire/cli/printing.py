"""A run's result, on stdout."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from crossfire.domain import events
from crossfire.domain.money import Estimate
from crossfire.domain.results import Outcome
from crossfire.domain.state import RunState
from crossfire.views.files import with_newline


def print_result(outcome: events.RunFinished, state: RunState, warn: Callable[[str], None], *, as_json: bool) -> None:
    try:
        if as_json:
            print(json.dumps(outcome_json(outcome, state), ensure_ascii=False), flush=True)
        elif outcome.result is not None:
            print_text(outcome.result, is_code=bool(state.best and state.best.trial))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        if not isinstance(error, BrokenPipeError):
            warn(f"Cannot write to stdout: {error.strerror}. The result is in the run's final.md.")


def outcome_json(outcome: events.RunFinished, state: RunState) -> dict[str, Any]:
    data = outcome.model_dump(mode="json", include=set(Outcome.model_fields))
    if state.spec.dry_run and state.estimate:
        data["estimate"] = state.estimate.model_dump(mode="json", include=set(Estimate.model_fields))
    return data


def print_text(text: str, *, is_code: bool = False) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        from crossfire.views.live import render_result

        console = Console()
        console.print()
        render_result(text, console, is_code=is_code)
        console.print()
    else:
        sys.stdout.buffer.write(with_newline(text).encode())
        sys.stdout.flush()
