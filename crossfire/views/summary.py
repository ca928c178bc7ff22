"""The words that open and close a run."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from crossfire.domain import events
from crossfire.domain.errors import Stop
from crossfire.domain.money import Cost, Estimate, dollars
from crossfire.domain.results import Claim, Trial
from crossfire.domain.state import RunState
from crossfire.text.phrases import counted, one_line
from crossfire.views.base import Line, view_of
from crossfire.views.tables import columns, width_of
from crossfire.views.words import duration, short_model

SHOWN_FINDINGS, SHOWN_OUTPUT, SHOWN_NOTES, SHOWN_CLAIMS = 5, 15, 12, 20


def estimate_lines(estimate: Estimate, state: RunState) -> list[str]:
    most_calls = sum(line.calls for line in estimate.lines)
    is_shorter = estimate.calls_at_once not in (None, most_calls)
    calls = f"{estimate.calls_at_once} to " * is_shorter + counted(most_calls, "call")
    cap = state.spec.setup.limits.max_cost
    if not most_calls:
        return []
    if estimate.unknown and not estimate.upper:
        headline = f"Estimate: {calls}, at an unknown price."
    elif not estimate.upper:
        may_bill = any(seat.is_taken_as_free for seat in state.spec.setup.seats)
        headline = f"Estimate: {calls}, at no cost ($0){' unless the server bills for them' * may_bill}."
    else:
        shortest, longest = view_of(state).outlooks
        at_once = f"{dollars(estimate.at_once or 0.0)} {shortest}, " * is_shorter
        every_round = f"likely {dollars(estimate.likely)}{f' {longest}' * is_shorter}"
        headline = f"Estimate: {calls}, {at_once}{every_round}, at most {dollars(estimate.upper)} without retries."
        if 0 < estimate.usual_upper < 0.9 * estimate.upper:
            headline += f" Only very long replies can take it above {dollars(estimate.usual_upper)}."
        if estimate.unknown:
            headline += f" Not included, since the price is unknown: {', '.join(map(short_model, estimate.unknown))}."
    if estimate.looks:
        priced = ", and are in the price" * bool(estimate.upper)
        headline += f" Looks can add {counted(estimate.looks, 'call')} to an answer{priced}."
    headline += "" if cap is None else f" The cap is {dollars(cap)}."
    if not state.spec.dry_run:
        return [headline]
    rows = [["Role", "Model", "Calls", "Tokens in", "Out", *["At once"] * is_shorter, "Likely", "At most"]]
    for line in estimate.lines:
        amounts = [*[line.at_once] * is_shorter, line.likely, line.upper]
        prices = ["unknown" if amount is None else dollars(amount) for amount in amounts]
        tokens = [f"{count:,}" for count in (line.calls, line.input_tokens, line.output_tokens)]
        rows.append([state.name_of(line.role), short_model(line.model), *tokens, *prices])
    return [*columns(rows, 2, width_of(sys.stderr)), headline]


def cost_line(cost: Cost) -> str:
    tokens = f"{cost.total_input_tokens:,} tokens in, {cost.total_output_tokens:,} out"
    amount = "unknown" if cost.calls and cost.unpriced_calls == cost.calls else dollars(cost.total_cost)
    line = f"Cost: {amount} for {counted(cost.calls, 'call')} ({tokens})."
    if cost.saved_by_cache:
        line += f" Caching {'saved' if cost.saved_by_cache > 0 else 'added'} {dollars(abs(cost.saved_by_cache))}."
    if cost.estimated_calls:
        line += f" That includes an estimate for {counted(cost.estimated_calls, 'call')} with no reported cost."
    if 0 < cost.unpriced_calls < cost.calls:
        line += f" It leaves out {counted(cost.unpriced_calls, 'call')} of unknown cost."
    return line


def outcome_lines(outcome: events.RunFinished, state: RunState) -> list[Line]:
    """What went wrong comes first."""
    lines = [("bad", f"{outcome.state.capitalize()}: {outcome.message}")] if outcome.message else []
    if outcome.stop_reason == Stop.INTERRUPTED:
        lines = [("bad", outcome.message)]
    lines += [("warning", trouble) for trouble in _other_troubles(outcome, state)]
    return lines + ([("", "Nothing was spent.")] if _came_to_nothing(outcome, state) else _work_lines(outcome, state))


def summary_lines(outcome: events.RunFinished, state: RunState, program: str = "crossfire") -> list[Line]:
    """With where things are, and what to type next."""
    lines, reports = outcome_lines(outcome, state), view_of(state).announced * (not _came_to_nothing(outcome, state))
    lines += [("", f"Report: {Path(outcome.run_dir, name)}") for name in reports]
    lines.append(("", f"Run folder: {outcome.run_dir}"))
    if state.folder_is_lost or (outcome.stop_reason == Stop.BLOCKED and not state.best):  # a resume would end alike
        return lines
    if outcome.state != "finished":
        lines.append(("", f"To go on: {resume_command(outcome, state, program)}"))
    elif can_be_applied(state):
        lines.append(("", f"To apply: {shlex.quote(program)} apply {shlex.quote(outcome.run_dir)}"))
    elif state.best and state.best.findings:
        lines.append(
            ("", f'To mend some: {shlex.quote(program)} revise {shlex.quote(outcome.run_dir)} --feedback "Mend 1."')
        )
    return lines


def _work_lines(outcome: events.RunFinished, state: RunState) -> list[Line]:
    view, facts = view_of(state), _context_lines(state)
    if state.spec.dry_run and outcome.state == "finished":
        lines = [("good", "Dry run: no model was called, nothing was spent, and the result is simulated.")]
    else:
        lines = _result_lines(outcome, state)
        facts += [cost_line(outcome.cost), *_credit_lines(state)]
    facts += view.summary(state)
    return lines + [("", fact) for fact in facts]


def _other_troubles(outcome: events.RunFinished, state: RunState) -> list[str]:
    """Leaves out the failure that the closing message quotes."""
    quoted = [event for event in state.every(events.ModelDropped) if f" {event.model} " in outcome.message]
    said = state.describe_trouble(quoted[-1]) if quoted and outcome.stop_reason == Stop.NO_MODEL else None
    return [trouble for trouble in outcome.degraded if not (said and trouble.startswith(said))]


def _came_to_nothing(outcome: events.RunFinished, state: RunState) -> bool:
    cost = outcome.cost
    return not (state.best or cost.total_cost or cost.total_output_tokens or cost.unpriced_calls)


def can_be_applied(state: RunState) -> bool:
    workspace, trial = state.spec.workspace, state.best and state.best.trial
    return bool(workspace and workspace.root and trial and trial.files and not trial.failed and not state.applied)


def resume_command(outcome: events.RunFinished, state: RunState, program: str) -> str:
    command = f"{shlex.quote(program)} resume {shlex.quote(outcome.run_dir)}"
    if outcome.cap_to_finish:
        command += f" --max-cost {max(outcome.cap_to_finish, (state.spec.setup.limits.max_cost or 0) + 0.01):.2f}"
    if outcome.stop_reason == Stop.NO_MODEL:
        command += "  # add --model or --ROLE-model to seat another model"
    return command


def _result_lines(outcome: events.RunFinished, state: RunState) -> list[Line]:
    best, rounds, took = state.best, counted(state.rounds_finished, "round"), duration(state.seconds)
    if best is None:
        progress = f": {rounds} finished in {took}" if state.rounds_finished else ""
        return [("", f"There is no result yet{progress}.")]
    lines = _trial_lines(best.trial, state) if best.trial else []
    lines += [("warning", warning) for warning in best.warnings]
    lines += _claim_lines(best.claims)
    if findings := best.open_findings:
        lines.append(("warning", f"{counted(len(findings), 'material finding')} still open:"))
        lines += [("", f"  - {one_line(finding.problem)}") for finding in findings[:SHOWN_FINDINGS]]
        if len(findings) > SHOWN_FINDINGS:
            lines.append(("", f"  and {len(findings) - SHOWN_FINDINGS} more, which `status --json` lists"))
    if notes := best.notes.strip().split("\n") if best.notes.strip() else []:
        lines.append(("", "Its author adds:" if best.ending != Stop.BLOCKED else "The reason:"))
        lines += [("", f"  | {one_line(line, 600)}".rstrip()) for line in notes[:SHOWN_NOTES]]
        if notes[SHOWN_NOTES:]:
            lines.append(("", "  and more, which the report has"))
    ending = view_of(state).endings.get(best.ending)
    why = f": {best.reason}" if best.reason else ""
    if outcome.state == "finished":
        lines.append(
            (
                "good",
                f"Finished{f' {rounds}' * bool(state.rounds_finished)} in {took}{f': {ending}' if ending else ''}.",
            )
        )
        lines.append(("", f"The result is {best.origin}{why}."))
    else:
        progress = f"{rounds} finished in {took}. " * bool(state.rounds_finished)
        lines.append(("", f"{progress}The best text so far is {best.origin}{why}."))
    return lines


def _claim_lines(claims: Sequence[Claim]) -> list[Line]:
    doubts = [claim for claim in claims if claim.is_doubtful]
    lines = [("warning" if doubts else "", claim_counts(claims))] * bool(claims)
    lines += [("", f"  - {each.verdict.capitalize()}: {one_line(each.text, 200)}") for each in doubts[:SHOWN_CLAIMS]]
    return lines + [("", f"  and {len(doubts) - SHOWN_CLAIMS} more, which the report marks")] * (
        len(doubts) > SHOWN_CLAIMS
    )


def claim_counts(claims: Sequence[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    return f"Cited claims: {', '.join(f'{count} {verdict}' for verdict, count in counts.most_common())}."


def _credit_lines(state: RunState) -> list[str]:
    """A search is one credit, and five pages are one."""
    searches, pages = (len(state.every(kind)) for kind in (events.SearchFinished, events.PageFetched))
    bought = f"{searches} search{'es' * (searches != 1)}" + f" and {counted(pages, 'page')}" * bool(pages)
    credits_used = "about " * bool(pages) + counted(searches + -(-pages // 5), "credit")
    return [f"Tavily: {bought}, {credits_used}, beside that cost."] * bool(searches or pages)


def _trial_lines(trial: Trial, state: RunState) -> list[Line]:
    workspace, view = state.spec.workspace, view_of(state)
    lines = [("warning", f"Rejected: {message}") for message in trial.rejected]
    lines += [("bad", f"Does not apply: {message}") for message in trial.unapplied]
    lines += [("warning", f"Syntax error: {message}") for message in trial.syntax_errors]
    if (check := trial.check) and check.passed:
        lines.append(("good", f"The result passes `{check.command}`."))
    elif check:
        how = "it ran out of time" if check.exit_code is None else f"exit {check.exit_code}"
        lines.append(("bad", f"The result fails `{check.command}` ({how}):"))
        lines += _failure_lines(check.output)
    elif view.writes_code(state):
        lines.append(
            ("", "The code was not run" + ("." if trial.failed else "; --verify CMD would run your check on it."))
        )
    tone = "warning" if check and check.passed and not check.proves_change else ""
    lines += [(tone, note) for note in trial.check_notes]
    if not (workspace and workspace.root):
        return lines
    if not trial.files and workspace.apply:
        lines.append(("bad", "The result changes no file of the workspace. Nothing was applied."))
    elif not trial.files and (trial.unapplied or (not trial.failed and view.changes_files(state))):
        lines.append(("warning", "The result changes no file of the workspace."))
    elif trial.unapplied:
        lines.append(("bad", "The patch is incomplete: it holds only some of its author's changes. Do not apply it."))
    if trial.files:
        where = "Applied to the workspace" if state.applied else "Not applied to the workspace"
        lines.append(("", f"{where}: {one_line(', '.join(trial.files), 400)}"))
    return lines


def _failure_lines(output: str) -> list[Line]:
    from crossfire.context.failures import telling_lines

    return [("", f"  | {line}") for line in telling_lines(output, SHOWN_OUTPUT).split("\n")]


def _context_lines(state: RunState) -> list[str]:
    shares = [f"{role}s saw {kept / max(1, of):.0%}" for role, (kept, of) in state.context_cuts.items()]
    if not shares:
        return []
    total = max(of for _, of in state.context_cuts.values())
    looked = len(state.every(events.Looked))
    more = f" They made {counted(looked, 'request')} for more." if looked else ""
    if not view_of(state).shows_context:
        least = min(kept for kept, _ in state.context_cuts.values())
        return [f"Of the other files ({total:,} tokens), models were given {least:,} at the start.{more}"]
    return [f"The context ({total:,} tokens) was cut to its most relevant parts: {', '.join(shares)}.{more}"]
