"""The picture of a model check: P-P plots for each column, and the pairs' correlations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.plot.charts import Estimate, estimate_chart, panels
from pgmkit.plot.frame import Key, framed
from pgmkit.plot.scene import (
    BLUE,
    GREY,
    RULE,
    SMALL,
    VERMILION,
    Box,
    Line,
    Scene,
    Stroke,
    Text,
    flowed,
)
from pgmkit.plot.text import one_line

_SIDE, _TOP, _ACROSS, _GAP = 72, 14, 6, 12
_DASHES = {"distribution": (), "calibration": (3.0, 2.0)}
_READING = (
    "Each square plots the share of the rows (up) against the model's probability (across), from 0 "
    "to 1. A model that fits follows the diagonal."
)


class Curve(NamedTuple):
    check: str
    points: NDArray[np.float64]  # the model's probabilities, and the rows' shares
    is_problem: bool


class Pair(NamedTuple):
    label: str
    rows: float
    model: float
    is_problem: bool


def check_scene(
    columns: Mapping[str, Sequence[Curve]], pairs: Sequence[Pair], title: str, notes: Sequence[str]
) -> Scene:
    squares = [_square(name, curves) for name, curves in columns.items()]
    charts = [flowed(squares, _ACROSS * (_SIDE + _GAP), (_GAP, _GAP))]
    keys = [
        Key("a column's distribution", "line", Stroke(BLUE, 1.3)),
        Key(
            "its calibration, given its parents", "line", Stroke(BLUE, 1.3, _DASHES["calibration"])
        ),
        Key("a problem", "line", Stroke(VERMILION, 1.3)),
    ]
    if pairs:
        rows = [
            estimate
            for pair in pairs
            for estimate in (
                Estimate(pair.label, round(pair.rows, 2), colour=_colour(pair.is_problem)),
                Estimate("", round(pair.model, 2), colour=GREY),
            )
        ]
        charts.append(estimate_chart(rows, "the correlation that differs most", reference=0))
        keys.append(Key("the model's correlation, below the rows'", "dot", Stroke(GREY)))
    return framed(panels(charts), title, keys, [_READING, *notes])


def _colour(is_problem: bool) -> str:
    return VERMILION if is_problem else BLUE


def _square(name: str, curves: Sequence[Curve]) -> Scene:
    square = Scene(_SIDE, _TOP + _SIDE)
    square.add(
        Text(_SIDE / 2, 5, one_line(name, SMALL, _SIDE + _GAP / 2), SMALL, "middle"),
        Box(0, _TOP, _SIDE, _SIDE, stroke=Stroke(GREY, 0.6)),
        Line([(0, _TOP + _SIDE), (_SIDE, _TOP)], Stroke(RULE, 2.5)),
    )
    for check, points, is_problem in curves:
        path = [(x * _SIDE, _TOP + (1 - y) * _SIDE) for x, y in points.T.tolist()]
        square.add(Line(path, Stroke(_colour(is_problem), 1.1, _DASHES[check])))
    return square
