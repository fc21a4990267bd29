"""The queries of an engine, in terms of a native model that is split into parts by the evidence."""

import enum
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core.approximate import Model
from pgmkit.base.context import Context
from pgmkit.base.errors import TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.base.wording import listing
from pgmkit.data.table import Reals
from pgmkit.inference.calls import warn_if_rough
from pgmkit.inference.engine import Batch, Column, Engine, Estimate, Evidence, Impossible

# With independent draws, a probability's standard error is at most 0.5 / sqrt(samples): 0.0035 for
# a query, and 0.011 for each row of a batch.
QUERY_SAMPLES = 20_000
ROW_SAMPLES = 2_000
_CELLS_AT_ONCE = 64  # of a joint distribution whose mode is read from samples
_BYTES_PER_CELL = 300  # each of 32 chains counts its own visits


class Outcome(enum.IntEnum):
    """As the native one."""

    SOUND = 0
    UNCONVERGED = 1
    NO_WEIGHT = 2
    IMPOSSIBLE = 3


@dataclass(frozen=True, slots=True)
class Request:
    """Native code reads these by name. The evidence holds for every row."""

    observed: dict[int, Any]
    do: dict[int, Any]
    likelihoods: dict[int, Reals]
    ranges: dict[int, tuple[float, float]]
    group: int | None
    count: int
    columns: list[Column | None]
    groups: NDArray[np.uint32] | None
    is_batch: bool
    seed: int
    samples: int
    context: Context

    @classmethod
    def of(
        cls, context: Context, evidence: Evidence | None = None, rows: Batch | None = None
    ) -> "Request":
        known, batch = evidence or Evidence(), rows or Batch(1, [])
        samples = context.samples or (QUERY_SAMPLES if rows is None else ROW_SAMPLES)
        return cls(
            *(known.observed, known.do, known.likelihoods, known.ranges, known.group),
            *(batch.count, batch.columns, batch.groups, rows is not None),
            *(context.seed, samples, context),
        )


@dataclass(frozen=True, slots=True)
class Findings:
    """What was found in each row."""

    outcomes: Reals
    log_evidence: Reals
    log_evidence_error: Reals
    effective_samples: Reals  # infinite if nothing was drawn
    methods: Reals  # the native bits, from a model that chooses among several

    @property
    def converged(self) -> bool:
        return not (self.outcomes == Outcome.UNCONVERGED).any()


class NativeEngine(Engine):
    exact = False
    is_sampled = True
    row_samples = ROW_SAMPLES
    sizes: Sequence[int]  # each variable's number of states; zero for a number
    advice = ""  # for evidence that the draws cannot reach

    @abstractmethod
    def model(self, request: Request, context: Context) -> Model: ...

    def query(self, targets: Sequence[int], evidence: Evidence, context: Context) -> Estimate:
        shape = [self.sizes[target] for target in targets]
        require_memory(
            math.prod(shape) * _BYTES_PER_CELL if len(targets) > 2 else 0,
            context.max_bytes,
            job=f"sampling the joint distribution of {len(targets)} targets",
            advice="Ask for fewer at once",
        )
        [found] = self._estimate([targets], Request.of(context, evidence), context)
        count, covariance = len(targets), None
        if not all(shape):
            shape = [count, 2] if count > 1 else [2]
            covariance = found.values[0, 2 * count :].reshape(count, count) if count > 1 else None
        values, errors = (
            None if array is None else array[0, : math.prod(shape)].reshape(shape)
            for array in (found.values, found.standard_error)
        )
        assert values is not None
        return replace(found, values=values, standard_error=errors, covariance=covariance)

    def marginals(self, targets: Sequence[int], rows: Batch, context: Context) -> list[Estimate]:
        joints = [[target] for target in targets]
        request = Request.of(context.with_samples(self.row_samples), rows=rows)
        return self._estimate(joints, request, context) if joints else []

    def quantiles(
        self, target: int, levels: Reals, rows: Batch, context: Context
    ) -> Estimate | None:
        request = Request.of(context.with_samples(self.row_samples), rows=rows)
        model = self.model(request, context)
        found, _, [errors], [values] = model.estimate(request, [[target]], levels.tolist(), False)
        findings = self._checked(found, request, context)
        self._require_finite(values)
        return self._labelled(values, errors[:, 0], findings, request.samples)

    def most_probable(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        if len({*targets, *evidence.observed, *evidence.do}) < len(self.sizes):
            return self._marginal_mode(targets, evidence, context)
        columns = self._fill(Request.of(context, evidence), None, context)
        return [columns[target].item() for target in targets]

    def impute(self, rows: Batch, context: Context) -> list[Column]:
        return self._fill(Request.of(context, rows=rows), None, context)

    def log_likelihood(self, rows: Batch, context: Context) -> Estimate:
        return self._log_evidence(Request.of(context, rows=rows), context)

    def log_evidence(self, evidence: Evidence, context: Context) -> Estimate:
        found = self._log_evidence(Request.of(context, evidence), context)
        errors = None if found.standard_error is None else found.standard_error.reshape(())
        return replace(found, values=found.values.reshape(()), standard_error=errors)

    def sample(self, count: int, evidence: Evidence, context: Context) -> list[Column]:
        return self._fill(Request.of(context, evidence), count, context)

    def complete(self, rows: Batch, copies: int, context: Context) -> list[Column]:
        return self._fill(Request.of(context, rows=rows), copies, context)

    def settle(self, request: Request, findings: Findings, context: Context) -> None:
        """Mark as impossible those rows without weight that can be shown to be so."""

    def _warn_of_fill(self, request: Request, findings: Findings) -> None:
        """For an engine that `warns_itself`."""

    def _estimate(
        self, joints: Sequence[Sequence[int]], request: Request, context: Context
    ) -> list[Estimate]:
        model = self.model(request, context)
        keeps = self.is_sampled and not request.is_batch
        found, values, errors, distributions = model.estimate(request, joints, (), keeps)
        findings = self._checked(found, request, context)
        estimates = []
        for array, error in zip(values, errors, strict=True):
            self._require_finite(array)
            estimates.append(self._labelled(array, error, findings, request.samples))
        estimates[0].distributions = tuple(distributions) or None
        return estimates

    def _log_evidence(self, request: Request, context: Context) -> Estimate:
        found = self.model(request, context).estimate(request, [], (), False)[0]
        findings = self._checked(found, request, context, may_be_impossible=True)
        is_possible = findings.outcomes != Outcome.IMPOSSIBLE
        values = np.where(is_possible, findings.log_evidence, -np.inf)
        errors = findings.log_evidence_error * is_possible
        return self._labelled(values, errors, findings, request.samples)

    def _labelled(self, values: Reals, errors: Reals, findings: Findings, samples: int) -> Estimate:
        if not self.is_sampled:
            return Estimate(values, converged=findings.converged)
        effective = float(findings.effective_samples.min(initial=samples))
        return Estimate(values, errors, findings.converged, samples, effective)

    def _fill(self, request: Request, copies: int | None, context: Context) -> list[Column]:
        found, columns = self.model(request, context).fill(request, copies)
        findings = self._checked(found, request, context)
        if not findings.converged:
            where = _where(request, findings.outcomes == Outcome.UNCONVERGED)
            raise TooLarge(
                f"A few draws hold nearly all the weight of the evidence{where}, so it is too "
                f"unlikely to sample from. {self.advice}"
            )
        for column, size in zip(columns, self.sizes, strict=True):
            if size == 0:
                self._require_finite(column)
        self._warn_of_fill(request, findings)
        return columns

    def _marginal_mode(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        """Fixes a few targets at a time at their joint mode, given those fixed so far."""
        known = {**evidence.observed, **evidence.do}
        pending = [target for target in reversed(targets) if target not in known]
        if not pending:
            self.query(targets[:1], evidence, context)  # the evidence may be impossible
        while pending:
            chosen = [pending.pop()]
            while (
                pending
                and math.prod(self.sizes[t] for t in (*chosen, pending[-1])) <= _CELLS_AT_ONCE
            ):
                chosen.append(pending.pop())
            found = self.query(chosen, evidence, context)
            warn_if_rough(self, self.method, [found])
            joint = found.values
            best = dict(
                zip(chosen, map(int, np.unravel_index(joint.argmax(), joint.shape)), strict=True)
            )
            known |= best
            soft = {
                name: weights for name, weights in evidence.likelihoods.items() if name not in best
            }
            evidence = replace(evidence, observed=evidence.observed | best, likelihoods=soft)
        return [known[target] for target in targets]

    def _checked(
        self, found: Reals, request: Request, context: Context, *, may_be_impossible: bool = False
    ) -> Findings:
        findings = Findings(*found.T)
        if findings.outcomes.max(initial=0) <= Outcome.UNCONVERGED:
            return findings
        if (findings.outcomes == Outcome.NO_WEIGHT).any():
            self.settle(request, findings, context)
        impossible = np.flatnonzero(findings.outcomes == Outcome.IMPOSSIBLE).tolist()
        if impossible and not may_be_impossible:
            raise Impossible(impossible if request.is_batch else ())
        if (unreached := findings.outcomes == Outcome.NO_WEIGHT).any():
            raise TooLarge(
                f"No draw agreed with the evidence{_where(request, unreached)}, which is either "
                f"impossible or too unlikely for {self.method!r}. {self.advice}"
            )
        return findings

    @staticmethod
    def _require_finite(numbers: Reals) -> None:
        if not np.isfinite(numbers).all():
            raise TooLarge(
                "A number overflowed, as a count's mean grows exponentially with parents that "
                "are far out. Check the values given, or declare that node continuous."
            )


def _where(request: Request, rows: NDArray[np.bool_]) -> str:
    if not request.is_batch:
        return ""
    numbers = (np.flatnonzero(rows) + 1).tolist()
    return f" in row{'s' * (len(numbers) > 1)} {listing(numbers)}, counting from 1"
