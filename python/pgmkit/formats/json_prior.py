"""Prior networks, in pgmkit's own formats."""

from pgmkit.base.errors import FormatError
from pgmkit.base.strict_json import Record
from pgmkit.data import State
from pgmkit.data.declarations import checked_states
from pgmkit.distributions.table_json import read_probabilities
from pgmkit.options.prior_network import Belief, PriorNetwork


def network_fields(network: PriorNetwork) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "states": states,
            "parents": parents,
            "probabilities": table.ravel().tolist(),
        }
        for name, (states, parents, table) in network.nodes.items()
    ]


def read_network(listed: object) -> PriorNetwork:
    if not isinstance(listed, list) or not listed or set(map(type, listed)) != {dict}:
        raise FormatError("a prior network must be a list of nodes")
    nodes: dict[str, Belief] = {}
    states: dict[str, tuple[State, ...]] = {}
    for fields in listed:
        record = Record(fields, "a node of a prior network")
        if (name := record.take("name", str)) in nodes:
            raise record.error("name", f"repeats {name!r:.60}")
        record.label = f"node {name!r} of a prior network"
        parents = tuple(record.take_list("parents", str))
        if list(parents) != sorted(states.keys() & parents):
            raise record.error("parents", "must be earlier nodes, sorted by name")
        states[name] = checked_states(name, record.take_list("states", str, int, bool, float))
        table = read_probabilities(record, name, parents, states).probabilities
        nodes[name] = Belief(states[name], parents, table)
        record.finish()
    return PriorNetwork(nodes)
