"""Structural EM (Friedman 1997): search the completed rows, and complete them by the graph found.

The expected counts are those of weighted draws, so every method, score and counter serves as it is.
Draws favour the graph that they came from. Against missing arcs, the first rounds have a lighter
penalty; against spurious ones, later draws use only the arcs that the observed cells pay for.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pgmkit import methods, scores
from pgmkit.base.context import Context
from pgmkit.base.errors import Interrupted
from pgmkit.base.progress import Progress
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.column_types import without_order
from pgmkit.data.subsets import missing_masks
from pgmkit.data.table import Reals
from pgmkit.em.completions import Completions
from pgmkit.graph import DAG, Arc
from pgmkit.learning.structure.constraints import parent_lists
from pgmkit.learning.structure.observed_score import likelihood_only
from pgmkit.learning.structure.problem import Problem, on_data
from pgmkit.learning.structure.pruning import arc_gains
from pgmkit.learning.structure.result import SearchResult
from pgmkit.learning.structure.settings import Settings
from pgmkit.models.bayesian import BayesianNetwork, fit

Solve = Callable[[Problem, methods.Method, Context], SearchResult]

# All of these are rules of thumb.
_FEW_MISSING, _MANY_MISSING = 0.02, 0.35  # as shares of a column
# Draws hide an arc that the graph lacks, so lenient rounds scale the penalty by the observed share
# to this power, down to a floor. A lighter one finds more true arcs, and more false ones.
_PENALTY_POWER, _LIGHTEST_PENALTY = 4, 0.3
# More of each of these brings the draws or the graph nearer to a fixed point, and costs time.
_SWEEPS = 2  # of Gibbs sampling, in a step of EM
_EM_STEPS, _EM_STEPS_IF_MANY_MISSING = 2, 5  # between searches
_STEPS_PER_NODE = 3  # of a quick round's order search
_LENIENT_CLIMBS, _ORDER_ROUNDS = 3, 2  # the latter when lenient, and again when not
# Copies lessen the draws' noise, up to a table of so many cells.
_MAX_COPIES, _CELLS, _COSTLY_CELLS = 8, 400_000, 40_000
# The same for the copies on which a graph is scored.
_COPIES_TO_SCORE, _CELLS_TO_SCORE = 4, 4_000_000
# Runs of the method itself, where families are counted and where they need iterative fits.
_MAX_FULL_ROUNDS, _MAX_COSTLY_ROUNDS = 5, 2
# Fresh draws alone move a score by about this much, through arcs that barely pay.
_SCORE_NOISE, _SCORE_NOISE_PER_NODE = 5, 0.5
SHARE_FOR_SEARCH = 0.9  # of the time left; the rest is for what follows the search
_SHARE_FOR_QUICK_ROUNDS = 0.4  # of the time limit, and of the progress bar
_RESTRICTING = (methods.ChowLiu, methods.K2, methods.MMHC)


@dataclass(frozen=True)
class _Round:
    method: methods.Method
    is_lenient: bool


def _total(dag: DAG, problem: Problem) -> float:
    return math.fsum(problem.score_graph(parent_lists(dag.arcs, problem.index)))


def _is_clearly_better(found: SearchResult, basis: DAG, problem: Problem) -> bool:
    noise = _SCORE_NOISE + _SCORE_NOISE_PER_NODE * len(problem.index)
    return found.score - _total(basis, problem) > noise


class StructuralEM:
    """`latest` is the last search's result, with scores on the rows as they were completed then.

    The searches share out the time of `context`. All else runs within `work`, and may raise
    `OutOfTime`. Ctrl-C raises too, and `latest` is then the best that is known.
    """

    def __init__(
        self,
        data: Dataset,
        completions: Completions,
        settings: Settings,
        solve: Solve,
        context: Context,
        work: Context,
    ) -> None:
        self._data, self._completions, self._solve = data, completions, solve
        self._settings, self._context, self._work = settings, context, work
        self._missing = missing_masks(data, sorted(data.names))
        shares = np.array([self._share(mask) for mask in self._missing.values()])
        self._missing_share = float(shares @ shares / shares.sum()) if shares.any() else 0.0
        self._done = 0.0
        self._had_costly_search = False
        self.rounds = 0
        self.was_cut_short = False
        """Whether any round lacked time, even if the last search converged."""
        self.latest: SearchResult | None = None

    def run(self, method: methods.Method, start: DAG | None) -> SearchResult:
        """Quick searches settle the completions, and then the method itself has the last word."""
        try:
            basis = self._run_quick_rounds(method)
        finally:
            self._forget_if_restricting(method)
        is_costly, cells = self._fits_to_rows(), self._completions.rows * len(self._data.names)
        copies = (_COSTLY_CELLS if is_costly else _CELLS) // cells
        self._completions.multiply(min(max(copies, 1), _MAX_COPIES))
        for _ in range(_MAX_COSTLY_ROUNDS if is_costly else _MAX_FULL_ROUNDS):
            problem, found = self._full_round(method, start, basis)
            if basis is None:
                return found
            if found.stopped == "time_limit":
                # Cut short, the method may not have caught up with the earlier rounds.
                is_behind = found.score < _total(basis, problem)
                may_yield = is_behind and not isinstance(method, _RESTRICTING)
                return replace(found, dag=basis) if may_yield else found
            if not _is_clearly_better(found, basis, problem):
                return found
            del problem  # it holds a copy of the table
            basis, former = self._well_founded(found.dag), basis
            if basis == former:
                return found
        return found

    def search_again(self, method: methods.Method, start: DAG | None, basis: DAG) -> DAG:
        self._complete_by(basis)  # besides the round's own, so that the draws forget the last graph
        return self._full_round(method, start, basis)[1].dag

    def clear_improvement(self, method: methods.Method, start: DAG | None, basis: DAG) -> DAG:
        """Another graph only if it wins even on the draws of `basis`, which favour that one."""
        problem, found = self._full_round(method, start, basis)
        return found.dag if _is_clearly_better(found, basis, problem) else basis

    def draws_by(self, dag: DAG) -> Dataset:
        """The rows as EM on this graph completes them, with less noise than a search needs."""
        self._complete_by(dag)
        cells, network = (
            self._completions.rows * len(self._data.names),
            self.network(dag, self._work),
        )
        chains = self._completions.branch(min(max(_CELLS_TO_SCORE // cells, 1), _COPIES_TO_SCORE))
        chains.redraw(network._compiled, network._order, _SWEEPS)
        return chains.dataset()

    def network(self, dag: DAG, context: Context) -> BayesianNetwork:
        """Fitted to the completions, with a prior, so that no draw is ruled out for good."""
        model = self._settings.model
        with collected():
            return fit(
                dag,
                self._completions.dataset(),
                local_model=model.name,
                score=self._settings.score if model.name == "tree" else "bic",
                random_intercept=model.random_intercept,
                threads=context.threads,
                progress=lambda _: context.report(),
                memory_limit=context.memory_limit,
            )

    def _forget_if_restricting(self, method: methods.Method) -> None:
        if isinstance(method, _RESTRICTING):  # a quick round's graph is no answer for them
            self.latest = None

    def _full_round(
        self, method: methods.Method, start: DAG | None, basis: DAG | None
    ) -> tuple[Problem, SearchResult]:
        if basis is not None:
            self._complete_by(basis)
        goes_on = start is None and method in (methods.Auto(), methods.Order())
        left = self._context.seconds_left
        problem = self._problem(self._settings, basis if goes_on else start)
        limit, share = left and SHARE_FOR_SEARCH * left, (1 - self._done) * 0.8
        if goes_on and self._had_costly_search and method == methods.Auto() and limit is None:
            # The draws have hardly changed, so a short search settles what a long one found.
            short = methods.Order(restarts=0, max_steps=len(problem.index))
            found = self._search(problem, short, limit, share)
            self.latest = replace(found, method=methods.Order(), stopped="converged")
            return problem, self.latest
        found = self._search(problem, method, limit, share)
        is_large = self._completions.rows * len(problem.index) >= _COSTLY_CELLS
        self._had_costly_search = (
            found.method == methods.Order() and is_large and self._fits_to_rows()
        )
        return problem, found

    def _run_quick_rounds(self, method: methods.Method) -> DAG | None:
        """Returns the graph to complete the rows by, unless there was no time to find one."""
        plan, context, basis = self._plan(method), self._context, None
        left = context.seconds_left
        deadline = None if left is None else context.seconds + _SHARE_FOR_QUICK_ROUNDS * left
        lenient = replace(self._settings, score=scores.BIC(self._light_penalty()))
        # With no penalty, only the method's own limits would keep the graph small.
        is_unbounded = scores.traits_of(self._settings.score)._is_unpenalised
        strict = lenient if is_unbounded else self._settings
        share = _SHARE_FOR_QUICK_ROUNDS / len(plan)
        for step in plan:
            if deadline is not None and context.seconds >= deadline:
                self.was_cut_short = True
                break
            if basis is not None:
                self._complete_by(basis)
            # A climb from the last graph would keep the mistakes of rougher completions.
            goes_on = isinstance(step.method, methods.Order) and step.method.max_steps
            start = basis if goes_on else None
            limit = None if deadline is None else max(0.0, deadline - context.seconds)
            with collected():
                settings = lenient if step.is_lenient else strict
                found = self._search(self._problem(settings, start), step.method, limit, share)
            basis = found.dag if step.is_lenient else self._well_founded(found.dag)
        return basis

    def _plan(self, method: methods.Method) -> list[_Round]:
        climb: methods.Method = methods.HillClimb()
        if self._settings.model.name == "tree" and len(self._data.states) == len(self._data.names):
            climb = methods.Order(restarts=0, max_steps=0)  # far quicker for trees than single arcs
        if self._missing_share < _FEW_MISSING:
            return [_Round(climb, False)]
        steps = _STEPS_PER_NODE * len(self._data.names)
        is_greedy = isinstance(method, (methods.HillClimb, methods.ChowLiu, methods.MMHC))
        better = climb if is_greedy else methods.Order(restarts=0, max_steps=steps)
        climbs = [_Round(climb, True)] * _LENIENT_CLIMBS
        if self._fits_to_rows():  # where even a short order search costs dozens of climbs
            return [*climbs, _Round(climb, False)]
        return (
            climbs
            + [_Round(better, True)] * _ORDER_ROUNDS
            + [_Round(better, False)] * _ORDER_ROUNDS
        )

    def _fits_to_rows(self) -> bool:
        """Whether families need iterative fits, and not just counts or cross-products."""
        model, types = self._settings.model, set(without_order(self._data.types).values())
        if model.random_intercept or "count" in types:
            return True
        if model.name == "additive":
            return "categorical" in types
        return model.name in ("auto", "tree") and len(types) > 1

    def _light_penalty(self) -> float:
        """About the share of its evidence that a missing arc shows, yet enough to bar noise."""
        against_noise = math.log(len(self._data.names)) / math.log(max(self._completions.size, 2))
        shown = (1 - self._missing_share) ** _PENALTY_POWER
        return min(1.0, max(shown, _LIGHTEST_PENALTY, against_noise))

    def _problem(self, settings: Settings, start: DAG | None) -> Problem:
        return on_data(self._completions.dataset(), settings, start, self._work)

    def _search(
        self, problem: Problem, method: methods.Method, limit: float | None, share: float
    ) -> SearchResult:
        def report(progress: Progress) -> None:
            self._context.report(None, self._done + share * (progress.fraction or 0))

        began = self._context.seconds
        found = self._solve(problem, method, self._context.part(limit, report))
        self._done += share
        self.rounds += 1
        self.was_cut_short |= found.stopped == "time_limit"
        if found.stopped != "interrupted" or self.latest is None:
            self.latest = found = replace(found, seconds=tuple(began + s for s in found.seconds))
        elif found.score > _total(self.latest.dag, problem):
            self.latest = found
        if found.stopped == "interrupted":
            raise Interrupted(self.latest)
        return found

    def _complete_by(self, dag: DAG) -> None:
        """A few steps of stochastic EM on the parameters."""
        steps = _EM_STEPS if self._missing_share < _MANY_MISSING else _EM_STEPS_IF_MANY_MISSING
        for _ in range(steps):
            if self._context.is_time_up:
                return
            network = self.network(dag, self._work)
            self._completions.redraw(network._compiled, network._order, _SWEEPS)
            self._work.report(None, self._done)

    def _well_founded(self, dag: DAG) -> DAG:
        """Without the arcs that do not pay once only the rows with both their ends are credited."""
        required = self._settings.knowledge.required
        arcs = [arc for arc in dag.arcs if arc not in required and self._missing.keys() & arc]
        in_score, in_likelihood = self._evidence(arcs, dag, self._completions.dataset())
        doubtful = set()
        for arc, gain, evidence in zip(arcs, in_score, in_likelihood, strict=True):
            lacking = np.logical_or.reduce(
                [self._missing[end] for end in arc if end in self._missing]
            )
            if gain <= self._share(lacking) * evidence:
                doubtful.add(arc)
        return DAG(dag.nodes, [arc for arc in dag.arcs if arc not in doubtful])

    def _evidence(self, arcs: list[Arc], dag: DAG, completed: Dataset) -> tuple[Reals, Reals]:
        """What each arc adds to the score, and to the log-likelihood."""
        in_score, in_likelihood = (
            arc_gains(arcs, dag, completed, settings, self._work)
            for settings in (self._settings, likelihood_only(self._settings))
        )
        return in_score, in_likelihood

    def _share(self, rows: NDArray[np.bool_]) -> float:
        return float(np.average(rows, weights=self._data.weights))
