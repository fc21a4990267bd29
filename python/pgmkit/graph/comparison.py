"""How far a learned graph is from a known one, judged on their equivalence classes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import listing
from pgmkit.graph.graphs import DAG, PDAG
from pgmkit.graph.names import Arc, unordered
from pgmkit.graph.pag import PAG, Edge
from pgmkit.graph.pictures import DrawableGraph

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram


@dataclass(frozen=True, repr=False)
class Comparison(DrawableGraph):
    """How two graphs differ. Get one from `compare`.

    Each attribute holds pairs of nodes, with the names in sorted order.

    Attributes:
        correct: The pairs that both graphs join in the same way.
        misdirected: The pairs that both graphs join, but with different directions or marks.
        extra: The pairs that only the learned graph joins.
        missing: The pairs that only the reference graph joins.

    Examples:
        >>> import pgmkit as pk
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> comparison = pk.compare(pk.DAG(dag.nodes, [("a", "b")]), dag)
        >>> comparison.missing, comparison.precision, comparison.recall
        ((('b', 'c'),), 1.0, 0.5)
    """

    correct: tuple[Arc, ...]
    misdirected: tuple[Arc, ...]
    extra: tuple[Arc, ...]
    missing: tuple[Arc, ...]
    _learned: PDAG | PAG = field(compare=False)
    _truth: PDAG | PAG = field(compare=False)

    @property
    def shd(self) -> int:
        """The structural Hamming distance: the number of pairs on which the graphs differ."""
        return len(self.misdirected) + len(self.extra) + len(self.missing)

    @property
    def precision(self) -> float:
        """The share of the learned links that are correct; 1 if there are none."""
        return self._share_correct(self.extra)

    @property
    def recall(self) -> float:
        """The share of the true links that were learned correctly; 1 if there are none."""
        return self._share_correct(self.missing)

    def _share_correct(self, unmatched: tuple[Arc, ...]) -> float:
        total = len(self.correct) + len(self.misdirected) + len(unmatched)
        return len(self.correct) / total if total else 1.0

    def _diagram(self) -> "Diagram":
        from pgmkit.plot.diagrams import difference

        links = _links(self._truth) | _links(self._learned)
        kinds = ("correct", "extra", "missing", "misdirected")
        by_kind = {kind: [links[pair] for pair in getattr(self, kind)] for kind in kinds}
        note = f"SHD {self.shd:,}, precision {self.precision:.3f}, recall {self.recall:.3f}."
        return difference(self._learned.nodes, by_kind, note)

    def _node_count(self) -> int:
        return len(self._learned.nodes)

    def __repr__(self) -> str:
        return (
            f"<Comparison: SHD {self.shd} ({len(self.missing)} missing, {len(self.extra)} extra, "
            f"{len(self.misdirected)} misdirected), precision {self.precision:.3f}, "
            f"recall {self.recall:.3f}>"
        )


def compare(learned: DAG | PDAG | PAG, truth: DAG | PDAG | PAG) -> Comparison:
    """Compare the equivalence classes of two graphs on the same nodes.

    A DAG is first converted to its CPDAG, or to its PAG if the other graph is a PAG. A PDAG or a
    PAG is compared as it is.

    Args:
        learned: The DAG, PDAG or PAG to evaluate.
        truth: The reference graph.

    Returns:
        A `Comparison`, with the structural Hamming distance, the precision and the recall.

    Raises:
        OptionError: If either is not a graph, their nodes differ, or one is a PAG and the other a
            PDAG.

    Examples:
        >>> import pgmkit as pk
        >>> pk.compare(pk.DAG(["a", "b"], [("a", "b")]), pk.DAG(["a", "b"], [("b", "a")])).shd
        0
    """
    as_pag = isinstance(learned, PAG) or isinstance(truth, PAG)
    classes = _as_class("learned", learned, as_pag), _as_class("truth", truth, as_pag)
    found, true = map(_links, classes)
    if unshared := set(learned.nodes) ^ set(truth.nodes):
        names = listing(sorted(unshared))
        raise OptionError(f"the graphs must have the same nodes; only one of them has {names}")
    shared = sorted(found.keys() & true.keys())
    return Comparison(
        correct=tuple(pair for pair in shared if found[pair] == true[pair]),
        misdirected=tuple(pair for pair in shared if found[pair] != true[pair]),
        extra=tuple(sorted(found.keys() - true.keys())),
        missing=tuple(sorted(true.keys() - found.keys())),
        _learned=classes[0],
        _truth=classes[1],
    )


def _as_class(option: str, graph: DAG | PDAG | PAG, as_pag: bool) -> PDAG | PAG:
    if not isinstance(graph, (DAG, PAG if as_pag else PDAG)):
        raise OptionError(
            f"{option} must be a DAG or a {'PAG' if as_pag else 'PDAG'}, such as a network's .dag; "
            f"got a {type(graph).__name__}"
        )
    if not isinstance(graph, DAG):
        return graph
    return graph.pag() if as_pag else graph.cpdag()


def _links(graph: PDAG | PAG) -> dict[Arc, Edge]:
    if isinstance(graph, PAG):
        edges = graph._spelt()
    else:
        edges = [(a, "-->", b) for a, b in graph.arcs] + [(a, "---", b) for a, b in graph.edges]
    return {unordered(edge[0], edge[2]): edge for edge in edges}
