"""Turning a column of a text file's cells into its distinct values, or into numbers."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pgmkit.data.arrow import arrow_floats, read_text
from pgmkit.data.csv.layout import tidy
from pgmkit.data.interpret import MAX_GUESSED_STATES, MISSING_TOKENS, could_be_thousands
from pgmkit.data.table import Numbers, RawColumn
from pgmkit.data.values import parse_number

_SAMPLE_CELLS = 64
_MISSING = f"^(|{'|'.join(map(re.escape, sorted(MISSING_TOKENS)))})$"
_CODE_OR_POINT = r"^\s*[+-]?(0[0-9xX]|[0-9]{19})|\."


def read_cells(cells: Any, separator: str) -> RawColumn | Numbers:
    """Arrow parses plain measurements all at once, which only saves time.

    Their text is kept, since the user may yet say that it is labels.
    """

    def listed() -> RawColumn:
        column = read_text(cells)
        return RawColumn(column.codes, list(map(_tidy, column.values)), separator=separator)

    mark = _likely_mark(cells, separator)
    numbers = None if mark is None else _parse(cells, mark)
    return listed() if numbers is None else Numbers(numbers, listed, mark or ".")


def _tidy(cell: str | None) -> str | None:
    is_bare_na = cell is None or (cell != "NA" and cell.strip() == "NA")
    return None if is_bare_na else tidy(str(cell))


def _likely_mark(cells: Any, separator: str) -> str | None:
    """The first cells' decimal mark: empty if they are many whole numbers, None if not numbers."""
    sample = dict.fromkeys(cells.slice(0, _SAMPLE_CELLS).to_pylist())
    for cell in (cell.strip() for cell in sample if cell):
        mark = "," if "," in cell else "."
        number = parse_number(cell, mark)
        if number is None and cell and cell not in MISSING_TOKENS:
            return None
        if type(number) is float and not could_be_thousands(cell, mark, separator):
            return mark
    is_marked = any("," in cell or "." in cell for cell in sample if cell)
    return None if is_marked or len(sample) <= MAX_GUESSED_STATES else ""


def _parse(cells: Any, mark: str) -> NDArray[np.float64] | None:
    """None leaves anything unusual to the rules for single values."""
    import pyarrow.compute as pc

    unusual = {"": _CODE_OR_POINT, ",": r"\."}.get(mark)
    if unusual and pc.any(pc.match_substring_regex(cells, unusual)).as_py():
        return None
    if mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return arrow_floats(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        cells = pc.replace_substring_regex(pc.ascii_trim_whitespace(cells), _MISSING, "nan")
    try:
        return arrow_floats(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
