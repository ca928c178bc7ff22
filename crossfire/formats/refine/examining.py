"""Gets a text written, and has code examine it: its files are tried out, and its citations audited."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from crossfire.domain.errors import Unanswered
from crossfire.domain.events import refine as events
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Answer, Cut, Part, Place, Question
from crossfire.domain.seats import ModelChain
from crossfire.domain.trials import Trial
from crossfire.formats.refine.task import RefineOptions
from crossfire.formats.refine.texts import Text
from crossfire.text.citations import numbering_faults, unknown_addresses

T = TypeVar("T")


async def written_and_tried(
    run: Run, task: RefineOptions, place: Place, chain: ModelChain, question: Question[T], body: Callable[[T], str]
) -> tuple[Answer[T], Trial]:
    """Changes that do not apply go back to their author, once."""
    answer = await run.ask(place, chain, question)
    if not task.has_files:
        return answer, Trial()
    trial = await run.try_out(f"{place.key}/trial", body(answer.value), answer.shown_whole)
    if not trial.unapplied:
        return answer, trial
    failed = {
        "reply": Part("your_reply", body(answer.value), Cut.CANDIDATE),
        "problems": Part("failure", "\n".join(trial.unapplied), Cut.REVIEW),
    }
    prompt = replace(question.prompt, values={**question.prompt.values, "failed": failed})
    again = replace(question, prompt=prompt, inputs=(body(answer.value),), optional="always")
    author = ModelChain(role=chain.role, addresses=tuple(dict.fromkeys((answer.address, *chain.addresses))))
    try:
        mended = await run.ask(replace(place, key=f"{place.key}/mend"), author, again)
    except Unanswered:
        return answer, trial
    return mended, await run.try_out(f"{place.key}/mend/trial", body(mended.value), mended.shown_whole)


def examined(run: Run, task: RefineOptions, key: str, text: Text) -> Text:
    if text.trial != Trial():
        trial = text.trial.model_copy(update={"patch": ""})
        run.note(f"{key}/checked", events.CheckFinished(round=text.round, index=text.index, trial=trial))
    if not task.cites:
        return text
    faults = numbering_faults(text.body)
    if text.sources:  # with none, every address would be a fault, and models would learn to leave them out
        unknown = unknown_addresses(text.body, text.sources)
        faults += [f"{address} is in no search result, citation or context of this run." for address in unknown]
    return replace(text, citation_faults=tuple(faults))
