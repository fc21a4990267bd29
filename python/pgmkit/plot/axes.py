"""A numeric axis with round ticks."""

import math
from collections.abc import Iterable

from matplotlib.ticker import MaxNLocator


class Axis:
    """Covers the finite ones among `values`, along a `length` in points."""

    def __init__(self, values: Iterable[float], length: float, *, whole: bool = False) -> None:
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        # Ticks cannot be found at the limits of floating point.
        low, high = (
            min(max(end, -1e300), 1e300) * (abs(end) > 1e-250) for end in (min(finite), max(finite))
        )
        if high - low <= 1e-11 * abs(high):
            low, high = low - (low != 0) * (1 + abs(low) / 1e6), high + 1 + abs(high) / 1e6
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
        ticks = [float(tick) for tick in locator.tick_values(low, high)]
        step = ticks[1] - ticks[0]
        self._ticks = [t for t in ticks if low - 0.999 * step < t < high + 0.999 * step]
        self._decimals = max(0, -math.floor(math.log10(step) + 1e-6))
        self.length = length

    def place(self, value: float) -> float:
        """From the low end. What is beyond an end is put at it."""
        low, high = self._ticks[0], self._ticks[-1]
        return self.length * min(1.0, max(0.0, (value - low) / (high - low)))

    def ticks(self) -> list[tuple[float, str]]:
        """The place and label of each."""
        is_plain = self._decimals < 7 and max(map(abs, self._ticks)) < 1e12
        style = f"z,.{self._decimals}f" if is_plain else "z.10g"
        return [
            (self.place(tick), format(tick, style).replace("-", "\N{MINUS SIGN}"))
            for tick in self._ticks
        ]
