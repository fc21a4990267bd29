"""The marginal likelihood of a graph, given a data set with missing values or latent nodes."""

from dataclasses import replace

from pgmkit import priors
from pgmkit.base.context import Context, all_or_nothing
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError, TooLarge, nothing_found_yet
from pgmkit.base.options import one_of
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Source
from pgmkit.em import marginal
from pgmkit.em.estimating import estimate, steps_for
from pgmkit.em.latent import Latent, checked_latent
from pgmkit.em.problem import MAX_ITERATIONS, RESTARTS, TOLERANCE, Problem
from pgmkit.em.tables import TableSteps
from pgmkit.em.uncertainty import fit_warnings
from pgmkit.graph import DAG
from pgmkit.models.bayesian.fitting import (
    checked_dag,
    checked_settings,
    fitting_data,
)
from pgmkit.options.local_models import checked_local_model

_FOR_TABLES = {"cheeseman_stutz": marginal.cheeseman_stutz, "laplace": marginal.laplace}
_FIXED_PRIOR = priors.BDeu(1)
_METHODS = ("auto", *_FOR_TABLES, "bic")


@documented
def marginal_likelihood(
    dag: DAG,
    data: Source,
    method: str = "auto",
    *,
    latent: Latent = None,
    local_model: str = "auto",
    prior: priors.Prior = _FIXED_PRIOR,
    restarts: int = RESTARTS,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> float:
    """Approximate the log-probability of the observed values, with the parameters integrated out.

    Use it to compare graphs, or numbers of latent states.

    Args:
        dag: The graph, with any latent nodes.
        {data}
        method: "cheeseman_stutz" and "laplace" apply to a network of conditional probability
            tables, and are exact if no value is missing. "bic" applies to any network, and uses no
            prior. "auto" is the first of these that applies.
        {latent}
        local_model: The kind of distribution that each node has, as in `fit`. Here "auto" gives
            only tables and generalised linear models.
        prior: The prior of the tables, from `pgmkit.priors`. It cannot be `Hierarchical`, because
            that prior is estimated from the data.
        {em.restarts, max_iterations, tolerance, seed, threads, em.time_limit, progress}
        {memory_limit}

    Returns:
        The natural log of the marginal likelihood. Higher is better.

    Raises:
        TooLarge: If the missing values are too many and too densely connected to sum out.
        {OptionError, DataError}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> round(pk.marginal_likelihood(dag, data), 1)
        -149.9
    """
    one_of("method", method, _METHODS)
    with (
        Context.checked(
            seed=seed,
            threads=threads,
            time_limit=time_limit,
            progress=progress,
            memory_limit=memory_limit,
        ) as context,
        nothing_found_yet(),
        all_or_nothing("The marginal likelihood"),
    ):
        model, hidden = checked_local_model(local_model), checked_latent(latent, checked_dag(dag))
        iterating = (max_iterations, tolerance, restarts)
        settings = checked_settings(model, prior, *iterating, context)
        problem = Problem(dag, fitting_data(dag, data, hidden, settings), settings)
        method = _chosen(method, problem)
        if method == "bic":
            problem.settings = replace(settings, prior=None)
        steps = steps_for(problem)
        if isinstance(steps, TableSteps) and not steps.is_exact:
            raise TooLarge(
                "The missing values are too many and too densely connected to sum out, so their "
                "likelihood is not known well enough to compare. Use fewer arcs or fewer latent "
                "nodes."
            )
        nodes, record = estimate(steps)
        warn(fit_warnings(problem, record, set(hidden)))
        if method == "bic":
            return marginal.bic(problem, nodes, record.log_likelihood)
        assert isinstance(steps, TableSteps)
        return _FOR_TABLES[method](steps, steps.counts_of(nodes), record.log_likelihood)


def _chosen(method: str, problem: Problem) -> str:
    others = problem.non_tables
    if method == "bic" or (method == "auto" and (others or problem.settings.prior is None)):
        return "bic"
    if others:
        raise OptionError(
            f"method={method!r} needs a network of tables, and these nodes are not: "
            f"{listing(others)}. Use method='bic'."
        )
    if problem.settings.prior is None or problem.settings.prior._is_estimated:
        raise OptionError(f"method={method!r} needs a fixed prior, such as priors.BDeu(1)")
    return "cheeseman_stutz" if method == "auto" else method
