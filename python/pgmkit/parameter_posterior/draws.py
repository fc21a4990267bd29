"""What a posterior over a network's tables needs from the method behind it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pgmkit.data.table import Reals

_ENOUGH_DRAWS = 100  # effective ones, for the ends of an interval to mean something


class Spread(NamedTuple):
    """Posterior means and standard deviations, and the ends of central credible intervals."""

    mean: Reals
    sd: Reals
    lower: Reals
    upper: Reals

    @classmethod
    def of(cls, draws: Reals, level: float) -> "Spread":
        """The first axis is the draw."""
        ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
        return cls(draws.mean(axis=0), draws.std(axis=0), ends[0], ends[1])


class TableDraws(ABC):
    """`count` joint draws of all the tables. It never changes, and can be pickled."""

    method: str
    count: int
    exact: bool = False
    """Whether the draws are independent ones from the true posterior."""
    converged: bool = True
    remarks: tuple[str, ...] = ()
    """Sentences for the summary."""

    @abstractmethod
    def blocks(self, name: str, size: int) -> Iterator[Reals]:
        """A node's draws, `size` at a time. The axes are the draw, then those of its table.

        Draw k is the same in every call, whatever `size` is, and goes with draw k of other nodes.
        """

    def exact_spread(self, name: str, level: float) -> Spread | None:
        """Of a table's entries, if it is known without draws."""
        return None


class KeptDraws(TableDraws):
    """Draws that a sampler has made."""

    def __init__(self, method: str, tables: Mapping[str, Reals], effective_samples: float) -> None:
        self.method, self._tables = method, tables
        self.count = len(next(iter(tables.values())))
        self.converged = effective_samples >= min(_ENOUGH_DRAWS, self.count / 10)
        if effective_samples < self.count:
            self.remarks = (
                f"For the slowest entry, the {self.count:,} draws are worth "
                f"{effective_samples:,.0f} independent ones",
            )

    def blocks(self, name: str, size: int) -> Iterator[Reals]:
        return (self._tables[name][first : first + size] for first in range(0, self.count, size))
