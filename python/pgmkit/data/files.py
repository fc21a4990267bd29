"""Opening a file, and telling its format by its content."""

import os
from pathlib import Path
from typing import Any

import pyarrow as pa

from pgmkit.data.arrow import data_fields, read_arrow
from pgmkit.data.delimited import read_delimited
from pgmkit.data.layout import FileOptions
from pgmkit.data.table import Numbers, RawColumn, Table
from pgmkit.errors import DataError
from pgmkit.wording import suggestion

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
    path = Path(os.path.expanduser(source))
    file = repr(os.fspath(source))
    try:
        if path.is_dir():
            raise DataError(f"{file} is a folder. Give the path of one CSV or Parquet file.")
        content = path if path.is_file() else _drain(path)
        with pa.input_stream(content, compression=None) as stream:
            start = stream.read(8)
        if start.startswith(_PARQUET):
            options.require_unused()
            return _read_parquet(content, file)
        for signature, kind in _OTHER_FORMATS.items():
            if start.startswith(signature):
                raise DataError(f"{file} is {kind}. Save the table as CSV, gzipped CSV or Parquet.")
        compression = "gzip" if start.startswith(b"\x1f\x8b") else None
        return read_delimited(lambda: pa.input_stream(content, compression), options, file)
    except FileNotFoundError:
        folder = path.parent
        nearby = os.listdir(folder) if os.access(folder, os.R_OK) else []
        raise DataError(f"There is no file {file}{suggestion(path.name, nearby)}.") from None
    except (OSError, pa.ArrowException) as error:
        raise _damaged(file, error) from None


def _drain(pipe: Path) -> Any:
    """A pipe can be read only once, so keep its content, in memory that Arrow owns."""
    sink = pa.BufferOutputStream()
    sink.write(pipe.read_bytes())
    return sink.getvalue()


def _read_parquet(content: Any, file: str) -> Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(content) as opened:
        metadata, schema = opened.metadata, opened.schema_arrow
    names = [schema.field(position).name for position in data_fields(schema)]
    # Text is stored as a dictionary already; spelling out each row would be wasted work.
    text = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
    parquet = pq.ParquetFile(content, metadata=metadata, read_dictionary=list(text))

    def read(position: int) -> RawColumn | Numbers:
        name = names[position]
        try:
            column = read_arrow(parquet.read([name], use_threads=False).column(name))
        except (OSError, pa.ArrowException) as error:
            raise _damaged(file, error) from None
        if isinstance(column, RawColumn):
            column.categorical &= name not in text
        return column

    return Table(names, metadata.num_rows, read)


def _damaged(file: str, error: Exception) -> DataError:
    return DataError(
        f"Cannot read {file}: {str(error).strip().rstrip('.')}. "
        "Check that the file is complete and that you may read it."
    )
