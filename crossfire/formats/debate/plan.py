"""The action plan: its form, how it is read, and how it is written out."""

from collections.abc import Iterator, Sequence
from typing import Any

from crossfire.domain.errors import Refused, Unreadable
from crossfire.domain.record import Record
from crossfire.formats.debate.reading import points
from crossfire.text.lenient_json import find_object
from crossfire.text.refusal import is_refusal
from crossfire.text.schemas import TEXT, closed, list_of, one_of, titled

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
    actions = [
        Action(**entry | {"priority": entry["priority"].lower() if entry["priority"].lower() in PRIORITIES else ""})
        for entry in _entries(data.get("actions"), list(Action.model_fields))
    ]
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
    for item in value if isinstance(value, list) else [value]:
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
    body = (f"## {title}\n\n{text or 'Nothing recorded.'}" for title, text in sections.items())
    return "\n\n".join(filter(None, ["# Action plan", remark and f"> {remark}", *body]))


def _action(number: int, action: Action) -> str:
    mark, priority = f"{number}. ", action.priority and f"**{action.priority.capitalize()} priority.** "
    details = _detail(" " * len(mark), "Why", action.why) + _detail(" " * len(mark), "Done when", action.done_when)
    return f"{mark}{priority}{action.action}{details}"


def _detail(indent: str, label: str, text: str) -> str:
    return text and f"\n{indent}- {label}: {text}"


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
