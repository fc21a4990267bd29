"""Turning the names and values in a question into the indices that engines take, and back."""

import contextlib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError, ImpossibleEvidence, OptionError
from pgmkit.base.options import real_number
from pgmkit.data import State
from pgmkit.data.encoding import Encoding
from pgmkit.data.rows import cut
from pgmkit.data.table import Reals
from pgmkit.graph.names import Names, distinct_names, known_name
from pgmkit.inference.engine import Evidence
from pgmkit.inference.ranges import Between, Scale, state_array, state_index

Assignment = Mapping[str, Any] | None
"""By node: a state, a number, a `Between`, or for soft evidence a dict of weights by state."""


class Variables:
    """A model's nodes, in the order in which its engines number them."""

    def __init__(
        self,
        names: Sequence[str],
        types: Mapping[str, str],
        states: Mapping[str, tuple[State, ...]],
        encoding: Encoding,
        whole: Collection[str] = (),
    ) -> None:
        self._whole = whole
        self.names, self.types, self.encoding = names, types, encoding
        self.index = {name: index for index, name in enumerate(names)}
        self.states = [states.get(name, ()) for name in names]  # empty for a number

    def targets(self, targets: Names) -> list[int]:
        if isinstance(targets, str) or not isinstance(targets, Iterable):
            return [self.index[known_name(targets, self.index)]]
        if isinstance(targets, set | frozenset):
            raise OptionError("the targets must be in a list, since their order is the answer's")
        if not (names := distinct_names("the targets", targets)):
            raise OptionError("name at least one target")
        return [self.index[known_name(name, self.index)] for name in names]

    def scale(self, variable: int) -> Scale:
        name = self.names[variable]
        is_ordinal, is_whole = self.types[name] == "ordinal", name in self._whole
        return Scale(name, self.states[variable], is_ordinal, is_whole, self.encoding)

    def evidence(self, given: Assignment, do: Assignment, skips_unseen: bool) -> Evidence:
        evidence = Evidence()
        observed, index, states = evidence.observed, self.index, self.states
        for name, value in _items("given", given):
            variable = index.get(name)
            if variable is None:
                variable = index[known_name(name, index)]
            if type(value) is str and value in states[variable]:
                observed[variable] = states[variable].index(value)
            elif isinstance(value, Mapping):
                evidence.likelihoods[variable] = self._likelihood(variable, value)
            elif isinstance(value, Between):
                self._add_range(evidence, variable, value)
            elif self.encoding.is_missing(name, value):
                continue
            elif skips_unseen and states[variable]:
                with contextlib.suppress(DataError):
                    observed[variable] = self.parse(variable, value)
            else:
                observed[variable] = self.parse(variable, value)
        for name, value in _items("do", do):
            variable = index[known_name(name, index)]
            if isinstance(value, Mapping):
                raise OptionError(
                    f"{name!r} must be set to a single value here; got {value!r:.60}. To set it at "
                    "random, ask query with do= for each arm."
                )
            setting = evidence.do[variable] = self.parse(variable, value)
            if variable in evidence.likelihoods or variable in evidence.ranges:
                raise OptionError(
                    f"{name!r} is set by do, so it cannot have soft evidence or a range"
                )
            if observed.pop(variable, setting) != setting:
                raise ImpossibleEvidence(f"do and given disagree about {name!r}. Keep only one.")
        return evidence

    def value(self, variable: int, code: Any) -> State:
        if self.states[variable]:
            return self.states[variable][int(code)]
        return int(code) if self.names[variable] in self._whole else float(code)

    def values(self, variable: int, codes: NDArray[Any]) -> NDArray[Any]:
        return state_array(self.states[variable]).take(codes)

    def _add_range(self, evidence: Evidence, variable: int, between: Between) -> None:
        scale = self.scale(variable)
        if scale.states:
            evidence.likelihoods[variable] = scale.states_in(between).astype(float)
            return
        low, high = scale.ends(between)
        if low == high and math.isfinite(low) and not scale.is_whole:
            evidence.observed[variable] = low
        elif (low, high) != (-math.inf, math.inf):
            evidence.ranges[variable] = low, high

    def parse(self, variable: int, value: Any) -> int | float:
        name, states = self.names[variable], self.states[variable]
        if isinstance(value, list | tuple | set | frozenset | Mapping | Between) or np.ndim(value):
            raise OptionError(
                f"{name!r} needs a single value; got {value!r:.60}. For soft evidence, or for one "
                "of several states, put a dict of weights by state in given."
            )
        number = self.encoding.number(name, value)
        if name in self.encoding.cut_points and number is not None:
            return int(cut(np.array([number]), self.encoding.cut_points[name])[0])
        if states:
            index = self.encoding.state_index(name, states).find(value)
            return state_index(name, states, value) if index is None else index
        if number is None:
            needed = self.encoding.times.get(name, "finite number")
            raise DataError(f"{name!r} needs a {needed}; got {value!r:.60}.")
        if self.types[name] == "count" and not (number.is_integer() and 0 <= number <= 2**53):
            raise DataError(f"{name!r} is a count, a whole number from 0 to 2**53; got {value!r}.")
        return number

    def _likelihood(self, variable: int, weights: Mapping[Any, Any]) -> Reals:
        name, states = self.names[variable], self.states[variable]
        if not states:
            raise OptionError(f"soft evidence needs a categorical node, which {name!r} is not")
        likelihood = np.zeros(len(states))
        for state, weight in weights.items():
            likelihood[state_index(name, states, state)] = real_number(
                f"the weight of {state!r} in {name!r}", weight, allow_zero=True
            )
        return likelihood


def split_random(do: Assignment) -> tuple[dict[str, Any], dict[str, Mapping[Any, Any]]]:
    """The nodes that are set to one value, and those that get a probability for each state."""
    items = dict(_items("do", do))
    random = {name: value for name, value in items.items() if isinstance(value, Mapping)}
    return {name: value for name, value in items.items() if name not in random}, random


def _items(option: str, values: Any) -> Iterable[tuple[Any, Any]]:
    """Of a dict, or of a row of a pandas frame."""
    if values is None:
        return ()
    if not hasattr(values, "items"):
        raise OptionError(f"{option} must be a dict of values by node name; got {values!r:.60}")
    items: Iterable[tuple[Any, Any]] = values.items()
    return items
