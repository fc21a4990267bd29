"""Fitting a network's parameters to data, for a given graph."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from pgmkit import priors, scores
from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import (
    DataError,
    InferenceWarning,
    Interrupted,
    OptionError,
    nothing_found_yet,
)
from pgmkit.base.options import real_number, whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.samples import samples_by_name
from pgmkit.data.subsets import take_columns
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import fit_nodes
from pgmkit.distributions.selection import Selection
from pgmkit.distributions.stated import Stated
from pgmkit.em.estimating import Fitted, estimate, steps_for, without_iterating
from pgmkit.em.latent import Latent, States, checked_latent, with_latent
from pgmkit.em.problem import MAX_ITERATIONS, RESTARTS, TOLERANCE, Problem, Settings
from pgmkit.em.record import EMRecord
from pgmkit.em.stochastic import estimate_stochastically, needs_semiparametric
from pgmkit.em.uncertainty import fit_warnings
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.graphs import undirect
from pgmkit.graph.pictures import DrawableGraph
from pgmkit.models.bayesian.editing import fixed_nodes
from pgmkit.models.bayesian.network import BayesianNetwork
from pgmkit.options.local_models import LocalModel, checked_local_model

DEFAULT_PRIOR = priors.Hierarchical()

_HASTY = (
    "time_limit ended the fit early, so some nodes' forms were chosen and fitted without trees, on "
    "a few hundred rows. Allow more time."
)


@runtime_checkable
class Found(Protocol):
    """A `SearchResult`."""

    @property
    def dag(self) -> DAG: ...
    @property
    def cpdag(self) -> PDAG: ...


@documented
def fit(
    dag: DAG | Found,
    data: Source,
    *,
    local_model: str = "auto",
    random_intercept: bool = False,
    score: str | scores.Score | scores.ScoreFunction | None = None,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    cpdag: PDAG | DAG | None = None,
    fixed: Mapping[str, Stated] | None = None,
    latent: Latent = None,
    restarts: int = RESTARTS,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> BayesianNetwork:
    """Estimate the distribution of each node of a given graph.

    Columns that are not nodes are ignored. A row in which an intervention set a node is left out of
    the fit of that node only. Missing values are assumed to be missing at random, and are handled
    by EM.

    Args:
        dag: The graph. You can also pass a `SearchResult`, whose tiers and undecided directions are
            then kept.
        {data}
        local_model: The kind of distribution that each node has. "auto" chooses from the data among
            a conditional probability table (CPT), a generalised linear model and a semiparametric
            model. "additive" gives every node a generalised linear model. "conditional_gaussian"
            gives a continuous node a linear regression for each configuration of its categorical
            parents. "tree" replaces each CPT with a decision tree.
        random_intercept: Whether every regression has a random intercept for the groups of the
            data. When the local models are chosen from the data, a node gets one anyway if it
            differs between the groups.
        score: The score that the search used. A named score, such as "bic", selects the classical
            local models, which are CPTs and generalised linear models. Decision trees are grown
            with this score.
        {prior}
        cpdag: The directions that the network records as undecided. By default these are the ones
            that differ within the equivalence class, given any interventions in the data. Pass the
            DAG itself to declare that all its arcs are causal.
        fixed: The CPTs to keep as they are, as a dict by node in the form that `with_table` takes.
            With missing values or latent nodes, EM fits the other nodes given these.
        {latent, em.restarts, max_iterations, tolerance, seed, threads, em.time_limit, progress}
        {memory_limit}

    Returns:
        A `BayesianNetwork` on that graph.

    Raises:
        {OptionError, DataError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> pk.fit(dag, data, prior=None).table("b").tolist()
        [[1.0, 0.0], [0.0, 1.0]]
    """
    tiers = dag._known_tiers() if isinstance(dag, DrawableGraph) else ()
    dag, cpdag = _checked_graphs(dag, cpdag)
    with Context.checked(
        seed=seed,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    ) as context:
        model = checked_local_model(local_model, random_intercept)
        chosen = None if score is None else scores.checked_score(score)
        model = replace(model.grown_by(chosen), replaces_tables=prior is DEFAULT_PRIOR)
        iterating = (max_iterations, tolerance, restarts)
        settings = checked_settings(model, prior, *iterating, context)
        hidden = checked_latent(latent, dag)
        dataset = fitting_data(dag, data, hidden, settings)
        settings = replace(settings, fixed=fixed_nodes(fixed, dag, dataset))
        undecided = _undecided(dag, dataset) if cpdag is None else cpdag.edges

        def network(
            nodes: list[Conditional], record: EMRecord | None = None, stopped: str = "finished"
        ) -> BayesianNetwork:
            grouped = random_intercept or any(node._has_groups for node in nodes)
            encoding = Encoding.of(
                dataset, dag.nodes, grouped=grouped, neighbours=dag.markov_blanket
            )
            return BayesianNetwork(nodes, undecided, encoding, record, stopped, tiers=tiers)

        is_default = local_model == "auto" and not random_intercept and prior is not None
        selects = (
            is_default and not hidden and scores.traits_of(chosen or scores.Auto())._chooses_forms
        )
        if dataset._incomplete.isdisjoint(dag.nodes):
            parents = {node: dag.parents(node) for node in dag.nodes}
            fitting = settings.fitting(take_columns(dataset, set(dag.nodes)))
            with nothing_found_yet():
                if not selects:
                    return network(fit_nodes(parents, fitting))
                if not (selection := Selection(parents, fitting)).is_hasty:
                    return network(selection.nodes())
                warn([_HASTY], InferenceWarning)
                return network(selection.nodes(), stopped="time_limit")
        try:
            problem = Problem(dag, dataset, settings)
            nodes, record = _by_em(problem, selects)
        except KeyboardInterrupt as stop:
            found = stop.result if isinstance(stop, Interrupted) else None
            raise Interrupted(found and network(found[0], found[1], "interrupted")) from None
        warn(fit_warnings(problem, record, set(hidden)))
        is_late = not record.converged and context.is_time_up
        return network(nodes, record, "time_limit" if is_late else "finished")


def _checked_graphs(graph: DAG | Found, cpdag: PDAG | DAG | None) -> tuple[DAG, PDAG | None]:
    if not isinstance(graph, DAG) and isinstance(graph, Found):
        return _checked_graphs(graph.dag, graph.cpdag if cpdag is None else cpdag)
    dag = checked_dag(graph)
    if isinstance(cpdag, DAG):
        cpdag = undirect(cpdag, ())
    if cpdag is not None and not (isinstance(cpdag, PDAG) and cpdag == undirect(dag, cpdag.edges)):
        raise OptionError("cpdag must be dag, or a PDAG that is dag with some directions undecided")
    return dag, cpdag


def _by_em(problem: Problem, selects: bool) -> Fitted:
    try:
        if selects and not problem.latent and needs_semiparametric(problem):
            return estimate_stochastically(problem)
        return estimate(steps_for(problem))
    except OutOfTime:
        return without_iterating(problem)


def _undecided(dag: DAG, data: Dataset) -> tuple[Arc, ...] | None:
    """Ends that were set in different rows decide an arc. None leaves it to the graph's shape."""
    if not data.interventions:
        return None
    samples = samples_by_name(data, dag.nodes)
    return dag.cpdag(fixed=[(a, b) for a, b in dag.arcs if samples[a] is not samples[b]]).edges


def fitting_data(dag: DAG, data: Source, latent: States, settings: Settings) -> Dataset:
    """The data with a column for every node, and with the states that the prior knows."""
    observed = [node for node in dag.nodes if node not in latent]
    limit = settings.context.memory_limit
    dataset = as_dataset(data, columns=observed, allow_missing=True, memory_limit=limit)
    dataset = with_latent(dataset, latent)
    if settings.model.random_intercept and dataset.groups is None:
        raise OptionError("random_intercept needs the rows' groups: name their column in groups=")
    if empty := [n for n in observed if n not in dataset.states and _is_empty(dataset, n)]:
        raise DataError(
            f"These columns have only missing values: {listing(empty)}. Leave them out of the "
            "graph, or name them in latent=."
        )
    return dataset if settings.prior is None else settings.prior._prepared(dataset, dag.nodes)


def _is_empty(data: Dataset, name: str) -> bool:
    if name not in data._incomplete:
        return False
    values = data.values(name)
    return bool(np.isnan(values[data._counted]).all())


def checked_dag(dag: object) -> DAG:
    if not isinstance(dag, DAG):
        raise OptionError(
            "dag must be a DAG, such as a search's .dag or a PDAG's .to_dag(); "
            f"got a {type(dag).__name__}"
        )
    return dag


def checked_settings(
    model: LocalModel,
    prior: object,
    max_iterations: object,
    tolerance: object,
    restarts: object,
    context: Context,
) -> Settings:
    return Settings(
        model,
        checked_prior(prior, model.name),
        whole_number("max_iterations", max_iterations, least=1),
        real_number("tolerance", tolerance, allow_zero=True),
        whole_number("restarts", restarts),
        context,
    )


def checked_prior(prior: object, local_model: object = "auto") -> priors.Prior | None:
    if prior is DEFAULT_PRIOR and local_model == "tree":
        return priors.Shrinkage()
    if prior is None or isinstance(prior, priors.Prior):
        return prior
    raise OptionError(
        "prior must be one of pgmkit.priors, such as priors.BDeu(1), or None for maximum "
        f"likelihood; got {prior!r:.60}"
    )
