"""Prepares a team debate."""

from collections.abc import Sequence
from typing import get_args

from crossfire import service
from crossfire.formats.teams.events import JudgeKind, RoundKind
from crossfire.formats.teams.flow import FORMAT
from crossfire.formats.teams.options import TeamsOptions
from crossfire.service.inputs import BadFlag, Request, argument_text
from crossfire.text.phrases import suggest


def prepare(request: Request) -> service.Session:
    flags, configured = request.flags, request.settings.options_of("teams")
    topic = flags["topic"]
    if topic is None and flags["topic_file"] is None:
        topic = configured.get("topic")
    given = {
        "sequence": _names("--sequence", flags["sequence"], get_args(RoundKind)),
        "judges": _names("--judges", flags["judges"], get_args(JudgeKind)),
        "cycles": flags["cycles"],
        "claims": [argument_text("claim", claim) for claim in flags["claims"] or ()],
        "topic": request.text("topic", {"--topic": topic}, "--topic-file", flags["topic_file"]),
    }
    match = TeamsOptions.of(configured | {key: value for key, value in given.items() if value}, flags["team_size"])
    if match.claims and "fact_check" not in match.sequence:
        if flags["claims"]:
            raise BadFlag("--claim needs a fact_check round. Add one to --sequence.")
        request.caller.warn("The sequence has no fact_check round, so teams.claims is not used.")
    return request.start(FORMAT, match, request.read(request.context_files))


def _names(flag: str, listed: Sequence[str] | None, valid: tuple[str, ...]) -> list[str]:
    names = [name.strip().lower().replace("-", "_") for name in listed or ()]
    for name in names:
        if name not in valid:
            raise BadFlag(f"{flag} has an unknown name {name!r}. {suggest(name, valid)}")
    return names
