"""Stochastic EM (Celeux & Diebolt 1985), for networks whose forms are chosen from the data.

Each row is completed by one draw, as copies of a row would mislead the cross-validation of trees.
"""

import contextlib
import math
from statistics import NormalDist

import numpy as np

from pgmkit.base.blas import one_blas_thread
from pgmkit.base.context import OutOfTime
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.subsets import missing_masks, some_rows
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import fit_nodes
from pgmkit.distributions.requests import Fitting, Parents
from pgmkit.distributions.selection import Selection, could_be_normal
from pgmkit.distributions.semiparametric_fit import (
    candidates,
    family_rows,
    sampled,
    varies,
)
from pgmkit.em.completions import Completions
from pgmkit.em.likelihood import SampledLikelihood, compiled
from pgmkit.em.problem import Problem, without_irrelevant_missing
from pgmkit.em.record import MONTE_CARLO, EMRecord
from pgmkit.em.uncertainty import widened

# A family starts from its complete rows if it has so many, and so many for each parent.
_MIN_COMPLETE_ROWS, _MIN_ROWS_PER_PARENT = 30, 10
# Gibbs sweeps in an iteration. Three imputed twenty real tables no better.
SWEEPS = 2
# Each iteration shrinks the error by the share of the information that is missing. That is taken
# as the largest share of a column to this power, as the values most often missing may be extreme.
_RATE_POWER, _ERROR_LEFT = 0.6, 0.01
# The start from complete rows has no bias if values are missing completely at random, which is
# assumed unless a column's missingness is correlated with another's values by so many sd.
# In a wide table it takes more, so that chance fails no more than that share of the tables.
_ERROR_LEFT_IF_UNBIASED, _MAX_STATISTIC, _FALSE_ALARMS = 0.1, 4.0, 0.025
# These bound that test's cost: a longer table is thinned, and a wider one is assumed to fail it.
# Rules of thumb.
_MAX_TESTED_ROWS, _MAX_TESTED_COLUMNS = 5000, 200
# The last iteration must also change the log-likelihood by less than this for each missing value.
_SETTLED = 0.05
_MAX_ITERATIONS = 40  # each refits the nodes, so this trades error for time; a rule of thumb


def complete_family(data: Dataset, child: str, parents: tuple[str, ...]) -> Dataset | None:
    """The rows that show the whole family, unless they are too few to fit it to."""
    rows = family_rows(data, child, parents)
    masks = missing_masks(rows, rows.names)
    kept = np.flatnonzero(~masks.in_any(masks))
    if len(kept) < _MIN_COMPLETE_ROWS + _MIN_ROWS_PER_PARENT * len(parents):
        return None
    return some_rows(rows, kept)


def needs_semiparametric(problem: Problem) -> bool:
    """Whether some family's complete rows call for such a node. Otherwise EM has simple ones."""
    settings = problem.settings
    data = sampled(problem.data, settings.context.seed)
    types = data.types
    if data.groups is None and set(types.values()) == {"categorical"}:
        return False
    if any(kind == "continuous" and not could_be_normal(data, n) for n, kind in types.items()):
        return True
    for name, parents in problem.parents.items():
        problem.context.report()
        rows = complete_family(data, name, parents)
        if rows is not None and Selection({name: parents}, problem.fitting(rows)).semiparametric:
            return True
    return data.groups is not None


def additive_nodes(
    parents: Parents, fitting: Fitting, observed: Dataset | None = None, *, with_trees: bool = False
) -> tuple[list[Conditional], float]:
    """Nodes to draw from, and about their log-likelihood, with no choice among forms.

    They are fitted to the complete rows of `observed` where it has enough.
    """
    data = sampled(fitting.data, fitting.context.seed)
    observed = observed and sampled(observed, fitting.context.seed)
    rows = {}
    for name, given in parents.items():
        fitting.context.report()
        own = observed and complete_family(observed, name, given)
        rows[name] = own if own and varies(own, name) else family_rows(data, name, given)
    varied = {
        name: given for name, given in fitting.free(parents).items() if varies(rows[name], name)
    }
    found = list(candidates(varied, rows, fitting, with_trees=with_trees))
    with collected():
        constant = fit_nodes({n: p for n, p in parents.items() if n not in varied}, fitting)
    nodes = {node.name: node for node in [*constant, *(each.node for each in found)]}
    return [nodes[name] for name in parents], sum(each.log_likelihood for each in found)


def needed_iterations(data: Dataset) -> int:
    masks = missing_masks(data, data.names).values()
    share = max(float(np.average(mask, weights=data.weights)) for mask in masks)
    rate = min(max(share, 1e-9), 0.99) ** _RATE_POWER
    left = _ERROR_LEFT if _missingness_depends(data) else _ERROR_LEFT_IF_UNBIASED
    return max(1, round(math.log(left) / math.log(rate)))


@one_blas_thread()
def _missingness_depends(data: Dataset) -> bool:
    if len(data.names) > _MAX_TESTED_COLUMNS:
        return True
    rows = slice(None, None, 1 + len(data) // _MAX_TESTED_ROWS)
    masks = missing_masks(data, data.names)
    values = np.array([data._column(name)[rows] for name in data.names], np.float64)
    absent = np.zeros(values.shape)
    for place, name in enumerate(data.names):
        absent[place] = name in masks and masks[name][rows]
    known = 1 - absent
    values = np.where(known, values, 0)
    values = known * (values - (values.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None])
    values /= np.abs(values).max(axis=1, keepdims=True) + 1e-300
    variances = absent.var(axis=1)[:, None] * np.square(values).sum(axis=1)
    limit = max(_MAX_STATISTIC, -NormalDist().inv_cdf(_FALSE_ALARMS / 2 / variances.size))
    return bool((np.square(absent @ values.T) > limit**2 * variances)[variances > 0].any())


def _iterate(
    problem: Problem,
    chains: Completions,
    observed: Dataset | None = None,
    *,
    with_trees: bool = False,
) -> float:
    fitting = problem.fitting(chains.dataset(scaled=False))
    nodes, likelihood = additive_nodes(problem.parents, fitting, observed, with_trees=with_trees)
    chains.redraw(compiled(nodes), problem.order, SWEEPS)
    problem.context.report()
    return likelihood


def settle(problem: Problem, data: Dataset, chains: Completions, trace: list[float]) -> bool:
    """Iterates on additive nodes, whose log-likelihoods go to `trace`. True if those settle."""
    settings, cells = problem.settings, problem.missing.cells_in(problem.missing)
    needed = min(needed_iterations(data), _MAX_ITERATIONS)
    allowed = _SETTLED * cells + 2 * math.sqrt(cells)  # the second term is the draws' own noise
    _iterate(problem, chains, data)
    while (
        len(trace) < min(settings.max_iterations, _MAX_ITERATIONS)
        and not settings.context.is_time_up
    ):
        trace.append(_iterate(problem, chains))
        if len(trace) >= needed and (len(trace) == 1 or abs(trace[-1] - trace[-2]) < allowed):
            return True
    return False


def estimate_stochastically(problem: Problem) -> tuple[list[Conditional], EMRecord]:
    """Additive nodes settle the completions, and the forms are then chosen on those."""
    settings, parents = problem.settings, problem.parents
    data = without_irrelevant_missing(problem)
    chains = Completions(data, problem.context)
    trace: list[float] = []
    converged, likelihood = not data._incomplete, math.nan
    if data._incomplete:
        with contextlib.suppress(OutOfTime):
            converged = settle(problem, data, chains, trace)
            if not settings.context.is_time_up:
                trace.append(_iterate(problem, chains, with_trees=True))
    selection = Selection(parents, settings.fitting(chains.dataset(scaled=False)))
    nodes = selection.nodes()
    with contextlib.suppress(OutOfTime):
        trace.append(likelihood := SampledLikelihood(problem).of(nodes))
    converged = converged and not (selection.is_hasty or math.isnan(likelihood))
    record = problem.record(MONTE_CARLO, tuple(trace), likelihood, converged)
    by_name = {node.name: widened(problem, node) for node in nodes}
    return [by_name[name] for name in problem.dag.nodes], record
