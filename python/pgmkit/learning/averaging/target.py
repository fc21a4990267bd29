"""The distribution over graphs that a call asks for, in a form that can travel to a worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pgmkit import scores
from pgmkit._core.enumeration import Rules
from pgmkit.base.context import Context
from pgmkit.base.errors import OptionError
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.data.dataset import require_complete
from pgmkit.graph import DAG
from pgmkit.learning.structure import ScoreCache, constraints
from pgmkit.learning.structure.problem import Problem, on_cache, on_data
from pgmkit.learning.structure.settings import Settings, checked_settings


@dataclass(frozen=True)
class Setup:
    """A target as the core takes it."""

    problem: Problem
    rules: Rules
    constants: tuple[str, ...]
    """The columns that the rules keep isolated."""


@dataclass(frozen=True)
class Target:
    data: Dataset | ScoreCache
    options: Mapping[str, Any]
    """As `search` takes them."""
    settings: Settings

    @classmethod
    def checked(
        cls, data: Source | ScoreCache, options: Mapping[str, Any], memory_limit: float | None
    ) -> Self:
        own = data._settings.model.name if isinstance(data, ScoreCache) else None
        if "tree" in (own, options["local_model"]):
            raise OptionError(
                "A posterior over graphs cannot use local_model='tree': an arc that a tree does "
                "not test is free, and would seem likely. Judge the arcs by bootstrap instead."
            )
        if not isinstance(data, ScoreCache):
            dataset = _complete(data, memory_limit)
            return cls(dataset, options, checked_settings(dataset, **options))
        if data.pruned:
            raise OptionError(
                "A posterior sums over all parent sets, but this cache is pruned or imported, so "
                "it may lack some. Pass the data, or a ScoreCache made with prune=False."
            )
        if isinstance(options["score"], str) and options["score"] == "auto":
            options = {**options, "score": None}
        data._settings.require_agreement(data.names, **options)
        return cls(data, options, data._settings)

    def set_up(self, context: Context) -> Setup:
        problem, within = self._problem(None, context), None
        if constants := _constant_columns(problem):
            varies = np.array([name not in constants for name in problem.index])
            within = np.outer(varies, varies)
            for child, required in enumerate(problem.start):
                within[child, required] = True
        rules = constraints.rules(self.settings, problem.index, problem.prior, within)
        return Setup(problem, rules, constants)

    def require_possible(self, start: DAG) -> None:
        self._problem(start, Context())

    def _problem(self, start: DAG | None, context: Context) -> Problem:
        if isinstance(self.data, ScoreCache):
            return on_cache(self.data, start, context)
        return on_data(self.data, self.settings, start, context)


def _complete(data: Source, memory_limit: float | None) -> Dataset:
    dataset = as_dataset(data, allow_missing=True, memory_limit=memory_limit)
    advice = "Judge the arcs by bootstrap instead, which learns from incomplete rows."
    require_complete(dataset, dataset.names, "A posterior", advice)
    return dataset


def _constant_columns(problem: Problem) -> tuple[str, ...]:
    """Any arc of theirs is free, so it would be there half the time and seem a finding.

    A cache does not record states, but there a likelihood of one gives them away. If no column
    varies the score is flat, and the call can only be asking for the prior.
    """
    settings, dataset = problem.settings, problem.dataset
    if not isinstance(settings.score, scores.Score):
        return ()
    states = {} if dataset is None else dataset.states

    def is_constant(name: str) -> bool:
        is_categorical, node = settings.types[name] == "categorical", problem.index[name]
        if dataset is not None:
            return len(states[name]) == 1 if is_categorical else not np.ptp(dataset.values(name))
        is_certain = problem.start_scores[node] == 0 and not problem.start[node]
        return is_categorical and is_certain and name not in settings.experiments

    constants = tuple(filter(is_constant, problem.columns))
    return constants if len(constants) < len(problem.columns) else ()
