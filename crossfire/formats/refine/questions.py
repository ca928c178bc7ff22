"""What each role of the loop is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal

from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.domain.results import Ballot, Merge, Review
from crossfire.formats.refine.options import SHORT_INSTRUCTION, RefineOptions
from crossfire.formats.refine.replies import (
    artefact_in,
    merge_in,
    review_in,
    sample_ballot,
    sample_brief,
    sample_draft,
    sample_merge,
    sample_review,
)
from crossfire.formats.refine.texts import Text, listing, numbered_findings, review_notes
from crossfire.replies.reviews import PLAIN_REVIEW_SCHEMA, REVIEW_SCHEMA, ballot_schema, labels, read_ballot
from crossfire.text.differences import changed_passages
from crossfire.text.phrases import one_line, quote
from crossfire.text.tokens import rough_count

BRIEF_TOKENS, REVIEW_TOKENS, DECISION_TOKENS, BALLOT_TOKENS = 400, 600, 200, 150
LONG_TEXT = 4000  # characters; a revision of a longer one should be edits
LEAST_EDIT_TOKENS, MOST_EDIT_TOKENS = 500, 3000
MOST_CHANGED = 0.6  # the old and new wording together, as a share of the text
SHOWN_ATTEMPTS = 4

AS_CHANGES = (
    "[This is the whole of the user's text above, with the changes below and no others. "
    "Every passage that is not printed here stands in it word for word, with any faults that it has.]"
)

# How a revision may be given: "edits" is for a text that its writer could not write out.
Form = Literal["whole", "either", "edits"]


@dataclass(frozen=True)
class Questions:
    options: RefineOptions
    brief: str = ""
    section: tuple[int, int] | None = None  # which of how many, if the text is one of a longer one's

    def enrich(self) -> Question[str]:
        return Question(
            self._prompt("enricher", ()),
            str,
            artefact_in,
            sample_brief,
            BRIEF_TOKENS,
            may_look=self.options.workspace,
            optional="always",
            tool_free=True,
        )

    def generate(
        self, index: int, previous: Text | None, form: Form = "whole", failed: Sequence[Text] = ()
    ) -> Question[str]:
        options, shown = self.options, [previous] if previous else []
        findings, base = (
            listing(numbered_findings(shown)),
            previous.body if previous else options.original,
        )
        prompt = self._prompt(
            "generator",
            shown,
            form=form,
            growth=self._room_per_draft,
            is_long=len(base) > LONG_TEXT,
            seat=index,
            seats=options.num_generators,
            previous=previous and self._shown(previous, "current_text", in_full=form == "whole"),
            findings=findings and Part("findings", findings, Cut.REVIEW),
            attempts=failed and _attempts(failed),
        )
        return Question(
            prompt,
            str,
            partial(artefact_in, may_block=options.early_stop),
            partial(sample_draft, base=base),
            self._likely_tokens(form, base),
            tuple(text.body for text in shown),
            may_search=True,
        )

    def review(self, slot: int, draft: Text, *, is_small: bool = False) -> Question[Review]:
        prompt = self._prompt(
            "reviewer",
            [draft],
            growth=self.options.likely_tokens * 2,
            further=draft.body,
            seat=slot,
            seats=self.options.num_reviewers_per_candidate,
            draft=self._shown(draft, "draft", as_diff=True),
            changes=self._latest_changes(draft),
        )
        return Question(
            prompt,
            Review,
            partial(review_in, threshold=self.options.early_stop_threshold, draft=draft.quotable),
            sample_review,
            REVIEW_TOKENS,
            inputs=(draft.body,),
            schema=PLAIN_REVIEW_SCHEMA if is_small else REVIEW_SCHEMA,  # as it is told
            salvage=lambda text: Review(verdict="unknown", prose=text.strip()),
            may_search=True,
        )

    def merge(self, drafts: Sequence[Text], previous: Text | None, form: Form = "whole") -> Question[Merge]:
        options, entries, shown = self.options, numbered_findings(drafts), []
        for draft in drafts:
            label, notes = {"index": str(draft.index)}, review_notes(draft, entries)
            reviews = notes and Part("reviews", notes, Cut.REVIEW, label)
            shown.append({**self._shown(draft, "draft", label, in_full=form == "whole"), "reviews": reviews})
        growth = self._room_per_draft * options.num_generators
        bodies = tuple(draft.body for draft in drafts)
        values: dict[str, Any] = {"drafts": shown, "several": len(drafts) > 1, "is_long": len(bodies[0]) > LONG_TEXT}
        return Question(
            self._prompt("synthesizer", drafts, form=form, growth=growth, **values),
            Merge,
            partial(merge_in, drafts=bodies, may_block=options.early_stop),
            partial(sample_merge, base=bodies[0]),
            self._likely_tokens(form, bodies[0]) + DECISION_TOKENS,
            inputs=bodies,
            may_look=True,
            optional="if_refused" if previous else "never",
            tool_free=True,
        )

    def judge(self, finalists: Sequence[Text]) -> Question[Ballot]:
        """Judges go by the user's words alone, so they are not shown the brief."""
        count, names = len(finalists), labels(len(finalists))
        shown = [
            self._shown(text, "finalist", {"label": name}, as_diff=True)
            for text, name in zip(finalists, names, strict=True)
        ]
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

    def _likely_tokens(self, form: Form, base: str) -> int:
        whole = self.options.likely_tokens
        if form == "whole" or len(base) <= LONG_TEXT or (form == "either" and self._must_rewrite(base)):
            return whole
        return min(whole, max(LEAST_EDIT_TOKENS, min(MOST_EDIT_TOKENS, rough_count(base) // 10)))

    def _must_rewrite(self, base: str) -> bool:
        return self.options.target is not None and not self.options.target.met(base)

    def _prompt(
        self,
        role: str,
        texts: Sequence[Text],
        *,
        form: Form | None = None,
        growth: int = 0,
        further: str = "",
        **values: Any,
    ) -> Prompt:
        """`form` is for a role that writes."""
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
            "earlier_patch": options.starting_patch and Part("patch", options.starting_patch, Cut.CANDIDATE),
            "is_applied": not options.starting_text,
            "cites": options.cites,
            "role": role,
            "form": form,
            "section": self.section,
            "may_block": options.early_stop and not self.section,  # what a section lacks may stand in another
            "shows_changes": form != "whole" and any(self._as_changes(text) is not None for text in texts),
            **dict.fromkeys(("failed", "set_aside", "unproven", "attempts", "changes", "several", "is_long")),
        }
        # An edited text is never cut. The rehearsal's stand-ins are short, so they must show room for real ones.
        missing = sum(max(0, options.least_tokens - rough_count(text.body)) for text in texts) * (
            options.mode == "edit"
        )
        focus = "\n".join([options.instruction, *options.feedback, *(document.text for document in options.subject)])
        return Prompt(
            f"refine/{role}",
            common | values,
            focus,
            further,
            growth,
            min_reply=options.least_tokens if form == "whole" else 0,
            full_reply=options.least_tokens if form == "either" else 0,
            spare_room=missing * (form in (None, "whole")),
            additions="refine/additions",
        )

    def _as_changes(self, text: Text) -> str | None:
        """The user's long text is in the prompt already, so a light edit of it is not paid for a second time."""
        original = self.options.original
        if len(original) <= LONG_TEXT or (changes := _changes(original, text.body)) is None:
            return None
        if not changes:
            return "[This is the whole of the user's text above, with no change.]"
        return f"{AS_CHANGES}\n\n{changes}"

    def _latest_changes(self, draft: Text) -> Part | None:
        is_shown_already = draft.came_from == self.options.original and self._as_changes(draft) is not None
        if not draft.came_from or self.options.has_files or is_shown_already:
            return None
        changes = _changes(draft.came_from, draft.body)
        return Part("changes", changes, Cut.REVIEW) if changes else None

    def _shown(
        self,
        text: Text,
        tag: str,
        attributes: dict[str, str] | None = None,
        *,
        in_full: bool = False,
        as_diff: bool = False,
    ) -> dict[str, Any]:
        """A text, with what code has established about it. Writers get a change as it was written, to go on from."""
        target, trial, faults = self.options.target, text.trial, "\n".join(text.faults)
        cut = Cut.NEVER if self.options.mode == "edit" else Cut.CANDIDATE
        body = text.body if in_full else self._as_changes(text) or text.body
        is_diff = as_diff and bool(trial.diff)
        body = trial.diff if is_diff else body
        return {
            "is_diff": is_diff,
            "text": Part(tag, body, cut, attributes or {}),
            "length": target and f"{target.measure(text.body):,} {target.unit}",
            "length_is_met": not target or target.met(text.body),
            "note": text.notes and (is_diff or not self.options.has_files) and Part("note", text.notes, Cut.REVIEW),
            "has_failed": trial.failed,
            "faults": faults and Part("faults", faults, Cut.REVIEW),
            "check": trial.check and trial.check.model_dump(include={"passed", "exit_code"}),
            "check_notes": trial.check_notes and Part("check_notes", "\n".join(trial.check_notes), Cut.REVIEW),
            "wants_test": trial.wants_test,
            "output": trial.check and _output_of(trial.check.output, passed=trial.check.passed),
        }


@lru_cache(16)
def _changes(before: str, after: str) -> str | None:
    """None if so much has changed that the text itself is easier to read."""
    pairs = changed_passages(before, after)
    if sum(len(old) + len(new) for old, new in pairs) > len(after) * MOST_CHANGED:
        return None
    return "\n\n".join(f"{quote('was', old)}\n{quote('now', new)}" for old, new in pairs)


def _attempts(failed: Sequence[Text]) -> dict[str, Part | None]:
    """A short account of the latest failed rounds, with no line of their work."""
    from crossfire.context.failures import telling_lines

    lines = []
    for number, text in list(enumerate(failed, 1))[-SHOWN_ATTEMPTS:]:
        lines.append(f"Attempt {number} changed {one_line(', '.join(text.trial.files), 300) or 'no file'}.")
        lines += [f"  Its author said: {one_line(text.notes, 600)}"] * bool(text.notes)
        lines += [f"  Found by program: {one_line(fault, 300)}" for fault in text.faults[:3]]
        lines += [f"  {one_line(note, 600)}" for note in text.trial.check_notes]
        lines += [f"  A reviewer found: {one_line(problem, 300)}" for problem in text.criticism[:3]]
        if text.trial.check and text is not failed[-1]:
            lines.append(f"  The check said: {one_line(telling_lines(text.trial.check.output, 2), 300)}")
    check = next((text.trial.check for text in reversed(failed) if text.trial.check), None)
    return {
        "account": Part("attempts", "\n".join(lines), Cut.REVIEW),
        "output": _output_of(check.output, passed=False) if check else None,
    }


def _output_of(output: str, *, passed: bool) -> Part | None:
    """Of a pass, the closing lines say all there is to say."""
    from crossfire.context.failures import closing_lines

    end = closing_lines(output, 3) if passed else output.strip()
    return Part("check_output", end, Cut.REVIEW) if end else None
