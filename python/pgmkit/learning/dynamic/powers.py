"""Linear regressions on a power or the logarithm of a series that is never negative.

The node is a transformation model (Box & Cox 1964). Unlike one that is fitted freely it goes on
beyond the training rows, and unlike a Poisson regression on its own past it is not explosive. Its
noise grows with the level, and its draws of counts are whole numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmkit.data import Dataset
from pgmkit.data.lags import TREND
from pgmkit.data.table import Reals
from pgmkit.data.time_grid import Whole
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import fit_nodes
from pgmkit.distributions.linear_summary import summarise
from pgmkit.distributions.regression_data import design_rows
from pgmkit.distributions.selection import expected_likelihood
from pgmkit.distributions.semiparametric import Semiparametric
from pgmkit.distributions.semiparametric_fit import Candidate, family_rows
from pgmkit.learning.dynamic.plan import Plan
from pgmkit.learning.dynamic.stepwise import Subsets

_POWERS = (1.0, 0.75, 0.5, 0.25, 0.0)  # from noise of a fixed size to noise in proportion
_MARGIN = 8.0  # in log-likelihood, that a less simple node must gain, as in `selection`
_NEAR_ZERO = 1.5  # in sd of the mean, at which 7% of a normal's draws are negative; a rule of thumb
_MAX_ZERO_SHARE = 0.05  # of a measurement; least squares would misjudge the chance of more
_REACH_OF_NOISE = 3.0  # in sds; a normal node goes further below once in 700 steps
# The knots reach so many times below the least positive value and above the greatest. An effect is
# constant beyond them.
_REACH_DOWN, _REACH_UP = 1e2, 1e4
_KNOT_RATIO = 1.1  # at which the slope of each line is within 5% of the logarithm's
_MAX_KNOTS = 500
_LOGISTIC_SCALE = math.sqrt(3) / math.pi  # for unit variance


class _Curve(NamedTuple):
    """The power or logarithm of a column, as straight lines between knots."""

    knots: Reals
    heights: Reals


def is_heaped_at_zero(values: Reals) -> bool:
    """Whether a measurement is often zero and never less, which only a free fit can describe."""
    is_measured = _is_amount(values) and not _are_counts(values)
    return bool(is_measured and (values == 0).mean() > _MAX_ZERO_SHARE)


def needed_power(
    node: Conditional, table: Dataset, steps: Whole, *, is_declared: bool, is_panel: bool
) -> float | None:
    """The power to use if a normal node would draw impossible values, and otherwise None.

    Near zero that is the square root, which evens the spread of counts (Bartlett 1936).
    """
    if not node._normal_parts or not _is_amount(values := table.values(node.name)):
        return None
    if not _are_counts(values):
        return 0.5 if is_panel and values.mean() < _NEAR_ZERO * values.std() else None
    sd = max(own.sd for part in node._normal_parts if (own := part._linear_gaussian))
    if values[steps >= np.median(steps)].min() < _REACH_OF_NOISE * sd:
        return 0.5
    return 1.0 if is_declared else None


def likeliest_power(
    node: Conditional, table: Dataset, plan: Plan, needed: float | None, free: Candidate | None
) -> float | None:
    """The power that predicts best, or None if the node may stay. `free` is its free fit, if any.

    It takes several sequences to show how the noise varies with the level, and not with time.
    """
    child, parents = node.name, node.parents
    if not (node._normal_parts or free) or node.states:
        return None
    if not _is_amount((rows := family_rows(table, child, parents)).values(child)):
        return needed
    best = max(_POWERS, key=lambda power: _log_likelihood(rows, child, parents, power))
    if needed is not None:
        return best
    if is_heaped_at_zero(rows.values(child)) or (best == 1 and not free):
        return None
    if free:
        rival = free.log_likelihood * len(rows) / free.node.sample_size - _MARGIN
    else:
        rival = expected_likelihood(node, rows) + _MARGIN
    own = power_node(child, parents, table, best, "continuous", plan)
    return best if expected_likelihood(own, rows) > rival else None


def _is_amount(values: Reals) -> bool:
    return bool(0 <= values.min() < values.max())


def _are_counts(values: Reals) -> bool:
    return _is_amount(values) and bool((values == values.round()).all())


def _curve(values: Reals, power: float) -> _Curve:
    is_whole, positive = _are_counts(values), values[values > 0]
    shift, low, high = 0.0, positive.min() / _REACH_DOWN, positive.max() * _REACH_UP
    zeros = len(values) - len(positive)
    if is_whole:
        shift, low = 0.5 if power else 1.0, max(low, 1)
    elif zeros:
        # The zeros count as spread over the same width as an equal number of the least values.
        shift = float(np.quantile(positive, zeros / len(values)))
        low = shift / _REACH_DOWN
    count = math.ceil((math.log(high) - math.log(low)) / math.log(_KNOT_RATIO))
    knots = np.geomspace(low, high, min(count, _MAX_KNOTS) if power < 1 else 2)
    if is_whole:
        knots = np.unique(np.append(0, knots.round())) - 0.5
    elif zeros:
        knots = np.append(0, knots)
    scaled = (knots + shift) / positive.mean()
    return _Curve(knots, scaled**power if power else np.log(scaled))


def raised_rows(
    rows: Dataset, child: str, parents: tuple[str, ...], power: float
) -> tuple[Dataset, dict[str, _Curve]]:
    """The parents that are never negative get the same power as the child."""
    numbers = [name for name in parents if name not in rows.states and name != TREND]
    own = [child, *(name for name in numbers if power < 1 and _is_amount(rows.values(name)))]
    curves = {name: _curve(rows.values(name), power) for name in own}
    columns = {name: np.interp(rows.values(name), *curve) for name, curve in curves.items()}
    return rows._with_columns(columns, dict.fromkeys(columns, "continuous")), curves


def _log_likelihood(rows: Dataset, child: str, parents: tuple[str, ...], power: float) -> float:
    """Of the normal regression on that power, with the Jacobian, up to a constant."""
    raised, curves = raised_rows(rows, child, parents, power)
    (knots, heights), now = curves[child], raised.values(child)
    subsets = Subsets(now, {name: design_rows(raised, [name]) for name in parents})
    slopes = (np.diff(heights) / np.diff(knots))[
        knots.searchsorted(rows.values(child), "right") - 1
    ]
    variance = subsets.unexplained(parents) * now.var()
    return float(np.log(slopes).sum() - len(rows) / 2 * math.log(variance))


def power_node(
    child: str,
    parents: tuple[str, ...],
    table: Dataset,
    power: float,
    kind: str,
    plan: Plan,
    widening: float = 1.0,
) -> Semiparametric:
    """By least squares on that power. `kind` is the child's type; `widening` scales its noise."""
    rows = family_rows(table, child, parents)
    raised, curves = raised_rows(rows, child, parents, power)
    (fit,) = fit_nodes({child: parents}, plan.fitting(raised, {child: "normal"}))
    normal = fit._linear_gaussian
    assert normal is not None
    scale = _LOGISTIC_SCALE * normal.sd * widening
    intercept, *slopes = (normal.coefficients / scale).tolist()

    def effect(name: str) -> tuple[Reals, Reals]:
        if states := rows.states.get(name):
            return np.empty(0), np.array([0, *(slopes.pop(0) for _ in states[1:])])
        if name in curves:
            return curves[name].knots, slopes.pop(0) * curves[name].heights
        ends = np.array([-1, 1]) * _REACH_UP * (np.abs(rows.values(name)).max() or 1)
        return ends, slopes.pop(0) * ends

    knots, thresholds = curves[child].knots, curves[child].heights / scale
    is_whole = knots[0] < 0
    if knots[0] == 0:  # a repeated knot is a point mass, here of all that lies below
        knots, thresholds = np.append(0, knots), np.append(thresholds[0] - 1, thresholds)
    no_trees = {"outputs": 2, "depths": [], "splits": [], "leaves": []}
    parameters = {
        "intercepts": [intercept],
        "effects": [{"knots": x.tolist(), "values": y.tolist()} for x, y in map(effect, parents)],
        "group_offsets": [],
        "group_sd": 0.0,
        "error_share": 0.0,
        "tilt": no_trees,
        "transformation": {
            "knots": knots.tolist(),
            "thresholds": thresholds.tolist(),
            "steps_per_unit": float(is_whole),
            "lower_bound": -0.5 if is_whole else 0.0,
            "upper_bound": None,
        },
        "location_scale": no_trees,
        "class_edges": [],
    }
    head = child, (), parents, fit.parent_states
    summary = summarise(rows, child, parents)
    return Semiparametric(
        *head, kind, parameters, float(len(rows)), float(fit.parameter_count), (), summary
    )
