"""Searching incomplete data: by structural EM, by tests on the available rows, or by both."""

import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import replace

from pgmkit import methods
from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.errors import DataError, nothing_found_yet
from pgmkit.base.wording import counted, listing
from pgmkit.data import Dataset
from pgmkit.data.column_types import without_order
from pgmkit.data.subsets import missing_masks
from pgmkit.em.completions import Completions
from pgmkit.graph import DAG, PDAG
from pgmkit.independence.questions import AVAILABLE_ROWS
from pgmkit.independence.tester import pairs_of
from pgmkit.learning.structure import from_tests
from pgmkit.learning.structure.observed_score import observed_score
from pgmkit.learning.structure.problem import Problem, on_data
from pgmkit.learning.structure.pruning import improvements, improvements_by_draws
from pgmkit.learning.structure.result import Runs, SearchResult
from pgmkit.learning.structure.semiparametric_em import (
    SemiparametricEM,
    draws_semiparametrically,
    semiparametric_score,
)
from pgmkit.learning.structure.settings import Settings
from pgmkit.learning.structure.solving import at_start, search_of, solve, task_for
from pgmkit.learning.structure.structural_em import StructuralEM


def search_incomplete_data(
    data: Dataset,
    settings: Settings,
    method: methods.Method,
    start: DAG | None,
    context: Context,
    needs_score: bool,
) -> SearchResult:
    """The score on the observed cells takes a run of EM. Unless it is needed, it may be NaN."""

    def solve_one(problem: Problem, method: methods.Method, context: Context) -> SearchResult:
        # Tests see the missing values, as drawn values would pass for evidence.
        return solve(replace(problem, dataset=data), method, context)

    if callable(settings.score):  # it sees no rows, so completing them would change nothing
        with nothing_found_yet():
            problem = on_data(data, settings, start, context)
        done = [AVAILABLE_ROWS] if _makes_tests(method) else []
        done.append("the score function was left to deal with them")
        return replace(
            solve_one(problem, method, context), optimal=False, bound=None, gaps=_told(data, done)
        )

    def as_completed() -> Problem:
        """It holds a copy of the table, so it is never kept."""
        with nothing_found_yet():
            problem = on_data(completions.dataset(), settings, start, context)
        return replace(problem, dataset=data)

    work = context.with_grace()
    with nothing_found_yet():
        require_values(data)
        completions = Completions(data, work)
    first = as_completed()
    task = task_for(first, context)
    method._check(task)
    unsearched = at_start(first, method, task, OutOfTime())
    del first
    is_semiparametric = draws_semiparametrically(data, settings)
    em = (SemiparametricEM if is_semiparametric else StructuralEM)(
        data, completions, settings, solve_one, context, work
    )

    def may_prune(found: SearchResult) -> bool:
        is_finished = found.stopped == "converged" and not context.is_time_up
        return bool(em.rounds) and is_finished and not is_semiparametric

    searcher, tests = method, 0
    with context:
        try:
            if isinstance(method, methods.MMHC):
                within, tests = from_tests.restriction(method, task, settings)
                names = list(task.index)
                edges = [(names[a], names[b]) for a, b in pairs_of(within).tolist()]
                searcher = replace(method, skeleton=PDAG(names, (), edges))
            if isinstance(method, methods.PC):
                found = solve_one(as_completed(), method, context)
            else:
                found = replace(em.run(searcher, start), tests=tests)
        except from_tests.STOPS as stop:
            dag, stopped = (em.latest or unsearched).dag, from_tests.why_stopped(stop)
            found = replace(unsearched, dag=dag, stopped=stopped, seconds=(context.seconds,))

        is_sampled = _has_sampled_score(data, settings)
        if is_sampled and may_prune(found):
            better = improvements_by_draws(
                found.dag,
                data,
                settings,
                draws_by=em.draws_by,
                search_again=lambda dag: em.clear_improvement(searcher, start, dag),
                context=work,
            )
            # Only the last of these graphs gets a score, so the trace gains no points.
            pruned = _improved(found, zip(better, itertools.repeat(math.nan)), context)
            found = replace(found, dag=pruned.dag, stopped=pruned.stopped)

        @functools.cache
        def scored(dag: DAG) -> float:
            score_of = semiparametric_score if is_semiparametric else observed_score
            return score_of(dag, data, settings, context)

        def roughly_scored(dag: DAG) -> float:
            """By one step of EM, or NaN if even that would keep the caller waiting."""
            hurried = context.part(0)
            try:
                with nothing_found_yet():
                    if is_semiparametric:
                        return semiparametric_score(dag, data, settings, hurried)
                    nodes = list(map(em.network(dag, hurried.with_grace()).node, data.names))
                    return observed_score(dag, data, settings, hurried, nodes)
            except OutOfTime:
                return math.nan

        try:
            if not needs_score:
                score = math.nan
            elif found.stopped in ("interrupted", "time_limit"):
                score = roughly_scored(found.dag)
            else:
                score = scored(found.dag)
        except OutOfTime:
            found, score = replace(found, stopped="time_limit"), math.nan
        except KeyboardInterrupt:
            found, score = replace(found, stopped="interrupted"), roughly_scored(found.dag)
        found = _shifted(found, score)
        if not is_sampled and may_prune(found):
            better = improvements(
                found.dag,
                data,
                settings,
                score_of=scored,
                search_again=lambda dag: em.search_again(searcher, start, dag),
                context=work,
            )
            found = _improved(found, ((dag, scored(dag)) for dag in better), context)

    if em.was_cut_short and found.stopped != "interrupted":
        found = replace(found, stopped="time_limit")
    done = [AVAILABLE_ROWS] if _makes_tests(method) else []
    if em.rounds:
        rounds = counted(em.rounds, "round")
        done.append(f"structural EM took {rounds}, and assumes them missing at random")
        if completions.scale < 1:
            done.append(f"it scaled the weights down to a total of {completions.size:,.0f}")
    return replace(
        found,
        optimal=False,
        bound=None,
        method=method._without_functions() if searcher is not method else found.method,
        gaps=_told(data, done),
    )


def _has_sampled_score(data: Dataset, settings: Settings) -> bool:
    model, types = settings.model, set(without_order(data.types).values())
    is_discrete = types == {"categorical"} and model.name != "additive"
    return model.random_intercept or not (is_discrete or types == {"continuous"})


def _makes_tests(method: methods.Method) -> bool:
    if isinstance(method, methods.MMHC):
        return isinstance(method.skeleton, str) or _makes_tests(search_of(method))
    return isinstance(method, (methods.PC, methods.Evolutionary))


def require_values(data: Dataset) -> None:
    counts = data._counted
    if empty := [
        name for name, missing in missing_masks(data, data.names).items() if missing[counts].all()
    ]:
        raise DataError(
            f"These columns have only missing values, so nothing shows their arcs: "
            f"{listing(empty)}. Leave them out with columns=, or give fit a graph and name them in "
            "latent=."
        )


def _shifted(found: SearchResult, score: float) -> SearchResult:
    """Scores on completed rows, moved by the one constant that makes the best of them `score`."""
    shift, runs = score - found.score, found.runs
    return replace(
        found,
        score=score,
        trace=(*(value + shift for value in found.trace[:-1]), score),
        runs=Runs(
            len(runs),
            lambda: (
                replace(run, score=run.score + shift, trace=tuple(t + shift for t in run.trace))
                for run in runs
            ),
        ),
    )


def _improved(
    found: SearchResult, better: Iterable[tuple[DAG, float]], context: Context
) -> SearchResult:
    try:
        for dag, score in better:
            trace, seconds = (*found.trace, score), (*found.seconds, context.seconds)
            found = replace(found, dag=dag, score=score, trace=trace, seconds=seconds)
            if context.is_time_up:
                break
    except from_tests.STOPS as stop:
        return replace(found, stopped=from_tests.why_stopped(stop))
    return replace(found, stopped="time_limit") if context.is_time_up else found


def _told(data: Dataset, done: list[str]) -> str:
    masks = missing_masks(data, data.names)
    cells, rows = masks.cells_in(masks), masks.in_any(masks).sum()
    where = f"{counted(cells, 'missing value')} in {rows:,} of {counted(len(data), 'row')}"
    return "; ".join([where, *done])
