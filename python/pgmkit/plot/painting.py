"""Painting a scene as PNG or PDF, on a matplotlib figure that pyplot never hears of."""

import functools
import io
import math
from typing import Any

from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text as TextArtist
from matplotlib.transforms import Affine2D

from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.plot.locking import LOCK
from pgmkit.plot.scene import WHITE, Box, Line, Scene, Text
from pgmkit.plot.text import FAMILY

_DOTS_PER_INCH = 300
_MAX_PIXELS, _MAX_PIXELS_A_SIDE = 25e6, 30_000
_ALIGNMENTS: dict[str, Any] = {"start": "left", "middle": "center", "end": "right"}


def painted(scene: Scene, kind: str) -> bytes:
    inches, shapes, stream = (scene.width / 72, scene.height / 72), [*scene.shapes()], io.BytesIO()
    dpi = min(
        _DOTS_PER_INCH,
        math.sqrt(_MAX_PIXELS / math.prod(inches)),
        _MAX_PIXELS_A_SIDE / max(inches),
    )
    with LOCK.here():
        letters = {c for _, _, shape in shapes if isinstance(shape, Text) for c in shape.text}
        families = {letter: _family_with(letter) for letter in sorted(letters)}
        lacking = {letter: "\ufffd" for letter, family in families.items() if family is None}
        fonts = list(dict.fromkeys([FAMILY, *filter(None, families.values())]))
        figure = Figure(inches, dpi, facecolor=WHITE, frameon=True, linewidth=0)
        figure.set_layout_engine("none")
        for order, (x, y, shape) in enumerate(shapes):
            if isinstance(shape, Text):
                shown = shape.text.translate(str.maketrans(lacking))
                artist: Any = _text(shape._replace(text=shown), fonts)
            else:
                artist = _patch(shape)
            to_inches = Affine2D().translate(x, y - scene.height).scale(1 / 72, -1 / 72)
            artist.set(transform=to_inches + figure.dpi_scale_trans, zorder=order, path_effects=[])
            figure.add_artist(artist)
        if kind == "png":
            FigureCanvasAgg(figure).print_png(stream)  # type: ignore[no-untyped-call]
        else:
            canvas: Any = FigureCanvasPdf(figure)
            canvas.print_pdf(stream, metadata={"CreationDate": None})
    if lacking:
        text = (
            f"No installed font has {listing(lacking)}, so the {kind.upper()} shows \ufffd there. "
            "Draw to .svg, which keeps the text, or install a font such as Noto Sans."
        )
        warn([text], UserWarning)
    return stream.getvalue()


def _text(text: Text, families: list[str]) -> TextArtist:
    weight = "bold" if text.bold else "normal"
    return TextArtist(
        text.x,
        text.baseline,
        text.text,
        color=text.colour,
        horizontalalignment=_ALIGNMENTS[text.anchor],
        fontproperties=font_manager.FontProperties(
            family=families,
            style="normal",
            variant="normal",
            weight=weight,
            stretch="normal",
            size=text.size,
        ),
        usetex=False,
        parse_math=False,
    )


def _patch(shape: Box | Line) -> PathPatch:
    if isinstance(shape, Box):
        style = BoxStyle.Round(0, shape.radius) if shape.radius else BoxStyle.Square(0)
        path = style(shape.x, shape.y, shape.width, shape.height, 1)
    elif shape.curved:
        path = Path(shape.points, [Path.MOVETO] + [Path.CURVE4] * (len(shape.points) - 1))
    else:
        path = Path(shape.points)
    patch = PathPatch(path, facecolor=shape.fill or "none", linewidth=0, antialiased=True)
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
