"""The errors and warnings that pgmkit raises."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any


class Error(Exception):
    """The base of every pgmkit error."""


class OptionError(Error, ValueError):
    """An argument is not one of those allowed, such as an unknown node or a graph with a cycle."""


class DataError(Error, ValueError):
    """A table cannot be used as it is."""


class KnowledgeError(Error, ValueError):
    """Prior knowledge contradicts itself or does not fit the data."""


class FormatError(Error, ValueError):
    """A model file is damaged, or a model cannot be written in the format asked for."""


class ImpossibleEvidence(Error, ValueError):
    """The evidence has probability zero."""


class Unidentified(Error):
    """The data cannot tell the answer to a causal question.

    Either it differs among the equivalent networks, and `arcs` are the directions at issue; or a
    common cause is unobserved, and `arcs` is empty.
    """

    def __init__(self, message: str, arcs: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(message)
        self.arcs = tuple(arcs)


class TooLarge(Error):
    """A job passes a limit of size, memory or time. It is raised before the memory is taken."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a long call. `result` is the best that it had found, or None."""

    def __init__(self, result: Any) -> None:
        super().__init__("interrupted; the best result so far is in .result")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


@contextlib.contextmanager
def nothing_found_yet() -> Iterator[None]:
    """Makes Ctrl-C an `Interrupted` without a result."""
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(None) from None


class DataWarning(UserWarning):
    """pgmkit made a decision about a table that its owner should know of."""


class InferenceWarning(UserWarning):
    """An answer is approximate, or rests on something that its reader should know of."""
