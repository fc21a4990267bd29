"""Adding complete rows to regression nodes."""

from collections.abc import Sequence

import numpy as np

from pgmkit.base.errors import InferenceWarning
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.laplace_update import updated_regression
from pgmkit.distributions.moments import Moments
from pgmkit.distributions.redrawing import no_memory
from pgmkit.distributions.regression import ConditionalGaussian, Regression
from pgmkit.distributions.regression_data import design_rows
from pgmkit.distributions.regression_estimator import RegressionEstimator
from pgmkit.distributions.requests import Updating


def update_regressions(
    nodes: Sequence[Regression | ConditionalGaussian], updating: Updating
) -> list[Conditional]:
    updater = _Updater(updating)
    updated = list(map(updater.update, nodes))
    warn(updater.warnings())
    if updater.approximated:
        message = (
            f"The update of {listing(updater.approximated)} is approximate: a normal distribution "
            "over the coefficients stands in for the earlier rows, which is good if they were "
            "many. For the exact result, fit all the rows at once."
        )
        warn([message], InferenceWarning)
    if not updating.was_incomplete:
        return updated
    # Moments take imputed values for data, so their standard errors would be too small.
    return [
        node._map_regressions(Regression._without_errors) if node.type == "continuous" else node
        for node in updated
    ]


class _Updater(RegressionEstimator):
    def __init__(self, updating: Updating) -> None:
        data, limit = updating.data, updating.context.memory_limit
        super().__init__(data, random_intercept=False, maximum_likelihood=False, memory_limit=limit)
        self.positions = updating.positions
        self.approximated: list[str] = []

    def update(self, node: Regression | ConditionalGaussian) -> Conditional:
        if isinstance(node, Regression) and node.kind != "normal":
            return self._generalised(node)
        if node.moments is None:
            raise no_memory(node)
        self._maximum_likelihood = node.maximum_likelihood
        if isinstance(node, ConditionalGaussian):
            return self._update_split(node)
        self._require_room(node.name, node.parents)
        parts, first = [node.moments], 0
        for parent, known in zip(node.parents, node.parent_states, strict=True):
            states = len(self._data.states.get(parent, ()))
            if states > len(known):
                parts = [parts[0].with_states(first, self.positions(parent, known), states)]
            first += states - 1 if known else 1
        if node.name not in self._always_set:
            parts.append(self._moments(node.name, node.parents, self._rows(node.name)))
        return self._linear(node.name, node.parents, Moments.pooled(parts), repr(node.name))

    def _update_split(self, node: ConditionalGaussian) -> ConditionalGaussian:
        assert node.moments is not None
        rows = slice(0) if node.name in self._always_set else self._rows(node.name)
        moments = self._moments_by_configuration(node.name, node.parents, rows)
        cells = np.zeros(1, np.intp)
        for parent, known in zip(node.parents, node.parent_states, strict=True):
            if known:
                stride = len(self._data.states[parent])
                cells = (cells[:, None] * stride + self.positions(parent, known)).ravel()
        for cell, old in zip(cells, node.moments, strict=True):
            if old is not None:
                new = moments[cell]
                moments[cell] = old if new is None else Moments.pooled([old, new])
        return self._split(node.name, node.parents, moments)

    def _generalised(self, node: Regression) -> Regression:
        if node.covariance is None or node.sample_size is None:
            raise no_memory(node)
        data = self._data
        if node.name in self._always_set or not node.coefficients.size:
            return node
        self._require_room(node.name, node.parents)
        rows, equations = self._rows(node.name), len(node.coefficients)
        columns = design_rows(self._data, (*node.parents, node.name), rows)
        weights = np.ones(columns.shape[1]) if data.weights is None else data.weights[rows]
        self.approximated.append(node.name)
        return updated_regression(node, columns[:-equations], columns[-equations:], weights)
