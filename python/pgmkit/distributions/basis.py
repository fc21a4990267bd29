"""Each column as a few terms of a linear model, for the default score and the default test."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import basis as core
from pgmkit.data import Dataset

Reals = NDArray[np.float64]

MAX_STATES = 20
"""A label with more has contrasts for its frequent states only. An ordinal by guess has no more."""
MAX_FACTORS = 4
"""Of a label's contrasts, those that interactions multiply."""
_WAVES = 4  # cosines of the ranks; more found no further arcs in real tables

_NORMAL = NormalDist()
# Knots a quarter of a standard deviation apart follow the normal scores to within their noise.
_KNOT_LEVELS = np.array([_NORMAL.cdf(step / 4) for step in range(-18, 19)])
_MAX_EXCESS = 0.75  # in standard deviations; 5% of normal columns reach further past their scores
_HEAVY_TIE = 0.02  # such a share of the rows at one value is a step, with knots on both sides

# The entropy that rho = 1 - exp(-s) gives to a perfect fit, for a grid of s that avoids zero.
_GRID = np.sinh(np.linspace(-4.3, 4.3, 1000))
_ENTROPIES = _GRID / (2 * -np.expm1(-_GRID))


class Distribution(NamedTuple):
    """A numeric column's distinct values in order, times `unit`, and the weight of each."""

    values: Reals
    masses: Reals
    unit: float


def distribution_of(values: Reals, weights: Reals | None) -> Distribution:
    if weights is None:
        ordered = np.sort(values)
    else:
        order = np.flatnonzero(weights)
        order = order[np.argsort(values[order])]
        ordered, weights = values[order], weights[order]
    # A power of two rules out overflow, and rounds nothing.
    unit = math.ldexp(1, -max(math.frexp(max(-ordered[0], ordered[-1]))[1], -1000))
    ordered *= unit
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    if weights is None:
        masses = np.diff(starts, append=len(ordered)).astype(float)
    else:
        masses = np.add.reduceat(weights, starts)
    return Distribution(ordered[starts], masses, unit)


def numeric_column(
    values: Reals, distribution: Distribution, *, with_waves: bool
) -> tuple[core.Column, float]:
    """The terms, and the score without parents.

    They are the normal score z, its square, the raw value unless that is normal, and the waves.
    """
    distinct, masses, unit = distribution
    if len(distinct) == 1:
        return core.Column(values=values), 0.0
    below = np.cumsum(masses)
    rows = float(below[-1])
    places, ranks, shares = knots_of(masses)
    deviations = distinct - distinct[places[len(places) // 2]]
    deviations -= (masses * deviations).sum() / rows
    variance = float((masses * deviations**2).sum() / rows)
    raw = deviations[places] / math.sqrt(variance)

    gaussian = -rows / 2 * math.log(2 * math.pi * math.e * variance)
    z, tau = normal_scores(ranks), math.log(max(rows, 2)) / 2
    chance = tau + math.sqrt(len(places) * tau)
    handicap = _histogram_fit(distinct, below, places) - len(places) / 2 - gaussian
    if handicap <= chance and np.abs(raw).max() <= np.abs(z).max() + _MAX_EXCESS:
        z, handicap = raw, 0.0
    else:
        handicap = max(handicap, chance)
    waves = [np.cos(np.pi * wave * ranks) for wave in range(1, with_waves * _WAVES + 1)]
    bend = orthonormal([z, z**2, raw], shares)
    table = orthonormal([*bend, *waves], shares)
    # Tied values are known only to within their spacing, which bounds what any fit can gain.
    entropy = _entropy(masses / rows) if len(distinct) <= rows / 2 else math.inf
    leads, responses = [[0]], [([0], [_saturation(entropy)], 0.0)]
    has_raw = handicap > 0 and len(bend) > 1
    if has_raw:
        table[len(bend) - 1] = raw
        leads.append([len(bend) - 1])
        responses.append(([len(bend) - 1], [_saturation(entropy + handicap / rows)], handicap))
    optional = [range(0 if has_raw else 1, len(bend)), range(len(bend), len(table))]
    column = core.Column(
        values=values,
        unit=unit,
        knots=distinct[places],
        table=table,
        kurtosis=(table**4 * shares).sum(axis=1),
        leads=leads,
        optional=[list(block) for block in optional if block],
        factors=[0],
        spread=list(range(min(len(bend), 2))),
        responses=responses,
    )
    return column, gaussian + handicap + rows * math.log(unit) - math.log(max(rows, 1))


def knots_of(masses: Reals) -> tuple[NDArray[np.intp], Reals, Reals]:
    """Each knot's place among the distinct values, its middle rank, and its share of the rows."""
    last, below = len(masses) - 1, np.cumsum(masses)
    steps = np.flatnonzero(masses > _HEAVY_TIE * below[-1])
    wanted = [[0, last], np.searchsorted(below, _KNOT_LEVELS * below[-1]), steps - 1, steps + 1]
    places = np.unique(np.concatenate([*wanted, steps]).clip(0, last))
    between = np.diff(below[places]) - masses[places[1:]]
    near = masses[places] + np.append(between, 0) / 2 + np.append(0, between) / 2
    return places, (below[places] - masses[places] / 2) / below[-1], near / below[-1]


def _histogram_fit(distinct: Reals, below: Reals, places: NDArray[np.intp]) -> float:
    """The log-likelihood of a histogram with a bin for each knot."""
    inner = places[:-1]
    ends = 1.5 * distinct[[0, -1]] - 0.5 * distinct[[1, -2]]
    edges = np.concatenate([ends[:1], (distinct[inner] + distinct[inner + 1]) / 2, ends[1:]])
    masses, rows = np.diff(below[places], prepend=0), below[-1]
    widths = np.maximum(np.diff(edges), np.finfo(float).eps * np.abs(edges[1:]) + 1e-300)
    filled = masses > 0
    return float((masses[filled] * np.log(masses[filled] / rows / widths[filled])).sum())


def discrete_column(dataset: Dataset, name: str, weights: Reals | None) -> core.Column:
    """A label's terms are its contrasts. An ordinal's begin with its normal score and a bend."""
    codes, states = dataset.codes(name), len(dataset.states[name])
    shares = state_shares(codes, states, weights)
    table, entropies = contrasts(shares)
    seen = int(np.count_nonzero(shares))
    every, saturations = list(range(len(table))), [_saturation(h) for h in entropies]
    if seen < 2:
        return core.Column(codes=codes, states=states)
    is_ordinal = dataset.types[name] == "ordinal" and seen > 2
    leads, optional, factors = [every], [], every[:MAX_FACTORS]
    responses, spread = [(every, saturations, 0.0)], factors
    if is_ordinal:
        z = state_scores(shares)
        smooth = orthonormal([z, z**2, np.arange(states, dtype=float)][: seen - 1], shares)
        every = [term + len(smooth) for term in every]
        table = np.concatenate([smooth, table])
        leads, factors, spread = [[0]], [0], [0, 1][: len(smooth)]
        optional = [list(range(1, len(smooth)))] + [every] * (seen - 1 > len(smooth))
        responses = [([0], [_saturation(_entropy(shares))], 0.0), (every, saturations, 0.0)]
    return core.Column(
        codes=codes,
        states=states,
        table=table,
        kurtosis=(table**4 * shares).sum(axis=1),
        leads=leads,
        optional=optional,
        factors=factors,
        spread=spread,
        responses=responses,
        is_ordinal=is_ordinal,
        has_many_states=seen > MAX_STATES,
    )


def state_shares(codes: NDArray[np.integer], states: int, weights: Reals | None) -> Reals:
    masses = np.bincount(codes, weights, minlength=states)
    return np.asarray(masses / masses.sum())


def state_scores(shares: Reals) -> Reals:
    """The normal score of each state's middle rank, standardised."""
    return np.asarray(orthonormal([normal_scores(np.cumsum(shares) - shares / 2)], shares)[0])


def contrasts(shares: Reals) -> tuple[Reals, list[float]]:
    """Each state against all rarer ones, standardised, and each one's part of the entropy."""
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    rest = np.cumsum(shares[order][::-1])[::-1]
    table, entropies = np.zeros((min(len(order), MAX_STATES) - 1, len(shares))), []
    for place, row in enumerate(table):
        own, others, both = shares[order[place]], rest[place + 1], rest[place]
        row[order[place]] = math.sqrt(others / own / both)
        row[order[place + 1 :]] = -math.sqrt(own / others / both)
        entropies.append(own * math.log(both / own) + others * math.log(both / others))
    return table, entropies


def normal_scores(ranks: Reals) -> Reals:
    return np.array(list(map(_NORMAL.inv_cdf, ranks.clip(1e-15, 1 - 1e-15).tolist())))


def orthonormal(terms: list[Reals], shares: Reals) -> Reals:
    """By Gram and Schmidt, after a constant. Terms that add nothing are left out."""
    found = np.ones((len(terms) + 1, len(shares)))
    count = 1
    for term in terms:
        rest = term - (found[:count] @ (term * shares)) @ found[:count]
        if (variance := rest**2 @ shares) > 1e-8 * (term**2 @ shares):
            found[count] = rest / math.sqrt(variance)
            count += 1
    return found[1:count]


def _entropy(shares: Reals) -> float:
    return -float((shares * np.log(shares, where=shares > 0, out=np.zeros_like(shares))).sum())


def _saturation(entropy: float) -> float:
    """The rho with which -ln(1 - rho) / (2 rho) is the entropy. It is never quite zero."""
    return -math.expm1(-float(np.interp(entropy, _ENTROPIES, _GRID))) or 1e-9
