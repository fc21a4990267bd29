"""Gaussian Markov networks: a normal distribution whose precision matrix is zero off the graph."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.data import State
from pgmkit.data.encoding import Encoding
from pgmkit.data.labelled_arrays import by_label
from pgmkit.data.table import Reals
from pgmkit.formats.contents import GaussianContents
from pgmkit.formats.markov_files import write_gaussian
from pgmkit.graph import Arc
from pgmkit.graph.names import distinct_names, unordered
from pgmkit.inference.approximate.gaussian import GaussianEngine, Listed
from pgmkit.inference.calls import Call
from pgmkit.inference.engine import Batch, Engine
from pgmkit.models.markov.partial_correlations import PartialCorrelations
from pgmkit.models.markov.partition import incomplete_rows


class GaussianMarkovNetwork(PartialCorrelations):
    """An immutable normal distribution, whose graph joins the nodes with a non-zero precision.

    Args:
        nodes: The names, in the order of the arrays' axes.
        mean: A number for each node.
        precision: The inverse of the covariance matrix.

    Raises:
        OptionError: If a shape is wrong, or the precision is not symmetric and positive definite.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]])
        >>> round(net.query("x", given={"y": 2}).mean, 3)
        0.5
    """

    def __init__(self, nodes: Iterable[str], mean: ArrayLike, precision: ArrayLike) -> None:
        self._names = distinct_names("nodes", nodes, ordered=True)
        if not (count := len(self._names)):
            raise OptionError("a network needs at least one node")
        axis = "the nodes", self._names
        self._mean = _numbers("mean", by_label("mean", mean, [axis]), (count,))
        given = _numbers(
            "precision", by_label("precision", precision, [axis, axis]), (count, count)
        )
        scales = np.sqrt(np.abs(given.diagonal()))
        with np.errstate(over="ignore", invalid="ignore"):
            if not (np.abs(given - given.T) <= 1e-8 * np.outer(scales, scales)).all():
                raise OptionError("precision must be symmetric")
        self._precision = np.triu(given) + np.triu(given, 1).T
        self._precision.flags.writeable = False
        try:
            # Upper times lower, so that each row regresses a node on earlier ones.
            self._root: Reals = (
                np.linalg.cholesky(self._precision[::-1, ::-1]).T[::-1, ::-1].astype(float)
            )
        except np.linalg.LinAlgError:
            raise OptionError("precision must be positive definite") from None
        self._encoding, self._learning = Encoding(), None

    @classmethod
    def _of(cls, contents: GaussianContents) -> "GaussianMarkovNetwork":
        network = cls(contents.names, contents.mean, contents.precision)
        network._learning, network._encoding = contents.learning, contents.encoding
        return network

    @property
    def types(self) -> dict[str, str]:
        """Each node's type, which is "continuous"."""
        return dict.fromkeys(self._names, "continuous")

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """An empty dict, as no node is categorical."""
        return {}

    @property
    def mean(self) -> Reals:
        """The means, read-only, in the order of `graph.nodes`."""
        return self._mean.view()

    @property
    def precision(self) -> Reals:
        """The inverse of the covariance matrix, read-only, in the order of `graph.nodes`."""
        return self._precision.view()

    @property
    def parameter_count(self) -> int:
        """The number of parameters, which is two for each node and one for each edge."""
        return 2 * len(self._names) + len(self.graph.edges)

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network to a file.

        Args:
            path: A .json file, or for the graph alone .dot or .graphml. Add .gz to compress.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> normal = pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]])
            >>> normal.save("normal.json")
        """
        write_gaussian(self._contents(), lambda: self.graph, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self._contents(),)

    def _contents(self) -> GaussianContents:
        return GaussianContents(
            self._names, self._mean, self._precision, self._learning, self._encoding
        )

    def _pseudo_log_likelihood(self, batch: Batch, call: Call) -> Reals:
        scales = np.sqrt(self._precision.diagonal())
        return self._log_density(batch, self._precision / scales[:, None])

    def _heading(self, nodes: str, edges: str) -> str:
        return f"Gaussian Markov network of {nodes} and {edges}"

    def _pairs(self) -> list[list[int]]:
        pairs: list[list[int]] = np.argwhere(np.triu(self._precision, 1)).tolist()
        return pairs

    def _partial_correlations(self) -> dict[Arc, float]:
        names, scales = self._names, np.sqrt(self._precision.diagonal())
        partials = -self._precision / np.outer(scales, scales)
        return {unordered(names[a], names[b]): float(partials[a, b]) for a, b in self._pairs()}

    @property
    def _order(self) -> Sequence[str]:
        return self._names

    def _make_engine(self, method: str) -> Engine:
        if method not in ("auto", "gaussian"):
            raise OptionError(
                f"on a Gaussian Markov network, method must be 'auto' or 'gaussian', both of which "
                f"are exact; got {method!r:.60}"
            )
        return _root_engine(self._mean, self._root)

    def _log_likelihood(self, batch: Batch, method: str, call: Call) -> Reals:
        """Complete rows need no inference."""
        self._engine(method)  # to check its name
        partial, logs = incomplete_rows(batch.columns, batch.count), np.empty(batch.count)
        if partial.any():
            logs[partial] = super()._log_likelihood(batch.take(partial), method, call)
        if not partial.all():
            logs[~partial] = self._log_density(batch.take(~partial), self._root)
        return logs

    def _marginals(self, targets: list[int], batch: Batch, method: str, call: Call) -> list[Reals]:
        """Nor do rows that show a lone target's neighbours."""
        target = targets[0]
        if len(targets) > 1 or batch.columns[target] is not None:
            return super()._marginals(targets, batch, method, call)
        self._engine(method)
        row, found = self._precision[target], np.empty((batch.count, 2))
        found[:] = self._mean[target], row[target] ** -0.5
        for other in np.flatnonzero(row).tolist():
            if other != target:
                values = math.nan if (column := batch.columns[other]) is None else column
                found[:, 0] -= row[other] / row[target] * (values - self._mean[other])
        if (is_open := np.isnan(found[:, 0])).any():
            found[is_open] = super()._marginals(targets, batch.take(is_open), method, call)[0]
        return [found]

    def _log_density(self, batch: Batch, residuals: Reals) -> Reals:
        """Each row of `residuals` makes one node's standard normal residual from centred values."""
        centred = np.array(batch.columns) - self._mean[:, None]
        constant = np.log(residuals.diagonal() / math.sqrt(2 * math.pi)).sum()
        with np.errstate(over="ignore", invalid="ignore"):
            logs: Reals = constant - np.square(residuals @ centred).sum(axis=0) / 2
        return np.where(np.isnan(logs), -np.inf, logs)


def _root_engine(mean: Reals, root: Reals) -> GaussianEngine:
    """The engine of linear Gaussian networks, on the regressions that a triangular root holds."""
    nodes: list[Listed] = []
    for node, row in enumerate(root):
        parents = np.flatnonzero(row[:node])
        slopes = -row[parents] / row[node]
        coefficients = [mean[node] - slopes @ mean[parents], *slopes.tolist()]
        nodes.append((parents.tolist(), coefficients, 1 / row[node], 0.0, []))
    return GaussianEngine(nodes)


def _numbers(option: str, given: ArrayLike, shape: tuple[int, ...]) -> Reals:
    try:
        array = np.array(given, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        array = np.array(math.nan)
    if array.shape != shape or not np.isfinite(array).all():
        raise OptionError(f"{option} must be an array of finite numbers with shape {shape}")
    array.flags.writeable = False
    return array
