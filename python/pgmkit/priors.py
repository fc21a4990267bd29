"""Dirichlet priors over a node's table. `fit` adds their pseudo-counts to the data's counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from pgmkit import _core
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import real_number
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.options.prior_network import Family, Network, checked_network

__all__ = ["BDe", "BDeu", "Dirichlet", "Hierarchical", "Prior", "Shrinkage"]

_MAX_PSEUDO_COUNT = 1e100  # far from overflow, however many cells are summed


@dataclass(frozen=True)
class Prior(ABC):
    """The base class of the Dirichlet priors that `fit` and `learn` take.

    A prior applies to each row of each conditional probability table.

    Examples:
        >>> import pgmkit as pk
        >>> isinstance(pk.priors.BDeu(), pk.priors.Prior)
        True
    """

    _is_estimated: ClassVar[bool] = False  # from the counts, so that a table must record it

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.type is not float:
                continue
            rows = real_number(field.name, getattr(self, field.name))
            if rows > _MAX_PSEUDO_COUNT:
                raise OptionError(f"{field.name} must be at most {_MAX_PSEUDO_COUNT}; got {rows}")
            object.__setattr__(self, field.name, rows)

    @abstractmethod
    def _pseudo_counts(self, family: Family) -> Reals:
        """Of each cell of a table, given the states of its parents and then of its node."""

    def _for_counts(
        self, families: Sequence[Family], counts: Sequence[Reals], context: Context
    ) -> Iterable[Reals]:
        """The pseudo-counts of tables that have these counts."""
        return map(self._pseudo_counts, families)

    def _prepared(self, data: Dataset, names: Iterable[str]) -> Dataset:
        """The data from which to fit the nodes `names`."""
        return data


@dataclass(frozen=True)
class Hierarchical(Prior):
    """The default prior, which shrinks each table towards the one without its weakest parent.

    That smaller table is shrunk in the same way, and so on down to the uniform distribution (MacKay
    & Peto 1995; Petitjean et al. 2018). The amount of shrinkage is estimated from the data for each
    level of each table.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> pk.fit(dag, data, prior=pk.priors.Hierarchical()).table("b").round(1).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
    """

    _is_estimated = True

    def _pseudo_counts(self, family: Family) -> Reals:
        nothing = np.zeros(tuple(map(len, family.values())))
        [before_data] = self._for_counts([family], [nothing], Context())
        return before_data

    def _for_counts(
        self, families: Sequence[Family], counts: Sequence[Reals], context: Context
    ) -> Iterable[Reals]:
        return _core.model.hierarchical_pseudo_counts(counts, context)


@dataclass(frozen=True)
@documented
class BDeu(Prior):
    """The prior that spreads `ess` pseudo-counts evenly over each table (Buntine 1991).

    Equivalent graphs that are fitted with it have the same joint distribution.

    Args:
        {ess}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> pk.fit(dag, data, prior=pk.priors.BDeu(ess=100)).table("b").round(2).tolist()
        [[0.75, 0.25], [0.25, 0.75]]
    """

    ess: float = 1.0

    def _pseudo_counts(self, family: Family) -> Reals:
        shape = tuple(map(len, family.values()))
        return np.full(shape, self.ess / math.prod(shape))


@dataclass(frozen=True)
class Dirichlet(Prior):
    """The prior that adds the same pseudo-count to every cell of every table.

    Args:
        pseudo_count: A positive number. 1 gives Laplace's rule, and 0.5 gives the Jeffreys prior.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> pk.fit(dag, data, prior=pk.priors.Dirichlet(1)).table("b").round(2).tolist()
        [[0.98, 0.02], [0.02, 0.98]]
    """

    pseudo_count: float = 1.0

    def _pseudo_counts(self, family: Family) -> Reals:
        return np.full(tuple(map(len, family.values())), self.pseudo_count)


@dataclass(frozen=True)
@documented
class BDe(Prior):
    """The prior that spreads `ess` pseudo-counts as a prior network does (Heckerman et al. 1995).

    Args:
        network: The prior network, which may have any graph but must consist of conditional
            probability tables. Without one, this is BDeu. A node without a column is summed out,
            and a column without a node is uniform and independent in the prior, with a warning. A
            state that the network lacks or rules out gets no pseudo-count, also with a warning.
        {ess}

    Examples:
        >>> import pgmkit as pk
        >>> prior = pk.priors.BDe(pk.examples.asia(), ess=10)
        >>> net = pk.fit(pk.DAG(["lung"]), {"lung": ["yes", "no"] * 5}, prior=prior)
        >>> round(net.query("lung")["yes"], 2)
        0.28
    """

    network: Network | None = None
    ess: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "network", checked_network(self.network))

    def _pseudo_counts(self, family: Family) -> Reals:
        if self.network is None:
            return BDeu(self.ess)._pseudo_counts(family)
        return self.ess * self.network._as_prior().joint(family)

    def _prepared(self, data: Dataset, names: Iterable[str]) -> Dataset:
        if self.network is None:
            return data
        network = self.network._as_prior()
        network.warn_of_mismatches(data, names)
        return network.with_its_states(data, set(names))


@dataclass(frozen=True)
class Shrinkage(Prior):
    """The default prior for decision trees, which shrinks each branch towards the one above it.

    Each branch gets `ess` pseudo-counts, in proportion to the estimate at the split above it. The
    root gets one pseudo-count, which is spread evenly.

    Args:
        ess: The pseudo-counts of each branch. A larger number gives more shrinkage.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> net = pk.fit(dag, data, local_model="tree", prior=pk.priors.Shrinkage(ess=5))
        >>> net.table("b").round(2).tolist()
        [[0.95, 0.05], [0.05, 0.95]]
    """

    ess: float = 10.0

    def _pseudo_counts(self, family: Family) -> Reals:
        raise OptionError(
            "Shrinkage is a prior for trees: fit with local_model='tree', or leave prior out"
        )


BY_NAME: dict[str, type[Prior]] = {
    "hierarchical": Hierarchical,
    "bdeu": BDeu,
    "dirichlet": Dirichlet,
    "bde": BDe,
    "shrinkage": Shrinkage,
}
