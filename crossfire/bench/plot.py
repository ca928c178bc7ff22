"""The report as one SVG file, with no script, font or link."""

from html import escape

from crossfire.bench.report import RIVALS, Report, Share, price
from crossfire.bench.scores import BASELINES, LABELS
from crossfire.views.words import duration

WIDTH, MARGIN, LEFT, SPAN, ROW = 760, 20, 170, 360, 44
INK, FAINT, RULE, BASELINE_BAR, LOOP_BAR = "#1f2328", "#59636e", "#d8dee4", "#b6bfc9", "#e8833a"
Row = tuple[str, Share, str, str]  # label, share, colour, note


def plot(report: Report) -> str:
    passes: list[Row] = []
    for arm, total in report.arms.items():
        if total.passes:
            effort = total.effort
            spent = price(effort) if effort.cost and not effort.unpriced_calls else f"{effort.tokens:,} tokens"
            colour = LOOP_BAR if arm == "loop" else BASELINE_BAR
            passes.append((LABELS[arm], total.passes, colour, f"{spent}, {duration(effort.seconds)}"))
    wins: list[Row] = [
        (f"Against {RIVALS[name]}", versus.blind_wins, LOOP_BAR, f"lost {versus.blind_losses}")
        for name, versus in report.comparisons.items()
        if versus.blind_wins
    ]
    shapes, top = [], MARGIN
    for title, rows in (("Tasks passed", passes), ("Tasks that the loop won, judged blind in both orders", wins)):
        if rows:
            shapes += _panel(f"{title}, with 95% intervals", rows, top)
            top += ROW * len(rows) + 64
    findings = [report.finding(name) for name in BASELINES]
    shapes += [_text(MARGIN, top + 8 + 20 * place, finding) for place, finding in enumerate(findings)]
    height = top + 28 + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="14" role="img">',
            f"<title>{escape(' '.join(findings))}</title>",
            f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _panel(title: str, rows: list[Row], top: int) -> list[str]:
    shapes = [_text(MARGIN, top + 12, title, more='font-weight="bold"')]
    top, bottom = top + 28, top + 28 + ROW * len(rows)
    for tick in (0, 0.25, 0.5, 0.75, 1):
        shapes.append(f'<path d="M{_x(tick)} {top}V{bottom}" stroke="{RULE}"/>')
        shapes.append(_text(_x(tick), bottom + 16, f"{tick:.0%}", FAINT, 'text-anchor="middle" font-size="12"'))
    for place, (label, share, colour, note) in enumerate(rows):
        y, (low, high) = top + ROW * place + ROW // 2, map(_x, share.interval)
        length = round(SPAN * share.count / share.of, 1)
        shapes += [
            _text(MARGIN, y + 5, label),
            f'<rect x="{LEFT}" y="{y - 12}" width="{length}" height="24" fill="{colour}"/>',
            f'<path d="M{low} {y - 5}v10m0 -5H{high}m0 -5v10" fill="none" stroke="{INK}" stroke-width="1.5"/>',
            _text(LEFT + SPAN + 16, y - 2, str(share)),
            _text(LEFT + SPAN + 16, y + 14, note, FAINT, 'font-size="12"'),
        ]
    return shapes


def _x(share: float) -> float:
    return round(LEFT + SPAN * share, 1)


def _text(x: float, y: float, words: str, colour: str = INK, more: str = "") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" {more}>{escape(words)}</text>'
