"""How far a learned graph is from a known one, judged on their equivalence classes."""

from dataclasses import dataclass

from pgmkit.errors import OptionError
from pgmkit.graph.graphs import DAG, PDAG
from pgmkit.graph.names import Arc, unordered
from pgmkit.wording import listing


@dataclass(frozen=True, repr=False)
class Comparison:
    """The pairs of nodes that either graph joins, each with its names in sorted order."""

    correct: tuple[Arc, ...]  # the same arc in both, or undirected in both
    misdirected: tuple[Arc, ...]  # joined in both, but reversed, or undirected in just one
    extra: tuple[Arc, ...]  # joined only in the learned graph
    missing: tuple[Arc, ...]  # joined only in the true graph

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

    def __repr__(self) -> str:
        return (
            f"<Comparison: SHD {self.shd} ({len(self.missing)} missing, {len(self.extra)} extra, "
            f"{len(self.misdirected)} misdirected), precision {self.precision:.3f}, "
            f"recall {self.recall:.3f}>"
        )


def compare(learned: DAG | PDAG, truth: DAG | PDAG) -> Comparison:
    """Compare two graphs on the same nodes. A DAG stands for its class; a PDAG for itself."""
    found, true = _heads("learned", learned), _heads("truth", truth)
    if unshared := set(learned.nodes) ^ set(truth.nodes):
        names = listing(sorted(unshared))
        raise OptionError(f"the graphs must have the same nodes; only one of them has {names}")
    shared = sorted(found.keys() & true.keys())
    return Comparison(
        correct=tuple(pair for pair in shared if found[pair] == true[pair]),
        misdirected=tuple(pair for pair in shared if found[pair] != true[pair]),
        extra=tuple(sorted(found.keys() - true.keys())),
        missing=tuple(sorted(true.keys() - found.keys())),
    )


def _heads(option: str, graph: DAG | PDAG) -> dict[Arc, str | None]:
    """For each joined pair, the node that it points to, or None if it is undirected."""
    if not isinstance(graph, (DAG, PDAG)):
        raise OptionError(
            f"{option} must be a DAG or a PDAG, such as a network's .dag; "
            f"got a {type(graph).__name__}"
        )
    pdag = graph.cpdag() if isinstance(graph, DAG) else graph
    return {unordered(*arc): arc[1] for arc in pdag.arcs} | dict.fromkeys(pdag.edges)
