"""The distribution of each series at each of the next steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgmkit.base.docstrings import documented
from pgmkit.base.read_only import ReadOnly
from pgmkit.base.wording import counted
from pgmkit.data import State
from pgmkit.data.export import optional_library
from pgmkit.data.table import Reals
from pgmkit.graph.names import Names, known_name, one_or_more
from pgmkit.inference.ranges import Scale, checked_levels, state_array
from pgmkit.parameter_posterior.posterior import checked_level
from pgmkit.plot import Drawable, Picture, PicturePath, checked_title, drawn

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_MAX_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Drawable):
    """A forecast, as dicts with an array for each series.

    Each array starts with the next step. If the history has several sequences, the arrays have an
    extra first axis for them.

    Attributes:
        mean: The mean of each numeric series, and of each series whose states are numbers.
        sd: The standard deviation of each of those series.
        probabilities: For each categorical series, an array of steps by states.
        states: The states of each categorical series, in the order of those arrays.
        sequences: The labels of the sequences, if the history has several.
        steps: The number of steps that are forecast.
        exact: False if it was estimated from particles.
        method: "kalman", "frontier" or "particles"; or "exact" if every value was given.

    Examples:
        >>> import pgmkit as pk
        >>> history = {"light": ["red", "green", "amber"] * 40}
        >>> ahead = pk.learn_dynamic(history, lags=1).forecast(history, 2)
        >>> ahead.states["light"], ahead.probabilities["light"].argmax(axis=1).tolist()
        (('amber', 'green', 'red'), [2, 1])
    """

    mean: Mapping[str, Reals]
    sd: Mapping[str, Reals]
    probabilities: Mapping[str, Reals]
    states: Mapping[str, tuple[State, ...]]
    sequences: tuple[State, ...]
    steps: int
    exact: bool
    method: str
    _scales: Mapping[str, Scale]
    _draws: Mapping[str, Reals] = field(default_factory=dict)  # sorted along a further axis
    _history: Mapping[str, Reals] = field(default_factory=dict)  # the first sequence's last values

    def __post_init__(self) -> None:
        for name in ("mean", "sd", "probabilities"):
            for array in getattr(self, name).values():
                array.setflags(write=False)
            object.__setattr__(self, name, ReadOnly(getattr(self, name)))

    def quantile(self, q: ArrayLike) -> dict[str, NDArray[Any]]:
        """The value that each series stays at or below with probability `q`.

        Args:
            q: A probability between 0 and 1, or a list of them, which adds a last axis.

        Returns:
            A dict with an array for each series that has numbers or ordered states.

        Raises:
            OptionError: If `q` is not such a probability.

        Examples:
            >>> import pgmkit as pk
            >>> history = {"stock": [3, 2, 1] * 40}
            >>> ahead = pk.learn_dynamic(history, lags=1).forecast(history, 2)
            >>> ahead.quantile(0.5)["stock"].tolist()
            [3, 2]
        """
        levels = checked_levels(q)
        flat, found = levels.ravel(), {}
        scores = np.array([NormalDist().inv_cdf(level) for level in flat])
        for name, scale in self._scales.items():
            if name in self._draws:
                draws = self._draws[name]
                found[name] = draws[..., (flat * draws.shape[-1]).astype(np.intp)]
            elif not scale.states:
                found[name] = self.mean[name][..., None] + self.sd[name][..., None] * scores
            elif scale.is_ordinal or scale.has_numbers or name in scale.encoding.cut_points:
                places = scale.quantiles(self.probabilities[name], flat)
                found[name] = state_array(scale.states)[places]
        return {name: own.reshape(*own.shape[:-1], *levels.shape) for name, own in found.items()}

    @documented
    def to_pandas(self, *, level: float = 0.9) -> Any:
        """List the forecast, with a row for each step of each sequence.

        Args:
            {level}

        Returns:
            A frame with the `step`, counted from 1, and the `sequence` if there are several. A
            numeric series x has the columns x_mean, x_lower and x_upper. A categorical series has a
            column x=state for each state.

        Raises:
            {OptionError, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> history = {"door": ["open", "shut"] * 40}
            >>> list(pk.learn_dynamic(history, lags=1).forecast(history, 2).to_pandas())
            ['step', 'door=open', 'door=shut']
        """
        return optional_library("pandas").DataFrame(self._columns(level))

    def _columns(self, level: float) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {}
        if self.sequences:
            columns["sequence"] = state_array(self.sequences).repeat(self.steps)
        columns["step"] = np.tile(np.arange(1, self.steps + 1), len(self.sequences) or 1)
        ends = self._intervals(checked_level(level))
        for name, scale in self._scales.items():
            if not scale.states:
                arrays = self.mean[name], ends[name][..., 0], ends[name][..., 1]
                for label, array in zip(("mean", "lower", "upper"), arrays, strict=True):
                    columns[f"{name}_{label}"] = array.ravel()
            for code, state in enumerate(scale.states):
                columns[f"{name}={state}"] = self.probabilities[name][..., code].ravel()
        return columns

    def _intervals(self, level: float) -> dict[str, NDArray[Any]]:
        return self.quantile([(1 - level) / 2, (1 + level) / 2])

    @documented
    def draw(
        self, path: PicturePath = None, *, series: Names | None = None, title: str | None = None
    ) -> Picture:
        """Draw a fan chart of each series after its last values, or its states' probabilities.

        If there are several sequences, it shows the first.

        Args:
            {picture.path}
            series: Which to show: one name or several. By default, the first 12.
            {title}

        Returns:
            A `Picture`, which a notebook shows.

        Raises:
            {OptionError, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> history = {"door": ["open", "shut"] * 40}
            >>> picture = pk.learn_dynamic(history, lags=1).forecast(history, 4).draw("door.svg")
        """
        if series is None:
            return super().draw(path, title=title)
        names = [known_name(name, self._scales) for name in one_or_more("series", series)]
        return drawn(path, lambda: self._scene(title, names))

    def _scene(self, title: str | None, names: list[str] | None = None) -> "Scene":
        from pgmkit.plot.time_series import Fan, Shares, forecast_scene

        first = 0 if self.sequences else slice(None)
        shown, inner, outer = (
            names or list(self._scales)[:_MAX_SHOWN],
            *map(self._intervals, (0.5, 0.9)),
        )
        panels = [
            Shares(name, self.states[name], self.probabilities[name][first])
            if name in self.states
            else Fan(
                name, self._history[name], *(a[name][first] for a in (self.mean, inner, outer))
            )
            for name in shown
        ]
        notes = [f"The sequence is {label!r}." for label in self.sequences[:1]]
        if names is None and len(shown) < len(self._scales):
            notes.append(f"These are {len(shown)} of the {len(self._scales):,} series.")
        return forecast_scene(panels, checked_title(title, self._heading()), notes)

    def _heading(self) -> str:
        whose = f" of {counted(len(self.sequences), 'sequence')}" * bool(self.sequences)
        how = "exact" if self.exact else "estimated by a particle filter"
        return f"Forecast{whose} for {counted(self.steps, 'step')}, {how}"

    def __repr__(self) -> str:
        lines, ends = [self._heading()], self._intervals(0.9)

        def told(name: str, step: int) -> str:
            if name in self.states:
                chances = self.probabilities[name][step]
                return f"{self.states[name][chances.argmax()]} ({chances.max():.0%})"
            low, high = ends[name][step]
            return f"{self.mean[name][step]:.5g} (90%: {low:.5g} to {high:.5g})"

        for name in [] if self.sequences else list(self._scales)[:_MAX_SHOWN]:
            last = f"; last {told(name, -1)}" * (self.steps > 1)
            lines.append(f"  {name}: next {told(name, 0)}{last}")
        if len(lines) > 1 and (hidden := len(self._scales) + 1 - len(lines)):
            lines.append(f"  and {hidden:,} more")
        return "\n".join(lines)
