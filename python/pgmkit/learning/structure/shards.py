"""Listing the parent sets of a score cache: all at once, or some children to each worker."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit import scores
from pgmkit._core import enumeration
from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.memory import require_memory
from pgmkit.data import Dataset
from pgmkit.learning.structure import constraints
from pgmkit.learning.structure.resources import within_memory
from pgmkit.learning.structure.settings import Settings
from pgmkit.parallel import ExecutorOption, Poll, spread

# Each shard prepares the data anew, so more would repeat too much.
_MAX_SHARDS = 64
_MAX_COLUMNS_WALKED = 40  # the limit of that walk: kMaxColumns in cpp/learn/score/set_scorer.cpp


class Listed(NamedTuple):
    arrays: tuple[NDArray[Any], ...]
    """Those of `ParentLists`."""
    omits_families: bool


@dataclass(frozen=True, eq=False)
class Enumeration:
    dataset: Dataset
    settings: Settings
    prune: bool

    def here(self, context: Context) -> Listed:
        settings, names = self.settings, sorted(self.dataset.names)
        objective = settings.objective(self.dataset, names, context.threads)
        rules = constraints.rules(settings, objective.index, objective.prior)
        source, context = objective.source, replace(context, threads=objective.threads)
        with within_memory(source, len(names), context):
            arrays = enumeration.list_sets(source, rules, self.prune, context)
        return Listed(arrays, objective.has_omitted_families())

    def on(self, executor: ExecutorOption, context: Context) -> Listed:
        """The same as `here`."""
        count = 1 if self._shares_every_count() else min(len(self.dataset.names), _MAX_SHARDS)
        done: dict[int, Listed] = {}

        def require_room() -> None:
            size = sum(array.nbytes for shard in done.values() for array in shard.arrays)
            job = "Gathering the parent sets"
            require_memory(2 * size, context.memory_limit, job=job, advice="Set max_parents")

        shared = self, count, context.for_workers()
        spread(_shard, shared, count, done, executor=executor, context=context, watch=require_room)
        if len(done) < count:
            raise OutOfTime
        pieces = zip(*(done[number].arrays for number in range(count)), strict=True)
        omits_families = any(shard.omits_families for shard in done.values())
        return Listed(tuple(map(np.concatenate, pieces)), omits_families)

    def _shares_every_count(self) -> bool:
        """Whether one walk over sets of columns serves all children: shards would repeat it."""
        names, settings = self.dataset.names, self.settings
        limits = [settings.parent_limit(name) for name in names]
        return (
            scores.traits_of(settings.score)._is_set_difference
            and settings.model.name != "additive"
            and len(self.dataset.states) == len(names) <= _MAX_COLUMNS_WALKED
            and all(limit is None or 3 * (limit + 1) >= len(names) for limit in limits)
        )


def _shard(shared: tuple[Enumeration, int, Context], number: int, poll: Poll) -> Listed:
    whole, count, context = shared
    names, given = sorted(whole.dataset.names), whole.settings.max_parents
    first, end = (len(names) * edge // count for edge in (number, number + 1))
    # The other children may take no parents, so they cost next to nothing.
    limits = dict.fromkeys(names[:first] + names[end:], 0)
    own = dict.fromkeys(names, given) if isinstance(given, int) else dict(given or {})
    part = replace(whole, settings=replace(whole.settings, max_parents=own | limits))
    listed = part.here(context.part(None, poll))
    counts, values, sizes, parents = listed.arrays
    sets = slice(counts[:first].sum(), counts[:end].sum())
    members = slice(sizes[: sets.start].sum(), sizes[: sets.stop].sum())
    return listed._replace(arrays=(counts[first:end], values[sets], sizes[sets], parents[members]))
