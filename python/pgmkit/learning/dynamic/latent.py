"""Fitting a network with latent series by EM: the Baum-Welch algorithm, on any links."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgmkit import priors, scores
from pgmkit.base.errors import TooLarge
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.lags import TimeTerms, split_lag
from pgmkit.data.sequences import Sequences
from pgmkit.data.table import Reals, code_type
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import choose_kinds, fit_nodes
from pgmkit.distributions.regression_data import design_rows
from pgmkit.distributions.requests import Parents
from pgmkit.inference.dynamic.frontier import Frontier, Potentials, configurations
from pgmkit.inference.dynamic.template import Stage, Template, as_column
from pgmkit.inference.dynamic.unrolled import Marginals, Unrolled
from pgmkit.learning.dynamic.baseline import Baseline
from pgmkit.learning.dynamic.completion import with_values
from pgmkit.learning.dynamic.fitting import MANY_SEQUENCES, fit_series
from pgmkit.learning.dynamic.links import Findings
from pgmkit.learning.dynamic.plan import Plan

# Short runs from several starts, of which the best goes on (Biernacki, Celeux & Govaert 2003).
_STARTS, _SHORT_RUN, _MAX_ITERATIONS = 8, 10, 300
_TOLERANCE = 1e-6  # the gain for each step at which EM has converged
_SMOOTHING_WIDTHS = (1, 5, 1, 15)  # of the moving averages that the starts cluster, in turn
_CLUSTERING_ROUNDS = 5
_RELABELLED_SHARE = 0.05  # of a start's steps, so that it rules no transition out
_MIN_WEIGHT = 1e-12


@dataclass(frozen=True)
class Estimate:
    template: Template
    log_likelihood: float = -math.inf  # of the iteration before
    converged: bool = False


class BaumWelch:
    def __init__(self, observed: Sequences, plan: Plan, static: Sequence[Conditional]) -> None:
        # A prior that is estimated from expected counts would only confirm them.
        prior = priors.BDeu(1) if plan.prior and plan.prior._is_estimated else plan.prior
        self._observed, self._static, self._plan = (
            observed,
            list(static),
            replace(plan, prior=prior),
        )

    def from_scratch(
        self, parents: Parents, completed: Sequences, random: np.random.Generator
    ) -> Estimate:
        """`completed` has a value in every cell that is not latent."""
        runs: list[Estimate] = []
        for number in range(_STARTS):
            if runs and self._plan.context.is_time_up:
                break
            width = _SMOOTHING_WIDTHS[number % len(_SMOOTHING_WIDTHS)]
            guessed = _clustered(completed, self._plan, parents, width, number % 4 == 3, random)
            runs.append(self.improved(self.start(parents, guessed), _SHORT_RUN))
        return self.improved(max(runs, key=lambda run: run.log_likelihood))

    def start(self, parents: Parents, completed: Sequences) -> Estimate:
        plan = replace(self._plan, score=scores.BIC())  # which keeps to the simple forms
        with collected():
            nodes = fit_series(parents, completed, plan, Findings(Baseline(), False, {}), {})
        return Estimate(Template([*nodes, *self._static], plan.static, TimeTerms()))

    def improved(self, estimate: Estimate, iterations: int = _MAX_ITERATIONS) -> Estimate:
        context = self._plan.context
        for _ in range(iterations):
            if estimate.converged:
                break
            context.report()
            later = self._iterated(estimate.template)
            gain = later.log_likelihood - estimate.log_likelihood
            estimate = replace(later, converged=abs(gain) < _TOLERANCE * len(self._observed.data))
            if context.is_time_up:
                break
        return estimate

    def drawn(
        self, template: Template, completed: Sequences, random: np.random.Generator
    ) -> Sequences:
        """With the latent series drawn given the observed values."""
        unrolled = Unrolled.over(template, self._observed)
        values = np.nan_to_num(unrolled.values)
        context = replace(self._plan.context.untimed(), seed=int(random.integers(2**63)))
        _require_room(
            Frontier(unrolled, context).run(Marginals.empty(unrolled), "likelihood", drawn=values)
        )
        return with_values(completed, template, values, list(self._plan.latent))

    def _iterated(self, template: Template) -> Estimate:
        unrolled = Unrolled.over(template, self._observed)
        frontier = Frontier(unrolled, self._plan.context.untimed(), shares_tables=False)
        found = Marginals.empty(unrolled)
        posteriors = [np.zeros(own.tables.shape) for own in frontier.potentials]
        _require_room(frontier.run(found, "smooth", posteriors=posteriors))
        expected = {
            own.group.stage: (own, p)
            for own, p in zip(frontier.potentials, posteriors, strict=True)
        }
        is_many = len(self._observed.starts) >= MANY_SEQUENCES
        nodes = []
        for stage in template.stages:
            if stage.node.name not in template.static:
                # As in `fit_series`, a few first steps are too little to fit a node to.
                later = [
                    s
                    for s in template.stages
                    if s.variable == stage.variable and s.first >= stage.first
                ]
                parts = [
                    _weighted(unrolled, own, expected.get(own), stage)
                    for own in later[: 1 if is_many else None]
                ]
                nodes.append(self._refitted(stage, np.concatenate(parts, axis=1)))
        place = {name: number for number, name in enumerate(template.usual)}
        nodes = sorted([*nodes, *self._static], key=lambda node: place[node.name])
        total = float(found.logs.sum() + unrolled.complete_logs().sum())
        return Estimate(Template(nodes, template.static, template.terms), total)

    def _refitted(self, stage: Stage, columns: Reals) -> Conditional:
        """From the family's columns, and then the rows' weights."""
        node, data = stage.node, self._observed.data
        if not (columns := columns[:, columns[-1] > _MIN_WEIGHT]).size:
            return node
        types = {name: data.types[split_lag(name)[0]] for name in node._family}
        table = Dataset._of(
            types,
            {name: states for name, states in node._family.items() if states},
            dict(zip(types, map(as_column, columns, stage.sizes), strict=False)),
            is_complete=True,
            weights=columns[-1].copy(),
        )
        kinds = choose_kinds({node.name: node.parents}, table, self._plan.model)
        if (
            types[node.name] == "continuous"
            and self._plan.is_default
            and self._plan.latent.keys() & node.parents
        ):
            kinds[node.name] = "conditional_gaussian"  # so that each state has its own variance
        with collected():
            return fit_nodes({node.name: node.parents}, self._plan.fitting(table, kinds))[0]


def _weighted(
    unrolled: Unrolled, stage: Stage, expected: tuple[Potentials, Reals] | None, wanted: Stage
) -> Reals:
    """The stage's rows in each of their completions: the `wanted` family, and a weight."""
    values = unrolled.values.ravel()[unrolled.cells(stage)]
    complete = values[~np.isnan(values).any(axis=1)].T
    columns = np.concatenate([complete, np.ones((1, complete.shape[1]))])
    if expected is not None:
        own, posterior = expected
        completions = [*configurations(own.group, own.axes, unrolled.values), posterior.ravel()]
        columns = np.concatenate([columns, completions], axis=1)
    return columns[[*map(stage.family.index, wanted.family), -1]]


def _clustered(
    completed: Sequences,
    plan: Plan,
    parents: Parents,
    width: int,
    by_spread: bool,
    random: np.random.Generator,
) -> Sequences:
    """Each latent series starts as k-means clusters of its children, or of their squares."""
    data, columns = completed.data, {}
    for name, states in plan.latent.items():
        children = [c for c, given in parents.items() if name in given and c not in plan.latent]
        points = design_rows(data, children) if children else np.zeros((1, len(data)))
        points -= points.mean(axis=1, keepdims=True)
        points /= points.std(axis=1, keepdims=True).clip(1e-300)
        window = np.ones(min(width, len(data)))
        points = np.array(
            [np.convolve(np.abs(row) if by_spread else row, window, "same") for row in points]
        )
        if len(plan.latent) > 1:  # or else all would start alike
            points *= random.exponential(size=(len(points), 1)) ** 2
        centres = points[:, random.integers(len(data), size=len(states))].T
        for _ in range(_CLUSTERING_ROUNDS):
            nearest = np.argmin([np.square(points.T - own).sum(axis=1) for own in centres], axis=0)
            for state in np.unique(nearest):
                centres[state] = points[:, nearest == state].mean(axis=1)
        others = random.integers(len(states), size=len(data))
        is_relabelled = random.random(len(data)) < _RELABELLED_SHARE
        columns[name] = np.where(is_relabelled, others, nearest).astype(code_type(len(states)))
    return replace(
        completed,
        data=data._with_columns(columns, dict.fromkeys(columns, "categorical"), plan.latent),
    )


def _require_room(fits: bool) -> None:
    if not fits:
        raise TooLarge(
            "EM needs the joint distribution of the latent and missing states, which passes the "
            "memory limit. Use fewer latent series or states, or raise memory_limit."
        )
