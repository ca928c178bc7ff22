"""What reviewers and checks said of a text."""

from collections import Counter
from collections.abc import Sequence

from crossfire.domain.events import refine
from crossfire.domain.reviews import Finding
from crossfire.domain.trials import Trial
from crossfire.text.phrases import counted
from crossfire.views import html
from crossfire.views.html.parts import Tone
from crossfire.views.words import duration, short_model

TONES: dict[str, Tone] = {"material": "bad", "minor": "warning", "clean": "good", "unknown": ""}


def finding_card(finding: Finding) -> html.Html:
    return html.tag(
        "div",
        html.badge(finding.severity, TONES[finding.severity]),
        html.prose(finding.problem),
        finding.quote and html.tag("blockquote", finding.quote, class_="as-written", dir="auto"),
        finding.fix and html.prose(f"**Fix:** {finding.fix}"),
        class_="finding",
    )


def review_card(written: refine.ReviewWritten) -> html.Html:
    review = written.review
    return html.card(
        html.join("Review ", html.badge(review.verdict, TONES[review.verdict])),
        *map(finding_card, review.findings),
        html.facts({"Strengths": html.bullets(review.strengths)}),
        html.prose(review.prose),
        aside=short_model(written.model),
    )


def verdict_badges(reviews: Sequence[refine.ReviewWritten]) -> list[html.Html]:
    verdicts = Counter[str](written.review.verdict for written in reviews)
    return [
        html.badge(counted(verdicts[name], f"{name} review"), tone) for name, tone in TONES.items() if verdicts[name]
    ]


def trial_badge(trial: Trial) -> html.Html:
    if trial.unapplied:
        return html.badge("does not apply", "bad")
    if trial.check:
        return html.badge("passes the check", "good") if trial.check.passed else html.badge("fails the check", "bad")
    return html.badge("syntax error", "bad") if trial.syntax_errors else html.Html()


def trial_details(trial: Trial) -> html.Html:
    notes = [html.note(f"Rejected: {message}", tone="warning") for message in trial.rejected]
    notes += [html.note(f"Does not apply: {message}", tone="bad") for message in trial.unapplied]
    notes += [html.note(f"Syntax error: {message}", tone="warning") for message in trial.syntax_errors]
    if check := trial.check:
        how = "ran out of time" if check.exit_code is None else f"exit {check.exit_code}"
        aside = html.tag("span", f"{how}, {duration(check.seconds)}", class_="aside")
        summary = html.join(trial_badge(trial), " ", html.tag("code", check.command), " ", aside)
        output = html.code(check.output.strip()) or html.note("It printed nothing.")
        notes.append(html.folded(summary, output, unfolded=not check.passed))
    return html.join(*notes)
