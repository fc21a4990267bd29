"""The scores of a graph on data. All are natural logs, and higher is better."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields

from pgmkit._core.scoring import TableScore, TableScoreKind
from pgmkit.errors import OptionError
from pgmkit.options import real_number

__all__ = ["AIC", "BIC", "BY_NAME", "K2", "MDL", "BDeu", "BDs", "LogLikelihood", "Score"]

ScoreFunction = Callable[[str, tuple[str, ...]], float]

_OPTION_RANGE = (1e-12, 1e15)  # far from overflow and underflow in any table


@dataclass(frozen=True)
class Score(ABC):
    """A score that is a sum over the nodes, each given its parents."""

    def __post_init__(self) -> None:
        least, most = _OPTION_RANGE
        for field in fields(self):
            value = real_number(field.name, getattr(self, field.name))
            if not least <= value <= most:
                raise OptionError(f"{field.name} must be from {least:g} to {most:g}; got {value}")
            object.__setattr__(self, field.name, value)

    @abstractmethod
    def _for_tables(self, sample_size: float) -> TableScore: ...


@dataclass(frozen=True)
class LogLikelihood(Score):
    """The maximised log-likelihood. No arc lowers it, so limit the parents when searching."""

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.likelihood, 0, 1)


@dataclass(frozen=True)
class AIC(Score):
    """The log-likelihood, less `penalty` for each free parameter."""

    penalty: float = 1.0

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.likelihood, self.penalty, 1)


@dataclass(frozen=True)
class BIC(Score):
    """The log-likelihood, less `penalty` times ln(N) / 2 for each free parameter."""

    penalty: float = 1.0

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.likelihood, self.penalty * math.log(sample_size) / 2, 1)


@dataclass(frozen=True)
class MDL(BIC):
    """BIC, less ln(columns) for each arc: the cost of naming a parent."""


@dataclass(frozen=True)
class K2(Score):
    """The marginal likelihood with one imaginary row in each cell (Cooper & Herskovits 1992)."""

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.k2, 0, 1)


@dataclass(frozen=True)
class BDeu(Score):
    """The marginal likelihood with `ess` imaginary rows spread evenly over each table."""

    ess: float = 1.0

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.bdeu, 0, self.ess)


@dataclass(frozen=True)
class BDs(Score):
    """BDeu spread over only those configurations of the parents that occur (Scutari 2016)."""

    ess: float = 1.0

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.bds, 0, self.ess)


BY_NAME: dict[str, type[Score]] = {
    "loglik": LogLikelihood,
    "aic": AIC,
    "bic": BIC,
    "mdl": MDL,
    "k2": K2,
    "bdeu": BDeu,
    "bds": BDs,
}
