"""The roundtable, as views show it, and its two reports."""

from typing import Any

from crossfire.domain.events import Event, Spoke
from crossfire.domain.state import RunState
from crossfire.formats.roundtable import events
from crossfire.text.phrases import counted, one_line
from crossfire.views.base import FormatView, Line
from crossfire.views.words import short_model

MARKDOWN, PAGE = "report.md", "report.html"
SEATS_HEADER = ("Seat", "Model", "Turns")
NO_SYNTHESIS = "There is no synthesis yet."
ENDINGS = {"limit_reached": "the limit of questions was reached", "leader_concluded": "the leader had heard enough"}


class Standing:
    """The journal, in the order in which a report tells it."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self.question: str = state.spec.options["question"]
        self.names: list[str] = [actor["name"] for actor in state.spec.options["actors"]]
        self.limit: int = state.spec.options["limit"] + state.extra_rounds
        self.questions = state.every(events.QuestionPut)
        self.answers = sorted(state.every(events.AnswerGiven), key=lambda answer: self.names.index(answer.role))
        self.summary = state.last(events.SummaryUpdated)
        self.synthesis = next(iter(state.every(events.SynthesisGiven)), None)
        self.clarification = next(iter(state.every(events.ClarificationAsked)), None)
        self.reply = next((event.text for event in state.every(events.UserReplied)), "")
        answered = {(answer.round, answer.role) for answer in self.answers}
        self.missed = [miss for miss in state.every(events.AnswerMissed) if (miss.round, miss.role) not in answered]

    def answers_to(self, question: events.QuestionPut) -> list[events.AnswerGiven]:
        return [answer for answer in self.answers if answer.round == question.round]

    def attendance(self, question: events.QuestionPut) -> str:
        silent = [miss.role for miss in self.missed if miss.round == question.round]
        return f"Put to: {', '.join(question.participants)}." + f" No answer from: {', '.join(silent)}." * bool(silent)

    @property
    def summary_reach(self) -> str:
        is_behind = self.summary and self.summary.round < len(self.questions)
        return f"This covers the discussion up to round {self.summary.round}." if self.summary and is_behind else ""

    @property
    def failures(self) -> list[str]:
        spared = [turn for turn in self._state.every(Spoke) if turn.replaced]
        return [
            *(f"Round {miss.round}: {miss.role} gave no answer. {miss.error}" for miss in self.missed),
            *(
                f"Round {turn.round}: {short_model(turn.model)} spoke as {turn.role}, "
                f"in place of {short_model(turn.replaced or '')}."
                for turn in spared
            ),
        ]

    @property
    def seats(self) -> list[list[str]]:
        speakers = [turn.role for turn in self._state.every(Spoke)]
        roster = self._state.spec.setup.roster
        return [[name, short_model(pool[0].id), str(speakers.count(name))] for name, pool in roster.items()]


def _markdown(state: RunState, standing: Standing) -> str:
    from crossfire.views.html import markdown as md

    blocks = ["## Synthesis", md.prose(standing.synthesis.text, below=2) if standing.synthesis else NO_SYNTHESIS]
    blocks += ["## Question", md.quote(standing.question)]
    if standing.clarification:
        reply = md.quote(standing.reply) or "No reply."
        blocks += ["## Clarification", md.turn(standing.clarification), "### You", reply]
    if standing.summary:
        blocks += ["## Summary", md.prose(standing.summary.text, below=2), standing.summary_reach]
    for question in standing.questions:
        blocks += [f"## Round {question.round}", md.turn(question), md.line(standing.attendance(question))]
        blocks += map(md.turn, standing.answers_to(question))
    blocks += [
        "## Failures",
        md.bullets(standing.failures) or "None.",
        "## The table",
        md.table(SEATS_HEADER, standing.seats),
    ]
    return md.document(state, "Roundtable", *blocks)


def _page(state: RunState, standing: Standing) -> str:
    from crossfire.views import html

    rounds = [
        html.join(
            html.heading(f"Round {question.round}"),
            html.turn(question, html.note(standing.attendance(question))),
            *(html.turn(answer, side=standing.names.index(answer.role)) for answer in standing.answers_to(question)),
        )
        for question in standing.questions
    ]
    reply = html.card("You", html.prose(standing.reply) if standing.reply else html.note("No reply."))
    return html.page(
        state,
        "Roundtable",
        html.answer(
            "Synthesis", html.prose(standing.synthesis.text) if standing.synthesis else html.note(NO_SYNTHESIS)
        ),
        html.section("Question", html.prose(standing.question)),
        html.section("Clarification", html.turn(standing.clarification), reply) if standing.clarification else None,
        html.section("Summary", html.prose(standing.summary.text), html.note(standing.summary_reach))
        if standing.summary
        else None,
        html.section("Rounds", *rounds),
        html.section("Failures", html.bullets(standing.failures)),
        html.section("The table", html.table(SEATS_HEADER, standing.seats, figures_from=2)),
    )


def _reports(state: RunState) -> dict[str, str]:
    standing = Standing(state)
    return {MARKDOWN: _markdown(state, standing), PAGE: _page(state, standing)}


def _narrate(event: Event, state: RunState) -> list[Line]:
    match event:
        case events.QuestionPut():
            return [("", f"Question {event.round}, to {', '.join(event.participants)}: {one_line(event.text)}")]
        case events.AnswerMissed():
            return [("warning", f"Round {event.round}: {event.role} gave no answer.")]
        case events.UserReplied():
            return [("dim", f"Your reply: {one_line(event.text)}" if event.text else "Going on without a reply.")]
    return []


def _summary(state: RunState) -> list[str]:
    standing = Standing(state)
    asked = f"The leader asked {len(standing.questions)} of at most {counted(standing.limit, 'question')}"
    silent = dict.fromkeys(miss.role for miss in standing.missed)
    missing = [f"Answers are missing from: {', '.join(silent)}."] if silent else []
    return [f"{asked}, and got {counted(len(standing.answers), 'answer')}.", *missing]


def _facts(state: RunState) -> dict[str, Any]:
    standing = Standing(state)
    return {
        "questions": len(standing.questions),
        "limit": standing.limit,
        "participants": standing.names,
        "summary": standing.summary.text if standing.summary else None,
        "failures": [miss.model_dump(include={"round", "role", "model", "error"}) for miss in standing.missed],
    }


def _gauge(state: RunState) -> str:
    standing = Standing(state)
    return f"question {len(standing.questions)} of at most {standing.limit}" if standing.questions else ""


VIEW = FormatView(
    reports=_reports,
    narrate=_narrate,
    summary=_summary,
    facts=_facts,
    gauge=_gauge,
    round_limit=lambda state: state.spec.options["limit"],
    endings=ENDINGS,
    announced=(MARKDOWN, PAGE),
    task=lambda state: state.spec.options["question"],
)
