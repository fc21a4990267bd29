"""The unit of work in learning a mixture: cluster the rows, and grow a network for each cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import tractable_learning as native
from pgmkit.base.context import Context
from pgmkit.base.kernels import chosen_kernels
from pgmkit.data import Dataset
from pgmkit.data.table import Codes, Reals
from pgmkit.data.units import Units, weighted_part
from pgmkit.formats.json_tractable import Member
from pgmkit.learning.tractable.problem import Problem
from pgmkit.parallel import Poll

# Each is a first coefficient of the shrinkage, the log-odds in favour of a leaf's own frequencies.
# The first is used if there are no validation rows.
_INTERCEPTS = (0.0, -2.5, -1.2, 1.0, 2.0, 3.0, 4.0)
# Longer tables are subsampled, afresh for each submixture. These bound its time and memory.
_MAX_TRAINING_ROWS, _MAX_VALIDATION_ROWS, _MAX_CELLS = 100_000, 10_000, 20_000_000
_MAX_CLUSTERS_RESAMPLED = 4  # smaller clusters differ enough from one submixture to the next


class Recipe(NamedTuple):
    """How a submixture is made. cpp/learn/tractable/submixture.hpp explains the fields."""

    clusters: int
    split_penalty: float
    edge_penalty: float
    overlap: float


class Run(NamedTuple):
    """Names one submixture."""

    recipe: Recipe
    number: int


class Submixture(NamedTuple):
    members: Sequence[Sequence[Member]]
    """By shrinkage. The weights of each list sum to one."""
    logs: Reals
    """The log-likelihood by shrinkage and validation row."""


class Rows(NamedTuple):
    columns: list[Codes]
    weights: Reals

    @classmethod
    def of(cls, dataset: Dataset, names: Sequence[str]) -> Self:
        weights = dataset._row_weights
        return cls([dataset.codes(name) for name in names], weights)


def merged(dataset: Dataset) -> Dataset:
    """Equal rows as one, which saves work and makes the order of the rows play no part."""
    weights = dataset.weights
    has_several = len(dataset) > 1 if weights is None else np.count_nonzero(weights) > 1
    return Units.of(dataset, "row").merged().dataset if has_several else dataset


def subsampled_weights(weights: Reals, most: int, random: np.random.Generator) -> Reals:
    """Systematic sampling, in proportion to the weights, of at most so many rows."""
    if len(weights) <= most:
        return weights
    step = weights.sum() / most
    drawn: Reals = np.diff(np.floor(weights.cumsum() / step + random.random()), prepend=0)
    return drawn * min(step, 1)


def scored_rows(validation: Dataset, seed: int) -> Dataset:
    rows = merged(validation)
    weights = Rows.of(rows, ()).weights
    random = np.random.default_rng(seed)
    return weighted_part(rows, subsampled_weights(weights, _MAX_VALIDATION_ROWS, random))


@dataclass(frozen=True)
class Grower:
    """All that a worker needs."""

    sizes: Sequence[int]
    training: Rows
    validation: Rows
    refits: bool
    allowed: NDArray[np.bool_] | None
    budget: int
    context: Context

    @classmethod
    def of(cls, problem: Problem, validation: Dataset | None, context: Context) -> Self:
        training = Rows.of(merged(problem.training), problem.names)
        if validation is None:
            scored = Rows([column[:0] for column in training.columns], np.zeros(0))
        else:
            scored = Rows.of(validation, problem.names)
        alone = Context(1, context.memory_limit, context.seed)
        return cls(
            problem.sizes,
            training,
            scored,
            problem.holds_out,
            problem.allowed,
            problem.budget,
            alone,
        )

    @property
    def max_rows(self) -> int:
        return min(_MAX_TRAINING_ROWS, _MAX_CELLS // len(self.sizes))

    def grow(self, run: Run, poll: Poll) -> Submixture:
        recipe, number = run
        clusters, is_overlapping = recipe.clusters, int(recipe.overlap > 0)
        random = np.random.default_rng([self.context.seed, clusters, is_overlapping, number])
        weights = subsampled_weights(self.training.weights, self.max_rows, random)
        rows = np.flatnonzero(weights)
        pairs = zip(self.training.columns, self.validation.columns, strict=True)
        grown, logs = native.submixture(
            self.sizes,
            [np.concatenate([training[rows], validation]) for training, validation in pairs],
            np.concatenate([weights[rows], self.validation.weights]),
            len(rows),
            self.refits,
            self.allowed,
            self.budget,
            _INTERCEPTS,
            (*recipe, clusters <= _MAX_CLUSTERS_RESAMPLED),
            chosen_kernels(),
            int(random.integers(2**63)),
            self.context.part(None, poll),
        )
        members = [
            [
                Member(variables, tests.reshape(-1, 2), probabilities[shrinkage], size, weight)
                for variables, tests, probabilities, size, weight in grown
            ]
            for shrinkage in range(len(_INTERCEPTS))
        ]
        return Submixture(members, logs.reshape(len(_INTERCEPTS), len(self.validation.weights)))


def grow_one(job: tuple[Grower, Sequence[Run]], item: int, poll: Poll) -> Submixture:
    grower, runs = job
    return grower.grow(runs[item], poll)
