"""Sets a search up for the core, from data or from a score cache."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pgmkit._core import enumeration
from pgmkit._core import score as native_score
from pgmkit.base.context import Context
from pgmkit.base.errors import OptionError
from pgmkit.data import Dataset
from pgmkit.graph import DAG
from pgmkit.learning.structure import constraints
from pgmkit.learning.structure.score_cache import ScoreCache
from pgmkit.learning.structure.settings import Settings


@dataclass(frozen=True)
class Problem:
    columns: tuple[str, ...]
    index: dict[str, int]
    settings: Settings
    source: native_score.ScorerSource
    prior: native_score.StructurePrior
    start: list[list[int]]
    start_scores: list[float]
    threads: int
    has_omitted_families: Callable[[], bool]
    score_graph: Callable[[list[list[int]]], list[float]]
    dataset: Dataset | None = None
    is_pruned: bool = False
    can_start_small: bool = True
    """Whether every node has a score with only its required parents."""


def on_data(dataset: Dataset, settings: Settings, start: DAG | None, context: Context) -> Problem:
    objective = settings.objective(
        dataset, list(numbered(dataset.names, context.seed)), context.threads
    )
    index = objective.index
    graph = constraints.start_graph(start, settings, index)
    scores = objective.score_families(list(enumerate(graph)), context.untimed())
    _require_finite(scores, index)
    return Problem(
        dataset.names,
        index,
        settings,
        objective.source,
        objective.prior,
        graph,
        scores,
        objective.threads,
        objective.has_omitted_families,
        lambda found: objective.score_families(list(enumerate(found))),
        dataset,
    )


def on_cache(cache: ScoreCache, start: DAG | None, context: Context) -> Problem:
    lists, settings, untimed = cache._lists, cache._settings, context.untimed()
    index = numbered(cache.names, context.seed)
    renumbered = [index[name] for name in sorted(index)]
    source = enumeration.ListedSource(
        lists.counts, lists.scores, lists.sizes, lists.parents, renumbered, cache.pruned, untimed
    )
    no_prior = native_score.StructurePrior([], [])  # the listed scores include it

    def scores_of(graph: list[list[int]]) -> list[float]:
        return native_score.score_families(source, list(enumerate(graph)), no_prior, untimed)

    graph = constraints.start_graph(start, settings, index)
    can_start_small = -math.inf not in scores_of(constraints.start_graph(None, settings, index))
    if start is None and not can_start_small:
        if (some_graph := source.any_graph()) is None:
            raise OptionError("Every choice of the cache's parent sets has a cycle")
        graph = some_graph
    scores = scores_of(graph)
    _require_finite(scores, index)
    return Problem(
        cache.names,
        index,
        settings,
        source,
        no_prior,
        graph,
        scores,
        context.threads,
        lambda: settings.omits_families,
        scores_of,
        is_pruned=cache.pruned,
        can_start_small=can_start_small,
    )


def numbered(columns: Iterable[str], seed: int) -> dict[str, int]:
    """The core breaks ties by number, so this makes them break by the seed and the name."""
    names = sorted(columns)
    random.Random(seed).shuffle(names)
    return {name: position for position, name in enumerate(names)}


def _require_finite(start_scores: list[float], index: dict[str, int]) -> None:
    if -math.inf in start_scores:
        name = list(index)[start_scores.index(-math.inf)]
        raise OptionError(
            f"The score rules out the parents that {name!r} starts with. "
            "Pass a start graph whose score is finite."
        )
