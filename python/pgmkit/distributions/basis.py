"""Each column as a few terms of a linear model, for the default score and the default test."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import basis as core
from pgmkit.data import Dataset, State

Reals = NDArray[np.float64]

MAX_STATES = 20
"""A label with more has contrasts for its frequent states only. An ordinal by guess has no more."""
MAX_FACTORS = 4
"""Of a label's contrasts, those that interactions multiply."""
_WAVES = 4  # cosines of the ranks, which follow a curve through up to three turns
_MIN_ROWS_FOR_WAVES = 50  # in fewer, they mostly fit noise

_NORMAL = NormalDist()
# Knots a quarter of a standard deviation apart follow the normal scores to within their noise.
_KNOT_LEVELS = np.array([_NORMAL.cdf(step / 4) for step in range(-18, 19)])
_HEAVY_TIE = 0.02  # such a share of the rows at one value is a step, with knots on both sides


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

    They are the normal score z, its square, the raw value, and the waves.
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

    z = normal_scores(ranks)
    count = _WAVES if with_waves and rows >= _MIN_ROWS_FOR_WAVES else 0
    waves = [np.cos(np.pi * wave * ranks) for wave in range(1, count + 1)]
    smooth = orthonormal([z, z**2], shares)
    bend = orthonormal([*smooth, raw], shares)
    table = orthonormal([*bend, *waves], shares)
    if has_raw := len(bend) > len(smooth):
        table[len(smooth)] = raw
    # Tied values are known only to within their spacing, which limits what a fit can gain.
    entropy = _entropy(masses / rows) if len(distinct) <= rows / 2 else math.inf
    optional = [range(len(bend)) if len(bend) > 1 else (), range(len(bend), len(table))]
    column = core.Column(
        values=values,
        unit=unit,
        knots=distinct[places],
        table=table,
        kurtosis=(table**4 * shares).sum(axis=1),
        lead=[0],
        optional=[list(block) for block in optional if block],
        factors=[0],
        spread=list(range(len(smooth))),
        response=([0], [entropy]),
        alternative=([len(smooth)], [entropy]) if has_raw else None,
        is_ordered=True,
    )
    log_variance = math.log(variance) - 2 * math.log(unit)
    return column, -rows / 2 * (math.log(2 * math.pi) + log_variance + 1) - math.log(max(rows, 1))


def knots_of(masses: Reals) -> tuple[NDArray[np.intp], Reals, Reals]:
    """Each knot's place among the distinct values, its middle rank, and its share of the rows."""
    last, below = len(masses) - 1, np.cumsum(masses)
    steps = np.flatnonzero(masses > _HEAVY_TIE * below[-1])
    wanted = [[0, last], np.searchsorted(below, _KNOT_LEVELS * below[-1]), steps - 1, steps + 1]
    places = np.unique(np.concatenate([*wanted, steps]).clip(0, last))
    between = np.diff(below[places]) - masses[places[1:]]
    near = masses[places] + np.append(between, 0) / 2 + np.append(0, between) / 2
    return places, (below[places] - masses[places] / 2) / below[-1], near / below[-1]


def discrete_column(dataset: Dataset, name: str, weights: Reals | None) -> core.Column:
    """A label's terms are its contrasts. An ordinal's begin with its normal score z and z²."""
    codes, states = dataset.codes(name), len(dataset.states[name])
    shares = state_shares(codes, states, weights)
    table, entropies = contrasts(shares)
    seen = int(np.count_nonzero(shares))
    every = list(range(len(table)))
    if seen < 2:
        return core.Column(codes=codes, states=states)
    is_ordinal = dataset.types[name] == "ordinal" and seen > 2
    lead, optional, factors = every, [], every[:MAX_FACTORS]
    response, alternative, spread = (every, entropies), None, factors
    if is_ordinal:
        z = state_scores(shares)
        lines = [np.arange(states, dtype=float), *_uneven_values(dataset.states[name])]
        smooth = orthonormal([z, z**2, *lines][: seen - 1], shares)
        every = [term + len(smooth) for term in every]
        table = np.concatenate([smooth, table])
        lead, factors, spread = [0], [0], [0, 1][: len(smooth)]
        optional = [list(range(1, len(smooth)))] + [every] * (seen - 1 > len(smooth))
        response, alternative = ([0], [_entropy(shares)]), (every, entropies)
    return core.Column(
        codes=codes,
        states=states,
        table=table,
        kurtosis=(table**4 * shares).sum(axis=1),
        shares=shares,
        lead=lead,
        optional=optional,
        factors=factors,
        spread=spread,
        response=response,
        alternative=alternative,
        is_ordered=is_ordinal,
        has_many_states=seen > MAX_STATES,
    )


def _uneven_values(states: Sequence[State]) -> list[Reals]:
    """States that are numbers, as doses are, unless their positions say as much."""
    if not all(isinstance(state, int | float) and math.isfinite(state) for state in states):
        return []
    values = np.array(states, float)
    values /= np.abs(values).max()
    return [] if np.allclose(np.diff(values), values[1] - values[0]) else [values]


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
