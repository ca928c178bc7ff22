"""The action plan: its form, how it is read and written out, and how it is built when no model writes it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from crossfire.domain.errors import Refused, Unreadable
from crossfire.domain.record import Record
from crossfire.domain.results import Result
from crossfire.formats.debate.events import CHALLENGER, DEBATERS, PROPOSER, TurnTaken
from crossfire.formats.debate.replies import History, points
from crossfire.replies.refusal import is_refusal
from crossfire.replies.structured_output import TEXT, closed, find_object, list_of, one_of, titled

PRIORITIES = ("high", "medium", "low")
PLAN_SCHEMA = titled(
    "action_plan",
    decision=TEXT,
    rationale=TEXT,
    actions={**list_of(closed(action=TEXT, why=TEXT, done_when=TEXT, priority=one_of(*PRIORITIES))), "minItems": 1},
    trade_offs=list_of(TEXT),
    risks=list_of(closed(risk=TEXT, mitigation=TEXT)),
    conceded=list_of(TEXT),
    disputed=list_of(TEXT),
)

MOST_RISKS, EXCERPT = 10, 300


class Action(Record):
    action: str
    why: str = ""
    done_when: str = ""
    priority: str = ""  # one of PRIORITIES, if it was given


class Risk(Record):
    risk: str
    mitigation: str = ""


class Plan(Record):
    decision: str
    rationale: str
    actions: tuple[Action, ...]  # the most pressing first
    trade_offs: tuple[str, ...]
    risks: tuple[Risk, ...]
    conceded: tuple[str, ...]
    disputed: tuple[str, ...]


def plan_in(reply: str) -> Plan:
    data = find_object(reply, ["decision", "actions"]) or {}
    if not data and is_refusal(reply):
        raise Refused(reply)
    actions = []
    for entry in _entries(data.get("actions"), list(Action.model_fields)):
        priority = entry["priority"].lower()
        entry["priority"] = priority if priority in PRIORITIES else ""
        actions.append(Action(**entry))
    if not points(data.get("decision")) or not actions:
        raise Unreadable('it must be one JSON object with a "decision" and at least one entry in "actions"')
    return Plan(
        decision=" ".join(points(data["decision"])),
        rationale=" ".join(points(data.get("rationale"))),
        actions=tuple(sorted(actions, key=lambda action: PRIORITIES.index(action.priority or "medium"))),
        trade_offs=points(data.get("trade_offs")),
        risks=tuple(Risk(**entry) for entry in _entries(data.get("risks"), list(Risk.model_fields))),
        conceded=points(data.get("conceded")),
        disputed=points(data.get("disputed")),
    )


def _entries(value: Any, fields: Sequence[str]) -> Iterator[dict[str, str]]:
    """A bare string, or an object with other keys, is taken as the first field. Repeats are left out."""
    seen = {""}
    items = value if isinstance(value, list) else [value]
    for item in items:
        given = item if isinstance(item, dict) and fields[0] in item else {fields[0]: item}
        entry = {name: " ".join(points(given.get(name))) for name in fields}
        if entry[fields[0]] not in seen:
            seen.add(entry[fields[0]])
            yield entry


def as_markdown(plan: Plan, remark: str = "") -> str:
    sections = {
        "Decision": f"{plan.decision.lstrip('# ')}\n\n{plan.rationale.lstrip('# ')}".strip(),  # never a heading
        "Actions": "\n".join(_action(number, action) for number, action in enumerate(plan.actions, 1)),
        "Trade-offs": _bullets(plan.trade_offs),
        "Risks": _bullets([risk.risk + _detail("  ", "Mitigation", risk.mitigation) for risk in plan.risks]),
        "Conceded": _bullets(plan.conceded),
        "Still disputed": _bullets(plan.disputed),
    }
    blocks = ["# Action plan"]
    if remark:
        blocks.append(f"> {remark}")
    for title, text in sections.items():
        blocks.append(f"## {title}\n\n{text or 'Nothing recorded.'}")
    return "\n\n".join(blocks)


def _action(number: int, action: Action) -> str:
    mark = f"{number}. "
    indent = " " * len(mark)
    priority = f"**{action.priority.capitalize()} priority.** " if action.priority else ""
    details = _detail(indent, "Why", action.why) + _detail(indent, "Done when", action.done_when)
    return f"{mark}{priority}{action.action}{details}"


def _detail(indent: str, label: str, text: str) -> str:
    return f"\n{indent}- {label}: {text}" if text else ""


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def local_plan(history: History, why: str) -> Result:
    """A plan that needs no model: the debaters' own points and the judge's, sorted under the plan's headings."""
    proposals = [_points(turn) for turn in history.turns(PROPOSER)]
    objections = [_points(turn) for turn in history.turns(CHALLENGER)]
    ruling = history.last_verdict
    gaps = ruling.verdict.unresolved if ruling else ()
    claims = ruling.verdict.unsupported_claims if ruling else ()
    lead, *steps = proposals[-1]
    has_converged = history.settled_by(history.speeches[-1].round) == "convergence"
    open_objections = objections[-1] if objections and not has_converged else ()
    actions = [Action(action=f"Settle first: {gap}", priority="high") for gap in gaps]
    actions += [Action(action=step, priority="medium") for step in steps or [lead]]
    actions += [Action(action=f"Find evidence for: {claim}", priority="low") for claim in claims]
    risks = list(dict.fromkeys(point for turn in reversed(objections) for point in turn))
    plan = Plan(
        decision=f"The proposer's last position: {lead}",
        rationale=_positions(history),
        actions=tuple(actions),
        trade_offs=(f"For: {proposals[0][0]}", f"Against: {objections[0][0]}") if objections else (),
        risks=tuple(Risk(risk=risk) for risk in risks[:MOST_RISKS]),
        conceded=tuple(f"By the {role}: {point}" for role in DEBATERS for point in history.concessions(role)),
        disputed=gaps or open_objections,
    )
    remark = f"No model wrote this plan, because {why}. It was built locally from the record of the debate."
    return Result(text=as_markdown(plan, remark), origin="a plan built locally from the record", reason=why)


def _points(turn: TurnTaken) -> tuple[str, ...]:
    """A turn with no key points is stood in for by its opening."""
    if turn.report and turn.report.key_points:
        return turn.report.key_points
    without_headings = re.sub(r"(?m)^(?:#|```).*", "", turn.text)
    text = " ".join(without_headings.split() or turn.text.split())
    if len(text) > EXCERPT:
        text = text[:EXCERPT].rsplit(" ", 1)[0] + " …"
    return (text,)


def _positions(history: History) -> str:
    sentences = []
    for role in DEBATERS:
        turns = history.turns(role)
        if not turns:
            sentences.append(f"The {role} has not spoken yet.")
        elif turns[-1].report:
            report = turns[-1].report
            stance = report.stance.replace("_", " ")
            sentences.append(f'The {role}\'s stance on it is "{stance}", with {report.confidence:.0%} confidence.')
    ruling = history.last_verdict
    if ruling:
        sentences.append(f"The judge's scores after round {ruling.round}: {ruling.verdict.scores}.")
    return " ".join(sentences)
