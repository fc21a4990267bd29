"""Warning about data, at the user's own line."""

import os
import sys
import warnings
from collections.abc import Iterable

from pgmkit.errors import DataWarning


def warn(messages: Iterable[str]) -> None:
    """Attribute warnings to the user's own line, however deep inside pgmkit they arise."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=level)
