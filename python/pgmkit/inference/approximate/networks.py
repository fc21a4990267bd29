"""Sampling in mixed, conditional Gaussian and additive networks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgmkit import _core
from pgmkit._core.approximate import Model, network_model
from pgmkit.base.errors import InferenceWarning, OptionError
from pgmkit.base.warn import warn
from pgmkit.data.table import code_type
from pgmkit.distributions import Conditional
from pgmkit.inference.approximate.native import (
    ROW_SAMPLES,
    Findings,
    NativeEngine,
    Outcome,
    Request,
)
from pgmkit.inference.approximate.tables import TableEngine
from pgmkit.inference.engine import Batch, Column, Effort, Estimate, Evidence
from pgmkit.inference.factors import Factors

_CELLS_TO_SETTLE = 2**16  # the zeros of a wider tree prove nothing impossible
_ALWAYS_LISTED = 256  # combinations of missing states, however few draws are asked for


class NetworkEngine(NativeEngine):
    advice = "Check it for outlying values, or give less of it."

    def __init__(
        self, method: str, nodes: Sequence[Conditional], compiled: _core.models.Network
    ) -> None:
        self._is_default, self._nodes, self._compiled = method == "auto", nodes, compiled
        self.method = "likelihood_weighting" if self._is_default else method
        self.sizes = [len(node.states) for node in nodes]
        moves = self.method != "likelihood_weighting"
        self._for_one = network_model(compiled, self.sizes, moves, False)
        self._for_rows = network_model(compiled, self.sizes, moves, True)

    def model(self, request: Request, effort: Effort) -> Model:
        return self._for_rows if request.is_batch else self._for_one

    def log_likelihood(self, rows: Batch, effort: Effort) -> Estimate:
        """By default, only the rows whose missing values have no closed form are sampled."""
        if not self._is_default:
            return super().log_likelihood(rows, effort)
        most = max(effort.samples or ROW_SAMPLES, _ALWAYS_LISTED)
        values = self._compiled.sum_gaps(
            rows.columns, self.sizes, rows.groups, rows.count, most, effort.threads, effort.report
        )
        errors, is_open = np.zeros(rows.count), np.isnan(values)
        if not is_open.any():
            return Estimate(values, errors)
        found = super().log_likelihood(rows.take(is_open), effort)
        values[is_open], errors[is_open] = found.values, found.standard_error
        return replace(found, values=values, standard_error=errors)

    def impute(self, rows: Batch, effort: Effort) -> list[Column]:
        """Each missing value gets its own most probable state, or its mean (rounded if a count)."""
        columns: list[Any] = list(rows.columns)
        incomplete = [
            index for index, column in enumerate(columns) if self._has_missing(index, column)
        ]
        estimates = self.marginals(
            incomplete or [0], rows, effort
        )  # rows may be impossible even so
        worst = (0.0, "")
        for index, found in zip(incomplete, estimates, strict=False):
            node, errors = self._nodes[index], np.asarray(found.standard_error)
            if node.states:
                columns[index] = found.values.argmax(axis=1).astype(code_type(len(node.states)))
            else:
                means, errors = found.values[:, 0].copy(), errors[:, 0]
                columns[index] = means.round() if node.type == "count" else means
            worst = max(worst, (float(errors.max(initial=0)), node.name))
        if worst[0] > 0 and (self._is_default or not estimates[0].converged):
            caution = (
                "" if estimates[0].converged else " In some rows a few draws held all the weight."
            )
            text = f"the largest standard error is {worst[0]:.2g}, for {worst[1]!r}.{caution}"
            warn(
                [f"The missing values were imputed by {self.method}, which is approximate: {text}"],
                InferenceWarning,
            )
        return columns

    def settle(self, request: Request, findings: Findings, effort: Effort) -> None:
        """Only discrete nodes have zeros, so they alone decide whether evidence is possible."""
        index = {node.name: variable for variable, node in enumerate(self._nodes)}
        sizes = [max(size, 1) for size in self.sizes]
        scopes, tables = [], []
        for variable, node in enumerate(self._nodes):
            if node._is_discrete and node._cells_as_table <= _CELLS_TO_SETTLE:
                scopes.append([*map(index.__getitem__, node.parents), variable])
                tables.append(node._cpt())
            else:
                scopes.append([variable])
                tables.append(np.full(sizes[variable], 1 / sizes[variable]))
        reduced = replace(
            request,
            observed={key: code for key, code in request.observed.items() if self.sizes[key]},
            do={key: code for key, code in request.do.items() if self.sizes[key]},
            columns=[
                codes if self.sizes[key] else None for key, codes in enumerate(request.columns)
            ],
        )
        model = TableEngine("loopy", Factors(sizes, scopes, tables, True)).model(reduced, effort)
        outcomes = Findings(*model.estimate(reduced, [], 1)[0].T).outcomes
        findings.outcomes[outcomes == Outcome.IMPOSSIBLE] = Outcome.IMPOSSIBLE

    def _has_missing(self, variable: int, column: Column | None) -> bool:
        if column is None:
            return True
        size = self.sizes[variable]
        return bool((column >= size if size else np.isnan(column)).any())

    def _marginal_mode(
        self, targets: Sequence[int], evidence: Evidence, effort: Effort
    ) -> Sequence[Any]:
        for target in targets:
            if not (self.sizes[target] or target in evidence.observed or target in evidence.do):
                raise OptionError(
                    f"samples give no mode for the number {self._nodes[target].name!r} with other "
                    "nodes summed out. Ask for every node, or query its mean."
                )
        return super()._marginal_mode(targets, evidence, effort)
