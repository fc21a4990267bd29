"""Learning a Gaussian Markov network by the graphical lasso (Friedman, Hastie & Tibshirani 2008).

The lasso's best predictor keeps many false edges. So each of its graphs is also pruned and fitted
again without the penalty, and that fit wins unless the validation rows clearly prefer the other.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context
from pgmkit.base.errors import DataError, Interrupted
from pgmkit.base.extras import require_extra
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.dataset import require_complete
from pgmkit.data.table import Reals
from pgmkit.formats.contents import GaussianContents, Learning
from pgmkit.graph import Arc
from pgmkit.models.markov.gaussian import GaussianMarkovNetwork

Support = NDArray[np.bool_]

_PENALTIES, _STEP, _PATIENCE = 16, 0.6, 2
_HELD_OUT, _FEWEST_ROWS = 0.2, 5
_RIDGE = 1e-3  # on correlations that are nearly singular, as with copied columns or few rows
_STRICT, _LENIENT, _SHRUNK = range(3)  # the kinds of estimate, from the sparsest


class _Rows(NamedTuple):
    values: Reals
    weights: Reals

    @classmethod
    def of(cls, data: Dataset, names: tuple[str, ...]) -> "_Rows":
        advice = "Leave out those rows, or fill them with pgmkit.learn(data).impute(data)."
        require_complete(data, names, "The graphical lasso", advice)
        weights = np.ones(len(data)) if data.weights is None else data.weights
        return cls(np.column_stack([data.values(name) for name in names]), weights)

    def take(self, chosen: Support) -> "_Rows":
        return _Rows(self.values[chosen], self.weights[chosen])


class _Choice(NamedTuple):
    alpha: float  # the penalty on each entry, for the mean over rows of twice the log-likelihood
    kind: int
    precision: Reals  # of the standardised columns


class _Problem:
    def __init__(self, rows: _Rows, forbidden: Support, required: Support) -> None:
        self.count, self._forbidden, self._required = rows.weights.sum(), forbidden, required
        self.mean = rows.weights @ rows.values / self.count
        centred = rows.values - self.mean
        covariance = (centred.T * rows.weights) @ centred / self.count
        is_constant = np.ptp(rows.values[rows.weights > 0], axis=0) == 0
        self.scales = np.where(is_constant, 1, np.sqrt(covariance.diagonal()))
        self.correlation = covariance / np.outer(self.scales, self.scales)
        self.correlation[is_constant] = self.correlation[:, is_constant] = 0
        self.is_constant, self._identity = is_constant, np.eye(len(self.mean))
        np.fill_diagonal(self.correlation, 1)
        if np.linalg.eigvalsh(self.correlation)[0] < _RIDGE**2:
            self.correlation += _RIDGE * self._identity
        self.largest_alpha = max(np.abs(np.triu(self.correlation, 1)).max(), 1e-3)
        self._fits: dict[bytes, Reals] = {}
        self._has_knowledge = bool(forbidden.any() or required.any())

    def choices(self, alpha: float) -> Iterator[_Choice]:
        """The refitted ones, and then the lasso's own, unless that could ignore the knowledge."""
        lasso = self._lasso(alpha)
        support = ((lasso != 0) | self._required) & ~self._forbidden
        precision = self._on_graph(support)
        partials = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
        # An edge must pay its way under an extended BIC (Foygel & Drton 2010), or the plain one.
        for kind, factor in (_STRICT, len(support)), (_LENIENT, 1):
            pays = self.count * partials**2 > math.log(max(self.count, 1) * factor)
            yield _Choice(alpha, kind, self._on_graph(support & (pays | self._required)))
        if not self._has_knowledge:
            yield _Choice(alpha, _SHRUNK, lasso)

    def log_likelihoods(self, precision: Reals, rows: _Rows) -> Reals:
        standard = (rows.values - self.mean) / self.scales
        distances = np.einsum("ij,ij->i", standard @ precision, standard)
        constant = np.linalg.slogdet(precision / (2 * math.pi))[1] - 2 * np.log(self.scales).sum()
        logs: Reals = (constant - distances) / 2
        return logs

    def _lasso(self, alpha: float) -> Reals:
        require_extra("sklearn")
        from sklearn.covariance import graphical_lasso

        if alpha >= self.largest_alpha or len(self.mean) == 1:
            return np.diag(1 / self.correlation.diagonal())
        # The solver fails on strongly correlated columns, which a heavier diagonal cures.
        for ridge in (0, alpha / 10, alpha, 1):
            correlation = self.correlation + ridge * self._identity
            try:
                # The gap that `tol` bounds is a sum over the columns.
                precision: Reals = graphical_lasso(
                    correlation, alpha, tol=1e-4 * len(correlation), enet_tol=1e-8, max_iter=10_000
                )[1]
                np.linalg.cholesky(precision)
            except (FloatingPointError, np.linalg.LinAlgError):
                continue
            return precision
        raise DataError("The graphical lasso failed on these columns. Pass a larger l1.")

    def _on_graph(self, support: Support) -> Reals:
        """Most penalties are pruned to the same graph, which is fitted once."""
        if (key := np.packbits(support).tobytes()) not in self._fits:
            self._fits[key] = self._fit_on_graph(support)
        return self._fits[key]

    def _fit_on_graph(self, support: Support) -> Reals:
        """Maximum likelihood with zeros off the graph, one node's block at a time.

        Each step is exact and keeps the matrix positive definite (Speed & Kiiveri 1986).
        """
        target = self.correlation
        precision, covariance = np.diag(1 / target.diagonal()), np.diag(target.diagonal())
        neighbours = [np.flatnonzero(row) for row in support & (self._identity == 0)]
        for _ in range(200):
            before = covariance.copy()
            for node, others in enumerate(neighbours):
                if not len(others):
                    continue
                own, variance = covariance[node].copy(), target[node, node]
                covariance -= np.outer(own, own / own[node])
                entries = -np.linalg.solve(covariance[np.ix_(others, others)], target[node, others])
                entries /= variance
                carried = entries @ covariance[others]
                precision[node, others] = precision[others, node] = entries
                precision[node, node] = 1 / variance + entries @ carried[others]
                carried[node] = -1
                covariance += np.outer(carried, variance * carried)
            if np.abs(covariance - before).max() < 1e-6:
                break
        return precision


def learn_gaussian(
    data: Dataset,
    *,
    validation: Dataset | None,
    l1: float | None,
    forbidden: Collection[Arc],
    required: Collection[Arc],
    context: Context,
) -> GaussianMarkovNetwork:
    """`l1` is on each edge's entry of the standardised precision, against the total over rows."""
    names = data.names
    rows = _Rows.of(data, names)
    knowledge = _marked(forbidden, names), _marked(required, names)
    whole = _Problem(rows, *knowledge)
    if constant := [name for name, flag in zip(names, whole.is_constant, strict=True) if flag]:
        warn([f"These columns are constant, so each is isolated, with sd 1: {listing(constant)}."])
    score, stopped = None, "converged"
    if l1 is not None:
        choices = list(whole.choices(l1 / whole.count))
        best = choices[-1 if choices[-1].kind == _SHRUNK else 0]
    elif validation is not None:
        best, score, stopped = _tuned(whole, _Rows.of(validation, names), context)
    else:
        if len(used := np.flatnonzero(rows.weights)) < _FEWEST_ROWS:
            raise DataError(f"Choosing a penalty takes at least {_FEWEST_ROWS} rows. Pass l1=.")
        is_held = np.zeros(len(data), bool)
        is_held[
            np.random.default_rng(context.seed).permutation(used)[: int(_HELD_OUT * len(used))]
        ] = True
        part = _Problem(rows.take(~is_held), *knowledge)
        best, score, stopped = _tuned(part, rows.take(is_held), context)
        if stopped == "converged":
            best = next(c for c in whole.choices(best.alpha) if c.kind == best.kind)
    learning = Learning(
        method="graphical_lasso",
        objective="likelihood",
        l1=float(best.alpha * whole.count),
        validation_score=score,
        stopped=stopped,
    )
    precision = best.precision / np.outer(whole.scales, whole.scales)
    network = GaussianMarkovNetwork._of(GaussianContents(names, whole.mean, precision, learning))
    if stopped == "interrupted":
        raise Interrupted(network)
    return network


def _tuned(problem: _Problem, held: _Rows, context: Context) -> tuple[_Choice, float, str]:
    shares = held.weights / held.weights.sum()
    best: dict[int, tuple[float, Reals, _Choice]] = {}  # by kind, in order
    stopped, idle = "converged", 0
    try:
        for step in range(_PENALTIES):
            idle += 1
            for choice in problem.choices(problem.largest_alpha * _STEP**step):
                logs = problem.log_likelihoods(choice.precision, held)
                if choice.kind not in best or shares @ logs > best[choice.kind][0]:
                    best[choice.kind], idle = (float(shares @ logs), logs, choice), 0
            context.report(max(found[0] for found in best.values()), (step + 1) / _PENALTIES)
            if idle >= _PATIENCE:
                break
            if context.is_time_up:
                stopped = "time_limit"
                break
    except KeyboardInterrupt:
        if not best:
            raise Interrupted(None) from None
        stopped = "interrupted"
    top = max(best.values(), key=lambda found: found[0])[1]

    def keeps_up(logs: Reals) -> bool:
        gains = top - logs
        gain = shares @ gains
        return bool(gain <= 3 * math.sqrt(shares @ (gains - gain) ** 2 / held.weights.sum()) + 1e-9)

    score, _, choice = next(found for found in best.values() if keeps_up(found[1]))
    return choice, score, stopped


def _marked(pairs: Collection[Arc], names: tuple[str, ...]) -> Support:
    number, marks = {name: at for at, name in enumerate(names)}, np.zeros([len(names)] * 2, bool)
    for first, second in pairs:
        marks[number[first], number[second]] = True
    return marks | marks.T
