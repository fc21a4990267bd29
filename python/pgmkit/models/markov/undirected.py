"""What all kinds of Markov networks share: an undirected graph and its reading."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from pgmkit.base.docstrings import documented
from pgmkit.base.options import optional_count
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted, listing
from pgmkit.formats.contents import Learning
from pgmkit.graph import PDAG, walks
from pgmkit.graph.names import Names, disjoint_sets, known_name
from pgmkit.models.model import Model


class UndirectedModel(Model):
    _learning: Learning | None

    @property
    def learning(self) -> Learning | None:
        """How it was learned, if it was."""
        return self._learning

    @property
    def cut_points(self) -> dict[str, tuple[float, ...]]:
        """Where the nodes that were discretised are cut."""
        return dict(self._encoding.cut_points)

    @property
    def graph(self) -> PDAG:
        """The nodes that interact directly, joined by undirected edges."""
        return self._graph

    @documented
    def markov_blanket(self, node: str) -> tuple[str, ...]:
        """The node's neighbours. Given them, it is independent of all the other nodes.

        Args:
            node: A node's name.

        Returns:
            A sorted tuple of names.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> markov = pk.MarkovNetwork.from_network(pk.examples.asia())
            >>> markov.markov_blanket("smoke")
            ('bronc', 'lung')
        """
        return tuple(sorted(self._neighbours[known_name(node, self._neighbours)]))

    @documented
    def separated(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Whether `given` blocks every path between `x` and `y`.

        Args:
            {separation.x, separation.y, separation.given}

        Returns:
            True if the graph implies that `x` and `y` are independent, given `given`.

        Raises:
            OptionError: If a node is unknown, or is in two of the three sets.

        Examples:
            >>> import pgmkit as pk
            >>> markov = pk.MarkovNetwork.from_network(pk.examples.asia())
            >>> markov.separated("smoke", "xray", given="either")
            True
        """
        starts, ends, observed = disjoint_sets(x, y, given, self._neighbours)
        onward: dict[str, list[str]] = self._neighbours | {name: [] for name in observed}
        return ends.isdisjoint(walks.reachable(starts, onward))

    @documented
    def describe(self, max_nodes: int | None = None) -> str:
        """A summary, with a line for each node and its neighbours.

        Args:
            {describe.max_nodes}

        Returns:
            The text, with how the network was learned if it was.

        Examples:
            >>> import pgmkit as pk
            >>> normal = pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]])
            >>> print(normal.describe())
            Gaussian Markov network of 2 nodes and 1 edge
              x (continuous) -- y +0.50
              y (continuous) -- x +0.50
        """
        types, states = self.types, self.states
        names = list(types)
        lines = [self._heading(counted(len(names), "node"), counted(len(self.graph.edges), "edge"))]
        for name in names[: optional_count("max_nodes", max_nodes)]:
            about = listing(states.get(name, ()), most=6, show=str) or types[name]
            joined = listing(self._neighbours_in_words(name), show=str)
            lines.append(f"  {name} ({about}){f' -- {joined}' if joined else ''}")
        if hidden := len(names) - (len(lines) - 1):
            lines.append(f"  and {hidden:,} more")
        return "\n".join(lines if self.learning is None else [*lines, str(self.learning)])

    def __repr__(self) -> str:
        return self.describe(max_nodes=40)

    def _neighbours_in_words(self, node: str) -> Sequence[str]:
        return self.markov_blanket(node)

    @abstractmethod
    def _heading(self, nodes: str, edges: str) -> str: ...

    @abstractmethod
    def _pairs(self) -> Iterable[list[int]]:
        """The edges, by the nodes' places in `types`."""

    @property
    def _factors(self) -> None:
        return None

    def _pictured_graph(self) -> PDAG:
        return self.graph

    @cached_property
    def _graph(self) -> PDAG:
        names = list(self.types)
        return PDAG(names, edges=[(names[first], names[second]) for first, second in self._pairs()])

    @cached_property
    def _neighbours(self) -> dict[str, list[str]]:
        neighbours: dict[str, list[str]] = {name: [] for name in self._order}
        for first, second in self.graph.edges:
            neighbours[first].append(second)
            neighbours[second].append(first)
        return neighbours
