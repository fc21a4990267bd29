"""Confidence intervals for an effect, from its bootstrap replicates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.wording import counted
from pgmkit.causal import Effect
from pgmkit.data import State
from pgmkit.data.export import optional_library
from pgmkit.data.table import Reals
from pgmkit.inference.ranges import state_index
from pgmkit.plot import Drawable, checked_title
from pgmkit.resampling.effect_estimators import Possibility
from pgmkit.resampling.recipe import describe_effort

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_MAX_SHOWN = 10
_MEAN = -1  # in place of a cell of the answers
_FEW_UNITS = 10  # below it a warning blames the units, not the replicates; a rule of thumb
_UNDECIDED = (
    "The effect rests on a direction that the data did not decide. The intervals span all {} "
    "possible effects, and where those differ there is no estimate. Add tiers or required arcs."
)


class ConfidenceInterval(NamedTuple):
    estimate: float
    standard_error: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BootstrapEffect(Drawable):
    """An estimate of a causal effect, with bootstrap confidence intervals.

    `result["yes"]` is the change in a state's probability, and `mean` that in the mean of a
    number or a rating. Each has an `estimate`, `standard_error`, `lower` and `upper`.
    The estimate is NaN if undecided directions move it by more than its standard error.

    Attributes:
        level: The confidence level of the intervals.
        by: The unit that was resampled: "row" or "group".
        units: The number of such units in the data.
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
        (0.49, 5)
    """

    _possibilities: tuple[Possibility, ...]
    _answers: Reals = field(repr=False)  # of each possibility, in the data and then the replicates
    _starts: NDArray[np.intp] = field(repr=False)  # where those of each replicate begin
    level: float
    by: str
    units: int
    stopped: str
    searched: bool

    @classmethod
    def _of(cls, samples: Sequence[Sequence[Possibility]], **fields: Any) -> Self:
        """`samples` begins with the data as it is."""
        effects = [one.effect for sample in samples for one in sample]
        return cls(
            _possibilities=tuple(samples[0]),
            _answers=np.array([(one.control.values, one.treated.values) for one in effects]),
            _starts=np.cumsum([len(sample) for sample in samples[:-1]]),
            **fields,
        )

    @property
    def effect(self) -> Effect:
        """The first of `possible_effects`, which is the most adjusted one."""
        return self._possibilities[0].effect

    @property
    def adjusted_for(self) -> tuple[str, ...]:
        """The columns that `effect` was adjusted for, sorted."""
        return self._possibilities[0].adjusted_for

    @property
    def possible_effects(self) -> tuple[Effect, ...]:
        """`effect`, and any others that the undecided directions allow."""
        return tuple(one.effect for one in self._possibilities)

    @property
    def draws(self) -> Reals:
        """The answers of each replicate.

        The first axis is the replicate, the second is the control and the treatment, and the third
        follows an answer's `values`.
        """
        draws = self._answers[self._starts]
        draws.setflags(write=False)
        return draws

    @property
    def replicates(self) -> int:
        """The number of replicates that finished."""
        return len(self._starts)

    @property
    def mean(self) -> ConfidenceInterval:
        """The change in the mean of an outcome whose values or states are numbers."""
        return self._interval("difference", self._cell(None))

    def __getitem__(self, state: State) -> ConfidenceInterval:
        return self._interval("difference", self._cell(state))

    def ratio(self, state: State | None = None) -> ConfidenceInterval:
        """The risk ratio for a state, or the ratio of means, of the treatment to the control.

        Args:
            state: One of the outcome's states. Leave it out for a number.

        Returns:
            A named tuple (estimate, standard_error, lower, upper).

        Raises:
            OptionError: If in some replicate the control's value is not positive, or the
                treatment's value is negative.

        Examples:
            >>> import pgmkit as pk
            >>> data = {"x": [0] * 40 + [1] * 40, "y": [0, 0, 0, 1] * 10 + [0, 1, 1, 1] * 10}
            >>> known = pk.Knowledge(required=[("x", "y")])
            >>> result = pk.bootstrap_effect(
            ...     data, "x", "y", knowledge=known, replicates=5, level=0.5
            ... )
            >>> round(result.ratio(1).estimate, 1)
            2.9
        """
        if state is None and not self._shows_mean:
            raise OptionError("For a risk ratio of the outcome, name one of its states.")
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
            for cell, state in [*enumerate(self._states), *[(_MEAN, "mean")] * self._shows_mean]
            for measure in self._measures(cell)
        ]
        columns = ["outcome", "measure", *ConfidenceInterval._fields]
        return optional_library("pandas").DataFrame(rows, columns=columns)

    @property
    def _states(self) -> tuple[State, ...]:
        return self.effect.control.states[0]

    @property
    def _shows_mean(self) -> bool:
        return not self._states or self.effect.control._is_score

    def _cell(self, state: State | None) -> int:
        outcome = self.effect.outcome
        if self._states and state is None and self.effect.control._numbers is None:
            raise OptionError(f"{outcome!r} is categorical, so name one of its states.")
        if not self._states and state is not None:
            raise OptionError(f"{outcome!r} is a number and has no states: use .mean or .ratio()")
        return _MEAN if state is None else state_index(outcome, self._states, state)

    def _arms(self, cell: int) -> Reals:
        """The control and the treatment, of each of `_answers`."""
        if cell == _MEAN and self._states:
            return np.asarray(self._answers @ np.array(self._states, float)).T
        return self._answers[:, :, max(cell, 0)].T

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
        lowest, highest = (end.reduceat(found, self._starts) for end in (np.minimum, np.maximum))
        lower = np.quantile(lowest, self._tail, method="weibull")
        upper = np.quantile(highest, 1 - self._tail, method="weibull")
        estimate, error = found[0], self._widening * found[self._starts].std(ddof=1)
        if len(self._possibilities) > 1:  # even if the replicates happen to decide the direction
            own = found[: len(self._possibilities)]
            lower, upper = min(lower, own.min()), max(upper, own.max())
            if np.ptp(own) > error:
                estimate = math.nan
        return ConfidenceInterval(*map(float, (estimate, error, lower, upper)))

    @property
    def _widening(self) -> float:
        return math.sqrt(self.units / (self.units - 1))

    @property
    def _tail(self) -> float:
        """Plain percentiles are too narrow with few units; these are Hesterberg's (2015)."""
        from scipy.special import ndtr, stdtrit

        return float(ndtr(self._widening * stdtrit(self.units - 1, (1 - self.level) / 2)))

    def _warnings(self) -> list[str]:
        count = len(self._possibilities)
        return [_UNDECIDED.format(count)] * (count > 1) + self._too_few()

    def _too_few(self) -> list[str]:
        if (self.replicates + 1) * self._tail >= 1:
            return []
        if self.units < _FEW_UNITS:
            advice = f"{counted(self.units, self.by)} are too few for this level"
        else:
            advice = f"this level needs at least {math.ceil(1 / self._tail) - 1:,} of them"
        return [f"The intervals are only the range of the replicates, and too narrow: {advice}."]

    def _source(self) -> list[str]:
        effort = describe_effort(self.replicates, "replicate", self.by, self.stopped)
        effort += ", each with its own search" * self.searched
        sampling = [] if self.effect.exact and self.effect.converged else [self.effect._source()]
        source = f"{100 * self.level:g}% confidence intervals from {effort}."
        if len(self._possibilities) == 1:
            ways = [f"The estimate is {self._possibilities[0].how}."]
        else:
            shown = self._possibilities[:_MAX_SHOWN]
            ways = [f"Possible: {one.effect._brief()}; {one.how}." for one in shown]
        if self.searched and (share := self._share_undecided):
            ways.append(f"{share:.0%} of the replicates left a direction at the cause undecided.")
        return [source, *ways, *sampling, *self._warnings()]

    @property
    def _share_undecided(self) -> float:
        return float(np.mean(np.diff(self._starts, append=len(self._answers)) > 1))

    def _labels(self) -> dict[int, str]:
        """Of the cells to show. Of two states, the second says it all."""
        name = self.effect.outcome
        labels = [f"P({name} = {state})" for state in self._states]
        cells = [1] if len(labels) == 2 else range(len(labels))[:_MAX_SHOWN]
        mean = {_MEAN: f"mean of {name}"} if self._shows_mean else {}
        return mean | {cell: labels[cell] for cell in cells}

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
        if self._states:  # a mean is not on the axis of the probabilities
            labels.pop(_MEAN, None)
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
                shown = "undecided" if math.isnan(estimate) else f"{estimate:9.4g}"
                lines.append(f"    {name:{width}}  {shown}  ({lower:.4g} to {upper:.4g})")
        return "\n".join([*lines, *self._left_out(), *self._source()])
