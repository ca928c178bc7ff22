"""What each model said, in the one form that a replay and the full-screen view show."""

from collections.abc import Callable
from dataclasses import dataclass

from crossfire.domain.events import Event, RunFinished, Spoke
from crossfire.domain.results import Review
from crossfire.domain.state import RunState
from crossfire.formats.refine import events as refine
from crossfire.text.phrases import one_line
from crossfire.views.words import short_model


@dataclass(frozen=True)
class Speech:
    round: int
    heading: str
    text: str


def speech_in(event: Event) -> Speech | None:
    match event:
        case Spoke():
            return Speech(event.round, f"{event.speaker} ({credit(event)})", event.text)
        case refine.PromptEnriched():
            return Speech(0, f"Brief ({short_model(event.model)})", event.brief)
        case refine.DraftWritten():
            return Speech(event.round, f"Draft {event.index} ({short_model(event.model)})", event.text)
        case refine.ReviewWritten():
            heading = f"Review of draft {event.index} ({short_model(event.model)})"
            return Speech(event.round, heading, review_as_markdown(event.review))
        case refine.SynthesisWritten():
            return Speech(event.round, f"Synthesis ({short_model(event.model)})", event.text)
    return None


def review_as_markdown(review: Review) -> str:
    sections = [f"Verdict: {review.verdict}"]
    if review.strengths:
        sections.append("\n".join(["## Strengths", "", *(f"- {strength}" for strength in review.strengths)]))
    for finding in review.findings:
        quote = "\n".join(f"> {line}" for line in finding.quote.split("\n")) if finding.quote else ""
        fix = finding.fix and f"Fix: {finding.fix}"
        sections += [f"## {finding.severity.capitalize()} finding", quote, finding.problem, fix]
    return "\n\n".join(filter(None, [*sections, review.prose]))


def credit(event: Spoke) -> str:
    """A spare's reply names both models."""
    return short_model(event.model) + (f", in place of {short_model(event.replaced)}" if event.replaced else "")


class Transcript:
    """A view that hands on each speech, and at the end the result, as Markdown."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write

    def show(self, event: Event, state: RunState) -> None:
        if speech := speech_in(event):
            where = f"Round {speech.round}: " if speech.round else ""
            self._write(f"## {one_line(where + speech.heading)}\n\n{speech.text}\n\n")
        elif isinstance(event, RunFinished) and event.result is not None:
            self._write(f"## Result\n\n{event.result}\n")
