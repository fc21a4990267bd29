"""Pictures. This package knows shapes and text; each kind of result says what to draw of itself.

Only `Drawable` is imported with pgmkit. The other modules wait for the first picture.
"""

from pgmkit.plot.drawable import (
    Drawable,
    Picture,
    PicturePath,
    checked_title,
    drawn,
    require_writable,
)

__all__ = ["Drawable", "Picture", "PicturePath", "checked_title", "drawn", "require_writable"]
