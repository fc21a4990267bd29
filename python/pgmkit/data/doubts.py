"""Noticing columns and labels that are probably not meant as they stand."""

import re
import unicodedata
from collections.abc import Container, Iterable

from pgmkit.data.table import RawColumn
from pgmkit.data.values import State, parse_number, plain

# Text is taken for an identifier from this many rows on, if this share of its values differ.
_IDENTIFIER_ROWS = 50
_IDENTIFIER_SHARE = 0.9
# What pandas and R call a saved row index: nothing, or this once it has been read back.
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.[0-9]+)?")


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
    sample = [plain(value) for value in column.values[:: max(1, len(column.values) // 200)]]

    def is_number(value: State | None) -> bool:
        if not isinstance(value, str):
            return type(value) in (int, float)
        number = parse_number(value.strip().replace(",", "."))
        # Digits that were stored as text are a code, but fractions are measurements.
        return type(number) is float or (number is not None and column.separator is not None)

    return 2 * sum(map(is_number, sample)) > len(sample)


def spell_measurements(values: Iterable[State]) -> bool:
    """Whether all values are texts that spell numbers, some with a fraction."""
    kinds = {type(parse_number(str(value).strip())) for value in values}
    return float in kinds and type(None) not in kinds


def gap_like_labels(labels: Container[State]) -> list[str]:
    return [label for label in ("?", "NaN", "nan") if label in labels]


def alike_labels(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only in case, spacing, a final full stop or their letters' forms."""
    by_outline: dict[str, str] = {}
    for label in labels:
        outline = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if by_outline.setdefault(outline, label) != label:
            return by_outline[outline], label
    return None
