"""What each role of the loop is shown, and how its reply is read."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from crossfire.domain.errors import Refused, Unreadable
from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.domain.reviews import Finding, Merge, Review
from crossfire.formats.refine import samples
from crossfire.formats.refine.task import Task
from crossfire.formats.refine.texts import Text
from crossfire.text.refusal import is_refusal
from crossfire.text.replies import read_draft, read_merge
from crossfire.text.reviews import REVIEW_SCHEMA, read_review

USUAL_TOKENS = {"research": 2500, "code": 2500, "edit": 1500, "check": 1500, "write": 1500}
BRIEF_TOKENS, REVIEW_TOKENS = 400, 600


@dataclass(frozen=True)
class Questions:
    task: Task
    brief: str = ""

    def enrich(self) -> Question[str]:
        prompt = self._prompt("enricher", growth=0)
        return Question(prompt, str, _read_text, samples.brief, BRIEF_TOKENS, optional="always")

    def generate(self, index: int, previous: Text | None) -> Question[str]:
        findings = previous.open_findings if previous else ()
        prompt = self._prompt(
            "generator",
            growth=self._room_per_draft,
            seat=index,
            seats=self.task.num_generators,
            previous=previous and self._shown(previous, "current_text"),
            findings=findings and Part("findings", _listed(tuple(dict.fromkeys(findings)), 1), Cut.REVIEW),
        )
        inputs = (previous.body,) if previous else ()
        return Question(prompt, str, _read_text, samples.draft, self._likely_tokens, inputs, may_search=True)

    def review(self, slot: int, draft: Text) -> Question[Review]:
        prompt = self._prompt(
            "reviewer",
            growth=self._likely_tokens * 2,
            further=draft.body,
            seat=slot,
            seats=self.task.num_reviewers_per_candidate,
            draft=self._shown(draft, "draft"),
        )
        return Question(
            prompt,
            Review,
            partial(_read_review, threshold=self.task.early_stop_threshold, draft=draft.body),
            samples.review,
            REVIEW_TOKENS,
            inputs=(draft.body,),
            schema=REVIEW_SCHEMA,
            salvage=lambda text: Review(verdict="unknown", prose=text.strip()),
            may_search=True,
        )

    def merge(self, drafts: tuple[Text, ...], previous: Text | None) -> Question[Merge]:
        shown, first = [], 1
        for draft in drafts:
            label = {"index": str(draft.index)}
            notes = _review_notes(draft, first)
            shown.append(
                {**self._shown(draft, "draft", label), "reviews": notes and Part("reviews", notes, Cut.REVIEW, label)}
            )
            first += len(draft.open_findings)
        prompt = self._prompt("synthesizer", growth=self._room_per_draft * self.task.num_generators, drafts=shown)
        return Question(
            prompt,
            Merge,
            _read_merge,
            samples.merge,
            self._likely_tokens + 200,
            inputs=tuple(draft.body for draft in drafts),
            optional="if_refused" if previous else "never",
        )

    @property
    def _likely_tokens(self) -> int:
        return self.task.target.likely_tokens if self.task.target else USUAL_TOKENS[self.task.mode]

    @property
    def _room_per_draft(self) -> int:
        return 2 * (self._likely_tokens + REVIEW_TOKENS * self.task.num_reviewers_per_candidate)

    def _prompt(self, role: str, *, growth: int, further: str = "", **values: Any) -> Prompt:
        task = self.task
        common = {
            "mode": task.mode,
            "instruction": Part("instruction", task.instruction),
            "brief": self.brief and Part("brief", self.brief, Cut.REVIEW),
            "length": task.target and task.target.describe(),
        }
        return Prompt(f"refine/{role}", common | values, focus=task.instruction, further=further, growth=growth)

    def _shown(self, text: Text, tag: str, attributes: dict[str, str] | None = None) -> dict[str, Any]:
        """A text, with what code has established about it."""
        target = self.task.target
        return {
            "text": Part(tag, text.body, Cut.CANDIDATE, attributes or {}),
            "length": target and f"{target.measure(text.body):,} {target.unit}",
            "length_is_met": not target or target.met(text.body),
        }


def _review_notes(draft: Text, first: int) -> str:
    strengths = dict.fromkeys(strength for review in draft.reviews for strength in review.strengths)
    verdicts = ", ".join(review.verdict for review in draft.reviews)
    sections = [verdicts and f"Verdicts: {verdicts}", *(f"Strength: {strength}" for strength in strengths)]
    return "\n".join(filter(None, [*sections, _listed(draft.open_findings, first)]))


def _listed(findings: tuple[Finding, ...], first: int) -> str:
    lines = []
    for number, finding in enumerate(findings, first):
        lines.append(f"Finding {number} ({finding.severity}): {finding.problem}")
        lines += [f"  {label}: {text}" for label, text in (("Quote", finding.quote), ("Fix", finding.fix)) if text]
    return "\n".join(lines)


def _read_text(reply: str) -> str:
    return _artefact(read_draft(reply))


def _read_merge(reply: str) -> Merge:
    merge = read_merge(reply)
    _artefact(merge.text)
    return merge


def _artefact(text: str) -> str:
    if not text.strip():
        raise Unreadable("it held no text for the user")
    if is_refusal(text):
        raise Refused(text)
    return text


def _read_review(reply: str, threshold: int, draft: str) -> Review:
    try:
        return read_review(reply, threshold=threshold, draft=draft)
    except Unreadable:
        if is_refusal(reply):
            raise Refused(reply) from None
        raise
