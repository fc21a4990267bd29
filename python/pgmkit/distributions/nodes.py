"""Estimating nodes of every kind from complete rows."""

from collections.abc import Mapping

from pgmkit.base.warn import warn
from pgmkit.data import Dataset
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.estimation import estimate_tables
from pgmkit.distributions.regression_estimator import RegressionEstimator
from pgmkit.distributions.tree_growth import estimate_trees
from pgmkit.options.local_models import LocalModel
from pgmkit.priors import Prior


def estimate_nodes(
    parents: Mapping[str, tuple[str, ...]],
    data: Dataset,
    model: LocalModel,
    prior: Prior | None,
    *,
    threads: int,
    memory_limit: float | None,
) -> list[Conditional]:
    """A distribution for each node in `parents`, in that order."""
    types, states = data.types, data.states
    kinds = {node: model.kind_of(node, parents[node], types, states) for node in parents}
    tables = estimate_tables(
        {node: parents[node] for node in parents if kinds[node] == "table"},
        data,
        prior,
        threads=threads,
        memory_limit=memory_limit,
    )
    trees = estimate_trees(
        {node: parents[node] for node in parents if kinds[node] == "tree"},
        data,
        model.growth,
        prior,
        threads=threads,
        memory_limit=memory_limit,
    )
    discrete: dict[str, Conditional] = {**tables, **trees}
    estimator = RegressionEstimator(
        data,
        random_intercept=model.random_intercept,
        maximum_likelihood=prior is None,
        memory_limit=memory_limit,
    )
    nodes = [
        discrete.get(node) or estimator.estimate(node, parents[node], kinds[node])
        for node in parents
    ]
    warn(estimator.warnings())
    return nodes
