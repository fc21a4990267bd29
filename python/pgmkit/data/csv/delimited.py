"""Reading CSV and other delimited text as a table with named columns."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from pgmkit.base.errors import DataError
from pgmkit.base.wording import counted, listing
from pgmkit.data.arrays import take
from pgmkit.data.csv.cells import read_cells
from pgmkit.data.csv.layout import FileOptions, Layout, find_layout
from pgmkit.data.table import Numbers, RawColumn, Table, listed
from pgmkit.data.values import parse_number

Column = RawColumn | Numbers

_QUOTED_OR_SPACES = re.compile(r'("[^"]*+")|^ +| +(?=\r|$)|( ) +', re.MULTILINE)
# How each starts. All end in a bracket.
_OTHER_FORMATS = {
    "a model": re.compile(r'\s*(\{\s*"format": *"pgmkit"|(network [^\n{]*|net)\s*\{)'),
    "JSON": re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[\s*["\d-]'),
}


def split_text(text: str, options: FileOptions, file: str) -> tuple[bytes, Layout]:
    """The table's text as Arrow takes it, and its layout. `file` names it in messages."""
    if "\0" in text:
        raise DataError(
            f"{file} holds NUL characters, so it is damaged, not text, or in another "
            "encoding. If it is UTF-16 without a byte order mark, pass encoding='utf-16-le'."
        )
    text = text.rstrip("\x1a")  # Ctrl-Z, which ends a file from DOS
    if options.skip_rows is None:
        _refuse_other_formats(text, file)
    layout = find_layout(text, options, file)
    if layout.footer:
        text = text[: -len(layout.footer)]
    if layout.is_aligned:
        text = _QUOTED_OR_SPACES.sub(r"\1\2", text)
    return text.encode(errors="replace"), layout


def _refuse_other_formats(text: str, file: str) -> None:
    for kind, start in _OTHER_FORMATS.items():
        if start.match(text) and text.rstrip().endswith(("}", "]")):
            raise DataError(
                f"{file} is {kind}, not a table. Give a file of rows, such as CSV or Parquet."
            )


def read_delimited(content: bytes, layout: Layout, options: FileOptions, file: str) -> Table:
    cells = _parse(content, layout, options, file)
    _require_closed_quote(cells, layout, file)
    columns = [read_cells(column, layout.separator) for column in cells.columns]
    notes, warnings = [], []
    if layout.is_aligned:
        notes.append("Split the lines at spaces.")
    if layout.title_lines:
        notes.append(f"Skipped {counted(layout.title_lines, 'title line')} above the header.")
    if layout.footer:
        warnings.append(
            f"Skipped the note below the table in {file}: {layout.footer.strip()!r:.80}."
        )
    empty = _empty_rows(columns)
    if empty is not None and not options.keeps_empty_rows:
        notes.append(f"Skipped {counted(int(empty.sum()), 'empty row')}.")
        columns = [take(column, np.flatnonzero(~empty)) for column in columns]
    elif empty is not None and len(columns) > 1 and (trailing := int(empty[::-1].argmin())):
        # A spreadsheet's leftovers look just like the rows of missing values that pandas writes.
        warnings.append(
            f"Skipped {counted(trailing, 'empty row')} at the end of {file}. "
            "For a row of missing values there, write NA in its cells."
        )
        columns = [take(column, slice(-trailing)) for column in columns]
    rows = len(columns[0])
    names, columns = _named(layout, columns, file) if rows else (layout.names, columns)
    if options.header:
        warnings += _header_warnings(names, columns, layout, file)
    return Table(names, rows, columns.__getitem__, notes, warnings)


def _parse(content: bytes, layout: Layout, options: FileOptions, file: str) -> Any:
    """An Arrow table of the cells' text."""
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    positions = [str(position) for position in range(len(layout.names))]
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                column_names=positions,
                skip_rows=layout.lines_before_data,
                block_size=min(max(1 << 22, 8 * layout.head_size), 1 << 30),  # a row must fit
                use_threads=False,  # or else lines are not numbered
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                # A row of missing values has its separators, unless there is only one column.
                ignore_empty_lines=options.keeps_empty_rows and len(positions) > 1,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(positions, pa.string()),
                check_utf8=False,
                # R writes a missing value as NA and the label as "NA", which only the parser sees.
                null_values=["NA"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise DataError(f"Cannot read {file}: {error}. Check its quotes.") from None
        row = ragged[0]
        raise DataError(
            f"Line {row.number} of {file} has {counted(row.actual_columns, 'cell')}, but the "
            f"table starts with {row.expected_columns:,}: {row.text[:80]!r}. Correct that line, "
            "and check its quotes. If the table starts further down or has another separator, "
            "pass skip_rows= or separator=."
        ) from None


def _require_closed_quote(cells: Any, layout: Layout, file: str) -> None:
    """A quote left open in the last column swallows the rest of the file without an error."""
    last = (cells.column(cells.num_columns - 1)[-1].as_py() if cells.num_rows else None) or ""
    swallowed = last.splitlines()[1:]
    if swallowed and all(
        line.count(layout.separator) >= cells.num_columns - 1 for line in swallowed if line.strip()
    ):
        raise DataError(
            f"A quote in row {cells.num_rows:,} of {file} is never closed: {last[:80]!r}. "
            "Close or remove it."
        )


def _empty_rows(columns: list[Column]) -> NDArray[np.bool_] | None:
    empty = np.ones(len(columns[0]), dtype=np.bool_)
    for column in columns:
        empty &= np.isnan(column.array) if isinstance(column, Numbers) else _empty_cells(column)
        if not empty.any():
            return None
    empty &= _empty_cells(listed(columns[0]))  # NA in every cell makes no empty row
    return empty if empty.any() else None


def _empty_cells(column: RawColumn) -> NDArray[np.bool_]:
    return column.rows_with([cell == "" for cell in column.values])


def _named(layout: Layout, columns: list[Column], file: str) -> tuple[list[str], list[Column]]:
    """Drop the margins that spreadsheets leave, and name the nameless by position."""
    kept = [
        (name, column)
        for name, column in zip(layout.names, columns, strict=True)
        if name or isinstance(column, Numbers) or any(cell != "" for cell in column.values)
    ]
    if 2 * sum(not name for name, _ in kept) > len(kept):
        raise DataError(
            f"Line {layout.lines_before_data} of {file} was taken as the header, but most of its "
            "cells are empty. Say where the table starts with skip_rows= and header=."
        )
    names = [name or str(position) for position, (name, _) in enumerate(kept)]
    first_name, first = kept[0]
    if not first_name and len(listed(first).values) == len(first):
        names[0] = ""  # a saved row index, which is later known by its lack of a name
    return names, [column for _, column in kept]


def _is_like_a_cell(name: str, column: Column) -> bool:
    if isinstance(column, RawColumn):
        return name in column.values
    # Measurements do not recur. Whole numbers, such as years, may well name columns of fractions.
    number = parse_number(name, column.decimal)
    return number is not None and (type(number) is float) == bool((column.array % 1 > 0).any())


def _header_warnings(
    names: list[str], columns: list[Column], layout: Layout, file: str
) -> list[str]:
    if len(names) > 1 and names == [str(position) for position in range(len(names))]:
        return []  # as pandas writes an array
    is_like_rows = 2 * sum(map(_is_like_a_cell, names, columns)) > len(names)
    finding = f"The header of {file} looks like a row of data: {listing(names)}."
    if layout.title_lines and (is_like_rows or None not in map(parse_number, names)):
        raise DataError(
            f"{finding} The line above it has fewer cells, and was taken for a title. "
            "Correct that line, or say where the table starts with skip_rows= and header=."
        )
    advice = (
        "If the file has no header, pass header=False; "
        "if the header is repeated further down, remove it there."
    )
    return [f"{finding} {advice}"] if is_like_rows else []
