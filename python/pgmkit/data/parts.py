"""What a Dataset holds, and its summary."""

from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.wording import counted, listing
from pgmkit.data.design import Groups
from pgmkit.data.table import Codes, Reals
from pgmkit.data.times import Time
from pgmkit.data.values import State

_MAX_SHOWN = 40


class Design(TypedDict, total=False):
    """What a Dataset holds beside its columns."""

    weights: Reals | None
    groups: Groups | None
    interventions: dict[str, NDArray[np.bool_]]
    cut_points: dict[str, tuple[float, ...]]
    times: dict[str, Time]
    missing_codes: dict[str, tuple[State, ...]]


@dataclass(frozen=True, slots=True)
class Parts:
    types: dict[str, str]  # of all columns, in order
    states: dict[str, tuple[State, ...]]  # of the categorical and ordinal ones
    codes: dict[str, Codes]  # likewise
    values: dict[str, Reals]  # of the others
    weights: Reals | None = None
    groups: Groups | None = None
    interventions: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    cut_points: dict[str, tuple[float, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    missing: dict[str, str] = field(default_factory=dict)  # by column: how many, and where
    times: dict[str, Time] = field(default_factory=dict)  # what some columns' numbers stand for
    missing_codes: dict[str, tuple[State, ...]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(next(iter((self.codes or self.values).values())))

    def freeze(self) -> None:
        group_codes = self.groups and self.groups.codes
        for arrays in (self.codes, self.values, self.interventions):
            for array in arrays.values():
                array.setflags(write=False)
        for optional in (self.weights, group_codes):
            if optional is not None:
                optional.setflags(write=False)

    def describe(self) -> str:
        title = f"Dataset: {counted(self.rows, 'row')}, {counted(len(self.types), 'column')}"
        if self.weights is not None:
            title += f", total weight {self.weights.sum():,.10g}"
        if self.groups is not None:
            title += f", {counted(len(self.groups.labels), 'group')}"
        shown = list(self.types)[:_MAX_SHOWN]
        width = max(map(len, shown))
        lines = [
            f"  {name:<{width}}  {self.types[name]:<11}  {self._about(name)}" for name in shown
        ]
        if hidden := list(self.types.values())[_MAX_SHOWN:]:
            kinds = ", ".join(f"{hidden.count(kind):,} {kind}" for kind in dict.fromkeys(hidden))
            lines.append(f"  and {len(hidden):,} more: {kinds}")
        return "\n".join([title, *lines, *self.notes])

    def _about(self, name: str) -> str:
        if name in self.states:
            text = listing(self.states[name], most=6)
        else:
            ends = (end.reduce(self.values[name], initial=np.nan) for end in (np.fmin, np.fmax))
            time = self.times.get(name)
            text = " to ".join(time.show(end) if time else f"{end:.6g}" for end in ends)
            if time:
                text += ", as days since 1970" if time.is_dated else ", as seconds"
        if name in self.missing:
            text += f"; {self.missing[name]}"
        if name in self.interventions:
            text += f"; set in {counted(int(self.interventions[name].sum()), 'row')}"
        return text
