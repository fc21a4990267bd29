"""Credible intervals for the cells of a table, an answer or an effect."""

import itertools
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import aligned, listing
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.inference.ranges import state_index
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_MAX_SHOWN = 40


class Interval(NamedTuple):
    mean: float
    sd: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False, repr=False)
class CredibleIntervals(Drawable):
    """Posterior means and standard deviations, with central credible intervals.

    The arrays have an axis for each of `names`. `intervals["yes"]`, or `intervals["yes", "no"]`
    for two axes, gives one cell's `mean`, `sd`, `lower` and `upper`.

    Attributes:
        title: What they are intervals for.
        names: The nodes, one for each axis.
        states: The states of each.
        mean: The posterior means.
        sd: The posterior standard deviations.
        lower: The lower ends of the intervals.
        upper: Their upper ends.
        level: The posterior probability of each interval.
        method: How the posterior was found: "dirichlet", "gibbs" or "laplace".
        converged: Whether that method converged.
        draws: The posterior draws behind the figures, along the first axis. It is None if the
            figures are exact.

    Examples:
        >>> import pgmkit as pk
        >>> coin = pk.fit(pk.DAG(["side"]), {"side": ["heads"] * 30 + ["tails"] * 10})
        >>> intervals = coin.parameter_posterior().table("side")
        >>> intervals.mean.round(2).tolist(), intervals.exact
        ([0.73, 0.27], True)
    """

    title: str
    names: tuple[str, ...]
    states: tuple[tuple[State, ...], ...]
    mean: Reals
    sd: Reals
    lower: Reals
    upper: Reals
    level: float
    method: str
    converged: bool
    draws: Reals | None

    def __post_init__(self) -> None:
        for array in (self.mean, self.sd, self.lower, self.upper, self.draws):
            if array is not None:
                array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def exact(self) -> bool:
        """Whether the figures were computed, not estimated from draws."""
        return self.draws is None

    def __getitem__(self, state: Any) -> Interval:
        labels = state if isinstance(state, tuple) else (state,)
        if len(labels) != len(self.names):
            raise OptionError(f"give one state for each of {listing(self.names)}; got {state!r}")
        cell = tuple(map(state_index, self.names, self.states, labels))
        return Interval(*(float(array[cell]) for array in self._arrays()))

    def __repr__(self) -> str:
        return "\n".join([self.title, *aligned(self._grid()), self._footer()])

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot import estimates

        labels = (", ".join(map(str, cell)) for cell in itertools.product(*self.states))
        rows = zip(labels, self.mean.flat, self.lower.flat, self.upper.flat, strict=True)
        notes = [f"The rows are the states of {', '.join(self.names)}.", self._source()]
        title = checked_title(title, self.title)
        return estimates.intervals(rows, self.mean.size, "posterior mean", 0, title, notes)

    def _arrays(self) -> tuple[Reals, ...]:
        return self.mean, self.sd, self.lower, self.upper

    def _grid(self) -> list[list[str]]:
        labels = itertools.islice(itertools.product(*self.states), _MAX_SHOWN)
        return [[*self.names, *Interval._fields]] + [
            [*map(str, label), *(f"{array.flat[cell]:.4g}" for array in self._arrays())]
            for cell, label in enumerate(labels)
        ]

    def _footer(self) -> str:
        hidden = self.mean.size - _MAX_SHOWN
        return (f"  and {hidden:,} more\n" if hidden > 0 else "") + self._source()

    def _source(self) -> str:
        source = "exact" if self.draws is None else f"from {len(self.draws):,} draws"
        caution = "" if self.converged else " It did not converge: do not rely on it."
        return f"{100 * self.level:g}% credible intervals, {source}, by {self.method}.{caution}"
