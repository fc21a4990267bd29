"""A graph and a data set with missing values, as every kind of E-step sees them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pgmkit._core.exact import TooDense
from pgmkit.base.context import Context
from pgmkit.base.memory import require_memory
from pgmkit.base.sharing import cached_property
from pgmkit.data import Dataset
from pgmkit.data.subsets import missing_masks, take_columns
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import KINDS, choose_kinds, fit_nodes
from pgmkit.distributions.requests import Fitting
from pgmkit.em.record import EMRecord
from pgmkit.graph import DAG
from pgmkit.options.local_models import DEFAULT_MODEL, LocalModel
from pgmkit.priors import Prior

# The tolerance is a gain for each row, and is tight since EM crawls long before its maximum. Each
# restart costs time and may find a higher local maximum. Rules of thumb.
MAX_ITERATIONS, TOLERANCE, RESTARTS = 1000, 1e-9, 9
# Exact EM reads a fixed noisy-MAX node as a table. A wider one is quicker to sample.
_MAX_CELLS_WRITTEN_OUT = 2**14

Mask = NDArray[np.bool_]
Native = TypeVar("Native")


@dataclass(frozen=True)
class Settings:
    """A fit's checked options."""

    model: LocalModel = DEFAULT_MODEL
    prior: Prior | None = None
    max_iterations: int = MAX_ITERATIONS
    tolerance: float = TOLERANCE
    restarts: int = RESTARTS
    context: Context = field(default_factory=Context)
    fixed: Mapping[str, Conditional] = field(default_factory=dict)

    def fitting(self, data: Dataset) -> Fitting:
        """For a fit to complete rows that has to end, though it may leave out trees."""
        context = self.context
        return Fitting(
            data, self.prior, context.untimed(), self.model, context.clock, fixed=self.fixed
        )


class Problem:
    """The data has a column for each node and no other. A latent node's has only missing values."""

    def __init__(self, dag: DAG, data: Dataset, settings: Settings) -> None:
        self.dag, self.settings, self.order = dag, settings, dag.topological_order()
        self.data = take_columns(data, set(self.order))
        self.parents = {name: dag.parents(name) for name in self.order}
        self.missing = missing_masks(data, self.order)
        self.weights = data._row_weights
        self.size = float(self.weights.sum())
        counted = self.weights > 0
        self.latent = tuple(
            name for name, missing in self.missing.items() if missing[counted].all()
        )
        free = {name: given for name, given in self.parents.items() if name not in settings.fixed}
        self.kinds = choose_kinds(free, data, settings.model) | {
            name: "table" if node._cells_as_table <= _MAX_CELLS_WRITTEN_OUT else node.kind
            for name, node in settings.fixed.items()
        }
        exact = {name: KINDS[kind].exact_em for name, kind in self.kinds.items()}
        self.non_tables = [name for name, statistics in exact.items() if statistics != "counts"]
        self.is_gaussian = set(exact.values()) == {"moments"}
        self.context = settings.context.with_grace()
        """For the steps, which raise `OutOfTime` soon after the deadline."""

    def drop_deadline(self) -> None:
        """For the last steps, without which there is no result."""
        self.context = self.settings.context.untimed()

    def fitting(self, rows: Dataset) -> Fitting:
        """On complete rows."""
        return replace(self.settings.fitting(rows), context=self.context)

    def refit(self, names: Iterable[str], rows: Dataset) -> list[Conditional]:
        """The M-step for these nodes, on completed rows."""
        parents = {name: self.parents[name] for name in names}
        return fit_nodes(parents, replace(self.fitting(rows), kinds=self.kinds))

    def record(
        self,
        method: str,
        trace: tuple[float, ...],
        log_likelihood: float,
        converged: bool,
        restarts: int = 0,
    ) -> EMRecord:
        seen = self.missing.keys() - self.latent
        return EMRecord(
            method,
            trace,
            log_likelihood,
            converged,
            rows=len(self.data),
            rows_with_gaps=int(np.count_nonzero(self.missing.in_any(seen))),
            gaps=self.missing.cells_in(seen),
            latent=self.latent,
            restarts=restarts,
        )

    def family(self, name: str) -> tuple[str, ...]:
        return (*self.parents[name], name)

    def column(self, name: str) -> NDArray[Any]:
        return self.data._column(name)

    def is_known(self, name: str) -> Mask:
        return ~self.missing[name] if name in self.missing else np.ones(len(self.data), np.bool_)

    def is_free(self, name: str) -> Mask:
        """The rows where the node was not set."""
        was_set = self.data.interventions.get(name)
        return np.ones(len(self.data), np.bool_) if was_set is None else ~was_set

    def known_settings(self, name: str) -> Mask:
        """The rows whose values stand for an unknown one that the node was set to."""
        known = self.is_known(name) & (self.weights > 0)
        chosen = known & ~self.is_free(name)
        return chosen if chosen.any() else known

    @cached_property
    def irrelevant(self) -> dict[str, Mask]:
        """The missing values with no observed descendant, which inform no parameter."""
        masks = dict(self.missing)
        for child in reversed(self.order):
            ignores = masks.get(child, False) | ~self.is_free(child)
            for parent in masks.keys() & self.parents[child]:
                masks[parent] &= ignores
        return masks

    def read(self, native: Callable[..., Native], columns: list[NDArray[Any]]) -> Native:
        """A native E-step. Its factors are the nodes, then the values that each was set to."""
        index, data = {name: place for place, name in enumerate(self.order)}, self.data
        scopes = [[index[member] for member in self.family(name)] for name in self.order]
        with self._within_memory():
            return native(
                columns,
                [len(data.states.get(name, ())) for name in self.order],
                scopes + [[place] for place in index.values()],
                data.weights,
                [data.interventions.get(name) for name in self.order],
                self.context,
            )

    @contextmanager
    def _within_memory(self) -> Iterator[None]:
        try:
            yield
        except TooDense as refusal:
            needed, job = int(float(str(refusal))) + 1, "Listing the missing values for EM"
            advice = "Use fewer rows or columns"
            require_memory(needed, self.context.memory_limit, job=job, advice=advice)
            raise


def without_irrelevant_missing(problem: Problem) -> Dataset:
    """Such a cell gets one of its column's values and counts as set, so that no fit reads it."""
    columns, was_set = {}, dict(problem.data.interventions)
    for name, mask in problem.irrelevant.items():
        if not mask.any():
            continue
        column, known = problem.column(name).copy(), problem.column(name)[problem.is_known(name)]
        column[mask] = np.resize(known, np.count_nonzero(mask))
        columns[name] = column
        was_set[name] = mask | was_set.get(name, False)
    return problem.data._with_columns(columns)._with(interventions=was_set)
