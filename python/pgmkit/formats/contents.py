"""What a model file holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pgmkit.data import State
from pgmkit.data.encoding import Encoding
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.em.record import EMRecord
from pgmkit.graph import DAG, Arc
from pgmkit.inference.features import FeatureArrays

CUT_SHORT = ("time_limit", "interrupted")


class Contents(NamedTuple):
    nodes: Sequence[Conditional]
    undecided: Sequence[Arc] | None  # None if the format does not record it
    encoding: Encoding = Encoding()
    em: EMRecord | None = None
    stopped: str = "finished"  # or one of `CUT_SHORT`
    learned: bool = False  # whether data left `undecided` open, although no node has counts
    tiers: Sequence[Sequence[str]] = ()  # of the knowledge that it was learned with

    @property
    def is_learned(self) -> bool:
        """If not, the network was stated, and its arcs are taken as causal."""
        return self.learned or any(node.is_fitted for node in self.nodes)

    @property
    def left_open(self) -> Sequence[Arc]:
        """The directions that data left undecided, of which a stated network has none."""
        return (self.undecided or ()) if self.is_learned else ()

    def dag(self) -> DAG:
        arcs = [(parent, node.name) for node in self.nodes for parent in node.parents]
        return DAG([node.name for node in self.nodes], arcs)


@dataclass(frozen=True, kw_only=True)
class Learning:
    """How a Markov network was learned. The penalties are on the total over the rows."""

    method: str
    objective: str = "pseudo_likelihood"  # or "likelihood"
    l1: float = 0.0
    l2: float = 0.0
    validation_score: float | None = None
    """The validation rows' mean pseudo-log-likelihood; log-likelihood if it is Gaussian."""
    stopped: str = "converged"  # or "time_limit" or "interrupted"

    def __str__(self) -> str:
        text = f"Learned by {self.method!r}, on {self.objective.replace('_', '-')}"
        text += f" with l1={self.l1:.3g} and l2={self.l2:.3g}"
        if self.validation_score is not None:
            text += f"; validation score {self.validation_score:.6g} a row"
        return text if self.stopped == "converged" else f"{text}; stopped early ({self.stopped})"


class MarkovContents(NamedTuple):
    states: dict[str, tuple[State, ...]]  # in the order in which the features number the nodes
    features: FeatureArrays
    encoding: Encoding = Encoding()
    learning: Learning | None = None


class GaussianContents(NamedTuple):
    names: Sequence[str]
    mean: Reals
    precision: Reals
    learning: Learning | None = None
    encoding: Encoding = Encoding()


class CopulaContents(NamedTuple):
    nodes: Sequence[Conditional]  # each given some earlier ones
    partial_correlations: dict[Arc, float]
    encoding: Encoding = Encoding()
    learning: Learning | None = None
