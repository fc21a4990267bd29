"""Inference on the features themselves, in each of the regions that the evidence leaves."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pgmkit._core import markov_inference
from pgmkit._core.approximate import Model
from pgmkit._core.exact import TooDense
from pgmkit.base.context import Context
from pgmkit.base.errors import InferenceWarning, TooLarge
from pgmkit.base.memory import describe_bytes, require_memory
from pgmkit.base.warn import warn
from pgmkit.data.table import Reals
from pgmkit.inference.approximate.native import Findings, NativeEngine, Request
from pgmkit.inference.engine import Column, Estimate, Evidence

MAX_LISTED = 2**24  # assignments of one region
_MAX_ELIMINATED = 1e8  # cells of its junction tree
_BYTES_PER_LISTED, _BYTES_PER_ELIMINATED = 16, 50
_MAX_JOINT_MODE = 2**20  # cells of a joint distribution that is searched whole; a rule of thumb
_BYTES_PER_JOINT_CELL = 8 * 1024  # each chain counts its own visits
# For each of the samples asked for, rough nanoseconds that annealing may take. They are constants.
_WORK_ALONE, _WORK_IN_BATCH = 4e5, 1e4


class RegionEngine(NativeEngine):
    """Lists a small region's assignments, eliminates in a sparse one, and refuses others."""

    method = "elimination"
    exact = True
    is_sampled = False

    def __init__(
        self, field: markov_inference.MarkovNetwork, sizes: Sequence[int], approximation: str
    ) -> None:
        self._field, self.sizes = field, sizes
        self.advice = f"Pass method={approximation!r} for an approximation"

    def model(self, request: Request, context: Context) -> Model:
        return self._model(MAX_LISTED, _MAX_ELIMINATED, 0, 0, context)

    def _model(
        self, listed: float, eliminated: float, samples: int, work: float, context: Context
    ) -> Model:
        limit = context.max_bytes
        return self._field.model(
            min(listed, limit / _BYTES_PER_LISTED),
            min(eliminated, limit / _BYTES_PER_ELIMINATED),
            *(limit, samples, work),
        )

    def _estimate(
        self, joints: Sequence[Sequence[int]], request: Request, context: Context
    ) -> list[Estimate]:
        with self._refusing():
            return super()._estimate(joints, request, context)

    def _log_evidence(self, request: Request, context: Context) -> Estimate:
        with self._refusing():
            return super()._log_evidence(request, context)

    def _fill(self, request: Request, copies: int | None, context: Context) -> list[Column]:
        with self._refusing():
            return super()._fill(request, copies, context)

    def _marginal_mode(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        if not self.exact:
            return super()._marginal_mode(targets, evidence, context)
        free = [target for target in targets if target not in evidence.observed] or targets[:1]
        if (cells := math.prod(self.sizes[target] for target in free)) > _MAX_JOINT_MODE:
            raise TooLarge(
                f"The exact mode of {len(free)} nodes with others summed out needs "
                f"{describe_bytes(8 * cells)}. {self.advice}, or name fewer targets."
            )
        joint = self.query(free, evidence, context).values
        best = dict(zip(free, np.unravel_index(joint.argmax(), joint.shape), strict=True))
        return [evidence.observed.get(target, best.get(target)) for target in targets]

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except TooDense as refusal:
            raise TooLarge(
                f"Exact inference needs up to {describe_bytes(int(float(str(refusal))))}, as the "
                f"nodes that are not observed are so densely connected. {self.advice}, or observe "
                "more of them."
            ) from None


class ChainEngine(RegionEngine):
    """Runs Gibbs chains in the regions that pass these sizes, and anneals them where needed."""

    method = "gibbs"
    exact = False
    is_sampled = True

    def __init__(
        self,
        field: markov_inference.MarkovNetwork,
        sizes: Sequence[int],
        max_listed: float,
        max_eliminated: float = 0,
    ) -> None:
        super().__init__(field, sizes, "likelihood_weighting")
        self._limits = max_listed, max_eliminated

    def model(self, request: Request, context: Context) -> Model:
        samples = request.samples
        work = samples * (_WORK_IN_BATCH if request.is_batch else _WORK_ALONE)
        return self._model(*self._limits, samples, work, context)

    def query(self, targets: Sequence[int], evidence: Evidence, context: Context) -> Estimate:
        require_memory(
            _BYTES_PER_JOINT_CELL * math.prod(self.sizes[t] for t in targets) * (len(targets) > 1),
            context.max_bytes,
            job=f"sampling the joint distribution of {len(targets)} targets",
            advice="Ask for fewer at once",
        )
        return super().query(targets, evidence, context)

    def _fill(self, request: Request, copies: int | None, context: Context) -> list[Column]:
        with self._refusing():
            found, columns = self.model(request, context).fill(request, copies)
        _warn_of_shared_ancestry(self._checked(found, request, context), copies or 0)
        return columns


def _warn_of_shared_ancestry(findings: Findings, rows: int) -> None:
    worths: Reals = findings.effective_samples
    if (worth := worths.min(initial=math.inf)) < rows:
        text = (
            "Gibbs chains move slowly between this model's modes, so the rows descend from "
            f"annealed chains and may be worth as few as {worth:,.0f} independent ones. "
            "Raise samples=."
        )
        warn([text], InferenceWarning)
