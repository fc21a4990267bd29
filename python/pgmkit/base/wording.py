"""Phrases that messages and summaries share."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def listing(items: Iterable[Any], *, most: int = 12, show: Callable[[Any], str] = repr) -> str:
    """The first few items, for a message."""
    everything = list(items)
    shown = ", ".join(map(show, everything[:most]))
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(grid: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """A line for each row, with its cells in columns."""
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return [indent + "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in grid]


def suggestion(name: object, known: Iterable[str]) -> str:
    """A hint to append to a message about an unknown name; empty if nothing is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" (did you mean {by_folded[close[0]]!r}?)" if close else ""
