"""Sampled graphs, as arrays."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context
from pgmkit.base.sharing import cached_property
from pgmkit.graph import DAG

Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Draws:
    """The graphs repeat the same few families, so those are numbered and stored once."""

    names: tuple[str, ...]  # in the order of the nodes' numbers
    choices: Integers  # [draw, child]: the number of a family
    sizes: Integers  # of each family's parent set
    parents: Integers  # of all the families, one after another

    @classmethod
    def from_core(cls, names: Sequence[str], arrays: tuple[Integers, Integers, Integers]) -> Self:
        choices, sizes, parents = arrays
        return cls(tuple(names), choices.reshape(-1, len(names)), sizes, parents)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        offsets = np.cumsum([0, *(len(part.sizes) for part in parts)]).tolist()
        return cls(
            parts[0].names,
            np.concatenate([part.choices + at for part, at in zip(parts, offsets, strict=False)]),
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.parents for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.choices)

    def take(self, positions: Integers | slice) -> Self:
        return replace(self, choices=self.choices[positions])

    def spaced(self, count: int) -> Self:
        """At most `count` of the graphs, as far apart as can be."""
        return self if count >= len(self) else self.take(np.arange(count) * len(self) // count)

    def dags(self, nodes: Sequence[str], context: Context) -> list[DAG]:
        distinct, numbers = np.unique(self.choices, axis=0, return_inverse=True)
        draws, parents, children = replace(self, choices=distinct).arcs()
        names = np.array(self.names, object)
        arcs = list(zip(names[parents], names[children], strict=True))
        ends = np.searchsorted(draws, np.arange(len(distinct) + 1)).tolist()
        dags = []
        for start, end in itertools.pairwise(ends):
            context.check(0)
            dags.append(DAG(nodes, arcs[start:end]))
        return [dags[number] for number in numbers.ravel().tolist()]

    def arcs(self) -> tuple[Integers, Integers, Integers]:
        """The draw, parent and child of every arc, in the order of the draws."""
        families = self.choices.ravel()
        sizes = self.sizes[families].astype(np.int64)
        draws, children = np.divmod(np.repeat(np.arange(len(families)), sizes), len(self.names))
        places = np.repeat(self._ends[families] - sizes.cumsum(), sizes) + np.arange(len(draws))
        return draws, self.parents[places], children

    def count_arcs(self, batch_of_draw: Integers) -> tuple[Integers, NDArray[np.float64]]:
        """The arcs, as parent * nodes + child, and how many graphs of each batch have them."""
        nodes, families = len(self.names), len(self.sizes)
        children = np.zeros(families, np.int64)
        children[self.choices] = np.arange(nodes)
        codes = self.parents.astype(np.int64) * nodes + np.repeat(children, self.sizes)
        arcs, arc_of_member = np.unique(codes, return_inverse=True)
        counts = np.empty((batch_of_draw.max() + 1, len(arcs)))
        for batch, row in enumerate(counts):
            uses = np.bincount(self.choices[batch_of_draw == batch].ravel(), minlength=families)
            row[:] = np.bincount(arc_of_member, np.repeat(uses, self.sizes), len(arcs))
        return arcs, counts

    def have_path(self, start: str, end: str) -> NDArray[np.bool_]:
        """For each graph, whether a directed path of at least one arc joins the two."""
        draws, parents, children = self.arcs()
        reached = np.zeros(self.choices.shape, bool)
        leaving = parents == self.names.index(start)
        while leaving.any():
            reached[draws[leaving], children[leaving]] = True
            draws, parents, children = draws[~leaving], parents[~leaving], children[~leaving]
            leaving = reached[draws, parents]
        return reached[:, self.names.index(end)]

    @cached_property
    def _ends(self) -> Integers:
        return self.sizes.cumsum(dtype=np.int64)
