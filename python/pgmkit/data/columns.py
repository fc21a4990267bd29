"""Deciding each column's type and states, or why it cannot be used."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from pgmkit.base.errors import DataError
from pgmkit.base.wording import listing
from pgmkit.data import data_warnings, numeric
from pgmkit.data.column_types import MIN_ORDINAL_STATES, TYPES, has_states
from pgmkit.data.declarations import Declarations
from pgmkit.data.interpret import (
    MAX_GUESSED_STATES,
    Spelling,
    StrayText,
    interpret,
    labels,
    looks_continuous,
)
from pgmkit.data.matching import (
    StateIndex,
    apply_table,
    describe_mask,
    describe_missing,
    match_states,
)
from pgmkit.data.table import (
    MAX_STATES,
    Codes,
    Numbers,
    RawColumn,
    Reals,
    Table,
    Unreadable,
    listed,
    missing_mask,
)
from pgmkit.data.values import State, as_states, is_mixed

TYPE_ADVICE = "To change a type, declare it categorical, ordinal, continuous or count in types=."


@dataclass(slots=True)
class EncodedColumns:
    types: dict[str, str] = field(default_factory=dict)
    codes: dict[str, Codes] = field(default_factory=dict)
    states: dict[str, tuple[State, ...]] = field(default_factory=dict)
    values: dict[str, Reals] = field(default_factory=dict)
    borrowed: dict[str, NDArray[Any]] = field(default_factory=dict)  # not yet copied to `values`
    guessed: dict[str, str] = field(default_factory=dict)  # the types given to numbers
    left_out: list[str] = field(default_factory=list)
    missing_like: list[str] = field(
        default_factory=list
    )  # labels that may be meant as missing values
    alike: list[str] = field(default_factory=list)  # pairs of labels that may be meant as one
    made_text: list[str] = field(default_factory=list)  # what kept columns from being numbers
    made_numbers: list[str] = field(default_factory=list)  # columns that were stored as text
    with_missing: dict[str, str] = field(default_factory=dict)  # their number and first place
    bare_na: list[str] = field(
        default_factory=list
    )  # text columns where NA was taken for a missing value

    def add_numbers(self, name: str, kind: str, numbers: NDArray[Any]) -> None:
        self.types[name], self.borrowed[name] = kind, numbers

    def add_codes(
        self, name: str, kind: str | None, states: tuple[State, ...], codes: Codes
    ) -> None:
        is_ordinal = kind == "ordinal" and len(states) >= MIN_ORDINAL_STATES
        self.types[name] = "ordinal" if is_ordinal else "categorical"
        self.states[name], self.codes[name] = states, codes

    def notes(self) -> list[str]:
        notes = []
        for kind in TYPES:
            if names := [repr(name) for name in self.guessed if self.types[name] == kind]:
                notes.append(f"Whole numbers taken as {kind}: {', '.join(names)}.")
        if notes:
            notes.append(TYPE_ADVICE)
        if self.left_out:
            notes.append(f"Left out as identifiers or free text: {listing(self.left_out)}.")
        return notes

    def warnings(self) -> list[str]:
        messages = []
        if self.left_out:
            messages.append(
                f"Left out {listing(self.left_out)}: values that differ in nearly every row are "
                "identifiers or free text. To keep such a column, name it in types=."
            )
        if self.missing_like:
            messages.append(
                f"Kept as labels: {listing(self.missing_like, show=str)}. List those that mark "
                "missing values in missing=, or pass missing=[] if none does."
            )
        if self.bare_na:
            messages.append(
                f"Took NA for a missing value among the text of {listing(self.bare_na)}. If it is "
                "a state, pass missing=[]."
            )
        if self.alike:
            messages.append(
                f"Kept as different states: {listing(self.alike, show=str)}. If they mean the "
                "same, spell them alike; if not, name the column in types=."
            )
        if self.made_text:
            messages.append(
                f"Made all values text, since {listing(self.made_text, show=str)}. Correct any "
                "that is a mistake, or confirm the labels by listing them in states=."
            )
        if self.made_numbers:
            messages.append(
                f"Read as continuous, though stored as text: {listing(self.made_numbers)}. "
                "To confirm or change that, name the column in types=."
            )
        return messages


def encode_columns(table: Table, names: list[str], declarations: Declarations) -> EncodedColumns:
    result = EncodedColumns()
    for name in names:
        try:
            _encode(name, table.column(name), declarations, result)
        except Unreadable as problem:
            raise problem.about(name) from None
    result.values, whole, with_missing = numeric.gather(result.borrowed, result.types)
    result.with_missing |= with_missing
    for name in result.values.keys() - whole:
        result.guessed.pop(name, None)  # fractions leave no doubt
    if not result.types:
        raise DataError("\n".join(["The data has no columns to model.", *result.warnings()]))
    return result


def _encode(
    name: str, found: RawColumn | Numbers, declarations: Declarations, result: EncodedColumns
) -> None:
    spelling, kind = declarations.spelling, declarations.type_of(name) or found.type
    named = name in declarations.types or declarations.columns is not None or found.type
    if name in declarations.states:
        states = declarations.states[name]
        codes = match_states(listed(found), StateIndex(states), spelling)
        if (missing := missing_mask(codes)) is not None:
            result.with_missing[name] = describe_mask(missing)
        return result.add_codes(name, kind, states, codes)
    found = numeric.as_spelt(found, spelling)
    if isinstance(found, Numbers) and not data_warnings.is_index_name(name):
        if kind is None and numeric.is_varied(found):
            kind = result.guessed[name] = "continuous"
        if kind is not None and not has_states(kind):
            return result.add_numbers(name, kind, found.array)
    column = listed(found)
    if kind is None:
        data_warnings.refuse_formatted_numbers(column)
    if not named and data_warnings.is_identifier(name, column):
        result.left_out.append(name)
    elif kind in ("continuous", "count"):
        result.add_numbers(name, kind, numeric.read_numbers(column, spelling))
    else:
        _encode_values(name, column, kind, declarations, result)


def _encode_values(
    name: str,
    column: RawColumn,
    kind: str | None,
    declarations: Declarations,
    result: EncodedColumns,
) -> None:
    """A column that has states, unless its values show otherwise."""
    spelling = declarations.spelling
    declared = kind is not None or column.categorical
    if declared and len(column.values) > 2 * MAX_STATES:  # not worth interpreting
        raise _too_many_states(len(column.values))
    values = interpret(column, spelling, declared=declared)
    if None in values:
        result.with_missing[name] = describe_missing(column, [value is None for value in values])
    present = [value for value in values if value is not None]
    if not present:
        raise Unreadable(
            f"has no value, only {result.with_missing[name]}. Leave it out with columns=, or "
            "declare it in states= or types="
        )
    if not declared and type(present[0]) in (int, float):
        kind = result.guessed[name] = "continuous" if looks_continuous(present) else "ordinal"
    elif (
        not declared
        and len(present) > MAX_GUESSED_STATES
        and data_warnings.spell_measurements(present)
    ):
        result.guessed[name] = "continuous"
        result.made_numbers.append(name)
    if result.guessed.get(name) == "continuous":
        return result.add_numbers(name, "continuous", numeric.read_numbers(column, spelling))

    ordered = sorted(set(present))
    if column.order is not None:
        ordered = _declared_order(column, present, spelling)
        if isinstance(ordered[0], str):
            present = list(map(str, present))
    if len(ordered) > MAX_STATES:
        raise _too_many_states(len(ordered))
    is_unordered = column.order is None and isinstance(ordered[0], str)
    if kind == "ordinal" and is_unordered and len(ordered) >= MIN_ORDINAL_STATES:
        raise Unreadable(
            f"is declared ordinal, but text has no order of its own: {listing(ordered)}. "
            "List its states from lowest to highest in states="
        )
    index = {state: position for position, state in enumerate(ordered)}
    indices = map(index.__getitem__, present)
    codes = apply_table(
        column, [None if v is None else next(indices) for v in values], len(ordered)
    )
    result.add_codes(name, kind, as_states(ordered), codes)
    if not column.categorical and isinstance(ordered[0], str):
        _note_warnings(name, column, declarations, result)


def _note_warnings(
    name: str, column: RawColumn, declarations: Declarations, result: EncodedColumns
) -> None:
    states = result.states[name]
    if declarations.spelling.missing is None:
        if column.separator is not None and None in column.values:
            result.bare_na.append(name)
        result.missing_like += [
            f"{label!r} in {name!r}" for label in data_warnings.missing_like_labels(states)
        ]
    if name not in declarations.types and (pair := data_warnings.alike_labels(map(str, states))):
        result.alike.append(f"{pair[0]!r} and {pair[1]!r} in {name!r}")
    if declarations.type_of(name) is not None:
        try:
            interpret(column, declarations.spelling, declared=False)
        except StrayText as stray:
            result.made_text.append(f"{name!r} {stray.finding}")
        except Unreadable:
            pass  # a warning about decimal marks, which labels do not have


def _declared_order(column: RawColumn, present: list[State], spelling: Spelling) -> list[State]:
    if column.order != column.values:  # some are unseen, or met in another order
        in_order = labels(column, column.order or (), spelling)
        present = [state for state in in_order if state is not None]
    return list(dict.fromkeys(map(str, present) if is_mixed(present) else present))


def _too_many_states(count: int) -> Unreadable:
    return Unreadable(
        f"has {count:,} distinct values, but at most {MAX_STATES:,} states are possible. "
        "Group its values, or leave it out with columns="
    )
