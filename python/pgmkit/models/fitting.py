"""Fitting a network's parameters to data, for a given graph."""

from pgmkit import priors
from pgmkit.data import Source, as_dataset
from pgmkit.data.rows import Encoding
from pgmkit.data.warn import warn
from pgmkit.errors import OptionError
from pgmkit.graph import DAG, PDAG
from pgmkit.graph.graphs import undirect
from pgmkit.local_models import checked_local_model
from pgmkit.models.bayesian_network import BayesianNetwork
from pgmkit.options import thread_count
from pgmkit.parameters import estimate_tables
from pgmkit.parameters.regression_estimator import RegressionEstimator

DEFAULT_PRIOR = priors.BDeu(1)


def fit(
    dag: DAG,
    data: Source,
    *,
    local_model: str = "auto",
    random_intercept: bool = False,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    cpdag: PDAG | None = None,
    threads: int | None = None,
    memory_limit: float | None = None,
) -> BayesianNetwork:
    """Estimate each node's distribution. Other columns of `data` are ignored.

    A row where a node was set is left out of that node's fit alone.

    Args:
        local_model: "auto" gives a table to a categorical node whose parents are all categorical,
            and a regression to any other. "additive" gives every node a regression.
            "conditional_gaussian" gives a continuous node one for each configuration of its
            categorical parents.
        random_intercept: Whether each regression has an offset for each of the data's groups.
        prior: Each table is the posterior mean under it. None is maximum likelihood, for tables
            and for the sd of normal nodes.

    The network records which directions are undecided: by default those that differ within
    the graph's equivalence class. Pass a search's `cpdag` to keep what its knowledge settled.
    """
    if not isinstance(dag, DAG):
        raise OptionError(
            "dag must be a DAG, such as a search's .dag or a PDAG's .to_dag(); "
            f"got a {type(dag).__name__}"
        )
    if cpdag is not None and not (isinstance(cpdag, PDAG) and cpdag == undirect(dag, cpdag.edges)):
        raise OptionError("cpdag must be a PDAG that is dag with some directions left undecided")
    model, prior = checked_local_model(local_model, random_intercept), checked_prior(prior)
    dataset = as_dataset(data, columns=dag.nodes)
    if random_intercept and dataset.groups is None:
        raise OptionError("random_intercept needs the rows' groups: name their column in groups=")
    parents = {node: dag.parents(node) for node in dag.nodes}
    types, states = dataset.types, dataset.states
    kinds = {node: model.kind_of(node, parents[node], types, states) for node in parents}
    tables = estimate_tables(
        {node: parents[node] for node in parents if kinds[node] == "table"},
        dataset,
        prior,
        threads=thread_count(threads),
        memory_limit=memory_limit,
    )
    estimator = RegressionEstimator(
        dataset,
        random_intercept=random_intercept,
        maximum_likelihood=prior is None,
        memory_limit=memory_limit,
    )
    nodes = [
        tables.get(node) or estimator.estimate(node, parents[node], kinds[node]) for node in parents
    ]
    warn(estimator.warnings())
    encoding = Encoding.of(dataset, dag.nodes, grouped=random_intercept)
    return BayesianNetwork(nodes, None if cpdag is None else cpdag.edges, encoding)


def checked_prior(prior: object) -> priors.Prior | None:
    if prior is None or isinstance(prior, priors.Prior):
        return prior
    raise OptionError(
        "prior must be one of pgmkit.priors, such as priors.BDeu(1), or None for maximum "
        f"likelihood; got {prior!r:.60}"
    )
