"""Where a classifier's parameters need more than one call of `fit`."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from pgmkit.data import Dataset
from pgmkit.distributions import Conditional
from pgmkit.distributions.linear import _SMALLEST_SD
from pgmkit.distributions.regression import Regression
from pgmkit.graph import DAG
from pgmkit.models.bayesian import BayesianNetwork, fit
from pgmkit.priors import Prior
from pgmkit.sklearn.selections import where_shown


def fit_star(
    data: Dataset, target: str, features: Sequence[str], prior: Prior | None, threads: int | None
) -> BayesianNetwork:
    """Fit features whose only parent is the class.

    A missing value in a childless node sums to one, so the rows that show a feature give its exact
    posterior, with no EM.
    """

    def fitted(names: Sequence[str], rows: Dataset) -> BayesianNetwork:
        dag = DAG([*names, target], [(target, name) for name in names])
        model = "auto" if names and data.types[names[0]] == "count" else "conditional_gaussian"
        return fit(dag, rows, local_model=model, prior=prior, threads=threads)

    missing = data._incomplete
    apart = {
        name: fitted([name], where_shown(data, name, target) if name in missing else data)
        for name in features
        if name in missing or data.types[name] == "count"
    }
    together = fitted([name for name in features if name not in apart], data)
    return BayesianNetwork(apart.get(name, together).node(name) for name in (*features, target))


def informative(data: Dataset, target: str) -> list[str]:
    """The features, but for constant numbers: their nominal densities would only add rounding."""
    features = [name for name in data.names if name != target]
    return [name for name in features if name in data.states or _range(data, name) > 0]


def with_spreads(network: BayesianNetwork, data: Dataset) -> BayesianNetwork:
    """Give each exact fit the variance of one pseudo-observation with the feature's whole spread.

    Otherwise a feature that happens to be constant in a class would overrule all the others.
    """
    nodes = [network.node(name) for name in network.dag.nodes]
    widened = [_with_spread(node, data) for node in nodes]
    if all(new is old for new, old in zip(widened, nodes, strict=True)):
        return network
    return BayesianNetwork(*network._contents()._replace(nodes=tuple(widened)))


def _with_spread(node: Conditional, data: Dataset) -> Conditional:
    if node.type != "continuous":
        return node
    values = data.values(node.name)
    nominal = 10 * _SMALLEST_SD * _range(data, node.name)

    def widened(part: Regression) -> Regression:
        sd = part.residual_sd
        if sd is None or not (nominal > 0 and (sd == _SMALLEST_SD or sd < nominal)):
            return part
        shown = ~np.isnan(values)
        weights = data._row_weights[shown]
        variance = np.cov(values[shown], aweights=weights, bias=True) / (weights.sum() + 1)
        return dataclasses.replace(part, residual_sd=math.sqrt(variance))

    return node._map_regressions(widened)


def _range(data: Dataset, name: str) -> float:
    values = data.values(name)
    return float(np.fmax.reduce(values)) - float(np.fmin.reduce(values))
