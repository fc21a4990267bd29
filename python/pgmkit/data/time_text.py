"""Reading columns of dates, times and durations that come as text or as Python's objects."""

import datetime
import re
from dataclasses import replace
from typing import Any

import numpy as np

from pgmkit.data.interpret import MAX_GUESSED_STATES, Spelling, StrayText, labels
from pgmkit.data.table import Numbers, RawColumn, Unreadable
from pgmkit.data.times import Time, from_object

Reading = tuple[Time, float]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_CLOCK = (
    r"(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap]m))?"
)
_THEN = rf"(?:(?:t|,? ){_CLOCK} ?(?P<zone>z|utc|[+-]\d\d(?::?\d\d)?)?)?"
_DATES = [
    re.compile(date + _THEN, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{4})",
        rf"(?P<day>\d\d?)[- ]{_NAME}[- ](?P<year>\d{{4}})",
        rf"{_NAME} (?P<day>\d\d?),? (?P<year>\d{{4}})",
        r"(?P<year>\d{4})-(?P<month>\d\d)",
    )
]
_SPANS = [
    re.compile(rf"(?:(?P<days>-?\d+) days?,? \+?)?{_CLOCK}|(?P<only_days>-?\d+) days?", re.ASCII),
    re.compile(
        r"(?P<sign>-?)p(?=.*\d)(?:(?P<days>\d+)d)?"
        r"(?:t(?:(?P<hours>\d+)h)?(?:(?P<minutes>\d+)m)?(?:(?P<seconds>\d+(?:\.\d+)?)s)?)?",
        re.ASCII,
    ),
]
# As likely a season, a ratio or the name of a treatment, unless there are many.
_DOUBTFUL = re.compile(r"\d+[-:]\d+|\d+ days?|p\d+d", re.IGNORECASE)
_SAMPLE = 9  # distinct values, most of which must be times before all are tried


def looks_like_times(column: RawColumn, spelling: Spelling) -> bool:
    spread = column.values[:: 1 + len(column.values) // _SAMPLE]
    kept = labels(column, spread, spelling)
    sample = [
        value
        for value, label in zip(spread, kept, strict=True)
        if isinstance(label, str) and label not in spelling.tokens
    ]
    if len(column.values) <= MAX_GUESSED_STATES:
        is_doubtful = [isinstance(value, str) and _DOUBTFUL.fullmatch(value) for value in sample]
        if any(is_doubtful):
            return False
    found = [read_time(value, True) or read_time(value, False) for value in sample]
    if 2 * found.count(None) >= len(found):
        return False
    # Other things are written with colons too, so text such as 10:30 must fill the column.
    return any(reading and reading[0].is_dated for reading in found) or all(
        label is None or label in spelling.tokens or read_time(value, None)
        for value, label in zip(column.values, labels(column, column.values, spelling), strict=True)
    )


def read_times(column: RawColumn, spelling: Spelling, known: Time | None = None) -> Numbers:
    """`known` is what a model's own column held. Plain numbers are then taken to be in its unit.

    Not so for dates in a file, as a spreadsheet's numbers count from another day.
    """
    unit = None if column.separator and known and known.is_dated else known
    kept = labels(column, column.values, spelling)
    is_filled = [label is not None and label not in spelling.tokens for label in kept]
    day_first = _is_day_first(column, known)
    found = [
        read_time(value, day_first, unit) if filled else None
        for value, filled in zip(column.values, is_filled, strict=True)
    ]
    readings = [reading for reading in found if reading is not None]
    kinds = {time.kind: time for time, _ in reversed(readings)}
    time = known or kinds.get("timestamp") or kinds.get("duration") or readings[0][0]
    stray = [
        filled and (reading is None or not reading[0].agrees_with(time))
        for reading, filled in zip(found, is_filled, strict=True)
    ]
    if any(stray):
        row, index = column.first_of(stray)
        finding = f"has {kept[index]!r:.60} in row {row:,}, which is not a {time}"
        raise StrayText(finding) if known is None else Unreadable(finding)
    numbers = np.array([np.nan if reading is None else reading[1] for reading in found])
    return Numbers(numbers[column.codes], lambda: column, time=replace(time, day_first=day_first))


def read_time(value: Any, day_first: bool | None, known: Time | None = None) -> Reading | None:
    """None if it is no time, or if it is open which of its numbers is the day."""
    if not isinstance(value, str):
        found = from_object(value)
    elif (text := value.strip().lower())[-1:].isalnum():
        found = _date(text, day_first) or _span(text)
    else:
        found = None
    if found is None and known is not None and not isinstance(value, bool | np.bool_):
        try:
            return known, float(value)
        except (TypeError, ValueError, OverflowError):
            return None
    return found


def _is_day_first(column: RawColumn, known: Time | None) -> bool | None:
    """Whether dates such as 01/02/2024 have the day first. One above the twelfth settles it."""
    matches = [isinstance(v, str) and _DATES[2].fullmatch(v.strip().lower()) for v in column.values]
    pairs = [(int(match["first"]), int(match["second"])) if match else (0, 0) for match in matches]
    for first, second in pairs:
        if max(first, second) > 12:
            return first > 12
    if known is not None and known.day_first is not None:
        return known.day_first
    if any(is_open := [first != second for first, second in pairs]):
        row, index = column.first_of(is_open)
        raise Unreadable(
            f"has {column.values[index]!r} in row {row:,}, where the day or the month may come "
            "first. Write its dates year first, as 2024-12-31"
        )
    return None


def _date(text: str, day_first: bool | None) -> Reading | None:
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if match is None:
        return None
    parts = match.groupdict()
    day, month = parts.get("day", 1), parts.get("month")
    if "first" in parts:
        day, month = int(parts["first"]), int(parts["second"])
        if day_first is None and day != month and max(day, month) <= 12:
            return None
        if day_first is False or (day_first is None and month > 12):
            day, month = month, day
    try:
        month = _MONTHS.index(parts["name"]) + 1 if month is None else int(month)
        date = datetime.date(int(parts["year"]), month, int(day))
        if parts["hours"] is None:
            return from_object(date)
        offset = (parts["zone"] or "").replace("utc", "z").upper()
        midnight = datetime.datetime.fromisoformat(f"{date}T00:00{offset}")
        return from_object(midnight + datetime.timedelta(seconds=_seconds(parts)))
    except (ValueError, OverflowError):
        return None


def _span(text: str) -> Reading | None:
    match = _SPANS[0].fullmatch(text) or _SPANS[1].fullmatch(text)
    if match is None:
        return None
    parts = match.groupdict()
    days = parts["days"] or parts.get("only_days")
    seconds = _seconds(parts) + 86_400 * float(days or 0)
    is_clock = days is None and "sign" not in parts and seconds < 86_400
    return Time("time of day" if is_clock else "duration"), seconds * (
        -1 if parts.get("sign") else 1
    )


def _seconds(parts: dict[str, Any]) -> float:
    hours = float(parts["hours"] or 0)
    if parts.get("half"):
        hours = hours % 12 + 12 * (parts["half"] == "pm")
    return 3600 * hours + 60 * float(parts["minutes"] or 0) + float(parts["seconds"] or 0)
