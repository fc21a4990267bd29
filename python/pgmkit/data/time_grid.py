"""The regular or calendar grid on which the times of a series lie."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError
from pgmkit.base.wording import listing
from pgmkit.data.table import Reals
from pgmkit.data.times import Time

UNITS = ("month", "plain", "local", "weekday", "twelfth")

# In steps. It admits months that are written as years with three decimals.
_TOLERANCE = 0.02
_TWO_DECIMALS = 0.09  # in months: how far such a year is off when rounded, or even cut
_FIRST_MONDAY = 4  # in days since 1970

Mask = NDArray[np.bool_]
Whole = NDArray[np.int64]


@dataclass(frozen=True)
class TimeGrid:
    """Step k is at `origin + k * spacing`, in one of `UNITS`.

    "plain" is the column's own number. The others count calendar months, days by the clock of the
    time zone, the days from Monday to Friday, and months that are written as rounded years.
    """

    column: str
    time: Time | None
    unit: str
    origin: float
    spacing: float

    @classmethod
    def of(cls, column: str, time: Time | None, times: Reals, follows: Mask) -> "TimeGrid":
        """The grid that most of the rising `times` lie on, with the fewest steps skipped.

        `follows` marks the rows that are of the same sequence as the row before.
        """
        best, least = cls(column, time, "plain", float(times.min()), 1.0), (math.inf, math.inf)
        for unit in units_for(time):
            if unit == "twelfth" and not least[0]:
                continue
            grid = cls(column, time, unit, 0.0, 1.0)
            numbers = grid._numbers(times)[0]
            gaps = np.diff(numbers)[follows[1:]]
            if not (gaps > 0).any():
                continue
            grid = replace(grid, origin=float(numbers.min()), spacing=_usual(gaps[gaps > 0]))
            advances, is_off = grid._advances(times, follows)
            if (faults := (int(is_off.sum()), int(advances.sum()))) < least:
                best, least = grid, faults
        return best

    def steps(self, times: Reals, follows: Mask) -> Whole:
        """Each row's step. Sequences may be out of phase, as weekly visits on different days."""
        advances, is_off = self._advances(times, follows)
        if is_off.any():
            pairs = listing(
                np.flatnonzero(is_off).tolist(),
                show=lambda row: f"from {self.show(times[row - 1])} to {self.show(times[row])}",
                most=4,
            )
            raise DataError(
                f"The times in {self.column!r} must lie on a grid, here with {self}. These are not "
                f"a whole number of steps apart: {pairs}. Correct or round them."
            )
        starts = np.flatnonzero(~follows)
        firsts = (self._numbers(times[starts])[0] - self.origin) / self.spacing
        passed = advances.cumsum()
        shifts = firsts.clip(-(2**52), 2**52).round().astype(np.int64) - passed[starts]
        steps: Whole = passed + shifts[(~follows).cumsum() - 1]
        return steps

    def show(self, number: float) -> str:
        if self.time is None:
            return f"{number:.12g}"
        return self.time.show(float(self._local(np.array([number]))[0]))

    def __str__(self) -> str:
        size, unit = self.spacing, "day" if self.unit in ("plain", "local") else self.unit
        if self.unit == "twelfth":
            unit = "month"
        elif self.time is None:
            return f"a step of {size:.6g}"
        elif not self.time.is_dated:
            unit = "second"
        elif unit == "day" and size < 1:
            size, unit = size * 86_400, "second"
        return f"a step of {size:.6g} {unit}{'s' * (f'{size:.6g}' != '1')}"

    def _advances(self, times: Reals, follows: Mask) -> tuple[Whole, Mask]:
        """The steps from the row before, and whether they are not a positive whole number."""
        numbers, is_off = self._numbers(times)
        with np.errstate(over="ignore"):
            exact = np.diff(numbers, prepend=numbers[:1]).clip(0, 2**40 * self.spacing)
            exact /= self.spacing
        whole = exact.round()
        is_off |= (whole == 0) | (np.abs(exact - whole) > _TOLERANCE)
        return (whole * follows).astype(np.int64), is_off & follows

    def _numbers(self, times: Reals) -> tuple[Reals, Mask]:
        """The times in this unit, and which of them break its calendar."""
        is_off = np.zeros(len(times), np.bool_)
        if self.unit == "plain":
            return times, is_off
        if self.unit == "twelfth":
            twelfths = (12 * times).round()
            is_off = np.abs(12 * times - twelfths) > _TWO_DECIMALS
            return twelfths, is_off | np.r_[False, is_off[:-1]]
        local = self._local(times)
        if self.unit == "local":
            return local, is_off
        if self.unit == "weekday":
            weeks, days = np.divmod(local - _FIRST_MONDAY, 7)
            is_off = days >= 5
            is_off[1:] |= days[:-1] >= 5
            return 5 * weeks + days, is_off
        dates = np.floor(local).astype(np.int64).view("M8[D]")
        months = dates.astype("M8[M]")
        days = (dates - months).astype(float)
        is_last = (dates + 1).astype("M8[M]") > months
        # The last day of a short month stands for any later one.
        change = np.diff(days)
        is_off[1:] = np.where(change > 0, ~is_last[:-1], (change < 0) & ~is_last[1:])
        for ends in (
            np.busday_offset(months.astype("M8[D]"), 0, "forward"),
            np.busday_offset((months + 1).astype("M8[D]") - 1, 0, "backward"),
        ):  # the first weekdays of months, or the last
            is_off[1:] &= (dates != ends)[1:] | (dates != ends)[:-1]
        return months.astype(float), is_off

    def _local(self, times: Reals) -> Reals:
        return times if self.time is None else self.time.local(times)


def units_for(time: Time | None) -> tuple[str, ...]:
    """Those that can count such times. Of two that fit alike, the earlier is taken."""
    if time is None:
        return "plain", "twelfth"
    return UNITS[:-1] if time.is_dated else ("plain",)


def _usual(gaps: Reals) -> float:
    """The commonest gap, up to rounding, and refined on all the gaps that are multiples of it."""
    classes, counts = np.unique((np.log(gaps) / (2 * _TOLERANCE)).round(), return_counts=True)
    near = np.abs(np.log(gaps) / (2 * _TOLERANCE) - classes[counts.argmax()]) <= 0.5
    rough = float(np.median(gaps[near]))
    ratios = gaps / rough
    fits = (np.abs(ratios - ratios.round()) <= _TOLERANCE) & (ratios > 0.5)
    return float(gaps[fits].sum() / ratios[fits].round().sum()) if fits.any() else rough
