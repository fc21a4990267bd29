"""Deciding each column's type and states, or why it cannot be used."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError
from pgmkit.base.wording import listing
from pgmkit.data import data_warnings, numeric, spellings
from pgmkit.data.bins import in_order_of_bins
from pgmkit.data.column_types import MIN_ORDINAL_STATES, TYPES, has_states
from pgmkit.data.data_warnings import Finding, Findings
from pgmkit.data.declarations import Declarations
from pgmkit.data.identifiers import is_identifier, is_naming, names_groups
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
from pgmkit.data.time_text import looks_like_times, read_times
from pgmkit.data.times import Time
from pgmkit.data.values import State, as_states, is_mixed

TYPE_ADVICE = "To change a type, declare it categorical, ordinal, continuous or count in types=."


class EncodedColumns:
    """Some columns of a table as codes or numbers, and what was noticed on the way."""

    def __init__(self, table: Table, names: list[str], declarations: Declarations) -> None:
        self.types: dict[str, str] = {}
        self.states: dict[str, tuple[State, ...]] = {}
        self.codes: dict[str, Codes] = {}
        self.values: dict[str, Reals] = {}
        self.times: dict[str, Time] = {}
        self.with_missing: dict[str, str] = {}  # their number and first place
        self.findings = Findings()
        self._table, self._declarations = table, declarations
        self._borrowed: dict[str, NDArray[Any]] = {}  # not yet copied to `values`
        self._guessed: set[str] = set()  # the numbers whose type was not given
        self._may_hide_codes: list[str] = []

        for name in names:
            try:
                self._encode(name, table.column(name))
            except Unreadable as problem:
                raise problem.about(name) from None
        self.values, whole, with_missing, ranges = numeric.gather(self._borrowed, self.types)
        self.with_missing |= with_missing
        self._guessed -= self.values.keys() - whole  # fractions leave no doubt
        if not self.types:
            found = self.findings.warnings()
            raise DataError("\n".join(["The data has no columns to model.", *found]))
        for name in self._may_hide_codes:
            numbers = (
                self.values[name] if name in self.values else np.array(self.states[name], float)
            )
            codes = data_warnings.suspect_codes(numbers, ranges.get(name))
            self.findings[Finding.SUSPECT_CODE] += [f"{code} in {name!r}" for code in codes]

    def notes(self) -> list[str]:
        notes = []
        guessed = [name for name in self.types if name in self._guessed]
        for kind in TYPES:
            if names := [repr(name) for name in guessed if self.types[name] == kind]:
                notes.append(f"Whole numbers taken as {kind}: {', '.join(names)}.")
        if notes:
            notes.append(TYPE_ADVICE)
        if left_out := self.findings[Finding.IDENTIFIER] + self.findings[Finding.GROUPS]:
            notes.append(f"Left out as identifiers or free text: {listing(left_out, show=str)}.")
        if empty := self.findings[Finding.EMPTY]:
            notes.append(f"Left out as empty: {listing(empty, show=str)}.")
        return notes

    def _encode(self, name: str, found: RawColumn | Numbers) -> None:
        declarations = self._declarations
        spelling, kind = declarations.spelling_of(name), declarations.type_of(name) or found.type
        found = numeric.as_spelt(found, spelling)
        if name in declarations.states:
            states, remedy = declarations.states[name], "add it to states= or missing="
            codes = match_states(listed(found), StateIndex(states), spelling, remedy=remedy)
            if (missing := missing_mask(codes)) is not None:
                self.with_missing[name] = describe_mask(missing)
            return self._add_codes(name, kind, states, codes)

        is_fresh = found.type is None
        if isinstance(found, RawColumn) and not (has_states(kind) or found.categorical):
            if looks_like_times(found, spelling):
                found = read_times(found, spelling)
            elif kind is None:
                data_warnings.refuse_formatted_numbers(found)
        if is_fresh and name not in declarations.types and declarations.columns is None:
            if is_empty(found, spelling) and kind not in ("continuous", "count"):
                return self.findings[Finding.EMPTY].append(repr(name))
            if name in self._table.index or is_identifier(name, found, spelling):
                return self.findings[Finding.IDENTIFIER].append(repr(name))
            if kind is None and names_groups(name, found):
                return self.findings[Finding.GROUPS].append(repr(name))

        if isinstance(found, Numbers) and kind is None:
            if found.time is not None:
                kind = "continuous"
            elif numeric.is_varied(found):
                kind = "continuous"
                self._guessed.add(name)
        if kind is None or has_states(kind):
            self._encode_values(name, listed(found), kind, spelling)
        else:
            self._add_numbers(name, kind, found, spelling)
        is_measured = name in self._borrowed or name in self._guessed or kind == "ordinal"
        is_open = is_fresh and spelling.tokens and not spelling.missing and name not in self.times
        if is_open and is_measured and not isinstance(self.states.get(name, (0,))[0], str):
            self._may_hide_codes.append(name)

    def _add_numbers(
        self, name: str, kind: str, column: RawColumn | Numbers, spelling: Spelling
    ) -> None:
        time = column.time if isinstance(column, Numbers) else None
        numbers = numeric.read_numbers(column, spelling, time)
        numeric.require_distinct(column, numbers)
        self.types[name], self._borrowed[name] = kind, numbers
        if time is not None:
            self.times[name] = time

    def _add_codes(
        self, name: str, kind: str | None, states: tuple[State, ...], codes: Codes
    ) -> None:
        is_ordinal = kind == "ordinal" and len(states) >= MIN_ORDINAL_STATES
        self.types[name] = "ordinal" if is_ordinal else "categorical"
        self.states[name], self.codes[name] = states, codes

    def _encode_values(
        self, name: str, column: RawColumn, kind: str | None, spelling: Spelling
    ) -> None:
        """A column that has states, unless its values show otherwise."""
        declared = kind is not None or column.categorical
        if declared and len(column.values) > 2 * MAX_STATES:  # not worth interpreting
            raise _too_many_states(len(column.values))
        try:
            values = interpret(column, spelling, declared=declared)
        except StrayText:
            if not is_naming(name):
                raise
            values = interpret(column, spelling, declared=True)
        if None in values:
            self.with_missing[name] = describe_missing(column, [value is None for value in values])
        present = [value for value in values if value is not None]
        if not present:
            raise Unreadable(
                f"has no value, only {self.with_missing[name]}. Leave it out, or give it states= "
                "or a numeric type in types="
            )
        if not declared and type(present[0]) in (int, float):
            self._guessed.add(name)
            kind = "continuous" if looks_continuous(present) else "ordinal"
        elif not declared and data_warnings.spell_measurements(present):
            kind = "continuous"
            self.findings[Finding.MADE_NUMBERS].append(repr(name))
        if kind == "continuous":
            return self._add_numbers(name, kind, column, spelling)

        may_be_bins = kind in (None, "ordinal") and column.order is None
        if may_be_bins and (bins := in_order_of_bins(present)):
            column, kind = replace(column, order=list(bins)), "ordinal"
        states, codes, values = _states_and_codes(column, values, spelling)
        is_text = isinstance(states[0], str)
        is_unordered = is_text and column.order is None and len(states) >= MIN_ORDINAL_STATES
        if kind == "ordinal" and is_unordered:
            raise Unreadable(
                f"is declared ordinal, but text has no order of its own: {listing(states)}. "
                "List its states from lowest to highest in states="
            )
        self._add_codes(name, kind, states, codes)
        if is_text and not column.categorical:
            self._check_labels(name, column, values, spelling)

    def _check_labels(
        self, name: str, column: RawColumn, values: list[State | None], spelling: Spelling
    ) -> None:
        states, findings = self.states[name], self.findings
        if spelling.tokens:
            if column.separator is not None and None in column.values:
                findings[Finding.BARE_NA].append(repr(name))
            like = [label for label in ("?", "NaN", "nan") if label in states]
            findings[Finding.MISSING_LIKE] += [f"{label!r} in {name!r}" for label in like]
        if self._declarations.type_of(name) is None:
            if groups := spellings.alike_labels(states):
                spellings.refuse_slips(column, values, groups)
                findings[Finding.ALIKE].append(f"{groups[0][0]!r} and {groups[0][1]!r} in {name!r}")
            return
        try:
            interpret(column, spelling, declared=False)
        except StrayText as stray:
            findings[Finding.MADE_TEXT].append(f"{name!r} {stray.finding}")
        except Unreadable:
            pass  # about decimal marks, which labels do not have


def is_empty(column: RawColumn | Numbers, spelling: Spelling) -> bool:
    if isinstance(column, Numbers):
        return bool(np.isnan(column.array[0]) and np.isnan(column.array).all())
    if len(column.values) > MAX_GUESSED_STATES:
        return False
    tokens = spelling.tokens if column.separator else ()
    return all(x is None or x in tokens for x in labels(column, column.values, spelling))


def _states_and_codes(
    column: RawColumn, values: list[Any], spelling: Spelling
) -> tuple[tuple[State, ...], Codes, list[State | None]]:
    """And the state that each of the values became."""
    declared = values if column.order == column.values else column.order
    if declared is not None and declared is not values:  # some are unseen, or in another order
        declared = labels(column, declared, spelling)
    if declared is not None and is_mixed(declared):
        declared, values = ([x if x is None else str(x) for x in xs] for xs in (declared, values))
    if respelt := spellings.with_one_spacing(column, values):
        values = [respelt.get(value, value) for value in values]
        declared = declared and [respelt.get(value, value) for value in declared]
    distinct = dict.fromkeys(value for value in declared or values if value is not None)
    states = sorted(distinct) if declared is None else list(distinct)
    if len(states) > MAX_STATES:
        raise _too_many_states(len(states))
    index = {state: position for position, state in enumerate(states)}
    codes = apply_table(column, [None if x is None else index[x] for x in values], len(states))
    return as_states(states), codes, values


def _too_many_states(count: int) -> Unreadable:
    return Unreadable(
        f"has {count:,} distinct values, but at most {MAX_STATES:,} states are possible. "
        "Group its values, or leave it out with columns="
    )
