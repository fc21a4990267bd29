"""Placing cut points in one column, and naming the bins between them."""

import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

from pgmkit.data.table import Reals
from pgmkit.data.times import Time

_NUMBER = r"\s*([-+]?(?:inf|Inf|\d+(?:\.\d*)?(?:e[-+]?\d+)?))\s*"
_INTERVAL = re.compile(rf"[(\[]{_NUMBER},{_NUMBER}[)\]]")


class Distribution:
    """A column's distinct values in order, with the weight up to and including each."""

    def __init__(self, values: Reals, weights: Reals | None) -> None:
        is_known = ~np.isnan(values)
        if weights is None:
            self.values, counts = np.unique(values[is_known], return_counts=True)
            self._running = np.cumsum(counts, dtype=np.float64)
        else:
            counted = is_known & (weights > 0)
            self.values, positions = np.unique(values[counted], return_inverse=True)
            self._running = np.cumsum(np.bincount(positions, weights[counted]))

    def quantile_points(self, bins: int) -> list[float]:
        """Cuts that give bins nearly equal weights. Equal values stay together."""
        points, taken, last = [], 0.0, -1
        gaps = len(self.values) - 1
        for left in range(min(bins, gaps + 1), 1, -1):
            # Each bin aims at a share of what is left, so a heavy tie costs no later bin.
            target = taken + (self._running[-1] - taken) / left
            above = int(np.searchsorted(self._running, target))
            nearer_below = above > 0 and 2 * target < self._running[above - 1 : above + 1].sum()
            last = min(max(above - nearer_below, last + 1), gaps - left + 1)
            taken = float(self._running[last])
            points.append(_roundest(*self.values[last : last + 2].tolist()))
        return points

    def uniform_points(self, bins: int) -> list[float]:
        """Cuts that give bins equal widths, rounded only so far that no value changes its bin."""
        lowest, highest = float(self.values[0]), float(self.values[-1])
        width = highest / bins - lowest / bins
        points = set()
        for step in range(1, bins):
            edge = lowest / bins * (bins - step) + highest / bins * step
            # An edge such as 0.3 must not miss the value 0.3 through rounding.
            above = int(np.searchsorted(self.values, edge + width * 1e-9, side="right"))
            if 0 < above < len(self.values):
                low, high = self.values[above - 1 : above + 1].tolist()
                if low < edge - width * 1e-9:
                    low = _roundest(max(low, edge - width / 1e3), min(high, edge + width / 1e3))
                points.add(low)
        return sorted(points)


def bin_labels(points: Sequence[float], time: Time | None = None) -> tuple[str, ...]:
    """Such as "(-inf, 2.5]" and "(2.5, inf)", with every digit of the cut points."""
    shown = [repr(point).removesuffix(".0") for point in points]
    if time is not None and time.is_dated:
        dates = [time.show(math.floor(at) if time.kind == "date" else at) for at in points]
        if len(set(dates)) == len(dates):
            shown = [f"{date} UTC" if time.zone else date for date in dates]
    edges = ["-inf", *shown, "inf"]
    return tuple(
        f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in itertools.pairwise(edges)
    )


def in_order_of_bins(labels: Sequence[object]) -> list[str] | None:
    """If all are intervals that do not overlap, as `bin_labels`, pandas and R write them."""
    bins = []
    for label in labels:
        if not (isinstance(label, str) and (ends := _INTERVAL.fullmatch(label))):
            return None
        bins.append((float(ends[1]), float(ends[2]), label))
    bins.sort()
    edges = [end for low, high, _ in bins for end in (low, high)]
    is_chain = edges == sorted(edges) and all(low < high for low, high, _ in bins)
    return [label for *_, label in bins] if is_chain else None


def _roundest(low: float, high: float) -> float:
    """A number with few digits near the middle of [low, high)."""
    middle = low / 2 + high / 2
    if low < 0 < high and abs(middle) <= high / 4 - low / 4:
        return 0.0
    for digits in range(17):
        point = float(f"{middle:.{digits}e}")
        if low < point < high and abs(point - middle) <= high / 4 - low / 4:
            return point
    return low
