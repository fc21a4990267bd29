"""Deciding each column's type and states, or why it cannot be used."""

import re
from dataclasses import dataclass, field

from pgmkit.data.declarations import Declarations
from pgmkit.data.interpret import MAX_GUESSED_STATES, interpret, labels, looks_continuous
from pgmkit.data.matching import apply_table, describe_gaps, match_states
from pgmkit.data.table import Codes, RawColumn, Table, Unreadable, listing
from pgmkit.data.values import MAX_STATES, State, parse_number, plain
from pgmkit.errors import DataError

# Text is taken for an identifier from this many rows on, if this share of its values differ.
_IDENTIFIER_ROWS = 50
_IDENTIFIER_SHARE = 0.9
# What pandas and R call a saved row index: nothing, or this once it has been read back.
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.[0-9]+)?")
_SUSPECT_LABELS = ("?", "NaN", "nan")


@dataclass(slots=True)
class EncodedColumns:
    codes: dict[str, Codes] = field(default_factory=dict)
    states: dict[str, tuple[State, ...]] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)  # whole numbers taken as categories
    left_out: list[str] = field(default_factory=list)
    suspect: list[str] = field(default_factory=list)  # with labels that may be meant as gaps
    # Refusals are gathered, each with its reason, so that one error names them all.
    numeric: dict[str, str] = field(default_factory=dict)
    with_gaps: dict[str, str] = field(default_factory=dict)

    def warnings(self) -> list[str]:
        messages = []
        if self.left_out:
            messages.append(
                f"Left out {listing(self.left_out)}: values that differ in nearly every row are "
                "identifiers or free text. To keep such a column, name it in types=."
            )
        if self.suspect:
            messages.append(
                f"Kept as labels: {listing(self.suspect, show=str)}. List those that mark gaps "
                "in missing=, or pass missing=[] if none does."
            )
        return messages


def encode_columns(table: Table, names: list[str], declarations: Declarations) -> EncodedColumns:
    result = EncodedColumns()
    for name in names:
        column = table.column(name)
        try:
            _encode(name, column, declarations, result)
        except Unreadable as problem:
            raise DataError(f"Column {name!r} {problem}.") from None
    _require_usable(result)
    return result


def _encode(
    name: str, column: RawColumn, declarations: Declarations, result: EncodedColumns
) -> None:
    spelling = declarations.spelling
    if name in declarations.states:
        result.states[name] = declarations.states[name]
        result.codes[name] = match_states(column, declarations.states[name], spelling)
        return
    named = name in declarations.types or declarations.columns is not None
    if not named and _is_identifier(name, column):
        result.left_out.append(name)
        return
    kind = declarations.type_of(name)
    if kind not in (None, "categorical"):
        result.numeric[name] = f"declared {kind}"
        return
    declared = kind is not None or column.categorical
    if len(column.values) > 2 * MAX_STATES:
        # Too many whatever they turn out to mean, so spare the work of interpreting them.
        if declared or not _is_numeric(column):
            raise _too_many_states(len(column.values))
        result.numeric[name] = f"{len(column.values):,} distinct numbers"
        return

    values = interpret(column, spelling, declared=declared)
    if None in values:
        result.with_gaps[name] = describe_gaps(column, [value is None for value in values])
    present = [value for value in values if value is not None]
    if not declared and present and type(present[0]) in (int, float):
        if looks_continuous(present):
            result.numeric[name] = _describe_numbers(present)
            return
        result.guessed.append(name)
    if len(present) < len(values):
        return

    states = _order_states(column, present, declarations)
    index = {state: position for position, state in enumerate(states)}
    result.states[name] = states
    result.codes[name] = apply_table(column, [index[value] for value in present], len(states))
    if spelling.missing is None and not column.categorical:
        result.suspect += [f"{label!r} in {name!r}" for label in _SUSPECT_LABELS if label in index]


def _order_states(
    column: RawColumn, present: list[State], declarations: Declarations
) -> tuple[State, ...]:
    if column.order is None:
        states = sorted(set(present))
    elif column.order == column.values:
        states = list(dict.fromkeys(present))
    else:
        listed = labels(column, column.order, declarations.spelling)
        states = [state for state in listed if state is not None]
        kinds = set(map(type, states))
        if len(kinds) > 1 and kinds != {int, float}:
            states, present[:] = list(map(str, states)), map(str, present)
        states = list(dict.fromkeys(states))
    if len(states) > MAX_STATES:
        raise _too_many_states(len(states))
    return tuple(map(float, states)) if float in map(type, states) else tuple(states)


def _is_identifier(name: str, column: RawColumn) -> bool:
    rows, distinct = len(column.codes), len(column.values)
    if distinct == rows and _INDEX_NAME.fullmatch(name):
        return True
    if rows < _IDENTIFIER_ROWS or distinct < _IDENTIFIER_SHARE * rows or column.categorical:
        return False
    return not _is_numeric(column)


def _is_numeric(column: RawColumn) -> bool:
    """Whether most of a column's many values are numbers, judging by a sample."""
    sample = [plain(value) for value in column.values[:: max(1, len(column.values) // 200)]]

    def is_number(value: State | None) -> bool:
        if not isinstance(value, str):
            return type(value) in (int, float)
        number = parse_number(value.strip().replace(",", "."))
        # Digits that were stored as text are a code, but fractions are measurements.
        return type(number) is float or (number is not None and column.separator is not None)

    return 2 * sum(map(is_number, sample)) > len(sample)


def _describe_numbers(numbers: list[State]) -> str:
    fraction = next((number for number in numbers if type(number) is float), None)
    if fraction is not None:
        return f"numbers such as {fraction}"
    return f"{len(set(numbers)):,} distinct whole numbers, over {MAX_GUESSED_STATES}"


def _too_many_states(count: int) -> Unreadable:
    return Unreadable(
        f"has {count:,} distinct values, but at most {MAX_STATES:,} states are possible. "
        "Group its values, or leave it out with columns="
    )


def _require_usable(result: EncodedColumns) -> None:
    def named(reasons: dict[str, str]) -> str:
        return listing((f"{name!r} ({reason})" for name, reason in reasons.items()), show=str)

    problems = []
    if result.numeric:
        problems.append(
            "pgmkit models categorical columns only, and these hold measurements or counts: "
            f"{named(result.numeric)}. Cut them into bins, leave them out with columns=, or pass "
            "types='categorical' to make each distinct number a state."
        )
    if result.with_gaps:
        problems.append(
            f"pgmkit needs complete rows, and these columns have gaps: {named(result.with_gaps)}. "
            "Drop those rows, or fill the gaps with a label such as 'unknown'. "
            "If text such as NA is a real state, pass missing=[]."
        )
    if not problems and not result.codes:
        problems = ["The data has no columns to model.", *result.warnings()]
    if problems:
        raise DataError("\n".join(problems))
