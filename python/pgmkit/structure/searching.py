"""Searching for the graph with the best score."""

import math
import random

from pgmkit import methods, priors, scores
from pgmkit._core import structure as core
from pgmkit.data import Source, as_dataset
from pgmkit.errors import Interrupted, OptionError
from pgmkit.graph import DAG
from pgmkit.memory import require_memory
from pgmkit.models import BayesianNetwork, fit
from pgmkit.models.fitting import DEFAULT_PRIOR, checked_prior
from pgmkit.options import by_name, checked_seed, real_number
from pgmkit.progress import ProgressOption, Reporter
from pgmkit.structure import constraints
from pgmkit.structure.constraints import MaxParents
from pgmkit.structure.knowledge import Knowledge, checked_knowledge
from pgmkit.structure.objective import Objective, ScoreOption, StructurePriorOption, checked_score
from pgmkit.structure.result import Run, SearchResult

_CACHE_BYTES = 128 * 2**20
_LOCAL_MODELS = {"auto": None}


def search(
    data: Source,
    method: str | methods.Method = "auto",
    *,
    score: ScoreOption = "bic",
    local_model: str = "auto",
    knowledge: Knowledge | None = None,
    max_parents: MaxParents = None,
    structure_prior: StructurePriorOption = None,
    start: DAG | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> SearchResult:
    """Find a graph on the data's columns with a high score.

    Args:
        method: A name or one of `pgmkit.methods`. "auto" is the order search.
        score: A name, one of `pgmkit.scores`, or a function (child, parents) -> float.
        local_model: "auto" gives each categorical node a table.
        max_parents: One limit for all nodes, or a dict with limits for some.
        structure_prior: "uniform" over graphs, the default; "size", for which each number of
            parents is equally likely; or a function from that number to a node's log prior.
        start: The graph to start from, in place of the empty one.
        time_limit: Seconds. The order search and annealing use them all.
        progress: False, True, or a function that takes a `Progress`. By default a bar appears
            in a terminal or notebook after a second.

    Ctrl-C raises `Interrupted`, whose `.result` has the best graph so far.
    """
    if time_limit is not None:
        time_limit = real_number("time_limit", time_limit, allow_zero=True)
    reporter = Reporter(progress, time_limit)
    method, score, seed = _checked_method(method), checked_score(score), checked_seed(seed)
    if local_model not in _LOCAL_MODELS:
        raise OptionError(f"local_model must be 'auto'; got {local_model!r:.60}")
    dataset = as_dataset(data)
    knowledge = checked_knowledge(knowledge, dataset.states)
    # The core breaks ties by position, so this makes them break by the seed and the name.
    names = sorted(dataset.names)
    random.Random(seed).shuffle(names)
    objective = Objective(dataset, names, score, structure_prior, knowledge, threads)
    max_parents = constraints.checked_max_parents(max_parents, objective.index)
    cache_bytes = _plan_memory(objective, len(dataset), memory_limit)
    problem = _problem(objective, knowledge, max_parents, start)

    with reporter:
        began = reporter.seconds
        outcome = core.search(
            objective.source,
            problem,
            method._native(len(names)),
            seed,
            objective.threads,
            reporter.seconds_left,
            cache_bytes,
            reporter,
        )
    arcs = [
        (names[p], names[child]) for child, parents in enumerate(outcome.graph) for p in parents
    ]
    total = math.fsum(outcome.scores)
    result = SearchResult(
        dag=DAG(dataset.names, arcs),
        score=total,
        optimal=False,
        stopped=outcome.stopped,
        trace=(*outcome.improvements.scores[:-1], total),
        seconds=tuple(began + moment for moment in outcome.improvements.seconds),
        runs=tuple(_run(record, began) for record in outcome.runs),
        method=method,
        knowledge=knowledge,
        settings=_describe(score, structure_prior, max_parents),
    )
    if result.stopped == "interrupted":
        raise Interrupted(result)
    if callable(progress):
        reporter(total, 1.0)
    return result


def learn(
    data: Source,
    method: str | methods.Method = "auto",
    *,
    score: ScoreOption = "bic",
    prior: priors.Prior | None = DEFAULT_PRIOR,
    local_model: str = "auto",
    knowledge: Knowledge | None = None,
    max_parents: MaxParents = None,
    structure_prior: StructurePriorOption = None,
    start: DAG | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> BayesianNetwork:
    """Find a graph with `search`, and fit its tables with `fit`. It takes the options of both.

    Ctrl-C during the search raises `Interrupted`, whose `.result` is the best network so far.
    """
    prior = checked_prior(prior)
    dataset = as_dataset(data)

    def fitted(found: SearchResult) -> BayesianNetwork:
        return fit(
            found.dag,
            dataset,
            prior=prior,
            cpdag=found.cpdag,
            threads=threads,
            memory_limit=memory_limit,
        )

    try:
        found = search(
            dataset,
            method,
            score=score,
            local_model=local_model,
            knowledge=knowledge,
            max_parents=max_parents,
            structure_prior=structure_prior,
            start=start,
            seed=seed,
            threads=threads,
            time_limit=time_limit,
            progress=progress,
            memory_limit=memory_limit,
        )
    except Interrupted as interruption:
        raise Interrupted(fitted(interruption.result)) from None
    return fitted(found)


def _checked_method(method: object) -> methods.Method:
    if isinstance(method, methods.Method):
        return method
    known: dict[str, type[methods.Method]] = {"auto": methods.Order, **methods.BY_NAME}
    return by_name("method", method, known, besides="an object such as pgmkit.methods.Tabu()")()


def _plan_memory(objective: Objective, rows: int, memory_limit: float | None) -> int:
    """Refuse a search that cannot fit, and return the size of its cache of scores."""
    needed = core.search_bytes(objective.source, len(objective.names), objective.threads)
    job = f"A search on {len(objective.names):,} columns and {rows:,} rows"
    require_memory(needed, memory_limit, job=job, advice="Leave out some columns")
    return (
        _CACHE_BYTES
        if memory_limit is None
        else int(min(_CACHE_BYTES, (memory_limit - needed) / 2))
    )


def _problem(
    objective: Objective, knowledge: Knowledge, max_parents: MaxParents, start: DAG | None
) -> core.Problem:
    index = objective.index
    limits = constraints.parent_limits(max_parents, index)
    graph = constraints.start_graph(start, knowledge, limits, index)
    start_scores = objective.score_families(list(enumerate(graph)))
    if -math.inf in start_scores:
        name = objective.names[start_scores.index(-math.inf)]
        raise OptionError(
            f"The score function rules out the parents that {name!r} starts with. "
            "Pass a start graph whose score is finite."
        )
    allowed = constraints.allowed_matrix(knowledge, index)
    required = constraints.parent_lists(knowledge.required, index)
    return core.Problem(allowed, required, limits, objective.prior, graph, start_scores)


def _run(record: core.RunRecord, began: float) -> Run:
    return Run(
        score=record.best_score,
        steps=record.steps,
        trace=tuple(record.trace.scores),
        seconds=tuple(began + moment for moment in record.trace.seconds),
        temperature=record.temperature,
        acceptance_rate=record.acceptance_rate,
    )


def _describe(
    score: scores.Score | scores.ScoreFunction, prior: StructurePriorOption, max_parents: MaxParents
) -> str:
    words = repr(score) if isinstance(score, scores.Score) else "a function"
    if prior not in (None, "uniform"):
        words += " with a prior on the number of parents"
    if max_parents is not None:
        words += f", max_parents={max_parents!r:.80}"
    return words
