"""A scene as a matplotlib figure that pyplot never hears of, and that figure as a file."""

import contextlib
import functools
import io
import math
import re
import warnings
from collections.abc import Iterator
from typing import Any

from matplotlib import font_manager, rcParams, style
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text as TextArtist
from matplotlib.transforms import Affine2D

from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.plot.locking import LOCK
from pgmkit.plot.scene import INK, RULE, SLATE, SMALL, Box, Chart, Line, Scene, Text
from pgmkit.plot.text import FAMILY

_DOTS_PER_INCH = 300
_MAX_PIXELS, _MAX_PIXELS_A_SIDE = 25e6, 30_000
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_NO_METADATA = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
}
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(["axes.spines.left", "axes.spines.right", "axes.spines.top"], False),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], SLATE),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], SMALL),
    **dict.fromkeys(["axes.labelsize", "axes.titlesize"], 9),
    **dict.fromkeys(["axes.grid", "axes.axisbelow"], True),
    "axes.formatter.limits": (-5, 9),
    "axes.formatter.useoffset": False,
    "font.sans-serif": [FAMILY, "Helvetica", "Arial"],
    "grid.color": RULE,
    "svg.fonttype": "none",
    "text.color": INK,
    "text.parse_math": False,
}


@contextlib.contextmanager
def _our_style() -> Iterator[None]:
    with (
        LOCK.here(),
        style.context(["default", _STYLE, {"pdf.fonttype": rcParams["pdf.fonttype"]}]),
    ):
        yield


def as_figure(scene: Scene) -> Figure:
    with _our_style():
        figure = Figure((scene.width / 72, scene.height / 72))
        for x, y, shape in scene.shapes():
            place = Affine2D().translate(x, y - scene.height)
            place.scale(1 / scene.width, -1 / scene.height)
            if isinstance(shape, Chart):
                left, bottom = place.transform((shape.x, shape.y + shape.height))
                size = shape.width / scene.width, shape.height / scene.height
                axes = figure.add_axes((left, bottom, *size), zorder=1)
                axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
                shape.fill(axes)
            else:
                artist = _text(shape) if isinstance(shape, Text) else _patch(shape)
                artist.set(transform=place + figure.transFigure, zorder=1)
                figure.add_artist(artist)
        for text in figure.findobj(TextArtist):
            others = {_family_with(letter) or FAMILY for letter in {*text.get_text()} - {"\n"}} - {
                FAMILY
            }
            text.set_fontfamily(["sans-serif", *sorted(others)])
    return figure


def painted(figure: Figure, kind: str) -> bytes:
    inches, stream = figure.get_size_inches(), io.BytesIO()
    dpi = min(
        _DOTS_PER_INCH,
        math.sqrt(_MAX_PIXELS / math.prod(inches)),
        _MAX_PIXELS_A_SIDE / max(inches),
    )
    with _our_style(), warnings.catch_warnings():
        # An SVG leaves such letters to the viewer's fonts. The other formats get one warning.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        texts = "".join(text.get_text() for text in figure.findobj(TextArtist))
        lacking = [letter for letter in sorted({*texts} - {"\n"}) if not _family_with(letter)]
        rcParams["svg.hashsalt"] = texts  # so that ids repeat, yet differ between a page's charts
        figure.savefig(stream, format=kind, dpi=dpi, metadata=_NO_METADATA.get(kind))
    if kind == "svg":  # without what would clash inside a page
        return re.sub(
            rb'(?s)^.*?(?=<svg)|(?<=<g) id="[\w.]+"|<style.*?</style>', b"", stream.getvalue()
        )
    if lacking:
        text = (
            f"No installed font has {listing(lacking)}, so the {kind.upper()} shows a box there. "
            "Draw to .svg, which keeps the text, or install a font such as Noto Sans."
        )
        warn([text], UserWarning)
    return stream.getvalue()


def _text(text: Text) -> TextArtist:
    font: dict[str, Any] = {"size": text.size, "weight": "bold" if text.bold else "normal"}
    return TextArtist(
        text.x, text.baseline, text.text, color=text.colour, ha=_ALIGNMENTS[text.anchor], **font
    )


def _patch(shape: Box | Line) -> PathPatch:
    if isinstance(shape, Box):
        outline = BoxStyle.Round(0, shape.radius) if shape.radius else BoxStyle.Square(0)
        path = outline(shape.x, shape.y, shape.width, shape.height, 1)
    elif shape.curved:
        path = Path(shape.points, [Path.MOVETO] + [Path.CURVE4] * (len(shape.points) - 1))
    else:
        path = Path(shape.points)
    patch = PathPatch(path, facecolor=shape.fill or "none", linewidth=0)
    if (stroke := shape.stroke) is not None:
        patch.set(edgecolor=stroke.colour, linewidth=stroke.width)
        if stroke.dashes:  # matplotlib measures them in widths of the line
            patch.set_linestyle((0, [dash / stroke.width for dash in stroke.dashes]))
    return patch


@functools.cache
def _family_with(letter: str) -> str | None:
    """The name of an installed font that can show it, and ours if that can."""
    upright = [
        entry
        for entry in font_manager.fontManager.ttflist
        # Last Resort has a placeholder for every letter.
        if entry.style == "normal" and entry.weight == 400 and "Last Resort" not in entry.name
    ]
    for entry in sorted(upright, key=lambda entry: (entry.name != FAMILY, entry.name)):
        try:
            if font_manager.get_font(entry.fname).get_char_index(ord(letter)):
                return entry.name
        except OSError:  # it was removed after matplotlib made its list
            continue
    return None
