"""A distribution over categorical variables as weighted conjunctions, in flat arrays."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import markov_inference
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.sharing import cached_property
from pgmkit.data.table import Reals

Indices = NDArray[np.int64]

MAX_WEIGHT = 10_000  # far beyond the log of any double


@dataclass(frozen=True, eq=False)
class FeatureArrays:
    """Feature f has the literals from `starts[f]` up to `starts[f + 1]`, and at least one.

    A literal is a variable and one of its states. Within a feature they rise by variable and then
    by state. Those of one variable are alternatives, and together make a condition. A row's
    log-probability is, but for a constant, the total weight of the features whose conditions it
    all meets. A weight of -inf rules those rows out.
    """

    starts: Indices
    variables: NDArray[np.int32]
    states: NDArray[np.int32]
    weights: Reals

    def __post_init__(self) -> None:
        types = {"starts": np.int64, "variables": np.int32, "states": np.int32, "weights": float}
        for name, kind in types.items():
            array = np.array(getattr(self, name), dtype=kind)
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def of(
        cls, literals: Iterable[Iterable[tuple[int, int]]], weights: Sequence[float] | Reals
    ) -> "FeatureArrays":
        """From each feature's (variable, state) pairs, in any order."""
        listed = [sorted(set(pairs)) for pairs in literals]
        flat = np.array(list(itertools.chain.from_iterable(listed)), np.int32).reshape(-1, 2)
        starts = np.cumsum([0, *map(len, listed)])
        return cls(starts, flat[:, 0], flat[:, 1], np.asarray(weights))

    @classmethod
    def joined(cls, parts: Sequence["FeatureArrays"]) -> "FeatureArrays":
        parts = parts or [cls.of([], [])]
        return cls(
            np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum(),
            np.concatenate([part.variables for part in parts]),
            np.concatenate([part.states for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.starts, self.variables, self.states, self.weights)

    @cached_property
    def owners(self) -> Indices:
        """Each literal's feature."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def listed(self) -> Iterator[tuple[dict[int, list[int]], float]]:
        """Each feature's states by variable, and its weight."""
        literals = zip(self.variables.tolist(), self.states.tolist(), strict=True)
        for length, weight in zip(
            np.diff(self.starts).tolist(), self.weights.tolist(), strict=True
        ):
            conditions: dict[int, list[int]] = {}
            for variable, state in itertools.islice(literals, length):
                conditions.setdefault(variable, []).append(state)
            yield conditions, weight

    def with_weights(self, weights: Reals) -> "FeatureArrays":
        return FeatureArrays(self.starts, self.variables, self.states, weights)

    def take(self, chosen: NDArray[np.bool_]) -> "FeatureArrays":
        kept = chosen[self.owners]
        starts = np.concatenate([[0], np.diff(self.starts)[chosen]]).cumsum()
        return FeatureArrays(starts, self.variables[kept], self.states[kept], self.weights[chosen])

    def edges(self, variable_count: int) -> Indices:
        """The pairs of variables that share a feature of non-zero weight, as rising rows."""
        import scipy.sparse

        active = self.take(self.weights != 0)
        members = scipy.sparse.csr_array(
            (np.ones(len(active.variables), bool), active.variables, active.starts),
            shape=(len(active), variable_count),
        )
        shared = scipy.sparse.triu(members.T @ members, k=1, format="csr").sorted_indices().tocoo()
        return np.column_stack([shared.row, shared.col]).astype(np.int64)

    def touching(self, variable: int) -> "FeatureArrays":
        chosen = np.zeros(len(self), bool)
        chosen[self.owners[self.variables == variable]] = True
        return self.take(chosen)

    @classmethod
    def of_table(cls, scope: Sequence[int], table: Reals) -> "FeatureArrays":
        """A feature for each cell that is not one. The table has an axis for each variable."""
        order = np.argsort(scope)
        cells = table.transpose(order)
        codes = np.argwhere(cells != 1)
        with np.errstate(divide="ignore"):
            weights = np.log(cells[cells != 1])
        variables = np.tile(np.sort(scope), len(codes)).astype(np.int32)
        starts = np.arange(len(codes) + 1) * len(scope)
        return cls(starts, variables, codes.ravel().astype(np.int32), weights)

    def compile(self, sizes: Sequence[int]) -> markov_inference.MarkovNetwork:
        arrays = self.starts, self.variables, self.states, self.weights
        return markov_inference.MarkovNetwork(sizes, *arrays, chosen_kernels())
