"""Reading rows to learn from, as a network's own were read."""

from collections.abc import Mapping

from pgmkit.base.errors import DataError
from pgmkit.data import Dataset, Source
from pgmkit.data.matching import describe_mask
from pgmkit.data.new_states import states_with_new
from pgmkit.data.parts import Parts
from pgmkit.data.rows import Encoding, NewRows
from pgmkit.data.table import missing_mask
from pgmkit.distributions import Conditional


def read_rows(
    rows: Source, nodes: Mapping[str, Conditional], encoding: Encoding, *, adds_states: bool
) -> Dataset:
    """A column for each node, with a Dataset's weights and interventions."""
    opened, types = NewRows(rows), {name: node.type for name, node in nodes.items()}
    opened._table.require(list(nodes))
    if opened.count == 0:
        raise DataError("The data has no rows.")
    states = {name: node.states for name, node in nodes.items() if node.states}
    for name in states:
        if adds_states and name not in encoding.cut_points:
            states[name] = states_with_new(opened._table, name, states[name])
    columns = opened.columns(types, states, encoding)
    masks = {name: missing_mask(column) for name, column in columns.items()}
    design = rows._parts if isinstance(rows, Dataset) else Parts({}, {}, {}, {})
    return Dataset._from_parts(
        Parts(
            types,
            states,
            {name: column for name, column in columns.items() if name in states},
            {name: column for name, column in columns.items() if name not in states},
            design.weights,
            interventions={n: mask for n, mask in design.interventions.items() if n in nodes},
            missing={name: describe_mask(mask) for name, mask in masks.items() if mask is not None},
        )
    )
