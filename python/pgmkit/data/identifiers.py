"""Telling the columns that name the rows from those that describe them."""

import re

import numpy as np

from pgmkit.data.interpret import MAX_GUESSED_STATES, Spelling, labels
from pgmkit.data.table import Numbers, RawColumn, listed
from pgmkit.data.values import State, meaning, parse_number, plain

# From this many rows on, a column is judged by its values alone. Fewer may well all differ.
_MIN_ROWS = 50
# What pandas and R call a saved row index: nothing, or these once it has been read back.
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.[0-9]+)?|[Rr]ow[._ ]?names?|level_0")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
# On average; larger groups could be the states of a label. A rule of thumb.
_MAX_ROWS_PER_GROUP = 50
_IDS = frozenset({"id", "uid", "pid", "rowid"})
_MEDIAN_DOSE = re.compile(r"id[_ ]?50$", re.IGNORECASE)  # ID50 is the median infectious dose
# The last word in the name of a column whose numbers are names, and of one that is a quantity.
_NAMING = _IDS | frozenset(
    """idx index key code no nr num number # serial row record case obs observation
    subject patient participant respondent person family household station site""".split()  # noqa: SIM905
)
_QUANTITY = frozenset(
    """t x y n time step period trial round rank order age dose size count second minute hour day
    date week month quarter year""".split()  # noqa: SIM905
)


def is_naming(name: str) -> bool:
    """Whether a column's name says that its values are names, even if most are numbers."""
    return _last_word(name) in _NAMING


def is_identifier(name: str, column: RawColumn | Numbers, spelling: Spelling) -> bool:
    """Whether this is a saved row index, a row number, an identifier or free text."""
    if isinstance(column, RawColumn) and column.categorical:
        return False
    if _INDEX_NAME.fullmatch(name):
        raw = listed(column)
        if len(raw.values) == len(raw):
            return True
    if isinstance(column, Numbers):
        return column.time is None and _numbers_rows(name, column.array)
    rows, distinct = len(column), len(column.values)
    if distinct == rows > 2:
        numbers = [
            value if value is None else meaning(value) for value in _labels(column, spelling)
        ]
        if all(type(number) is int and abs(number) < 2**63 for number in numbers) and _numbers_rows(
            name, np.array(numbers)[column.codes]
        ):
            return True
    if distinct <= MAX_GUESSED_STATES or _is_numeric(column):
        return False
    # Free text is often left blank, so only the filled rows count.
    is_filled = [label is not None for label in _labels(column, spelling)]
    if distinct == rows and all(is_filled):
        return True
    # By Good and Turing, the share of labels seen once is the chance that the next is unseen.
    counts = np.bincount(column.codes)[is_filled]
    return bool(counts.sum() >= _MIN_ROWS and 2 * np.count_nonzero(counts == 1) > counts.sum())


def names_groups(name: str, column: RawColumn | Numbers) -> bool:
    """Whether whole numbers named as an ID recur a few times each, as a patient's visits do."""
    if _last_word(name) not in _IDS or _MEDIAN_DOSE.search(name):
        return False
    raw = listed(column)
    is_many = len(raw.values) > max(MAX_GUESSED_STATES, len(raw) / _MAX_ROWS_PER_GROUP)
    if not is_many or raw.categorical or not _is_numeric(raw):
        return False
    numbers = (_number(value) if isinstance(value, str) else value for value in sample_of(raw))
    return not any(type(number) is float and number % 1 > 0 for number in numbers)


def sample_of(column: RawColumn) -> list[State | None]:
    return [plain(value) for value in column.values[:: max(1, len(column.values) // 200)]]


def _labels(column: RawColumn, spelling: Spelling) -> list[State | None]:
    return labels(column, column.values, spelling)


def _last_word(name: str) -> str:
    words = _WORD.findall(name)
    return words[-1].lower() if words else ""


def _numbers_rows(name: str, numbers: np.ndarray) -> bool:
    """Whole numbers that all differ are an ID, and consecutive ones need less of the name."""
    word, rows = _last_word(name), len(numbers)
    is_naming = word in _NAMING
    if rows < 3 or not (is_naming or (numbers[0] == 1 and rows >= _MIN_ROWS)):
        return False
    if not is_naming:
        is_quantity = name != "X" and (not word or word.removesuffix("s") in _QUANTITY)
        return not is_quantity and np.array_equal(numbers, np.arange(1, rows + 1))
    if not np.isfinite(numbers).all() or (numbers != np.trunc(numbers)).any():
        return False
    is_consecutive = int(numbers.max()) - int(numbers.min()) == rows - 1
    return (is_consecutive or word in _IDS) and len(np.unique(numbers)) == rows


def _number(text: str) -> float | None:
    return parse_number(text.strip().replace(",", "."))


def _is_numeric(column: RawColumn) -> bool:
    """Whether most of a column's many values are numbers, judging by a sample."""
    sample = sample_of(column)

    def is_number(value: State | None) -> bool:
        if not isinstance(value, str):
            return type(value) in (int, float)
        number = _number(value)
        # Digits that were stored as text are a code, but fractions are measurements.
        return type(number) is float or (number is not None and column.separator is not None)

    return 2 * sum(map(is_number, sample)) > len(sample)
