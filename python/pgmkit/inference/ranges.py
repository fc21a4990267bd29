"""Ranges of values, as evidence and in questions about an answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.wording import listing, suggestion
from pgmkit.data import State, StateIndex
from pgmkit.data.encoding import Encoding
from pgmkit.data.table import Reals


@dataclass(frozen=True)
class Between:
    """Evidence that a value lies in a range, including both ends. Use it as a value in `given`.

    Args:
        low: The lower end, or None for no lower end. It is a number or a date, or a state if the
            node is ordinal and its states are text.
        high: The upper end, or None for no upper end.

    Examples:
        >>> import pgmkit as pk
        >>> ordered = pk.MarkovNetwork({"die": [1, 2, 3, 4, 5, 6]})
        >>> round(ordered.query("die", given={"die": pk.Between(5, None)})[6], 3)
        0.5
    """

    low: Any = None
    high: Any = None

    def __repr__(self) -> str:
        return f"Between({self.low!r}, {self.high!r})"


@dataclass(frozen=True)
class Scale:
    """What order a node's values have."""

    name: str
    states: tuple[State, ...]  # empty for a number
    is_ordinal: bool
    is_whole: bool
    encoding: Encoding

    def ends(self, between: Between) -> tuple[float, float]:
        """For a number. Whole numbers get whole ends, which may then hold none."""
        low, high = self._checked(between, self._number)
        return (float(np.ceil(low)), float(np.floor(high))) if self.is_whole else (low, high)

    def states_in(self, between: Between) -> NDArray[np.bool_]:
        positions = self.positions()
        if self.has_numbers:
            low, high = self._checked(between, self._number)
        else:
            low, high = self._checked(between, self._rank)
        return (positions >= low) & (positions <= high)

    def positions(self) -> Reals:
        """Each state's number, or else its rank."""
        if self.has_numbers:
            return np.array(self.states, float)
        if not (self.is_ordinal or self._cut_points):
            raise OptionError(f"the states of {self.name!r} have no order. Declare it ordinal.")
        return np.arange(len(self.states), dtype=float)

    def quantiles(self, probabilities: Reals, levels: Reals) -> NDArray[np.intp]:
        """The index of the least state that reaches each level; the last axes are of those."""
        order = self.positions().argsort()
        through = probabilities[..., order].cumsum(axis=-1)
        wanted = levels - 1e-12 * np.minimum(levels, 1 - levels)  # so that 0.1 + 0.2 reaches 0.3
        ranks = np.stack([(through[..., :-1] < level).sum(axis=-1) for level in wanted], -1)
        return order.take(ranks)

    @property
    def has_numbers(self) -> bool:
        return all(not isinstance(state, str) for state in self.states)

    @property
    def _cut_points(self) -> tuple[float, ...]:
        return self.encoding.cut_points.get(self.name, ())

    def _as_number(self, end: object) -> float | None:
        is_endless = isinstance(end, float) and math.isinf(end)
        return cast(float, end) if is_endless else self.encoding.number(self.name, end)

    def _checked(self, between: Between, read: Callable[[object], float]) -> tuple[float, float]:
        low = -math.inf if between.low is None else read(between.low)
        high = math.inf if between.high is None else read(between.high)
        if low > high:
            raise OptionError(
                f"a range of {self.name!r} needs its low end first; "
                f"got {between.low!r:.60} and {between.high!r:.60}"
            )
        return low, high

    def _number(self, end: object) -> float:
        if (number := self._as_number(end)) is None:
            raise DataError(f"A range of {self.name!r} needs numbers or None; got {end!r:.60}.")
        return number

    def _rank(self, end: object) -> float:
        number = self._as_number(end) if self._cut_points else None
        if number is None:
            return state_index(self.name, self.states, end)
        if math.isinf(number):
            return number
        if number not in self._cut_points:
            raise OptionError(
                f"{self.name!r} is known only in bins, so a range must end at its cut points, "
                f"{listing(self._cut_points)}; got {end!r:.60}"
            )
        return self._cut_points.index(number) + 0.5


def checked_levels(levels: Any) -> Reals:
    """One probability, or a list of them."""
    try:
        array = np.array(levels)
    except ValueError:
        array = np.array(None)
    is_list = array.dtype.kind == "f" and array.ndim <= 1 and array.size > 0
    if not (is_list and ((array > 0) & (array < 1)).all()):
        raise OptionError(
            f"a quantile's level must be above 0 and below 1, such as 0.95; got {levels!r:.60}"
        )
    return array.astype(float)


def state_array(states: Sequence[State]) -> NDArray[Any]:
    return np.array(states, dtype=object if any(isinstance(s, str) for s in states) else None)


def state_index(name: str, states: Sequence[State], value: object) -> int:
    """Where `value` is among the states of the node `name`."""
    if type(value) is str and value in states:
        return states.index(value)
    index = StateIndex(states).find(value)
    if index is None:
        hint = suggestion(value, [state for state in states if isinstance(state, str)])
        raise DataError(
            f"{name!r} has no state {value!r:.60}{hint}. Its states are {listing(states)}."
        )
    return index
