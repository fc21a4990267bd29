"""What Gaussian and copula Markov networks share: edges that are partial correlations."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Unpack

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError
from pgmkit.base.sharing import cached_property
from pgmkit.data import Source
from pgmkit.data.rows import NewRows
from pgmkit.data.table import Reals
from pgmkit.graph import Arc
from pgmkit.graph.associations import Scales
from pgmkit.graph.names import unordered
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Batch
from pgmkit.models.markov.partition import incomplete_rows
from pgmkit.models.markov.undirected import UndirectedModel

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram


class PartialCorrelations(UndirectedModel):
    @property
    def partial_correlations(self) -> dict[Arc, float]:
        """For each pair in `graph.edges`, its correlation given all other nodes, strongest first.

        An edge of an unordered categorical column has no sign. Its value is the largest canonical
        partial correlation.
        """
        return dict(self._ranked)

    @documented
    def pseudo_log_likelihood(self, rows: Source, **options: Unpack[Options]) -> Reals:
        """For each complete row, the sum over nodes of ln p(its value | all the others).

        Args:
            {rows, samples, seed, unseen, threads, strict.time_limit, progress, memory_limit}

        Returns:
            An array with a value for each row.

        Raises:
            DataError: If a value is missing.

        Examples:
            >>> import pgmkit as pk
            >>> normal = pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]])
            >>> normal.pseudo_log_likelihood({"x": [0.0], "y": [1.0]}).round(3).tolist()
            [-1.145]
        """

        def score(_: object, batch: Batch) -> list[Reals]:
            if incomplete_rows(batch.columns, batch.count).any():
                raise DataError("Pseudo-likelihood needs complete rows. Use log_likelihood.")
            return [self._pseudo_log_likelihood(batch, call)]

        with Call(options) as call:
            return self._answer(rows, self._batch(NewRows(rows), None, call), [], score)[0]

    @abstractmethod
    def _pseudo_log_likelihood(self, batch: Batch, call: Call) -> Reals: ...

    @abstractmethod
    def _partial_correlations(self) -> dict[Arc, float]: ...

    @property
    def _labels(self) -> frozenset[str]:
        """The nodes whose edges have no sign."""
        return frozenset()

    @cached_property
    def _ranked(self) -> dict[Arc, float]:
        edges = self._partial_correlations().items()
        return dict(sorted(edges, key=lambda edge: (-abs(edge[1]), edge[0])))

    def _neighbours_in_words(self, node: str) -> list[str]:
        """Strongest first, each with its partial correlation."""
        partials = {other: self._ranked[unordered(node, other)] for other in self._neighbours[node]}
        labels = self._labels
        return [
            f"{other} {partials[other]:{'+' * labels.isdisjoint((node, other))}.2f}"
            for other in sorted(partials, key=lambda other: -abs(partials[other]))
        ]

    def _diagram(self) -> "Diagram":
        from pgmkit.plot.diagrams import weighted

        sizes = {(*edge, False): abs(value) for edge, value in self._ranked.items()}
        scales = Scales(self.states, self.states.keys() - self._labels)
        signs = {
            edge: (1 if value > 0 else -1) * scales.turn(edge) * self._labels.isdisjoint(edge)
            for edge, value in self._ranked.items()
        }
        measure = "the size of its partial correlation"
        return weighted(list(self.types), sizes, measure, signs, [scales.note(signs)])
