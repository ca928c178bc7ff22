"""The public calls. Each only checks its arguments; `Call` makes it block, and gives it an async form."""

from collections.abc import Callable
from functools import update_wrapper
from inspect import signature
from typing import Any, Generic, ParamSpec, Unpack

from crossfire.library import keywords as declared
from crossfire.library.errand import Prepare
from crossfire.library.outcome import Outcome
from crossfire.library.preparing.debate import prepare as prepare_debate
from crossfire.library.preparing.refine import prepare as prepare_loop
from crossfire.library.preparing.roundtable import prepare as prepare_roundtable
from crossfire.library.preparing.teams import prepare as prepare_teams
from crossfire.library.waiting import wait_async, wait_blocking
from crossfire.service.inputs import Request
from crossfire.service.validation import checked, checked_keywords

P = ParamSpec("P")
Order = tuple[Prepare, dict[str, Any]]


class Call(Generic[P]):
    def __init__(self, order: Callable[P, Order]) -> None:
        self._order = order
        update_wrapper(self, order)
        self.__signature__ = signature(order).replace(return_annotation=Outcome)

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> Outcome:
        return wait_blocking(*self._order(*arguments, **keywords))

    async def aio(self, *arguments: P.args, **keywords: P.kwargs) -> Outcome:
        """The same call, to be awaited."""
        return await wait_async(*self._order(*arguments, **keywords))


@Call
def run(instruction: str | None = None, **keywords: Unpack[declared.RunKeywords]) -> Order:
    """Drafts, reviews and merges, round after round. The keywords are the flags of `crossfire run`."""
    words = checked("instruction", str | None, instruction)
    return prepare_loop, _flags(declared.RunKeywords, keywords, instruction=words)


@Call
def debate(topic: str | None = None, **keywords: Unpack[declared.DebateKeywords]) -> Order:
    """Sets a proposer against a challenger, for an action plan. The keywords are the flags of `crossfire debate`."""
    return prepare_debate, _flags(declared.DebateKeywords, keywords, topic=checked("topic", str | None, topic))


@Call
def teams(topic: str | None = None, **keywords: Unpack[declared.TeamsKeywords]) -> Order:
    """Has two teams debate a motion before judges. The keywords are the flags of `crossfire teams`."""
    return prepare_teams, _flags(declared.TeamsKeywords, keywords, topic=checked("topic", str | None, topic))


@Call
def roundtable(question: str, **keywords: Unpack[declared.RoundtableKeywords]) -> Order:
    """Has a leader question a table of peers. The keywords are the flags of `crossfire roundtable`."""
    words = checked("question", str, question)
    flags = _flags(declared.RoundtableKeywords, keywords, question=words)
    return prepare_roundtable, flags | {"clis": flags.get("clis") and ",".join(flags["clis"])}


@Call
def resume(run: declared.File, **keywords: Unpack[declared.ResumeKeywords]) -> Order:
    """Finishes the stopped run in a folder, or "last". The keywords are the flags of `crossfire resume`."""
    return Request.resume, _flags(declared.ResumeKeywords, keywords, run=checked("run", declared.File, run))


def _flags(kind: type, keywords: Any, **subject: str | None) -> dict[str, Any]:
    flags = checked_keywords(kind, keywords)
    return {"root": flags.pop("workspace", None), **flags, **subject}
