"""Estimating regression nodes from complete rows."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.data import Dataset, State
from pgmkit.errors import DataError
from pgmkit.local_models import Kind
from pgmkit.memory import require_memory
from pgmkit.parameters.conditional import Conditional
from pgmkit.parameters.linear import fit_linear
from pgmkit.parameters.regression import (
    ConditionalGaussian,
    Regression,
    configuration_labels,
    term_labels,
)
from pgmkit.parameters.regression_data import coefficient_count, term_count
from pgmkit.parameters.regression_fit import fit_regression
from pgmkit.wording import listing

_BYTES_PER_COMPONENT = 2_000

_Rows = slice | NDArray[np.intp]

_ALWAYS_SET = "These were set in every row, so their distributions describe the values chosen"
_UNSETTLED = "Terms that are constant or collinear share their effect, with wide intervals"
_EXACT = "These are constant, or fitted exactly by their parents, so their sd is only nominal"
_POOLED = "Configurations with too few rows use a regression fitted to all of the node's rows"


class RegressionEstimator:
    """Fits nodes one by one, and gathers its doubts so that each kind is one warning."""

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
        self._doubts: dict[str, list[str]] = {}
        counted = np.ones(len(data), np.bool_) if data.weights is None else data.weights > 0
        self._counted: _Rows = slice(None) if counted.all() else np.flatnonzero(counted)
        self._free_rows = {name: counted & ~mask for name, mask in data.interventions.items()}
        self._always_set = {name for name, rows in self._free_rows.items() if not rows.any()}
        masks = {n: mask for n, mask in data.interventions.items() if n not in self._always_set}
        self._data = Dataset._from_parts(dataclasses.replace(data._parts, interventions=masks))

    def warnings(self) -> list[str]:
        return [f"{doubt}: {listing(where, show=str)}." for doubt, where in self._doubts.items()]

    def estimate(self, child: str, parents: tuple[str, ...], kind: Kind) -> Conditional:
        rows = self._counted
        if child in self._always_set:
            self._doubt(_ALWAYS_SET, repr(child))
        elif child in self._free_rows:
            rows = np.flatnonzero(self._free_rows[child])
        if kind == "conditional_gaussian":
            return self._split(child, parents, rows)
        self._require_room(child, parents)
        if kind == "normal" and not self._random_intercept:
            return self._linear(child, parents, rows, repr(child))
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

    def _linear(self, child: str, parents: tuple[str, ...], rows: _Rows, where: str) -> Regression:
        data, states = self._data, self._states(parents)
        columns: list[NDArray[Any]] = []
        for parent, known in zip(parents, states, strict=True):
            if known:
                columns.append(data.codes(parent)[rows] == np.arange(1, len(known))[:, None])
            else:
                columns.append(data.values(parent)[rows])
        stacked = np.vstack([*columns, data.values(child)[rows]])
        weights = None if data.weights is None else data.weights[rows]
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                fit = fit_linear(stacked, weights, maximum_likelihood=self._maximum_likelihood)
        except OverflowError:
            raise DataError(
                f"The numbers in {listing([child, *parents])} are too large to square. "
                "Change their units."
            ) from None
        if fit.unsettled:
            terms = term_labels(parents, states)
            self._doubt(_UNSETTLED, f"{listing(terms[t] for t in fit.unsettled)} for {where}")
        if fit.exact:
            self._doubt(_EXACT, f"{where} given {listing(parents)}" if parents else where)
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
        )

    def _split(self, child: str, parents: tuple[str, ...], rows: _Rows) -> ConditionalGaussian:
        data, states = self._data, self._states(parents)
        numeric = tuple(parent for parent in parents if parent not in data.states)
        count = math.prod(len(known) for known in states if known)
        self._require_room(child, numeric, components=count)
        cells = np.zeros(len(data), np.intp)
        for parent in parents:
            if parent in data.states:
                cells = cells * len(data.states[parent]) + data.codes(parent)
        usable = np.arange(len(data))[rows]
        usable = usable[np.argsort(cells[usable], kind="stable")]
        starts = np.searchsorted(cells[usable], np.arange(1, count))

        components: list[Regression | None] = []
        labels = configuration_labels(parents, states)
        for label, members in zip(labels, np.split(usable, starts), strict=True):
            size = len(members) if data.weights is None else data.weights[members].sum()
            where = f"{child!r} where {label}"
            if size > len(numeric) + 1:
                components.append(self._linear(child, numeric, members, where))
            else:
                components.append(None)
                self._doubt(_POOLED, where)
        pooled = None if all(components) else self._linear(child, numeric, rows, repr(child))
        return ConditionalGaussian(child, (), parents, states, tuple(components), pooled)

    def _states(self, parents: Sequence[str]) -> tuple[tuple[State, ...], ...]:
        return tuple(self._data.states.get(parent, ()) for parent in parents)

    def _doubt(self, doubt: str, where: str) -> None:
        self._doubts.setdefault(doubt, []).append(where)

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
