"""Deciding each column's type and states, or why it cannot be used."""

from dataclasses import dataclass, field

from pgmkit.data.declarations import Declarations
from pgmkit.data.doubts import alike_labels, gap_like_labels, is_identifier, is_numeric
from pgmkit.data.interpret import MAX_GUESSED_STATES, Spelling, interpret, labels, looks_continuous
from pgmkit.data.matching import apply_table, describe_gaps, match_states
from pgmkit.data.table import MAX_STATES, Codes, RawColumn, Table, Unreadable
from pgmkit.data.values import State, as_states, is_mixed
from pgmkit.errors import DataError
from pgmkit.wording import listing


@dataclass(slots=True)
class EncodedColumns:
    codes: dict[str, Codes] = field(default_factory=dict)
    states: dict[str, tuple[State, ...]] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)  # whole numbers taken as categories
    left_out: list[str] = field(default_factory=list)
    gap_like: list[str] = field(default_factory=list)  # labels that may be meant as gaps
    alike: list[str] = field(default_factory=list)  # pairs of labels that may be meant as one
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
        if self.gap_like:
            messages.append(
                f"Kept as labels: {listing(self.gap_like, show=str)}. List those that mark gaps "
                "in missing=, or pass missing=[] if none does."
            )
        if self.alike:
            messages.append(
                f"Kept as different states: {listing(self.alike, show=str)}. If they mean the "
                "same, spell them alike; if not, name the column in types=."
            )
        return messages


def encode_columns(table: Table, names: list[str], declarations: Declarations) -> EncodedColumns:
    result = EncodedColumns()
    for name in names:
        try:
            _encode(name, table.column(name), declarations, result)
        except Unreadable as problem:
            raise problem.about(name) from None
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
    if not named and is_identifier(name, column):
        result.left_out.append(name)
        return
    kind = declarations.type_of(name)
    if kind not in (None, "categorical"):
        result.numeric[name] = f"declared {kind}"
        return
    declared = kind is not None or column.categorical
    # Where refusal is certain, spare the work of interpreting a great many values.
    distinct = len(column.values)
    hopeless = distinct > 2 * MAX_STATES
    if not declared and (hopeless or (result.numeric and distinct > 10_000)) and is_numeric(column):
        result.numeric[name] = f"{distinct:,} distinct numbers"
        return
    if hopeless:
        raise _too_many_states(distinct)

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

    ordered = sorted(set(present))
    if column.order is not None:
        ordered = _declared_order(column, present, spelling)
        if isinstance(ordered[0], str):
            present = list(map(str, present))
    if len(ordered) > MAX_STATES:
        raise _too_many_states(len(ordered))
    index = {state: position for position, state in enumerate(ordered)}
    result.states[name] = as_states(ordered)
    result.codes[name] = apply_table(column, [index[value] for value in present], len(ordered))
    if not column.categorical and isinstance(ordered[0], str):
        if spelling.missing is None:
            result.gap_like += [f"{label!r} in {name!r}" for label in gap_like_labels(index)]
        if name not in declarations.types and (pair := alike_labels(map(str, ordered))):
            result.alike.append(f"{pair[0]!r} and {pair[1]!r} in {name!r}")


def _declared_order(column: RawColumn, present: list[State], spelling: Spelling) -> list[State]:
    if column.order != column.values:  # some are unseen, or met in another order
        listed = labels(column, column.order or (), spelling)
        present = [state for state in listed if state is not None]
    return list(dict.fromkeys(map(str, present) if is_mixed(present) else present))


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
