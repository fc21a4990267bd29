"""Reading CSV and other delimited text as a table with named columns."""

import codecs
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pgmkit.base.errors import DataError
from pgmkit.base.wording import counted, listing
from pgmkit.data.arrays import read_indices
from pgmkit.data.csv.cells import Cells, read_cells
from pgmkit.data.csv.layout import SAMPLE_LINES, FileOptions, Layout, find_layout
from pgmkit.data.csv.numeric_cells import NumericCells
from pgmkit.data.table import Numbers, RawColumn, Table, listed
from pgmkit.data.values import parse_number

# Short samples cannot tell the many one-byte encodings apart, so only the commonest is tried.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_delimited(
    open_stream: Callable[[], Any], options: FileOptions, file: str, cells: int | None
) -> Iterator[Table]:
    """Consecutive rows, about so many cells at a time, or with None all of them."""
    with open_stream() as stream:
        head, is_whole = _read_head(stream, SAMPLE_LINES + (options.skip_rows or 0))
    encoding = options.encoding or _detect_encoding(head, file)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(head, final=is_whole)
        if "\0" in text:
            raise DataError(
                f"{file} holds NUL characters, so it is damaged, not text, or in another "
                "encoding. If it is UTF-16 without a byte order mark, pass encoding='utf-16-le'."
            )
        layout = find_layout(text.removeprefix("\ufeff"), options, file)
        if is_whole and len(text.encode().splitlines()) <= layout.lines_before_data:
            raise DataError(f"{file} has a header but no rows. If it is a row, pass header=False.")
        # A row of missing values has its separators, unless there is only one column.
        skips = options.keeps_empty_rows and len(layout.names) > 1
        parts = read_cells(
            open_stream, layout, encoding, len(head), file, skips_blank_lines=skips, cells=cells
        )
        table, kept = _first_table(next(parts), layout, options, encoding, file)
        yield table
        for columns in parts:
            yield _table(table.names, [columns[position] for position in kept])
    except UnicodeError as error:
        raise DataError(
            f"{file} is not all in the encoding {encoding} ({error}). "
            "Pass the right one, such as encoding='cp1252'."
        ) from None


def _first_table(
    columns: list[Cells], layout: Layout, options: FileOptions, encoding: str, file: str
) -> tuple[Table, list[int]]:
    """With its columns' positions in the file. These rows settle names and warnings for all."""
    notes = []
    if layout.title_lines:
        notes.append(f"Skipped {counted(layout.title_lines, 'title line')} above the header.")
    if not options.keeps_empty_rows and (dropped := _drop_empty_rows(columns)):
        notes.append(f"Skipped {counted(dropped, 'empty row')}.")
    names, kept = _name_columns(layout, columns, file)
    columns = [columns[position] for position in kept]
    table = _table(names, columns)
    table.notes = notes
    if options.encoding is None and encoding == "cp1252":
        table.warnings.append(
            f"{file} is not UTF-8, so it was read as Windows-1252. Pass encoding='cp1252' to "
            "confirm that, or another encoding if letters look wrong."
        )
    if options.header:
        _check_header(table, columns, layout, file)
    return table, kept


def _table(names: list[str], columns: list[Cells]) -> Table:
    return Table(names, len(columns[0]), lambda position: _read(columns[position]))


def _read_head(stream: Any, lines: int) -> tuple[bytes, bool]:
    """At least so many lines, and whether they are the whole file."""
    head = b""
    while max(head.count(b"\n"), head.count(b"\r")) <= lines:
        wanted = max(len(head), 1 << 16)
        more = stream.read(wanted)
        head += more
        if len(more) < wanted:
            return head, True
    # End between characters, in whichever encoding.
    end = len(head)
    while end > 4 and head[end - 1] >= 0x80:
        end -= 4
    return head[:end], False


def _detect_encoding(head: bytes, file: str) -> str:
    import charset_normalizer

    # Tables of short codes look like noise to its statistics of prose, which then prefer the wrong
    # encoding. These settings switch them off: what counts is a byte order mark, and decoding.
    match = charset_normalizer.from_bytes(
        head,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise DataError(
            f"{file} is not Parquet, nor text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, pass its encoding, such as encoding='cp1251'."
        )
    return match.encoding


def _read(column: Cells) -> RawColumn | Numbers:
    return column.read() if isinstance(column, NumericCells) else column


def _drop_empty_rows(columns: list[Cells]) -> int:
    if any(isinstance(column, RawColumn) and "" not in column.values for column in columns):
        return 0
    empty = np.ones(len(columns[0]), dtype=np.bool_)
    for column in columns:
        if isinstance(column, NumericCells):
            empty &= column.blank_rows()
        else:
            empty &= column.rows_with([cell == "" for cell in column.values])
        if not empty.any():
            return 0
    for column in columns:
        if isinstance(column, NumericCells):
            column.keep(~empty)
        else:
            kept = read_indices(column.codes[~empty], column.values)
            column.codes, column.values = kept.codes, kept.values
    return int(empty.sum())


def _name_columns(layout: Layout, columns: list[Cells], file: str) -> tuple[list[str], list[int]]:
    """Drop the margins that spreadsheets leave, and name the nameless by position."""
    kept = [
        (name, position)
        for position, (name, column) in enumerate(zip(layout.names, columns, strict=True))
        if name or isinstance(column, NumericCells) or any(cell != "" for cell in column.values)
    ]
    if 2 * sum(not name for name, _ in kept) > len(kept):
        raise DataError(
            f"Line {layout.lines_before_data} of {file} was taken as the header, but most of its "
            "cells are empty. Say where the table starts with skip_rows= and header=."
        )
    names = [name or str(position) for position, (name, _) in enumerate(kept)]
    first_name, first = kept[0][0], columns[kept[0][1]]
    if not first_name and len(listed(_read(first)).values) == len(first):
        names[0] = ""  # a saved row index, which is later known by its lack of a name
    return names, [position for _, position in kept]


def _is_like_a_cell(name: str, column: Cells) -> bool:
    if isinstance(column, RawColumn):
        return name in column.values
    # Measurements do not recur. Whole numbers, such as years, may well name columns of fractions.
    number = parse_number(name, column.decimal)
    return type(number) is (int if column.decimal is None else float)


def _check_header(table: Table, columns: list[Cells], layout: Layout, file: str) -> None:
    names = table.names
    if len(names) > 1 and names == [str(position) for position in range(len(names))]:
        return  # as pandas writes an array
    recurring = sum(map(_is_like_a_cell, names, columns))
    is_like_rows = 2 * recurring > len(names)
    caution = f"The header of {file} looks like a row of data: {listing(names)}."
    if layout.title_lines and (is_like_rows or None not in map(parse_number, names)):
        raise DataError(
            f"{caution} The line above it has fewer cells, and was taken for a title. "
            "Correct that line, or say where the table starts with skip_rows= and header=."
        )
    if is_like_rows:
        table.warnings.append(
            f"{caution} If the file has no header, pass header=False; "
            "if the header is repeated further down, remove it there."
        )
