"""The sufficient statistics of a normal regression, in a form that loses no precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgmkit.data.table import Reals


@dataclass(frozen=True, eq=False)
class Moments:
    """Of a regression's terms, less the intercept, and then its child."""

    size: float
    means: Reals
    root: Reals
    """A row for each mean. `root @ root.T` is the sum of products about the means."""

    def __post_init__(self) -> None:
        self.means.setflags(write=False)
        self.root.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.size, self.means, self.root)

    @classmethod
    def of(cls, columns: Reals, weights: Reals | None) -> "Moments":
        """`columns` has a row for each variable, and becomes the root."""
        size = columns.shape[1] if weights is None else weights.sum()
        # Centring twice leaves a constant at exactly zero, and a large offset without rounding.
        means = columns[:, 0].copy()
        columns -= means[:, None]
        shift = (columns.sum(axis=1) if weights is None else columns @ weights) / size
        columns -= shift[:, None]
        if weights is not None:
            columns *= np.sqrt(weights)
        return cls(float(size), means + shift, columns)

    @classmethod
    def pooled(cls, parts: Sequence["Moments"]) -> "Moments":
        """Of all their rows together."""
        sizes = np.array([part.size for part in parts])
        between = cls.of(np.stack([part.means for part in parts], axis=1), sizes)
        return cls(between.size, between.means, np.hstack([between.root, *(p.root for p in parts)]))

    def with_states(self, first: int, positions: Sequence[int], states: int) -> "Moments":
        """With more states for the parent whose terms start at `first`, its old at `positions`."""
        end = first + len(positions) - 1
        both = np.column_stack([self.means, self.root])
        terms = np.zeros((states, both.shape[1]))
        terms[positions[1:]] = both[first:end]
        # The old baseline had no term, and now may need one.
        if (share := 1 - self.means[first:end].sum()) > 1e-13:
            terms[positions[0]] = -both[first:end].sum(axis=0)
            terms[positions[0], 0] = share
        both = np.vstack([both[:first], terms[1:], both[end:]])
        return Moments(self.size, both[:, 0].copy(), both[:, 1:].copy())
