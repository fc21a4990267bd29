"""Charts: labelled estimates with their intervals, and curves."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from pgmkit.plot.frame import Key, framed
from pgmkit.plot.scene import (
    BLUE,
    GREY,
    INK,
    SLATE,
    SMALL,
    VERMILION,
    Chart,
    Point,
    Scene,
    Stroke,
    Text,
    stacked,
)
from pgmkit.plot.text import figure, one_line, paragraph, width_of

MAX_ROWS = 40

_ROW, _WIDTH, _LABEL_SIZE = 17, 240, 9
_MAX_POINTS, _MAX_RUNS = 400, 30
_MAX_VALUE = 1e300  # matplotlib overflows in finding ticks near the limit of floating point


class Estimate(NamedTuple):
    label: str
    value: float
    interval: tuple[float, float] | None = None
    colour: str = BLUE
    text: str | None = None  # in place of the numbers
    opposite: float | None = None  # the end of a second bar, as in a tornado plot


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
    """A row for each, as a dot or as a bar from zero or the `reference`, which is dashed."""
    if not rows:
        return Scene(0, 0)
    name = paragraph(quantity, _WIDTH, size=_LABEL_SIZE, max_lines=3)
    lines = "\n".join(text.text for text in name.items if isinstance(text, Text))
    left, height = max(indent, label_width(rows), 20) + 8, _ROW * len(rows)
    right = max(20, *(width_of(_numbers(row), SMALL) for row in rows)) + 10
    chart = Chart(left, 0, _WIDTH, height, partial(_estimates, rows, lines, bars, reference))
    return Scene(left + _WIDTH + right, height + 20 + name.height, [chart])


def _estimates(
    rows: Sequence[Estimate], quantity: str, bars: bool, reference: float | None, axes: Axes
) -> None:
    values, colours = _plottable([row.value for row in rows]), [row.colour for row in rows]
    if bars:
        start = reference or 0
        axes.barh(range(len(rows)), values - start, 0.65, start, color=colours)
        for y, row in enumerate(rows):
            if row.opposite is not None:
                axes.barh(y, _plottable(row.opposite) - start, 0.65, start, color=VERMILION)
    else:
        axes.scatter(values, range(len(rows)), 25, colours, zorder=3)
    if reference is not None:
        axes.plot(_plottable([reference] * 2), [-1, len(rows)], "--", color=SLATE, linewidth=0.9)
    axes.update_datalim(_plottable([(end, 0) for row in rows for end in row.interval or ()]))
    axes.autoscale()
    axes.set(xlim=axes.get_xlim(), ylim=(len(rows) - 0.5, -0.5), yticks=[], xlabel=quantity)
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center_baseline"}
    for y, row in enumerate(rows):
        axes.text(-8 / _WIDTH, y, _label(row), size=_LABEL_SIZE, ha="right", **beside)
        axes.text(1 + 10 / _WIDTH, y, _numbers(row), size=SMALL, **beside)
        if row.interval is not None:  # an endless one reaches the edge
            ends = np.clip(row.interval, *axes.get_xlim())
            axes.plot(ends, [y, y], "|-", color=INK if bars else row.colour, linewidth=1.2)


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
    spans = {"score": scores}
    late = [score for score in scores if scores[-1] - score <= (scores[-1] - scores[0]) / 50]
    if len(set(late)) > 2:
        spans["score, enlarged near the best"] = late
    charts = [
        Scene(412, 192, [Chart(70, 20, 320, 140, partial(_steps, curves, span, name))])
        for name, span in spans.items()
    ]
    runs_key = "each run" if len(shown) == len(runs) else f"{len(shown)} of {len(runs):,} runs"
    keys = [Key("best so far", "line", strokes[1]), Key(runs_key, "line", strokes[0])]
    return framed(panels(charts), title, keys if shown else (), notes)


def _steps(
    curves: Sequence[tuple[Sequence[Point], Stroke]], span: Sequence[float], name: str, axes: Axes
) -> None:
    """A score holds until the next. The vertical axis covers `span`, and cuts off the rest."""
    axes.update_datalim(_plottable([(0, score) for score in span]))
    axes.autoscale()
    axes.set(ylim=axes.get_ylim(), xlabel="seconds", title=name)
    for curve, (colour, width, _) in curves:
        axes.step(*_plottable(curve).reshape(-1, 2).T, where="post", color=colour, linewidth=width)
    axes.plot(*_plottable(curves[-1][0][-1]), "o", color=BLUE, clip_on=False)
    axes.set_xlim(left=0)


def _plottable(values: ArrayLike) -> NDArray[np.float64]:
    return np.where(np.isfinite(values), np.clip(values, -_MAX_VALUE, _MAX_VALUE), np.nan)


def _thinned(curve: Sequence[Point]) -> list[Point]:
    return [*curve[: -1 : len(curve) // _MAX_POINTS + 1], *curve[-1:]]


def _label(row: Estimate) -> str:
    return one_line(row.label, _LABEL_SIZE, 440)


def _numbers(row: Estimate) -> str:
    if row.text is not None:
        return row.text
    if row.interval is None:
        return figure(row.value)
    ends = " to ".join(map(figure, row.interval))
    return ends if math.isnan(row.value) else f"{figure(row.value)}  ({ends})"
