"""Fitting the nodes of a dynamic network to complete sequences, given its links."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.lags import TREND, Link, TimeTerms, lagged, split_lag
from pgmkit.data.sequences import Sequences
from pgmkit.data.table import Reals
from pgmkit.data.time_grid import Whole
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import choose_kinds, fit_nodes
from pgmkit.distributions.regression_data import design_rows
from pgmkit.distributions.requests import Parents
from pgmkit.distributions.selection import Selection, could_be_normal
from pgmkit.distributions.semiparametric_fit import Candidate, varies
from pgmkit.inference.dynamic.template import ENDLESS
from pgmkit.learning.dynamic.baseline import Baseline, waves
from pgmkit.learning.dynamic.forward_errors import widening, with_more_noise
from pgmkit.learning.dynamic.links import Findings
from pgmkit.learning.dynamic.plan import Plan
from pgmkit.learning.dynamic.powers import (
    is_heaped_at_zero,
    likeliest_power,
    needed_power,
    power_node,
)
from pgmkit.learning.dynamic.stepwise import Subsets

# With so many sequences, the nodes of the first steps are fitted to those steps. With fewer, the
# process is taken to be stationary, and every step serves.
MANY_SEQUENCES = 50
# In log-likelihood, for a series' own lag; set by trial. Where it is rarer, the search has decided.
_MIN_OWN_COST, _MAX_ODDS_AGAINST = 1.5, 0.5

FirstSteps = Mapping[int, Parents]
"""By step, the parents that a series has there besides those of its usual ones that exist."""


def parents_of(links: Iterable[Link], names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    parents: dict[str, list[str]] = {name: [] for name in names}
    for parent, lag, child in links:
        parents[child].append(lagged(parent, lag))
    return {name: tuple(sorted(own)) for name, own in parents.items()}


def with_time_terms(
    parents: Parents, sequences: Sequences, plan: Plan, baseline: Baseline, lags: int
) -> Parents:
    """The search saw the series without trends and seasons. These are their parents with them.

    A number also gets the own lags that then pay, as they may follow a curved trend. The prior
    odds of one are its odds among the other series.
    """
    rows, found = np.flatnonzero(sequences.positions >= lags), dict(parents)
    states, own_costs = sequences.data.states, {}
    for lag in range(1, lags + 1):
        having = sum(lagged(child, lag) in given for child, given in parents.items())
        log_odds = math.log((having + 0.5) / (len(parents) - having + 0.5))
        own_costs[lag] = max(math.log(len(rows)) / 2 - log_odds, _MIN_OWN_COST)
    for child, given in parents.items():
        family = {child, *(split_lag(p)[0] for p in given)} - (states.keys() - {child})
        periods = [
            p for p in baseline.periods if any(p in baseline.seasons.get(n, ()) for n in family)
        ]
        terms = TimeTerms(not family.isdisjoint(baseline.trending), tuple(periods))
        is_free = child in baseline.drifting or plan.is_default
        optional = {
            lagged(child, lag): cost
            for lag, cost in own_costs.items()
            if is_free and child not in plan.max_parents
            if lagged(child, lag) not in given and plan.constraints.permits((child, lag, child))
            if child in baseline.drifting or cost < math.log(len(rows)) / 2 + _MAX_ODDS_AGAINST
        }
        if child not in states and (terms.names or optional):
            given, terms = _stepwise(child, given, optional, terms, sequences, rows)
        found[child] = tuple(sorted({*given, *terms.names}))
    return found


def _stepwise(
    child: str,
    given: tuple[str, ...],
    optional: Mapping[str, float],
    terms: TimeTerms,
    sequences: Sequences,
    rows: Whole,
) -> tuple[tuple[str, ...], TimeTerms]:
    """The optional parents that gain their costs, and the terms that pay by Akaike's criterion."""
    names, steps = (*given, *optional), sequences.steps[rows]
    table = sequences.window(map(split_lag, (*names, child)), rows)
    blocks: dict[Hashable, Reals] = {name: design_rows(table, [name]) for name in names}
    costs: dict[Hashable, float] = dict(optional.items())
    for period in terms.periods:
        blocks[period], costs[period] = waves(period, steps), 2
    if terms.has_trend:
        blocks[TREND], costs[TREND] = steps.astype(float), 1
    subsets = Subsets(table.values(child), blocks)
    if terms.has_trend:
        costs[TREND] *= _design_effect(subsets.residuals(blocks), steps)
    kept = subsets.pruned(blocks, costs)
    periods = tuple(period for period in terms.periods if period in kept)
    return tuple(name for name in names if name in kept), TimeTerms(TREND in kept, periods)


def _design_effect(residuals: Reals, steps: Whole) -> float:
    """How much shocks that the sequences share inflate the variance of a trend (Moulton 1986).

    It is the mean square between the steps over that within them.
    """
    _, places, sizes = np.unique(steps, return_inverse=True, return_counts=True)
    means = np.bincount(places, residuals) / sizes
    within = float(np.square(residuals - means[places]).sum())
    if len(sizes) <= 2 or not within:
        return 1.0
    between = float(sizes @ means**2) / (len(sizes) - 2)
    return max(between / within * (len(steps) - len(sizes)), 1.0)


def stages_of(
    parents: Parents, is_many: bool
) -> dict[tuple[int, int, bool], dict[str, tuple[str, ...]]]:
    """The families by the steps that they are fitted to, and whether they are the usual ones."""
    stages: dict[tuple[int, int, bool], dict[str, tuple[str, ...]]] = {}
    for child, given in parents.items():
        lags = [split_lag(parent)[1] for parent in given]
        firsts = sorted({0, *lags})
        for first, end in zip(firsts, [*firsts[1:], ENDLESS], strict=True):
            own = tuple(parent for parent, lag in zip(given, lags, strict=True) if lag <= first)
            stages.setdefault((first, end if is_many else ENDLESS, end == ENDLESS), {})[child] = own
    return dict(sorted(stages.items(), key=lambda item: not item[0][2]))


def fit_series(
    parents: Parents, sequences: Sequences, plan: Plan, findings: Findings, further: FirstSteps
) -> list[Conditional]:
    """Each series' usual node, and those of its first steps."""
    baseline, positions = findings.baseline, sequences.positions
    is_panel, is_many = len(sequences.starts) > 1, len(sequences.starts) >= MANY_SEQUENCES
    linear = _linear_series(parents, sequences, baseline)
    # A Poisson regression on its own past is explosive.
    types = sequences.data.types
    counts = {name for name in linear if types[name] == "count" and plan.is_default}
    data = sequences.data._with_columns({}, dict.fromkeys(counts, "continuous"))
    sequences = replace(sequences, data=data)
    nodes: list[Conditional] = []
    flexible: set[str] = set()
    powers: dict[str, float | None] = {}
    widenings: dict[str, float] = {}
    for (first, end, is_usual), own in stages_of(parents, is_many).items():
        plan.context.report()
        rows = np.flatnonzero((positions >= first) & (positions < end))
        added = further.get(first, {}) if end == first + 1 else {}
        wider = {name: tuple(sorted((*own[name], *added[name]))) for name in own if name in added}
        table = _table(own | wider, sequences, rows, baseline.terms)
        if is_usual:
            fitted, free = _chosen(own, table, plan, linear, findings.is_gaussian)
            steps = sequences.steps[rows]
            for node in fitted if plan.is_default else ():
                name = node.name
                power = needed_power(
                    node, table, steps, is_declared=name in counts, is_panel=is_panel
                )
                own_past = (parent for parent in node.parents if split_lag(parent)[0] == name)
                if is_panel and (name in linear or any(own_past)):
                    with collected():  # the usual node has warned of the same
                        power = likeliest_power(node, table, plan, power, free.get(name))
                    if power is not None or node._normal_parts:
                        widenings[name] = widening(node, table, steps, power)
                powers[name] = power
            flexible |= {*free, *(name for name, power in powers.items() if power is not None)}
        with collected():  # the usual nodes have warned of the same
            if not is_usual:
                open_ = {name: given for name, given in wider.items() if name not in flexible}
                rest = {name: given for name, given in (own | wider).items() if name not in open_}
                fitted = _fitted(rest, table, plan, flexible)
                fitted += _chosen(open_, table, plan, linear, findings.is_gaussian)[0]
            for node in fitted:
                name, power = node.name, powers.get(node.name)
                factor = widenings.get(name, 1.0) if is_usual else 1.0
                # Step 0 needs no extrapolation, and its distribution may have any shape.
                is_regression = (is_usual or first) and node.is_fitted and varies(table, name)
                if power is not None and is_regression:
                    nodes.append(
                        power_node(name, node.parents, table, power, types[name], plan, factor)
                    )
                else:
                    nodes.append(with_more_noise(node, factor) if factor > 1 else node)
    place = {name: number for number, name in enumerate(parents)}
    return sorted(nodes, key=lambda node: place[node.name])


def _linear_series(parents: Parents, sequences: Sequences, baseline: Baseline) -> set[str]:
    """Those that must not be fitted freely, which would hold them near the training range."""
    data, count = sequences.data, len(sequences.starts)
    linear = {
        child
        for child, given in parents.items()
        if not baseline.drifting.isdisjoint(split_lag(name)[0] for name in (*given, child))
    }
    numbers = parents.keys() - data.states.keys()
    if count > 1:  # a spline of time would repeat the last shared shock at every later step
        linear |= {n for n in numbers if TREND in parents[n] and could_be_normal(data, n)}
    if count >= MANY_SEQUENCES:
        is_later = sequences.positions > 0
        linear -= {n for n in linear & numbers if is_heaped_at_zero(data.values(n)[is_later])}
    return linear


def _table(parents: Parents, sequences: Sequences, rows: Whole, terms: TimeTerms) -> Dataset:
    names = dict.fromkeys(name for child, given in parents.items() for name in (child, *given))
    table = sequences.window((split_lag(name) for name in names if name not in terms.names), rows)
    if names.keys().isdisjoint(terms.names):
        return table
    return table._with_columns(
        terms.at(sequences.steps[rows]), dict.fromkeys(terms.names, "continuous")
    )


def _fitted(parents: Parents, table: Dataset, plan: Plan, flexible: set[str]) -> list[Conditional]:
    kinds = choose_kinds(parents, table, plan.model)
    kinds |= {
        name: "semiparametric" for name in parents if name in flexible and varies(table, name)
    }
    return fit_nodes(parents, plan.fitting(table, kinds))


def _chosen(
    parents: Parents, table: Dataset, plan: Plan, linear: set[str], is_gaussian: bool
) -> tuple[list[Conditional], dict[str, Candidate | None]]:
    """The nodes, and by name the semiparametric ones, with their fits if they had rivals."""
    free: Mapping[str, tuple[str, ...]] = {}
    if plan.is_default and plan.prior is not None:
        free = {name: given for name, given in parents.items() if name not in linear}
        if is_gaussian and all(could_be_normal(table, name) for name in free):
            free = {}
    selection = Selection(free, plan.fitting(table)) if free else None
    nodes, flexible = (selection.nodes(), selection.semiparametric) if selection else ([], {})
    explosive = {n.name for n in nodes if n.type == "count" and not all(n.parent_states)}
    explosive -= flexible.keys()
    rest = {name: given for name, given in parents.items() if name not in free or name in explosive}
    nodes = [n for n in nodes if n.name not in rest] + _fitted(rest, table, plan, explosive)
    return nodes, {**flexible, **dict.fromkeys(explosive)}
