"""Warning at the user's own line."""

import contextlib
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from pgmkit.base.errors import DataWarning

_MAX_OF_A_KIND = 5
_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


class _Note(str):
    """A collected warning, which keeps its category until it is issued, in any process."""

    category: type[Warning]


def warn(messages: Iterable[str], category: type[Warning] = DataWarning) -> None:
    """Attribute warnings to the user's own line, however deep inside pgmkit they arise."""
    notes = [_as_note(message, category) for message in messages]
    if (found := _collector.get()) is not None:
        return found.extend(notes)
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    for note in notes:
        warnings.warn(str(note), note.category, stacklevel=level)


def warn_of_some(collected_messages: Iterable[str]) -> None:
    """Issue a few of each category, from the many runs of one job."""
    notes = [_as_note(message, DataWarning) for message in sorted(set(collected_messages))]
    for category in dict.fromkeys(note.category for note in notes):
        alike = [note for note in notes if note.category is category]
        warn(alike[:_MAX_OF_A_KIND])
        if (more := len(alike) - _MAX_OF_A_KIND) > 0:
            warn([f"Further warnings of this category are not shown: {more:,} of them."], category)


def _as_note(message: str, category: type[Warning]) -> _Note:
    if isinstance(message, _Note):
        return message
    note = _Note(message)
    note.category = category
    return note


@contextlib.contextmanager
def collected() -> Iterator[list[str]]:
    """Gather this thread's warnings in a list, instead of issuing them."""
    found: list[str] = []
    token = _collector.set(found)
    try:
        yield found
    finally:
        _collector.reset(token)
