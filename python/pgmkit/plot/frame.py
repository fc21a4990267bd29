"""What surrounds every picture: its margin, title, legend and notes."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pgmkit.plot.scene import (
    SLATE,
    SMALL,
    Box,
    Line,
    Point,
    Scene,
    Shape,
    Stroke,
    dot,
    flowed,
    stacked,
)
from pgmkit.plot.text import paragraph

_MARGIN, _MIN_TEXT_WIDTH = 10, 260


class Key(NamedTuple):
    """An entry of a legend. A box has `fill` and `stroke`; the others have only the stroke."""

    text: str
    symbol: Literal["arrow", "line", "box", "dot"]
    stroke: Stroke | None = None
    fill: str | None = None


def framed(body: Scene, title: str, keys: Iterable[Key] = (), notes: Sequence[str] = ()) -> Scene:
    width = max(body.width, _MIN_TEXT_WIDTH)
    heading = paragraph(title, width, size=11, bold=True)
    legend = flowed(map(_entry, keys), width, (14, 4))
    remarks = stacked([paragraph(note, width, size=SMALL, colour=SLATE) for note in notes], 1)
    footer = stacked([legend, remarks], 6)
    middle = Scene(max(body.width, heading.width, footer.width), body.height)
    middle.place(body, (middle.width - body.width) / 2, 0)
    content = stacked([heading, middle, footer], 10)
    page = Scene(content.width + 2 * _MARGIN, content.height + 2 * _MARGIN)
    page.place(content, _MARGIN, _MARGIN)
    return page


def arrowhead(base: Point, tip: Point, stroke: Stroke) -> Line:
    (x, y), length = base, math.dist(base, tip) or 1
    reach = (2.3 + 0.7 * stroke.width) / length
    across, down = (y - tip[1]) * reach, (tip[0] - x) * reach
    return Line([tip, (x + across, y + down), (x - across, y - down)], None, fill=stroke.colour)


def _entry(key: Key) -> Scene:
    stroke = key.stroke or Stroke()
    symbols: dict[str, tuple[float, list[Shape]]] = {
        "arrow": (24, [Line([(0, 5), (17, 5)], stroke), arrowhead((17, 5), (24, 5), stroke)]),
        "line": (24, [Line([(0, 5), (24, 5)], stroke)]),
        "box": (14, [Box(0, 1, 14, 8, key.fill, key.stroke, 1.5)]),
        "dot": (6, [dot(3, 5, stroke.colour)]),
    }
    width, shapes = symbols[key.symbol]
    words = paragraph(key.text, _MIN_TEXT_WIDTH, size=SMALL)
    entry = Scene(width + 5 + words.width, words.height, [*shapes])
    entry.place(words, width + 5, 0)
    return entry
