"""Confidence intervals for an effect, from its bootstrap replicates."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.wording import counted
from pgmkit.causal import Effect
from pgmkit.data import State
from pgmkit.data.export import optional_library
from pgmkit.data.table import Reals
from pgmkit.inference.ranges import state_index
from pgmkit.plot import Drawable, checked_title
from pgmkit.resampling.recipe import describe_effort

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_MAX_SHOWN = 10
_FEW_UNITS = 10  # below it a warning blames the units, not the replicates; a rule of thumb


class ConfidenceInterval(NamedTuple):
    estimate: float
    standard_error: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BootstrapEffect(Drawable):
    """An effect, with intervals that reflect the data that it was learned from.

    `result["yes"]` is the change in a state's probability, and `mean` that in the mean of a
    continuous or count outcome. Each has an `estimate`, `standard_error`, `lower` and `upper`.

    Attributes:
        effect: The `Effect` from all the data.
        draws: The replicates' answers: by replicate, then control and treatment, then as in an
            answer's `values`.
        level: The confidence level of the intervals.
        by: What was drawn: "row" or "group".
        units: How many of those the data has.
        stopped: Why it ended: "finished", "time_limit" or "interrupted".
        searched: Whether each replicate found its own graph.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"x": [0] * 40 + [1] * 40, "y": [0, 0, 0, 1] * 10 + [0, 1, 1, 1] * 10}
        >>> known = pk.Knowledge(required=[("x", "y")])
        >>> result = pk.bootstrap_effect(
        ...     data, "x", "y", knowledge=known, replicates=5, level=0.5
        ... )
        >>> round(result[1].estimate, 2), result.replicates
        (0.47, 5)
    """

    effect: Effect
    draws: Reals = field(repr=False)
    level: float
    by: str
    units: int
    stopped: str
    searched: bool

    def __post_init__(self) -> None:
        self.draws.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def replicates(self) -> int:
        """How many were finished."""
        return len(self.draws)

    @property
    def mean(self) -> ConfidenceInterval:
        """The change in the mean of a continuous or count outcome, with its interval."""
        return self._interval("difference", self._cell(None))

    def __getitem__(self, state: State) -> ConfidenceInterval:
        return self._interval("difference", self._cell(state))

    def ratio(self, state: State | None = None) -> ConfidenceInterval:
        """The treatment's probability of a state over the control's, or that of their means.

        Args:
            state: One of the outcome's states. Leave it out for a number.

        Returns:
            A named tuple (estimate, standard_error, lower, upper).

        Raises:
            OptionError: If the control is not above zero in every replicate, or the treatment is
                below it.

        Examples:
            >>> import pgmkit as pk
            >>> data = {"x": [0] * 40 + [1] * 40, "y": [0, 0, 0, 1] * 10 + [0, 1, 1, 1] * 10}
            >>> known = pk.Knowledge(required=[("x", "y")])
            >>> result = pk.bootstrap_effect(
            ...     data, "x", "y", knowledge=known, replicates=5, level=0.5
            ... )
            >>> round(result.ratio(1).estimate, 1)
            2.8
        """
        cell = self._cell(state)
        if not self._has_ratio(cell):
            raise OptionError(
                "There is no ratio, as the control is not above zero in every replicate, or the "
                "treatment is below it. Use the difference."
            )
        return self._interval("ratio", cell)

    @documented
    def to_pandas(self) -> Any:
        """List the control, treated, difference and ratio, for each state or for the mean.

        Returns:
            A pandas frame of outcome, measure, estimate, standard_error, lower and upper.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> data = {"x": [0] * 40 + [1] * 40, "y": [0, 0, 0, 1] * 10 + [0, 1, 1, 1] * 10}
            >>> known = pk.Knowledge(required=[("x", "y")])
            >>> result = pk.bootstrap_effect(
            ...     data, "x", "y", knowledge=known, replicates=5, level=0.5
            ... )
            >>> result.to_pandas()["measure"].tolist()[:4]
            ['control', 'treated', 'difference', 'ratio']
        """
        rows = [
            (state, measure, *self._interval(measure, cell))
            for cell, state in enumerate(self._states or ["mean"])
            for measure in self._measures(cell)
        ]
        columns = ["outcome", "measure", *ConfidenceInterval._fields]
        return optional_library("pandas").DataFrame(rows, columns=columns)

    @property
    def _states(self) -> tuple[State, ...]:
        return self.effect.control.states[0]

    def _cell(self, state: State | None) -> int:
        outcome = self.effect.outcome
        if self._states and state is None:
            raise OptionError(f"{outcome!r} is categorical, so name one of its states")
        if not self._states and state is not None:
            raise OptionError(f"{outcome!r} is a number and has no states: use .mean or .ratio()")
        return 0 if state is None else state_index(outcome, self._states, state)

    def _arms(self, cell: int) -> Reals:
        """The control and the treatment: first from all the data, then from each replicate."""
        whole = self.effect.control.values[cell], self.effect.treated.values[cell]
        return np.vstack([whole, self.draws[:, :, cell]]).T

    def _has_ratio(self, cell: int) -> bool:
        control, treated = self._arms(cell)
        return bool((control > 0).all() and (treated >= 0).all())

    def _measures(self, cell: int) -> list[str]:
        return ["control", "treated", "difference", *["ratio"] * self._has_ratio(cell)]

    def _interval(self, measure: str, cell: int) -> ConfidenceInterval:
        control, treated = self._arms(cell)
        if measure == "ratio":
            found = treated / control
        else:
            found = {"control": control, "treated": treated}.get(measure, treated - control)
        ends = np.quantile(found[1:], [self._tail, 1 - self._tail], method="weibull")
        error = self._widening * found[1:].std(ddof=1)
        return ConfidenceInterval(*map(float, (found[0], error, *ends)))

    @property
    def _widening(self) -> float:
        return math.sqrt(self.units / (self.units - 1))

    @property
    def _tail(self) -> float:
        """Plain percentiles are too narrow with few units; these are Hesterberg's (2015)."""
        from scipy.special import ndtr, stdtrit

        return float(ndtr(self._widening * stdtrit(self.units - 1, (1 - self.level) / 2)))

    def _warnings(self) -> list[str]:
        if (self.replicates + 1) * self._tail >= 1:
            return []
        if self.units < _FEW_UNITS:
            advice = f"{counted(self.units, self.by)} are too few for this level"
        else:
            advice = f"this level needs at least {math.ceil(1 / self._tail) - 1:,} of them"
        return [f"The intervals are only the range of the replicates, and too narrow: {advice}."]

    def _source(self) -> list[str]:
        effort = describe_effort(self.replicates, "replicate", self.by, self.stopped)
        graph = "each with its own search" if self.searched else "with the graph taken as known"
        sampling = [] if self.effect.exact and self.effect.converged else [self.effect._source()]
        source = f"{100 * self.level:g}% confidence intervals from {effort}, {graph}."
        return [source, *sampling, *self._warnings()]

    def _labels(self) -> dict[int, str]:
        """Of the cells to show. Of two states, the second says it all."""
        name = self.effect.outcome
        labels = [f"P({name} = {state})" for state in self._states] or [f"mean of {name}"]
        cells = [1] if len(labels) == 2 else range(len(labels))[:_MAX_SHOWN]
        return {cell: labels[cell] for cell in cells}

    def _left_out(self) -> list[str]:
        count = len(self._states)
        return [f"The first {_MAX_SHOWN} of {count:,} states."] * (count > _MAX_SHOWN)

    def _names(self) -> dict[str, str]:
        control, treated = (f"{self.effect.cause} set to {value}" for value in self.effect.change)
        return {"control": control, "treated": treated}

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot import estimates

        def row(label: str, measure: str, cell: int) -> tuple[str, float, float, float]:
            estimate, _, lower, upper = self._interval(measure, cell)
            return label, estimate, lower, upper

        labels = self._labels()
        arms = {
            label: [row(name, arm, cell) for arm, name in self._names().items()]
            for cell, label in labels.items()
        }
        changes = [row(label, "difference", cell) for cell, label in labels.items()]
        title = checked_title(title, self.effect._heading())
        return estimates.effect_intervals(arms, changes, title, self._left_out() + self._source())

    def __repr__(self) -> str:
        names, lines = self._names(), [f"{self.effect._heading()}:"]
        width = max(map(len, [*names.values(), "difference"]))
        for cell, label in self._labels().items():
            lines.append(f"  {label}")
            for measure in self._measures(cell):
                estimate, _, lower, upper = self._interval(measure, cell)
                name = names.get(measure, measure)
                lines.append(f"    {name:{width}}  {estimate:9.4g}  ({lower:.4g} to {upper:.4g})")
        return "\n".join([*lines, *self._left_out(), *self._source()])
