"""Opening a table's file, and telling its format by its content."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from pgmkit.base import text_files
from pgmkit.base.errors import DataError, FormatError
from pgmkit.base.memory import require_headroom
from pgmkit.base.wording import suggestion
from pgmkit.data.arrow import read_arrow_table, unreadable_file
from pgmkit.data.csv.delimited import read_delimited, split_text
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.labelled_files import READERS, read_labelled
from pgmkit.data.table import Table
from pgmkit.data.totals import without_totals
from pgmkit.data.workbooks import read_workbook

# The magic number, then the first Thrift field, since a CSV header could start with PAR1 too.
_PARQUET = b"PAR1\x15"
_FEATHER = (b"ARROW1\0", b"FEA1\0")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GROWTH = 4  # the bytes, their text, and the cells


def read_file(source: str | os.PathLike[str], options: FileOptions) -> Table:
    [table] = read_file_in_parts(source, options, None)
    return table


def read_file_in_parts(
    source: str | os.PathLike[str], options: FileOptions, cells: int | None
) -> Iterator[Table]:
    """A Parquet file's consecutive rows, about so many cells at a time. Others come whole."""
    path = Path(os.path.expanduser(source))
    file = repr(os.fspath(source))
    require_headroom(f"reading {file}")
    try:
        if path.is_dir() or (path.is_file() and _start(path).startswith(_PARQUET)):
            yield from _read_parquet(path, options, file, cells)
        elif path.suffix.lower() in READERS:
            options.require_only()
            _start(path)  # for the usual error, if there is no such file
            yield read_labelled(path, file)
        else:
            yield from _read_content(path, options, file, cells)
    except FileNotFoundError:
        folder = path.parent
        nearby = os.listdir(folder) if os.access(folder, os.R_OK) else []
        raise DataError(f"There is no file {file}{suggestion(path.name, nearby)}.") from None
    except UnicodeEncodeError:
        raise DataError(f"The reader of {file} needs a name in UTF-8. Rename it.") from None
    except MemoryError:  # Arrow's own is also one of the next
        raise
    except (OSError, FormatError, UnicodeDecodeError, pa.ArrowException) as error:
        raise unreadable_file(file, error) from None


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(len(_PARQUET))


def _read_parquet(
    content: Path | bytes, options: FileOptions, file: str, cells: int | None
) -> Iterator[Table]:
    from pgmkit.data.parquet import ParquetSource, read_folder

    options.require_only()
    if isinstance(content, Path) and content.is_dir():
        yield read_folder(content, file)
    else:
        parquet = ParquetSource(_for_arrow(content), file)
        yield from [parquet.whole()] if cells is None else parquet.parts(cells)


def _for_arrow(content: Path | bytes) -> object:
    # As bytes, since Arrow takes a name that is text to be UTF-8.
    return pa.OSFile(os.fsencode(content)) if isinstance(content, Path) else pa.py_buffer(content)


def _read_content(
    path: Path, options: FileOptions, file: str, cells: int | None
) -> Iterator[Table]:
    content = text_files.read_bytes(path, options.memory_limit, _GROWTH)
    content = text_files.unzipped(content, path, options.memory_limit, _GROWTH)
    if content.startswith(_PARQUET):  # from a pipe, or compressed as a whole
        yield from _read_parquet(content, options, file, cells)
    elif content.startswith(_FEATHER):
        import pyarrow.feather

        options.require_only()
        arrow = pyarrow.feather.read_table(pa.BufferReader(content))
        arrow.validate(full=True)  # Arrow follows a file's offsets and indices without a check
        yield read_arrow_table(arrow)
    elif content.startswith(_WORKBOOKS):
        yield _as_asked(read_workbook(content, options, file), options)
    else:
        options.require_only("separator", "encoding", "skip_rows")
        # Each form takes the place of the last, so that at most two are held.
        text, warnings = _decoded(content, options, file)
        del content
        content, layout = split_text(text, options, file)
        del text
        table = read_delimited(content, layout, options, file)
        del content
        table.warnings += warnings
        yield _as_asked(table, options)


def _as_asked(table: Table, options: FileOptions) -> Table:
    """Rows that are put to a model lose their totals here, as they pass through no Dataset."""
    return without_totals(table) if options.keeps_empty_rows else table


def _decoded(content: bytes, options: FileOptions, file: str) -> tuple[str, list[str]]:
    try:
        if options.encoding is not None:
            return content.decode(options.encoding).removeprefix("\ufeff"), []
        text, encoding = text_files.decode(content)
    except UnicodeError as error:
        raise DataError(
            f"{file} is not all in the encoding {options.encoding} ({error}). "
            "Pass the right one, such as encoding='cp1252'."
        ) from None
    except FormatError:
        raise DataError(
            f"{file} is not in a format that pgmkit knows, nor text in UTF-8, UTF-16 or "
            "Windows-1252. If it is text, pass its encoding, such as encoding='cp1251'."
        ) from None
    doubt = (
        f"{file} is not UTF-8, so it was read as Windows-1252. Pass encoding='cp1252' to "
        "confirm that, or another encoding if letters look wrong."
    )
    return text, [doubt] if encoding == "cp1252" else []
