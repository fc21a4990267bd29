"""Exact inference on factors: by a junction tree that is kept, or by elimination for each row."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from pgmkit._core import exact as native
from pgmkit.data.table import Reals
from pgmkit.errors import TooLarge
from pgmkit.inference.engine import Batch, Column, Effort, Engine, Estimate, Evidence, Impossible
from pgmkit.inference.factors import Factors
from pgmkit.kernels import chosen_kernels
from pgmkit.memory import describe_bytes
from pgmkit.sharing import ProcessLock

EXACT_METHODS = ("junction_tree", "elimination")
_ADVICE = "Pass method='likelihood_weighting' for an approximation"

# Rough times in nanoseconds. They are constants, so that a choice never depends on the machine.
_TO_COMPILE_TERM, _TO_RUN_TERM, _TO_RUN_TERM_IN_BATCH = 8, 2, 0.5
_TO_FIX_FACTOR, _TO_PLAN_STEP, _TO_PLAN_LARGE_TREE = 25, 700, 3e7

_Limits = tuple[int, float, Callable[[int], object]]
_Result = TypeVar("_Result")


class JunctionTree:
    """Planned and compiled on first use, by one thread for all."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        self._lock = ProcessLock()
        self._plan: native.Plan | str | None = None  # text is the size of a hopeless one
        self._circuit: native.Circuit | None = None
        self._is_small: bool | None = None

    def is_small(self, limits: _Limits) -> bool:
        """Whether a pass costs less than to plan for one row. A large tree is slow to plan."""
        most_terms = 3 * len(self.factors.sizes) * _TO_PLAN_STEP / _TO_RUN_TERM
        if self._is_small is None:
            self._is_small = native.has_small_cliques(self.factors.graph, most_terms, limits)
        return self._is_small and self.terms(limits) <= most_terms

    def terms(self, limits: _Limits) -> float:
        """The products in one pass; infinite if the tree does not fit."""
        plan = self._plan or self._make_plan(limits)
        return math.inf if isinstance(plan, str) or plan.bytes > limits[1] else plan.terms

    def circuit(self, limits: _Limits) -> native.Circuit:
        plan = self._plan or self._make_plan(limits)
        if isinstance(plan, str) or plan.bytes > limits[1]:
            raise native.TooDense(plan if isinstance(plan, str) else plan.bytes)
        with self._lock.here():
            if self._circuit is None:
                self._circuit = native.Circuit(plan, self.factors.graph, chosen_kernels(), limits)
            return self._circuit

    def _make_plan(self, limits: _Limits) -> native.Plan | str:
        with self._lock.here():
            try:
                self._plan = self._plan or native.Plan(self.factors.graph, limits)
            except native.TooDense as refusal:
                self._plan = str(refusal)
            return self._plan


class ExactEngine(Engine):
    """The kept tree cannot serve joint queries, marginal MAP, `do` or samples.

    Those get a tree of their own, for what is left once the evidence is fixed: that is elimination.
    """

    exact = True

    def __init__(self, method: str, tree: JunctionTree) -> None:
        self.method, self._tree, self._factors = method, tree, tree.factors
        self._log_total = 0.0 if tree.factors.is_directed else None

    def query(self, targets: Sequence[int], evidence: Evidence, effort: Effort) -> Estimate:
        if len(targets) > 1:
            return self._joint(targets, evidence, effort)
        log_weight, found, method = self._one_row(targets, False, evidence, effort)
        if log_weight == -math.inf:
            raise Impossible
        return Estimate(found[0][0], method=method)

    def marginals(self, targets: Sequence[int], rows: Batch, effort: Effort) -> list[Estimate]:
        log_weights, found = self._batch(targets, False, rows, effort)
        _require_possible(log_weights)
        return [Estimate(values) for values in found]

    def most_probable(
        self, targets: Sequence[int], evidence: Evidence, effort: Effort
    ) -> Sequence[Any]:
        log_weight, found, _ = self._one_row(targets, True, evidence, effort)
        if log_weight == -math.inf:
            raise Impossible
        return [codes[0] for codes in found]

    def impute(self, rows: Batch, effort: Effort) -> list[Column]:
        log_weights, found = self._batch(range(len(rows.columns)), True, rows, effort)
        _require_possible(log_weights)
        return found

    def log_likelihood(self, rows: Batch, effort: Effort) -> Estimate:
        return Estimate(self._batch((), False, rows, effort)[0] - self._normaliser(effort))

    def log_evidence(self, evidence: Evidence, effort: Effort) -> Estimate:
        log_weight = self._one_row((), False, evidence, effort)[0]
        return Estimate(np.array(log_weight - self._normaliser(effort)))

    def sample(self, count: int, evidence: Evidence, effort: Effort) -> list[Column]:
        graph, given = self._prepared(evidence)
        log_weight, columns = _within(
            effort, count, lambda limits: native.sample(graph, given, count, effort.seed, limits)
        )
        if log_weight == -math.inf:
            raise Impossible
        return columns

    def _normaliser(self, effort: Effort) -> float:
        if self._log_total is None:
            self._log_total = self._one_row((), False, Evidence(), effort)[0]
        return self._log_total

    def _prepared(self, evidence: Evidence) -> tuple[native.FactorGraph, native.Given]:
        graph = self._factors.intervened(evidence.do).graph
        return graph, native.Given(graph, evidence.observed | evidence.do, evidence.likelihoods)

    def _label(self, used_tree: bool) -> str:
        return EXACT_METHODS[not used_tree] if self.method == "auto" else self.method

    def _one_row(
        self, targets: Sequence[int], maximises: bool, evidence: Evidence, effort: Effort
    ) -> tuple[float, list[Column], str]:
        graph, given = self._prepared(evidence)
        variables = len(self._factors.sizes)
        sums_some = maximises and len({*targets, *evidence.observed}) < variables

        def run(limits: _Limits) -> tuple[float, list[Column], str]:
            uses_tree = not (evidence.do or sums_some or self.method == "elimination") and (
                self.method != "auto" or self._tree.is_small(limits)
            )
            circuit = self._tree.circuit(limits) if uses_tree else None
            log_weights, found = native.answer(graph, circuit, given, targets, maximises, limits)
            return log_weights.item(), found, self._label(uses_tree)

        return _within(effort, 1, run)

    def _joint(self, targets: Sequence[int], evidence: Evidence, effort: Effort) -> Estimate:
        graph, given = self._prepared(evidence)
        known = evidence.observed | evidence.do
        free = [target for target in targets if target not in known]
        log_weight, joint = _within(
            effort, 1, lambda limits: native.joint(graph, given, free, limits)
        )
        if log_weight == -math.inf:
            raise Impossible
        values = np.zeros([self._factors.sizes[target] for target in targets])
        values[tuple(known.get(target, slice(None)) for target in targets)] = joint
        return Estimate(values, method=self._label(False))

    def _batch(
        self, targets: Sequence[int], maximises: bool, rows: Batch, effort: Effort
    ) -> tuple[Reals, list[Column]]:
        graph = self._factors.graph
        given = native.Given(graph, rows.columns, rows.count)

        def run(limits: _Limits) -> tuple[Reals, list[Column]]:
            if self.method == "elimination" or (
                self.method == "auto" and not self._tree_pays(given, targets, rows.count, limits)
            ):
                try:
                    return native.answer(graph, None, given, targets, maximises, limits)
                except native.TooDense:
                    if self.method != "auto" or math.isinf(self._tree.terms(limits)):
                        raise
            circuit = self._tree.circuit(limits)
            return native.answer(graph, circuit, given, targets, maximises, limits)

        return _within(effort, rows.count, run)

    def _tree_pays(
        self, given: native.Given, targets: Sequence[int], count: int, limits: _Limits
    ) -> bool:
        """Rows with few gaps leave little to eliminate, however dense the model is."""
        to_fix = count * len(self._factors.scopes) * _TO_FIX_FACTOR

        def by_tree() -> float:
            return self._tree.terms(limits) * (_TO_COMPILE_TERM + count * _TO_RUN_TERM_IN_BATCH)

        is_small = self._tree.is_small(limits)
        if is_small and by_tree() <= max(to_fix, 1e6):
            return True
        steps, terms = native.typical_plan(self._factors.graph, given, targets, limits)
        per_row = steps * _TO_PLAN_STEP + terms * (_TO_COMPILE_TERM + _TO_RUN_TERM)
        by_elimination = to_fix + count * per_row
        return (is_small or by_elimination > _TO_PLAN_LARGE_TREE) and by_tree() <= by_elimination


def _within(effort: Effort, count: int, job: Callable[[_Limits], _Result]) -> _Result:
    """Run a native job on `count` rows, and word its refusals."""

    def report(rows_done: int) -> None:
        effort.report(rows_done / count if count > 1 else None)

    try:
        return job((effort.threads, effort.memory_limit, report))
    except native.TooDense as refusal:
        needed = float(str(refusal))
        limit = describe_bytes(int(effort.memory_limit))
        if needed <= effort.memory_limit:
            limit = "2**32 products in one step"
        raise TooLarge(
            f"Exact inference needs {describe_bytes(int(needed))}, as the model is so densely "
            f"connected, but the limit is {limit}. {_ADVICE}, or raise memory_limit."
        ) from None


def _require_possible(log_weights: Reals) -> None:
    if len(rows := np.flatnonzero(np.isinf(log_weights))):
        raise Impossible(rows.tolist())
