"""Every allowed parent set with its score, computed once."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError, TooLarge, nothing_found_yet
from pgmkit.base.options import true_or_false
from pgmkit.base.progress import ProgressOption
from pgmkit.base.wording import counted
from pgmkit.data import Source, as_dataset
from pgmkit.data.dataset import require_complete
from pgmkit.formats.parent_lists import ParentLists
from pgmkit.graph.knowledge import Knowledge
from pgmkit.graph.names import known_name
from pgmkit.learning.structure import cache_files, constraints
from pgmkit.learning.structure.objective import ScoreOption, StructurePriorOption
from pgmkit.learning.structure.settings import MaxParents, Settings, checked_settings
from pgmkit.learning.structure.shards import Enumeration
from pgmkit.parallel import ExecutorOption, threads_with


@documented
class ScoreCache:
    """The local scores of all the allowed parent sets, computed once for many searches.

    Pass it to `search` in place of the data. The search inherits the options of the cache, and
    raises an error if it is given different ones. PC, MMHC and the evolutionary method need the
    rows, and so cannot use a cache.

    Args:
        {data, score, local_model, random_intercept, knowledge, max_parents, structure_prior}
        prune: Whether to keep only the sets that score higher than all their subsets. An optimal
            graph needs no others. A search that changes single arcs then gives a pruned set the
            score of its best subset, so it may take another path than it would on the data.
        {executor, threads, strict.time_limit, progress, memory_limit}

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge}

    Examples:
        >>> import pgmkit as pk
        >>> cache = pk.ScoreCache({"a": [0, 1] * 20, "b": [0, 1] * 20, "c": [0, 0, 1, 1] * 10})
        >>> list(cache.parent_sets("b"))
        [('a',), ()]
    """

    __slots__ = ("_lists", "_pruned", "_settings")

    def __init__(
        self,
        data: Source,
        score: ScoreOption = "auto",
        *,
        local_model: str = "auto",
        random_intercept: bool | None = None,
        knowledge: Knowledge | None = None,
        max_parents: MaxParents = None,
        structure_prior: StructurePriorOption = None,
        prune: bool = True,
        executor: ExecutorOption = None,
        threads: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = None,
        memory_limit: float | None = None,
    ) -> None:
        threads = threads_with(executor, threads)
        context = Context.checked(
            threads=threads, time_limit=time_limit, progress=progress, memory_limit=memory_limit
        )
        true_or_false("prune", prune)
        with nothing_found_yet():
            dataset = as_dataset(data, allow_missing=True, memory_limit=memory_limit)
        advice = "With missing values no family has its own score: pass the data itself to search."
        require_complete(dataset, dataset.names, "A score cache", advice)
        settings = checked_settings(
            dataset,
            score=score,
            local_model=local_model,
            random_intercept=random_intercept,
            knowledge=knowledge,
            max_parents=max_parents,
            structure_prior=structure_prior,
        )
        names = sorted(dataset.names)
        index = {name: position for position, name in enumerate(names)}
        constraints.start_graph(None, settings, index)  # checks the required arcs
        job = Enumeration(dataset, settings, prune)
        try:
            with nothing_found_yet():
                listed = job.here(context) if executor is None else job.on(executor, context)
        except OutOfTime:
            raise TooLarge(
                f"The parent sets were not all scored within time_limit={time_limit}, and part of "
                "a cache is of no use. Set max_parents, or allow more time."
            ) from None
        lists = ParentLists(dataset.names, *listed.arrays)
        if empty := [name for name, count in zip(names, lists.counts, strict=True) if count == 0]:
            raise OptionError(f"The score rules out every parent set of {empty[0]!r}")
        settings = replace(settings, omits_families=listed.omits_families)
        self.__setstate__((lists, settings, prune))

    @classmethod
    @documented
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        names: Sequence[str] | None = None,
        memory_limit: float | None = None,
    ) -> Self:
        """Read a cache from a file.

        After a search on an imported .jkl file, `optimal` refers only to the sets that it lists.

        Args:
            path: A .json or .jkl file, which may be gzipped.
            names: The names of the variables, if a .jkl file calls them 0, 1 and so on.
            {memory_limit}

        Returns:
            A `ScoreCache`.

        Raises:
            FormatError: If the file is damaged, or its format is unknown.
            {TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> cache = pk.ScoreCache({"a": [0, 1] * 20, "b": [0, 1] * 20})
            >>> cache.save("scores.jkl", numbered=True)
            >>> pk.ScoreCache.load("scores.jkl", names=["a", "b"]).names
            ('a', 'b')
        """
        cache = cls.__new__(cls)
        cache.__setstate__(cache_files.read(path, names, memory_limit))
        return cache

    @documented
    def save(self, path: str | os.PathLike[str], *, numbered: bool = False) -> None:
        """Write the cache to a file.

        A .json file holds the settings and, under "sets", a list [score, parent, ...] for each
        parent set. A score that is a Python function is recorded only as "a function".

        A .jkl file holds only the scores, in the format of GOBNILP and blip. Its first line is the
        number of variables. Each variable then has a line "name count", followed by that many lines
        "score size parent ...". Its names cannot contain spaces or #.

        Args:
            path: A .json or .jkl file. Add .gz to compress it.
            numbered: Whether a .jkl file calls the variables 0, 1 and so on, in the order of
                `names`.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> cache = pk.ScoreCache({"a": [0, 1] * 20, "b": [0, 1] * 20})
            >>> cache.save("scores.json")
        """
        cache_files.write(path, self.__getstate__(), numbered)

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names."""
        return self._lists.names

    @property
    def score(self) -> ScoreOption:
        """The score that it holds."""
        return self._settings.score

    @property
    def knowledge(self) -> Knowledge:
        """The knowledge that its parent sets obey."""
        return self._settings.knowledge

    @property
    def max_parents(self) -> MaxParents:
        """The limit on parents that it was made with: a number, a dict by node, or None."""
        limits = self._settings.max_parents
        return dict(limits) if isinstance(limits, dict) else limits

    @property
    def pruned(self) -> bool:
        """Whether allowed sets may be missing, as they may in any imported cache."""
        return self._pruned

    @documented
    def parent_sets(self, child: str) -> dict[tuple[str, ...], float]:
        """The parent sets that are kept for one column.

        Args:
            child: A column's name.

        Returns:
            A dict from each tuple of parents to its score, structure prior included, best first.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> cache = pk.ScoreCache({"a": [0, 1] * 20, "b": [0, 1] * 20})
            >>> list(cache.parent_sets("b"))
            [('a',), ()]
        """
        return self._lists.of(known_name(child, self.names))

    def __len__(self) -> int:
        return len(self._lists.scores)

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.names), 'column')}, {counted(len(self), 'parent set')}"
        return f"<ScoreCache of {sizes}, {'' if self._pruned else 'not '}pruned: {self._settings}>"

    def __getstate__(self) -> tuple[ParentLists, Settings, bool]:
        return self._lists, self._settings.without_functions(), self._pruned

    def __setstate__(self, state: tuple[ParentLists, Settings, bool]) -> None:
        self._lists, self._settings, self._pruned = state
