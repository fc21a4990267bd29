"""The partial ancestral graph, for the causal structures that tests cannot tell apart."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from pgmkit.base import text_files
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.json_writing import spell, write_document
from pgmkit.base.options import items_of, one_of
from pgmkit.base.strict_json import Record
from pgmkit.base.wording import counted, listing
from pgmkit.graph import export, walks
from pgmkit.graph.generalised_adjustment import adjustment_set
from pgmkit.graph.marks import ENDS, MEANINGS, Mark, Marks, edges_of, is_arc, spelt
from pgmkit.graph.names import Arc, Names, distinct_names, known_name, known_names, require_pair
from pgmkit.graph.pictures import DrawableGraph

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram

Edge = tuple[str, str, str]
"""A node, a symbol such as o->, and another node."""


class PAG(DrawableGraph):
    """A partial ancestral graph, which shows causal relations while allowing for hidden causes.

    An arrowhead at b says that b is not a cause of the node at the edge's other end, a tail says
    that it is, and a circle leaves that open. Get one from `search_pag` or `DAG.pag`. Two are equal
    if they have the same nodes, edges and marks.

    Args:
        nodes: The names.
        edges: Triples such as ("a", "o->", "b"). Each end of the symbol is an arrowhead, "o" for a
            circle or "-" for a tail.

    Raises:
        OptionError: If a name is repeated or unknown, a pair has two edges, or the arcs form a
            cycle.

    Examples:
        >>> import pgmkit as pk
        >>> pk.PAG(["a", "b", "c"], [("a", "o->", "b"), ("b", "<->", "c")])
        <PAG of 3 nodes, 2 edges: a o-> b, b <-> c>
    """

    __slots__ = ("_marks", "_names", "_nodes", "_number")

    def __init__(self, nodes: Iterable[str], edges: Iterable[Edge] = ()) -> None:
        self._nodes = distinct_names("nodes", nodes)
        self._names = sorted(self._nodes)
        self._number = {name: number for number, name in enumerate(self._names)}
        marks: Marks = [{} for _ in self._names]
        for edge in items_of("edges", edges, "a list of triples"):
            if not (isinstance(edge, tuple | list) and len(edge) == 3):
                raise OptionError(
                    f"edges must hold triples such as ('a', 'o->', 'b'); got {edge!r:.60}"
                )
            a, b = (self._number[known_name(end, self._number)] for end in edge[::2])
            if a == b or b in marks[a]:
                fault = "joins a node to itself" if a == b else "joins a pair a second time"
                raise OptionError(f"the edge {tuple(edge)} {fault}")
            marks[b][a], marks[a][b] = ENDS[one_of("an edge's symbol", edge[1], ENDS)]
        self._marks: Marks = [dict(sorted(ends.items())) for ends in marks]
        parents: dict[str, list[str]] = {name: [] for name in self._names}
        children: dict[str, list[str]] = {name: [] for name in self._names}
        for a, ends in enumerate(marks):
            for b in ends:
                if is_arc(marks, a, b):
                    parents[self._names[b]].append(self._names[a])
                    children[self._names[a]].append(self._names[b])
        walks.topological_order(parents, children)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names, in the order given."""
        return self._nodes

    @property
    def edges(self) -> tuple[Arc, ...]:
        """The adjacent pairs, sorted, each with its two names in order. `mark` gives their ends."""
        return tuple((self._names[a], self._names[b]) for a, b in edges_of(self._marks))

    @documented
    def mark(self, a: str, b: str) -> Mark | None:
        """The mark at b's end of the edge between a and b.

        Args:
            a: A node's name.
            b: Another node's name.

        Returns:
            "tail", "arrow" or "circle"; or None if the two are not adjacent.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> pag = pk.PAG(["a", "b"], [("a", "o->", "b")])
            >>> pag.mark("a", "b"), pag.mark("b", "a")
            ('arrow', 'circle')
        """
        first, second = (self._number[known_name(end, self._number)] for end in (a, b))
        return self._marks[first].get(second)

    @documented
    def adjustment_set(
        self, cause: str, outcome: str, *, unobserved: Names = ()
    ) -> tuple[str, ...]:
        """Nodes to adjust for, valid in every causal structure that this graph stands for.

        It follows the generalised adjustment criterion (Perković et al. 2018).

        Args:
            {cause, outcome}
            unobserved: The nodes that the set may not hold: one name or several.

        Returns:
            A sorted tuple of names, none of which could be left out. It is empty if no adjustment
            is needed.

        Raises:
            Unidentified: If there is no such set. It says why.
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> arcs = [("u", "x"), ("z", "x"), ("z", "y"), ("x", "y")]
            >>> pk.DAG(["u", "x", "y", "z"], arcs).pag().adjustment_set("x", "y")
            ('z',)
        """
        require_pair(cause, outcome, self._number)
        barred = {self._number[name] for name in known_names(unobserved, self._number)}
        x, y = self._number[cause], self._number[outcome]
        return adjustment_set(self._marks, self._names, x, y, barred)

    def describe(self) -> str:
        """Every edge, under the meaning of its kind.

        Returns:
            Lines of text.

        Examples:
            >>> import pgmkit as pk
            >>> print(pk.PAG(["x", "y"], [("x", "<->", "y")]).describe())
            PAG of 2 nodes, 1 edge
            a <-> b: neither causes the other; they share a hidden cause
              x <-> y
        """
        lines, edges = [self._sizes()], self._spelt()
        for symbol, meaning in MEANINGS.items():
            if alike := [f"  {' '.join(edge)}" for edge in edges if edge[1] == symbol]:
                lines += [f"a {symbol} b: {meaning}", *alike]
        return "\n".join(lines)

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph to a file.

        Args:
            path: A .json file, which `load` reads; or .dot, .gv or .graphml, for other programs.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> pag = pk.PAG(["a", "b"], [("a", "o->", "b")])
            >>> pag.save("pag.json")
            >>> pk.load("pag.json") == pag
            True
        """
        writers = {name: functools.partial(writer, self) for name, writer in _WRITERS.items()}
        text_files.write(path, writers, "PAGs")

    def _spelt(self) -> list[Edge]:
        return [spelt(self._marks, self._names, a, b) for a, b in edges_of(self._marks)]

    def _sizes(self) -> str:
        return f"PAG of {counted(len(self._nodes), 'node')}, {counted(len(self.edges), 'edge')}"

    def _diagram(self) -> "Diagram":
        from pgmkit.plot.diagrams import ancestral

        return ancestral(self._nodes, self._spelt(), MEANINGS)

    def _node_count(self) -> int:
        return len(self._nodes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._nodes, self._spelt())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PAG) and (self._names, self._marks) == (other._names, other._marks)

    def __hash__(self) -> int:
        return hash((*self._names, *self._spelt()))

    def __repr__(self) -> str:
        shown = listing(self._spelt(), show=" ".join)
        return f"<{self._sizes()}{': ' * bool(shown)}{shown}>"


def pag_of(nodes: Iterable[str], names: list[str], marks: Marks) -> PAG:
    """`names` are the `nodes` in the order in which `marks` numbers them."""
    return PAG(nodes, [spelt(marks, names, a, b) for a, b in edges_of(marks)])


def read_pag(fields: Record) -> PAG:
    pag = PAG(fields.take_list("nodes", str), fields.take_list("edges", list))
    fields.finish()
    return pag


def require_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the errors that a later `save` would raise because of `path`."""
    text_files.require_writable(path, _WRITERS, "PAGs")


def _write_json(pag: PAG) -> Iterator[str]:
    return write_document("pag", {"nodes": pag.nodes}, {"edges": map(spell, pag._spelt())})


def _exported(writer: export.Writer, pag: PAG) -> Iterator[str]:
    return writer(pag.nodes, [export.Link(a, b, ENDS[symbol]) for a, symbol, b in pag._spelt()])


_WRITERS: dict[str, Callable[[PAG], Iterator[str]]] = {
    ".json": _write_json,
    **{name: functools.partial(_exported, writer) for name, writer in export.WRITERS.items()},
}
