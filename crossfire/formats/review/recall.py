"""Carries earlier findings through a later review, and tells which new reports are those in other words."""

from collections.abc import Mapping, Sequence
from functools import partial

from crossfire.domain.change import ChangedFile
from crossfire.domain.errors import Unanswered
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Place
from crossfire.domain.results import CheckedFinding, Result, Severity
from crossfire.domain.seats import ModelChain
from crossfire.formats.review import questions
from crossfire.formats.review.options import ReviewOptions
from crossfire.formats.review.parts import MOST_TOKENS, Part, shown, split
from crossfire.formats.review.proof import is_proven, strength, unheard
from crossfire.formats.review.questions import BATCH, NOTES_TOKENS, VERIFICATION, Claim, Ruling
from crossfire.formats.review.reexamining import reexamined
from crossfire.formats.review.result import has_overlong_change, is_cleared, is_grave, result_of
from crossfire.formats.review.since import cropped
from crossfire.formats.shared.findings import ALIKE, NEAR, PLAINLY, likeness
from crossfire.text.tokens import rough_count

MOST_REFUTED = 30  # that are remembered
SMALL_EDIT = 0.15  # of the change's tokens
SHARE = 0.25  # of a whole review's tokens, that the review of a small edit should take
PROMPT_TOKENS = 2500  # that a reviewer's prompt holds beside the change: instructions, tools and the map
TAKEN_BACK = "The change has been taken back."


class Recall:
    """Findings are kept by their ids."""

    def __init__(self, run: Run, options: ReviewOptions) -> None:
        self._run, self._options, self._since = run, options, options.since
        memory = options.since.memory
        self._open = {each.id: each.model_copy(update={"state": "open"}) for each in memory.findings if each.votes}
        self._dismissed = {each.id: each for each in memory.dismissed if each.votes}
        self._forgotten = {each.id: each for each in options.since.forgotten}
        self._refuted = list(memory.refuted)
        self._fixed: dict[str, CheckedFinding] = {}
        self._unjudged = set(memory.unjudged) & self._open.keys()
        self._same: dict[tuple[str, int, str], str] = {}  # by a report's place and words: the id that the judge gave it
        for name in self._unjudged:
            if self._open[name].verdict is None:  # what its repro shows may count for less under these terms
                self._open[name] = unheard(options, self._open[name])
        if not options.change.files:
            for name in [name for name, each in self._open.items() if each.path not in options.change.skipped]:
                self._fixed[name] = self._open.pop(name).model_copy(update={"reason": TAKEN_BACK})

    def reviewers_of(self, usual: int) -> int:
        """A small edit to a large change gets fewer, since most of each one's prompt would be instructions."""
        if not self._since.unread:
            return usual
        edit, whole = _tokens(self._since.unread), _tokens(self._options.change.files)
        if edit > SMALL_EDIT * whole:
            return usual
        fixed = PROMPT_TOKENS + min(NOTES_TOKENS, sum(rough_count(note.text) for note in self._options.notes))
        affordable = int(SHARE * usual * (fixed + whole) / (fixed + edit))
        return max(1, min(usual, affordable))

    async def reexamine(self, parts: Sequence[Part], budget: int, judge: ModelChain, texts: Mapping[str, str]) -> None:
        """Any change may fix any finding, wherever it lies."""
        due = [self._open[name] for name in self._since.due]
        if not due:
            return
        # Without its output, a repro that fails as before does not stand in for a judge who has never ruled.
        asked = [each.model_copy(update={"output": ""}) if self._is_unheard(each) else each for each in due]
        files = self._in_view(due, [file for part in parts for file in part], budget)
        outcome = await reexamined(self._run, self._options, asked, files, judge, texts)
        for now in outcome.fixed:
            was = self._open.pop(now.id)
            is_unchanged = self._since.is_same or (self._since.is_same_commit and was.id in self._unjudged)
            if is_unchanged and was.status != "confirmed":  # nothing could have fixed it
                self._refuted.append(now.model_copy(update={"status": "refuted", "verdict": "refuted"}))
            else:
                self._fixed[now.id] = now
        for now in outcome.open:
            was = self._open[now.id]
            # This judge sees only a part of the change, so it cannot tell that a fault is older than all of it.
            is_older = now.pre_existing and (was.pre_existing or self._is_unheard(was)) and not is_proven(now)
            changes = {"pre_existing": is_older, "output": now.output or was.output}
            self._open[now.id] = now.model_copy(update=changes)
        self._unjudged = set(outcome.unheard)

    def _is_unheard(self, finding: CheckedFinding) -> bool:
        return finding.id in self._unjudged and finding.verdict is None and not is_proven(finding)

    def _in_view(self, due: Sequence[CheckedFinding], unread: Sequence[ChangedFile], budget: int) -> list[ChangedFile]:
        """What fits of the findings' own lines, and of what has changed since."""
        paths = {each.path for each in due}
        seen = {(file.path, number) for file in unread for hunk in file.hunks for number, _ in hunk.numbered()}
        own = []
        for file in (file for file in self._options.change.files if file.path in paths):
            lines = [each.line for each in due if each.path == file.path and (each.path, each.line) not in seen]
            hunks = cropped(file, [(line, line) for line in lines if line])
            if hunks:
                own.append(ChangedFile(path=file.path, hunks=tuple(hunks), fate=file.fate))
        files = []
        for file in sorted([*unread, *own], key=lambda file: file.path not in paths):
            cost = rough_count(shown(file))
            if cost <= budget:
                budget -= cost
                files.append(file)
        return files

    def reported_in(self, part: Part) -> list[CheckedFinding]:
        """The findings in these lines that reviewers need not raise again."""
        seen = {(file.path, number) for file in part for hunk in file.hunks for number, _ in hunk.numbered()}
        settled = [each for each in self._open.values() if each.id not in self._unjudged and not is_cleared(each)]
        return [each for each in (*settled, *self._dismissed.values()) if (each.path, each.line) in seen]

    def is_known(self, report: CheckedFinding) -> bool:
        """Whether it plainly repeats an earlier finding and adds nothing, so that no judge need be paid for it."""
        earlier = self._plain_match(report)
        if earlier is None:
            # What refuted it may lie in a file that has changed since, which a gate cannot leave to chance.
            was_refuted = any(_is_at(each, report) and likeness(each, report) >= PLAINLY for each in self._refuted)
            return was_refuted and not is_grave(self._options, report)
        if earlier.id in self._dismissed:
            return True
        is_worse = (report.severity, earlier.severity) == ("material", "minor")
        adds_repro = bool(report.repro) and self._run.can_run and not earlier.reproduced
        is_settled = earlier.id in self._open and earlier.id not in self._unjudged and not self._is_altered(earlier)
        reopens = is_cleared(earlier) and is_grave(self._options, report)
        return is_settled and not (is_worse or adds_repro or reopens)

    async def recognise(
        self, found: Sequence[CheckedFinding], budget: int, judge: ModelChain, texts: Mapping[str, str]
    ) -> None:
        """Asks the judge about reports that resemble an earlier finding, but may be another fault."""
        doubts = []
        for report in (each for each in found if each.status != "refuted" and not self._plain_match(each)):
            earlier = self._likely_match(report)
            if earlier:
                doubts.append((report, earlier))

        async def batch(start: int) -> None:
            own = doubts[start : start + BATCH]
            claims = [Claim(report, earlier.problem) for report, earlier in own]
            files = self._in_view([report for report, _ in own], (), budget)
            question = questions.verify(self._options, files, claims, texts, is_needed=False)
            try:
                answer = await self._run.ask(Place(f"reworded/{start}", 0, VERIFICATION), judge, question)
            except Unanswered:  # the reports then stand by themselves
                return
            for (report, earlier), ruling in zip(own, answer.value, strict=True):
                if _joins(ruling, is_at_its_place=_is_at(earlier, report)):
                    self._same[_key(report)] = earlier.id

        batches = [partial(batch, start) for start in range(0, len(doubts), BATCH)]
        if batches:
            await self._run.each("reworded", batches, need=len(batches))

    def _is_altered(self, earlier: CheckedFinding) -> bool:
        return earlier.id in self._since.altered

    def _plain_match(self, report: CheckedFinding) -> CheckedFinding | None:
        """A dismissal covers code that has been rewritten since only if the judge says so."""
        matches = [each for each in self._dismissed.values() if _is_at(each, report) and not self._is_altered(each)]
        for each in (*self._open.values(), *self._fixed.values(), *self._forgotten.values()):
            is_near = each.path == report.path and abs(each.line - report.line) <= NEAR
            if _is_at(each, report) or (is_near and self._is_altered(each)):
                matches.append(each)
        best = max(matches, key=lambda each: (likeness(each, report), -abs(each.line - report.line)), default=None)
        return best if best and likeness(best, report) >= PLAINLY else None

    def _likely_match(self, report: CheckedFinding) -> CheckedFinding | None:
        def is_likely(earlier: CheckedFinding) -> bool:
            if _is_at(earlier, report):
                return True
            if earlier.quote.split() == report.quote.split() and earlier.line and not self._is_altered(earlier):
                return False  # the same fault on an equal line needs a fix of its own
            return likeness(earlier, report) >= (ALIKE if earlier.path == report.path else PLAINLY)

        likely = filter(is_likely, (*self._open.values(), *self._dismissed.values(), *self._forgotten.values()))
        return max(likely, key=lambda each: (_is_at(each, report), likeness(each, report)), default=None)

    def result(self, found: Sequence[CheckedFinding], unread: Sequence[ChangedFile] = ()) -> Result:
        standing, fixed = dict(self._open), dict(self._fixed)
        new: list[CheckedFinding] = []
        repeated: dict[str, CheckedFinding] = {}
        for report in sorted(found, key=lambda each: each.status == "refuted"):
            match = self._plain_match(report)
            name = match.id if match else self._same.get(_key(report), "")
            if name in self._dismissed:
                continue
            if name in self._forgotten:  # it is new to this review, and takes only the id of its comment
                is_free = all(each.id != name for each in new)
                new.append(report.model_copy(update={"id": name}) if is_free else report)
                continue
            # Two reports that this review has told apart are not both one earlier finding.
            is_taken = name in repeated and not _is_at(repeated[name], report)
            if not name or is_taken or (report.status == "refuted" and name not in self._unjudged):
                new.append(report)
                continue
            repeated[name] = report
            fixed.pop(name, None)
            standing[name] = self._updated(standing.get(name), report.model_copy(update={"id": name, "state": "open"}))
        said_again = {(each.path, each.line) for each in new}
        refuted = [each for each in self._refuted if (each.path, each.line) not in said_again]
        return result_of(self._options, [*standing.values(), *new, *refuted], unread, tuple(fixed.values()))

    def _updated(self, earlier: CheckedFinding | None, report: CheckedFinding) -> CheckedFinding:
        """A weaker report does not displace a finding that stands."""
        if earlier is None or self._is_unheard(earlier):
            return report

        def weight(finding: CheckedFinding) -> tuple[int, ...]:
            is_material, is_confirmed = finding.severity == "material", finding.status == "confirmed"
            return not is_cleared(finding), is_material, is_confirmed, strength(finding)

        return max(report, earlier, key=weight)

    def finish(self, found: Sequence[CheckedFinding]) -> Result:
        """With the memory for the next review."""
        result = self.result(found)
        unjudged = [
            each.id
            for each in result.findings
            if each.id in self._unjudged or (each.verdict is None and each.status != "confirmed")
        ]
        terms = self._since.memory.terms.model_copy(update={"fail_on": self._strictest_gate(result)})
        refuted = result.refuted[:MOST_REFUTED]
        changes = {"findings": result.findings, "refuted": refuted, "unjudged": tuple(unjudged), "terms": terms}
        return result.model_copy(update={"memory": self._since.memory.model_copy(update=changes)})

    def _strictest_gate(self, result: Result) -> Severity | None:
        """A gate also reads overlong lines to their ends, and has the judge rule on findings whose repros pass."""
        options, so_far = self._options, self._since.memory.terms.fail_on
        waived = {each.severity for each in result.refuted if each.verdict is None}
        is_cut = options.fail_on is None and any(map(has_overlong_change, options.to_read))
        if so_far is None or is_cut or "material" in waived:
            return None
        return "material" if waived else so_far


def _tokens(files: Sequence[ChangedFile]) -> int:
    """As reviewers would see them."""
    return sum(rough_count(shown(file)) for part in split(files, MOST_TOKENS) for file in part)


def _key(report: CheckedFinding) -> tuple[str, int, str]:
    return report.path, report.line, report.problem


def _is_at(earlier: CheckedFinding, report: CheckedFinding) -> bool:
    """Whether the lines that they quote overlap."""
    if earlier.path != report.path or not (earlier.line and report.line):
        return (earlier.path, earlier.line) == (report.path, report.line)
    first, second = sorted((earlier, report), key=lambda each: each.line)
    return second.line <= first.line + first.quote.strip().count("\n")


def _joins(ruling: Ruling, *, is_at_its_place: bool) -> bool:
    """A report at another place is joined only if the judge has said that it is the same fault."""
    if ruling.verdict is None or ruling.is_other:
        return False
    return is_at_its_place or ruling.is_same
