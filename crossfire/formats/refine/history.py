"""A run's events gathered by round for its report, and the earlier text that each revision is best shown against."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crossfire.domain.results import Trial
from crossfire.domain.state import RunState
from crossfire.formats.refine import events
from crossfire.text.sentences import sentences


class Version(NamedTuple):
    name: str
    text: str


@dataclass
class Draft:
    written: events.DraftWritten
    reviews: list[events.ReviewWritten] = field(default_factory=list)
    trial: Trial = field(default_factory=Trial)
    is_spare: bool = False  # it took the place of an earlier one with its number

    @property
    def name(self) -> str:
        name = f"draft {self.written.index}"
        return f"second {name}" if self.is_spare else name


@dataclass
class PlayedRound:
    section: events.SectionStarted | None
    drafts: list[Draft] = field(default_factory=list)  # in the order in which they were written
    synthesis: events.SynthesisWritten | None = None
    trial: Trial = field(default_factory=Trial)  # of the synthesis
    decision: events.SynthesisDecision | None = None
    troubles: list[str] = field(default_factory=list)

    def latest(self, index: int) -> Draft | None:
        return next((draft for draft in reversed(self.drafts) if draft.written.index == index), None)

    def add_review(self, event: events.ReviewWritten) -> None:
        draft = self.latest(event.index)
        if draft:
            draft.reviews.append(event)

    def add_trial(self, event: events.CheckFinished) -> None:
        subject = self if event.index is None else self.latest(event.index)
        if subject:
            subject.trial = event.trial


def rounds_of(state: RunState) -> dict[int, PlayedRound]:
    rounds: dict[int, PlayedRound] = {}
    section = None

    def played(number: int) -> PlayedRound:
        return rounds.setdefault(number, PlayedRound(section))

    for event in state.current_events:
        match event:
            case events.SectionStarted():
                section = event
            case events.DraftWritten():
                is_spare = played(event.round).latest(event.index) is not None
                played(event.round).drafts.append(Draft(event, is_spare=is_spare))
            case events.ReviewWritten():
                played(event.round).add_review(event)
            case events.CheckFinished():
                played(event.round).add_trial(event)
            case events.SynthesisWritten():
                played(event.round).synthesis = event
            case events.SynthesisDecision():
                played(event.round).decision = event
            case events.SynthesisRegression():
                played(event.round).troubles.append("The synthesis was refused, and the earlier one was kept.")
            case events.TextSetAside() if event.degradation:
                played(event.round).troubles.append(event.degradation)
    return dict(sorted(rounds.items()))


def starting_point(state: RunState, section: events.SectionStarted | None = None) -> Version | None:
    """The text that the run was given to change, or that section of it."""
    options = state.spec.options
    subject = options.get("subject", ())
    text = options.get("starting_text", "")
    if text:
        name = "the earlier result"
    elif options["mode"] == "edit" and len(subject) == 1 and not options.get("workspace"):
        name, text = "the original", subject[0]["text"]
    else:
        return None
    return Version(name, text[section.start : section.end].strip() if section else text)


def closest(text: str, earlier: Sequence[Version]) -> Version | None:
    """The first of the most alike, if the sentences that come and go are less to read than the text itself."""
    own = _sentence_set(text)
    sizes = [sum(map(len, own ^ _sentence_set(version.text))) for version in earlier]
    return earlier[sizes.index(min(sizes))] if sizes and min(sizes) < sum(map(len, own)) else None


def _sentence_set(text: str) -> set[str]:
    return set(map(str.strip, sentences(text)))
