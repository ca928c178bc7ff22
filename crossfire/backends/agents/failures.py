"""Tells what kind of fault a program's error is."""

import re

from crossfire.backends.agents.child import ChildProcess
from crossfire.backends.faults import OVERFLOW, UNKNOWN_MODEL
from crossfire.domain.calls import Fault, Trouble, Usage

LOGGED_OUT = re.compile(
    r"not (logged|signed) in|(logged|signed) out|authentication[ _](required|failed|error)|unauthori[sz]ed|\b401\b"
    r"|invalid[ _](api[ _])?key|api key (is missing|not valid)|no_credential",
    re.IGNORECASE,
)
USED_UP = re.compile(r"usage ?limit|credit balance|insufficient_quota", re.IGNORECASE)
RATE_LIMIT = re.compile(r"rate.?limit|\b429\b|resource_exhausted", re.IGNORECASE)
PASSING = re.compile(r"\b5\d\d\b|overloaded|timed? ?out|disconnected|connection|fetch failed", re.IGNORECASE)
WORDS_KEPT = 400  # characters


class LoggedOut(Fault):
    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(Trouble.DEAD, message, usage=usage)


class Missing(Fault):
    def __init__(self) -> None:
        super().__init__(Trouble.DEAD, "the program is not installed")


class Lost(Fault):
    """The program no longer has the conversation."""

    def __init__(self) -> None:
        super().__init__(Trouble.TRANSIENT, "the program has lost the conversation")


class BrokenOff(Fault):
    """The program ended its turn early and in good order, as it does when it is interrupted."""

    def __init__(self) -> None:
        super().__init__(Trouble.REJECTED, "the program broke off its turn", billed=True)


def failure(message: str, evidence: object = "", usage: Usage | None = None) -> Fault:
    """`evidence` is whatever else the program said about it, such as a status."""
    said, message = f"{message} {evidence}", " ".join(message.split())[:WORDS_KEPT]
    if LOGGED_OUT.search(said):
        return LoggedOut(message, usage)
    kinds = (
        (USED_UP, Trouble.DEAD),
        (UNKNOWN_MODEL, Trouble.DEAD),
        (OVERFLOW, Trouble.OVERFLOW),
        (RATE_LIMIT, Trouble.RATE_LIMIT),
        (PASSING, Trouble.TRANSIENT),
    )
    trouble = next((trouble for signs, trouble in kinds if signs.search(said)), Trouble.REJECTED)
    return Fault(trouble, message, usage=usage)


def crash(child: ChildProcess, *, has_started: bool) -> Fault:
    """A program that fails before it does anything, as over a bad option, would only fail again."""
    code = child.exit_code
    how = "closed its output" if code is None else f"exited with code {code}"
    words = " ".join(child.stderr.split("\n")[-3:])[-WORDS_KEPT + 60 :]
    message = f"the program {how}: {words}" if words else f"the program {how}"
    fault = Fault(Trouble.TRANSIENT, message) if has_started else failure(message)
    fault.billed = has_started
    return fault
