"""A network of tables taken as a belief about data (Heckerman, Geiger & Chickering 1995)."""

import hashlib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from pgmkit._core import exact as native
from pgmkit.base.context import Context
from pgmkit.base.errors import DataError, OptionError, TooLarge
from pgmkit.base.memory import memory_ceiling
from pgmkit.base.sharing import cached_property
from pgmkit.base.warn import warn
from pgmkit.base.wording import counted, listing
from pgmkit.data import Dataset, State, StateIndex
from pgmkit.data.new_states import merged_states
from pgmkit.data.rows import encode_rows
from pgmkit.data.table import Reals, missing_code

Family = Mapping[str, tuple[State, ...]]
"""The states of a table's axes by name: the parents, then the node."""

_TRACE = 1e-100  # of belief in a configuration that the network rules out


class Belief(NamedTuple):
    states: tuple[State, ...]
    parents: tuple[str, ...]
    table: Reals


class PriorNetwork:
    """Equal networks compare and hash alike, so that priors and scores can hold one."""

    def __init__(self, nodes: Mapping[str, Belief]) -> None:
        """Parents come before their children."""
        self.nodes = dict(nodes)

    def _as_prior(self) -> "PriorNetwork":
        return self

    def parents(self, name: str) -> tuple[str, ...]:
        return self.nodes[name].parents if name in self.nodes else ()

    def require_tractable(self) -> None:
        """A search may ask about any set of nodes."""
        if self._tree_bytes > memory_ceiling(None):
            raise TooLarge(
                "The prior network is too densely connected for exact inference, which the BDe "
                "score needs. Use one with fewer arcs."
            )

    def smoothed(self, share: float) -> "PriorNetwork":
        """With each entry at least about `share` of what a uniform row has."""
        nodes = dict(self.nodes)
        for name, node in self.nodes.items():
            if node.table.min() < (least := share / len(node.states)):
                raised = np.maximum(node.table, least)
                nodes[name] = node._replace(table=raised / raised.sum(axis=-1, keepdims=True))
        return PriorNetwork(nodes)

    def joint(self, family: Family) -> Reals:
        """The probability of each cell. A column that the network lacks is uniform."""
        known = [name for name in family if name in self.nodes]
        cells = self._marginal(known)
        for axis, (name, states) in enumerate(family.items()):
            if name in self.nodes:
                cells = _rearranged(cells, axis, self._positions(name, states))
            else:
                cells = np.repeat(np.expand_dims(cells / len(states), axis), len(states), axis)
        return cells

    def graph_for(self, states: Family) -> tuple[native.FactorGraph, list[int]]:
        """The network with the codes of these columns as its own, and each column's variable."""
        positions = {}
        for name, node in self.nodes.items():
            found = self._positions(name, states.get(name, ()))
            positions[name] = found + sorted(set(range(len(node.states))).difference(found))
        nodes = {}
        for name, node in self.nodes.items():
            table = node.table
            for axis, member in enumerate((*node.parents, name)):
                table = _rearranged(table, axis, positions[member])
            nodes[name] = node._replace(table=table)
        for name in sorted(states.keys() - nodes.keys()):
            nodes[name] = Belief((), (), np.full(len(states[name]), 1 / len(states[name])))
        index = {name: position for position, name in enumerate(nodes)}
        return _graph(nodes), [index[name] for name in states]

    def with_its_states(self, data: Dataset, names: Collection[str]) -> Dataset:
        """The data, with the states that the network expects, whether they occur or not."""
        states = {}
        for name, own in data.states.items():
            if name in self.nodes and name in names and name not in data.cut_points:
                known = self.nodes[name].states
                new = [own[at] for at, found in enumerate(self._positions(name, own)) if found < 0]
                states[name] = merged_states(name, known, new)
        if not states:
            return data
        return data._with_columns(encode_rows(data, states), states=states)

    def warn_of_mismatches(self, data: Dataset, names: Iterable[str]) -> None:
        """Tell of the columns, states and rows among `names` that the network does not expect."""
        names = sorted(name for name in names if name in data.states)
        positions = {n: self._positions(n, data.states[n]) for n in names if n in self.nodes}
        cautions = []
        if strangers := [name for name in names if name not in positions]:
            cautions.append(
                f"The prior network has no node {listing(strangers)}, so such columns count as "
                "uniform and independent in it."
            )
        unknown = [
            f"{state!r} in {name!r}"
            for name, found in positions.items()
            for state, position in zip(data.states[name], found, strict=True)
            if position < 0
        ]
        if unknown:
            cautions.append(
                f"The prior network gives no weight to states that it lacks: "
                f"{listing(unknown, show=str)}. If they are spelt otherwise there, rename them."
            )
        if refuted := [name for name in positions if self._is_refuted(name, data, positions)]:
            cautions.append(
                f"Some rows have probability zero in the prior network, at {listing(refuted)}. "
                "Such certainty sways scores heavily: replace its zeros with small numbers."
            )
        warn(cautions)

    def _is_refuted(self, name: str, data: Dataset, positions: Mapping[str, list[int]]) -> bool:
        node = self.nodes[name]
        family = (*node.parents, name)
        if node.table.all() or not all(member in positions for member in family):
            return False
        is_zero, cells = node.table == 0, []
        for axis, member in enumerate(family):
            found, codes = positions[member], data.codes(member)
            is_zero = _rearranged(is_zero, axis, [*found, -1])
            cells.append(np.where(codes == missing_code(len(found)), len(found), codes))
        rows = is_zero[tuple(cells)]
        return bool((rows if data.weights is None else rows * data.weights).any())

    def _positions(self, name: str, states: Sequence[State]) -> list[int]:
        """Where these states are among the node's; -1 for those that it lacks."""
        index = StateIndex(self.nodes[name].states)
        found = [-1 if (position := index.find(state)) is None else position for state in states]
        known = [position for position in found if position >= 0]
        if len(set(known)) < len(known):
            raise DataError(
                f"Several of the states {listing(states)} of {name!r} stand for one of those in "
                f"the prior network, {listing(self.nodes[name].states)}. Spell them alike."
            )
        return found

    def _marginal(self, names: Sequence[str]) -> Reals:
        if not names:
            return np.ones(())
        node = self.nodes[names[-1]]
        if tuple(names[:-1]) == node.parents:
            # A row that can never apply is still what the network states.
            return np.maximum(self._eliminate(node.parents), _TRACE)[..., None] * node.table
        return self._eliminate(names)

    def _eliminate(self, names: Sequence[str]) -> Reals:
        if not names:
            return np.ones(())
        targets, graph = [self._index[name] for name in names], self._graph
        try:
            return native.joint(graph, native.EncodedEvidence(graph, {}, {}), targets, Context())[1]
        except native.TooDense:
            raise TooLarge(
                f"The prior network is too densely connected to give the joint distribution of "
                f"{listing(names)}. Use one with fewer arcs."
            ) from None

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.nodes)}

    @cached_property
    def _graph(self) -> native.FactorGraph:
        return _graph(self.nodes)

    @cached_property
    def _tree_bytes(self) -> float:
        try:
            return native.Plan(self._graph, Context()).bytes
        except native.TooDense:
            return math.inf

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256()
        for name, (states, parents, table) in sorted(self.nodes.items()):
            digest.update(ascii((name, states, parents)).encode() + table.tobytes())
        return digest.hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PriorNetwork) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.nodes,)

    def __repr__(self) -> str:
        return f"<network {self._digest[:12]} of {counted(len(self.nodes), 'node')}>"


@runtime_checkable
class Network(Protocol):
    """A Bayesian network, for the options that are defined before it."""

    def _as_prior(self) -> PriorNetwork: ...


def checked_network(network: object) -> PriorNetwork | None:
    if network is None:
        return None
    if not isinstance(network, Network) or isinstance(network, type):
        raise OptionError(
            f"network must be a BayesianNetwork, such as pgmkit.load gives; got {network!r:.60}"
        )
    return network._as_prior()


def _rearranged(cells: Any, axis: int, positions: Sequence[int]) -> Any:
    """The slices at `positions` along an axis, with zeros for -1."""
    if list(positions) == list(range(cells.shape[axis])):
        return cells
    return np.concatenate([cells, np.zeros_like(cells.take([0], axis))], axis).take(positions, axis)


def _graph(nodes: Mapping[str, Belief]) -> native.FactorGraph:
    index = {name: position for position, name in enumerate(nodes)}
    scopes = [[index[member] for member in (*node.parents, name)] for name, node in nodes.items()]
    tables = [np.ascontiguousarray(node.table) for node in nodes.values()]
    return native.FactorGraph([table.shape[-1] for table in tables], scopes, tables, True)
