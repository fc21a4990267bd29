"""A distribution over categorical variables as a product of tables, for the engines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pgmkit._core import exact as native
from pgmkit.base.sharing import cached_property
from pgmkit.data.table import Reals


@dataclass(frozen=True, eq=False)
class Factors:
    """If directed, table k is the distribution of variable k, its last axis, given earlier ones."""

    sizes: Sequence[int]  # each variable's number of states
    scopes: Sequence[Sequence[int]]
    tables: Sequence[Reals]  # with an axis for each variable of the scope
    is_directed: bool

    @cached_property
    def graph(self) -> native.FactorGraph:
        return native.FactorGraph(self.sizes, self.scopes, self.tables, self.is_directed)

    def intervened(self, do: Mapping[int, int]) -> "Factors":
        """Graph surgery: these variables lose their parents, and are certain of their states."""
        if not do:
            return self
        scopes, tables = list(self.scopes), list(self.tables)
        for variable, state in do.items():
            scopes[variable] = [variable]
            tables[variable] = (np.arange(self.sizes[variable]) == state).astype(np.float64)
        return Factors(self.sizes, scopes, tables, self.is_directed)
