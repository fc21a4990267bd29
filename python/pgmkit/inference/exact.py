"""Exact inference on factors: by a junction tree that is kept, or by elimination for each row."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import exact as native
from pgmkit.base.context import Context
from pgmkit.base.errors import TooLarge
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import describe_bytes
from pgmkit.base.sharing import ProcessLock
from pgmkit.data.table import Reals
from pgmkit.inference.approximate.tables import TableEngine
from pgmkit.inference.engine import Batch, Column, Evidence
from pgmkit.inference.factors import Factors
from pgmkit.inference.passes import PassEngine

EXACT_METHODS = ("junction_tree", "elimination")
_ADVICE = "Pass method='likelihood_weighting' for an approximation"

# Rough times in nanoseconds. They are constants, so that a choice never depends on the machine.
_TO_COMPILE_TERM, _TO_RUN_TERM, _TO_RUN_TERM_IN_BATCH = 8, 2, 0.5
_TO_FIX_FACTOR, _TO_PLAN_STEP, _TO_PLAN_LARGE_TREE = 25, 700, 3e7
# Rules of thumb. A tree that answers in a millisecond is used without planning the alternative,
# and one is small if a pass costs no more than so many steps of planning for each variable.
_NEGLIGIBLE_TIME, _PLAN_STEPS_PER_VARIABLE = 1e6, 3
_BYTES_BEFORE_SEARCH = 64e6  # elimination fills so many in about 50 ms

_Result = TypeVar("_Result")


class JunctionTree:
    """Planned and compiled on first use, by one thread for all."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        self._lock = ProcessLock()
        self._plan: native.Plan | str | None = None  # text is the size of a hopeless one
        self._circuit: native.Circuit | None = None
        self._is_small: bool | None = None

    def is_small(self, context: Context) -> bool:
        """Whether a pass costs less than to plan for one row. A large tree is slow to plan."""
        max_terms = (
            _PLAN_STEPS_PER_VARIABLE * len(self.factors.sizes) * _TO_PLAN_STEP / _TO_RUN_TERM
        )
        if self._is_small is None:
            self._is_small = native.has_small_cliques(self.factors.graph, max_terms, context)
        return self._is_small and self.terms(context) <= max_terms

    def terms(self, context: Context) -> float:
        """The products in one pass; infinite if the tree does not fit."""
        plan = self._plan or self._make_plan(context)
        return math.inf if isinstance(plan, str) or plan.bytes > context.max_bytes else plan.terms

    def circuit(self, context: Context) -> native.Circuit:
        plan = self._plan or self._make_plan(context)
        if isinstance(plan, str) or plan.bytes > context.max_bytes:
            raise native.TooDense(plan if isinstance(plan, str) else plan.bytes)
        with self._lock.here():
            if self._circuit is None:
                self._circuit = native.Circuit(plan, self.factors.graph, chosen_kernels(), context)
            return self._circuit

    def _make_plan(self, context: Context) -> native.Plan | str:
        with self._lock.here():
            try:
                self._plan = self._plan or native.Plan(self.factors.graph, context)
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

    def most_probable(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        """In a dense model, branch and bound usually needs a tiny part of elimination's tables."""
        sums_none = len({*targets, *evidence.observed, *evidence.do}) == len(self._sizes)
        if self.method == "auto" and sums_none and not self._tree.is_small(context):
            limit = min(context.memory_limit or math.inf, _BYTES_BEFORE_SEARCH)
            with contextlib.suppress(TooLarge):
                return super().most_probable(
                    targets, evidence, replace(context, memory_limit=limit)
                )
            if found := TableEngine("loopy", self._factors).proved_mode(evidence, context):
                return [found[target].item() for target in targets]
        return super().most_probable(targets, evidence, context)

    def _normaliser(self, context: Context) -> float:
        if self._log_total is None:
            self._log_total = self._one_row((), False, Evidence(), context)[0]
        return self._log_total

    def _prepared(self, evidence: Evidence) -> tuple[native.FactorGraph, native.EncodedEvidence]:
        graph = self._factors.intervened(evidence.do).graph
        return graph, native.EncodedEvidence(
            graph, evidence.observed | evidence.do, evidence.likelihoods
        )

    def _label(self, used_tree: bool) -> str:
        return EXACT_METHODS[not used_tree] if self.method == "auto" else self.method

    def _one_row(
        self, targets: Sequence[int], maximises: bool, evidence: Evidence, context: Context
    ) -> tuple[float, list[Column], str]:
        graph, given = self._prepared(evidence)
        variables = len(self._factors.sizes)
        sums_some = maximises and len({*targets, *evidence.observed}) < variables

        def run() -> tuple[float, list[Column], str]:
            uses_tree = not (evidence.do or sums_some or self.method == "elimination") and (
                self.method != "auto" or self._tree.is_small(context)
            )
            circuit = self._tree.circuit(context) if uses_tree else None
            log_weights, found = native.answer(graph, circuit, given, targets, maximises, context)
            return log_weights.item(), found, self._label(uses_tree)

        return _within(context, run)

    def _joint(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> tuple[float, Reals, str]:
        graph, given = self._prepared(evidence)
        found = _within(context, lambda: native.joint(graph, given, targets, context))
        return *found, self._label(False)

    def _draw(self, count: int, evidence: Evidence, context: Context) -> tuple[float, list[Column]]:
        graph, given = self._prepared(evidence)
        return _within(context, lambda: native.sample(graph, given, count, context.seed, context))

    def _batch(
        self, targets: Sequence[int], maximises: bool, rows: Batch, context: Context
    ) -> tuple[Reals, list[Column]]:
        graph = self._factors.graph
        given = native.EncodedEvidence(graph, rows.columns, rows.count)

        def run() -> tuple[Reals, list[Column]]:
            if self.method == "elimination" or (
                self.method == "auto" and not self._tree_pays(given, targets, rows.count, context)
            ):
                try:
                    return native.answer(graph, None, given, targets, maximises, context)
                except native.TooDense:
                    if self.method != "auto" or math.isinf(self._tree.terms(context)):
                        raise
            circuit = self._tree.circuit(context)
            return native.answer(graph, circuit, given, targets, maximises, context)

        return _within(context, run)

    def _tree_pays(
        self, given: native.EncodedEvidence, targets: Sequence[int], count: int, context: Context
    ) -> bool:
        """Rows with few missing values leave little to eliminate, however dense the model is."""
        to_fix = count * len(self._factors.scopes) * _TO_FIX_FACTOR

        def by_tree() -> float:
            return self._tree.terms(context) * (_TO_COMPILE_TERM + count * _TO_RUN_TERM_IN_BATCH)

        is_small = self._tree.is_small(context)
        if is_small and by_tree() <= max(to_fix, _NEGLIGIBLE_TIME):
            return True
        steps, terms = native.typical_plan(self._factors.graph, given, targets, context)
        per_row = steps * _TO_PLAN_STEP + terms * (_TO_COMPILE_TERM + _TO_RUN_TERM)
        by_elimination = to_fix + count * per_row
        return (is_small or by_elimination > _TO_PLAN_LARGE_TREE) and by_tree() <= by_elimination


def factor_marginals(factors: Factors, rows: Batch, context: Context) -> tuple[Reals, list[Reals]]:
    """Each row's log weight, and for each factor the posterior of its cells in each row."""
    graph, tree = factors.graph, JunctionTree(factors)
    given = native.EncodedEvidence(graph, rows.columns, rows.count)
    return _within(
        context, lambda: native.factor_marginals(graph, tree.circuit(context), given, context)
    )


def flat_circuit(tree: JunctionTree, context: Context) -> tuple[NDArray[np.intp], ...]:
    """The circuit on one array: the states' indicators, the tables, a one, and the steps' results.

    Returns where each of those starts, where each result's terms end, and the terms' two operands.
    """
    factors, steps = tree.factors, _within(context, lambda: tree.circuit(context)).steps()
    leaves = [*factors.sizes, *(table.size for table in factors.tables), 1]
    starts = np.cumsum([0, *leaves, *(len(ends) for _, _, ends, _ in steps)])
    counts = np.concatenate([np.diff(ends, prepend=0) for _, _, ends, _ in steps])
    terms = np.vstack([starts[[left, right]] + own.reshape(-1, 2) for left, right, _, own in steps])
    return starts, counts.cumsum(), *terms.T


def _within(context: Context, job: Callable[[], _Result]) -> _Result:
    """Run a native job, and word its refusals."""
    try:
        return job()
    except native.TooDense as refusal:
        needed = float(str(refusal))
        limit = describe_bytes(int(context.max_bytes))
        if needed <= context.max_bytes:
            limit = "2**32 products in one step"
        raise TooLarge(
            f"Exact inference needs {describe_bytes(int(needed))}, as the model is so densely "
            f"connected, but the limit is {limit}. {_ADVICE}, or raise memory_limit."
        ) from None
