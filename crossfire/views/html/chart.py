"""A line chart as inline SVG. Its width is in percent and its height in pixels, so a phone does not shrink its text."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import ceil, isfinite

from crossfire.views.html.parts import COLOURS, Html, folded, join, table, tag

TOP, BOTTOM, HEIGHT = 12, 192, 236
MOST_LABELS, GRID_STEPS = 10, 4
Point = tuple[str, float]


def line_chart(
    title: str,
    rounds: Sequence[int | str],
    series: Mapping[str, Sequence[float | None]],
    *,
    low: float,
    high: float,
) -> Html:
    """Each series has a value for each round; None leaves a gap. With no value at all there is no chart."""
    lines = {name: _padded(values, len(rounds)) for name, values in series.items()}
    known = [value for values in lines.values() for value in values if value is not None]
    if not known:
        return Html()
    low, high = min(low, *known), max(high, *known)
    drawn = [_line(place, values, low, high) for place, values in enumerate(lines.values())]
    label = f"{title}: a line chart of {', '.join(lines)}. The table after it has the values."
    svg = tag("svg", *_axes(rounds, low, high), *drawn, height=HEIGHT, role="img", aria_label=label)
    legend = [tag("span", _swatch(place), name) for place, name in enumerate(lines)]
    rows = []
    for at, name in enumerate(rounds):
        figures = [_figure(values[at]) for values in lines.values()]
        rows.append([str(name), *figures])
    return join(
        tag("figure", tag("figcaption", tag("strong", title), *legend), svg, class_="chart"),
        folded("As a table", table(["Round", *lines], rows, figures_from=1)),
    )


def _padded(values: Sequence[float | None], count: int) -> list[float | None]:
    """Exactly `count` values, with None for each that is missing or not finite."""
    usable = [value if value is not None and isfinite(value) else None for value in values[:count]]
    return usable + [None] * (count - len(usable))


def _axes(rounds: Sequence[int | str], low: float, high: float) -> Iterator[Html]:
    for step in range(GRID_STEPS + 1):
        value = low + (high - low) * step / GRID_STEPS
        y = _y(value, low, high)
        yield tag("line", x1=0, x2="100%", y1=y, y2=y, class_="grid")
        yield tag("text", _figure(value), x=-8, y=y + 4, text_anchor="end")
    for at in range(0, len(rounds), ceil(len(rounds) / MOST_LABELS)):
        yield tag("text", str(rounds[at]), x=_x(at, len(rounds)), y=BOTTOM + 20, text_anchor="middle")
    yield tag("text", "Round", x="50%", y=HEIGHT - 4, text_anchor="middle")


def _line(place: int, values: Sequence[float | None], low: float, high: float) -> Html:
    points = [None if value is None else (_x(at, len(values)), _y(value, low, high)) for at, value in enumerate(values)]
    strokes = [_stroke(start, end) for start, end in pairwise(points) if start and end]
    dots = [tag("circle", cx=point[0], cy=point[1], r=4) for point in points if point]
    return tag("g", *strokes, *dots, class_=f"series c{place % COLOURS}")


def _swatch(place: int) -> Html:
    stroke = _stroke(("0", 5), ("28", 5))
    return tag("svg", stroke, width=28, height=10, class_=f"series c{place % COLOURS}", aria_hidden="true")


def _stroke(start: Point, end: Point) -> Html:
    return tag("line", x1=start[0], y1=start[1], x2=end[0], y2=end[1])


def _x(at: int, count: int) -> str:
    return f"{(at + 0.5) / count:.2%}"


def _y(value: float, low: float, high: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low or 1), 1)


def _figure(value: float | None) -> str:
    """Adding 0.0 turns -0.0 into 0."""
    return "–" if value is None else f"{round(value, 2) + 0.0:g}"
