"""Finding the links, by an ordinary search on a table of lagged columns.

Trends and seasons are first regressed out of the numbers. A series with a unit root enters in
error-correction form: as its changes, and its level at lag 1. That spans the same regressions as
its lags, but a link between changes then takes one arc and not two that gain only together.
"""

import copy
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgmkit import scores
from pgmkit.base.context import Context
from pgmkit.base.errors import Interrupted
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.lags import Link, lagged, split_lag
from pgmkit.data.sequences import Sequences
from pgmkit.data.subsets import take_rows
from pgmkit.data.table import Reals
from pgmkit.data.time_grid import Whole
from pgmkit.distributions.regression_data import design_rows
from pgmkit.graph import DAG, Arc
from pgmkit.learning.dynamic.baseline import Baseline, own_order, polynomials, recent_level, waves
from pgmkit.learning.dynamic.plan import Plan
from pgmkit.learning.dynamic.stepwise import Subsets
from pgmkit.learning.structure.searching import run_search

# Between series with unit roots, the t statistic of a level has up to so many times its nominal
# variance. Set by trial on independent random walks.
_SPURIOUS_VARIANCE = 2.0
_DRIFT_MARGIN = 1.5  # what each link between slow series must gain beyond its cost; likewise


@dataclass(frozen=True)
class Findings:
    """What is settled before any search."""

    baseline: Baseline
    is_gaussian: bool
    observed: Mapping[str, float]  # the share of each series' values, where some are missing


class LinkSearch:
    """On complete sequences."""

    def __init__(self, sequences: Sequences, plan: Plan, findings: Findings, lags: int) -> None:
        self._plan, self._findings, self._lags = plan, findings, lags
        self.stopped = "finished"
        baseline, constraints = findings.baseline, plan.constraints
        self.rows = np.flatnonzero(sequences.positions >= lags)
        members = [(name, lag) for lag in range(lags + 1) for name in plan.series]
        members = [(name, lag) for name, lag in members if lag <= 1 or name not in plan.latent]
        members += [(name, 0) for name in plan.static]
        self._sequences = _detrended(sequences, plan.series, baseline)
        self._levels = self._sequences.window(members, self.rows)
        self._changing = {
            name
            for name in baseline.integrated - constraints.by_lag
            if plan.is_default and not plan.max_parents and constraints.permits((name, 1, name))
        }
        column = self._levels.values
        changes = {
            lagged(name, lag + (lag > 0)): column(lagged(name, lag)) - column(lagged(name, lag + 1))
            for name in sorted(self._changing)
            for lag in range(lags)
        }
        self._required = [(lagged(name, 1), name) for name in self._changing]
        terms: dict[str, Reals] = {}
        for name in sorted(sequences.data.states.keys() - plan.static):
            own = baseline.terms_of(name).at(sequences.steps[self.rows])
            terms |= own
            self._required += [(term, name) for term in own]
        self._terms = set(terms)
        self._table = self._levels._with_columns(
            changes | terms, dict.fromkeys(terms, "continuous")
        )

    def under(self, context: Context) -> "LinkSearch":
        other = copy.copy(self)
        other._plan = replace(self._plan, context=context)
        return other

    def run(
        self, share: float, *, strictness: float | None = None, chosen: Whole | None = None
    ) -> set[Link]:
        """It may take this `share` of the time that is left, and use only the `chosen` rows.

        `strictness` multiplies BIC's penalty in the default score.
        """
        plan, context, levels, table = self._plan, self._plan.context, self._levels, self._table
        if chosen is not None:
            levels, table = (take_rows(own, chosen, None, None) for own in (levels, table))
        penalty = getattr(plan.score, "penalty", 1.0) * (strictness or 1.0)
        cost = penalty * math.log(len(table)) / 2 + math.log(len(table.names))
        past = [name for name in table.names if name not in set(plan.series)]
        log_odds = self._of_missing(table, cost) if (strictness or 1.0) >= 1 else {}
        knowledge = plan.constraints.on(
            past, plan.series, required=self._required, log_odds=log_odds
        )
        limits = dict.fromkeys(past, 0)
        for name in plan.series:
            if name in plan.latent:
                limits[name] = sum(child == name for _, child in knowledge.required)
            elif name in plan.max_parents:
                limits[name] = plan.max_parents[name] + sum(c == name for _, c in self._required)
        left = context.seconds_left
        try:
            with collected():  # of columns that are not the user's; the fit warns of theirs
                found = run_search(
                    table,
                    plan.method,
                    needs_score=False,
                    knowledge=knowledge,
                    max_parents=limits,
                    seed=context.seed,
                    threads=context.threads,
                    time_limit=None if left is None else left * share,
                    progress=lambda _: context.report(),
                    memory_limit=context.memory_limit,
                    **self._scoring(len(table), penalty, cost),
                )
        except Interrupted as interruption:
            if (found := interruption.result) is None:
                raise
        if found.stopped == "interrupted" or (
            found.stopped == "time_limit" and len(found.runs) <= 1
        ):
            self.stopped = found.stopped
        links, rows = set[Link](), self.rows if chosen is None else self.rows[chosen]
        for child in plan.series:
            context.report()
            links |= self._confirmed(
                self._links_of(child, found.dag, table, levels, cost), levels, rows, cost
            )
        return links

    def _scoring(self, rows: int, penalty: float, cost: float) -> dict[str, Any]:
        plan = self._plan
        if not plan.is_default:
            return {"score": plan.score, "local_model": plan.model.name}
        if not self._findings.is_gaussian:
            return {"score": scores.Auto(penalty)}
        # As the default score on normal columns, whose own check assumes independent rows.
        parents = np.arange(1, len(self._table.names))
        costs = cost * rows / np.maximum(rows - parents - 2, 0.01) - penalty * math.log(rows) / 2
        log_prior = [0.0, *(-costs.cumsum()).tolist()]
        return {"score": scores.BIC(penalty), "structure_prior": log_prior.__getitem__}

    def _of_missing(self, table: Dataset, cost: float) -> dict[Arc, float]:
        """Drawn values confirm the links that they were drawn from, so those cost more."""
        if not (observed := self._findings.observed):
            return {}
        shares = {name: observed.get(split_lag(name)[0], 1.0) for name in table.names}
        return {
            (parent, child): cost * (1 - 1 / both)
            for child in self._plan.series
            for parent, share in shares.items()
            if (both := share * shares[child]) < 0.99 and parent != child
        }

    def _links_of(
        self, child: str, dag: DAG, table: Dataset, levels: Dataset, cost: float
    ) -> set[Link]:
        constraints, changing = self._plan.constraints, self._changing
        parents = [parent for parent in dag.parents(child) if parent not in self._terms]
        members = list(map(split_lag, parents))
        is_number = child not in table.states
        if changing.isdisjoint(name for name, _ in members):
            return {(name, lag, child) for name, lag in members}
        required = {lagged(p, lag) for p, lag, c in constraints.required if c == child}
        if child in changing:
            others = {lagged(name, 1) for name in changing} - {lagged(child, 1), *required}
            parents = _pruned(
                table, child, parents, dict.fromkeys(others, _SPURIOUS_VARIANCE * cost)
            )
        links = set()
        for name, lag in map(split_lag, parents):
            spanned = (0, 1) if lag == 0 else (max(lag - 1, 1), lag)
            links |= {(name, own, child) for own in (spanned if name in changing else [lag])}
        if not is_number:
            return links
        parents = sorted(lagged(name, lag) for name, lag, _ in links)
        optional = [p for p in parents if split_lag(p)[0] in changing and p not in required]
        kept = _pruned(levels, child, parents, dict.fromkeys(optional, cost / 2))
        return {(*split_lag(parent), child) for parent in kept}

    def _confirmed(self, links: set[Link], levels: Dataset, rows: Whole, cost: float) -> set[Link]:
        """One child's links, less those between slowly moving series that fail a robust test.

        The test allows for a longer past of the child than `lags`, as a parent might only stand in
        for that, and for a spread that grows along with the trend.
        """
        baseline, sequences = self._findings.baseline, self._sequences
        suspects = baseline.drifting | baseline.trending | baseline.persistent
        suspects -= sequences.data.states.keys()
        child = next((link[2] for link in links), None)
        if not self._plan.is_default or child not in suspects:
            return links
        by_parent: dict[str, list[str]] = {}
        for parent, lag, _ in sorted(links):
            by_parent.setdefault(parent, []).append(lagged(parent, lag))
        required = {parent for parent, _, own in self._plan.constraints.required if own == child}
        # With two unit roots at both ends, even the statistic of a change is inflated.
        inflated = baseline.twice_integrated if child in baseline.twice_integrated else ()
        costs: dict[Hashable, float] = {
            name: cost * (_SPURIOUS_VARIANCE if name in inflated else 1)
            + _DRIFT_MARGIN * len(by_parent[name])
            for name in (suspects & by_parent.keys()) - {child, *required}
        }
        if not costs:
            return links
        blocks: dict[Hashable, Reals] = {
            name: design_rows(levels, own) for name, own in by_parent.items()
        }
        back = np.arange(1, max(own_order(len(rows), self._lags), self._lags) + 1)[:, None]
        values = sequences.data.values(child)
        past = values[rows - np.minimum(back, sequences.positions[rows])]
        blocks[child] = np.vstack([past, recent_level(values, sequences.positions, rows)])
        kept = Subsets(levels.values(child), blocks).pruned(blocks, costs, robustly=True)
        return {link for link in links if link[0] in kept}


def _pruned(
    table: Dataset, child: str, parents: list[str], costs: Mapping[Any, float]
) -> list[str]:
    subsets = Subsets(table.values(child), {name: design_rows(table, [name]) for name in parents})
    return list(map(str, subsets.pruned(parents, costs)))


def _detrended(sequences: Sequences, series: Sequence[str], baseline: Baseline) -> Sequences:
    """If any series drifts, all lose a polynomial, so that a link between two of them survives."""
    data, steps, columns = sequences.data, sequences.steps, dict[str, Reals]()
    shared: dict[Hashable, Reals] = {}
    if baseline.integrated or baseline.trending:
        shared["curve"] = polynomials(steps)
    for name in series:
        if name not in data.states and (shared or baseline.seasons.get(name)):
            blocks = shared | {own: waves(own, steps) for own in baseline.seasons.get(name, ())}
            if name in baseline.drifting:  # its season may grow with it
                blocks |= {
                    (own, "growth"): blocks[own] * shared["curve"][0]
                    for own in baseline.seasons[name]
                }
            subsets = Subsets(data.values(name), blocks)
            columns[name] = subsets.residuals(blocks) * (subsets.unexplained(blocks) > 1e-9)
    types = dict.fromkeys(columns, "continuous")
    return replace(sequences, data=data._with_columns(columns, types)) if columns else sequences
