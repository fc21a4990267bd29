"""Writing a command's rows, a block at a time, as CSV, TSV, Parquet or JSON."""

import itertools
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import click
import numpy as np

from pgmkit.base import atomic, text_files
from pgmkit.base.errors import FormatError
from pgmkit.base.warn import warn
from pgmkit.base.wording import counted, listing
from pgmkit.cli.reporting import echo_json, json_option
from pgmkit.cli.running import require_different
from pgmkit.cli.values import combined
from pgmkit.data.export import arrow_numbers, arrow_texts
from pgmkit.data.values import parse_number

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
_CELLS_AT_ONCE = 1 << 18
# A spreadsheet runs text that starts so. Plain words, such as -, ++ and +ve, call nothing.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![+-]*\w*\Z))")
# Readers take a bare NA or an empty cell for a missing value, and may trim spaces.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A(?:NA)?\Z|\A\s|\s\Z')

table_options = combined(
    click.option("-o", "--output", metavar="FILE", help="A .csv, .tsv or .parquet file to write."),
    click.option(
        "--verbatim", is_flag=True, help="Put no ' before text that a spreadsheet would run."
    ),
    json_option,
)


def as_text(cell: str) -> str:
    """The cell, with a ' in front if a spreadsheet would take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and parse_number(cell) is None else cell


class TableOutput:
    """Where the rows go. Making one checks the file's name, before any work is done."""

    def __init__(self, options: Mapping[str, Any], **sources: str) -> None:
        self._path: str | None = options["output"]
        self._as_json, self._verbatim = options["as_json"], options["verbatim"]
        self._separator: str | None = ","
        self._rows = 0
        if self._path is None:
            return
        name = self._path.lower()
        self._separator = next((s for end, s in _SEPARATORS.items() if name.endswith(end)), None)
        if self._separator is None and not name.endswith(".parquet"):
            raise FormatError(
                f"{self._path}: pgmkit can write tables whose names end in "
                f"{', '.join(_SEPARATORS)} or .parquet"
            )
        for role, source in sources.items():
            require_different(self._path, source, role)
        atomic.rehearse(Path(os.path.expanduser(self._path)))

    def write(self, parts: Iterable[Any]) -> None:
        """`parts` are Arrow tables with the same columns, and the same states in each."""
        rest = self._counted(parts)
        first = next(rest)  # so that a mistake is found before anything is printed
        tables = itertools.chain([first], rest)
        if self._path is None:
            sys.stdout.flush()
            (_write_json if self._as_json else self._write_text)(sys.stdout.buffer, first, tables)
            sys.stdout.buffer.flush()
            return
        with text_files.replacing(self._path) as stream:
            (self._write_text if self._separator else _write_parquet)(stream, first, tables)
        if self._as_json:
            echo_json({"output": self._path, "columns": first.column_names, "rows": self._rows})
        else:
            click.echo(f"Saved {counted(self._rows, 'row')} to {self._path}")

    def _counted(self, parts: Iterable[Any]) -> Iterator[Any]:
        for part in parts:
            self._rows += part.num_rows
            yield part

    def _write_text(self, stream: BinaryIO, first: Any, tables: Iterable[Any]) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        guarded: list[str] = []

        def spell(label: object) -> str:
            text = str(label)
            if not self._verbatim and as_text(text) != text:
                guarded.append(text)
                text = as_text(text)
            return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

        header = str(self._separator).join(map(spell, first.column_names))
        # Each state is spelt once, and the rows only copy it.
        spelt = [
            arrow_texts(map(spell, column.chunk(0).dictionary.to_pylist())).cast(pa.large_string())
            if pa.types.is_dictionary(column.type)
            else None
            for column in first.columns
        ]
        if guarded:
            warn(
                [
                    f"A spreadsheet would run {listing(dict.fromkeys(guarded))}, so a ' was put in "
                    "front. To keep the text as it is, pass --verbatim or write Parquet."
                ]
            )
        stream.write(f"{header}\n".encode(errors="backslashreplace"))
        separator, newline = arrow_texts([str(self._separator), "\n"]).cast(pa.large_string())
        for block in _blocks(tables):
            cells = [
                _as_text(column) if states is None else states.take(column.indices)
                for column, states in zip(block.columns, spelt, strict=True)
            ]
            lines = pc.binary_join_element_wise(*cells, separator, null_handling="replace")
            together = pa.LargeListArray.from_arrays(
                arrow_numbers(np.array([0, len(lines)])), lines
            )
            stream.write(pc.binary_join(together, newline)[0].as_buffer())
            stream.write(b"\n")


def _write_json(stream: BinaryIO, first: Any, tables: Iterable[Any]) -> None:
    stream.write(f'{{"columns": {json.dumps(first.column_names)}, "rows": ['.encode())
    for index, block in enumerate(_blocks(tables)):
        rows = json.dumps(list(zip(*map(_values, block.columns), strict=True)))[1:-1]
        stream.write(f"{', ' if index else ''}{rows}".encode())
    stream.write(b"]}\n")


def _as_text(column: Any) -> Any:
    """Numbers, and dates, times and durations as ISO 8601 writes them."""
    import pyarrow as pa

    if pa.types.is_duration(column.type):
        ticks = np.from_dlpack(column.view(pa.int64())).tolist()
        spans = (f"{'-' * (x < 0)}PT{abs(x) // 10**6}.{abs(x) % 10**6:06}S" for x in ticks)
        column = arrow_texts(span.replace(".000000", "") for span in spans)
    return column.cast(pa.large_string())


def _values(column: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_temporal(column.type):
        return _as_text(column).to_pylist()
    if not hasattr(column, "dictionary"):
        return np.from_dlpack(column).tolist()
    indices: Any = np.from_dlpack(column.indices)
    return np.array(column.dictionary.to_pylist(), object)[indices].tolist()


def _write_parquet(stream: BinaryIO, first: Any, tables: Iterable[Any]) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(stream, first.schema) as writer:
        for table in tables:
            writer.write_table(table)


def _blocks(tables: Iterable[Any]) -> Iterator[Any]:
    for table in tables:
        blocks = table.to_batches(max(1024, _CELLS_AT_ONCE // table.num_columns))
        yield from (block for block in blocks if block.num_rows)
