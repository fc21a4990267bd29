"""What a query returns."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from pgmkit._core.approximate import mixture_probability, mixture_quantiles
from pgmkit.base.errors import OptionError
from pgmkit.base.wording import aligned, listing
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.inference.ranges import Between, Scale, checked_levels, state_array, state_index
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_MAX_SHOWN = 40


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Drawable):
    """The distribution of a query's targets.

    `answer["yes"]`, or `answer["yes", "no"]` for two targets, is a probability. `values` holds all
    the probabilities, with an axis for each target. A continuous or count target has a `mean` and
    an `sd` instead, and a target whose states are numbers has both kinds. `quantile` and
    `probability` apply to any numeric or ordinal target.

    Attributes:
        targets: The nodes that were asked about.
        states: Each target's states; empty for a number.
        values: The probabilities in the order of the states; for a number, its mean and sd.
        method: The name of the method that gave it.
        exact: Whether the answer is exact rather than approximate.
        standard_error: The sampling error of each value. It is zero if the answer is exact, and
            None if the method gives no estimate of its error.
        converged: False if an iterative method did not converge, or if the chains did not mix.
        samples: The number of draws, if the answer was sampled.
        effective_samples: The effective sample size of those draws.
        covariance: The covariance matrix of several continuous targets.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.examples.asia()
        >>> answer = net.query("lung")
        >>> round(answer["yes"], 3), answer.exact
        (0.055, True)
    """

    targets: tuple[str, ...]
    states: tuple[tuple[State, ...], ...]  # of each target; empty for a number
    values: Reals
    method: str
    exact: bool
    standard_error: Reals | None
    converged: bool = True
    samples: int | None = None
    effective_samples: float | None = None
    covariance: Reals | None = None
    _scales: tuple[Scale, ...] = ()
    _distributions: tuple[Reals, ...] | None = None  # as in `Estimate`

    def __post_init__(self) -> None:
        for array in (self.values, self.standard_error, self.covariance):
            if array is not None:
                array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def mean(self) -> Any:
        """The mean of a target whose values or states are numbers, or an array for several."""
        return self._moment(0)

    @property
    def sd(self) -> Any:
        """The standard deviation, shaped like `mean`."""
        return self._moment(1)

    def quantile(self, q: Any) -> Any:
        """The smallest value or state y for which P(target <= y) is at least `q`.

        Args:
            q: A level between 0 and 1, or a list of them.

        Returns:
            A number or a state. A list of levels gives an array, and several numeric targets add a
            first axis.

        Raises:
            OptionError: If a level is out of range, or the target's states have no order.

        Examples:
            >>> import pgmkit as pk
            >>> normal = pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]])
            >>> round(normal.query("x", given={"y": 2}).quantile(0.5), 3)
            0.5
        """
        levels = checked_levels(q)
        if all(self.states):
            scale = self._lone_scale()
            places = scale.quantiles(self.values, levels.ravel())
            if not levels.ndim:
                return scale.states[places[0]]
            return state_array(scale.states)[places]
        found = np.array(
            [mixture_quantiles(terms, levels.ravel().tolist()) for terms in self._mixtures()]
        )
        is_whole = [scale.is_whole for scale in self._scales]
        found[is_whole] = found[is_whole].round()
        found = found.reshape(self.values.shape[:-1] + levels.shape)
        return found if found.ndim else float(found)

    def probability(self, low: Any = None, high: Any = None) -> float:
        """The probability that the target lies in a range, including both ends.

        Args:
            low: The lower end, or None for no lower end. It is a number, or a state if the target
                is ordinal and its states are text.
            high: The upper end, or None for no upper end.

        Returns:
            P(low <= target <= high).

        Raises:
            OptionError: If there are several targets, or the states have no order.

        Examples:
            >>> import pgmkit as pk
            >>> normal = pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]])
            >>> round(normal.query("x").probability(low=0), 3)
            0.5
        """
        scale, between = self._lone_scale(), Between(low, high)
        if scale.states:
            return min(1.0, float(self.values[scale.states_in(between)].sum()))
        least, most = scale.ends(between)
        margin = 0.5 * scale.is_whole  # a histogram spreads a whole number's mass about it
        [terms] = self._mixtures()
        return 0.0 if least > most else mixture_probability(terms, least - margin, most + margin)

    def __getitem__(self, state: Any) -> float:
        self._require_states()
        cell = state if isinstance(state, tuple) else (state,)
        if len(cell) != len(self.targets):
            raise OptionError(f"give one state for each of {listing(self.targets)}; got {state!r}")
        return float(self.values[tuple(map(state_index, self.targets, self.states, cell))])

    def keys(self) -> Iterator[Any]:
        """The states, or for several targets their tuples.

        Returns:
            An iterator, in the order of `values.flat`.

        Raises:
            OptionError: If a target is a number.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> list(net.query("smoke").keys())
            ['yes', 'no']
        """
        self._require_states()
        return iter(self.states[0]) if len(self.states) == 1 else itertools.product(*self.states)

    __iter__ = keys

    def items(self) -> Iterator[tuple[Any, float]]:
        """Each of `keys` with its probability.

        Returns:
            An iterator over pairs, from which `dict` makes a dict.

        Raises:
            OptionError: If a target is a number.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> {state: round(p, 3) for state, p in net.query("lung").items()}
            {'yes': 0.055, 'no': 0.945}
        """
        return zip(self.keys(), map(float, self.values.flat), strict=True)

    def __repr__(self) -> str:
        lines = aligned(self._grid(), indent="")
        if self._is_score:
            lines.append(f"The mean is {self.mean:.6g}, and the sd {self.sd:.6g}.")
        return "\n".join([*lines, self._footer()])

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot import estimates

        if not all(self.states):
            return estimates.moments(
                self.targets, self.values, checked_title(title), self._caution()
            )
        title = checked_title(title, ", ".join(self.targets))
        errors = self.standard_error
        return estimates.probabilities(self.states, self.values, errors, title, self._caution())

    def _caution(self) -> str:
        return "" if self.exact and self.converged else self._source()

    def _grid(self) -> list[list[str]]:
        labels: Iterator[Sequence[Any]]
        if all(self.states):
            heading, labels = [*self.targets, "probability"], itertools.product(*self.states)
        else:
            heading = ["target", "", "estimate"]
            labels = itertools.product(self.targets, ("mean", "sd"))
        errors = None if self.exact else self.standard_error
        grid = [heading + ["standard error"] * (errors is not None)]
        for cell, label in enumerate(itertools.islice(labels, _MAX_SHOWN)):
            grid.append([*map(str, label), f"{self.values.flat[cell]:.6g}"])
            if errors is not None:
                grid[-1].append(f"{errors.flat[cell]:.2g}")
        return grid

    def _footer(self) -> str:
        hidden = self.values.size - _MAX_SHOWN
        return (f"and {hidden:,} more\n" if hidden > 0 else "") + self._source()

    def _source(self) -> str:
        text = f"{'Exact' if self.exact else 'Approximate'}, by {self.method}"
        if self.samples is not None:
            text += f" from {self.samples:,} samples"
        if self.effective_samples is not None:
            text += f", worth {self.effective_samples:,.0f} independent ones"
        if self.standard_error is None:
            text += ", which gives no estimate of its error"
        return text + ("." if self.converged else ". It did not converge: do not rely on it.")

    def _lone_scale(self) -> Scale:
        if len(self.targets) > 1:
            raise OptionError(f"that needs a query of one target, not of {listing(self.targets)}")
        return self._scales[0]

    def _mixtures(self) -> Sequence[Reals]:
        moments = self.values.reshape(-1, 2)
        return self._distributions or [np.array([[1, mean, mean, sd]]) for mean, sd in moments]

    @property
    def _numbers(self) -> Reals | None:
        """If all the states are numbers, each target's number in each cell of `values.flat`."""
        if not all(self.states) or any(isinstance(s, str) for own in self.states for s in own):
            return None
        grids = np.meshgrid(*self.states, indexing="ij")
        numbers = np.array(grids, float).reshape(len(grids), -1)
        return numbers if np.isfinite(numbers).all() else None

    @property
    def _is_score(self) -> bool:
        """Whether the one target is an ordinal number, such as a rating, whose mean is printed."""
        is_ordinal = len(self._scales) == 1 and self._scales[0].is_ordinal
        return is_ordinal and self._numbers is not None

    def _moment(self, which: int) -> Any:
        if not any(self.states):
            moments = self.values[..., which]
        elif self._numbers is None:
            raise AttributeError(
                f"{listing(self.targets)} has states that are not numbers: ask for [state]"
            )
        else:
            weights = self.values.ravel()
            means = self._numbers @ weights
            sds = np.sqrt(np.square(self._numbers - means[:, None]) @ weights)
            moments = (means, sds)[which].squeeze()
        return float(moments) if np.ndim(moments) == 0 else moments

    def _require_states(self) -> None:
        if not all(self.states):
            raise OptionError(f"{listing(self.targets)} has no states: ask for .mean and .sd")
