"""Columns of a text file that seem to be measurements, which Arrow parses all at once."""

import re
from dataclasses import dataclass
from typing import Any, Self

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
_CODE = r"^\s*[+-]?(0[0-9]|[0-9]{19})"


@dataclass(slots=True)
class NumericCells:
    """The text is kept, since a stray word or the user may yet show that it is labels."""

    chunks: list[Any]
    separator: str
    decimal: str | None  # None if the first cells are whole numbers

    @classmethod
    def if_likely(cls, chunk: Any, separator: str) -> Self | None:
        """An empty column, if the cells that `chunk` starts with suggest one of this kind."""
        sample = dict.fromkeys(chunk.slice(0, _SAMPLE_CELLS).to_pylist())
        for cell in (cell.strip() for cell in sample if cell):
            mark = "," if "," in cell else "."
            number = parse_number(cell, mark)
            if number is None and cell and cell not in MISSING_TOKENS:
                return None
            if type(number) is float and not could_be_thousands(cell, mark, separator):
                return cls([], separator, mark)
        marked = any("," in cell or "." in cell for cell in sample if cell)
        return None if marked or len(sample) <= MAX_GUESSED_STATES else cls([], separator, None)

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    def last_cell(self) -> Any:
        return self._text()[-1].as_py()

    def blank_rows(self) -> NDArray[np.bool_]:
        import pyarrow.compute as pc

        lengths = pc.binary_length(pc.ascii_trim_whitespace(self._text()))
        return np.asarray(_floats(lengths) == 0)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        bits = pa.py_buffer(np.packbits(rows, bitorder="little"))
        self.chunks = (
            self._text().filter(pa.Array.from_buffers(pa.bool_(), len(rows), [None, bits])).chunks
        )

    def read(self) -> RawColumn | Numbers:
        numbers = self._parse()
        return (
            self.listed() if numbers is None else Numbers(numbers, self.listed, self.decimal or ".")
        )

    def listed(self) -> RawColumn:
        return as_cells(read_text(self._text()), self.separator)

    def _text(self) -> Any:
        return pa.chunked_array(self.chunks, pa.string())

    def _parse(self) -> NDArray[np.float64] | None:
        """None leaves anything unusual to the rules for single values."""
        import pyarrow.compute as pc

        def anywhere(pattern: str) -> bool:
            return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())

        text = self._text()
        if self.decimal is None and anywhere(_CODE + r"|\."):
            return None
        if self.decimal == ",":
            if anywhere(r"\."):
                return None
            text = pc.replace_substring(text, ",", ".")
        try:
            return _floats(text)
        except pa.ArrowInvalid:
            text = pc.replace_substring_regex(pc.ascii_trim_whitespace(text), _MISSING, "nan")
        try:
            return _floats(text)
        except pa.ArrowInvalid:
            return None


def as_cells(column: RawColumn, separator: str) -> RawColumn:
    """Mark a column's values as cells of a file, and clean them."""

    def clean(cell: str | None) -> str | None:
        if cell is None or (cell != "NA" and cell.strip() == "NA"):
            return None
        return tidy(cell)

    return RawColumn(column.codes, list(map(clean, column.values)), separator=separator)


def _floats(array: Any) -> NDArray[np.float64]:
    return arrow_floats(array.cast(pa.float64()))
