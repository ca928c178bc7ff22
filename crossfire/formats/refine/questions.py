"""What each role of the loop is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal

from crossfire.checks.length import count_words
from crossfire.context.failures import closing_lines, telling_lines
from crossfire.domain.change import ChangedFile
from crossfire.domain.prompts import Cut, Part, Prompt, Question
from crossfire.domain.results import Ballot, Merge, Review
from crossfire.edits.review_diffs import files_in
from crossfire.formats.refine.brief import (
    EDIT_FIELDS,
    FORM_FIELDS,
    LENGTH_FIELDS,
    PASTED_TEXT_FIELDS,
    Brief,
    brief_schema,
    read_brief,
)
from crossfire.formats.refine.findings import listing, numbered_findings, review_notes
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.replies import (
    draft_in,
    given_texts,
    merge_in,
    review_in,
    sample_ballot,
    sample_brief,
    sample_draft,
    sample_merge,
    sample_review,
)
from crossfire.formats.refine.texts import SHOWN_ALARMS, Text, open_alarms
from crossfire.replies.reviews import PLAIN_REVIEW_SCHEMA, REVIEW_SCHEMA, ballot_schema, labels, read_ballot
from crossfire.text.differences import changed_passages
from crossfire.text.phrases import one_line, quote
from crossfire.text.tokens import rough_count

SHORT_INSTRUCTION = 400  # characters; such a one is repeated at the end of a long prompt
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
    section: tuple[int, int] | None = None  # which of how many, if the text is one of a longer one's

    def enrich(self, whole_text: str, *, is_small: bool = False) -> Question[Brief]:
        """`whole_text` is what the result replaces, if anything. A small model is not trusted with the fields."""
        options, fields = self.options, () if is_small else self._brief_fields
        prompt = self._prompt(
            "enricher",
            (),
            narrowed_to=(),
            fields=fields,
            words_now=f"{count_words(whole_text):,}" if whole_text else "",
            earlier_result=_part("earlier_result", options.starting_text, Cut.CANDIDATE),
        )
        return Question(
            prompt,
            Brief,
            partial(read_brief, fields=fields),
            sample_brief,
            BRIEF_TOKENS,
            schema=brief_schema(fields) if fields else None,
            may_look=options.workspace,
            optional="always",
            tool_free=True,
        )

    @property
    def _brief_fields(self) -> tuple[str, ...]:
        """Only those that can change what code does in this run."""
        options, fields = self.options, list[str]()
        if not options.has_files and not options.length:
            fields += LENGTH_FIELDS
        if not options.has_files:
            fields += FORM_FIELDS
        if options.mode == "edit":
            fields += EDIT_FIELDS
        if options.has_pasted_text and not options.accepted_text:
            fields += PASTED_TEXT_FIELDS
        return tuple(fields)

    def generate(
        self, index: int, previous: Text | None, form: Form = "whole", failed: Sequence[Text] = ()
    ) -> Question[str]:
        options, shown = self.options, [previous] if previous else []
        base = previous.body if previous else options.unrevised_text
        prompt = self._prompt(
            "generator",
            shown,
            form=form,
            growth=self._tokens_per_draft,
            is_long=len(base) > LONG_TEXT,
            seat=index,
            seats=options.num_generators,
            previous=self._shown(previous, "current_text", in_full=form == "whole") if previous else None,
            findings=_part("findings", listing(numbered_findings(shown))),
            attempts=_attempts(failed) if failed else None,
        )
        return Question(
            prompt,
            str,
            partial(draft_in, **self._reading(shown)),
            partial(sample_draft, base=base),
            self._likely_tokens(form, base),
            tuple(text.body for text in shown),
            may_search=True,
        )

    def review(self, slot: int, draft: Text, *, is_small: bool = False) -> Question[Review]:
        dismissed = [f"{alarm.message} The reason: {alarm.reason}" for alarm in draft.alarms if alarm.reason]
        prompt = self._prompt(
            "reviewer",
            [draft],
            growth=self.options.likely_tokens * 2,
            further=draft.body,
            narrowed_to=self._changed_files([draft]),
            seat=slot,
            seats=self.options.num_reviewers_per_candidate,
            draft=self._shown(draft, "draft", as_diff=True),
            changes=self._latest_changes(draft),
            removed=_removed(draft),
            dismissed=_part("dismissed", "\n".join(dismissed[:SHOWN_ALARMS])),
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
            reviews = Part("reviews", notes, Cut.REVIEW, label) if notes else None
            shown.append({**self._shown(draft, "draft", label, in_full=form == "whole"), "reviews": reviews})
        growth = self._tokens_per_draft * options.num_generators
        bodies = tuple(draft.body for draft in drafts)
        values: dict[str, Any] = {"drafts": shown, "several": len(drafts) > 1, "is_long": len(bodies[0]) > LONG_TEXT}
        return Question(
            self._prompt("synthesizer", drafts, form=form, growth=growth, **values),
            Merge,
            partial(merge_in, **self._reading(drafts)),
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
        changed = self._changed_files(finalists)
        return Question(
            self._prompt(
                "judge", finalists, growth=growth, narrowed_to=changed, brief="", finalists=shown, labels=names
            ),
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
    def _tokens_per_draft(self) -> int:
        return 2 * (self.options.likely_tokens + REVIEW_TOKENS * self.options.num_reviewers_per_candidate)

    def _reading(self, in_view: Sequence[Text]) -> dict[str, Any]:
        options = self.options
        return {"given": given_texts(options, in_view), "has_files": options.has_files, "may_block": options.early_stop}

    def _likely_tokens(self, form: Form, base: str) -> int:
        whole = self.options.likely_tokens
        if form == "whole" or len(base) <= LONG_TEXT or (form == "either" and self._must_rewrite(base)):
            return whole
        return min(whole, max(LEAST_EDIT_TOKENS, min(MOST_EDIT_TOKENS, rough_count(base) // 10)))

    def _must_rewrite(self, base: str) -> bool:
        length = self.options.target or self.options.mentioned_length
        return length is not None and not length.met(base)

    def _prompt(
        self,
        role: str,
        texts: Sequence[Text],
        *,
        form: Form | None = None,
        growth: int = 0,
        further: str = "",
        narrowed_to: tuple[ChangedFile, ...] | None = None,
        **values: Any,
    ) -> Prompt:
        """`form` is for a role that writes."""
        options = self.options
        is_short = len(options.instruction) <= SHORT_INSTRUCTION
        is_settled = options.length or options.brief.has_fields or self.section
        earlier_length = None if is_settled else options.earlier_length
        common = {
            "mode": options.mode,
            "instruction": Part("instruction", options.instruction),
            "bare_instruction": options.instruction,
            "names_one_file": options.names_one_file,
            "reminder": Part("instruction", options.instruction) if is_short else None,
            "feedback": [Part("feedback", feedback) for feedback in options.feedback],
            "subject": [
                Part("text", document.text, attributes={"name": document.name}) for document in options.subject
            ],
            "brief": _part("brief", options.brief.notes),
            "length": options.target.describe() if options.target else None,
            "workspace": options.workspace,
            "verify": _part("command", options.verify or "", Cut.NEVER),
            "earlier_patch": _part("patch", options.starting_patch, Cut.CANDIDATE),
            "is_applied": not options.starting_text,
            "cites": options.cites,
            "role": role,
            "form": form,
            "section": self.section,
            "may_block": options.early_stop and not self.section,  # what a section lacks may stand in another
            "shows_changes": form != "whole" and any(self._as_changes(text) is not None for text in texts),
            "earlier_length": earlier_length.describe() if earlier_length else None,
            "has_files": options.has_files,
            "replaces_users_text": bool(options.users_texts),
            "alarms": _alarms(texts) if form else None,
            **dict.fromkeys(("failed", "set_aside", "unproven", "attempts", "changes", "several", "is_long")),
        }
        # An edited text is never cut. The rehearsal's stand-ins are short, so they must show room for real ones.
        missing = 0
        if options.mode == "edit" and form in (None, "whole"):
            missing = sum(max(0, options.least_tokens - rough_count(text.body)) for text in texts if not text.removed)
        focus = "\n".join([options.instruction, *options.feedback, *(document.text for document in options.subject)])
        return Prompt(
            f"refine/{role}",
            common | values,
            focus,
            further,
            growth,
            min_reply=options.least_tokens if form == "whole" else 0,
            full_reply=options.least_tokens if form == "either" else 0,
            spare_room=missing,
            additions="refine/additions",
            protocol="protocol/refine",
            narrowed_to=narrowed_to,
        )

    def _changed_files(self, texts: Sequence[Text]) -> tuple[ChangedFile, ...] | None:
        """None for prose about a project: whoever checks it needs all that its writer was shown."""
        if self.options.mode != "code" and not all(text.trial.diff for text in texts):
            return None
        return tuple(file for text in texts for file in files_in(text.trial.diff))

    def _as_changes(self, text: Text) -> str | None:
        """The user's long text is in the prompt already, so a light edit of it is not paid for a second time."""
        original = self.options.original
        changes = _changes(original, text.body) if len(original) > LONG_TEXT else None
        if changes is None:
            return None
        if not changes:
            return "[This is the whole of the user's text above, with no change.]"
        return f"{AS_CHANGES}\n\n{changes}"

    def _latest_changes(self, draft: Text) -> Part | None:
        is_shown_already = draft.came_from == self.options.original and self._as_changes(draft) is not None
        if not draft.came_from or self.options.has_files or is_shown_already:
            return None
        return _part("changes", _changes(draft.came_from, draft.body) or "")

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
        options, trial = self.options, text.trial
        is_diff = as_diff and bool(trial.diff)
        if is_diff:
            body = trial.diff
        elif in_full:
            body = text.body
        else:
            body = self._as_changes(text) or text.body
        target, mentioned = options.target, options.mentioned_length
        return {
            "is_diff": is_diff,
            "text": Part(tag, body, Cut.NEVER if options.mode == "edit" else Cut.CANDIDATE, attributes or {}),
            "length": f"{target.measure(text.body):,} {target.unit}" if target else None,
            "length_is_met": target is None or target.met(text.body),
            "size": f"{mentioned.measure(text.body):,} {mentioned.unit}" if mentioned else None,
            "note": None if _note_is_in_body(text, is_diff) else _part("note", text.notes),
            "has_failed": trial.failed,
            "faults": _part("faults", "\n".join(text.faults)),
            "check": trial.check.model_dump(include={"passed", "exit_code"}) if trial.check else None,
            "check_notes": _part("check_notes", "\n".join(trial.check_notes)),
            "wants_test": trial.wants_test,
            "output": _output_of(trial.check.output, passed=trial.check.passed) if trial.check else None,
        }


def _part(tag: str, text: str, cut: Cut = Cut.REVIEW) -> Part | None:
    return Part(tag, text, cut) if text else None


def _note_is_in_body(text: Text, is_diff: bool) -> bool:
    """Words beside files may stand in the reply that is shown."""
    return not is_diff and all(line in text.body for line in text.notes.split("\n"))


def _alarms(texts: Sequence[Text]) -> Part | None:
    alarms = open_alarms(texts)
    lines = [f"Alarm {number}: {alarm.message}" for number, alarm in enumerate(alarms[:SHOWN_ALARMS], 1)]
    if len(alarms) > SHOWN_ALARMS:
        lines.append(f"There are {len(alarms) - SHOWN_ALARMS:,} more of these kinds.")
    return _part("alarms", "\n".join(lines))


def _removed(draft: Text) -> Part | None:
    if draft.removed is None:
        return _part("removed", "\n".join(draft.trial.removed))
    if draft.removed.is_nearly_all:
        return _part("removed", f"Nearly all: {draft.removed.words:,} of its {draft.removed.of_words:,} words.")
    return _part("removed", draft.removed.listing)


@lru_cache(16)
def _changes(before: str, after: str) -> str | None:
    """None if so much has changed that the text itself is easier to read."""
    pairs = changed_passages(before, after)
    if sum(len(old) + len(new) for old, new in pairs) > len(after) * MOST_CHANGED:
        return None
    return "\n\n".join(f"{quote('was', old)}\n{quote('now', new)}" for old, new in pairs)


def _attempts(failed: Sequence[Text]) -> dict[str, Part | None]:
    """A short account of the latest failed rounds, with no line of their work."""
    lines = []
    for number, text in list(enumerate(failed, 1))[-SHOWN_ATTEMPTS:]:
        lines.append(f"Attempt {number} changed {one_line(', '.join(text.trial.files), 300) or 'no file'}.")
        if text.notes:
            lines.append(f"  Its author said: {one_line(text.notes, 600)}")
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
    end = closing_lines(output, 3) if passed else output.strip()
    return _part("check_output", end)
