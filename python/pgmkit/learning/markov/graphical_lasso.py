"""Choosing a sparse precision matrix: the graphical lasso, and the extended BIC.

The lasso that the extended BIC picks (Foygel & Drton 2010) keeps many false edges if the true graph
is sparse. So its graph is first pruned and fitted without the penalty. Only if that leaves clear
dependence unexplained, as many weak edges do, is the lasso's own estimate taken. With few rows that
keeps too few edges, so validation rows then have the last word on its penalty.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.base.context import Context
from pgmkit.data.table import Reals
from pgmkit.independence.tester import Flags
from pgmkit.learning.markov.moments import Incomplete, Moments
from pgmkit.learning.markov.precision import FINE, ROUGH, Estimate, estimate_precision
from pgmkit.learning.markov.stopping import last
from pgmkit.learning.markov.training_data import EdgeRules

_GAMMA, _LENIENT_GAMMA = 0.5, 0.25  # of the extended BIC; the first is Foygel & Drton's advice
# The path runs down to a hundredth of its first penalty. It has so many penalties for a few
# columns, and fewer in proportion beyond the second number. It ends once the penalty has fallen by
# the last factor without a gain. Rules of thumb.
_PATH_RANGE, _PENALTIES, _FEW_COLUMNS, _MIN_PENALTIES, _PATIENCE = 100, 100, 50, 14, 2.0
_MAX_ROUNDS = 6  # of pruning and adding; a sparse graph settles in two or three
# Edges that share an effect all look weak, so they go in steps: below these shares of the penalty.
_PRUNED_SHARES = (0.25, 0.6, 1)
# A graph misfits if the statistics of its absent edges, each 1 by chance, average so much more,
# beyond the standard errors below. Validation rows must favour the lasso by as many.
# Rules of thumb.
_MISFIT, _STANDARD_ERRORS = 0.2, 3
# Rows to a column, below which some are held out to check the extended BIC. Rules of thumb.
_FEW_ROWS, _FEW_ROWS_IF_DIFFUSE = 3, 10
_MIN_GAIN = 0.02  # in each column's log-likelihood; less is not worth a denser graph


class Choice(NamedTuple):
    l1: float  # against the total over the rows
    precision: Reals  # of the standardised columns


class _Candidate(NamedTuple):
    alpha: float  # the penalty on each entry, against the mean over the rows
    fit: Estimate


class HeldOut(NamedTuple):
    """Standardised validation rows.

    Missing values are integrated out under each fit. Filled in once from the training rows'
    correlations, they would confirm the noise in those.
    """

    rows: Incomplete
    weights: Reals
    pair_share: float  # of the rows that show a pair of columns; gains are in proportion to it
    context: Context

    def score(self, fit: Estimate) -> float:
        return float(np.average(self._log_likelihoods(fit), weights=self.weights))

    def clearly_prefers(self, fit: Estimate, other: Estimate) -> bool:
        gains = self._log_likelihoods(fit) - self._log_likelihoods(other)
        gain = np.average(gains, weights=self.weights)
        variance = np.average(np.square(gains - gain), weights=self.weights) / self.weights.sum()
        least = _MIN_GAIN * len(fit.precision) * self.pair_share
        return bool(gain > max(_STANDARD_ERRORS * math.sqrt(variance), least))

    def _log_likelihoods(self, fit: Estimate) -> Reals:
        return self.rows.log_likelihoods(fit.precision, self.context)


Split = Callable[[], tuple[Moments, HeldOut] | None]
"""Gives the moments of some rows, and other rows to validate on; or None if they are too few."""


class GraphSelection:
    """A node has `widths` successive columns. Those of a label join another node all together."""

    def __init__(
        self,
        moments: Moments,
        widths: Sequence[int],
        rules: EdgeRules,
        context: Context,
        gamma: float = _GAMMA,
    ) -> None:
        self._moments, self._widths, self._rules, self._context = moments, widths, rules, context
        self._is_diffuse = False
        self._starts = np.cumsum(widths) - widths
        self._owners = np.repeat(np.arange(len(widths)), widths)
        self._required = rules.required | np.eye(len(widths), dtype=bool)
        self._optional = rules.joinable & ~self._required
        self._freedom = np.outer(widths, widths)
        self._count = float(moments.pair_counts.mean())
        self._price = math.log(max(self._count, 1)) + 4 * gamma * math.log(len(widths))
        # About equally far into the tail of the chi-square distribution, whatever its freedom.
        self._prices = np.square(math.sqrt(self._price) + np.sqrt(self._freedom) - 1)
        sizes = np.abs(moments.correlation)[self._by_column(self._optional)]
        self._largest = float(sizes.max(initial=0))

    def simplest(self) -> Choice:
        """Only the required edges, for a call that has no time for more."""
        penalties, context = self._penalties(self._required, 0), self._context.untimed()
        fit = estimate_precision(self._moments.correlation, penalties, context)
        return Choice(self._largest * self._moments.size, fit.precision)

    def lasso(self, l1: float) -> Choice:
        penalties = self._penalties(self._optional, l1 / self._moments.size)
        return Choice(l1, self._fit(penalties, None, 10 * FINE).precision)

    def choices(self, split: Split, *, always_validates: bool) -> Iterator[Choice]:
        """The best so far, time and again."""
        for best in self._by_extended_bic():
            yield self._choice(best)
        few = _FEW_ROWS_IF_DIFFUSE if self._is_diffuse else _FEW_ROWS
        found = split() if always_validates or self._count < few * len(self._owners) else None
        if found is not None and (better := self._validated(best, *found)) is not None:
            yield self._choice(best := better)
        yield self._choice(best._replace(fit=self._fit(best.fit.penalties, best.fit, FINE)))

    def _validated(self, best: _Candidate, moments: Moments, held: HeldOut) -> _Candidate | None:
        """A graph pruned less, or else the lasso, if the validation rows clearly need that."""
        training = self._variant(moments, _GAMMA)
        usual = best if moments is self._moments else last(training._by_extended_bic())
        lenient = last(self._variant(moments, _LENIENT_GAMMA)._pruned())
        tuned = last(training._path(usual.fit, held.score))
        top = max(lenient.fit, tuned.fit, key=held.score)
        if not held.clearly_prefers(top, usual.fit):
            return None
        if not held.clearly_prefers(top, lenient.fit):
            return last(self._variant(self._moments, _LENIENT_GAMMA)._pruned())
        return self._shrunk(tuned.alpha, best.fit, None)

    def _variant(self, moments: Moments, gamma: float) -> "GraphSelection":
        return GraphSelection(moments, self._widths, self._rules, self._context, gamma)

    def _choice(self, found: _Candidate) -> Choice:
        return Choice(found.alpha * self._moments.size, found.fit.precision)

    def _by_extended_bic(self) -> Iterator[_Candidate]:
        """The best so far. It notes whether pruning leaves dependence unexplained."""
        for found in self._pruned():
            yield found
        pruned = found.fit
        self._is_diffuse = self._misfits(pruned)
        if self._is_diffuse:
            for found in self._path(pruned, self._extended_bic):
                if self._edges(found.fit).sum() > self._edges(pruned).sum():
                    yield found

    def _pruned(self) -> Iterator[_Candidate]:
        """The lasso at about the least penalty that keeps noise out, and then unpenalised refits.

        A round drops weak edges and gives each node its best absent one, each only if that gains.
        """
        alpha = math.sqrt(self._price / max(self._count, 1))
        fit = self._fit(self._penalties(self._optional, alpha))
        yield _Candidate(alpha, fit)
        fit = self._fit(self._penalties(self._edges(fit), 0), fit)
        yield _Candidate(alpha, fit)
        for _ in range(_MAX_ROUNDS):
            before = fit
            for share in (*_PRUNED_SHARES, None):
                edges = self._with_added(fit) if share is None else self._kept(fit, share)
                if (edges != self._edges(fit)).any():
                    refit = self._fit(self._penalties(edges, 0), fit)
                    sparser, denser = (fit, refit) if share is None else (refit, fit)
                    fit = denser if self._pays(denser, sparser) else sparser
                    yield _Candidate(alpha, fit)
            if fit is before:
                return

    def _pays(self, fit: Estimate, sparser: Estimate) -> bool:
        """Whether its further edges gain their penalty, with the discounts of their statistics."""
        further, diagonal = (
            np.triu(self._edges(fit) & ~self._edges(sparser)),
            fit.precision.diagonal(),
        )
        plain = self._by_node(np.square(fit.precision) / np.outer(diagonal, diagonal))[further]
        discounted = self._statistics(fit.precision, fit)[further]
        ratios = np.maximum(self._count * plain / discounted.clip(FINE), 1)
        gain = 2 * self._count * (fit.log_likelihood - sparser.log_likelihood)
        return bool(gain > self._prices[further] @ ratios)

    def _kept(self, fit: Estimate, share: float) -> Flags:
        is_strong: Flags = self._statistics(fit.precision, fit) > share * self._prices
        return self._edges(fit) & is_strong

    def _with_added(self, fit: Estimate) -> Flags:
        edges = self._edges(fit)
        gains = np.where(self._optional & ~edges, self._residuals(fit) - self._prices, 0)
        added: Flags = (gains > 0) & (gains == gains.max(axis=0))
        return edges | added | added.T

    def _path(self, pruned: Estimate, score: Callable[[Estimate], float]) -> Iterator[_Candidate]:
        """The lasso at each penalty that beats the larger ones."""
        width = len(self._owners)
        steps = int(np.clip(_PENALTIES * _FEW_COLUMNS / width, _MIN_PENALTIES, _PENALTIES))
        fit, best_score, best_alpha = None, -math.inf, 0.0
        for step, share in enumerate(np.geomspace(1, 1 / _PATH_RANGE, steps).tolist()):
            if (alpha := share * self._largest) * _PATIENCE < best_alpha:
                return
            fit = (found := self._shrunk(alpha, pruned, fit)).fit
            self._context.report(None, (step + 1) / steps)
            if (own := score(fit)) > best_score:
                best_score, best_alpha = own, alpha
                yield found

    def _shrunk(self, alpha: float, pruned: Estimate, start: Estimate | None) -> _Candidate:
        """A label keeps its pruned edges, as a penalty on single entries would leave it all."""
        is_single = self._freedom == 1
        free = self._by_column(self._edges(pruned) & ~is_single)
        penalties = np.where(free, 0, self._penalties(self._optional & is_single, alpha))
        return _Candidate(alpha, self._fit(penalties, start))

    def _extended_bic(self, fit: Estimate) -> float:
        """On the scale of the log-likelihood. The sum meets each edge twice."""
        return self._count * fit.log_likelihood - float(self._prices[self._edges(fit)].sum()) / 4

    def _misfits(self, fit: Estimate) -> bool:
        absent = np.triu(self._optional & ~self._edges(fit))
        freedom = self._freedom[absent].sum()
        expected = (1 + _MISFIT) * freedom + _STANDARD_ERRORS * math.sqrt(2 * freedom)
        return bool(self._residuals(fit)[absent].sum() > expected + self._price)

    def _residuals(self, fit: Estimate) -> Reals:
        """The statistics of the partial correlations that the fit leaves unexplained."""
        errors = fit.precision @ (self._moments.correlation - fit.covariance) @ fit.precision
        return self._statistics(errors, fit)

    def _statistics(self, entries: Reals, fit: Estimate) -> Reals:
        """For each pair of nodes, about chi-square if these entries of the precision are noise.

        Columns with heavy tails or rare states correlate by a few coincidences, whose number is
        nearer Poisson than normal. So this is the Poisson deviance, as in Bennett's inequality.
        """
        moments, diagonal = self._moments, fit.precision.diagonal()
        first, second = np.triu(entries, 1).nonzero()
        squares = np.square(entries[first, second]) / (diagonal[first] * diagonal[second])
        squares = squares.clip(0, 1 - FINE)
        degrees = np.count_nonzero(fit.precision, axis=0)
        rows = moments.pair_counts[first, second] - 1 - np.maximum(degrees[first], degrees[second])
        excess = np.sqrt(squares * moments.kurtosis[first] * moments.kurtosis[second]).clip(1e-4)
        discounts = 2 * ((1 + excess) * np.log1p(excess) - excess) / np.square(excess)
        found = np.zeros(entries.shape)
        found[first, second] = found[second, first] = -rows.clip(1) * np.log1p(-squares) * discounts
        return self._by_node(found)

    def _fit(
        self, penalties: Reals, start: Estimate | None = None, tolerance: float = ROUGH
    ) -> Estimate:
        correlation = self._moments.correlation
        return estimate_precision(correlation, penalties, self._context, start, tolerance)

    def _penalties(self, edges: Flags, alpha: float) -> Reals:
        """`alpha` on those edges, none on the required ones, and no others allowed."""
        return self._by_column(np.where(self._required, 0, np.where(edges, alpha, np.inf)))

    def _edges(self, fit: Estimate) -> Flags:
        """But for the required ones."""
        return (self._by_node(np.abs(fit.precision)) > 0) & self._optional

    def _by_column(self, by_node: np.ndarray) -> np.ndarray:
        if len(self._starts) == len(self._owners):
            return by_node
        return by_node[np.ix_(self._owners, self._owners)]

    def _by_node(self, entries: Reals) -> Reals:
        """The sum of each block, made exactly symmetric."""
        if len(self._starts) == len(self._owners):
            return entries
        sums = np.add.reduceat(np.add.reduceat(entries, self._starts), self._starts, axis=1)
        symmetric: Reals = (sums + sums.T) / 2
        return symmetric
