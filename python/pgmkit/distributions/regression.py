"""The conditional distributions that are regressions on a node's parents."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgmkit import _core
from pgmkit.base.kernels import chosen_kernels
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.distributions.coefficients import Coefficient, Coefficients, HasCoefficients
from pgmkit.distributions.conditional import LinearGaussian
from pgmkit.distributions.moments import Moments
from pgmkit.options.prior_network import PriorNetwork

INTERCEPT = "(intercept)"


def term_labels(parents: Sequence[str], states: Sequence[Sequence[State]]) -> tuple[str, ...]:
    """The intercept, then each numeric parent and each state but the first of the others."""
    labels = [INTERCEPT]
    for parent, known in zip(parents, states, strict=True):
        labels += [f"{parent}={state}" for state in known[1:]] if known else [parent]
    return tuple(labels)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(HasCoefficients):
    """A normal, logistic, softmax or Poisson regression, in the data's own units."""

    family: str
    coefficients: Reals  # equations by terms; a categorical node's first state has no equation
    residual_sd: float | None = None  # of a normal node
    covariance: Reals | None = None  # of the flattened coefficients; None unless fitted
    sample_size: float | None = None
    degrees_of_freedom: float | None = None  # if the coefficients follow Student's t, not a normal
    group_sd: float | None = None
    group_offsets: Reals | None = None  # one for each of the network's groups
    moments: Moments | None = None  # of a normal node's rows, for updates
    maximum_likelihood: bool = False  # whether `moments` gave `residual_sd` that way

    @property
    def kind(self) -> str:
        return self.family

    @property
    def type(self) -> str:
        return super().type if self.states or self.residual_sd is not None else "count"

    @property
    def terms(self) -> tuple[str, ...]:
        return term_labels(self.parents, self.parent_states)

    @property
    def parameter_count(self) -> int:
        return self.coefficients.size + (self.residual_sd is not None) + (self.group_sd is not None)

    @property
    def is_fitted(self) -> bool:
        return self.sample_size is not None

    @property
    def _effective_parameters(self) -> float:
        if self.group_offsets is None or not self.group_sd:
            return self.parameter_count
        # At the likeliest sd, this is the trace of the matrix that shrinks the offsets.
        return self.parameter_count + float(np.sum((self.group_offsets / self.group_sd) ** 2))

    @property
    def _has_groups(self) -> bool:
        return self.group_sd is not None

    def _compile(self) -> _core.model.Conditional:
        offsets = [] if self.group_offsets is None else self.group_offsets.tolist()
        sizes, flat = list(map(len, self.parent_states)), self.coefficients.ravel().tolist()
        predictor = _core.model.Predictor(sizes, flat, False, self.group_sd or 0.0, offsets)
        if self.residual_sd is not None:
            return _core.model.NormalNode(predictor, [self.residual_sd])
        if self.states:
            return _core.model.SoftmaxNode(predictor, chosen_kernels())
        return _core.model.PoissonNode(predictor)

    def _coefficients(self, level: float = 0.95) -> Coefficients:
        equations = [""] * len(self.coefficients)
        meaning = "normal" if self.residual_sd is not None else "Poisson, log of the mean"
        if len(self.states) > 2:
            equations = [f"{self.name}={state}" for state in self.states[1:]]
            meaning = f"softmax, log odds against {self.states[0]!r}"
        elif self.states:
            meaning = f"logistic, log odds of {self.states[-1]!r}"
        pairs = zip(self.parents, self.parent_states, strict=True)
        baselines = ", ".join(f"{parent}={known[0]}" for parent, known in pairs if known)
        remarks = [self._spreads(), baselines and f"baseline {baselines}"]
        title = f"{self._heading()}: {meaning}"
        return Coefficients(
            self._rows(equations, level), level, title, tuple(filter(None, remarks))
        )

    @property
    def _linear_gaussian(self) -> LinearGaussian | None:
        if self.residual_sd is None:
            return None
        offsets = [] if self.group_offsets is None else self.group_offsets.tolist()
        return LinearGaussian(self.coefficients[0], self.residual_sd, self.group_sd or 0.0, offsets)

    def _fields(self, networks: Sequence[PriorNetwork] = ()) -> dict[str, object]:
        arrays = {"covariance": self.covariance, "group_offsets": self.group_offsets}
        fields: dict[str, object] = {
            "coefficients": self.coefficients.ravel().tolist(),
            "residual_sd": self.residual_sd,
            "sample_size": self.sample_size,
            "degrees_of_freedom": self.degrees_of_freedom,
            "group_sd": self.group_sd,
            **{key: None if a is None else a.ravel().tolist() for key, a in arrays.items()},
        }
        if self.moments is not None:
            fields["moments"] = _moment_fields(self.moments)
            fields["maximum_likelihood"] = self.maximum_likelihood
        return fields

    def _summary(self) -> tuple[str, Any]:
        section, fields = super()._summary()
        return section, fields | {"residual_sd": self.residual_sd, "group_sd": self.group_sd}

    def _map_regressions(self, change: Callable[["Regression"], "Regression"]) -> "Regression":
        return change(self)

    def _widened(self, share: float) -> "Regression":
        if self.covariance is None or self.sample_size is None or share == 1:
            return self
        freedom = share * self.sample_size - len(self.terms)
        if freedom < 1:
            return self._without_errors()
        student = None if self.degrees_of_freedom is None else freedom
        return replace(self, covariance=self.covariance / share, degrees_of_freedom=student)

    def _without_errors(self) -> "Regression":
        return replace(self, covariance=None, degrees_of_freedom=None)

    def _rows(self, equations: Sequence[str], level: float) -> tuple[Coefficient, ...]:
        labels = itertools.product(equations, self.terms)
        estimates = self.coefficients.ravel().tolist()
        if self.covariance is None:
            plain = zip(labels, estimates, strict=True)
            return tuple(Coefficient(*label, value, None, None, None) for label, value in plain)
        from scipy.special import ndtri, stdtrit

        upper, freedom = (1 + level) / 2, self.degrees_of_freedom
        reach = float(ndtri(upper) if freedom is None else stdtrit(freedom, upper))
        errors = np.sqrt(self.covariance.diagonal()).tolist()
        return tuple(
            Coefficient(*label, value, error, value - reach * error, value + reach * error)
            for label, value, error in zip(labels, estimates, errors, strict=True)
        )

    def _spreads(self) -> str:
        """The standard deviations and the sample size, as text."""
        parts = [f"residual sd {self.residual_sd:.5g}"] if self.residual_sd is not None else []
        if self.group_sd is not None:
            parts.append(f"sd between groups {self.group_sd:.5g}")
        if self.sample_size is not None:
            parts.append(f"{self.sample_size:,.10g} rows")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalGaussian(HasCoefficients):
    """A normal regression on the numeric parents for each configuration of the others."""

    # The last categorical parent changes fastest. None stands for `pooled`.
    components: tuple[Regression | None, ...]
    pooled: Regression | None = None  # fitted to all rows, for configurations with too few
    moments: tuple[Moments | None, ...] | None = None  # of each configuration that had rows
    maximum_likelihood: bool = False

    @property
    def kind(self) -> str:
        return "conditional_gaussian"

    @property
    def parameter_count(self) -> int:
        return sum(part.parameter_count for part in self._in_use())

    @property
    def is_fitted(self) -> bool:
        return any(part.is_fitted for part in self._in_use())

    @property
    def _sample_size(self) -> float | None:
        return sum(part.size for part in self.moments or () if part) or None

    def _compile(self) -> _core.model.Conditional:
        parts = self._in_use()
        flat = np.concatenate([part.coefficients[0] for part in parts]).tolist()
        predictor = _core.model.Predictor(list(map(len, self.parent_states)), flat, True, 0.0, [])
        return _core.model.NormalNode(predictor, [part.residual_sd or math.nan for part in parts])

    def _coefficients(self, level: float = 0.95) -> Coefficients:
        rows: list[Coefficient] = []
        remarks = []
        labels = configuration_labels(self.parents, self.parent_states)
        for label, own, part in zip(labels, self.components, self._in_use(), strict=True):
            rows += part._rows([label], level)
            remarks.append(
                f"{label}: {'' if own else 'too few rows, so pooled; '}{part._spreads()}"
            )
        title = f"{self._heading()}: conditional Gaussian"
        return Coefficients(tuple(rows), level, title, tuple(remarks))

    def _fields(self, networks: Sequence[PriorNetwork]) -> dict[str, object]:
        fields: dict[str, object] = {
            "components": [part and part._fields() for part in self.components],
            "pooled": self.pooled and self.pooled._fields(),
        }
        if self.moments is not None:
            fields["moments"] = [part and _moment_fields(part) for part in self.moments]
            fields["maximum_likelihood"] = self.maximum_likelihood
        return fields

    def _map_regressions(self, change: Callable[[Regression], Regression]) -> "ConditionalGaussian":
        old = [self.pooled, *self.components]
        new = [part and change(part) for part in old]
        return self if new == old else replace(self, pooled=new[0], components=tuple(new[1:]))

    @property
    def _normal_parts(self) -> Sequence[Regression]:
        return self._in_use()

    def _in_use(self) -> list[Regression]:
        return [part for own in self.components if (part := own or self.pooled)]


def configuration_labels(parents: Sequence[str], states: Sequence[Sequence[State]]) -> list[str]:
    """Such as "sex=f, smokes=no", for each configuration of the categorical parents."""
    pairs = zip(parents, states, strict=True)
    choices = [[f"{parent}={state}" for state in known] for parent, known in pairs if known]
    return list(map(", ".join, itertools.product(*choices)))


def _moment_fields(moments: Moments) -> dict[str, object]:
    means, root = moments.means.tolist(), moments.root.ravel().tolist()
    return {"size": moments.size, "means": means, "root": root}
