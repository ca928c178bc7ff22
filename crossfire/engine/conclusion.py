"""Runs a format to its end, whatever that is, and says truly how it ended."""

from collections.abc import Coroutine
from typing import Any, Literal

from crossfire.domain import events
from crossfire.domain.errors import Halt, Stop
from crossfire.domain.results import Result
from crossfire.domain.state import RunState
from crossfire.engine.control import Control
from crossfire.engine.recorder import Recorder
from crossfire.engine.verbs import as_halt

State = Literal["finished", "stopped", "interrupted", "failed"]


async def carry_out(work: Coroutine[Any, Any, Result], recorder: Recorder, control: Control) -> Halt | None:
    """Returns what stopped the format, if anything did. The state then holds the best text."""
    try:
        recorder.emit(events.BestText(result=await control.supervise(work)), "result")
    except Exception as error:
        return control.halt or as_halt(error)
    # Any other halt came too late to matter. Without its journal, though, the run folder is not finished.
    return control.halt if control.halt and control.halt.reason == Stop.DISK else None


async def conclude(recorder: Recorder, halt: Halt | None, run_dir: str, cap_to_finish: float) -> events.RunFinished:
    state = recorder.state
    best, cost = state.best, state.cost()
    ending, exit_code = _ending(state, halt)
    if halt and halt.reason in (Stop.NO_MODEL, Stop.BAD_KEY, Stop.NO_CREDIT, Stop.DISK, Stop.ERROR):
        last_phase = state.calls[len(state.calls) - 1].started.phase if state.calls else ""
        reason = "synth_failure" if (halt.reason, last_phase) == (Stop.NO_MODEL, "synthesis") else halt.reason.value
        recorder.emit(events.RunFailed(round=state.round, reason=reason, details=str(halt)))
    if state.guidance_waiting and not halt:
        recorder.emit(
            events.Notice(message=f"Guidance for {', '.join(state.guidance_waiting)} came too late to be used.")
        )
    recorder.emit(events.CostSummary(**dict(cost)))
    outcome = events.RunFinished(
        state=ending,
        exit_code=exit_code,
        stop_reason=halt.reason.value if halt else best.ending if best else "",
        message=str(halt or ""),
        result=best.text if best else None,
        files=best.trial.files if best and best.trial else (),
        verify=best.trial.check if best and best.trial else None,
        open_findings=best.open_findings if best else (),
        degraded=state.degraded,
        cost=cost,
        run_dir=run_dir,
        cap_to_finish=cap_to_finish if halt and halt.reason == Stop.CAP else None,
    )
    recorder.emit(outcome)
    await recorder.sync()
    return outcome


def _ending(state: RunState, halt: Halt | None) -> tuple[State, int]:
    if halt is None:
        workspace, trial = state.spec.workspace, state.best and state.best.trial
        fails = workspace and (workspace.verify or workspace.apply) and trial and trial.failed
        return "finished", 4 if fails else 0
    if halt.reason == Stop.INTERRUPTED:
        return "interrupted", 130
    if state.best or halt.reason in (Stop.CAP, Stop.TIMEOUT, Stop.TOLD):
        return "stopped", 3
    return "failed", 2 if halt.reason == Stop.BAD_KEY and not state.committed else 1
