"""Reading rows to learn from, as a network's own were read."""

from collections.abc import Mapping

from pgmkit.base.errors import DataError
from pgmkit.data import Dataset, Source
from pgmkit.data.encoding import Encoding
from pgmkit.data.new_states import states_with_new
from pgmkit.data.rows import NewRows
from pgmkit.distributions import Conditional


def read_rows(
    rows: Source, nodes: Mapping[str, Conditional], encoding: Encoding, *, adds_states: bool
) -> Dataset:
    """A column for each node, with a Dataset's weights and interventions."""
    opened, types = NewRows(rows), encoding.typed({name: node.type for name, node in nodes.items()})
    opened._table.require(list(nodes))
    if opened.count == 0:
        raise DataError("The data has no rows.")
    states = {name: node.states for name, node in nodes.items() if node.states}
    for name in states:
        if adds_states and name not in encoding.cut_points:
            states[name] = states_with_new(
                opened._table, name, states[name], encoding.spelling(name)
            )
    data = Dataset._of(types, states, opened.columns(types, states, encoding))
    if not isinstance(rows, Dataset):
        return data
    masks = {name: mask for name, mask in rows.interventions.items() if name in nodes}
    return data._with(weights=rows.weights, interventions=masks)
