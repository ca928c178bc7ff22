"""report.html and transcript.md."""

from collections.abc import Iterator

from crossfire.formats.teams.events import HIGHEST, LOWEST, TEAMS, TeamJudged, TeamSummaryWritten, title_of
from crossfire.formats.teams.standing import Minutes, Round
from crossfire.views import html
from crossfire.views.html import markdown as md
from crossfire.views.speeches import credit
from crossfire.views.words import short_model

SCALE = f"Each figure is a mean of scores from {LOWEST} to {HIGHEST}. They say who argued better, not who is right."
LINEUP = ("Team", "Side", "Agent", "Role", "Model")


def report(minutes: Minutes) -> str:
    names, topic, rounds = list(minutes.names.values()), minutes.options["topic"], minutes.rounds
    series = {name: [held.standing.scores.get(team) for held in rounds] for team, name in minutes.names.items()}
    return html.page(
        minutes.state,
        "Team debate",
        html.answer(
            "Verdict",
            html.heading(minutes.verdict),
            html.table(["Round", *names], _by_round(minutes), figures_from=1),
            html.note(SCALE) if minutes.overall.scores else None,
        ),
        html.section(
            "Scores",
            html.line_chart("Scores by round", [held.started.round for held in rounds], series, low=0, high=HIGHEST),
            html.table(["Judge", *names], _by_judge(minutes), figures_from=1),
        ),
        html.section("Motion", html.prose(topic) if topic != minutes.state.spec.title else None),
        html.section("Teams", html.table(LINEUP, _lineup(minutes))),
        html.section("Claims to check", html.bullets(minutes.options["claims"])),
        html.section("Transcript", *(part for held in rounds for part in _round_as_html(held, minutes))),
        html.section("Summaries", *(html.folded(_covers(each), html.prose(each.text)) for each in minutes.summaries)),
    )


def _round_as_html(held: Round, minutes: Minutes) -> Iterator[html.Html]:
    yield html.heading(held.title)
    for speech in held.speeches:
        yield html.turn(speech, side=TEAMS.index(speech.team))
    yield html.note(_absences(held), tone="warning")
    cards = [_verdict_as_html(verdict, minutes) for verdict in held.verdicts]
    yield html.folded(_round_score(held, minutes), *cards)


def _verdict_as_html(verdict: TeamJudged, minutes: Minutes) -> html.Html:
    marks = [
        html.paragraph(html.tag("strong", f"{minutes.labels[team]}: {mark.score:g}."), " ", mark.reason)
        for team, mark in verdict.marks.items()
    ]
    return html.card(verdict.speaker, *marks or [html.note(verdict.text, tone="warning")], aside=credit(verdict))


def transcript(minutes: Minutes) -> str:
    names, claims = list(minutes.names.values()), minutes.options["claims"]
    blocks = [
        f"## {md.line(minutes.verdict)}",
        md.table(["Round", *names], _by_round(minutes)),
        md.table(["Judge", *names], _by_judge(minutes)),
        "## Motion",
        md.quote(minutes.options["topic"]),
        md.table(LINEUP, _lineup(minutes)),
        *(["## Claims to check", md.bullets(claims)] if claims else []),
    ]
    for held in minutes.rounds:
        blocks += [f"## {held.title}", *map(md.turn, held.speeches), md.line(_absences(held))]
        blocks += [*map(md.turn, held.verdicts), md.line(_round_score(held, minutes))]
    for summary in minutes.summaries:
        blocks += [f"## {md.line(_covers(summary))}", md.quote(summary.text)]
    return md.document(minutes.state, "Team debate", *blocks)


def _by_round(minutes: Minutes) -> list[list[str]]:
    scored = [held.scored for held in minutes.rounds if held.scored]
    rows = [[f"{event.round}. {title_of(event.kind)}", *event.this_round.figures] for event in scored]
    return [*rows, ["Mean", *minutes.overall.figures]] if rows else []


def _by_judge(minutes: Minutes) -> list[list[str]]:
    return [[judge.capitalize(), *standing.figures] for judge, standing in minutes.by_judge.items()]


def _lineup(minutes: Minutes) -> list[list[str]]:
    return [
        [label, minutes.options[team]["side"], agent["id"], agent["role"], short_model(agent["model"])]
        for team, label in minutes.labels.items()
        for agent in minutes.agents(team)
    ]


def _round_score(held: Round, minutes: Minutes) -> str:
    if not held.standing.scores:
        return "This round has no score."
    pairs = zip(minutes.names.values(), held.standing.figures, strict=True)
    return f"The judges' scores: {', '.join(f'{name} {figure}' for name, figure in pairs)}"


def _absences(held: Round) -> str:
    return f"No model answered for {', '.join(held.absent)}." if held.absent else ""


def _covers(summary: TeamSummaryWritten) -> str:
    return f"Summary up to round {summary.through_round} ({short_model(summary.model)})"
