"""A Markov network's features by name, and their translation to and from flat arrays."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from pgmkit.base.errors import OptionError
from pgmkit.base.options import items_of
from pgmkit.data import State
from pgmkit.graph.names import distinct_names, known_name
from pgmkit.inference.features import MAX_WEIGHT, FeatureArrays
from pgmkit.inference.ranges import state_index

States = Mapping[str, tuple[State, ...]]


class Feature:
    """A weight that is added to the log-probability of each row that meets all the conditions.

    Args:
        conditions: By node, a state, or a list of states any of which will do.
        weight: On the scale of natural logs. A weight of -inf rules the rows out.

    Raises:
        OptionError: If there is no condition, or the weight is NaN or too large.

    Examples:
        >>> import pgmkit as pk
        >>> pk.Feature({"smoker": "yes", "age": ["middle", "old"]}, 0.7)
        Feature({'age': ('middle', 'old'), 'smoker': ('yes',)}, 0.7)
    """

    __slots__ = ("_conditions", "_weight")

    def __init__(self, conditions: Mapping[str, State | Iterable[State]], weight: float = 0.0):
        if not isinstance(conditions, Mapping) or not conditions:
            raise OptionError(
                "a feature's conditions must be a dict of states by node name, with at least one "
                f"entry; got {conditions!r:.60}"
            )
        names = sorted(distinct_names("a feature's conditions", list(conditions)))
        self._conditions = {name: _alternatives(name, conditions[name]) for name in names}
        self._weight = _checked_weight(weight)

    @property
    def conditions(self) -> dict[str, tuple[State, ...]]:
        """For each node that it involves, sorted by name, the states that meet the condition."""
        return dict(self._conditions)

    @property
    def weight(self) -> float:
        """What it adds to the log-probability of a row that meets the conditions."""
        return self._weight

    def _identity(self) -> tuple[object, ...]:
        return self._weight, *((name, frozenset(some)) for name, some in self._conditions.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Feature) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._conditions, self._weight)

    def __repr__(self) -> str:
        return f"Feature({self._conditions!r}, {self._weight!r})"

    def __str__(self) -> str:
        conditions = (
            f"{name} = {some[0]}"
            if len(some) == 1
            else f"{name} in {{{', '.join(map(str, some))}}}"
            for name, some in self._conditions.items()
        )
        return f"{self._weight:+9.4g}  {' and '.join(conditions)}"


def as_arrays(features: Iterable[Feature], states: States) -> FeatureArrays:
    """The variables are numbered in the order of `states`."""
    if isinstance(features, str | Mapping) or not isinstance(features, Iterable):
        raise OptionError(f"features must be a list of pgmkit.Feature; got {features!r:.60}")
    number = {name: index for index, name in enumerate(states)}
    literals, weights = [], []
    for feature in features:
        if not isinstance(feature, Feature):
            raise OptionError(f"features must hold only pgmkit.Feature; got {feature!r:.60}")
        literals.append(
            [
                (number[known_name(name, number)], state_index(name, states[name], state))
                for name, some in feature._conditions.items()
                for state in some
            ]
        )
        weights.append(feature._weight)
    return FeatureArrays.of(literals, weights)


def as_features(arrays: FeatureArrays, states: States) -> tuple[Feature, ...]:
    names = list(states)
    features = []
    for codes, weight in arrays.listed():
        conditions = {
            names[variable]: tuple(map(states[names[variable]].__getitem__, some))
            for variable, some in codes.items()
        }
        feature = Feature.__new__(Feature)  # the arrays need no checking
        feature._conditions, feature._weight = dict(sorted(conditions.items())), weight
        features.append(feature)
    return tuple(features)


def _alternatives(name: str, given: Any) -> tuple[State, ...]:
    option, wanted = f"the condition on {name!r}", "a state or a list of states"
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    try:
        some = tuple(dict.fromkeys([given] if is_one else items_of(option, given, wanted)))
    except TypeError:
        some = ()
    if not some:
        raise OptionError(f"{option} must be {wanted}; got {given!r:.60}")
    return some


def _checked_weight(weight: Any) -> float:
    is_number = isinstance(weight, numbers.Real) and not isinstance(weight, bool)
    if not (is_number and (abs(weight) <= MAX_WEIGHT or weight == -math.inf)):
        raise OptionError(
            f"a feature's weight must be a number between ±{MAX_WEIGHT:,}, or -inf to rule rows "
            f"out; got {weight!r:.60}"
        )
    return float(weight)
