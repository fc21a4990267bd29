"""What a model file holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pgmkit.data import State
from pgmkit.data.rows import Encoding
from pgmkit.graph import DAG, Arc
from pgmkit.incomplete.record import EMRecord
from pgmkit.inference.features import FeatureArrays
from pgmkit.parameters import Conditional


class Contents(NamedTuple):
    nodes: Sequence[Conditional]
    undecided: Sequence[Arc] | None  # None if the format does not record it
    encoding: Encoding = Encoding()
    em: EMRecord | None = None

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
    validation_score: float | None = None  # the objective's mean over the validation rows
    stopped: str = "converged"  # or "time_limit" or "interrupted"


class MarkovContents(NamedTuple):
    states: dict[str, tuple[State, ...]]  # in the order in which the features number the nodes
    features: FeatureArrays
    encoding: Encoding = Encoding()
    learning: Learning | None = None
