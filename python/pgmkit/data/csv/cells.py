"""Parsing the body of a text file into columns of cells that are not yet typed."""

import codecs
import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.csv

from pgmkit._core import data as native
from pgmkit.base.errors import DataError
from pgmkit.base.wording import counted
from pgmkit.data.arrow import add_text
from pgmkit.data.csv.layout import Layout
from pgmkit.data.csv.numeric_cells import NumericCells, as_cells
from pgmkit.data.table import RawColumn

Cells: TypeAlias = RawColumn | NumericCells


def read_cells(
    open_stream: Callable[[], Any],
    layout: Layout,
    encoding: str,
    head_bytes: int,
    file: str,
    *,
    skips_blank_lines: bool,
    cells: int | None,
) -> Iterator[list[Cells]]:
    """The columns of consecutive rows: about so many cells at a time, or with None all of them."""
    if codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig"):
        encoding = "utf8"
    options = _options(layout, encoding, head_bytes)
    options["parse_options"].ignore_empty_lines = skips_blank_lines
    done = 0
    if encoding == "utf8":
        # This reader needs little memory, but gives up on a line with the wrong number of cells.
        # Nothing written in Python, such as a decoder or a row handler, may be handed to it: its
        # threads outlive the call, and abort the process if they need the interpreter as it exits.
        with contextlib.suppress(pa.ArrowInvalid):
            blocks = pyarrow.csv.open_csv(open_stream(), **options)
            for columns in _in_parts(blocks, layout, cells, file):
                done += len(columns[0])
                yield columns
            return
    rest = _read_at_once(open_stream(), options, layout, file).slice(done)
    if rest.num_rows or not done:
        yield from _in_parts(rest.to_batches(), layout, cells, file)


def _in_parts(
    blocks: Iterable[Any], layout: Layout, cells: int | None, file: str
) -> Iterator[list[Cells]]:
    rest = (block for block in blocks if block.num_rows)
    following, rows = next(rest, None), 0

    def part() -> Iterator[Any]:
        nonlocal following, rows
        end = math.inf if cells is None else rows + cells / len(layout.names)
        while following is not None and rows < end:
            rows += following.num_rows
            yield following
            following = next(rest, None)

    while True:
        columns = _encode(part(), layout)
        is_last = following is None
        if is_last:
            _require_closed_quote(columns, rows, layout, file)
        yield [
            as_cells(column, layout.separator) if isinstance(column, RawColumn) else column
            for column in columns
        ]
        if is_last:
            return


def _read_at_once(stream: Any, options: dict[str, Any], layout: Layout, file: str) -> Any:
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    options["parse_options"].invalid_row_handler = on_ragged
    try:
        return pyarrow.csv.read_csv(stream, **options)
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


def _options(layout: Layout, encoding: str, head_bytes: int) -> dict[str, Any]:
    positions = [str(position) for position in range(len(layout.names))]
    return {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=positions,
            skip_rows=layout.lines_before_data,
            encoding=encoding,
            block_size=min(max(1 << 20, 8 * head_bytes), 1 << 30),  # a row must fit in a block
            use_threads=False,  # or else lines are not numbered
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=True
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(positions, pa.string()),
            check_utf8=False,  # each distinct value is checked once, when it is decoded
            # R writes a missing value as NA and the label as "NA"; only the parser sees the quotes.
            null_values=["NA"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    }


def _encode(batches: Iterable[Any], layout: Layout) -> list[Cells]:
    sinks: list[native.Encoder | NumericCells] = [native.Encoder() for _ in layout.names]
    for number, batch in enumerate(batches):
        for position, chunk in enumerate(batch.columns):
            if (
                number == 0
                and (numeric := NumericCells.if_likely(chunk, layout.separator)) is not None
            ):
                sinks[position] = numeric
            if isinstance(sink := sinks[position], NumericCells):
                sink.chunks.append(chunk)
            else:
                add_text(sink, chunk)
    columns: list[Cells] = []
    while sinks:  # each encoder is freed as soon as its codes are copied
        sink = sinks.pop()
        columns.append(
            sink if isinstance(sink, NumericCells) else RawColumn(sink.codes(), sink.texts())
        )
    return columns[::-1]


def _require_closed_quote(columns: list[Cells], rows: int, layout: Layout, file: str) -> None:
    """A quote left open in the last column swallows the rest of the file without an error."""
    last = columns[-1]
    if isinstance(last, NumericCells):
        cell = last.last_cell() or ""
    else:
        cell = (last.values[last.codes[-1]] if len(last) else None) or ""
    swallowed = cell.splitlines()[1:]
    if swallowed and all(
        line.count(layout.separator) >= len(columns) - 1 for line in swallowed if line.strip()
    ):
        raise DataError(
            f"A quote in row {rows:,} of {file} is never closed: {cell[:80]!r}. Close or remove it."
        )
