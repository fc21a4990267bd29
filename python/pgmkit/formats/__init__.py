"""Model files. Formats deal in a model's parts, so that they need not know the model classes."""

from pgmkit.formats.contents import Contents
from pgmkit.formats.files import read, require_writable, write

__all__ = ["Contents", "read", "require_writable", "write"]
