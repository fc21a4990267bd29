"""Searching for the graph with the best score."""

import functools
import inspect
import math
from collections.abc import Iterable
from typing import Any

from pgmkit import methods
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import Interrupted, OptionError, nothing_found_yet
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import suggestion
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.graph import DAG
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning.structure.incomplete_data import search_incomplete_data
from pgmkit.learning.structure.objective import ScoreOption, StructurePriorOption
from pgmkit.learning.structure.problem import on_cache, on_data
from pgmkit.learning.structure.result import SearchResult
from pgmkit.learning.structure.score_cache import ScoreCache
from pgmkit.learning.structure.settings import MaxParents, checked_settings
from pgmkit.learning.structure.solving import checked_method, solve
from pgmkit.learning.structure.starts import MAX_STARTS, best_of_starts
from pgmkit.parallel import ExecutorOption, threads_with


@documented
def search(
    data: Source | ScoreCache,
    method: str | methods.Method = "auto",
    *,
    score: ScoreOption | None = None,
    local_model: str | None = None,
    random_intercept: bool | None = None,
    knowledge: Knowledge | None = None,
    max_parents: MaxParents = None,
    structure_prior: StructurePriorOption = None,
    start: DAG | None = None,
    starts: int = 1,
    seed: int = 0,
    executor: ExecutorOption = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> SearchResult:
    """Search for a DAG that has a high score on the data.

    If values are missing, the search uses structural EM and assumes that they are missing at
    random.

    Args:
        data: A `Dataset`, anything that makes one, or a `ScoreCache`. The search inherits the score
            and the constraints of a cache.
        {search.method, score, local_model, random_intercept, knowledge, max_parents}
        {structure_prior, start, starts, seed}
        executor: A `concurrent.futures.Executor` or a Dask client that distributes the `starts`. A
            method's own `restarts` stay on one worker. It never changes the result.
        {threads}
        time_limit: The number of seconds after which the search returns its best graph so far. This
            includes the time to read the data. A method whose `restarts` is None keeps restarting
            until the time is up.
        {progress, memory_limit}

    Returns:
        A `SearchResult`, with the `dag`, its `cpdag` and its `score`.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> result = pk.search(data, "tabu", score="bic", max_parents=2)
        >>> result.cpdag.edges, round(result.score, 1)
        ((('a', 'b'),), -147.8)
    """
    return run_search(
        data,
        method,
        needs_score=True,
        score=score,
        local_model=local_model,
        random_intercept=random_intercept,
        knowledge=knowledge,
        max_parents=max_parents,
        structure_prior=structure_prior,
        start=start,
        starts=starts,
        seed=seed,
        executor=executor,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )


def run_search(
    data: Source | ScoreCache,
    method: str | methods.Method,
    *,
    needs_score: bool,
    start: DAG | None = None,
    starts: int = 1,
    executor: ExecutorOption = None,
    threads: int | None = None,
    **options: Any,
) -> SearchResult:
    """As `search`. Unless it `needs_score`, one that would take extra work is NaN."""
    objective = {name: options.pop(name, None) for name in OBJECTIVE_OPTIONS}
    threads = threads_with(executor, threads)
    context = Context.checked(threads=threads, **options)
    chosen = checked_method(method, start)
    starts = whole_number("starts", starts, least=1, most=MAX_STARTS)
    with nothing_found_yet():
        if not isinstance(data, ScoreCache):
            data = as_dataset(data, allow_missing=True, memory_limit=context.memory_limit)
    is_single = starts == 1 and executor is None  # otherwise the scores pick the winner
    once = functools.partial(
        _search_once, data, chosen, objective, start, needs_score or not is_single
    )
    result = once(context) if is_single else best_of_starts(once, starts, executor, context)
    if callable(options.get("progress")):
        context.report(None if math.isnan(result.score) else result.score, 1.0, result.bound)
    return result


def _search_once(
    data: Dataset | ScoreCache,
    method: methods.Method,
    options: dict[str, Any],
    start: DAG | None,
    needs_score: bool,
    context: Context,
) -> SearchResult:
    if isinstance(data, Dataset) and data._incomplete:
        with collected() as cautions:  # each round would repeat them
            settings = checked_settings(data, **options)
            result = search_incomplete_data(data, settings, method, start, context, needs_score)
        warn(dict.fromkeys(cautions))
    else:
        with nothing_found_yet():
            if isinstance(data, ScoreCache):
                data._settings.require_agreement(data.names, **options)
                problem = on_cache(data, start, context)
            else:
                problem = on_data(data, checked_settings(data, **options), start, context)
        result = solve(problem, method, context)
    if result.stopped == "interrupted":
        raise Interrupted(result)
    return result


_OPTIONS = tuple(inspect.signature(search).parameters)
OBJECTIVE_OPTIONS = tuple(inspect.signature(checked_settings).parameters)[1:]


def require_search_options(names: Iterable[str]) -> None:
    """For the calls that pass their other options on to `search`."""
    for name in names:
        if name in _OPTIONS:
            continue
        if name in inspect.signature(Dataset).parameters:
            raise OptionError(f"{name} describes the data: pass Dataset(data, {name}=...)")
        raise OptionError(f"There is no option {name!r}{suggestion(name, _OPTIONS)}")
