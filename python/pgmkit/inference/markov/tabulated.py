"""The engines for tables, on features that were turned into tables and further variables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pgmkit.base.context import Context
from pgmkit.inference.engine import Batch, Column, Engine, Estimate, Evidence
from pgmkit.inference.exact import ExactEngine
from pgmkit.inference.factors import Factors


class UnnormalisedEngine(ExactEngine):
    def _normaliser(self, context: Context) -> float:
        return 0.0


class TabulatedEngine(Engine):
    """Hides the variables past the model's `own`, and the scale taken out of the tables."""

    def __init__(self, inner: Engine, factors: Factors, own: int, log_scale: float) -> None:
        self.method, self.exact = inner.method, inner.exact
        self._inner, self._own, self._log_scale = inner, own, log_scale
        self._further = range(own, len(factors.sizes))

    def query(self, targets: Sequence[int], evidence: Evidence, context: Context) -> Estimate:
        return self._inner.query(targets, evidence, context)

    def marginals(self, targets: Sequence[int], rows: Batch, context: Context) -> list[Estimate]:
        return self._inner.marginals(targets, self._padded(rows), context)

    def most_probable(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        # The further variables follow from the others, and are cheaper to maximise than to sum.
        further = self._further if len({*targets, *evidence.observed}) == self._own else ()
        return self._inner.most_probable([*targets, *further], evidence, context)[: len(targets)]

    def impute(self, rows: Batch, context: Context) -> list[Column]:
        return self._inner.impute(self._padded(rows), context)[: self._own]

    def log_likelihood(self, rows: Batch, context: Context) -> Estimate:
        return self._rescaled(self._inner.log_likelihood(self._padded(rows), context))

    def log_evidence(self, evidence: Evidence, context: Context) -> Estimate:
        return self._rescaled(self._inner.log_evidence(evidence, context))

    def sample(self, count: int, evidence: Evidence, context: Context) -> list[Column]:
        return self._inner.sample(count, evidence, context)[: self._own]

    def _padded(self, rows: Batch) -> Batch:
        return Batch(rows.count, [*rows.columns, *[None] * len(self._further)])

    def _rescaled(self, found: Estimate) -> Estimate:
        return replace(found, values=found.values + self._log_scale)
