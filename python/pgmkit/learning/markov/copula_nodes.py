"""Turning a copula's precision matrix into a product of conditional distributions.

A Cholesky factor regresses each score on earlier ones. Where those are all normal, that is the
copula exactly. Ties, ordered states and labels make them otherwise, so such a node takes from the
factor only the direction of its slopes. Their size is fitted by maximum likelihood, and its
thresholds are moved so that it keeps its margin.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context
from pgmkit.data import Dataset
from pgmkit.data.table import Reals, code_type
from pgmkit.distributions import Conditional
from pgmkit.distributions.copula import CopulaNode, Transformation
from pgmkit.distributions.semiparametric_fit import family_rows, sampled
from pgmkit.em.likelihood import compiled
from pgmkit.independence.tester import Flags
from pgmkit.learning.markov.margins import Margin, additive_nodes, increasing
from pgmkit.learning.markov.stopping import Stopping

DRAWS = 16_384  # from the earlier nodes, which leave a margin about 0.002 off
_MAX_ROWS = 20_000  # to fit one number to
# The variance of a column's scores is 1 less what its ties lose. Above the first number they count
# as normal. Below the second they tell little of other columns, and so come last.
_NORMAL_VARIANCE, _COARSE_VARIANCE = 0.99, 0.8
_NEGLIGIBLE_SLOPE = 1e-7  # against the residual sd
# The distribution of location plus noise, which has unit variance, is tabulated on this grid. The
# noise is at least a step wide.
_STEP, _REACH = 0.02, 9
_GRID: Reals = np.arange(-round(_REACH / _STEP), round(_REACH / _STEP) + 1, dtype=float) * _STEP
_TRUSTED_SCORE = 3.2  # the draws say little of the tails beyond
# Gross errors are as likely as in a semiparametric node: half a row's worth, up to this share.
_ERROR_ROWS, _MAX_ERROR_SHARE = 0.5, 1e-3


class Scores:
    """The matrix in which each column has its normal score, or a label its contrasts."""

    def __init__(self, margins: dict[str, Margin]) -> None:
        self.margins = margins
        widths = [margin.width for margin in margins.values()]
        self._starts = np.cumsum(widths) - widths
        self.places = {
            name: slice(start, start + width)
            for name, start, width in zip(margins, self._starts.tolist(), widths, strict=True)
        }

    def of(self, data: Dataset) -> Reals:
        return np.hstack([own.scores(data._column(name)) for name, own in self.margins.items()])

    def joined(self, matrix: Reals) -> Flags:
        """For each pair of columns, whether their block has an entry that is not zero."""
        rows = np.logical_or.reduceat(matrix != 0, self._starts)
        return np.logical_or.reduceat(rows, self._starts, axis=1)


def factorise(
    precision: Reals, scores: Scores, data: Dataset, context: Context, stopping: Stopping
) -> dict[str, Conditional]:
    """`precision` is that of the standardised scores, and `data` is complete."""
    margins, places = scores.margins, scores.places
    variances = {name: _score_variance(margin) for name, margin in margins.items()}
    order = _order(scores.joined(precision), variances)
    columns = np.concatenate([np.arange(len(precision))[places[name]] for name in order])
    root = np.empty_like(precision)  # each row makes a score's residual from earlier scores
    backwards = np.ix_(columns[::-1], columns[::-1])
    root[backwards] = np.linalg.cholesky(precision[backwards]).T
    root[np.abs(root) < _NEGLIGIBLE_SLOPE] = 0
    names = np.array(list(margins), object)
    is_parent = scores.joined(root) & ~np.eye(len(names), dtype=bool)
    parents = {name: tuple(names[own]) for name, own in zip(names, is_parent, strict=True)}

    labels = {name: parents[name] for name in order if margins[name].transformation is None}
    families = {name: family_rows(data, name, given) for name, given in labels.items()}
    nodes: dict[str, Conditional] = dict(additive_nodes(labels, families, context))
    fitter = _NodeFitter(scores, sampled(data, 0, _MAX_ROWS), context.seed)
    if labels:
        sizes = [len(data.states[name]) for name in labels]
        network = compiled([nodes[name] for name in labels])
        draws = network.sample(sizes, None, DRAWS, context.seed, context.untimed())
        for name, drawn in zip(labels, draws, strict=True):
            fitter.keep_draws(name, drawn)
    normal: set[str] = set()
    for name in order[len(labels) :]:
        with stopping.until_stopped():
            context.check()
        is_exact = variances[name] > _NORMAL_VARIANCE and normal.issuperset(parents[name])
        if is_exact:
            normal.add(name)
        is_cut_short = stopping.reason == "interrupted" or context.is_time_up
        residual = root[places[name].start]
        nodes[name] = fitter.node(name, parents[name], residual, not (is_exact or is_cut_short))
    return nodes


class _NodeFitter:
    """It keeps draws from the nodes so far, and the rows' scores."""

    def __init__(self, scores: Scores, data: Dataset, seed: int) -> None:
        self._scores, self._data, self._weights = scores, data, data._row_weights
        self._observed = scores.of(data)
        self._drawn = np.zeros((DRAWS, self._observed.shape[1]), order="F")
        self._sds = np.ones(self._observed.shape[1])
        self._random = np.random.default_rng(seed)

    def keep_draws(self, name: str, values: NDArray[Any]) -> None:
        own = self._scores.places[name]
        self._drawn[:, own] = self._scores.margins[name].scores(values)
        if (margin := self._scores.margins[name]).transformation is not None:
            self._sds[own] = math.sqrt(max(_score_variance(margin), 1e-12))

    def node(
        self, name: str, parents: tuple[str, ...], residual: Reals, refits: bool
    ) -> CopulaNode:
        margins, places, states = self._scores.margins, self._scores.places, self._data.states
        margin, slopes = margins[name].transformation, -residual / self._sds
        assert margin is not None
        slopes[places[name]] = 0
        used = np.flatnonzero(slopes)
        locations = self._drawn[:, used] @ slopes[used]
        centre, spread = 0.0, float(locations.std())
        own = replace(margin, thresholds=(residual[places[name]] * margin.thresholds).tolist())
        if not parents:
            own = margin
        elif refits and spread > 0:
            centre = float(locations.mean())
            observed = (self._observed[:, used] @ slopes[used] - centre) / spread
            seen, drawn = self._data._column(name).astype(float), (locations - centre) / spread
            size, own, _ = fit_probit(seen, self._weights, margin, observed, drawn)
            factor = size / spread
            slopes, centre, locations = factor * slopes, factor * centre, factor * locations
        values = own.native.values(locations - centre + self._random.standard_normal(DRAWS))
        self.keep_draws(
            name, values.astype(code_type(len(states[name]))) if name in states else values
        )

        def effects(parent: str) -> list[float]:
            table, mine = margins[parent].table, slopes[places[parent]]
            listed: list[float] = (mine if table is None else table @ mine).tolist()
            return listed

        def margin_of(column: str) -> Transformation | None:
            return None if column in states else margins[column].transformation

        head = name, states.get(name, ()), parents, tuple(states.get(p, ()) for p in parents)
        return CopulaNode(
            *head,
            self._data.types[name],
            own,
            _error_share(self._weights),
            math.hypot(1, locations.std()),
            -centre,
            list(map(effects, parents)),
            margin_of(name),
            list(map(margin_of, parents)),
        )


class Probit(NamedTuple):
    """The transformation model P(Y <= y) = Phi(h(y) - slope * location)."""

    slope: float
    transformation: Transformation
    log_likelihood: float


def fit_probit(
    values: Reals, weights: Reals, margin: Transformation, observed: Reals, drawn: Reals
) -> Probit:
    """It has the `margin` over the `drawn` locations, which are standardised.

    The `observed` ones go with the values.
    """
    from scipy.optimize import minimize_scalar

    keeping_margin, error_share = _calibration(margin, drawn), _error_share(weights)

    def loss(log_slope: float) -> float:
        slope = math.exp(log_slope)
        own, errors = keeping_margin(slope).native, (error_share, math.hypot(1, slope))
        return -float(weights @ own.log_likelihoods(values, slope * observed, *errors))

    bounds = math.log(_STEP / 10), -math.log(_STEP)
    best = minimize_scalar(loss, bounds=bounds, options={"xatol": 5e-3})
    slope = math.exp(best.x)
    return Probit(slope, keeping_margin(slope), -float(best.fun))


def _error_share(weights: Reals) -> float:
    return min(_ERROR_ROWS / float(weights.sum()), _MAX_ERROR_SHARE)


def _calibration(margin: Transformation, locations: Reals) -> Callable[[float], Transformation]:
    """For a slope, the h under which h^-1(slope * location + a standard normal) has the margin."""
    from scipy.special import ndtr, ndtri

    marginal = np.array(margin.thresholds)
    trusted = marginal.clip(-_TRUSTED_SCORE, _TRUSTED_SCORE)
    locations = np.sort(locations)

    def transformation(slope: float) -> Transformation:
        scale = math.hypot(1, slope)
        # Each draw is shared between its two nearest points of the grid.
        places = ((locations * slope / scale + _REACH) / _STEP).clip(0, len(_GRID) - 2)
        below = places.astype(np.intp)
        masses = np.bincount(below, below + 1 - places, len(_GRID))
        masses += np.bincount(below + 1, places - below, len(_GRID))
        kernel = np.diff(ndtr(np.r_[_GRID[0] - _STEP, _GRID] * scale))
        levels = np.convolve(masses / len(places), kernel, "same").cumsum()
        inner = np.interp(trusted, ndtri(levels.clip(1e-12, 1 - 1e-12)), _GRID)
        return replace(margin, thresholds=increasing(scale * (inner + marginal - trusted)))

    return transformation


def _score_variance(margin: Margin) -> float:
    """Of an ordered column, from evenly spaced quantiles. A label counts as infinite."""
    if margin.transformation is None:
        return math.inf
    native, shares = margin.transformation.native, np.exp(-np.square(_GRID) / 2)
    scores = native.scores(native.values(_GRID))
    return float(np.average(np.square(scores), weights=shares))


def _order(joined: Flags, variances: Mapping[str, float]) -> list[str]:
    """Labels, fine columns, coarse ones. Within each, least degree last, to keep parents few."""
    names = list(variances)
    tiers = np.digitize(list(variances.values()), [_COARSE_VARIANCE, math.inf])
    ranks, joined = (tiers * (len(names) + 1)).astype(float), joined.copy()
    degrees, backwards = joined.sum(axis=1), []
    for _ in names:
        last = int((ranks + degrees).argmin())
        ranks[last], joined[:, last] = math.inf, False
        neighbours = np.flatnonzero(joined[last])
        joined[neighbours] |= joined[last]
        degrees[neighbours] = joined[neighbours].sum(axis=1)
        backwards.append(names[last])
    return backwards[::-1]
