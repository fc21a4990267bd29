"""DAGs, and the partly directed graphs that stand for classes of them. Each builds the other."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.graph import networkx_graphs, walks
from pgmkit.graph.ancestral import invariant_marks, maximal_ancestral_graph
from pgmkit.graph.graph_base import Graph
from pgmkit.graph.members import MemberCounter, list_members
from pgmkit.graph.names import (
    Arc,
    Names,
    disjoint_sets,
    known_names,
    known_pairs,
    one_or_more,
    pairs_of,
    unordered,
)
from pgmkit.graph.orientation import Orientation, decided_arcs
from pgmkit.graph.pag import PAG, pag_of

if TYPE_CHECKING:
    from pgmkit.graph.knowledge import Knowledge


class Independence(NamedTuple):
    """`node` is independent of `others`, given `given`."""

    node: str
    others: tuple[str, ...]
    given: tuple[str, ...]


class DAG(Graph):
    """A directed acyclic graph. Two are equal if they have the same nodes and arcs.

    Args:
        nodes: The names. A frame gives its columns, and a dict its keys.
        arcs: Pairs (parent, child).

    Raises:
        OptionError: If a name is repeated, an arc has an unknown end, or the arcs form a cycle.

    Examples:
        >>> import pgmkit as pk
        >>> dag = pk.DAG(["rain", "hose", "wet"], [("rain", "wet"), ("hose", "wet")])
        >>> dag.d_separated("rain", "hose"), dag.d_separated("rain", "hose", given="wet")
        (True, False)
    """

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._nodes, self._arcs)

    @classmethod
    def from_networkx(cls, graph: Any) -> "DAG":
        """Convert a directed networkx graph.

        Args:
            graph: A `networkx.DiGraph`. Its nodes are named by str().

        Returns:
            A DAG with the same nodes and arcs.

        Raises:
            OptionError: If the graph is undirected or has a cycle.

        Examples:
            >>> import pgmkit as pk
            >>> import networkx
            >>> pk.DAG.from_networkx(networkx.DiGraph([("a", "b")])).arcs
            (('a', 'b'),)
        """
        return cls(*networkx_graphs.directed(graph))

    def with_arcs(self, add: Iterable[Arc] = (), remove: Iterable[Arc] = ()) -> "DAG":
        """A new DAG with some arcs changed. To reverse one, remove it and add its opposite.

        Args:
            add: Pairs (parent, child).
            remove: Arcs of this graph.

        Returns:
            The new graph. This one is unchanged.

        Raises:
            OptionError: If an arc to remove is not there, or the result has a cycle.

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b")])
            >>> dag.with_arcs(add=[("b", "a"), ("b", "c")], remove=[("a", "b")]).arcs
            (('b', 'a'), ('b', 'c'))
        """
        removed = set(known_pairs("remove", remove, self._parents))
        if absent := removed.difference(self._arcs):
            raise OptionError("there is no arc {!r} -> {!r} to remove".format(*min(absent)))
        added = known_pairs("add", add, self._parents)
        return DAG(self._nodes, set(self._arcs).difference(removed).union(added))

    def topological_order(self) -> tuple[str, ...]:
        """The nodes with parents before children. Equal graphs give the same order.

        Returns:
            A tuple of all the names.

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.topological_order()
            ('a', 'b', 'c')
        """
        return self._order

    @documented
    def ancestors(self, nodes: Names) -> tuple[str, ...]:
        """The nodes with a directed path to one of `nodes`.

        Args:
            nodes: One name or several.

        Returns:
            A sorted tuple of names.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.ancestors("c")
            ('a', 'b')
        """
        return tuple(sorted(walks.reachable(known_names(nodes, self._parents), self._parents)))

    @documented
    def descendants(self, nodes: Names) -> tuple[str, ...]:
        """The nodes with a directed path from one of `nodes`.

        Args:
            nodes: One name or several.

        Returns:
            A sorted tuple of names.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.descendants("a")
            ('b', 'c')
        """
        return tuple(sorted(walks.reachable(known_names(nodes, self._parents), self._children)))

    @documented
    def ancestral(self, nodes: Names) -> "DAG":
        """The graph on the ancestral set of `nodes`: themselves and their ancestors.

        Args:
            nodes: One name or several.

        Returns:
            A DAG with those nodes and every arc between them.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.ancestral("b").arcs
            (('a', 'b'),)
        """
        kept = known_names(nodes, self._parents)
        kept |= walks.reachable(kept, self._parents)
        return DAG(
            (node for node in self._nodes if node in kept),
            (arc for arc in self._arcs if arc[1] in kept),
        )

    @documented
    def markov_blanket(self, node: str) -> tuple[str, ...]:
        """The parents, the children, and the children's other parents.

        Args:
            node: A node's name.

        Returns:
            A sorted tuple of names. Given these, the node is independent of all others.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.markov_blanket("b")
            ('a', 'c')
        """
        children = self.children(node)
        blanket = set(children).union(*(self._parents[member] for member in (node, *children)))
        return tuple(sorted(blanket - {node}))

    @documented
    def d_separated(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Whether `given` blocks every trail between `x` and `y`.

        Args:
            {separation.x, separation.y, separation.given}

        Returns:
            True if the graph implies that `x` and `y` are independent, given `given`.

        Raises:
            OptionError: If a node is unknown, or is in two of the three sets.

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.d_separated("a", "c"), dag.d_separated("a", "c", given="b")
            (False, True)
        """
        starts, ends, observed = disjoint_sets(x, y, given, self._parents)
        return ends.isdisjoint(walks.d_connected(starts, observed, self._parents, self._children))

    @documented
    def local_independencies(self, nodes: Names | None = None) -> tuple[Independence, ...]:
        """List the independences of each node from its non-descendants, given its parents.

        Args:
            nodes: One name or several. By default, all.

        Returns:
            Named tuples (node, others, given), sorted by node.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.local_independencies()
            (Independence(node='c', others=('a',), given=('b',)),)
        """
        chosen = self._nodes if nodes is None else known_names(nodes, self._parents)
        everyone = sorted(self._nodes)
        statements = []
        for node in sorted(chosen):
            related = {node, *self._parents[node], *walks.reachable([node], self._children)}
            if others := tuple(other for other in everyone if other not in related):
                statements.append(Independence(node, others, self.parents(node)))
        return tuple(statements)

    def moral(self) -> "PDAG":
        """The moral graph, which joins each node to its parents and those parents to each other.

        Returns:
            A PDAG without arcs.

        Examples:
            >>> import pgmkit as pk
            >>> pk.DAG(["a", "b", "c"], [("a", "c"), ("b", "c")]).moral().edges
            (('a', 'b'), ('a', 'c'), ('b', 'c'))
        """
        marriages = (itertools.combinations(parents, 2) for parents in self._parents.values())
        return PDAG(self._nodes, edges=itertools.chain(self._arcs, *marriages))

    @documented
    def cpdag(
        self,
        *,
        fixed: Iterable[Arc] = (),
        knowledge: "Knowledge | None" = None,
        interventions: Iterable[Names] = (),
    ) -> "PDAG":
        """The CPDAG, which represents the equivalence class of this graph.

        It has an arc where all the DAGs of the class agree, and an undirected edge elsewhere. Known
        directions make the class smaller, and Meek's rules may then direct further edges.

        Args:
            fixed: Arcs of this graph whose directions are known.
            knowledge: A `Knowledge`. It fixes each arc that it requires, or whose reverse it rules
                out.
            interventions: A list with the node or nodes that each experiment set. An experiment
                fixes each arc that has exactly one end among them (Hauser & Bühlmann 2012).

        Returns:
            A PDAG with the same adjacencies.

        Raises:
            OptionError: If `fixed` has an arc that the graph lacks, or a node is unknown.
            {KnowledgeError}

        Examples:
            >>> import pgmkit as pk
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> dag.cpdag().edges
            (('a', 'b'), ('b', 'c'))
            >>> dag.cpdag(fixed=[("a", "b")]).arcs
            (('a', 'b'), ('b', 'c'))
        """
        settled = known_pairs("fixed", fixed, self._parents)
        if foreign := settled.difference(self._arcs):
            raise OptionError(f"fixed must hold arcs of this graph; {min(foreign)} is not one")
        if knowledge is not None:
            if not hasattr(knowledge, "_about"):
                raise OptionError(f"knowledge must be a pgmkit.Knowledge; got {knowledge!r:.60}")
            known = knowledge._about(self._nodes)
            settled.update(arc for arc in self._arcs if known._decides(*arc))
        for names in one_or_more("interventions", interventions):
            targets = known_names(names, self._parents)
            settled.update((a, b) for a, b in self._arcs if (a in targets) != (b in targets))
        decided = decided_arcs(self._nodes, self._arcs, sorted(settled))
        return PDAG(self._nodes, decided, set(self._arcs).difference(decided))

    @documented
    def pag(self, hidden: Names = ()) -> PAG:
        """The PAG that perfect tests would find, if some of these nodes were never measured.

        Args:
            hidden: The nodes that are not measured: one name or several.

        Returns:
            A `PAG` on the other nodes. It has the marks that all Markov equivalent maximal
            ancestral graphs share, and circles elsewhere.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> arcs = [("a", "b"), ("u", "b"), ("u", "c"), ("d", "c")]
            >>> pk.DAG(["a", "b", "c", "d", "u"], arcs).pag(hidden=["u"])
            <PAG of 4 nodes, 3 edges: a o-> b, b <-> c, d o-> c>
        """
        left_out = known_names(hidden, self._parents)
        names = [node for node in self._nodes if node not in left_out]
        number = {name: place for place, name in enumerate(names)}
        mag = maximal_ancestral_graph(self._parents, self._order, number)
        return pag_of(names, names, invariant_marks(mag))


class PDAG(Graph):
    """A graph with both arcs and undirected edges, such as an equivalence class of DAGs.

    Args:
        nodes: The names.
        arcs: Pairs (parent, child).
        edges: Pairs that are joined without a direction.

    Raises:
        OptionError: If a name is repeated or unknown, the arcs form a cycle, or a pair has both an
            arc and an edge.

    Examples:
        >>> import pgmkit as pk
        >>> pk.PDAG(["a", "b", "c"], arcs=[("a", "b")], edges=[("c", "a")]).edges
        (('a', 'c'),)
    """

    __slots__ = ("_origin",)

    def __init__(
        self, nodes: Iterable[str], arcs: Iterable[Arc] = (), edges: Iterable[Arc] = ()
    ) -> None:
        edges = pairs_of("edges", edges, directed=False)
        self._build(nodes, arcs, has_edges=bool(edges))
        pairs = {unordered(*pair) for pair in known_pairs("edges", edges, self._parents)}
        if both := pairs.intersection(unordered(*arc) for arc in self._arcs):
            raise OptionError(f"{min(both)} is given both as an arc and as an undirected edge")
        self._edges = tuple(sorted(pairs))
        self._origin: DAG | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self._origin is not None:
            return undirect, (self._origin, self._edges)
        return type(self), (self._nodes, self._arcs, self._edges)

    @classmethod
    def from_networkx(cls, graph: Any) -> "PDAG":
        """Convert a networkx graph.

        Args:
            graph: Directed or not. Opposite arcs, undirected edges and arcs marked undecided=True
                become edges.

        Returns:
            A PDAG with the same nodes, named by str().

        Raises:
            OptionError: If the remaining arcs form a cycle.

        Examples:
            >>> import pgmkit as pk
            >>> import networkx
            >>> pk.PDAG.from_networkx(networkx.DiGraph([("a", "b"), ("b", "a")])).edges
            (('a', 'b'),)
        """
        return cls(*networkx_graphs.partly_directed(graph))

    @property
    def edges(self) -> tuple[Arc, ...]:
        """The undirected edges, sorted, each with its two names in order."""
        return self._edges

    def to_dag(self) -> DAG:
        """Direct the edges without making a cycle or a new v-structure.

        This is a consistent extension, and the same one is returned each time. On real data, the
        result of PC often has none. A graph that a search returned then gives the DAG of that
        search.

        Returns:
            A DAG in which each undirected edge has a direction.

        Raises:
            OptionError: If there is no such DAG, and the graph was not learned.

        Examples:
            >>> import pgmkit as pk
            >>> pdag = pk.PDAG(["a", "b", "c"], edges=[("a", "b"), ("b", "c")])
            >>> pdag.to_dag().cpdag() == pdag
            True
        """
        try:
            return DAG(self._nodes, Orientation(self._nodes, self._arcs, self._edges).extension())
        except OptionError:
            if self._origin is None:
                raise
            return self._origin

    def dags(self) -> Iterator[DAG]:
        """Iterate over the DAGs that direct the edges without making a new v-structure.

        Returns:
            An iterator over the DAGs that have these arcs and adjacencies.

        Raises:
            OptionError: If there is no such DAG.

        Examples:
            >>> import pgmkit as pk
            >>> pdag = pk.PDAG(["a", "b", "c"], edges=[("a", "b"), ("b", "c")])
            >>> sorted(member.parents("b") for member in pdag.dags())
            [(), ('a',), ('c',)]
        """
        return (DAG(self._nodes, arcs) for arcs in list_members(self._nodes, self._closed()))

    def count_dags(self) -> int:
        """Count the DAGs that `dags` would give, without listing them.

        Returns:
            The exact number.

        Raises:
            OptionError: If there is no such DAG.
            TooLarge: If too many directions are known within one clique of undirected edges.

        Examples:
            >>> import pgmkit as pk
            >>> pk.PDAG(["a", "b", "c"], edges=[("a", "b"), ("b", "c")]).count_dags()
            3
        """
        return MemberCounter(self._closed()).count()

    def _closed(self) -> Orientation:
        """With every direction that follows. Raises an error if no DAG fits."""
        graph = Orientation(self._nodes, self._arcs, self._edges)
        graph.extension()
        graph.apply_meek_rules()
        return graph


def undirect(dag: DAG, edges: Iterable[Arc]) -> PDAG:
    """`dag` without the directions of the arcs that `edges` lists, either way round."""
    loose = {unordered(*pair) for pair in known_pairs("undecided", edges, dag._parents)}
    if strangers := loose.difference(unordered(*arc) for arc in dag.arcs):
        raise OptionError(f"{min(strangers)} is marked undecided, but no arc joins the two")
    pdag = PDAG(dag.nodes, [arc for arc in dag.arcs if unordered(*arc) not in loose], loose)
    pdag._origin = dag
    return pdag
