"""A plan that needs no model: the debaters' own points and the judge's, sorted under the plan's headings."""

import re

from crossfire.domain.events.debate import CHALLENGER, DEBATERS, PROPOSER, TurnTaken
from crossfire.domain.results import Result
from crossfire.formats.debate.history import History
from crossfire.formats.debate.plan import Action, Plan, Risk, as_markdown

MOST_RISKS, EXCERPT = 10, 300


def local_plan(history: History, why: str) -> Result:
    proposals, objections = ([_points(turn) for turn in history.turns(role)] for role in DEBATERS)
    ruling = history.last_verdict
    gaps = ruling.verdict.unresolved if ruling else ()
    claims = ruling.verdict.unsupported_claims if ruling else ()
    lead, *steps = proposals[-1]
    standing = objections[-1] if objections and history.settled_by(history.speeches[-1].round) != "convergence" else ()
    actions = [
        *(Action(action=f"Settle first: {gap}", priority="high") for gap in gaps),
        *(Action(action=step, priority="medium") for step in steps or [lead]),
        *(Action(action=f"Find evidence for: {claim}", priority="low") for claim in claims),
    ]
    risks = list(dict.fromkeys(point for turn in reversed(objections) for point in turn))
    plan = Plan(
        decision=f"The proposer's last position: {lead}",
        rationale=_standing(history),
        actions=tuple(actions),
        trade_offs=(f"For: {proposals[0][0]}", f"Against: {objections[0][0]}") if objections else (),
        risks=tuple(Risk(risk=risk) for risk in risks[:MOST_RISKS]),
        conceded=tuple(f"By the {role}: {point}" for role in DEBATERS for point in history.concessions(role)),
        disputed=gaps or standing,
    )
    remark = f"No model wrote this plan, because {why}. It was built locally from the record of the debate."
    return Result(text=as_markdown(plan, remark), origin="a plan built locally from the record", reason=why)


def _points(turn: TurnTaken) -> tuple[str, ...]:
    """A turn with no key points is stood in for by its opening."""
    if turn.report and turn.report.key_points:
        return turn.report.key_points
    text = " ".join(re.sub(r"(?m)^(?:#|```).*", "", turn.text).split() or turn.text.split())
    return (text if len(text) <= EXCERPT else text[:EXCERPT].rsplit(" ", 1)[0] + " …",)


def _standing(history: History) -> str:
    sentences = []
    for role in (PROPOSER, CHALLENGER):
        if not (turns := history.turns(role)):
            sentences.append(f"The {role} has not spoken yet.")
        elif report := turns[-1].report:
            stance = report.stance.replace("_", " ")
            sentences.append(f'The {role}\'s stance on it is "{stance}", with {report.confidence:.0%} confidence.')
    if ruling := history.last_verdict:
        sentences.append(f"The judge's scores after round {ruling.round}: {ruling.verdict.scores}.")
    return " ".join(sentences)
