"""What each role of the loop is shown, how its reply is read, and what it replies in a dry run."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from crossfire.domain.errors import Unreadable
from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.domain.results import Ballot, Merge, Review
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.texts import Text, listing, numbered_findings, review_notes
from crossfire.text.refusal import raise_if_refusal
from crossfire.text.replies import read_draft, read_merge
from crossfire.text.reviews import REVIEW_SCHEMA, ballot_schema, labels, read_ballot, read_review
from crossfire.text.tokens import rough_count

BRIEF_TOKENS, REVIEW_TOKENS, DECISION_TOKENS, BALLOT_TOKENS = 400, 600, 200, 150
SHORT_INSTRUCTION = 400  # characters; such a one is repeated after a long run of drafts

_ECHO = re.compile(r'^<(?:reviews|draft)(?:-\d+)? index="\d+">$', re.MULTILINE)


@dataclass(frozen=True)
class Questions:
    options: RefineOptions
    brief: str = ""

    def enrich(self) -> Question[str]:
        return Question(
            self._prompt("enricher", ()),
            str,
            artefact_in,
            sample_brief,
            BRIEF_TOKENS,
            optional="always",
            tool_free=True,
        )

    def generate(self, index: int, previous: Text | None) -> Question[str]:
        options, shown = self.options, [previous] if previous else []
        findings = listing(numbered_findings(shown))
        prompt = self._prompt(
            "generator",
            shown,
            growth=self._room_per_draft,
            min_reply=options.least_tokens,
            seat=index,
            seats=options.num_generators,
            previous=previous and self._shown(previous, "current_text"),
            findings=findings and Part("findings", findings, Cut.REVIEW),
        )
        inputs = tuple(text.body for text in shown)
        return Question(prompt, str, artefact_in, sample_draft, options.likely_tokens, inputs, may_search=True)

    def review(self, slot: int, draft: Text) -> Question[Review]:
        prompt = self._prompt(
            "reviewer",
            [draft],
            growth=self.options.likely_tokens * 2,
            further=draft.body,
            seat=slot,
            seats=self.options.num_reviewers_per_candidate,
            draft=self._shown(draft, "draft"),
        )
        return Question(
            prompt,
            Review,
            partial(review_in, threshold=self.options.early_stop_threshold, draft=draft.body),
            sample_review,
            REVIEW_TOKENS,
            inputs=(draft.body,),
            schema=REVIEW_SCHEMA,
            salvage=lambda text: Review(verdict="unknown", prose=text.strip()),
            may_search=True,
        )

    def merge(self, drafts: Sequence[Text], previous: Text | None) -> Question[Merge]:
        options, entries, shown = self.options, numbered_findings(drafts), []
        for draft in drafts:
            label, notes = {"index": str(draft.index)}, review_notes(draft, entries)
            reviews = notes and Part("reviews", notes, Cut.REVIEW, label)
            shown.append({**self._shown(draft, "draft", label), "reviews": reviews})
        growth = self._room_per_draft * options.num_generators
        bodies = tuple(draft.body for draft in drafts)
        return Question(
            self._prompt("synthesizer", drafts, growth=growth, min_reply=options.least_tokens, drafts=shown),
            Merge,
            partial(merge_in, drafts=bodies),
            sample_merge,
            options.likely_tokens + DECISION_TOKENS,
            inputs=bodies,
            optional="if_refused" if previous else "never",
            tool_free=True,
        )

    def judge(self, finalists: Sequence[Text]) -> Question[Ballot]:
        """Judges go by the user's words alone, so they are not shown the brief."""
        count, names = len(finalists), labels(len(finalists))
        shown = [self._shown(text, "finalist", {"label": name}) for text, name in zip(finalists, names, strict=True)]
        growth = self.options.likely_tokens * count
        return Question(
            self._prompt("judge", finalists, growth=growth, brief="", finalists=shown, labels=names),
            Ballot,
            partial(read_ballot, count=count),
            partial(sample_ballot, labels=names),
            BALLOT_TOKENS,
            inputs=tuple(text.body for text in finalists),
            schema=ballot_schema(count),
            salvage=lambda text: Ballot(),
            tool_free=True,
        )

    @property
    def _room_per_draft(self) -> int:
        return 2 * (self.options.likely_tokens + REVIEW_TOKENS * self.options.num_reviewers_per_candidate)

    def _prompt(
        self, role: str, texts: Sequence[Text], *, growth: int = 0, further: str = "", min_reply: int = 0, **values: Any
    ) -> Prompt:
        options = self.options
        common = {
            "mode": options.mode,
            "instruction": Part("instruction", options.instruction),
            "bare_instruction": options.instruction,
            "names_one_file": options.names_one_file,
            "reminder": len(options.instruction) <= SHORT_INSTRUCTION and Part("instruction", options.instruction),
            "feedback": [Part("feedback", feedback) for feedback in options.feedback],
            "subject": [
                Part("text", document.text, attributes={"name": document.name}) for document in options.subject
            ],
            "brief": self.brief and Part("brief", self.brief, Cut.REVIEW),
            "length": options.target and options.target.describe(),
            "workspace": options.workspace,
            "verify": options.verify and Part("command", options.verify),
            "failed": None,
        }
        # An edited text is never cut. The rehearsal's stand-ins are short, so they must show room for real ones.
        missing = sum(max(0, options.least_tokens - rough_count(text.body)) for text in texts) * (
            options.mode == "edit"
        )
        focus = "\n".join([options.instruction, *options.feedback, *(document.text for document in options.subject)])
        return Prompt(f"refine/{role}", common | values, focus, further, growth, min_reply, spare_room=missing)

    def _shown(self, text: Text, tag: str, attributes: dict[str, str] | None = None) -> dict[str, Any]:
        """A text, with what code has established about it."""
        target, trial = self.options.target, text.trial
        faults = "\n".join([*trial.rejected, *trial.unapplied, *trial.syntax_errors, *text.citation_faults])
        cut = Cut.NEVER if self.options.mode == "edit" else Cut.CANDIDATE
        return {
            "text": Part(tag, text.body, cut, attributes or {}),
            "length": target and f"{target.measure(text.body):,} {target.unit}",
            "length_is_met": not target or target.met(text.body),
            "has_failed": trial.failed,
            "faults": faults and Part("faults", faults, Cut.REVIEW),
            "check": trial.check and trial.check.model_dump(include={"passed", "exit_code"}),
            "output": trial.check and _output_of(trial.check.output, passed=trial.check.passed),
        }


def _output_of(output: str, *, passed: bool) -> Part | None:
    """Of a pass, the closing lines say all there is to say."""
    end = "\n".join(output.strip().split("\n")[-3:]) if passed else output.strip()
    return Part("check_output", end, Cut.REVIEW) if end else None


def artefact_in(reply: str) -> str:
    return _usable(read_draft(reply))


def merge_in(reply: str, drafts: tuple[str, ...]) -> Merge:
    merge = read_merge(reply)
    _usable(merge.text)
    # Small models sometimes go on with the prompt in place of answering it.
    if _ECHO.search(merge.text) and not any(map(_ECHO.search, drafts)):
        raise Unreadable("it repeated the drafts or reviews in place of giving the finished work")
    return merge


def review_in(reply: str, threshold: int, draft: str) -> Review:
    try:
        return read_review(reply, threshold=threshold, draft=draft)
    except Unreadable:
        raise_if_refusal(reply)
        raise


def _usable(text: str) -> str:
    if not text.strip():
        raise Unreadable("it held no text for the user")
    raise_if_refusal(text)
    return text


# Each reply of a dry run holds a tag made from its request. No review approves, so every round runs.


def sample_brief(tag: str) -> str:
    return f"Simulated brief {tag}."


def sample_draft(tag: str) -> str:
    return f"Simulated draft {tag}. No model was called."


def sample_review(tag: str) -> str:
    finding = {"severity": "material", "quote": "", "problem": f"Simulated finding {tag}.", "fix": ""}
    return json.dumps({"strengths": [], "findings": [finding], "verdict": "material"})


def sample_merge(tag: str) -> str:
    decision = {"attributions": [{"index": 0, "kept": ["everything"], "discarded": []}], "notes": "Simulated."}
    return f"{json.dumps({'crossfire_synthesis': decision})}\nSimulated result {tag}. No model was called."


def sample_ballot(tag: str, labels: list[str]) -> str:
    return json.dumps({"reason": f"Simulated ballot {tag}.", "ranking": labels})
