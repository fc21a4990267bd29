"""Working out how a text file is laid out, from its first and last lines."""

import csv
import itertools
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, fields

from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.options import true_or_false, whole_number
from pgmkit.data.interpret import MISSING_TOKENS
from pgmkit.data.values import parse_number

_SAMPLE_RECORDS = 30
_SAMPLE_LINES = 2 * _SAMPLE_RECORDS
_MAX_FOOTER = 2_000  # characters
_LINE_END = re.compile(r"\r\n?|\n")
_WORD = re.compile(r'"[^"]*+"|\S+')
_MAX_TEXT_WITH_QUOTES = 10_000  # the sniffer takes quadratic time over quotes that never close
_SEPARATORS = ",;\t|"
_INNER_SEPARATOR = re.compile(rf"[{_SEPARATORS}] *[^\s{_SEPARATORS}]")


@dataclass(frozen=True, slots=True)
class FileOptions:
    """What the user says about a file. None leaves the matter to be worked out."""

    header: bool = True
    separator: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    keeps_empty_rows: bool = False  # where each row gets an answer, none may go missing
    memory_limit: float | None = None

    def __post_init__(self) -> None:
        true_or_false("header", self.header)
        mark = self.separator
        if mark is not None and not (
            isinstance(mark, str) and len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'
        ):
            raise OptionError(f"separator must be one ASCII character, such as ';'; got {mark!r}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise OptionError(
                    f"encoding must name a text encoding, such as 'cp1252'; got {self.encoding!r}"
                ) from None
        if self.skip_rows is not None:
            whole_number("skip_rows", self.skip_rows)
        if not isinstance(self.sheet, str | None):
            raise OptionError(f"sheet must be the name of a sheet; got {self.sheet!r:.60}")

    def require_only(self, *usable: str) -> None:
        """Refuse the options that this kind of source would ignore."""
        for option in fields(self):
            is_given = option.default is None and getattr(self, option.name) is not None
            if is_given and option.name not in (*usable, "memory_limit"):
                kind = "workbooks" if option.name == "sheet" else "text files, such as CSV"
                raise OptionError(f"{option.name} applies only to {kind}")


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str
    names: list[str]  # as in the header, so possibly empty or repeated
    title_lines: int  # lines with text that were passed over without being asked
    lines_before_data: int
    head_size: int  # characters in the lines that were looked at
    is_aligned: bool  # whether any run of spaces separates cells
    footer: str  # the end of the text, if that is a note below the table


@dataclass(frozen=True, slots=True)
class _Record:
    cells: list[str]
    first_line: int  # counting from 1
    last_line: int


def find_layout(text: str, options: FileOptions, file: str) -> Layout:
    """`file` names it in messages."""
    skipped = options.skip_rows or 0
    ends = [
        end.end() for end in itertools.islice(_LINE_END.finditer(text), skipped + _SAMPLE_LINES)
    ]
    is_whole = len(ends) < skipped + _SAMPLE_LINES
    ends += [len(text)] if is_whole else []
    lines = [text[start:end] for start, end in itertools.pairwise([0, *ends]) if start < end]
    lines = lines[skipped:]
    separator = options.separator or _sniff_separator(lines)
    is_aligned = separator is None and _is_spaced(lines)
    separator = separator or (" " if is_aligned else ",")
    if is_aligned:
        lines = [" ".join(_WORD.findall(line)) + "\n" for line in lines]
    records = _split(lines, separator, skipped, file)
    if not records:
        raise DataError(f"{file} is empty{' after the rows skipped' if skipped else ''}.")
    titles = _count_titles(records) if options.header and options.skip_rows is None else 0
    first = records[titles]
    line = lines[first.first_line - skipped - 1].strip()
    if options.separator is None and _is_separator_ambiguous(records[titles:], line):
        raise DataError(
            f"Cannot tell what separates the cells of {file}; line {first.first_line} is "
            f"{line[:80]!r}. Check that all lines have equally many cells, and pass separator=."
        )
    names, before = first.cells, first.last_line
    if _has_row_names([record.cells for record in records], lines):
        names = ["", *names]
    if not options.header:
        names, before = [str(position) for position in range(len(names))], first.first_line - 1
    if is_whole and skipped + len(lines) <= before:
        raise DataError(f"{file} has a header but no rows. If it is a row, pass header=False.")
    footer = _footer(text, separator) if len(names) > 1 and not is_aligned else ""
    return Layout(separator, names, titles, before, ends[-1], is_aligned, footer)


def tidy(cell: str) -> str:
    """Remove padding, and spell accents in one way."""
    text = cell.replace("\u00a0", " ").strip()
    # Padding in front of a quote hides it from the parser.
    if len(text) >= 2 and text[0] == text[-1] == '"' != cell[0]:
        text = text[1:-1].replace('""', '"').strip()
    return unicodedata.normalize("NFC", text)


def _sniff_separator(lines: list[str]) -> str | None:
    # Titles and empty lines have no separator inside, and would only blur the statistics.
    telling = [line.rstrip("\r\n") for line in lines if _INNER_SEPARATOR.search(line)]
    telling = list(itertools.dropwhile(lambda line: line.startswith("# "), telling)) or telling
    sample = "\n".join(telling[:_SAMPLE_RECORDS])
    # The usual file has one kind of mark and no quotes, and the sniffer takes milliseconds.
    marks = [mark for mark in _SEPARATORS + "\"'" if mark in sample]
    if len(marks) == 1 == len({line.count(marks[0]) for line in telling[:_SAMPLE_RECORDS]}):
        return marks[0]
    if len(sample) > _MAX_TEXT_WITH_QUOTES:
        sample = re.sub(r""""[^"\n]*"|["']""", "x", sample)
    try:
        return csv.Sniffer().sniff(sample, _SEPARATORS).delimiter
    except csv.Error:
        return None


def _is_spaced(lines: list[str]) -> bool:
    """Whether all lines have equally many words, or many do and they are partly numbers."""
    rows = [words for line in lines if (words := _WORD.findall(line))]
    if len(rows) < 2 or len(rows[0]) < 2 or any(mark in lines[0].strip() for mark in _SEPARATORS):
        return False
    if len(set(map(len, rows))) == 1 or _has_row_names(rows, lines):
        return True
    numeric = [row for row in rows[1:] if sum(parse_number(word) is not None for word in row) > 1]
    return 2 * len(numeric) > len(rows)


def _has_row_names(rows: list[list[str]], lines: list[str]) -> bool:
    """As from R's write.table: each row starts with a quoted name, which the header lacks."""
    header, *body = rows
    return (
        len(header) > 1
        and {len(row) for row in body} == {len(header) + 1}
        and len({row[0] for row in body}) == len(body)
        and any(row[-1] for row in body)  # or else each row merely ends in a separator
        and all(line.startswith('"') for line in lines if line.strip())
    )


def _footer(text: str, separator: str) -> str:
    """Lines of prose in the first cell alone, after an empty line."""
    mark = re.escape(separator)
    rest = rf"[ {mark}]*+\r*+(?:\n|\Z)"
    prose = rf'(?:[^\W\d]|[*#©(])[^{mark}"\s]*+ [^{mark}"\r\n]++|"[^"\n]* [^"\n]*+"'
    found = re.search(
        rf"(?<=\n){rest}(?:{rest})*+(?:(?:{prose}){rest}(?:{rest})*+)++\Z", text[-_MAX_FOOTER:]
    )
    return found[0] if found else ""


def _split(lines: list[str], separator: str, skipped: int, file: str) -> list[_Record]:
    """The first records that are not empty."""
    reader = csv.reader(lines, delimiter=separator)
    records: list[_Record] = []
    last_line = skipped
    try:
        for cells in reader:
            first_line, last_line = last_line + 1, skipped + reader.line_num
            if any(map(str.strip, cells)):
                records.append(_Record(list(map(tidy, cells)), first_line, last_line))
            if len(records) == _SAMPLE_RECORDS:
                break
    except csv.Error as error:
        raise DataError(
            f"Cannot read line {last_line + 1} of {file} ({error}). Check its quotes."
        ) from None
    return records


def _count_titles(records: list[_Record]) -> int:
    """How many records stand above the header: only those that could not be a header."""
    width = Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]
    filled = [sum(map(bool, record.cells)) for record in records]
    titles = _count_comments(records, width)
    for index, (record, following) in enumerate(itertools.pairwise(records[titles:]), titles):
        if len(record.cells) == width and (2 * filled[index] > max(filled) or not record.cells[0]):
            break
        is_remark = filled[index] == 1 or record.cells[0].startswith("#")
        if (is_remark and titles == index) or following.first_line > record.last_line + 1:
            titles = index + 1
    return titles


def _count_comments(records: list[_Record], width: int) -> int:
    """How many of the first records are surely comments. A header or a row may start with # too."""
    rows = [record.cells for record in records]
    marked = list(itertools.takewhile(lambda cells: cells[0].startswith("#"), rows))
    if not marked or len(rows) < len(marked) + 2:
        return 0
    if _is_header_of_numbers(rows[len(marked) :]):
        return len(marked)
    return max((count for count, cells in enumerate(marked, 1) if len(cells) != width), default=0)


def _is_header_of_numbers(rows: list[list[str]]) -> bool:
    """Whether the first row has no number, and has a name above a column of numbers."""
    return all(parse_number(name) is None for name in rows[0]) and any(
        name and name not in MISSING_TOKENS and None not in map(parse_number, cells)
        for name, *cells in zip(*rows, strict=False)
    )


def _is_separator_ambiguous(records: list[_Record], first_line: str) -> bool:
    """Whether the header stayed in one piece, or another mark would split every row evenly."""
    if len(records[0].cells) == 1:
        return not first_line.startswith('"') and any(mark in first_line for mark in _SEPARATORS)
    counts = ({"".join(record.cells).count(mark) for record in records} for mark in ";\t")
    return any(len(found) == 1 and 0 not in found for found in counts)
