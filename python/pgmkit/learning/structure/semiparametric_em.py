"""Structural EM under the default score, where tables or normal nodes would not draw well.

The missing values are drawn from additive semiparametric nodes. Such a draw keeps a column's shape
and follows curved dependence, so the completed rows do not call for arcs that the data lack.
"""

import math
from dataclasses import replace

from pgmkit import methods, scores
from pgmkit.base.context import Context
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions import table_checks
from pgmkit.distributions.diagnostics import looks_normal
from pgmkit.distributions.requests import Fitting
from pgmkit.distributions.selection import could_be_normal
from pgmkit.distributions.semiparametric_fit import sampled
from pgmkit.em import problem as em
from pgmkit.em.completions import Completions
from pgmkit.em.likelihood import SampledLikelihood, compiled
from pgmkit.em.stochastic import SWEEPS, additive_nodes, complete_family, needed_iterations, settle
from pgmkit.graph import DAG
from pgmkit.learning.structure.constraints import parent_lists
from pgmkit.learning.structure.pruning import arc_gains
from pgmkit.learning.structure.result import SearchResult
from pgmkit.learning.structure.settings import Settings
from pgmkit.learning.structure.structural_em import SHARE_FOR_SEARCH, StructuralEM

# Each round is a search, so with many values missing a round takes more steps of EM instead.
_MAX_ROUNDS, _MAX_STEPS = 3, 4
_SHARE_FOR_CLIMBS = 0.5  # of the time limit, and of the progress bar
# Among many normal columns a few fail by chance, so one in so many may. A rule of thumb.
_COLUMNS_PER_FAILURE = 20


def draws_semiparametrically(data: Dataset, settings: Settings) -> bool:
    """Not where EM on tables or on a linear Gaussian network serves."""
    if not scores.traits_of(settings.score)._chooses_forms:
        return False
    types = set(data.types.values())
    if settings.model.random_intercept:
        return True
    if types <= {"categorical", "ordinal"}:
        if "ordinal" not in types:
            return False
        completed = Completions(sampled(data, 0), Context()).dataset()
        return table_checks.order_shows(completed, sorted(data.names))

    def is_normal(name: str) -> bool:
        rows = complete_family(data, name, ())
        return could_be_normal(data, name) and (rows is None or looks_normal(rows, name, ()))

    allowed = len(data.names) // _COLUMNS_PER_FAILURE
    return types != {"continuous"} or sum(not is_normal(name) for name in data.names) > allowed


class SemiparametricEM(StructuralEM):
    def run(self, method: methods.Method, start: DAG | None) -> SearchResult:
        """Hill climbing settles the completions, and then the method itself has the last word."""
        iterations = needed_iterations(self._data)
        rounds = min(iterations, _MAX_ROUNDS)
        steps, context = min(math.ceil(iterations / rounds), _MAX_STEPS), self._context
        left = context.seconds_left
        deadline = None if left is None else context.seconds + _SHARE_FOR_CLIMBS * left
        lenient = replace(self._settings, score=scores.Auto(self._light_penalty()))
        try:
            for number in range(rounds):
                if deadline is not None and context.seconds >= deadline:
                    self.was_cut_short = True
                    break
                limit = None if deadline is None else deadline - context.seconds
                with collected():
                    problem = self._problem(lenient, None)
                    found = self._search(
                        problem, methods.HillClimb(), limit, _SHARE_FOR_CLIMBS / rounds
                    )
                basis = self._well_founded(found.dag) if number else found.dag
                for step in range(steps):
                    if not context.is_time_up:
                        self._redraw(basis, None if number or step else self._data)
        finally:
            self._forget_if_restricting(method)
        left = context.seconds_left
        limit = left and SHARE_FOR_SEARCH * left
        return self._search(self._problem(self._settings, start), method, limit, 0.4)

    def _redraw(self, dag: DAG, observed: Dataset | None) -> None:
        order = dag.topological_order()
        fitting = Fitting(self._completions.dataset(), None, replace(self._work, seed=0))
        nodes, _ = additive_nodes({name: dag.parents(name) for name in order}, fitting, observed)
        self._completions.redraw(compiled(nodes), order, SWEEPS)
        self._work.report(None, self._done)

    def _evidence(
        self, arcs: list[tuple[str, str]], dag: DAG, completed: Dataset
    ) -> tuple[Reals, Reals]:
        """The default score has no plain likelihood, so this adds back what any arc must pay."""
        gains = arc_gains(arcs, dag, completed, self._settings, self._work)
        return gains, gains + math.log(len(dag.nodes) * math.sqrt(max(self._completions.size, 1)))


def semiparametric_score(dag: DAG, data: Dataset, settings: Settings, context: Context) -> float:
    """The score of the completed rows, less what the draws add to their log-likelihood."""
    options = em.Settings(context=replace(context, seed=0))
    problem = em.Problem(dag, data, options)
    chains = Completions(problem.data, problem.context)
    with collected():
        settle(problem, problem.data, chains, [])
        completed = chains.dataset(scaled=False)
        nodes = additive_nodes(problem.parents, problem.fitting(completed))[0]
        observed, whole = (
            SampledLikelihood(own).of(nodes)
            for own in (problem, em.Problem(dag, completed, options))
        )
        objective = settings.objective(completed, sorted(dag.nodes), context.threads)
        graph = parent_lists(dag.arcs, objective.index)
        return math.fsum(objective.score_families(list(enumerate(graph)))) + observed - whole
