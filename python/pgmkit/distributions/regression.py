"""The conditional distributions that are regressions on a node's parents."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pgmkit import _core
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.distributions.coefficients import Coefficient, Coefficients
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.moments import Moments
from pgmkit.options.local_models import Kind

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

INTERCEPT = "(intercept)"


def term_labels(parents: Sequence[str], states: Sequence[Sequence[State]]) -> tuple[str, ...]:
    """The intercept, then each numeric parent and each state but the first of the others."""
    labels = [INTERCEPT]
    for parent, known in zip(parents, states, strict=True):
        labels += [f"{parent}={state}" for state in known[1:]] if known else [parent]
    return tuple(labels)


class HasCoefficients(Conditional):
    @abstractmethod
    def _tabulate(self, level: float = 0.95) -> Coefficients:
        """The coefficients, with central credible intervals of this probability."""

    def describe(self, max_rows: int | None = None) -> str:
        return self._tabulate().describe(max_rows)

    def _scene(self, title: str | None) -> "Scene":
        return self._tabulate()._scene(title)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(HasCoefficients):
    """A normal, logistic, softmax or Poisson regression, in the data's own units."""

    family: Kind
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
    def kind(self) -> Kind:
        return self.family

    @property
    def terms(self) -> tuple[str, ...]:
        return term_labels(self.parents, self.parent_states)

    @property
    def parameter_count(self) -> int:
        return self.coefficients.size + (self.residual_sd is not None) + (self.group_sd is not None)

    @property
    def is_fitted(self) -> bool:
        return self.sample_size is not None

    def _compile(self) -> _core.models.Conditional:
        offsets = [] if self.group_offsets is None else self.group_offsets.tolist()
        sizes, flat = list(map(len, self.parent_states)), self.coefficients.ravel().tolist()
        predictor = _core.models.Predictor(sizes, flat, False, self.group_sd or 0.0, offsets)
        if self.residual_sd is not None:
            return _core.models.NormalNode(predictor, [self.residual_sd])
        return (_core.models.SoftmaxNode if self.states else _core.models.PoissonNode)(predictor)

    def _tabulate(self, level: float = 0.95) -> Coefficients:
        equations = [""] * len(self.coefficients)
        meaning = "normal" if self.residual_sd is not None else "Poisson, log of the mean"
        if self.kind == "softmax":
            equations = [f"{self.name}={state}" for state in self.states[1:]]
            meaning = f"softmax, log odds against {self.states[0]!r}"
        elif self.kind == "logistic":
            meaning = f"logistic, log odds of {self.states[-1]!r}"
        pairs = zip(self.parents, self.parent_states, strict=True)
        baselines = ", ".join(f"{parent}={known[0]}" for parent, known in pairs if known)
        remarks = [self._spreads(), baselines and f"baseline {baselines}"]
        title = f"{self._heading()}: {meaning}"
        return Coefficients(
            self._rows(equations, level), level, title, tuple(filter(None, remarks))
        )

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
    def kind(self) -> Kind:
        return "conditional_gaussian"

    @property
    def parameter_count(self) -> int:
        return sum(part.parameter_count for part in self._in_use())

    @property
    def is_fitted(self) -> bool:
        return any(part.is_fitted for part in self._in_use())

    def _compile(self) -> _core.models.Conditional:
        parts = self._in_use()
        flat = np.concatenate([part.coefficients[0] for part in parts]).tolist()
        predictor = _core.models.Predictor(list(map(len, self.parent_states)), flat, True, 0.0, [])
        return _core.models.NormalNode(predictor, [part.residual_sd or math.nan for part in parts])

    def _tabulate(self, level: float = 0.95) -> Coefficients:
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

    def _in_use(self) -> list[Regression]:
        return [part for own in self.components if (part := own or self.pooled)]


def configuration_labels(parents: Sequence[str], states: Sequence[Sequence[State]]) -> list[str]:
    """Such as "sex=f, smokes=no", for each configuration of the categorical parents."""
    pairs = zip(parents, states, strict=True)
    choices = [[f"{parent}={state}" for state in known] for parent, known in pairs if known]
    return list(map(", ".join, itertools.product(*choices)))
