"""The scores of a graph on data. All are natural logs, and higher is better."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields

from pgmkit._core.gaussian import WishartPrior
from pgmkit._core.scoring import TableScore, TableScoreKind
from pgmkit.base.errors import OptionError
from pgmkit.base.options import by_name, real_number
from pgmkit.options.prior_network import Network, checked_network

__all__ = [
    "AIC",
    "BIC",
    "K2",
    "MDL",
    "BDe",
    "BDeu",
    "BDs",
    "BGe",
    "Laplace",
    "LogLikelihood",
    "Score",
]

ScoreFunction = Callable[[str, tuple[str, ...]], float]

_OPTION_RANGE = (1e-12, 1e15)  # far from overflow and underflow in any table


@dataclass(frozen=True)
class Score:
    """A score that is a sum over the nodes, each given its parents."""

    def __post_init__(self) -> None:
        least, most = _OPTION_RANGE
        for field in fields(self):
            if field.type is not float:
                continue
            value = real_number(field.name, getattr(self, field.name))
            if not least <= value <= most:
                raise OptionError(f"{field.name} must be from {least:g} to {most:g}; got {value}")
            object.__setattr__(self, field.name, value)

    def _for_tables(self, sample_size: float) -> TableScore:
        raise OptionError(f"{type(self).__name__} does not score categorical columns")


@dataclass(frozen=True)
class PenalisedLikelihood(Score, ABC):
    """The maximised log-likelihood, less a penalty for each free parameter."""

    @abstractmethod
    def _per_parameter(self, sample_size: float) -> float:
        """`sample_size` is the weight of the rows where the child was not set; it may be zero."""

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.likelihood, self._per_parameter(sample_size), 1)


@dataclass(frozen=True)
class LogLikelihood(PenalisedLikelihood):
    """The maximised log-likelihood. No arc lowers it, so limit the parents when searching."""

    def _per_parameter(self, sample_size: float) -> float:
        return 0


@dataclass(frozen=True)
class AIC(PenalisedLikelihood):
    """The log-likelihood, less `penalty` for each free parameter."""

    penalty: float = 1.0

    def _per_parameter(self, sample_size: float) -> float:
        return self.penalty


@dataclass(frozen=True)
class BIC(PenalisedLikelihood):
    """The log-likelihood, less `penalty` times ln(N) / 2 for each free parameter.

    A node's N leaves out the rows where an intervention set it.
    """

    penalty: float = 1.0

    def _per_parameter(self, sample_size: float) -> float:
        return self.penalty * math.log(max(sample_size, 1)) / 2


@dataclass(frozen=True)
class MDL(BIC):
    """BIC, less ln(columns) for each arc: the cost of naming a parent."""


@dataclass(frozen=True)
class K2(Score):
    """The marginal likelihood with one pseudo-count in each cell (Cooper & Herskovits 1992)."""

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.k2, 0, 1)


@dataclass(frozen=True)
class BDeu(Score):
    """The marginal likelihood with `ess` pseudo-counts spread evenly over each table."""

    ess: float = 1.0

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.bdeu, 0, self.ess)


@dataclass(frozen=True)
class BDe(Score):
    """The marginal likelihood with `ess` pseudo-counts spread as a prior network expects.

    Args:
        network: A network of tables (Heckerman et al. 1995). Without one, this is BDeu.
        kappa: Each arc added to the prior network or dropped from it multiplies a graph's prior
            probability by this, which is at most 1. A reversed arc is both.
    """

    network: Network | None = None
    ess: float = 1.0
    kappa: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kappa > 1:
            raise OptionError(f"kappa must be at most 1, which penalises nothing; got {self.kappa}")
        object.__setattr__(self, "network", checked_network(self.network))

    def _for_tables(self, sample_size: float) -> TableScore:
        """Without a network."""
        return BDeu(self.ess)._for_tables(sample_size)


@dataclass(frozen=True)
class BDs(Score):
    """BDeu spread over only those configurations of the parents that occur (Scutari 2016)."""

    ess: float = 1.0

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.bds, 0, self.ess)


@dataclass(frozen=True, kw_only=True)
class BGe(Score):
    """The marginal likelihood of continuous columns under a normal-Wishart prior.

    The prior expects unit variances, so the score depends on the columns' units.

    Args:
        mean_ess: The equivalent sample size of the prior on the means, which are the data's.
        precision_ess: The Wishart's degrees of freedom beyond the number of columns plus one.
    """

    mean_ess: float = 1.0
    precision_ess: float = 1.0

    def _for_gaussians(self) -> WishartPrior:
        return WishartPrior(self.mean_ess, self.precision_ess)


@dataclass(frozen=True)
class Laplace(Score):
    """The marginal likelihood of each regression, by Laplace's approximation at the mode.

    Continuous columns are standardised, each coefficient is normal with variance 1000, and each
    precision is Gamma(1, 5e-5). A table needs no approximation, and gets BDeu(1).
    """

    def _for_tables(self, sample_size: float) -> TableScore:
        return BDeu()._for_tables(sample_size)


BY_NAME: dict[str, type[Score]] = {
    "loglik": LogLikelihood,
    "aic": AIC,
    "bic": BIC,
    "mdl": MDL,
    "k2": K2,
    "bdeu": BDeu,
    "bde": BDe,
    "bds": BDs,
    "bge": BGe,
    "laplace": Laplace,
}


def checked_score(score: object) -> Score | ScoreFunction:
    if isinstance(score, type) and issubclass(score, Score):
        raise OptionError(f"score must be an object, not its class: write {score.__name__}()")
    if isinstance(score, Score) or callable(score):
        return score
    besides = "one of pgmkit.scores or a function (child, parents) -> float"
    return by_name("score", score, BY_NAME, besides=besides)()
