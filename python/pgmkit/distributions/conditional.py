"""What a network needs from each of its nodes, whatever kind of distribution that is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pgmkit import _core
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import TooLarge
from pgmkit.data import State
from pgmkit.data.export import optional_library
from pgmkit.data.table import Reals
from pgmkit.options.prior_network import Family, PriorNetwork
from pgmkit.plot import Drawable

if TYPE_CHECKING:
    from pgmkit.distributions.coefficients import Coefficients
    from pgmkit.distributions.noisy_max import Chain
    from pgmkit.distributions.regression import Regression
    from pgmkit.distributions.table import Table

MAX_PARENTS = 31  # of a table, as an array has at most 32 axes in NumPy 1
_MAX_CELLS_IN_FRAME = 2**24


class LinearGaussian(NamedTuple):
    """A normal distribution of one variance, whose mean is linear in the terms."""

    coefficients: Reals  # the intercept first
    sd: float
    group_sd: float
    group_offsets: list[float]


@dataclass(frozen=True, eq=False, repr=False)
class Conditional(Drawable, ABC):
    """The distribution of one variable, given its parents.

    Code outside this folder asks a node what it can do, and not what class it has. The defaults
    suit a node that can only be sampled and evaluated. `kinds.py` says how each kind is made.
    """

    name: str
    states: tuple[State, ...]  # empty for a number
    parents: tuple[str, ...]  # sorted by name
    parent_states: tuple[tuple[State, ...], ...]

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray):
                # An array over bytes can never be made writable again, nor go stale.
                frozen = np.frombuffer(array.tobytes(), dtype=array.dtype).reshape(array.shape)
                object.__setattr__(self, name, frozen)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    @abstractmethod
    def kind(self) -> str:
        """The form of the distribution, by the name that it has in a model file."""

    @property
    def type(self) -> str:
        """The type of the variable's column."""
        return "categorical" if self.states else "continuous"

    @property
    def is_whole(self) -> bool:
        """Whether its values are numbers, and all whole."""
        return self.type == "count"

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """The number of free parameters."""

    @property
    @abstractmethod
    def is_fitted(self) -> bool:
        """Whether it was estimated from data, rather than stated."""

    @abstractmethod
    def _compile(self) -> _core.model.Conditional:
        """The native form, which samples and scores blocks of rows."""

    @abstractmethod
    def _fields(self, networks: Sequence[PriorNetwork]) -> dict[str, object]:
        """What a model file holds beside the name, kind, states and parents.

        `networks` lists the `_prior_network` of the nodes, which the file holds once each.
        """

    @abstractmethod
    def describe(self, max_rows: int | None = None) -> str:
        """The distribution as text, for people."""

    @documented
    def to_pandas(self) -> Any:
        """The node's table with labels, or the coefficients of a regression.

        Returns:
            A pandas frame. A table has a column for each state and a level of the index for each
            parent, and `with_table` takes it back.

        Raises:
            {extra.ImportError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> float(pk.examples.asia().node("lung").to_pandas().loc["no", "yes"])
            0.01
        """
        if not self._is_discrete:
            return self._coefficients().to_pandas()
        if self._cells_as_table > _MAX_CELLS_IN_FRAME:
            raise TooLarge(
                f"The table of {self.name!r}, with its {len(self.parents)} parents, passes the "
                f"limit of {_MAX_CELLS_IN_FRAME:,} cells in a frame. Print the node instead."
            )
        pandas, index = optional_library("pandas"), None
        if self.parents:
            index = pandas.MultiIndex.from_product(self.parent_states, names=self.parents)
            index = index.get_level_values(0) if len(self.parents) == 1 else index
        rows = self._cpt().reshape(-1, len(self.states))
        return pandas.DataFrame(rows, index, pandas.Index(self.states, name=self.name), copy=True)

    def __repr__(self) -> str:
        return self.describe(max_rows=30)

    def _heading(self) -> str:
        return f"{self.name} | {', '.join(self.parents)}" if self.parents else self.name

    @property
    def _family(self) -> Family:
        """The states of each parent, and then the node's own."""
        names, states = (*self.parents, self.name), (*self.parent_states, self.states)
        return dict(zip(names, states, strict=True))

    @property
    def _form(self) -> str:
        """A few words for the network's summary. A plain table needs none."""
        return self.kind.replace("_", " ")

    def _summary(self) -> tuple[str, Any]:
        """For `pgmkit show --json`: the section that lists the node, and its plain values."""
        if self._has_coefficients:
            rows = [row._asdict() for row in self._coefficients()]
            return "regressions", {"kind": self.kind, "coefficients": rows}
        return "others", {"kind": self.kind, "text": self.describe()}

    @property
    def _effective_parameters(self) -> float:
        """What Akaike's criterion charges."""
        return self.parameter_count

    @property
    def _sample_size(self) -> float | None:
        """The weight of the rows that it was fitted to, if that is known."""
        return getattr(self, "sample_size", None)

    @property
    def _has_groups(self) -> bool:
        """Whether it has an offset for each group of rows."""
        return False

    @property
    def _prior_network(self) -> PriorNetwork | None:
        return None

    def _without_idle_parents(self, kept: Collection[str]) -> Self:
        """The same distribution, given only the parents that it depends on and those `kept`."""
        return self

    # Nodes that can be written out as tables, and so take part in exact inference.

    @property
    def _is_discrete(self) -> bool:
        """Whether the whole family is categorical and the node has a `_cpt`."""
        return False

    def _cpt(self) -> Reals:
        """With an axis for each parent, then the node's. Use `as_tables`, which checks the size."""
        raise NotImplementedError

    @property
    def _cells_as_table(self) -> float:
        """How many cells `_cpt` must allocate; infinite with too many parents."""
        if len(self.parents) > MAX_PARENTS:
            return math.inf
        return math.prod(map(len, self.parent_states)) * len(self.states)

    def _free_entries(self) -> "Conditional":
        """The node whose table holds its free probabilities: itself, unless they are fewer."""
        return self

    def _chain(self, stem: str) -> "Chain | None":
        """Small tables that stand for the node, if it has such. New names begin with `stem`."""
        return None

    def _factor(self) -> Any:
        """What variable elimination multiplies: the table, or a native node."""
        return self._cpt()

    def _leaves(self) -> tuple[NDArray[np.int32], Reals]:
        """For a circuit: a tree's tests and leaves, or no tests and a table's rows."""
        return np.empty(0, np.int32), self._cpt().reshape(-1, len(self.states))

    @property
    def _cells_as_factor(self) -> float:
        """How many cells `_factor` and `_leaves` must allocate."""
        return self._cells_as_table

    @property
    def _has_zeros(self) -> bool:
        """Whether some value of a categorical node is impossible, given some of the parents."""
        return False

    def _table_for_posterior(self) -> "Table | None":
        """None if a posterior over the parameters leaves this node out."""
        return None

    # Nodes with coefficients.

    @property
    def _has_coefficients(self) -> bool:
        return False

    def _coefficients(self, level: float = 0.95) -> "Coefficients":
        """With central credible intervals of this probability."""
        raise NotImplementedError

    @property
    def _linear_gaussian(self) -> LinearGaussian | None:
        """A network whose nodes all have one is queried in closed form."""
        return None

    @property
    def _normal_parts(self) -> Sequence["Conditional"]:
        """The linear Gaussian nodes that it is, or among which its discrete parents choose."""
        return () if self._linear_gaussian is None else (self,)

    def _map_regressions(self, change: Callable[["Regression"], "Regression"]) -> "Conditional":
        """With each `Regression` that it is, or is made of, changed. Itself, if none changes."""
        return self

    # What EM asks.

    def _log_prior(self) -> float:
        """The prior's term in the objective that the fit maximises, up to a constant."""
        return 0.0

    def _without_zeros(self, pseudo_count: float) -> Self:
        """A fit by maximum likelihood, smoothed so that the next draws rule nothing out."""
        return self

    def _widened(self, share: float) -> "Conditional":
        """With the standard errors that this share of its rows would give."""
        return self._map_regressions(lambda part: part._widened(share))

    def _in_place_of(self, refit: Self) -> Self | None:
        """The node with the refit's states, if a refit to its draws may be worse than it is."""
        return None
