"""Average causal effects: the difference that setting a node makes to another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from pgmkit.base.errors import OptionError
from pgmkit.base.options import items_of
from pgmkit.base.wording import listing
from pgmkit.causal.adjustment import require_pair
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.data.values import meaning
from pgmkit.distributions import Conditional
from pgmkit.graph import DAG
from pgmkit.inference.answer import Answer
from pgmkit.inference.calls import Options, in_turn
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

# Published networks list these first, although they are the treatment.
_AFFIRMATIVES = ("yes", "present", "positive")


class _Nodes(Protocol):
    @property
    def types(self) -> Mapping[str, str]: ...
    def node(self, name: str) -> Conditional: ...


class _Network(_Nodes, Protocol):
    @property
    def dag(self) -> DAG: ...
    @property
    def query(self) -> Callable[..., Answer]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Drawable):
    """How the outcome changes when the cause is set to one value instead of another.

    `effect["yes"]` is the change in a state's probability, and `values` holds them all. For a
    continuous or count outcome, `mean` is the change in its mean.

    Attributes:
        cause: The node that is set.
        change: The values that the cause is set to: the control, then the treatment.
        control: The `Answer` about the outcome under the control.
        treated: The one under the treatment.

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

    @property
    def outcome(self) -> str:
        """The node whose change this is."""
        return self.control.targets[0]

    @property
    def values(self) -> Reals:
        """The changes in the states' probabilities; for a number, those in its mean and sd."""
        return self.treated.values - self.control.values

    @property
    def mean(self) -> float:
        """The change in the mean of a continuous or count outcome."""
        return float(self.treated.mean - self.control.mean)

    @property
    def standard_error(self) -> Reals | None:
        """Of each value, from sampling alone. None if the method gives no estimate."""
        first, second = self.control.standard_error, self.treated.standard_error
        if first is None or second is None:
            return None
        return np.zeros_like(first) if self.treated is self.control else np.hypot(first, second)

    @property
    def exact(self) -> bool:
        """Whether both answers are exact."""
        return self.control.exact and self.treated.exact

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
        note = "" if self.exact and self.converged else self._source()
        title, states = checked_title(title, self._heading()), self.control.states[0]
        return estimates.effect(self.outcome, states, settings, self.standard_error, title, note)

    def _heading(self) -> str:
        before, after = self.change
        return f"Effect on {self.outcome} of setting {self.cause} to {after!r}, not {before!r}"

    def _source(self) -> str:
        caution = "" if self.converged else " It did not converge: do not rely on it."
        return f"{'Exact' if self.exact else 'Approximate'}, by {self.method}.{caution}"

    def __repr__(self) -> str:
        lines = [f"{self._heading()}:"]
        labels = [f"P({state})" for state in self.control.states[0]] or ["mean"]
        errors = None if self.exact else self.standard_error
        for cell, label in enumerate(labels):
            error = "" if errors is None else f", sampling error {errors[cell]:.2g}"
            lines.append(
                f"  {label:{max(map(len, labels))}}  {self.values[cell]:+.4g}  "
                f"({self.control.values[cell]:.4g} to {self.treated.values[cell]:.4g}{error})"
            )
        return "\n".join([*lines, self._source()])


def average_effect(
    network: _Network, cause: str, outcome: str, *, values: Sequence[Any] | None, **options: Any
) -> Effect:
    """Two queries, whose draws are independent as their evidence differs."""
    change = checked_change(network, cause, outcome, values)
    turns: Iterator[Any] = in_turn(cast(Options, options))
    control, treated = (network.query(outcome, do={cause: v}, **next(turns)) for v in change)
    given = options.get("given")  # perhaps a pandas row, which iterates over its values
    if {outcome, *({} if given is None else dict(given))}.isdisjoint(
        network.dag.descendants(cause)
    ):
        treated = control  # the cause changes nothing, and two samples would only add noise
    return Effect(cause, change, control, treated)


def checked_change(
    network: _Nodes, cause: str, outcome: str, values: Sequence[Any] | None
) -> tuple[Any, Any]:
    """The control and the treatment."""
    require_pair(cause, outcome, network.types)
    if values is None:
        values = _usual_change(network, cause)
    wanted = "a pair, (control, treatment)"
    pair = items_of("values", values, wanted, ordered=True)
    if len(pair) != 2:
        raise OptionError(f"values must be {wanted}; got {values!r:.60}")
    return pair[0], pair[1]


def _usual_change(network: _Nodes, cause: str) -> Sequence[Any]:
    node = network.node(cause)
    if len(node.states) == 2:
        first, second = map(meaning, node.states)
        if isinstance(first, str) or isinstance(second, str):
            is_reversed = str(first).casefold() in _AFFIRMATIVES
        else:
            is_reversed = first > second
        return node.states[::-1] if is_reversed else node.states
    if node.type == "count" or all(network.node(n)._linear_gaussian for n in network.types):
        return 0, 1
    reason = f"has the states {listing(node.states)}" if node.states else "may not act linearly"
    raise OptionError(
        f"{cause!r} {reason}, so say which two values to compare: values=(control, treatment)"
    )
