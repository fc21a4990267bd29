"""Quick looks at a whole table, which decide how the default score and test treat it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import gaussian
from pgmkit.base.context import Context
from pgmkit.base.kernels import chosen_kernels
from pgmkit.data import Dataset
from pgmkit.distributions import basis
from pgmkit.distributions.basis import Reals

_MAX_ROWS, _MAX_COLUMNS = 2000, 256  # so that a check takes milliseconds
# Of the way from what codes keep in their order by chance to all. Rating scales reach 0.8 or more.
_MIN_SHARE_IN_ORDER = 0.65
# Stray values are at most this share of the rows at one end. A gap sets them apart that is this
# many times the range of the rest, or 4 standard deviations of a normal.
_STRAY_SHARE, _STRAY_GAP = 0.05, 1.25


def _some_rows(rows: int, weights: Reals | None) -> tuple[NDArray[np.intp], Reals, float]:
    """A bounded number of rows, their shares of the weight, and their effective number."""
    chosen = np.arange(rows) if weights is None else np.flatnonzero(weights)
    if len(chosen) > _MAX_ROWS:
        chosen = np.sort(np.random.default_rng(0).choice(chosen, _MAX_ROWS, replace=False))
    shares = np.ones(len(chosen)) if weights is None else weights[chosen] / weights.max()
    shares /= shares.sum()
    return chosen, shares, 1 / float(shares @ shares)


def _some(names: Sequence[str]) -> Sequence[str]:
    return names[:: math.ceil(len(names) / _MAX_COLUMNS)]


def is_linear_gaussian(dataset: Dataset, names: Sequence[str], threads: int = 1) -> bool:
    """Whether no column is skewed or has odd tails, and no pair is curved or changes spread."""
    rows, shares, _ = _some_rows(len(dataset), dataset.weights)
    columns = [dataset.values(name) for name in names]
    return gaussian.is_jointly_normal(
        columns, len(dataset), dataset.weights, rows, shares, _MAX_COLUMNS, chosen_kernels(),
        Context(threads),
    )  # fmt: skip


def order_shows(dataset: Dataset, names: Sequence[str]) -> bool:
    """Whether, among discrete columns, the dependence of the ordinal ones follows their order."""
    types = dataset.types
    if not (ordinal := _some([name for name in names if types[name] == "ordinal"] or [""]))[0]:
        return False
    rows, shares, size = _some_rows(len(dataset), dataset.weights)
    scores, full, leads = [], [], []
    for name in dict.fromkeys([*ordinal, *_some(names)]):
        codes = dataset.codes(name)[rows]
        if not (seen := codes < len(dataset.states[name])).any():
            continue
        own = basis.state_shares(codes[seen], len(dataset.states[name]), shares[seen])
        codes = codes * seen
        if not len(table := basis.contrasts(own)[0]):
            continue
        if name in ordinal and len(table) > 1:
            scores.append(basis.state_scores(own)[None, codes] * seen)
            full.append(table[:, codes] * seen)
            leads.append(scores[-1])
        else:
            leads.append(table[:, codes] * seen)
    if not scores:
        return False
    right = np.concatenate(leads) * shares

    def chi_squares(blocks: list[Reals]) -> Reals:
        squares = size * (np.concatenate(blocks) @ right.T) ** 2
        for axis, parts in enumerate((blocks, leads)):
            starts = np.cumsum([0, *map(len, parts[:-1])])
            squares = np.add.reduceat(squares, starts, axis=axis)
        return np.asarray(squares)

    ours, theirs = np.array([[len(b)] for b in full]), np.array([len(b) for b in leads])
    in_order, total = chi_squares(scores) - theirs, chi_squares(full) - ours * theirs
    rarity = math.log(len(names)) + math.log(max(size, 2)) / 2
    is_linked = (in_order > 2 * (rarity + np.sqrt((theirs - 1) * rarity))) | (
        total > 2 * (rarity + np.sqrt(ours * theirs * rarity))
    )
    np.fill_diagonal(is_linked, False)
    share = in_order / np.maximum(total, np.maximum(in_order, 1))
    beyond_chance = ((share - 1 / ours) / (1 - 1 / ours))[is_linked]
    return bool(len(beyond_chance) and beyond_chance.mean() > _MIN_SHARE_IN_ORDER)


def stray_rows(values: Reals, distribution: basis.Distribution) -> NDArray[np.intp]:
    """The rows whose value a wide gap sets apart from nearly all the others."""
    distinct, masses, unit = distribution
    below = np.cumsum(masses)
    tail = max(_STRAY_SHARE * below[-1], 1)
    low, high = np.searchsorted(below, tail, "right"), np.searchsorted(below, below[-1] - tail)
    if low >= high:
        return np.empty(0, np.intp)
    gaps = np.flatnonzero(np.diff(distinct) > _STRAY_GAP * (distinct[high] - distinct[low]))
    if not len(gaps):
        return np.empty(0, np.intp)
    least = distinct[gaps[gaps < low].max(initial=-1) + 1]
    most = distinct[gaps[gaps >= high].min(initial=len(distinct) - 1)]
    return np.flatnonzero((values < least / unit) | (values > most / unit))


def without_stray_rows(
    dataset: Dataset, labels: Sequence[str], strays: list[NDArray[np.intp]], weights: Reals | None
) -> Reals | None:
    """New weights, or None if no row is stray in two columns, which would seem to link them.

    Such rows stay if they are most of some label's state, as that explains them.
    """
    rows, columns = np.unique(np.concatenate([np.empty(0, np.intp), *strays]), return_counts=True)
    rows = rows[columns > 1]
    if not len(rows):
        return None
    kept = np.ones(len(dataset)) if weights is None else weights.copy()
    for name in labels:
        codes = dataset.codes(name)
        every = np.bincount(codes, kept)
        stray = np.bincount(codes[rows], kept[rows], len(every))
        rows = rows[((stray < 3) | (2 * stray <= every))[codes[rows]]]
    if not 0 < kept[rows].sum() <= 2 * _STRAY_SHARE * kept.sum():
        return None
    kept[rows] = 0
    return kept
