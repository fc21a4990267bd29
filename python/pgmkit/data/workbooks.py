"""Reading a sheet of an Excel or OpenDocument workbook."""

import csv
import dataclasses
import io
from typing import Any

from pgmkit.base.errors import DataError
from pgmkit.base.extras import require_extra
from pgmkit.base.wording import listing, suggestion
from pgmkit.data.csv.delimited import read_delimited, split_text
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.table import Table


def read_workbook(content: bytes, options: FileOptions, file: str) -> Table:
    """By way of CSV, so that titles, margins and numbers typed as text follow the same rules."""
    options.require_only("sheet", "skip_rows")
    require_extra("files")
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and (sheet.visible == calamine.SheetVisibleEnum.Visible or options.sheet)
        ]
        if options.sheet is not None and options.sheet not in names:
            raise DataError(
                f"{file} has no sheet {options.sheet!r}{suggestion(options.sheet, names)}. "
                f"Its sheets are {listing(names)}."
            )
        has_merges = b"opendocument" not in content[:100]  # the library cannot tell them there
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=has_merges)
            for name in ([options.sheet] if options.sheet else names)
        )
        # A sheet of notes, in a single column, often comes first.
        filled = sorted((sheet for sheet in sheets if sheet.height), key=lambda s: s.width < 2)
        if not filled:
            raise DataError(f"{file} is empty{f' in {options.sheet!r}' if options.sheet else ''}.")
        rows = _rows(filled[0], has_merges, trims=options.skip_rows is None)
    except calamine.CalamineError as error:
        raise DataError(
            f"Cannot read {file} as a spreadsheet ({error}). If it is a zip archive, unpack it."
        ) from None
    text = io.StringIO()
    csv.writer(text).writerows(map(_spelt, row) for row in rows)
    as_csv = dataclasses.replace(options, separator=",")
    table = read_delimited(*split_text(text.getvalue(), as_csv, file), as_csv, file)
    if len(filled) > 1:
        table.warnings.append(
            f"Read the sheet {filled[0].name!r} of {file}. To confirm that, or to read "
            f"{listing(sheet.name for sheet in filled[1:])}, pass sheet=."
        )
    return table


def _rows(sheet: Any, has_merges: bool, *, trims: bool) -> list[list[Any]]:
    """A cell that is merged down a column gives its value to each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=trims, preserve_errors=True)
    above, before = sheet.start if trims else (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
        if left == right and top >= above and 0 <= (column := left - before) < len(rows[0]):
            for row in rows[top - above + 1 : bottom - above + 1]:
                row[column] = rows[top - above][column]
    return rows


def _spelt(cell: Any) -> Any:
    """A workbook stores every number as a float."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else cell
