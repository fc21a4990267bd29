"""What a model remembers of its data, besides the states, so as to read more of it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pgmkit.data.dataset import Dataset
from pgmkit.data.interpret import Spelling
from pgmkit.data.matching import StateIndex
from pgmkit.data.ordinal import has_arbitrary_order
from pgmkit.data.table import Reals, Unreadable
from pgmkit.data.time_text import read_time
from pgmkit.data.times import Time
from pgmkit.data.values import State, meaning, plain

_MAX_COMPARED = 16  # columns against which an order is tested, which bounds the cost


@dataclass(frozen=True)
class Encoding:
    cut_points: dict[str, tuple[float, ...]] = field(default_factory=dict)
    group_labels: tuple[State, ...] = ()  # empty unless there are random intercepts
    group_column: str | None = None
    ordinal: frozenset[str] = frozenset()
    arbitrary_order: frozenset[str] = frozenset()  # ordinal nodes whose numbers proved to be codes
    times: dict[str, Time] = field(default_factory=dict)
    missing_codes: dict[str, tuple[State, ...]] = field(default_factory=dict)
    clock_times: dict[str, tuple[int, ...]] = field(default_factory=dict)  # as `Time` finds them

    @classmethod
    def of(
        cls,
        data: Dataset,
        names: Sequence[str],
        *,
        grouped: bool,
        neighbours: Callable[[str], Iterable[str]] | None = None,
    ) -> "Encoding":
        """`neighbours` gives the nodes that a node depends on, if those are known."""
        groups = data._groups if grouped else None
        types, states = data.types, data.states
        ordinal = frozenset(name for name in names if types[name] == "ordinal")
        some = sorted(names)[: _MAX_COMPARED + 1]

        def own(by_name: Mapping[str, Any]) -> dict[str, Any]:
            return {name: by_name[name] for name in names if name in by_name}

        def is_arbitrary(name: str) -> bool:
            others = sorted(set(neighbours(name) if neighbours else some) - {name})
            return has_arbitrary_order(data, name, others[:_MAX_COMPARED])

        times = own(data._parts.times)
        clocks = {
            n: time.clock_times(data.values(n)) for n, time in times.items() if n not in states
        }
        return cls(
            own(data.cut_points),
            groups.labels if groups else (),
            groups.column if groups else None,
            ordinal,
            frozenset(n for n in ordinal if type(states[n][0]) is not str and is_arbitrary(n)),
            times,
            own(data._parts.missing_codes),
            {name: seconds for name, seconds in clocks.items() if seconds},
        )

    def on_timetable(self, name: str, drawn: Reals) -> Reals:
        """Drawn timestamps, moved to the few times of day that the data had, such as midnight."""
        return self.times[name].nearest(drawn, self.clock_times[name])

    def typed(self, types: Mapping[str, str]) -> dict[str, str]:
        """The nodes' types, given those that their distributions imply."""
        return {name: "ordinal" if name in self.ordinal else kind for name, kind in types.items()}

    def state_index(self, name: str, states: Sequence[State]) -> StateIndex:
        """What finds a node's state for an observed value, in single queries and batches alike."""
        return StateIndex(states, nearest=name in self.ordinal and name not in self.arbitrary_order)

    def spelling(self, name: str) -> Spelling:
        return Spelling.of(self.missing_codes.get(name, ()))

    def is_missing(self, name: str, value: object) -> bool:
        """Whether a single value is a null, or one of the node's codes for a missing value."""
        try:
            label = plain(value)
        except Unreadable:
            return False
        return label is None or (
            name in self.missing_codes and self.spelling(name).is_missing(label)
        )

    def number(self, name: str, value: object) -> float | None:
        """The finite number that a single value stands for, in the node's unit, if there is one."""
        number: State | None
        try:
            if (time := self.times.get(name)) is not None:
                found = read_time(value, time.day_first, time)
                number = found[1] if found and found[0].agrees_with(time) else None
            else:
                number = None if (label := plain(value)) is None else meaning(label)
            if number is None or isinstance(number, str | bool) or not math.isfinite(number):
                return None
        except (Unreadable, OverflowError):
            return None
        return float(number)
