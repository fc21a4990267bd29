"""The five approximate methods, on any product of tables."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgmkit._core.approximate import Model, table_model
from pgmkit.base.context import Context
from pgmkit.base.errors import TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.data.table import code_type
from pgmkit.inference.approximate.native import Findings, NativeEngine, Outcome, Request
from pgmkit.inference.engine import Batch, Column, Estimate, Evidence
from pgmkit.inference.factors import Factors

SAMPLERS = ("likelihood_weighting", "gibbs", "metropolis")
METHODS = (*SAMPLERS, "loopy", "mean_field")  # in the order of the native ones

# For the tables that guide draws. The least keeps a tiny limit from spoiling easy answers, and
# the most is for each thread, so that their number changes no result.
_GUIDE_BYTES = (16e6, 256e6)


class TableEngine(NativeEngine):
    advice = "Raise memory_limit, so that draws are better guided, or give less evidence."

    def __init__(self, method: str, factors: Factors) -> None:
        self.method, self.is_sampled = method, method in SAMPLERS
        self.sizes, self._factors = factors.sizes, factors

    def model(self, request: Request, context: Context) -> Model:
        max_bytes = float(np.clip(context.max_bytes, *_GUIDE_BYTES))
        return table_model(self._factors.graph, METHODS.index(self.method), max_bytes)

    def query(self, targets: Sequence[int], evidence: Evidence, context: Context) -> Estimate:
        if self.is_sampled or len(targets) == 1:
            return super().query(targets, evidence, context)
        return self._by_chain_rule(targets, evidence, context)

    def sample(self, count: int, evidence: Evidence, context: Context) -> list[Column]:
        if self.method != "likelihood_weighting":
            raise self._cannot("independent samples")
        return super().sample(count, evidence, context)

    def complete(self, rows: Batch, copies: int, context: Context) -> list[Column]:
        if self.method != "likelihood_weighting":
            raise self._cannot("independent samples")
        return super().complete(rows, copies, context)

    def proved_mode(self, evidence: Evidence, context: Context) -> list[Column] | None:
        """Every variable's most probable state, unless branch and bound gives up."""
        request = Request.of(context, evidence)
        found, columns = self.model(request, context).fill(request, None)
        findings = Findings(*found.T)
        return (
            columns if findings.outcomes[0] == Outcome.SOUND and not findings.methods[0] else None
        )

    def _log_evidence(self, request: Request, context: Context) -> Estimate:
        if self.method in ("gibbs", "metropolis"):
            raise self._cannot("the probability of evidence")
        return super()._log_evidence(request, context)

    def _by_chain_rule(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Estimate:
        """Beliefs are of one variable, so each target is given each likely state of the earlier."""
        shape = [self.sizes[target] for target in targets]
        require_memory(
            math.prod(shape) * 64,
            context.max_bytes,
            job=f"the joint distribution of {len(targets)} targets",
            advice="Ask for fewer at once",
        )
        first = super().query(targets[:1], evidence, context)
        joint, converged = first.values, first.converged
        for place, target in enumerate(targets[1:], 1):
            cells = np.nonzero(joint)
            columns: list[Column | None] = [None] * len(self.sizes)
            for earlier, codes in zip(targets, cells, strict=False):
                columns[earlier] = codes.astype(code_type(self.sizes[earlier]))
            request = Request.of(context, evidence, Batch(len(cells[0]), columns))
            model = self.model(request, context)
            found, [beliefs], _, _ = model.estimate(request, [[target]], (), False)
            findings = Findings(*found.T)
            beliefs[findings.outcomes >= Outcome.NO_WEIGHT] = 0
            longer = np.zeros(shape[: place + 1])
            longer[cells] = joint[cells][:, None] * beliefs
            if not longer.any():
                raise TooLarge(
                    f"{self.method!r} put all its belief on impossible states. "
                    "Use method='likelihood_weighting'."
                )
            joint, converged = longer / longer.sum(), converged and findings.converged
        return Estimate(joint, converged=converged)


class FallbackEngine(TableEngine):
    """For tables too dense to be exact. Methods that know their own error are tried first."""

    def __init__(self, factors: Factors) -> None:
        super().__init__("likelihood_weighting", factors)

    def query(self, targets: Sequence[int], evidence: Evidence, context: Context) -> Estimate:
        weighted = super().query(targets, evidence, context)
        for method in () if weighted.converged else ("gibbs", "loopy"):
            found = TableEngine(method, self._factors).query(targets, evidence, context)
            if found.converged:
                return replace(found, method=method)
        return weighted
