"""Each variable's scored parent sets, as flat arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

ScoredSets = dict[tuple[str, ...], float]


@dataclass(frozen=True, eq=False)
class ParentLists:
    """The arrays take the children, and number the parents, in sorted order of name."""

    names: tuple[str, ...]
    counts: NDArray[Any]  # of each child's sets
    scores: NDArray[Any]  # of each set; a child's best comes first
    sizes: NDArray[Any]  # of each set
    parents: NDArray[Any]  # of all the sets, one after another

    @classmethod
    def from_sets(cls, sets: Mapping[str, ScoredSets]) -> Self:
        index = {name: position for position, name in enumerate(sorted(sets))}
        ranked = [
            entry
            for name in index
            for entry in sorted(
                sets[name].items(), key=lambda item: (-item[1], len(item[0]), item[0])
            )
        ]
        return cls(
            tuple(sets),
            np.array([len(sets[name]) for name in index], np.int64),
            np.array([score for _, score in ranked], np.float64),
            np.array([len(parents) for parents, _ in ranked], np.uint32),
            np.array([index[name] for parents, _ in ranked for name in parents], np.uint32),
        )

    def of(self, child: str) -> ScoredSets:
        in_order = sorted(self.names)
        position = in_order.index(child)
        first, end = self.counts[:position].sum(), self.counts[: position + 1].sum()
        sizes, skipped = self.sizes[first:end], self.sizes[:first].sum()
        members = np.array(in_order, object)[self.parents[skipped : skipped + sizes.sum()]].tolist()
        stops = sizes.cumsum().tolist()
        sets = (tuple(members[start:stop]) for start, stop in zip([0, *stops], stops, strict=False))
        return dict(zip(sets, self.scores[first:end].tolist(), strict=True))


def add_set(
    sets: Mapping[str, ScoredSets], child: str, parents: list[str], score: float
) -> str | None:
    """Add a set that was read from a file, or return what is wrong with it."""
    key = tuple(sorted(parents))
    if not abs(score) < 1e150:
        return f"the score {score} is not a number between -1e150 and 1e150"
    if len({child, *parents}) <= len(parents):
        return f"a parent of {child!r} is repeated, or is that variable itself"
    if key in sets[child]:
        return f"{child!r} has the parent set {list(key)} twice"
    sets[child][key] = score
    return None
