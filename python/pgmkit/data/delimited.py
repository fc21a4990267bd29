"""Reading CSV and other delimited text as a table with named columns."""

import codecs
from collections.abc import Callable
from typing import Any

import numpy as np

from pgmkit.data.arrays import read_indices
from pgmkit.data.cells import read_cells
from pgmkit.data.layout import SAMPLE_LINES, FileOptions, Layout, find_layout
from pgmkit.data.table import RawColumn, Table, counted, listing
from pgmkit.data.values import parse_number
from pgmkit.errors import DataError

# Short samples cannot tell the many one-byte encodings apart, so only the commonest is tried.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_delimited(open_stream: Callable[[], Any], options: FileOptions, file: str) -> Table:
    with open_stream() as stream:
        head, is_whole = _read_head(stream, SAMPLE_LINES + (options.skip_rows or 0))
    encoding = options.encoding or _detect_encoding(head, file)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(head, final=is_whole)
        if "\0" in text:
            raise _not_text(file)
        layout = find_layout(text.removeprefix("\ufeff"), options, file)
        if is_whole and len(text.encode().splitlines()) <= layout.lines_before_data:
            raise DataError(f"{file} has a header but no rows. If it is a row, pass header=False.")
        columns = read_cells(open_stream, layout, encoding, len(head), file)
    except UnicodeError as error:
        raise DataError(
            f"{file} is not all in the encoding {encoding} ({error}). "
            "Pass the right one, such as encoding='cp1252'."
        ) from None

    notes = []
    if options.encoding is None and encoding == "cp1252":
        notes.append("Read as Windows-1252; if letters look wrong, pass encoding=.")
    if layout.title_lines:
        notes.append(f"Skipped {counted(layout.title_lines, 'title line')} above the header.")
    if dropped := _drop_empty_rows(columns):
        notes.append(f"Skipped {counted(dropped, 'empty row')}.")
    rows = len(columns[0].codes)
    names, columns = _name_columns(layout, columns, file)
    table = Table(names, rows, columns.__getitem__, notes)
    if options.header and _looks_like_a_row(names, columns):
        doubt = f"The header of {file} looks like a row of data: {listing(names)}."
        if layout.title_lines:
            raise DataError(f"{doubt} Say where the table starts with skip_rows= and header=.")
        table.warnings.append(
            f"{doubt} If the file has no header, pass header=False; "
            "if the header is repeated further down, remove it there."
        )
    return table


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

    match = charset_normalizer.from_bytes(
        head, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise _not_text(file)
    return match.encoding


def _not_text(file: str) -> DataError:
    return DataError(
        f"{file} is not Parquet, nor text in UTF-8, UTF-16 or Windows-1252. "
        "If it is text, pass its encoding, such as encoding='cp1251'."
    )


def _drop_empty_rows(columns: list[RawColumn]) -> int:
    if not all("" in column.values for column in columns):
        return 0
    empty = np.ones(len(columns[0].codes), dtype=np.bool_)
    for column in columns:
        empty &= column.rows_with([cell == "" for cell in column.values])
    for column in columns:
        kept = read_indices(column.codes[~empty], column.values)
        column.codes, column.values = kept.codes, kept.values
    return int(empty.sum())


def _name_columns(
    layout: Layout, columns: list[RawColumn], file: str
) -> tuple[list[str], list[RawColumn]]:
    """Drop the margins that spreadsheets leave, and name the nameless by position."""
    kept = [
        (name, column)
        for name, column in zip(layout.names, columns, strict=True)
        if name or any(cell != "" for cell in column.values)
    ]
    if 2 * sum(not name for name, _ in kept) > len(kept):
        raise DataError(
            f"Line {layout.lines_before_data} of {file} was taken as the header, but most of its "
            "cells are empty. Say where the table starts with skip_rows= and header=."
        )
    # A first column without a name keeps none: it is usually a saved row index.
    names = [name or (str(position) if position else "") for position, (name, _) in enumerate(kept)]
    return names, [column for _, column in kept]


def _looks_like_a_row(names: list[str], columns: list[RawColumn]) -> bool:
    numbers = [parse_number(name) for name in names]
    if None not in numbers:
        # Positions, years and item numbers make likely names if they count upwards.
        steps = np.diff(np.array(numbers, dtype=float))
        if len(names) > 1 and (steps == 1).all():
            return False
    recurring = sum(name in column.values for name, column in zip(names, columns, strict=True))
    return 2 * recurring > len(names)
