"""Measuring text and fitting it to a width, in the font that comes with matplotlib."""

import functools
import re
import textwrap
import unicodedata
from pathlib import Path

from pgmkit.plot.scene import INK, SIZE, Anchor, Scene, Text

FAMILY = "DejaVu Sans"
LINE_HEIGHT = 1.25

# Controls, which XML forbids, and the marks that would turn the text after them round.
_UNSHOWABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MAX_CHARACTERS = 2000


def showable(text: object) -> str:
    """With escapes, such as \\t, for what has no glyph. Line breaks stay."""
    return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def width_of(text: str, size: float = SIZE, bold: bool = False) -> float:
    return size * sum(_advance(character, bold) for character in text)


def one_line(text: object, size: float = SIZE, most: float = 220, bold: bool = False) -> str:
    """Shortened in the middle if need be, as similar names tend to differ at an end."""
    whole = showable(text).replace("\n", "↵")
    if width_of(whole[:_MAX_CHARACTERS], size, bold) <= most:
        return whole
    kept = min(len(whole) // 2, int(most / size * 2))
    while width_of(short := f"{whole[:kept]}…{whole[-kept:]}", size, bold) > most and kept > 1:
        kept -= 1
    return short


def paragraph(
    text: object,
    most: float,
    *,
    size: float = SIZE,
    anchor: Anchor = "start",
    colour: str = INK,
    bold: bool = False,
    max_lines: int = 12,
) -> Scene:
    """Text that is broken at spaces to about the width `most`. A single word may be wider."""
    lines = []
    for part in showable(text)[:_MAX_CHARACTERS].split("\n") if text != "" else ():
        needed = width_of(part, size, bold)
        if needed <= most:
            lines.append(part)
        else:
            columns = max(1, int(len(part) * most / needed))
            lines += textwrap.wrap(part, columns, break_long_words=False, break_on_hyphens=False)
    if len(lines) > max_lines:
        lines[max_lines - 1 :] = [" ".join(lines[max_lines - 1 :])]
    lines = [one_line(line, size, max(1.1 * most, 240), bold) for line in lines]
    width, step = max((width_of(line, size, bold) for line in lines), default=0), LINE_HEIGHT * size
    x = {"start": 0, "middle": width / 2, "end": width}[anchor]
    scene = Scene(width, step * len(lines))
    for row, line in enumerate(lines):
        scene.add(Text(x, (row + 0.5) * step, line, size, anchor, colour, bold))
    return scene


def figure(number: float, digits: int = 3) -> str:
    """So many significant digits, without an exponent where that is short."""
    text = f"{number:,.0f}" if 10**digits - 0.5 <= abs(number) < 1e9 else f"{number:z.{digits}g}"
    return text.replace("-", "\N{MINUS SIGN}")


def percentage(share: float) -> str:
    """Only what is certain or impossible reads as such."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{share:.1%}"


@functools.cache
def _advance(character: str, bold: bool) -> float:
    """In ems. A character that the font lacks will come from another, and is given ample room."""
    from matplotlib import font_manager, get_data_path

    file = Path(get_data_path(), "fonts", "ttf", f"DejaVuSans{'-Bold' * bold}.ttf")
    font = font_manager.get_font(file)
    if not font.get_char_index(ord(character)):
        return 0.0 if unicodedata.combining(character) else 1.15
    font.set_size(100, 72)
    # An em is measured too, as some versions of matplotlib stretch fonts sideways for hinting.
    unit = font.load_char(ord("\N{EM QUAD}")).linearHoriAdvance
    return float(font.load_char(ord(character)).linearHoriAdvance / unit)
