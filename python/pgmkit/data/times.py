"""Dates, times and durations as numbers.

A date or timestamp counts days from 1970-01-01, in UTC if it has a time zone. A time of day counts
seconds from midnight, and a duration seconds.
"""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

KINDS = ("date", "timestamp", "time of day", "duration")
ZONE_NAME = re.compile(r"[A-Z][A-Za-z_]*(/[A-Za-z0-9_+-]+)*", re.ASCII)

DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1)
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # years 1 and 9999, as far as Python's dates reach
# Every quarter of an hour is still a timetable, if each time recurs. Rules of thumb.
_MAX_CLOCK_TIMES, _ROWS_PER_CLOCK_TIME, _MAX_ROWS = 96, 4, 100_000
_LONGEST = 9e12  # seconds that fit 64 bits as microseconds


@dataclass(frozen=True, slots=True)
class Time:
    """What a column of numbers stands for."""

    kind: str
    zone: str | None = None  # of a timestamp
    day_first: bool | None = None  # if its text was written as 31/12/2024 or 12/31/2024

    def __str__(self) -> str:
        return self.kind if self.zone is None else f"{self.kind} with a time zone"

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "timestamp")

    def agrees_with(self, other: "Time") -> bool:
        """Whether their numbers are on one scale."""
        return (self.is_dated, self.zone is None) == (other.is_dated, other.zone is None)

    def array(self, numbers: NDArray[np.float64]) -> NDArray[Any]:
        """As NumPy's dates or durations, to the microsecond, or for a date the nearest day."""
        if self.is_dated:
            numbers = numbers.clip(_FIRST_DAY, _LAST_DAY)
        else:
            low, high = (-_LONGEST, _LONGEST) if self.kind == "duration" else (0, DAY - 1e-6)
            numbers = numbers.clip(low, high)
        missing = np.isnan(numbers)
        fraction, whole = np.modf(np.where(missing, 0, numbers))
        scale = 1 if self.kind == "date" else 10**6 * (DAY if self.is_dated else 1)
        ticks = whole.astype(np.int64) * scale + (fraction * scale).round().astype(np.int64)
        ticks[missing] = np.iinfo(np.int64).min  # NaT
        return ticks.view({"date": "M8[D]", "timestamp": "M8[us]"}.get(self.kind, "m8[us]"))

    def local(self, days: NDArray[np.float64]) -> NDArray[np.float64]:
        """Timestamps as days by the clock of their own zone."""
        if self.zone in (None, "UTC"):
            return days
        import pyarrow
        from pyarrow import compute

        stamps = pyarrow.array(self.array(days), pyarrow.timestamp("us", self.zone))
        return np.asarray(compute.local_timestamp(stamps).to_numpy().view(np.int64) / (DAY * 1e6))

    def clock_times(self, days: NDArray[np.float64]) -> tuple[int, ...]:
        """The local times of day of timestamps, in seconds, if a few of them recur."""
        seen = days[:: 1 + len(days) // _MAX_ROWS]
        seen = seen[~np.isnan(seen)]
        if self.kind != "timestamp" or not len(seen):
            return ()
        seconds = np.unique((self.local(seen) * DAY).round() % DAY)
        is_few = len(seconds) <= min(_MAX_CLOCK_TIMES, len(seen) / _ROWS_PER_CLOCK_TIME)
        return tuple(map(int, seconds)) if is_few else ()

    def nearest(self, days: NDArray[np.float64], clock_times: Sequence[int]) -> NDArray[np.float64]:
        """The nearest timestamps that have one of those local times of day."""
        allowed = (np.sort(clock_times) + np.array([[-DAY], [0], [DAY]])).ravel()
        for _ in range(2):  # the first move may cross a change of the clocks
            seconds = self.local(days) % 1 * DAY
            wanted = allowed[np.searchsorted((allowed[1:] + allowed[:-1]) / 2, seconds)]
            days = (days * DAY + wanted - seconds).round() / DAY
        return days

    def show(self, number: float) -> str:
        value = self.array(np.array([number]))[0].item()
        return str(value).removesuffix(" 00:00:00")


def zone_name(zone: object) -> str | None:
    """The name in the time zone database, or UTC for a zone that has none."""
    if zone is None:
        return None
    return str(zone) if ZONE_NAME.fullmatch(str(zone)) else "UTC"


def from_array(array: NDArray[Any]) -> tuple[Time, NDArray[np.float64]]:
    """Of NumPy's dates or durations."""
    unit = np.datetime_data(array.dtype)[0]
    if array.dtype.kind == "M" and unit in ("Y", "M", "W", "D", "generic"):
        time, array, scale = Time("date"), array.astype("M8[D]"), 1
    else:
        is_dated = array.dtype.kind == "M"
        unit = unit if unit in ("ms", "us", "ns") else "ns" if unit in ("ps", "fs", "as") else "s"
        time = Time("timestamp" if is_dated else "duration")
        array = array.astype(f"{array.dtype.kind}8[{unit}]", copy=False)
        scale = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit] * (DAY if is_dated else 1)
    whole, rest = np.divmod(array.view(np.int64), scale)  # so that no digit is lost on the way
    return time, np.where(np.isnat(array), np.nan, whole + rest / scale)


def from_object(value: Any) -> tuple[Time, float] | None:
    """None if it is not a date, time or duration of Python, NumPy or pandas."""
    if hasattr(value, "start_time"):  # a pandas period
        value = value.start_time
    if isinstance(value, np.datetime64 | np.timedelta64):
        time, numbers = from_array(np.array([value]))
        return time, float(numbers[0])
    if isinstance(value, datetime.datetime):
        epoch = _EPOCH if value.tzinfo is None else _EPOCH.replace(tzinfo=datetime.UTC)
        since = datetime.datetime.__sub__(value, epoch)
        rest = (since.seconds * 10**6 + since.microseconds) / (DAY * 10**6)
        return Time("timestamp", zone_name(value.tzinfo)), since.days + rest
    if isinstance(value, datetime.date):
        return Time("date"), float((value - _EPOCH.date()).days)
    if isinstance(value, datetime.time):
        seconds: float = 3600 * value.hour + 60 * value.minute + value.second
        return Time("time of day"), seconds + value.microsecond / 10**6
    if isinstance(value, datetime.timedelta):
        seconds = datetime.timedelta.total_seconds(value)
        return Time("duration"), seconds + getattr(value, "nanoseconds", 0) / 10**9
    return None
