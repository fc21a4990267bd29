"""Telling the user how a long call is going."""

import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from pgmkit.base.errors import OptionError
from pgmkit.base.options import real_number

_QUIET_SECONDS = 1.0

# A fork waits for a bar to be drawn, or the child would inherit tqdm's own lock, held for ever.
_drawing = threading.RLock()
os.register_at_fork(
    before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release
)


@dataclass(frozen=True)
class Progress:
    """What a `progress=` callback receives."""

    seconds: float
    """Since the call began."""
    score: float | None
    """The best so far, in a search."""
    fraction: float | None
    """Of the work that is done, where that is known."""


ProgressOption = bool | Callable[[Progress], object] | None


class Reporter:
    """Passes a call's progress to the user's callback, or to a bar once the call is slow."""

    def __init__(self, progress: ProgressOption, time_limit: float | None) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise OptionError(f"progress must be None, True, False or a function; got {progress!r}")
        self._progress = progress
        self._time_limit = (
            None if time_limit is None else real_number("time_limit", time_limit, allow_zero=True)
        )
        self._start = time.monotonic()
        self._bar: Any = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def seconds_left(self) -> float | None:
        return None if self._time_limit is None else max(0.0, self._time_limit - self.seconds)

    def __call__(self, score: float | None, fraction: float | None) -> None:
        if self._time_limit:
            fraction = max(fraction or 0.0, min(1.0, self.seconds / self._time_limit))
        if callable(self._progress):
            self._progress(Progress(self.seconds, score, fraction))
        elif self.seconds >= _QUIET_SECONDS and self._wants_bar():
            with _drawing:
                self._draw(score, fraction)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            with _drawing:
                self._bar.close()

    def _wants_bar(self) -> bool:
        if self._progress is not None:
            return bool(self._progress)
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    def _draw(self, score: float | None, fraction: float | None) -> None:
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=1.0, leave=False, bar_format="{desc}")
        self._bar.bar_format = "{desc}" if fraction is None else "{desc} {percentage:3.0f}%|{bar}|"
        self._bar.n = fraction or 0.0
        best = "" if score is None else f", best score {score:,.1f}"
        self._bar.set_description_str(f"{self.seconds:.0f} s{best}")
