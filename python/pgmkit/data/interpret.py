"""Giving a column's values one type, and finding its missing values."""

import decimal
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pgmkit.data.table import RawColumn, Unreadable
from pgmkit.data.values import State, identity, is_mixed, meaning, parse_number, parse_truth, plain

# Whole numbers with more distinct values are not guessed to be states. A round figure, which rating
# scales and months stay below.
MAX_GUESSED_STATES = 20
MISSING_TOKENS = frozenset(["NA", "N/A", "n/a", "#N/A", "?", "null", "NULL", ".", "NaN", "nan"])

_MIN_STEPS = 10_000  # of a float's last place that a column must span, if rounding merged values
_CODE = re.compile(r"[+\u2212-]?[0-9]+")
_PADDED = re.compile(r"0[0-9]+")  # which shows that a column holds codes
_GROUPED = re.compile(r"[+\u2212-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True, slots=True)
class Spelling:
    """How a column's values are written."""

    missing: frozenset[tuple[bool, State]] = frozenset()  # the identities of the codes' meanings
    decimal: str | None = None
    tokens: frozenset[str] = MISSING_TOKENS  # which are missing too, where text is not expected

    @classmethod
    def of(cls, codes: Iterable[State], decimal: str | None = None, *, only: bool = False) -> Self:
        """With `only`, the codes replace the usual tokens."""
        missing = frozenset(identity(meaning(code, decimal)) for code in codes)
        return cls(missing, decimal, frozenset() if only else MISSING_TOKENS)

    @property
    def codes(self) -> tuple[State, ...]:
        return tuple(sorted((code for _, code in self.missing), key=repr))

    def is_missing(self, value: State) -> bool:
        return identity(meaning(value, self.decimal)) in self.missing


class StrayText(Unreadable):
    """A column would be numbers, times or truth values, but for some of its rows."""

    def __init__(self, finding: str) -> None:
        super().__init__(
            f"{finding}. If that marks a missing value, list it in missing=. If not, correct it "
            "or, to take all the values as labels, declare the column 'categorical' in types="
        )
        self.finding = finding


def interpret(column: RawColumn, spelling: Spelling, *, declared: bool) -> list[State | None]:
    """One entry for each of `column.values`: None if missing, and otherwise all of one kind.

    A column `declared` categorical may mix text and numbers; they all become text.
    """
    values = labels(column, column.values, spelling)
    if column.separator is not None:
        return _parse_cells(column, values, spelling, declared)
    if is_mixed(values):
        if declared:
            return [None if value is None else str(value) for value in values]
        values = [None if value in spelling.tokens else value for value in values]
        if is_mixed(values):
            raise _mixed_types(column, values)
    if not declared and str in map(type, values):
        return _measurements_as_text(column, values, spelling)
    return values


def labels(column: RawColumn, values: Sequence[Any], spelling: Spelling) -> list[State | None]:
    """Plain values, with None for those that are missing in a column of any type."""
    if column.separator is not None and not spelling.tokens:
        values = ["NA" if value is None else value for value in values]
    kinds = set(map(type, values))
    if not spelling.missing and (
        kinds <= {int, bool} or (kinds == {str} and all(map(str.strip, values)))
    ):
        return list(values)
    result = [
        (value if value.strip() else None) if isinstance(value, str) else value
        for value in map(plain, values)
    ]
    if kinds - {type(None)} == {decimal.Decimal}:
        require_resolution(result, len(set(values) - {None}))
    if spelling.missing:
        return [None if value is None or spelling.is_missing(value) else value for value in result]
    return result


def require_resolution(numbers: Iterable[Any], distinct: int) -> None:
    """Refuse numbers that were `distinct` until they became floats, and differ by little more."""
    kept = sorted({number for number in numbers if number is not None and number == number})
    if 0 < len(kept) < distinct and kept[-1] - kept[0] < _MIN_STEPS * math.ulp(kept[-1]):
        raise Unreadable(
            "has values that differ only beyond their first 15 digits, which is more than a "
            "floating-point number holds. Subtract the smallest from all of them"
        )


def decimal_mark(column: RawColumn, spelling: Spelling) -> str:
    """The mark that a column's numbers use. Refuses to guess whether 1,234 is above a thousand."""
    if spelling.decimal is not None or column.separator is None:
        return spelling.decimal or "."
    for mark in ",.":
        marked = [
            cell
            for cell in column.values
            if cell and mark in cell and parse_number(cell, mark) is not None
        ]
        if not marked:
            continue
        if all(could_be_thousands(cell, mark, column.separator) for cell in marked):
            row, _ = column.first_of([cell == marked[0] for cell in column.values])
            raise Unreadable(
                f"has {marked[0]!r} in row {row:,}, where {mark!r} could mark decimals or "
                f"thousands. Pass decimal={mark!r} for decimals; otherwise remove the marks"
            )
        return mark
    return "."


def could_be_thousands(cell: str, mark: str, separator: str) -> bool:
    return (mark == "," or separator == ";") and _GROUPED.fullmatch(cell) is not None


def looks_continuous(numbers: Sequence[State | None]) -> bool:
    distinct = set(numbers) - {None}
    return len(distinct) > MAX_GUESSED_STATES or any(type(number) is float for number in distinct)


def _parse_cells(
    column: RawColumn, cells: list[Any], spelling: Spelling, declared: bool
) -> list[State | None]:
    filled = [None if cell in spelling.tokens else cell for cell in cells]
    truths: list[State | None] = [cell and parse_truth(cell) for cell in filled]
    if truths.count(None) == filled.count(None) < len(filled):
        return truths

    try:
        mark = decimal_mark(column, spelling)
    except Unreadable:
        if declared:
            return cells
        raise
    numbers: list[State | None] = [cell and parse_number(cell, mark) for cell in filled]
    if numbers.count(None) == len(numbers):
        return cells
    stray = [
        cell is not None and number is None for cell, number in zip(filled, numbers, strict=True)
    ]
    if not any(stray):
        # As labels, 1.1 and 1.10 are different versions or sections.
        return filled if declared and len(set(numbers)) < len(set(filled)) else numbers
    if all(_CODE.fullmatch(cell) for cell in filled if cell):
        return filled
    if not declared:
        _refuse_stray_text(column, numbers, stray)
    return cells


def _measurements_as_text(
    column: RawColumn, texts: list[Any], spelling: Spelling
) -> list[State | None]:
    """One stray word makes pandas read a whole column of measurements as text."""
    if all(text is None or text[0].isalpha() for text in texts):
        return texts
    numbers = [text and parse_number(text.strip()) for text in texts]
    if not looks_continuous(numbers):
        return texts
    filled = [None if text in spelling.tokens else text for text in texts]
    stray = [
        text is not None and number is None and not _CODE.fullmatch(text)
        for text, number in zip(filled, numbers, strict=True)
    ]
    if any(stray):
        _refuse_stray_text(column, numbers, stray)
        return texts
    is_complete = numbers.count(None) == filled.count(None)
    return numbers if is_complete and filled != texts else filled


def _refuse_stray_text(
    column: RawColumn, numbers: Sequence[State | None], stray: list[bool]
) -> None:
    if any(isinstance(text, str) and _PADDED.fullmatch(text) for text in column.values):
        return
    is_number = [number is not None for number in numbers]
    is_one_mark = stray.count(True) == 1 and sum(is_number) > MAX_GUESSED_STATES
    if is_one_mark or column.rows_with(is_number).sum() > column.rows_with(stray).sum():
        row, index = column.first_of(stray)
        text = column.values[index] or "NA"
        raise StrayText(f"is mostly numbers, but has {text!r} in row {row:,}")


def _mixed_types(column: RawColumn, values: list[State | None]) -> Unreadable:
    kinds = [int if type(value) is float else type(value) for value in values]
    examples = sorted(
        column.first_of([kind is wanted for kind in kinds]) for wanted in set(kinds) - {type(None)}
    )
    found = " and ".join(f"{values[index]!r} in row {row:,}" for row, index in examples)
    return StrayText(f"mixes types: it has {found}")
