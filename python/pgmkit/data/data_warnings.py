"""Noticing values that are probably not meant as they stand, and telling the user."""

import enum
import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.wording import listing
from pgmkit.data.identifiers import sample_of
from pgmkit.data.interpret import MAX_GUESSED_STATES
from pgmkit.data.table import RawColumn, Unreadable
from pgmkit.data.values import State, parse_number

# -9, 99, -999, 999.9, 9998 and the like, as surveys and instruments write a missing value.
_CODE = re.compile(r"-9|-?9+[789](\.9+)?|-?8{3,}|-?7{3,}")
# Without decimals, digits in threes between spaces or points may as well be telephone numbers.
_THOUSANDS = r"\d{1,3}((,\d{3})+(\.\d+)?|([.'\s]\d{3})+,\d+|(['\s]\d{3})+\.\d+)"
_GROUPED = re.compile(rf"[+\u2212-]?{_THOUSANDS}")
_FORMATTED = re.compile(rf"[+\u2212-]?({_THOUSANDS}|[$€£¥]\s?\d[\d.,]*|\d[\d.,]*\s?[%$€£¥])")


class Finding(enum.Enum):
    """Each is one warning, which lists where it applies."""

    IDENTIFIER = (
        "Left out {}: values that seldom or never recur are identifiers or free text. To keep such "
        "a column, name it in types=."
    )
    GROUPS = (
        "Left out {}, which seems to identify groups of rows, such as a patient's visits. To allow "
        "for their resemblance, name it in groups=. To keep it as a column, name it in types=."
    )
    EMPTY = "Left out {}, as no row has a value there."
    MISSING_LIKE = (
        "Kept as labels: {}. List those that mark missing values in missing=, or pass missing=[] "
        "if none does."
    )
    SUSPECT_CODE = (
        "Kept as numbers, though they look like codes for missing values: {}. List those that are "
        "in Dataset(missing=...), or pass missing=[] if none is."
    )
    BARE_NA = "Took NA for a missing value among the text of {}. If it is a state, pass missing=[]."
    ALIKE = (
        "Kept as different states: {}. If they mean the same, spell them alike; if not, name the "
        "column in types=."
    )
    MADE_TEXT = (
        "Made all values text, since {}. Correct any that is a mistake, or confirm the labels by "
        "listing them in states=."
    )
    MADE_NUMBERS = (
        "Read as continuous, though stored as text: {}. To confirm or change that, name the column "
        "in types=."
    )


class Findings(defaultdict[Finding, list[str]]):
    def __init__(self) -> None:
        super().__init__(list)

    def warnings(self) -> list[str]:
        return [kind.value.format(listing(self[kind], show=str)) for kind in Finding if self[kind]]


def suspect_codes(numbers: NDArray[Any], ends: tuple[float, float] | None) -> list[str]:
    """The extremes that look like codes and lie far out, or are negative where no other is."""
    low, high = ends or (float(numbers.min()), float(numbers.max()))
    if not (_CODE.fullmatch(f"{low:.7g}") or _CODE.fullmatch(f"{high:.7g}")):
        return []
    rest, codes = np.unique(numbers[~np.isnan(numbers)]).tolist(), []
    for end in (0, -1):
        while rest and _CODE.fullmatch(f"{rest[end]:.7g}"):
            codes.append(rest.pop(end))
    if len(rest) < 2:
        return []
    low, high = rest[0], rest[-1]
    far = [x for x in codes if x < 0 <= low or not 2 * low - high <= x <= 2 * high - low]
    return [f"{code:.7g}" for code in far]


def refuse_formatted_numbers(column: RawColumn) -> None:
    """Such measurements would otherwise become a great many states, or pass for identifiers."""
    pattern = _FORMATTED if len(column.values) > MAX_GUESSED_STATES else _GROUPED  # 5% is a label
    sample = [value.strip() for value in sample_of(column) if isinstance(value, str)]
    if not any(text[-1:].isdigit() or text[:1].isdigit() for text in sample):
        return
    # A lone comma may mark decimals, which is judged where a file's cells are parsed.
    others = [text for text in sample if parse_number(text.replace(",", ".")) is None]
    formatted = [text for text in others if pattern.fullmatch(text)]
    if 2 * len(formatted) > len(others):
        row, _ = column.first_of([str(value).strip() == formatted[0] for value in column.values])
        raise Unreadable(
            f"has numbers with signs or marked thousands, such as {formatted[0]!r} in row {row:,}. "
            "Save them as plain numbers or, if they are labels, declare the column 'categorical' "
            "in types="
        )


def spell_measurements(values: list[State]) -> bool:
    """Whether there are many values, and all are texts that spell numbers, some with a fraction."""
    if len(values) <= MAX_GUESSED_STATES:
        return False
    kinds = {type(parse_number(str(value).strip())) for value in values}
    return float in kinds and type(None) not in kinds
