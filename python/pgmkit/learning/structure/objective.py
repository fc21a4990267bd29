"""Describes a score and a structure prior on some data to the core."""

import functools
import itertools
import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace

from pgmkit import scores
from pgmkit._core import score as core
from pgmkit.base.context import Context
from pgmkit.base.errors import OptionError, TooLarge
from pgmkit.base.options import by_name, thread_count
from pgmkit.data import Dataset
from pgmkit.data.samples import samples_by_name
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning.structure.auto_source import AutoSources
from pgmkit.learning.structure.sources import Sources
from pgmkit.options.local_models import DEFAULT_MODEL, LocalModel

ScoreOption = str | scores.Score | scores.ScoreFunction
StructurePriorOption = str | Callable[[int], float] | None

_REMEMBERED_FUNCTION_VALUES = 200_000  # memory against repeated calls; a rule of thumb
# Times the states and the log of the rows, this still fits a double. 53 columns cannot reach it.
_MAX_CONFIGURATIONS, _MIN_PARENTS_PAST_LIMIT = 10**260, 54


class Objective:
    """A score plus a structure prior, on the columns `names`, which it numbers in that order."""

    def __init__(
        self,
        dataset: Dataset,
        names: Sequence[str],
        score: scores.Score | scores.ScoreFunction,
        structure_prior: StructurePriorOption,
        knowledge: Knowledge,
        threads: int | None,
        model: LocalModel = DEFAULT_MODEL,
    ) -> None:
        self.names = names
        self.model = model
        self._dataset = dataset
        self.index = {name: position for position, name in enumerate(names)}
        self.threads = thread_count(threads)
        self._samples = samples_by_name(dataset, names)
        self._sources: Sources | AutoSources | None = None
        self.source: core.ScorerSource
        if isinstance(score, scores.Auto):
            self._sources = AutoSources(
                dataset, self._samples, score, model, _parents(knowledge), self.threads
            )
            self.source = self._sources.source
        elif isinstance(score, scores.Score):
            self._sources = Sources(dataset, self._samples, score, model, _parents(knowledge))
            self.source = self._sources.source
        else:
            model.require_types(names, dataset.types)
            permits = functools.partial(model.permits, types=dataset.types)
            self.source = _function_source(score, names, permits)
            self.threads = 1  # the user's function need not be thread-safe
        columns = len(dataset.names)
        by_count = _by_parent_count(structure_prior, columns)
        own: list[float] = []
        if isinstance(self._sources, AutoSources):
            own = self._sources.log_prior(columns)
        elif per_arc := scores.traits_of(score)._per_arc(columns):
            own = [count * per_arc for count in range(columns)]
        by_count = [sum(terms) for terms in itertools.zip_longest(by_count, own, fillvalue=0.0)]
        self.prior = core.StructurePrior(by_count, self._by_arc(score, knowledge))

    def has_omitted_families(self) -> bool:
        """Whether a search has met families that could not be fitted, so that it proves nothing."""
        return self._sources is not None and bool(self._sources.omitted)

    def score_families(
        self, families: list[tuple[int, list[int]]], context: Context | None = None
    ) -> list[float]:
        """The local score of each child with its sorted parents. Warns of collinearity."""
        context = replace(context or Context(), threads=self.threads)
        values = core.score_families(self.source, families, self.prior, context)
        if self._sources is not None:
            self._sources.warn()
        for (child, parents), value in zip(families, values, strict=True):
            if value == -math.inf or self._is_past_limit(child, parents):
                self._explain_no_score(self.names[child], [self.names[p] for p in parents])
        return values

    def _is_past_limit(self, child: int, parents: list[int]) -> bool:
        if len(parents) < _MIN_PARENTS_PAST_LIMIT or self._sources is None:
            return False
        data, given = self._dataset, [self.names[parent] for parent in parents]
        if self.model.kind_of(self.names[child], given, data.types, data.states) != "table":
            return False
        return math.prod(len(data.states[name]) for name in given) > _MAX_CONFIGURATIONS

    def _explain_no_score(self, child: str, parents: list[str]) -> None:
        """Raises an error, unless it was the user's function that ruled the family out."""
        self.model.kind_of(child, parents, self._dataset.types, self._dataset.states)
        if self._sources is not None:
            raise TooLarge(
                f"The {len(parents):,} parents of {child!r} have too many "
                "configurations to score, over 1e260. Give it fewer parents."
            )

    def _by_arc(self, score: object, knowledge: Knowledge) -> list[list[tuple[int, float]]]:
        by_arc = scores.traits_of(score)._by_arc(self.index)
        for (parent, child), p in knowledge.arc_priors.items():
            if parent in self.index and child in self.index:
                arc = self.index[parent], self.index[child]
                by_arc[arc] = by_arc.get(arc, 0) + math.log(p / (1 - p))
        terms: list[list[tuple[int, float]]] = [[] for _ in self.names]
        for (tail, head), term in by_arc.items():
            terms[head].append((tail, term))
        return terms


def _parents(knowledge: Knowledge) -> frozenset[str] | None:
    """The only columns that may be parents, if those are listed."""
    if knowledge.allowed_parents is None:
        return None
    return knowledge.allowed_parents | {parent for parent, _ in knowledge.required}


def _function_source(
    function: scores.ScoreFunction, names: Sequence[str], permits: Callable[[str, str], bool]
) -> core.FunctionSource:
    @functools.lru_cache(maxsize=_REMEMBERED_FUNCTION_VALUES)
    def by_indices(child: int, parents: tuple[int, ...]) -> float:
        family = names[child], tuple(sorted(names[parent] for parent in parents))
        if not all(permits(parent, names[child]) for parent in family[1]):
            return -math.inf
        value = function(*family)
        if not isinstance(value, numbers.Real) or not (abs(value) < 1e150 or value == -math.inf):
            raise OptionError(
                f"The score function returned {value!r:.60} for {family}. It must return a "
                "number between -1e150 and 1e150, or -inf to rule a family out."
            )
        return float(value)

    return core.FunctionSource(by_indices, len(names))


def _by_parent_count(prior: StructurePriorOption, columns: int) -> list[float]:
    """A node's log prior for each number of parents; empty if it is always zero."""

    def sizes_equally_likely(count: int) -> float:
        return math.lgamma(count + 1) + math.lgamma(columns - count) - math.lgamma(columns)

    if prior is not None and not callable(prior):
        known = {"uniform": None, "size": sizes_equally_likely}
        besides = "a function from a number of parents to its log prior"
        prior = by_name("structure_prior", prior, known, besides=besides)
    terms = [] if prior is None else [prior(count) for count in range(columns)]
    for count, term in enumerate(terms):
        if not (isinstance(term, numbers.Real) and math.isfinite(term)):
            raise OptionError(
                f"structure_prior({count}) returned {term!r:.60}, not a finite number. "
                "To rule out sizes, use max_parents."
            )
    return [float(term) for term in terms]
