"""Markov networks of numbers, ordered states and labels, joined by a Gaussian copula."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from pgmkit.base.docstrings import documented
from pgmkit.data.table import Reals
from pgmkit.formats.contents import Contents, CopulaContents
from pgmkit.formats.markov_files import write_copula
from pgmkit.graph import Arc
from pgmkit.inference.calls import Call
from pgmkit.inference.engine import Batch
from pgmkit.models.bayesian.directed import DirectedModel
from pgmkit.models.markov.partial_correlations import PartialCorrelations


class CopulaMarkovNetwork(PartialCorrelations, DirectedModel):
    """Columns of any types, each with its own distribution, joined by a sparse Gaussian copula.

    It is immutable, and comes from `learn_markov` or `load`. Its graph joins the columns whose
    normal scores have a partial correlation.

    Examples:
        >>> import pgmkit as pk
        >>> rows = {"joy": [1, 2, 2, 3, 3, 4] * 50, "gloom": [4, 4, 3, 2, 1, 1] * 50}
        >>> net = pk.learn_markov(rows)
        >>> isinstance(net, pk.CopulaMarkovNetwork), net.partial_correlations["gloom", "joy"] < 0
        (True, True)
    """

    _partials: dict[Arc, float]

    def __init__(self) -> None:
        raise TypeError("a CopulaMarkovNetwork comes from pgmkit.learn_markov or pgmkit.load")

    @classmethod
    def _of(cls, contents: CopulaContents) -> "CopulaMarkovNetwork":
        network = object.__new__(cls)
        nodes, network._partials, network._encoding, network._learning = contents
        network._nodes = {node.name: node for node in nodes}
        network._dag = Contents(nodes, None).dag()
        return network

    @property
    def parameter_count(self) -> int:
        """The number of parameters of the marginal distributions, plus one for each edge."""
        return sum(node.parameter_count for node in self._nodes.values()) + len(self._partials)

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network to a file.

        Args:
            path: A .json file, or for the graph alone .dot or .graphml. Add .gz to compress.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> rows = {"joy": [1, 2, 2, 3, 3, 4] * 50, "gloom": [4, 4, 3, 2, 1, 1] * 50}
            >>> pk.learn_markov(rows).save("moods.json")
        """
        write_copula(self._contents(), lambda: self.graph, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self._contents(),)

    def _contents(self) -> CopulaContents:
        nodes = list(self._nodes.values())
        return CopulaContents(nodes, self._partials, self._encoding, self._learning)

    def _pseudo_log_likelihood(self, batch: Batch, call: Call) -> Reals:
        whole, totals = self._log_likelihood(batch, "auto", call), np.zeros(batch.count)
        for node in range(len(batch.columns)):
            rest = Batch(batch.count, [*batch.columns[:node], None, *batch.columns[node + 1 :]])
            totals += whole - self._log_likelihood(rest, "auto", call)
        return totals

    def _heading(self, nodes: str, edges: str) -> str:
        return f"Copula Markov network of {nodes} and {edges}"

    def _pairs(self) -> Iterable[list[int]]:
        number = {name: at for at, name in enumerate(self._nodes)}
        return ([number[first], number[second]] for first, second in self._partials)

    def _partial_correlations(self) -> dict[Arc, float]:
        return self._partials

    @property
    def _labels(self) -> frozenset[str]:
        return frozenset(name for name, node in self._nodes.items() if node.kind != "copula")
