"""Bayesian networks: a DAG with a conditional distribution at each node."""

import functools
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from pgmkit import _core, formats
from pgmkit.data import Dataset, Source, State, encode_rows
from pgmkit.data.declarations import checked_states
from pgmkit.errors import OptionError
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.graphs import undirect
from pgmkit.graph.names import distinct_names, known_name, known_names, unordered
from pgmkit.memory import require_memory
from pgmkit.options import checked_seed, thread_count, whole_number
from pgmkit.parameters import Conditional, Table
from pgmkit.parameters.given import given_table, shape_of
from pgmkit.parameters.table import Reals, require_room
from pgmkit.wording import counted, listing


class BayesianNetwork:
    """An immutable network. Get one from `learn`, `fit`, `load` or `from_tables`."""

    def __init__(
        self, nodes: Iterable[Conditional], undecided: Iterable[Arc] | None = None
    ) -> None:
        self._nodes = {node.name: node for node in nodes}
        if not self._nodes:
            raise OptionError("a network needs at least one node")
        arcs = [(parent, name) for name, node in self._nodes.items() for parent in node.parents]
        self._dag = DAG(self._nodes, arcs)
        self._cpdag = None if undecided is None else undirect(self._dag, undecided)

    @classmethod
    def from_tables(
        cls,
        states: Mapping[str, Sequence[State]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, ArrayLike],
    ) -> "BayesianNetwork":
        """Build a network by hand. A table's axes are the parents as listed, then the node.

        >>> net = BayesianNetwork.from_tables(
        ...     states={"rain": ["no", "yes"], "wet": ["no", "yes"]},
        ...     parents={"wet": ["rain"]},
        ...     tables={"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.0, 1.0]]},
        ... )
        """
        for option, value in {"states": states, "parents": parents, "tables": tables}.items():
            if not isinstance(value, Mapping):
                raise OptionError(f"{option} must be a dict by node name; got {value!r:.60}")
        known = {
            name: checked_states(name, states[name]) for name in distinct_names("states", states)
        }
        known_names([*parents, *tables], known)
        nodes = []
        for name in known:
            if name not in tables:
                raise OptionError(f"tables has no entry for {name!r}")
            listed = distinct_names(f"the parents of {name!r}", parents.get(name, ()))
            known_names(listed, known)
            # The table is in memory already, so only the limits on its shape matter.
            require_room({name: shape_of(name, listed, known)}, memory_limit=sys.maxsize)
            nodes.append(given_table(name, listed, known, tables[name]))
        return cls(nodes)

    @property
    def dag(self) -> DAG:
        return self._dag

    @property
    def cpdag(self) -> PDAG:
        """The graph, with an undirected edge wherever the direction is undecided."""
        if self._cpdag is None:
            self._cpdag = self._dag.cpdag()
        return self._cpdag

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """Each node's states, in the order of the tables' axes."""
        return {name: node.states for name, node in self._nodes.items()}

    @property
    def parameter_count(self) -> int:
        """The number of free parameters."""
        return sum(node.parameter_count for node in self._nodes.values())

    def node(self, name: str) -> Conditional:
        """A node's distribution. It prints with labels, and holds the `counts` and `prior`."""
        return self._nodes[known_name(name, self._nodes)]

    def table(self, name: str) -> Reals:
        """A node's probabilities, read-only. The axes are `dag.parents(name)`, then the node."""
        node = self.node(name)
        if not isinstance(node, Table):
            raise OptionError(f"{name!r} is not described by a table")
        return node.probabilities.view()

    def log_likelihood(self, rows: Source, *, threads: int | None = None) -> Reals:
        """The natural log of each complete row's probability; -inf for an impossible row."""
        threads = thread_count(threads)
        codes = encode_rows(rows, self.states)
        columns = [codes[name] for name in self._dag.topological_order()]
        return self._compiled.log_likelihood(columns, self._sizes, len(columns[0]), threads)

    def sample(
        self,
        n: int,
        *,
        seed: int = 0,
        threads: int | None = None,
        memory_limit: float | None = None,
    ) -> Dataset:
        """Draw `n` independent rows. With the same seed, a longer sample extends a shorter."""
        rows = whole_number("n", n, least=1)
        require_memory(
            rows * sum(1 if size < 256 else 2 for size in self._sizes),
            memory_limit,
            job=f"a sample of {rows:,} rows",
            advice="Draw it in parts with different seeds",
        )
        drawn = self._compiled.sample(self._sizes, rows, checked_seed(seed), thread_count(threads))
        codes = dict(zip(self._dag.topological_order(), drawn, strict=True))
        return Dataset.from_codes({name: codes[name] for name in self._nodes}, self.states)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network, losing nothing, to a .json or .json.gz file.

        If the save fails, any file already at `path` is left as it was.
        """
        formats.write(formats.Contents(list(self._nodes.values()), self.cpdag.edges), path)

    @functools.cached_property
    def _sizes(self) -> list[int]:
        return [len(self._nodes[name].states) for name in self._dag.topological_order()]

    @functools.cached_property
    def _compiled(self) -> _core.models.Network:
        column = {name: index for index, name in enumerate(self._dag.topological_order())}
        network = _core.models.Network()
        for node in map(self._nodes.__getitem__, column):
            network.add(node.compile(), [column[parent] for parent in node.parents])
        return network

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (tuple(self._nodes.values()), self.cpdag.edges)

    def describe(self, most_nodes: int | None = None) -> str:
        """A summary, with a line for each node. A ? marks a parent that might be a child."""
        undecided = set(self.cpdag.edges)
        lines = [
            f"Bayesian network of {counted(len(self._nodes), 'node')}, "
            f"{counted(len(self._dag.arcs), 'arc')} and "
            f"{counted(self.parameter_count, 'free parameter')}"
        ]
        for name, node in list(self._nodes.items())[:most_nodes]:
            parents = [p + "?" * (unordered(p, name) in undecided) for p in node.parents]
            given = f" <- {', '.join(parents)}" if parents else ""
            lines.append(f"  {name} ({listing(node.states, most=6, show=str)}){given}")
        if hidden := len(self._nodes) - (len(lines) - 1):
            lines.append(f"  and {hidden:,} more")
        if undecided:
            lines.append(f"? marks an undecided direction ({counted(len(undecided), 'arc')})")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.describe(most_nodes=40)


def load(path: str | os.PathLike[str], *, memory_limit: float | None = None) -> BayesianNetwork:
    """Read a model from a .json or .bif file, which may be gzipped. No code is ever run."""
    return formats.read(path, lambda contents: BayesianNetwork(*contents), memory_limit)
