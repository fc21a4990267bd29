"""Estimating regression nodes from complete rows."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.blas import one_blas_thread
from pgmkit.base.memory import require_memory
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, State
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.linear import LinearFit, fit_linear
from pgmkit.distributions.moments import Moments
from pgmkit.distributions.regression import (
    ConditionalGaussian,
    Regression,
    configuration_labels,
    term_labels,
)
from pgmkit.distributions.regression_data import (
    coefficient_count,
    design_rows,
    term_count,
    too_large_to_square,
)
from pgmkit.distributions.regression_fit import fit_regression
from pgmkit.distributions.requests import Fitting, Parents

_BYTES_PER_COMPONENT = 2_000

_Rows = slice | NDArray[np.intp]

_ALWAYS_SET = "These were set in every row, so their distributions describe the values chosen"
_ALIASED = "Terms that are constant or collinear share their effect, with wide intervals"
_EXACT = "These are constant, or fitted exactly by their parents, so their sd is only nominal"
_POOLED = "Configurations with too few rows use a regression fitted to all of the node's rows"


@one_blas_thread()
def fit_regressions(parents: Parents, fitting: Fitting) -> list[Conditional]:
    estimator = RegressionEstimator(
        fitting.data,
        random_intercept=fitting.model.random_intercept,
        maximum_likelihood=fitting.prior is None,
        memory_limit=fitting.context.memory_limit,
    )
    nodes = [estimator.estimate(n, given, fitting.kinds[n]) for n, given in parents.items()]
    warn(estimator.warnings())
    return nodes


class RegressionEstimator:
    """Fits nodes one by one, and gathers its warnings so that each kind is one warning."""

    def __init__(
        self,
        data: Dataset,
        *,
        random_intercept: bool,
        maximum_likelihood: bool,
        memory_limit: float | None,
    ) -> None:
        self._random_intercept = random_intercept
        self._maximum_likelihood = maximum_likelihood
        self._memory_limit = memory_limit
        self._warnings: dict[str, list[str]] = {}
        self._groups: list[NDArray[np.intp]] = []
        self._grouped_rows: _Rows | None = None
        self._grouped_by: tuple[str, ...] = ()
        counted = data._row_weights > 0
        self._counted: _Rows = slice(None) if counted.all() else np.flatnonzero(counted)
        self._free_rows = {name: counted & ~mask for name, mask in data.interventions.items()}
        self._always_set = {name for name, rows in self._free_rows.items() if not rows.any()}
        masks = {n: mask for n, mask in data.interventions.items() if n not in self._always_set}
        self._data = data._with(interventions=masks)

    def warnings(self) -> list[str]:
        return [
            f"{caution}: {listing(where, show=str)}." for caution, where in self._warnings.items()
        ]

    def estimate(self, child: str, parents: tuple[str, ...], kind: str) -> Conditional:
        if child not in self._always_set:
            return self._estimate(child, parents, kind)
        self._note_warning(_ALWAYS_SET, repr(child))
        node = self._estimate(child, parents, kind)
        return dataclasses.replace(node, moments=None, maximum_likelihood=False)

    def _estimate(
        self, child: str, parents: tuple[str, ...], kind: str
    ) -> Regression | ConditionalGaussian:
        rows = self._rows(child)
        if kind == "conditional_gaussian":
            return self._split(child, parents, self._moments_by_configuration(child, parents, rows))
        self._require_room(child, parents)
        if kind == "normal" and not self._random_intercept:
            return self._linear(child, parents, self._moments(child, parents, rows), repr(child))
        fit = fit_regression(self._data, child, parents, random_intercept=self._random_intercept)
        return Regression(
            child,
            self._data.states.get(child, ()),
            parents,
            self._states(parents),
            kind,
            fit.coefficients,
            fit.residual_sd,
            fit.covariance,
            float(fit.sample_size),
            group_sd=fit.group_sd,
            group_offsets=fit.group_offsets,
        )

    def _rows(self, child: str) -> _Rows:
        if child in self._free_rows and child not in self._always_set:
            return np.flatnonzero(self._free_rows[child])
        return self._counted

    def _moments(self, child: str, parents: tuple[str, ...], rows: _Rows) -> Moments:
        weights = None if self._data.weights is None else self._data.weights[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            return Moments.of(design_rows(self._data, (*parents, child), rows), weights)

    def _solve(self, child: str, parents: tuple[str, ...], moments: Moments) -> LinearFit:
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                return fit_linear(moments, maximum_likelihood=self._maximum_likelihood)
        except OverflowError:
            raise too_large_to_square([child, *parents]) from None

    def _linear(
        self, child: str, parents: tuple[str, ...], moments: Moments, where: str
    ) -> Regression:
        fit, states = self._solve(child, parents, moments), self._states(parents)
        if fit.aliased:
            terms = term_labels(parents, states)
            self._note_warning(_ALIASED, f"{listing(terms[t] for t in fit.aliased)} for {where}")
        if fit.exact:
            self._note_warning(_EXACT, f"{where} given {listing(parents)}" if parents else where)
        return Regression(
            child,
            (),
            parents,
            states,
            "normal",
            fit.coefficients[None],
            fit.residual_sd,
            fit.covariance,
            fit.sample_size,
            fit.degrees_of_freedom,
            moments=fit.moments,
            maximum_likelihood=self._maximum_likelihood,
        )

    def _moments_by_configuration(
        self, child: str, parents: tuple[str, ...], rows: _Rows
    ) -> list[Moments | None]:
        data, states = self._data, self._states(parents)
        numeric = tuple(parent for parent in parents if parent not in data.states)
        count = math.prod(len(known) for known in states if known)
        self._require_room(child, numeric, components=count)
        categorical = tuple(parent for parent in parents if parent in data.states)
        # Nodes in a row often split alike, as all of a classifier's features do.
        if rows is not self._grouped_rows or categorical != self._grouped_by:
            self._groups = self._rows_by_configuration(categorical, rows, count)
            self._grouped_rows, self._grouped_by = rows, categorical
        return [self._moments(child, numeric, own) if len(own) else None for own in self._groups]

    def _rows_by_configuration(
        self, parents: tuple[str, ...], rows: _Rows, count: int
    ) -> list[NDArray[np.intp]]:
        data = self._data
        cells = np.zeros(len(data), np.intp)
        for parent in parents:
            cells = cells * len(data.states[parent]) + data.codes(parent)
        usable = np.arange(len(data))[rows]
        usable = usable[np.argsort(cells[usable].astype(np.min_scalar_type(count)), kind="stable")]
        return np.split(usable, np.searchsorted(cells[usable], np.arange(1, count)))

    def _split(
        self, child: str, parents: tuple[str, ...], moments: Sequence[Moments | None]
    ) -> ConditionalGaussian:
        states = self._states(parents)
        numeric = tuple(parent for parent in parents if parent not in self._data.states)
        components: list[Regression | None] = []
        kept: list[Moments | None] = []
        for label, own in zip(configuration_labels(parents, states), moments, strict=True):
            where = f"{child!r} where {label}"
            if own is not None and own.size > len(numeric) + 1:
                fitted = self._linear(child, numeric, own, where)
                components.append(_as_component(fitted))
                kept.append(fitted.moments)
            else:
                components.append(None)
                kept.append(own and self._solve(child, numeric, own).moments)
                self._note_warning(_POOLED, where)
        pooled = None
        if not all(components):
            everything = Moments.pooled(list(filter(None, kept)))
            pooled = _as_component(self._linear(child, numeric, everything, repr(child)))
        return ConditionalGaussian(
            child,
            (),
            parents,
            states,
            tuple(components),
            pooled,
            tuple(kept),
            self._maximum_likelihood,
        )

    def _states(self, parents: Sequence[str]) -> tuple[tuple[State, ...], ...]:
        return tuple(self._data.states.get(parent, ()) for parent in parents)

    def _note_warning(self, caution: str, where: str) -> None:
        self._warnings.setdefault(caution, []).append(where)

    def _require_room(self, child: str, parents: Sequence[str], components: int = 1) -> None:
        coefficients = coefficient_count(self._data, child, parents)
        terms = coefficients // max(1, term_count(self._data, child))
        # The design and its copies, the matrices of the solver, and those that are kept.
        doubles = 2 * len(self._data) * terms + (7 + components) * coefficients**2
        require_memory(
            8 * doubles + components * _BYTES_PER_COMPONENT,
            self._memory_limit,
            job=f"the regression of {child!r}, with {components * coefficients:,} coefficients,",
            advice="Give that node fewer parents, or parents with fewer states",
        )


def _as_component(node: Regression) -> Regression:
    """The split node keeps the moments, since a configuration may have some but no regression."""
    return dataclasses.replace(node, moments=None, maximum_likelihood=False)
