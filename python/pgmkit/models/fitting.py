"""Fitting a network's parameters to data, for a given graph."""

from pgmkit import priors
from pgmkit.data import Source, as_dataset
from pgmkit.errors import OptionError
from pgmkit.graph import DAG, PDAG
from pgmkit.graph.graphs import undirect
from pgmkit.models.bayesian_network import BayesianNetwork
from pgmkit.options import thread_count
from pgmkit.parameters import estimate_tables

DEFAULT_PRIOR = priors.BDeu(1)


def fit(
    dag: DAG,
    data: Source,
    *,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    cpdag: PDAG | None = None,
    threads: int | None = None,
    memory_limit: float | None = None,
) -> BayesianNetwork:
    """Estimate a table for each node of `dag`. Other columns of `data` are ignored.

    Each table is the posterior mean under `prior`. `prior=None` is maximum likelihood, where
    a configuration of the parents that no row has gets the uniform distribution.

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
    tables = estimate_tables(
        dag,
        as_dataset(data, columns=dag.nodes),
        checked_prior(prior),
        threads=thread_count(threads),
        memory_limit=memory_limit,
    )
    return BayesianNetwork(tables, None if cpdag is None else cpdag.edges)


def checked_prior(prior: object) -> priors.Prior | None:
    if prior is None or isinstance(prior, priors.Prior):
        return prior
    raise OptionError(
        "prior must be one of pgmkit.priors, such as priors.BDeu(1), or None for maximum "
        f"likelihood; got {prior!r:.60}"
    )
