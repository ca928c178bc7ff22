"""Makes a user's commands take effect: at once, at the next prompt of a role, or at the end of a round."""

from crossfire.domain import events
from crossfire.domain.commands import Command, Guidance, aimed, parse_command
from crossfire.domain.errors import Halt, Stop
from crossfire.domain.format import format_named, options_of
from crossfire.domain.prompts import Place
from crossfire.domain.state import RunState
from crossfire.engine.control import GRACE, Control
from crossfire.engine.recorder import Recorder
from crossfire.engine.watch import standing_key


def read_command(line: str, state: RunState) -> Command:
    spec = state.spec
    groups = format_named(spec.format).groups(options_of(spec))
    command = parse_command(line, {**{role: (role,) for role in spec.setup.roster}, **groups})
    return aimed(command, [request.number for request in state.approvals_waiting])


def obey(command: Command, name: str, recorder: Recorder, control: Control) -> None:
    """Extensions and guidance wait in the state, and so outlast a resume. Nothing else is replayed."""
    note = f"command/{name}"
    if note in recorder.state.notes:
        return
    recorder.emit(events.CommandReceived(command=command), note)
    match command.verb:
        case "stop":
            control.stop(Halt(Stop.TOLD, "The run was told to stop."), grace=GRACE)
        case "pause" | "resume":
            control.paused = command.verb == "pause"
        case "interrupt":
            for role, interrupt in list(control.turns.values()):
                if not command.roles or role in command.roles:
                    interrupt()
        case "approve" | "deny":
            for request in recorder.state.approvals_waiting:
                if request.number in tuple(command.approvals):
                    standing = standing_key(request) if command.for_the_run else None
                    allowed = command.verb == "approve"
                    recorder.emit(
                        events.ApprovalSettled(number=request.number, allowed=allowed, by="user", standing=standing)
                    )
    control.notify()


def guidance_for(place: Place, role: str, recorder: Recorder, *, is_replay: bool) -> Guidance | None:
    """Guidance is used up by one phase of one round, and every prompt of the role from then on in that phase gets it.

    A prompt that is only rebuilt, for a reply from the journal, reaches no model and so uses up none.
    """
    state, occasion = recorder.state, f"{place.round}/{place.phase}/{role}"
    if not is_replay and role in state.guidance_waiting:
        recorder.emit(events.GuidanceGiven(occasion=occasion, role=role, guidance=state.guidance_waiting[role]))
    return state.guidance_given.get(occasion)
