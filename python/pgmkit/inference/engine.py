"""What the queries of a model ask of an engine. Variables and states are indices here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import OptionError
from pgmkit.base.progress import Reporter
from pgmkit.data.table import Reals

Column = NDArray[Any]
"""Codes of `code_type(states)`, whose largest value is missing; or floats, with NaN for that."""


@dataclass(slots=True)
class Evidence:
    """What one question takes as known. No variable is in two of the dicts."""

    observed: dict[int, Any] = field(default_factory=dict)  # a state's index, or a number
    likelihoods: dict[int, Reals] = field(default_factory=dict)  # soft: a weight for each state
    do: dict[int, Any] = field(default_factory=dict)  # set from outside, and cut from its parents
    group: int | None = None  # whose random intercepts apply; None is a new group


@dataclass(slots=True)
class Batch:
    """Rows of evidence, each with its own missing values."""

    count: int
    columns: list[Column | None]  # by variable; None is missing in every row
    groups: NDArray[np.uint32] | None = None  # for random intercepts

    def take(self, chosen: NDArray[np.bool_]) -> "Batch":
        rows = np.flatnonzero(chosen)
        columns = [None if column is None else column[rows] for column in self.columns]
        return Batch(len(rows), columns, None if self.groups is None else self.groups[rows])


class Effort(NamedTuple):
    """A call's checked options."""

    threads: int
    memory_limit: float  # in bytes
    seed: int = 0
    samples: int | None = None  # None leaves it to the engine
    reporter: Reporter | None = None  # the call's clock and progress, if it has them

    def report(self, fraction: float | None = None) -> None:
        """Native code calls this every so often. It raises once the time is up."""
        if self.reporter is not None:
            self.reporter(None, fraction)


@dataclass(slots=True)
class Estimate:
    """What an engine found. In a batch, the arrays' first axis is the row."""

    values: Reals  # probabilities with an axis for each target; for a number, (mean, sd)
    standard_error: Reals | None = None  # of the same shape, from a sampler
    converged: bool = True  # False if an iteration did not settle, or chains did not mix
    samples: int | None = None
    effective_samples: float | None = None
    covariance: Reals | None = None  # for several numbers, whose `values` are targets x 2
    method: str | None = None  # if the engine chose among several


class Impossible(Exception):
    """The evidence has probability zero. The query words it, as `ImpossibleEvidence`."""

    def __init__(self, rows: Sequence[int] = ()) -> None:
        self.rows = rows  # of a batch, from zero


class Engine(ABC):
    """One method, bound to one model. It is kept, and threads may share it.

    An engine may raise `Impossible` or `TooLarge`. The queries warn of what is approximate.
    """

    method: str
    exact: bool

    @abstractmethod
    def query(self, targets: Sequence[int], evidence: Evidence, effort: Effort) -> Estimate:
        """The joint distribution of distinct targets, which may be among the evidence."""

    def marginals(self, targets: Sequence[int], rows: Batch, effort: Effort) -> list[Estimate]:
        """Each target's distribution in each row."""
        raise self._cannot("marginals")

    def most_probable(
        self, targets: Sequence[int], evidence: Evidence, effort: Effort
    ) -> Sequence[Any]:
        """The targets' jointly most probable codes or numbers, with the others summed out."""
        raise self._cannot("the most probable values")

    def impute(self, rows: Batch, effort: Effort) -> list[Column]:
        """Every variable's column, with the missing values filled."""
        raise self._cannot("imputed rows")

    def log_likelihood(self, rows: Batch, effort: Effort) -> Estimate:
        """Each row's log-probability with its missing values summed out; -inf if impossible."""
        raise self._cannot("likelihoods")

    def log_evidence(self, evidence: Evidence, effort: Effort) -> Estimate:
        """The log-probability of the evidence, with no axis; -inf if it is impossible."""
        raise self._cannot("the probability of evidence")

    def sample(self, count: int, evidence: Evidence, effort: Effort) -> list[Column]:
        """Every variable's column, drawn given the evidence."""
        raise self._cannot("samples")

    def _cannot(self, what: str) -> OptionError:
        return OptionError(f"the method {self.method!r} does not give {what}; choose another")
