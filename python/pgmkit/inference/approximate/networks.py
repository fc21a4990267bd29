"""Inference in networks with any kinds of node: exact where that is affordable, or else sampled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgmkit import _core
from pgmkit._core.approximate import Model, network_model
from pgmkit.base.context import Context
from pgmkit.base.errors import InferenceWarning, OptionError
from pgmkit.base.warn import warn
from pgmkit.data.table import Reals, code_type
from pgmkit.distributions import Conditional
from pgmkit.inference.approximate.native import Findings, NativeEngine, Outcome, Request
from pgmkit.inference.approximate.tables import TableEngine
from pgmkit.inference.calls import warn_if_rough
from pgmkit.inference.engine import Batch, Column, Estimate, Evidence
from pgmkit.inference.factors import Factors

_CELLS_TO_SETTLE = 2**16  # the zeros of a wider tree prove nothing impossible
_MAX_JOINT_MODE = 2**16  # cells of a joint distribution that is searched whole

# In the order of the native bits. An answer takes the name of the last that any part needed.
_EXACT = ("own_distribution", "enumeration", "gaussian", "quadrature")
_METHODS = (*_EXACT, "likelihood_weighting", "sequential_monte_carlo")

# For each independent part of a row. Stratified draws are worth several times their number, so the
# first adds about 1% to the squared error of an imputation.
_IMPUTE_SAMPLES, _LIKELIHOOD_SAMPLES, _ROW_SAMPLES = 64, 128, 512


class NetworkEngine(NativeEngine):
    advice = "Check it for outlying values, or give less of it."
    row_samples = _ROW_SAMPLES
    warns_itself = True

    def __init__(
        self,
        method: str,
        nodes: Sequence[Conditional],
        compiled: _core.model.Network,
        positions: Mapping[str, Reals] | None = None,
    ) -> None:
        """`positions` has the numbers that the states of some nodes stand for."""
        self._asked, self._nodes, self._positions = method, nodes, positions or {}
        self.method = "likelihood_weighting" if method == "auto" else method
        self.sizes = [len(node.states) for node in nodes]
        moves, zeros = self.method != "likelihood_weighting", [node._has_zeros for node in nodes]
        self._for_one = network_model(compiled, self.sizes, zeros, moves, method == "auto")
        self._for_rows = network_model(compiled, self.sizes, zeros, moves, True)

    def model(self, request: Request, context: Context) -> Model:
        return self._for_rows if request.is_batch else self._for_one

    def log_likelihood(self, rows: Batch, context: Context) -> Estimate:
        return super().log_likelihood(rows, context.with_samples(_LIKELIHOOD_SAMPLES))

    def complete(self, rows: Batch, copies: int, context: Context) -> list[Column]:
        return super().complete(rows, copies, context.with_samples(_LIKELIHOOD_SAMPLES))

    def impute(self, rows: Batch, context: Context) -> list[Column]:
        """Each missing value gets its own most probable state, or the value nearest its mean."""
        columns: list[Any] = list(rows.columns)
        incomplete = [i for i, column in enumerate(columns) if self._has_missing(i, column)]
        # Complete rows may be impossible even so.
        estimates = self.marginals(incomplete or [0], rows, context.with_samples(_IMPUTE_SAMPLES))
        worst = (0.0, "")
        for index, found in zip(incomplete, estimates, strict=False):
            node, errors = self._nodes[index], np.asarray(found.standard_error)
            columns[index] = self._best_guess(node, found.values)
            errors = errors if node.states else errors[:, 0]
            worst = max(worst, (float(errors.max(initial=0)), node.name))
        found = estimates[0]
        if worst[0] > 0 and (self._asked == "auto" or not found.converged):
            caution = "" if found.converged else " In some rows a few draws held all the weight."
            text = (
                f"Some missing values were imputed by {found.method}, which is approximate: the "
                f"largest standard error is {worst[0]:.2g}, for {worst[1]!r}.{caution}"
            )
            warn([text], InferenceWarning)
        return columns

    def settle(self, request: Request, findings: Findings, context: Context) -> None:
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
            ranges={},
            columns=[
                codes if self.sizes[key] else None for key, codes in enumerate(request.columns)
            ],
        )
        model = TableEngine("loopy", Factors(sizes, scopes, tables, True)).model(reduced, context)
        outcomes = Findings(*model.estimate(reduced, [], (), False)[0].T).outcomes
        findings.outcomes[outcomes == Outcome.IMPOSSIBLE] = Outcome.IMPOSSIBLE

    def _best_guess(self, node: Conditional, found: Reals) -> Column:
        if not node.states:
            return found[:, 0].round() if node.is_whole else found[:, 0].copy()
        if (positions := self._positions.get(node.name)) is not None:
            found = -np.abs(positions - (found @ positions)[:, None])
        codes: Column = found.argmax(axis=1).astype(code_type(len(node.states)))
        return codes

    def _has_missing(self, variable: int, column: Column | None) -> bool:
        if column is None:
            return True
        size = self.sizes[variable]
        return bool((column >= size if size else np.isnan(column)).any())

    def _labelled(self, values: Reals, errors: Reals, findings: Findings, samples: int) -> Estimate:
        used = int(findings.methods.max(initial=0)).bit_length()
        method = _METHODS[used - 1] if used else "enumeration"
        if method in _EXACT:
            is_sound = findings.converged
            return Estimate(values, errors, is_sound, method=method, exact=is_sound)
        found = super()._labelled(values, errors, findings, samples)
        return replace(found, method=method if self._asked == "auto" else self.method)

    def _warn_of_fill(self, request: Request, findings: Findings) -> None:
        found = self._labelled(np.empty(0), np.empty(0), findings, request.samples)
        warn_if_rough(self, self._asked, [replace(found, standard_error=None)])

    def _marginal_mode(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        known = {**evidence.observed, **evidence.do}
        free = [target for target in targets if target not in known]
        for target in free:
            if not self.sizes[target]:
                raise OptionError(
                    f"there is no mode for the number {self._nodes[target].name!r} with other "
                    "nodes summed out. Ask for every node, or query its mean or median."
                )
        if free and math.prod(self.sizes[target] for target in free) <= _MAX_JOINT_MODE:
            found = self.query(free, evidence, context)
            if found.exact:
                best = np.unravel_index(found.values.argmax(), found.values.shape)
                known |= zip(free, best, strict=True)
                return [known[target] for target in targets]
        if free:
            warn_if_rough(self, self._asked, [Estimate(np.empty(0))])
        return super()._marginal_mode(targets, evidence, context)
