"""Tests of whether weighted rows could have come from the same source as a model's sample."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.blas import one_blas_thread
from pgmkit.data.table import Reals

_CURVE_POINTS = 41
_MIN_EXPECTED = 10  # rows in a state, below which the chi-squared tail is too thin
_MAX_INDICATORS = 6  # the commonest states of a column, whose dependence is tested
_CELLS_AT_ONCE = 1 << 21


class Test(NamedTuple):
    statistic: str
    rows: float  # its value in the rows
    model: float
    distance: float  # how much they differ, from 0 to about 1
    p_value: float


class Column(NamedTuple):
    """Numbers, or the positions of ordered states, or the codes of others."""

    name: str
    rows: NDArray[Any]
    sample: NDArray[Any]
    states: Sequence[Any]  # empty if the values have an order


def _shares_through(values: NDArray[Any], weights: Reals, points: NDArray[Any]) -> Reals:
    order = values.argsort()
    sums = np.r_[0, weights[order].cumsum()]
    shares: Reals = sums[values[order].searchsorted(points, "right")] / sums[-1]
    return shares


def _kolmogorov_smirnov(distance: float, size: float) -> float:
    """The bound of Dvoretzky, Kiefer and Wolfowitz, which holds with ties too."""
    return min(1.0, 2 * math.exp(-2 * size * distance**2))


def _paired_size(weights: Reals, sample: int) -> float:
    return 1 / (1 / float(weights.sum()) + 1 / sample)


def compare_distributions(column: Column, weights: Reals) -> tuple[Test, Reals]:
    """Also gives a P-P curve: the model's distribution function, and the rows'."""
    from scipy.special import chdtrc

    size, ones = _paired_size(weights, len(column.sample)), np.ones(len(column.sample))
    points = np.unique(np.r_[column.rows, column.sample])
    curve = np.array(
        [
            _shares_through(column.sample, ones, points),
            _shares_through(column.rows, weights, points),
        ]
    )
    kept = np.unique(curve.sum(axis=0).searchsorted(np.linspace(0, 2, _CURVE_POINTS)[:-1]))
    shown = np.c_[(0, 0), curve[:, kept], (1, 1)]
    if not column.states:
        at = np.abs(curve[1] - curve[0]).argmax()
        model, rows = curve[:, at].tolist()
        p_value = _kolmogorov_smirnov(rows - model, size)
        # A gap in the model's favour lasts until the rows' next value, which is a rounder number.
        label = (
            f"share below {points[at + 1]:.4g}" if model > rows else f"share up to {points[at]:.4g}"
        )
        return Test(label, rows, model, abs(rows - model), p_value), shown
    shares = np.diff(curve, prepend=0)
    at = np.abs(shares[1] - shares[0]).argmax()
    # Rare states are pooled, and the pool is taken to be at least common enough for the test.
    both = (shares[0] * len(ones) + shares[1] * weights.sum()) / (len(ones) + weights.sum())
    is_common, gaps = both * size >= _MIN_EXPECTED, shares[1] - shares[0]
    pooled = gaps[~is_common].sum() ** 2 / max(both[~is_common].sum(), _MIN_EXPECTED / size)
    squares = size * ((gaps[is_common] ** 2 / both[is_common]).sum() + pooled)
    p_value = float(chdtrc(max(1, is_common.sum() - is_common.all()), squares))
    model, rows = shares[:, at].tolist()
    label = f"share of {column.states[points[at]]!r}"
    return Test(label, rows, model, float(np.abs(gaps).sum() / 2), p_value), shown


def compare_with_uniform(levels: Reals, weights: Reals) -> tuple[Test, Reals]:
    """For a probability integral transform. Also gives its P-P curve."""
    points = np.linspace(0, 1, 20 * (_CURVE_POINTS - 1) + 1)
    shares = _shares_through(levels, weights, points)
    distance = float(np.abs(shares - points).max())
    covered = float(np.average(np.abs(levels - 0.5) <= 0.45, weights=weights))
    p_value = _kolmogorov_smirnov(distance, float(weights.sum()))
    test = Test("share within central 90% intervals", covered, 0.9, distance, p_value)
    return test, np.array([points, shares])[:, ::20]


def _features(column: Column) -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    """Functions of the column, each with its values in the rows and in the sample."""
    if column.states:
        counts = np.bincount(column.sample, minlength=len(column.states))
        for code in np.argsort(-counts, kind="stable")[
            : 1 if len(counts) == 2 else _MAX_INDICATORS
        ]:
            label = f"{column.name} = {column.states[code]!r}"
            yield label, column.rows == code, column.sample == code
        return
    ordered = np.sort(column.sample)
    rows, sample = (
        ((ordered.searchsorted(x) + ordered.searchsorted(x, "right")) / len(ordered) - 1).astype(
            "f4"
        )
        for x in (column.rows, column.sample)
    )
    yield f"rank({column.name})", rows, sample
    yield f"|rank({column.name}) - middle|", np.abs(rows), np.abs(sample)


@one_blas_thread()
def _covariances(features: Sequence[NDArray[Any]], weights: Reals) -> tuple[Reals, Reals]:
    """Also gives the variance of each product of centred features."""
    shares, size = weights / weights.sum(), len(features)
    means = np.array([feature @ shares for feature in features])[:, None]
    products, squares = np.zeros((size, size)), np.zeros((size, size))
    step = max(1, _CELLS_AT_ONCE // size)
    for first in range(0, len(shares), step):
        part = slice(first, first + step)
        centred = np.array([feature[part] for feature in features]) - means
        products += (centred * shares[part]) @ centred.T
        centred *= centred
        squares += (centred * shares[part]) @ centred.T
    return products, squares - products**2


def compare_dependence(
    columns: Sequence[Column], weights: Reals
) -> Iterator[tuple[str, str, Test]]:
    """For each pair, the covariance of their features that differs most, by a z-test."""
    listed = [list(_features(column)) for column in columns]
    labels, rows, sample = zip(*(feature for own in listed for feature in own), strict=True)
    seen, expected = _covariances(rows, weights), _covariances(sample, np.ones(len(sample[0])))
    size = _paired_size(weights, len(sample[0]))
    # The larger variance and a correction for continuity keep rare cells from false alarms.
    gaps = np.maximum(np.abs(seen[0] - expected[0]) - 1 / size, 0)
    scores = gaps / np.sqrt(np.maximum(np.maximum(seen[1], expected[1]), 1e-12) / size)

    def correlations(covariances: Reals) -> Reals:
        sds = np.sqrt(covariances.diagonal() + 1e-12)
        scaled: Reals = covariances / np.outer(sds, sds)
        return scaled

    in_rows, in_model = correlations(seen[0]), correlations(expected[0])
    starts = np.cumsum([0, *map(len, listed)]).tolist()
    for later, second in enumerate(columns):
        for earlier, first in enumerate(columns[:later]):
            block = scores[starts[earlier] : starts[earlier + 1], starts[later] : starts[later + 1]]
            down, across = divmod(int(block.argmax()), block.shape[1])
            a, b = starts[earlier] + down, starts[later] + across
            p_value = min(1.0, block.size * math.erfc(scores[a, b] / math.sqrt(2)))
            found = float(in_rows[a, b]), float(in_model[a, b])
            label = f"correlation of {labels[a]} with {labels[b]}"
            yield first.name, second.name, Test(label, *found, abs(found[0] - found[1]), p_value)
