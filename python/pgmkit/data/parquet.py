"""Reading a Parquet file in batches, so that a column is never held in its stored width."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pgmkit._core import count as native
from pgmkit.base.errors import DataError
from pgmkit.data.arrow import data_fields, index_fields, read_field, unreadable_file
from pgmkit.data.table import Numbers, RawColumn, Table

_BATCH_ROWS = 1 << 18  # a batch of one column stays in the processor's cache
_BUFFER_BYTES = 1 << 20  # without a buffer, a row group's whole column is read at once


class ParquetSource:
    """`file` names it in messages."""

    def __init__(self, content: Any, file: str) -> None:
        with pq.ParquetFile(content) as opened:
            metadata, schema = opened.metadata, opened.schema_arrow
        self._file, self._rows, self._fields = file, metadata.num_rows, data_fields(schema)
        self._schema = {field.name: field for field in schema}
        self._index = index_fields(schema)
        self._names = [schema.field(position).name for position in self._fields]
        # Text is stored as a dictionary already; spelling out each row would be wasted work.
        self._text = {f.name for f in schema if f.type in (pa.string(), pa.large_string())}
        self._text -= _delta_encoded(metadata, self._text)
        self._reader = pq.ParquetFile(
            content,
            metadata=metadata,
            read_dictionary=list(self._text),
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
        )

    def whole(self) -> Table:
        names = self._names
        return Table(names, self._rows, lambda at: self._column(names[at]), index=self._index)

    def parts(self, cells: int) -> Iterator[Table]:
        """Consecutive rows, about so many cells at a time."""
        rows = max(1, cells // max(1, len(self._names)))
        if self._rows <= rows:
            yield self.whole()
            return
        with _guarded(self._file):
            yield from map(self._part, self._reader.iter_batches(rows, use_threads=False))

    def _part(self, batch: Any) -> Table:
        def read(position: int) -> RawColumn | Numbers:
            return self._read(self._names[position], batch.column(self._fields[position]))

        return Table(self._names, batch.num_rows, read)

    def _column(self, name: str) -> RawColumn | Numbers:
        with _guarded(self._file):
            if self._rows > _BATCH_ROWS:
                batches = self._reader.iter_batches(_BATCH_ROWS, columns=[name], use_threads=False)
                pieces = (self._read(name, batch.column(name)) for batch in batches)
                if (column := _joined(pieces, self._rows)) is not None:
                    return column
            array = self._reader.read([name], use_threads=False).column(name)
            if len(array) != self._rows:
                raise OSError(f"{name!r} has {len(array):,} of its {self._rows:,} rows")
            return self._read(name, array)

    def _read(self, name: str, array: Any) -> RawColumn | Numbers:
        column = read_field(array, self._schema[name])
        if isinstance(column, RawColumn):
            column.categorical &= name not in self._text
        return column


def read_folder(path: Path, file: str) -> Table:
    """Files with the same columns, perhaps in folders such as year=2024, which add a column."""
    import pyarrow.dataset

    advice = "Give one file, or a folder that holds only Parquet files with the same columns."
    try:
        folder = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
        layouts = {frozenset(part.physical_schema.names) for part in folder.get_fragments()}
    except pa.ArrowInvalid:
        raise DataError(f"{file} is a folder with other files than Parquet. {advice}") from None
    if len(layouts) != 1:
        raise DataError(
            f"{file} is a folder {'of unlike' if layouts else 'without'} files. {advice}"
        )
    fields = [folder.schema.field(position) for position in data_fields(folder.schema)]

    def read(position: int) -> RawColumn | Numbers:
        field = fields[position]
        with _guarded(file):
            return read_field(folder.to_table([field.name]).column(0), field)

    names = [field.name for field in fields]
    return Table(names, folder.count_rows(), read, index=index_fields(folder.schema))


def _delta_encoded(metadata: Any, names: set[str]) -> set[str]:
    """Those of the columns that Arrow cannot read as dictionaries."""
    schema, groups = metadata.schema, list(map(metadata.row_group, range(metadata.num_row_groups)))
    return {
        name
        for position in range(metadata.num_columns)
        if (name := schema.column(position).path) in names
        and any("DELTA" in str(group.column(position).encodings) for group in groups)
    }


@contextlib.contextmanager
def _guarded(file: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's own is also one of the next
        raise
    except (OSError, UnicodeDecodeError, pa.ArrowException) as error:
        raise unreadable_file(file, error) from None


def _joined(pieces: Iterable[RawColumn | Numbers], rows: int) -> RawColumn | None:
    """None if the values are measurements, or too many for a byte: those are read at once."""
    whole = RawColumn(np.empty(rows, np.uint8), [])
    code_of: dict[Any, int] = {}
    done = 0
    for piece in pieces:
        if isinstance(piece, Numbers) or done + len(piece) > rows:
            return None
        table = [code_of.setdefault(value, len(code_of)) for value in piece.values]
        if len(code_of) > 255:
            return None
        is_same = table == list(range(len(table)))
        codes = piece.codes if is_same else native.recode(piece.codes, table, len(code_of))
        whole.codes[done : done + len(piece)] = codes
        done += len(piece)
        whole.categorical, whole.type = piece.categorical, piece.type
        if piece.order is not None and piece.order != whole.order:
            whole.order = list(dict.fromkeys([*(whole.order or ()), *piece.order]))
    whole.values = list(code_of)
    return whole if done == rows else None
