"""The regression whose form follows the data: additive splines, corrected by boosted trees."""

import copy
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pgmkit import _core
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.wording import counted, listing
from pgmkit.data.table import Reals, code_type
from pgmkit.distributions.coefficients import Coefficients
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.linear_summary import LinearSummary, read_summary
from pgmkit.distributions.requests import Saved
from pgmkit.options.prior_network import PriorNetwork

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene


@dataclass(frozen=True, eq=False, repr=False)
class Semiparametric(Conditional):
    """A transformation model for a number or ordered states, or else a multinomial logit."""

    column_type: str
    _parameters: Mapping[str, Any]  # plain lists and numbers, as the model file has them
    sample_size: float
    degrees_of_freedom: float  # the effective ones of the additive part
    curved: tuple[str, ...]  # the parents whose additive effects are not straight lines
    summary: LinearSummary | None = None

    @property
    def kind(self) -> str:
        return "semiparametric"

    @property
    def type(self) -> str:
        return "categorical" if self.states else self.column_type

    @property
    def is_whole(self) -> bool:
        return not self.states and self._parameters["transformation"]["steps_per_unit"] == 1

    @property
    def parameter_count(self) -> int:
        """The additive part's effective number. Boosted trees have no such count."""
        return round(self.degrees_of_freedom)

    @property
    def is_fitted(self) -> bool:
        return True

    def _compile(self) -> _core.model.Conditional:
        sizes = list(map(len, self.parent_states))
        return _core.nodes.compile(self._parameters, len(self.states), sizes, chosen_kernels())

    def _fields(self, networks: Sequence[PriorNetwork]) -> dict[str, object]:
        return {
            "type": self.column_type,
            "sample_size": self.sample_size,
            "degrees_of_freedom": self.degrees_of_freedom,
            "curved": self.curved,
            "summary": self.summary and self.summary.fields(),
            "parameters": self._parameters,
        }

    @property
    def _has_groups(self) -> bool:
        return bool(self._parameters["group_offsets"])

    @property
    def _is_discrete(self) -> bool:
        return all(self._family.values()) and not self._has_groups

    def _cpt(self) -> Reals:
        shape = [len(states) for states in self._family.values()]
        grid = np.meshgrid(*(np.arange(n, dtype=code_type(n)) for n in shape), indexing="ij")
        columns = [axis.ravel() for axis in grid]
        logs = _core.nodes.log_probabilities(self._compile(), columns, shape, None, len(columns[0]))
        table: Reals = np.exp(logs).reshape(shape)
        table /= table.sum(axis=-1, keepdims=True)
        return table

    @property
    def _has_coefficients(self) -> bool:
        return self.summary is not None

    def _coefficients(self, level: float = 0.95) -> Coefficients:
        assert self.summary is not None
        return self.summary.coefficients(self, level, f"The node itself is a {self._form}.")

    def _widened(self, share: float) -> "Semiparametric":
        if self.summary is None:
            return self
        errors = tuple(error / math.sqrt(share) for error in self.summary.errors)
        return replace(self, summary=replace(self.summary, errors=errors))

    def _in_place_of(self, refit: Self) -> Self | None:
        parts = [part for part in ("location_scale", "tilt") if self._trees(part)]
        if not parts or self._has_groups or refit.states != self.states:
            return None
        if refit.parent_states == self.parent_states:
            return self
        parameters = copy.deepcopy(dict(self._parameters))
        for feature, old in enumerate(self.parent_states):
            if (new := refit.parent_states[feature]) != old:
                _recode(parameters, parts, feature, list(map(new.index, old)), len(new))
        return replace(
            self, parent_states=refit.parent_states, _parameters=parameters, summary=refit.summary
        )

    @property
    def _form(self) -> str:
        if "transformation" not in self._parameters:
            family = "logistic regression" if len(self.states) <= 2 else "multinomial logit"
        elif self.states:
            family = "proportional odds model"
        else:
            family = "transformation model"
        features = {
            "splines": self.curved,
            "random intercepts": self._has_groups,
            "boosted trees": self._trees("tilt") or self._trees("location_scale"),
        }
        present = " and ".join(word for word, is_there in features.items() if is_there)
        return f"{family} with {present}" if present else family

    def _trees(self, part: str) -> int:
        return len(self._parameters[part]["depths"]) if part in self._parameters else 0

    def _details(self) -> list[str]:
        lines = [] if self.states else [_values(self._parameters["transformation"])]
        if self.curved:
            lines.append(f"curved in {listing(self.curved, show=str)}")
        if count := self._trees("location_scale"):
            lines.append(f"{counted(count, 'tree')} for interactions and unequal spread")
        if count := self._trees("tilt"):
            is_ordered = "transformation" in self._parameters
            purpose = "the shape of the distribution" if is_ordered else "interactions"
            lines.append(f"{counted(count, 'tree')} for {purpose}")
        if self._has_groups:
            lines.append(f"sd between groups {self._parameters['group_sd']:.3g}, in log odds")
        return [*lines, f"{self.sample_size:,.10g} rows"]

    def describe(self, max_rows: int | None = None) -> str:
        lines = self._details()
        if self.summary is not None and self.parents:
            lines.append(self.summary.coefficients(self, 0.95).describe(max_rows))
        return f"{self._heading()}: {self._form}\n" + textwrap.indent("\n".join(lines), "  ")

    def _scene(self, title: str | None) -> "Scene":
        if self.summary is not None:
            return self._coefficients()._scene(title)
        return Coefficients((), 0.95, self._heading(), (self._form, *self._details()))._scene(title)


def _recode(
    parameters: dict[str, Any], parts: list[str], feature: int, codes: list[int], states: int
) -> None:
    """Moves a parent's states to these `codes`.

    A new state has no effect, or if it is ordinal, one between those of its neighbours.
    """

    def moved(code: float) -> float:
        return float(np.interp(code, range(len(codes)), codes))

    effect = parameters["effects"][feature]
    if effect["knots"]:
        # A constant parent has a second knot beyond its only state.
        effect["knots"] = [moved(k) + max(k - len(codes) + 1, 0) for k in effect["knots"]]
    else:
        values = np.zeros((states, len(parameters["intercepts"])))
        values[codes] = np.reshape(effect["values"], (len(codes), -1))
        effect["values"] = values.ravel().tolist()
    for part in parts:
        parameters[part]["splits"] = [
            (own, is_equality, moved(value) if own == feature else value)
            for own, is_equality, value in parameters[part]["splits"]
        ]


def _values(transformation: Mapping[str, Any]) -> str:
    """Such as "whole numbers, at least 0"."""
    steps = transformation["steps_per_unit"]
    words = ["whole numbers" if steps == 1 else f"steps of {1 / steps:g}" if steps else "numbers"]
    for key, word, side in (("lower_bound", "at least", 0.5), ("upper_bound", "at most", -0.5)):
        if (bound := transformation[key]) is not None:
            words.append(f"{word} {(bound + side) / steps if steps else bound:g}")
    return ", ".join(words)


def read_semiparametric(saved: Saved) -> Semiparametric:
    record, (_, states, parents, _) = saved.record, saved.head
    types = ("categorical", "ordinal") if states else ("continuous", "count")
    column_type = record.take_choice("type", types)
    size, freedom = (record.take_positive(key) for key in ("sample_size", "degrees_of_freedom"))
    curved = tuple(record.take_list("curved", str))
    if not set(curved) <= set(parents):
        raise record.error("curved", "must name only parents")
    summary = None if record.take_null("summary") else read_summary(saved)
    parameters = record.take("parameters", dict)
    record.finish()
    node = Semiparametric(*saved.head, column_type, parameters, size, freedom, curved, summary)
    try:
        node._compile()
    except KeyError as error:
        raise record.error("parameters", f"lacks {error}") from None
    except ValueError as error:
        raise record.error("parameters", f"is damaged: {error}") from None
    except (TypeError, RuntimeError):
        raise record.error("parameters", "holds something of the wrong type") from None
    if len(parameters["group_offsets"]) not in (0, saved.groups * len(parameters["intercepts"])):
        raise record.error("parameters", 'must have offsets for all of the model\'s "groups"')
    return node
