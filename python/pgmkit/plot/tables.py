"""The picture of a conditional probability table, whose cells are bars."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit.plot.charts import MAX_ROWS
from pgmkit.plot.frame import framed
from pgmkit.plot.scene import PALE_GREY, SKY, SMALL, Box, Line, Scene, Stroke, Text
from pgmkit.plot.text import one_line, percentage, width_of

_MAX_STATES, _ROW, _BAR = 12, 14, 56


def table_scene(
    family: Sequence[tuple[str, Sequence[object]]], probabilities: NDArray[np.float64], title: str
) -> Scene:
    """`family` has the name and states of each axis: the parents, and then the node."""
    *parents, (_, states) = family
    rows = probabilities.reshape(-1, len(states))
    settings = list(itertools.islice(itertools.product(*(s for _, s in parents)), MAX_ROWS))
    table = Scene(0, _ROW * (len(settings) + 1) + 3)

    def add_column(heading: object, cells: Sequence[object], least: float = 0) -> None:
        top, texts = one_line(heading, SMALL, 120, True), [one_line(c, SMALL, 120) for c in cells]
        table.add(Text(table.width + 3, _ROW / 2, top, SMALL, bold=True))
        for row, text in enumerate(texts, 1):
            table.add(Text(table.width + 3, (row + 0.5) * _ROW + 3, text, SMALL))
        widths = [least, width_of(top, SMALL, True), *(width_of(text, SMALL) for text in texts)]
        table.width += max(widths) + 8

    for (name, _), column in zip(parents, zip(*settings, strict=True), strict=True):
        add_column(name, column)
    for state, shares in zip(states[:_MAX_STATES], rows[:MAX_ROWS].T, strict=False):
        for row, share in enumerate(shares.tolist(), 1):
            track = Box(table.width, row * _ROW + 4, _BAR, _ROW - 2, PALE_GREY)
            table.add(track, track._replace(width=_BAR * share, fill=SKY))
        add_column(state, [*map(percentage, shares.tolist())], _BAR)
    table.add(Line([(0, _ROW), (table.width, _ROW)], Stroke(width=0.8)))
    notes = [
        f"The first {MAX_ROWS} of {len(rows):,} rows." * (len(rows) > MAX_ROWS),
        f"The first {_MAX_STATES} of {len(states):,} states." * (len(states) > _MAX_STATES),
    ]
    return framed(table, title, notes=notes)
