"""The `draw` method that all results share, and how they appear in a notebook."""

import html
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from pgmkit.base import text_files
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError, TooLarge
from pgmkit.base.extras import MissingExtra, require_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pgmkit.plot.scene import Scene

PicturePath = str | os.PathLike[str] | None

_FORMATS = dict.fromkeys([".svg", ".png", ".pdf"])


class Picture:
    """What `draw` returns. A notebook shows it.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.examples.asia()
        >>> net.dag.draw().svg.startswith("<svg")
        True
    """

    def __init__(self, scene: "Scene") -> None:
        self._scene = scene
        self._figure: Figure | None = None

    @property
    def figure(self) -> "Figure":
        """The picture as a matplotlib figure. Changes to it show in `svg` and in saved files."""
        from pgmkit.plot.painting import as_figure

        self._figure = self._figure or as_figure(self._scene)
        return self._figure

    @property
    def svg(self) -> str:
        """The picture as an <svg> element."""
        return self._content("svg").decode()

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file. If that fails, any file already there is left as it was.

        Args:
            path: A .svg, .png or .pdf file.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.dag.draw().save("asia.svg")
        """
        require_writable(path)
        content = self._content(os.fspath(path).lower().removesuffix(".gz")[-3:])
        with text_files.replacing(path) as stream:
            stream.write(content)

    def _content(self, kind: str) -> bytes:
        if kind == "svg" and self._figure is None:
            from pgmkit.plot.svg import as_svg

            return as_svg(self._scene).encode()
        from pgmkit.plot.painting import as_figure, painted

        return painted(self._figure or as_figure(self._scene), kind)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture of {self._scene.width:.0f} by {self._scene.height:.0f} points>"


def require_writable(path: PicturePath) -> None:
    """Raise now the errors that drawing to `path` would raise after the work."""
    if path is not None:
        text_files.require_writable(path, _FORMATS, "pictures")
    require_extra("plot")


def drawn(path: PicturePath, build: Callable[[], "Scene"]) -> Picture:
    require_writable(path)
    picture = Picture(build())
    if path is not None:
        picture.save(path)
    return picture


def checked_title(title: object, default: str = "") -> str:
    if title is not None and not isinstance(title, str):
        raise OptionError(f"title must be text; got {title!r:.60}")
    return default if title is None else title


class Drawable:
    """A result with a picture. It supplies `_scene`, and overrides `draw` to take more options."""

    __slots__ = ()

    @documented
    def draw(self, path: PicturePath = None, *, title: str | None = None) -> Picture:
        """Draw it as a chart.

        Args:
            {picture.path, title}

        Returns:
            A `Picture`, which a notebook shows.

        Raises:
            {OptionError, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> picture = net.query("lung").draw("lung.svg", title="Lung cancer")
        """
        return drawn(path, lambda: self._scene(title))

    def _scene(self, title: str | None) -> "Scene":
        raise NotImplementedError

    def _fits_inline(self) -> bool:
        """Whether the picture is small and quick enough to appear unasked."""
        return True

    def _repr_svg_(self) -> str | None:
        try:
            return self.draw().svg if self._fits_inline() else None
        except (MissingExtra, TooLarge):
            return None

    def _repr_html_(self) -> str:
        """Notebooks prefer this form, which keeps the summary and any warnings in it."""
        picture = self._repr_svg_() or ""
        return f'<div style="overflow-x:auto">{picture}</div><pre>{html.escape(repr(self))}</pre>'
