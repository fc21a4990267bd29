"""Average causal effects: the difference that setting a node makes to another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pgmkit.base.errors import OptionError
from pgmkit.base.options import items_of
from pgmkit.base.wording import aligned, listing
from pgmkit.causal.cases import arrows
from pgmkit.causal.doors import Door
from pgmkit.data import State
from pgmkit.data.binary import off_and_on
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.graph import Arc
from pgmkit.graph.names import require_pair
from pgmkit.inference.answer import Answer
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_ROUNDING = 1e-12  # the relative difference between two ways to compute one answer
_MAX_BRIEF = 4  # states on one line

_NO_EVIDENCE = (
    "That is not evidence of no effect, as a search leaves out weak arcs. For an interval, use "
    "bootstrap_effect."
)
_ASSUMED_FORM = (
    "It rests on the assumed form of the latent {}, which estimate_effect does not need."
)


class _Nodes(Protocol):
    @property
    def types(self) -> Mapping[str, str]: ...
    def node(self, name: str) -> Conditional: ...


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Drawable):
    """How the outcome changes when the cause is set to one value instead of another.

    `effect["yes"]` is the change in a state's probability, and `values` holds them all. For a
    number, or for states that are numbers, `mean` is the change in its mean.

    Attributes:
        cause: The node that is set.
        change: The values that the cause is set to: the control, then the treatment.
        control: The `Answer` about the outcome under the control.
        treated: The `Answer` under the treatment.
        has_path: Whether the graph has a path by which the cause could act. If not, the effect is
            zero by construction, which is no evidence that the true effect is zero.
        assumed: For a result of `possible_effects`, the directions that it assumes.
        identification: If some nodes are unobserved, the `Door` that identifies the effect.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.examples.asia()
        >>> effect = net.effect("smoke", "lung")
        >>> effect.change, round(effect["yes"], 3)
        (('no', 'yes'), 0.09)
    """

    cause: str
    change: tuple[Any, Any]
    control: Answer
    treated: Answer
    has_path: bool = True
    assumed: tuple[Arc, ...] = ()
    identification: Door | None = None
    _latent: tuple[str, ...] = ()  # the latent nodes above the outcome
    _mean_error: float | None = None  # if the change in the mean was not found by subtraction

    @property
    def outcome(self) -> str:
        """The node on which the effect is measured."""
        return self.control.targets[0]

    @property
    def values(self) -> Reals:
        """The changes in the states' probabilities; for a number, those in its mean and sd."""
        return self.treated.values - self.control.values

    @property
    def mean(self) -> float:
        """The change in the mean of an outcome whose values or states are numbers."""
        return float(self.treated.mean - self.control.mean)

    @property
    def standard_error(self) -> Reals | None:
        """The error of each value from approximate inference, or None if it is unknown.

        It leaves out the uncertainty of the fitted network.
        """
        first, second = self.control.standard_error, self.treated.standard_error
        if first is None or second is None:
            return None
        errors: Reals = np.hypot(first, second) * (not self.exact)
        if self._mean_error is not None:
            errors[0] = self._mean_error
        return errors

    @property
    def exact(self) -> bool:
        """Whether the effect is exact. Along linear paths it is, even if each arm is sampled."""
        is_known = not self.has_path or self._mean_error == 0
        return is_known or (self.control.exact and self.treated.exact)

    @property
    def converged(self) -> bool:
        """Whether both answers converged. If not, do not rely on the effect."""
        return self.control.converged and self.treated.converged

    @property
    def method(self) -> str:
        """The name of the method of inference."""
        return self.treated.method if self.control.exact else self.control.method

    def __getitem__(self, state: State) -> float:
        return self.treated[state] - self.control[state]

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot import estimates

        pairs = zip(self.change, (self.control, self.treated), strict=True)
        settings = [(f"{self.cause} set to {value}", answer.values) for value, answer in pairs]
        note = " ".join(
            [*self._remarks(), *[self._source()] * (not self.exact or not self.converged)]
        )
        title, states = checked_title(title, self._heading()), self.control.states[0]
        return estimates.effect(self.outcome, states, settings, self.standard_error, title, note)

    def _heading(self) -> str:
        before, after = self.change
        return f"Effect on {self.outcome} of setting {self.cause} to {after!r}, not {before!r}"

    def _source(self) -> str:
        caution = "" if self.converged else " It did not converge: do not rely on it."
        if self.exact and not (self.control.exact and self.treated.exact):
            reason = ", as every causal path is linear" * self.has_path
            return (
                f"The change is exact{reason}. The arms are approximate, by {self.method}.{caution}"
            )
        return f"{'Exact' if self.exact else 'Approximate'}, by {self.method}.{caution}"

    def _remarks(self) -> list[str]:
        remarks = [f"It assumes {arrows(self.assumed)}."] if self.assumed else []
        if not self.has_path:
            remarks.append(f"The graph has no causal path from {self.cause} to {self.outcome}.")
            remarks += [_NO_EVIDENCE] * (not self.assumed)
        if self.identification is not None:
            remarks.append(f"Identified {self.identification}.")
        if self._latent:
            remarks.append(_ASSUMED_FORM.format(listing(self._latent, show=str)))
        return remarks

    def _brief(self) -> str:
        return (
            brief(self.control, self.values, "+.4g") if self.has_path else "0, as no path is causal"
        )

    def __repr__(self) -> str:
        errors = None if self.exact else self.standard_error
        grid = [["", "change", *(f"do({self.cause} = {value})" for value in self.change)]]
        grid[0] += [] if errors is None else ["sampling error"]
        for cell, label in enumerate(_labels(self.control)):
            arms = (f"{arm.values[cell]:.4g}" for arm in (self.control, self.treated))
            error = [] if errors is None else [f"{errors[cell]:.2g}"]
            grid.append(
                [label, f"{self.values[cell]:+.4g}" if self.has_path else "0", *arms, *error]
            )
        if self.control._is_score:
            means = [f"{arm.mean:.4g}" for arm in (self.control, self.treated)]
            change = f"{self.mean:+.4g}" if self.has_path else "0"
            grid.append(["mean", change, *means, *[""] * (errors is not None)])
        is_plain = not self.has_path and self.control.exact
        source = [] if is_plain else [self._source()]
        return "\n".join([f"{self._heading()}:", *aligned(grid), *self._remarks(), *source])


def _labels(answer: Answer) -> list[str]:
    return [f"P({state})" for state in answer.states[0]] or ["mean"]


def brief(answer: Answer, values: Reals, form: str = ".4g") -> str:
    """One line, with a value for each state of the answer's one target, or for its mean."""
    pairs = zip(_labels(answer), values, strict=False)
    return listing((f"{label} {value:{form}}" for label, value in pairs), most=_MAX_BRIEF, show=str)


def distinct(effects: Sequence[Effect]) -> tuple[Effect, ...]:
    """Without repeats, which arise where an arc happens to carry no dependence."""
    arms = np.array([[*one.control.values, *one.treated.values] for one in effects])
    slack = _ROUNDING * np.abs(arms).max()
    return tuple(
        one
        for number, one in enumerate(effects)
        if not (np.abs(arms[:number] - arms[number]).max(axis=1) <= slack).any()
    )


def checked_change(
    network: _Nodes, cause: str, outcome: str, values: Sequence[Any] | None
) -> tuple[Any, Any]:
    """The control and the treatment."""
    require_pair(cause, outcome, network.types)
    node = network.node(cause)
    is_linear = values is None and all(network.node(n)._linear_gaussian for n in network.types)
    return checked_values(cause, node.states, values, has_unit=node.type == "count" or is_linear)


def checked_values(
    cause: str, states: Sequence[State], values: Sequence[Any] | None, *, has_unit: bool
) -> tuple[Any, Any]:
    """`has_unit` says whether a step from 0 to 1 is the usual change."""
    if values is None:
        values = _usual_change(cause, states, has_unit)
    wanted = "a pair, (control, treatment)"
    pair = items_of("values", values, wanted, ordered=True)
    if len(pair) != 2:
        raise OptionError(f"values must be {wanted}; got {values!r:.60}")
    return pair[0], pair[1]


def _usual_change(cause: str, states: Sequence[State], has_unit: bool) -> Sequence[Any]:
    if pair := off_and_on(states):
        return pair
    if has_unit:
        return 0, 1
    reason = f"has the states {listing(states)}" if states else "may not act linearly"
    raise OptionError(
        f"{cause!r} {reason}, so say which two values to compare: values=(control, treatment)"
    )
