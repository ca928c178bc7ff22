"""What a user can tell a live run."""

from collections.abc import Mapping
from typing import Literal

from crossfire.domain.errors import UsageError
from crossfire.domain.record import Record

MAX_EXTENSION, MAX_GUIDANCE = 100, 20_000
USAGE = "stop, pause, resume, extend N, inject TARGET TEXT or inject! TARGET TEXT"


class Guidance(Record):
    text: str
    urgent: bool = False


class Command(Record):
    verb: Literal["stop", "pause", "resume", "extend", "inject"]
    rounds: int = 0
    roles: tuple[str, ...] = ()
    guidance: Guidance | None = None
    line: str  # as the user wrote it


class Steering(Record):
    """What the commands so far mean for a format, at the end of a round."""

    extra_rounds: int = 0
    waiting: tuple[str, ...] = ()  # the roles whose next prompt will carry guidance


def parse_command(line: str, targets: Mapping[str, tuple[str, ...]]) -> Command:
    """`targets` maps what a user may write to the roles that it means. Raises UsageError."""
    word, rest = [*line.strip().removeprefix("/").split(maxsplit=1), "", ""][:2]
    line = line.strip()
    match word.lower():
        case "stop" | "pause" | "resume" as verb if not rest:
            return Command.model_validate({"verb": verb, "line": line})
        case "extend":
            if not (rest.isdecimal() and len(rest) < 9 and 1 <= int(rest) <= MAX_EXTENSION):
                raise UsageError(f"extend takes a number of rounds from 1 to {MAX_EXTENSION}.")
            return Command(verb="extend", rounds=int(rest), line=line)
        case "inject" | "inject!":
            target, text = [*rest.split(maxsplit=1), "", ""][:2]
            roles = {name.lower(): roles for name, roles in targets.items()}.get(target.lower())
            if not roles or not text:
                raise UsageError(f"{word} takes a target and then the text. The targets: {', '.join(targets)}.")
            if len(text) > MAX_GUIDANCE:
                raise UsageError(f"The text is over {MAX_GUIDANCE:,} characters.")
            guidance = Guidance(text=text, urgent=word.endswith("!"))
            return Command(verb="inject", roles=roles, guidance=guidance, line=line)
    raise UsageError(f"{line[:60]!r} is not a command. Use {USAGE}.")
