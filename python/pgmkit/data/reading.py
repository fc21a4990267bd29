"""From a table and a user's options to what a Dataset holds, and back."""

from typing import Any, NamedTuple

import numpy as np

from pgmkit.base.errors import DataError
from pgmkit.data.arrays import read_categories, read_fixed
from pgmkit.data.columns import EncodedColumns
from pgmkit.data.declarations import Declarations
from pgmkit.data.design import read_groups, read_mask
from pgmkit.data.parts import Parts
from pgmkit.data.sources import is_column
from pgmkit.data.table import Numbers, RawColumn, Reals, Table, missing_code
from pgmkit.data.totals import without_totals
from pgmkit.data.weights import read_weights, scale_to_effective_size


class Beside(NamedTuple):
    """What is known about the rows. Each is None, a column's name, or a value for each row."""

    weights: Any
    sampling_weights: Any
    groups: Any
    masks: dict[str, Any]

    @property
    def all(self) -> list[Any]:
        return [self.weights, self.sampling_weights, self.groups, *self.masks.values()]


def read_parts(
    table: Table,
    declarations: Declarations,
    beside: Beside,
    inherited: Parts,
    *,
    may_have_totals: bool,
) -> tuple[Parts, list[str]]:
    """And the warnings. `inherited` is what the table's own Dataset held, if it had one."""
    names = table.names if declarations.columns is None else declarations.columns
    table.require(names)
    declarations.require_in(table)
    if table.rows == 0:
        raise DataError("The data has no rows.")
    # Values that are passed beside the table vouch for each of its rows.
    if may_have_totals and not any(map(is_column, beside.all)):
        table = without_totals(table, declarations)

    weights, groups = _weights(table, declarations, beside), inherited.groups
    if beside.groups is not None:
        groups = read_groups(beside.groups, table, declarations.spelling_of(beside.groups))
    masks = {name: read_mask(name, mask, table) for name, mask in beside.masks.items()}
    not_nodes = {given for given in beside.all if isinstance(given, str)}
    try:
        encoded = EncodedColumns(table, [n for n in names if n not in not_nodes], declarations)
    except DataError as error:
        # A warning about the file may be the real cause.
        raise DataError("\n".join([str(error), *table.warnings])) from None

    types, states = encoded.types, encoded.states
    bins = {
        n: at for n, at in inherited.cut_points.items() if states.get(n) == inherited.states.get(n)
    }
    codes = {
        n: declarations.spelling_of(n).codes or inherited.missing_codes.get(n, ()) for n in types
    }
    parts = Parts(
        types,
        states,
        encoded.codes,
        encoded.values,
        weights=inherited.weights if weights is None else weights,
        groups=groups,
        interventions={
            n: rows for n, rows in (inherited.interventions | masks).items() if n in types
        },
        cut_points=bins,
        notes=(*table.notes, *encoded.notes()),
        missing={
            name: encoded.with_missing[name] for name in types if name in encoded.with_missing
        },
        times=encoded.times
        | {name: time for name, time in inherited.times.items() if name in bins},
        missing_codes={name: own for name, own in codes.items() if own},
    )
    return parts, table.warnings + encoded.findings.warnings()


def _weights(table: Table, declarations: Declarations, beside: Beside) -> Reals | None:
    if (given := beside.weights) is not None:
        return read_weights("weights", given, table, declarations.spelling_of(given))
    if (given := beside.sampling_weights) is None:
        return None
    survey = read_weights("sampling_weights", given, table, declarations.spelling_of(given))
    return scale_to_effective_size(survey)


def as_table(parts: Parts) -> Table:
    names = list(parts.types)

    def read(position: int) -> RawColumn | Numbers:
        name = names[position]
        if name in parts.states:
            codes, states = parts.codes[name], list(parts.states[name])
            if name in parts.missing:
                codes = np.where(codes == missing_code(len(states)), np.int32(-1), codes)
            return read_categories(codes, states, ordered=parts.types[name] == "ordinal")
        values, time = parts.values[name], parts.times.get(name)
        return Numbers(
            values,
            lambda: read_fixed(time.array(values) if time else values),
            type=parts.types[name],
            time=time,
        )

    return Table(names, parts.rows, read)
