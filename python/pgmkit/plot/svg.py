"""Writing a scene as SVG. Unlike matplotlib, this gives nodes tooltips, and is quick."""

from collections.abc import Iterator
from html import escape

from pgmkit.plot.scene import WHITE, Box, Chart, Line, Placed, Scene, Stroke, Text
from pgmkit.plot.text import FAMILY, showable

# The other fonts are narrower than the one that was measured, so text fits in any of them.
_FONTS = f"{FAMILY}, Helvetica, Arial, sans-serif"


def as_svg(scene: Scene) -> str:
    if any(isinstance(shape, Chart) for *_, shape in scene.shapes()):
        from pgmkit.plot.painting import as_figure, painted

        return painted(as_figure(scene), "svg").decode()
    width, height = _number(scene.width), _number(scene.height)
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" role="img">'
    )
    paper = _box(Box(0, 0, scene.width, scene.height, WHITE))
    return "\n".join([start, paper, *_elements(scene, 0, 0), "</svg>\n"])


def _elements(scene: Scene, x: float, y: float) -> Iterator[str]:
    if scene.tooltip:
        yield f"<g><title>{escape(showable(scene.tooltip))}</title>"
    for item in scene.items:
        if isinstance(item, Placed):
            yield from _elements(item.scene, x + item.x, y + item.y)
        elif isinstance(item, Box):
            yield _box(item._replace(x=x + item.x, y=y + item.y))
        elif isinstance(item, Text):
            yield _text(item._replace(x=x + item.x, y=y + item.y))
        elif isinstance(item, Line):
            yield _line(item._replace(points=[(x + a, y + b) for a, b in item.points]))
    if scene.tooltip:
        yield "</g>"


def _box(box: Box) -> str:
    x, y, width, height = map(_number, box[:4])
    corners = f' rx="{_number(box.radius)}"' if box.radius else ""
    paint = _paint(box.fill, box.stroke)
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}"{corners} {paint}/>'


def _line(line: Line) -> str:
    first, *rest = (f"{_number(x)},{_number(y)}" for x, y in line.points)
    steps = f"M{first}{'C' if line.curved else 'L'}{' '.join(rest)}{'Z' if line.fill else ''}"
    return f'<path d="{steps}" {_paint(line.fill, line.stroke)}/>'


def _text(text: Text) -> str:
    details = f' text-anchor="{text.anchor}"' * (text.anchor != "start")
    details += ' font-weight="bold"' * text.bold
    details += ' xml:space="preserve"' * ("  " in f" {text.text} ")
    return (
        f'<text x="{_number(text.x)}" y="{_number(text.baseline)}" font-size="{text.size:g}" '
        f'fill="{text.colour}"{details}>{escape(text.text)}</text>'
    )


def _paint(fill: str | None, stroke: Stroke | None) -> str:
    paint = f'fill="{fill or "none"}"'
    if stroke is not None:
        paint += f' stroke="{stroke.colour}" stroke-width="{_number(stroke.width)}"'
        if stroke.dashes:
            paint += f' stroke-dasharray="{" ".join(map(_number, stroke.dashes))}"'
    return paint


def _number(length: float) -> str:
    return f"{length:.1f}".removesuffix(".0")
