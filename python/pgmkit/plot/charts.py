"""Charts: labelled estimates with their intervals, and curves."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from pgmkit.plot.axes import Axis
from pgmkit.plot.frame import Key, framed
from pgmkit.plot.scene import (
    BLUE,
    GREY,
    INK,
    RULE,
    SLATE,
    SMALL,
    Box,
    Line,
    Point,
    Scene,
    Stroke,
    Text,
    dot,
    stacked,
)
from pgmkit.plot.text import figure, one_line, paragraph, width_of

MAX_ROWS = 40

_ROW, _LABEL_SIZE, _GRID = 17, 9, Stroke(RULE, 0.6)
_MAX_POINTS, _MAX_RUNS = 400, 30


class Estimate(NamedTuple):
    label: str
    value: float
    interval: tuple[float, float] | None = None
    colour: str = BLUE
    text: str | None = None  # in place of the numbers


def around(value: float, reach: float | None) -> tuple[float, float] | None:
    """The interval that reaches so far to either side, if it has a width."""
    return (value - reach, value + reach) if reach and math.isfinite(reach) else None


def label_width(rows: Sequence[Estimate]) -> float:
    return max(width_of(_label(row), _LABEL_SIZE) for row in rows)


def estimate_chart(
    rows: Sequence[Estimate],
    quantity: str,
    *,
    bars: bool = False,
    reference: float | None = None,
    indent: float = 0,
) -> Scene:
    """A row for each, as a dot or as a bar from zero. A dashed line marks the `reference`."""
    values = [value for row in rows for value in (row.value, *(row.interval or ()))]
    axis = Axis([*values, *[0.0] * bars, *([] if reference is None else [reference])], 210)
    widest = max(width_of(label, SMALL) for _, label in axis.ticks())
    axis.length = max(axis.length, (widest + 8) * (len(axis.ticks()) - 1))
    texts = [_numbers(row) if row.text is None else row.text for row in rows]
    left = max(widest / 2, max(indent, label_width(rows)) + 8)
    right, bottom = left + axis.length + 10, _ROW * len(rows) + 4
    chart = Scene(right + max(widest / 2, *(width_of(text, SMALL) for text in texts)), bottom)
    _add_scale(chart, axis, left, bottom, quantity)
    if reference is not None:
        x = left + axis.place(reference)
        chart.add(Line([(x, 0), (x, bottom)], Stroke(SLATE, 0.9, (3, 2))))
    for index, row in enumerate(rows):
        x, y = left + axis.place(row.value), 2 + (index + 0.5) * _ROW
        chart.add(Text(left - 8, y, _label(row), _LABEL_SIZE, "end"))
        chart.add(Text(right, y, texts[index], SMALL))
        if not math.isfinite(row.value):
            continue
        start, end = sorted([x, left + axis.place(0)])
        chart.add(
            Box(start, y - 5.5, end - start, 11, row.colour) if bars else dot(x, y, row.colour)
        )
        if row.interval is not None:
            stroke = Stroke(INK, 1) if bars else Stroke(row.colour, 1.4)
            low, high = (left + axis.place(end) for end in row.interval)
            chart.add(Line([(low, y), (high, y)], stroke))
            chart.add(*(Line([(end, y - 2.5), (end, y + 2.5)], stroke) for end in (low, high)))
    return chart


def panels(charts: Sequence[Scene]) -> Scene:
    return stacked(charts, 14)


def trace_scene(
    best: Sequence[Point], runs: Sequence[Sequence[Point]], title: str, notes: Sequence[str]
) -> Scene:
    """Scores against seconds. The gains that matter come late, so a second chart enlarges them."""
    shown = [_thinned(run) for run in runs[:: len(runs) // _MAX_RUNS + 1]] if len(runs) > 1 else []
    end = max((curve[-1][0] for curve in (best, *runs) if curve), default=0.0)
    leader = [*_thinned(best), (end, best[-1][1])]
    strokes = Stroke(GREY, 0.7), Stroke(BLUE, 1.8)
    curves = [*((run, strokes[0]) for run in shown), (leader, strokes[1])]
    scores = [score for _, score in leader if math.isfinite(score)]
    charts = [_steps(curves, end, scores, "score")]
    late = [score for score in scores if scores[-1] - score <= (scores[-1] - scores[0]) / 50]
    if len(set(late)) > 2:
        charts.append(_steps(curves, end, late, "score, enlarged near the best"))
    runs_key = "each run" if len(shown) == len(runs) else f"{len(shown)} of {len(runs):,} runs"
    keys = [Key("best so far", "line", strokes[1]), Key(runs_key, "line", strokes[0])]
    return framed(panels(charts), title, keys if shown else (), notes)


def _steps(
    curves: Sequence[tuple[Sequence[Point], Stroke]], end: float, span: Sequence[float], name: str
) -> Scene:
    across, up = Axis([0, end], 320), Axis(span, 140)
    left, top = max(66, *(width_of(label, SMALL) + 6 for _, label in up.ticks())), 20
    bottom = top + up.length
    chart = Scene(left + across.length + 22, bottom, [Text(left, 5, name, _LABEL_SIZE)])
    for place, label in up.ticks():
        y = bottom - place
        chart.add(Line([(left, y), (left + across.length, y)], _GRID))
        chart.add(Text(left - 5, y, label, SMALL, "end", SLATE))
    _add_scale(chart, across, left, bottom, "seconds", top)
    for curve, stroke in curves:
        points = [(left + across.place(time), bottom - up.place(score)) for time, score in curve]
        for stretch in _visible_steps(points, bottom):
            chart.add(Line(stretch, stroke))
    chart.add(dot(*points[-1], BLUE))
    return chart


def _visible_steps(points: Sequence[Point], bottom: float) -> list[list[Point]]:
    """A score holds until the next. Where it is below the chart, the line breaks."""
    stretches: list[list[Point]] = [[*points[:1]]]
    for (_, y), following in itertools.pairwise(points):
        if y >= bottom:
            stretches.append([])
        stretches[-1] += [(following[0], y), following]
    return [stretch for stretch in stretches if len(stretch) > 1]


def _thinned(curve: Sequence[Point]) -> list[Point]:
    return [*curve[: -1 : len(curve) // _MAX_POINTS + 1], *curve[-1:]]


def _add_scale(
    chart: Scene, axis: Axis, left: float, bottom: float, name: str, top: float = 0
) -> None:
    for place, label in axis.ticks():
        chart.add(Line([(left + place, top), (left + place, bottom + 3)], _GRID))
        chart.add(Text(left + place, bottom + 10, label, SMALL, "middle", SLATE))
    chart.add(Line([(left, bottom), (left + axis.length, bottom)], Stroke(SLATE, 0.8)))
    words = paragraph(name, axis.length, size=_LABEL_SIZE, anchor="middle", max_lines=3)
    start = max(0, left + (axis.length - words.width) / 2)
    chart.place(words, start, bottom + 18)
    chart.width, chart.height = max(chart.width, start + words.width), bottom + 18 + words.height


def _label(row: Estimate) -> str:
    return one_line(row.label, _LABEL_SIZE, 260)


def _numbers(row: Estimate) -> str:
    if row.interval is None:
        return figure(row.value)
    return f"{figure(row.value)}  ({' to '.join(map(figure, row.interval))})"
