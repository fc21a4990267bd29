"""Exact inference on factors: by a junction tree that is kept, or by elimination for each row."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from pgmkit._core import exact as native
from pgmkit.base.errors import TooLarge
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import describe_bytes
from pgmkit.base.sharing import ProcessLock
from pgmkit.data.table import Reals
from pgmkit.inference.engine import Batch, Column, Effort, Evidence
from pgmkit.inference.factors import Factors
from pgmkit.inference.passes import Limits, PassEngine, limits_of

EXACT_METHODS = ("junction_tree", "elimination")
_ADVICE = "Pass method='likelihood_weighting' for an approximation"

# Rough times in nanoseconds. They are constants, so that a choice never depends on the machine.
_TO_COMPILE_TERM, _TO_RUN_TERM, _TO_RUN_TERM_IN_BATCH = 8, 2, 0.5
_TO_FIX_FACTOR, _TO_PLAN_STEP, _TO_PLAN_LARGE_TREE = 25, 700, 3e7

_Result = TypeVar("_Result")


class JunctionTree:
    """Planned and compiled on first use, by one thread for all."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        self._lock = ProcessLock()
        self._plan: native.Plan | str | None = None  # text is the size of a hopeless one
        self._circuit: native.Circuit | None = None
        self._is_small: bool | None = None

    def is_small(self, limits: Limits) -> bool:
        """Whether a pass costs less than to plan for one row. A large tree is slow to plan."""
        max_terms = 3 * len(self.factors.sizes) * _TO_PLAN_STEP / _TO_RUN_TERM
        if self._is_small is None:
            self._is_small = native.has_small_cliques(self.factors.graph, max_terms, limits)
        return self._is_small and self.terms(limits) <= max_terms

    def terms(self, limits: Limits) -> float:
        """The products in one pass; infinite if the tree does not fit."""
        plan = self._plan or self._make_plan(limits)
        return math.inf if isinstance(plan, str) or plan.bytes > limits[1] else plan.terms

    def circuit(self, limits: Limits) -> native.Circuit:
        plan = self._plan or self._make_plan(limits)
        if isinstance(plan, str) or plan.bytes > limits[1]:
            raise native.TooDense(plan if isinstance(plan, str) else plan.bytes)
        with self._lock.here():
            if self._circuit is None:
                self._circuit = native.Circuit(plan, self.factors.graph, chosen_kernels(), limits)
            return self._circuit

    def _make_plan(self, limits: Limits) -> native.Plan | str:
        with self._lock.here():
            try:
                self._plan = self._plan or native.Plan(self.factors.graph, limits)
            except native.TooDense as refusal:
                self._plan = str(refusal)
            return self._plan


class ExactEngine(PassEngine):
    """The kept tree cannot serve joint queries, marginal MAP, `do` or samples.

    Those get a tree of their own, for what is left once the evidence is fixed: that is elimination.
    """

    def __init__(self, method: str, tree: JunctionTree) -> None:
        self.method, self._tree, self._factors = method, tree, tree.factors
        self._sizes = tree.factors.sizes
        self._log_total = 0.0 if tree.factors.is_directed else None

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

        def run(limits: Limits) -> tuple[float, list[Column], str]:
            uses_tree = not (evidence.do or sums_some or self.method == "elimination") and (
                self.method != "auto" or self._tree.is_small(limits)
            )
            circuit = self._tree.circuit(limits) if uses_tree else None
            log_weights, found = native.answer(graph, circuit, given, targets, maximises, limits)
            return log_weights.item(), found, self._label(uses_tree)

        return _within(effort, 1, run)

    def _joint(
        self, targets: Sequence[int], evidence: Evidence, effort: Effort
    ) -> tuple[float, Reals, str]:
        graph, given = self._prepared(evidence)
        found = _within(effort, 1, lambda limits: native.joint(graph, given, targets, limits))
        return *found, self._label(False)

    def _draw(self, count: int, evidence: Evidence, effort: Effort) -> tuple[float, list[Column]]:
        graph, given = self._prepared(evidence)
        return _within(
            effort, count, lambda limits: native.sample(graph, given, count, effort.seed, limits)
        )

    def _batch(
        self, targets: Sequence[int], maximises: bool, rows: Batch, effort: Effort
    ) -> tuple[Reals, list[Column]]:
        graph = self._factors.graph
        given = native.Given(graph, rows.columns, rows.count)

        def run(limits: Limits) -> tuple[Reals, list[Column]]:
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
        self, given: native.Given, targets: Sequence[int], count: int, limits: Limits
    ) -> bool:
        """Rows with few missing values leave little to eliminate, however dense the model is."""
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


def _within(effort: Effort, count: int, job: Callable[[Limits], _Result]) -> _Result:
    """Run a native job on `count` rows, and word its refusals."""
    try:
        return job(limits_of(effort, count))
    except native.TooDense as refusal:
        needed = float(str(refusal))
        limit = describe_bytes(int(effort.memory_limit))
        if needed <= effort.memory_limit:
            limit = "2**32 products in one step"
        raise TooLarge(
            f"Exact inference needs {describe_bytes(int(needed))}, as the model is so densely "
            f"connected, but the limit is {limit}. {_ADVICE}, or raise memory_limit."
        ) from None
