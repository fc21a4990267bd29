"""Whether a copula suits a table better than a normal distribution does, or than features do."""

import itertools
import math
import statistics

import numpy as np

from pgmkit.data import Dataset
from pgmkit.data.encoding import Encoding
from pgmkit.distributions.semiparametric_fit import sampled

# With fewer states, whole numbers are as often codes, and a full table for a pair costs little.
_MIN_STATES = 4
_MAX_ROWS, _MAX_COLUMNS = 5_000, 40  # that are looked at
_MIN_EVIDENCE = 15  # the deviance that a pair must have beyond chance; a level of about 0.0001
_MIN_SHARE = 0.5  # of the dependence, that correlations must explain
# A column is far from normal with this excess kurtosis, beyond so many standard errors. That of an
# exponential distribution is 6. A table is if this share of its columns are. Rules of thumb.
_MAX_KURTOSIS, _KURTOSIS_ERRORS, _SHARE_FAR_FROM_NORMAL = 3, 3, 0.25


def is_far_from_normal(data: Dataset) -> bool:
    """Of continuous columns, by the weight of their tails."""
    rows = sampled(data, 0, _MAX_ROWS)
    weights = rows._row_weights

    def has_long_tail(name: str) -> bool:
        is_seen = ~np.isnan(values := rows.values(name))
        values, own = values[is_seen], weights[is_seen]
        with np.errstate(all="ignore"):  # a constant column gives NaN, and so does not count
            count = own.sum()
            squares = np.square(values - own @ values / count)
            kurtosis = count * (own @ np.square(squares / (own @ squares))) - 3
            return bool(kurtosis > _MAX_KURTOSIS + _KURTOSIS_ERRORS * np.sqrt(24 / count))

    return sum(map(has_long_tail, data.names)) >= _SHARE_FAR_FROM_NORMAL * len(data.names)


def are_ratings(data: Dataset, encoding: Encoding) -> bool:
    """At least half of the columns are ordinal, and correlations explain how those depend.

    Each column is judged with its closest partner, by the deviance of their table.
    """
    names = sorted(encoding.ordinal - encoding.arbitrary_order - encoding.cut_points.keys())
    if len(names) < max(2, len(data.names) / 2):
        return False
    has_text = any(isinstance(data.states[name][0], str) for name in names)
    if not has_text and statistics.median(len(data.states[name]) for name in names) < _MIN_STATES:
        return False
    rows = sampled(data, 0, _MAX_ROWS)
    closest = dict.fromkeys(names[:_MAX_COLUMNS], (0.0, 0.0))
    for pair in itertools.combinations(closest, 2):
        deviances = _deviances(rows, *pair)
        closest |= {name: max(closest[name], deviances) for name in pair}
    whole, linear = np.sum(list(closest.values()), axis=0)
    return bool(linear > _MIN_SHARE * whole)


def _deviances(data: Dataset, first: str, second: str) -> tuple[float, float]:
    """Beyond chance: that of the pair's table, and the part that their rank correlation gives."""
    height, width = len(data.states[first]), len(data.states[second])
    cells = np.minimum(data.codes(first), height).astype(np.intp) * (width + 1)
    cells += np.minimum(data.codes(second), width)
    table = np.bincount(cells, data.weights, (height + 1) * (width + 1)).reshape(height + 1, -1)
    table = table[:-1, :-1]
    table = table[np.ix_(table.any(axis=1), table.any(axis=0))]
    if min(table.shape) < 2:
        return 0, 0
    count = float(table.sum())
    down, across = table.sum(axis=1) / count, table.sum(axis=0) / count
    ratios = (table / count / np.outer(down, across))[table > 0]
    freedom = (len(down) - 1) * (len(across) - 1)
    whole = 2 * float(table[table > 0] @ np.log(ratios)) - freedom
    left, right = (shares.cumsum() - shares / 2 - 0.5 for shares in (down, across))
    square = (left @ table @ right / count) ** 2 / (down @ left**2) / (across @ right**2)
    linear = -count * math.log(max(1 - square, 1e-12)) - 1
    if linear < _MIN_EVIDENCE and whole < _MIN_EVIDENCE * math.sqrt(freedom):
        return 0, 0
    return max(whole, linear), linear
