"""What the exact engines share: every query follows from four kinds of native pass."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgmkit.base.context import Context
from pgmkit.data.table import Reals
from pgmkit.inference.engine import Batch, Column, Engine, Estimate, Evidence, Impossible


class PassEngine(Engine):
    """Each pass returns the log weight of its evidence first. If that is -inf, the rest is void."""

    exact = True
    _sizes: Sequence[int]

    def query(self, targets: Sequence[int], evidence: Evidence, context: Context) -> Estimate:
        if len(targets) > 1:
            return self._several(targets, evidence, context)
        log_weight, found, method = self._one_row(targets, False, evidence, context)
        require_possible(log_weight)
        return Estimate(found[0][0], method=method)

    def marginals(self, targets: Sequence[int], rows: Batch, context: Context) -> list[Estimate]:
        log_weights, found = self._batch(targets, False, rows, context)
        require_possible_rows(log_weights)
        return [Estimate(values) for values in found]

    def most_probable(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        log_weight, found, _ = self._one_row(targets, True, evidence, context)
        require_possible(log_weight)
        return [codes[0] for codes in found]

    def impute(self, rows: Batch, context: Context) -> list[Column]:
        log_weights, found = self._batch(range(len(rows.columns)), True, rows, context)
        require_possible_rows(log_weights)
        return found

    def log_likelihood(self, rows: Batch, context: Context) -> Estimate:
        return Estimate(self._batch((), False, rows, context)[0] - self._normaliser(context))

    def log_evidence(self, evidence: Evidence, context: Context) -> Estimate:
        log_weight = self._one_row((), False, evidence, context)[0]
        return Estimate(np.array(log_weight - self._normaliser(context)))

    def sample(self, count: int, evidence: Evidence, context: Context) -> list[Column]:
        log_weight, columns = self._draw(count, evidence, context)
        require_possible(log_weight)
        return columns

    def _several(self, targets: Sequence[int], evidence: Evidence, context: Context) -> Estimate:
        known = evidence.observed | evidence.do
        free = [target for target in targets if target not in known]
        log_weight, joint, method = self._joint(free, evidence, context)
        require_possible(log_weight)
        values = np.zeros([self._sizes[target] for target in targets])
        values[tuple(known.get(target, slice(None)) for target in targets)] = joint
        return Estimate(values, method=method)

    def _normaliser(self, context: Context) -> float:
        """The log weight of no evidence."""
        return 0.0

    @abstractmethod
    def _one_row(
        self, targets: Sequence[int], maximises: bool, evidence: Evidence, context: Context
    ) -> tuple[float, list[Column], str]:
        """As `_batch`, and the name of the method used. Only the targets are maximised."""

    @abstractmethod
    def _batch(
        self, targets: Sequence[int], maximises: bool, rows: Batch, context: Context
    ) -> tuple[Reals, list[Column]]:
        """Each target's distribution in each row, or its state in the row's best completion."""

    @abstractmethod
    def _joint(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> tuple[float, Reals, str]:
        """The table of any number of unobserved targets, and the name of the method used."""

    @abstractmethod
    def _draw(self, count: int, evidence: Evidence, context: Context) -> tuple[float, list[Column]]:
        """Every variable's column."""


def require_possible(log_weight: float) -> None:
    if log_weight == -math.inf:
        raise Impossible


def require_possible_rows(log_weights: Reals) -> None:
    if len(rows := np.flatnonzero(np.isinf(log_weights))):
        raise Impossible(rows.tolist())
