"""Noticing columns and labels that are probably not meant as they stand."""

import re
import unicodedata
from collections.abc import Container, Iterable

from pgmkit.data.interpret import MAX_GUESSED_STATES
from pgmkit.data.table import RawColumn, Unreadable
from pgmkit.data.values import State, parse_number, plain

# Text is taken for an identifier from this many rows on, if this share of its values differ.
_IDENTIFIER_ROWS = 50
_IDENTIFIER_SHARE = 0.9
# What pandas and R call a saved row index: nothing, or this once it has been read back.
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.[0-9]+)?")
# Marked thousands, a currency sign or a percent sign. Without decimals, digits in threes between
# spaces or points may as well be telephone numbers or addresses.
_FORMATTED = re.compile(
    r"[+-]?(\d{1,3}((,\d{3})+(\.\d+)?|([.'\s]\d{3})+,\d+|(['\s]\d{3})+\.\d+)"
    r"|[$€£¥]\s?\d[\d.,]*|\d[\d.,]*\s?[%$€£¥])"
)


def refuse_formatted_numbers(column: RawColumn) -> None:
    """Such measurements would otherwise become a great many states, or pass for identifiers."""
    if column.categorical or len(column.values) <= MAX_GUESSED_STATES:
        return
    sample = [value.strip() for value in _sample(column) if isinstance(value, str)]
    # A lone comma may mark decimals, which is judged where a file's cells are parsed.
    others = [text for text in sample if parse_number(text.replace(",", ".")) is None]
    formatted = [text for text in others if _FORMATTED.fullmatch(text)]
    if 2 * len(formatted) > len(others):
        row, _ = column.first_of([str(value).strip() == formatted[0] for value in column.values])
        raise Unreadable(
            f"has numbers with signs or marked thousands, such as {formatted[0]!r} in row {row:,}. "
            "Save them as plain numbers or, if they are labels, declare the column 'categorical' "
            "in types="
        )


def is_index_name(name: str) -> bool:
    return _INDEX_NAME.fullmatch(name) is not None


def is_identifier(name: str, column: RawColumn) -> bool:
    """Whether this is a saved row index, an identifier or free text."""
    distinct = len(column.values)
    if distinct == len(column) and is_index_name(name):
        return True
    if column.categorical or distinct < _IDENTIFIER_SHARE * _IDENTIFIER_ROWS or is_numeric(column):
        return False
    # Free text is often left blank, so only the filled rows count.
    filled = [
        bool(value) if type(value) is str else plain(value) is not None for value in column.values
    ]
    rows = int(column.rows_with(filled).sum())
    return rows >= _IDENTIFIER_ROWS and sum(filled) >= _IDENTIFIER_SHARE * rows


def is_numeric(column: RawColumn) -> bool:
    """Whether most of a column's many values are numbers, judging by a sample."""
    sample = _sample(column)

    def is_number(value: State | None) -> bool:
        if not isinstance(value, str):
            return type(value) in (int, float)
        number = parse_number(value.strip().replace(",", "."))
        # Digits that were stored as text are a code, but fractions are measurements.
        return type(number) is float or (number is not None and column.separator is not None)

    return 2 * sum(map(is_number, sample)) > len(sample)


def _sample(column: RawColumn) -> list[State | None]:
    return [plain(value) for value in column.values[:: max(1, len(column.values) // 200)]]


def spell_measurements(values: Iterable[State]) -> bool:
    """Whether all values are texts that spell numbers, some with a fraction."""
    kinds = {type(parse_number(str(value).strip())) for value in values}
    return float in kinds and type(None) not in kinds


def missing_like_labels(labels: Container[State]) -> list[str]:
    return [label for label in ("?", "NaN", "nan") if label in labels]


def alike_labels(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only in case, spacing, a final full stop or their letters' forms."""
    by_outline: dict[str, str] = {}
    for label in labels:
        outline = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if by_outline.setdefault(outline, label) != label:
            return by_outline[outline], label
    return None
