"""How often each arc is found in resampled data (Friedman, Goldszmidt & Wyner 1999)."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from pgmkit import methods
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import Error, nothing_found_yet
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.wording import counted
from pgmkit.data import Source
from pgmkit.data.units import Whole
from pgmkit.graph import Arc
from pgmkit.graph.arc_probabilities import ArcProbabilities
from pgmkit.learning.structure.options import SearchOptions
from pgmkit.learning.structure.searching import run_search
from pgmkit.parallel import ExecutorOption, Poll
from pgmkit.resampling.checkpoint import Checkpoint, Replicate
from pgmkit.resampling.recipe import Recipe, describe_effort, repeat

MAX_REPLICATES = 1_000_000  # a round figure, only to refuse a mistaken argument


@dataclass(frozen=True, repr=False, kw_only=True)
class Bootstrap(ArcProbabilities):
    """The share of the replicates whose equivalence class has each arc.

    Attributes:
        replicates: The number of replicates that finished.
        by: The unit that was resampled: "row" or "group".
        stopped: Why it ended: "finished", "time_limit" or "interrupted".
        method: The method of each search.
        nodes: The columns' names.

    Examples:
        >>> import pgmkit as pk
        >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=5)
        >>> found.replicates, found.adjacency("a", "b")
        (5, 1.0)
    """

    replicates: int
    by: str
    stopped: str
    method: methods.Method
    _learner: str
    _tiers: tuple[tuple[str, ...], ...]

    def __getstate__(self) -> dict[str, object]:
        """Without the rows, which only give a picture its signs, as a pickle may be passed on."""
        return vars(self) | {"_dataset": None}

    def _known_tiers(self) -> Sequence[Sequence[str]]:
        return self._tiers

    def _heading(self) -> list[str]:
        effort = describe_effort(self.replicates, "replicate", self.by, self.stopped)
        return [
            f"Bootstrap: {counted(len(self.nodes), 'node')}, {effort}",
            f"  {self._learner}",
        ]


@documented
def bootstrap(
    data: Source,
    method: str | methods.Method = "auto",
    *,
    replicates: int = 200,
    by: str | None = None,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    executor: ExecutorOption = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    **options: Unpack[SearchOptions],
) -> Bootstrap:
    """Measure the confidence in each arc, by running `search` on bootstrap samples.

    Under the default score, a row or group that is drawn several times counts once.

    Args:
        {data, search.method, replicates, by, seed}
        checkpoint: A JSON file that keeps the finished replicates, and holds no rows of data. A
            later call continues from it. That call may change only `replicates`, `threads`,
            `executor` and the limits on time and memory.
        {executor, resampling.threads, resampling.time_limit, progress, resampling.score}
        {local_model, random_intercept, knowledge, max_parents, structure_prior, start, starts}
        {memory_limit}

    Returns:
        A `Bootstrap`, with the share of the replicates that have each arc.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=10)
        >>> found.adjacency("a", "b"), found.direction("a", "b")
        (1.0, 0.5)
    """
    context = Context.checked(time_limit=time_limit, progress=progress)
    count = whole_number("replicates", replicates, least=1, most=MAX_REPLICATES)
    recipe = Recipe.checked(
        data, method, options, samples=count, by=by, seed=seed, threads=threads, executor=executor
    )
    if not recipe.settings.model.random_intercept:
        with nothing_found_yet():
            recipe = replace(recipe, units=recipe.units.merged())
    done: dict[int, Replicate] = {}
    keeper = None if checkpoint is None else Checkpoint(checkpoint, recipe, count, done)
    with keeper or contextlib.nullcontext():
        result: Bootstrap = repeat(
            _replicate,
            recipe,
            count,
            done,
            noun="replicate",
            summarise=lambda stopped: _summary(recipe, list(done.values()), stopped),
            executor=executor,
            context=context,
            at_once=recipe.at_once,
            watch=None if keeper is None else keeper.save_if_due,
        )
    return result


def _replicate(recipe: Recipe, number: int, poll: Poll) -> Replicate:
    random = recipe.random(number)
    try:
        sample = recipe.sample_for_search(random)
        options = recipe.search_options(random, poll)
        cpdag = run_search(sample, recipe.method, needs_score=False, **options).cpdag
    except Error as error:
        error.add_note(f"This was in bootstrap replicate {number + 1}.")
        raise
    index = {name: position for position, name in enumerate(sorted(cpdag.nodes))}
    return Replicate(
        *(
            np.array([index[a] * len(index) + index[b] for a, b in pairs], np.int64)
            for pairs in (cpdag.arcs, cpdag.edges)
        )
    )


def _summary(recipe: Recipe, replicates: Sequence[Replicate], stopped: str) -> Bootstrap:
    nodes = recipe.units.dataset.names
    names = sorted(nodes)

    def votes(pairs: list[Whole]) -> dict[Arc, float]:
        codes, counts = np.unique(np.concatenate(pairs), return_counts=True)
        return {
            (names[code // len(names)], names[code % len(names)]): count
            for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
        }

    return Bootstrap(
        nodes=nodes,
        _directed=votes([replicate.arcs for replicate in replicates]),
        _undecided=votes([replicate.edges for replicate in replicates]),
        _total=len(replicates),
        _parent_limits={name: recipe.settings.parent_limit(name) for name in names},
        _dataset=recipe.units.dataset,
        replicates=len(replicates),
        by=recipe.units.by,
        stopped=stopped,
        method=recipe.method,
        _tiers=recipe.settings.knowledge.tiers,
        _learner=_describe_learner(recipe),
    )


def _describe_learner(recipe: Recipe) -> str:
    method, settings = recipe.method, recipe.settings
    if isinstance(method, methods.PC):  # it has no use for the score
        return f"PC, with alpha={method.alpha}{str(settings).removeprefix(str(settings.score))}"
    return f"{type(method).__name__}, with {settings}"
