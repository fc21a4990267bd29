"""Opening a file, and telling its format by its content."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from pgmkit.base.errors import DataError
from pgmkit.base.memory import require_headroom
from pgmkit.base.wording import suggestion
from pgmkit.data.arrow import unreadable_file
from pgmkit.data.csv.delimited import read_delimited
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.table import Table

# The magic number, then the first Thrift field, since a CSV header could start with PAR1 too.
_PARQUET = b"PAR1\x15"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"ARROW1": "an Arrow file",
}


def read_file(source: str | os.PathLike[str], options: FileOptions) -> Table:
    [table] = read_file_in_parts(source, options, None)
    return table


def read_file_in_parts(
    source: str | os.PathLike[str], options: FileOptions, cells: int | None
) -> Iterator[Table]:
    """Consecutive rows, about so many cells at a time, or with None all of them."""
    path = Path(os.path.expanduser(source))
    file = repr(os.fspath(source))
    require_headroom(f"reading {file}")
    try:
        if path.is_dir():
            raise DataError(f"{file} is a folder. Give the path of one CSV or Parquet file.")
        content = path if path.is_file() else _drain(path)
        with pa.input_stream(content, compression=None) as stream:
            start = stream.read(8)
        if start.startswith(_PARQUET):
            from pgmkit.data.parquet import ParquetSource

            options.require_unused()
            parquet = ParquetSource(content, file)
            yield from [parquet.whole()] if cells is None else parquet.parts(cells)
            return
        for signature, kind in _OTHER_FORMATS.items():
            if start.startswith(signature):
                raise DataError(f"{file} is {kind}. Save the table as CSV, gzipped CSV or Parquet.")
        compression = "gzip" if start.startswith(b"\x1f\x8b") else None
        yield from read_delimited(
            lambda: pa.input_stream(content, compression), options, file, cells
        )
    except FileNotFoundError:
        folder = path.parent
        nearby = os.listdir(folder) if os.access(folder, os.R_OK) else []
        raise DataError(f"There is no file {file}{suggestion(path.name, nearby)}.") from None
    except MemoryError:  # Arrow's own is also one of the next
        raise
    except (OSError, pa.ArrowException) as error:
        raise unreadable_file(file, error) from None


def _drain(pipe: Path) -> Any:
    """A pipe can be read only once, so keep its content, in memory that Arrow owns."""
    sink = pa.BufferOutputStream()
    sink.write(pipe.read_bytes())
    return sink.getvalue()
