"""Averaging over graphs: checks the options, and picks between summing and sampling."""

import contextlib
from typing import Any

from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import Interrupted, OptionError, TooLarge, nothing_found_yet
from pgmkit.base.options import one_of, true_or_false, whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import warn
from pgmkit.data import Source
from pgmkit.graph import DAG
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning.averaging import exact
from pgmkit.learning.averaging.chains import Sampled, Sampling, run_chains
from pgmkit.learning.averaging.diagnostics import MixingWarning, tally
from pgmkit.learning.averaging.draws import Draws
from pgmkit.learning.averaging.result import Posterior
from pgmkit.learning.averaging.target import Setup, Target
from pgmkit.learning.structure import ScoreCache
from pgmkit.learning.structure.objective import ScoreOption, StructurePriorOption
from pgmkit.learning.structure.settings import MaxParents
from pgmkit.parallel import ExecutorOption, checked_executor

METHODS = ("auto", "exact", "mcmc", "single_arc")
STARTS = ("search", "random")

_CHAINS = 4
_MAX_AUTOMATIC_WORK = 3e10  # about 20 columns of tables with no limit on parents


@documented
def posterior(
    data: Source | ScoreCache,
    method: str = "auto",
    *,
    score: ScoreOption = "auto",
    local_model: str | None = None,
    random_intercept: bool | None = None,
    knowledge: Knowledge | None = None,
    max_parents: MaxParents = None,
    structure_prior: StructurePriorOption = None,
    order_modular: bool = False,
    chains: int | None = None,
    sweeps: int | None = None,
    start: str | DAG | None = None,
    executor: ExecutorOption = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> Posterior:
    """Find the posterior probability of each arc, by Bayesian model averaging over DAGs.

    Each DAG is weighted by the exponential of its score. Arcs of constant columns are left out
    unless they are required. Chains that mix poorly give a `MixingWarning`.

    Args:
        data: Data without missing values, or a `ScoreCache` made with `prune=False`.
        method: "exact" sums over all DAGs, and suits up to about 20 columns. "mcmc" is partition
            MCMC with parallel tempering, and "single_arc" is structure MCMC, which mixes less well.
            "auto" is exact where that is cheap, unless `chains`, `sweeps` or `start` is given.
        score: The default is the default score of `search`, which includes a prior on the graph. A
            cache brings its own score.
        {local_model, random_intercept, knowledge, max_parents, structure_prior}
        order_modular: Whether to count each DAG once for each of its topological orders. The exact
            sums are then much faster, but this prior favours sparse graphs.
        chains: How many independent chains to sample with; 4 by default.
        sweeps: The length of each chain after its warm-up. A sweep updates each node about once. By
            default the chains use all of the time limit. Without a time limit they make 8,000
            sweeps, or fewer if there are many columns.
        start: Where the chains start. With "search", the default, each starts from the result of
            its own order search, and with "random" from a graph that fits a random order. You can
            also give a DAG.
        executor: A `concurrent.futures.Executor` or Dask client that runs the chains.
        {seed, threads}
        time_limit: Seconds. A sampler returns the posterior of the graphs sampled by then.
        {progress, memory_limit}

    Returns:
        A `Posterior`, with the probability of each arc.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> found = pk.posterior({"a": [0, 1] * 20, "b": [0, 1] * 20})
        >>> round(found.adjacency("a", "b"), 3), round(found.probability("a", "b"), 3)
        (1.0, 0.5)
    """
    context = Context.checked(
        seed=seed,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )
    executor = checked_executor(executor)
    method = _settled(method, order_modular, chains=chains, sweeps=sweeps, start=start)
    sampling = Sampling(
        is_collective=method != "single_arc",
        chains=_CHAINS if chains is None else whole_number("chains", chains, least=2, most=1024),
        sweeps=None if sweeps is None else whole_number("sweeps", sweeps, least=1),
        start=start
        if isinstance(start, DAG)
        else one_of("start", "search" if start is None else start, STARTS),
    )
    options = {
        "score": score,
        "local_model": local_model,
        "random_intercept": random_intercept,
        "knowledge": knowledge,
        "max_parents": max_parents,
        "structure_prior": structure_prior,
    }
    with context:
        with nothing_found_yet():
            target = Target.checked(data, options, memory_limit)
            setup = target.set_up(context)
            found = _summed(setup, method, order_modular, context)
        if found is None:
            found = _sampled(run_chains(target, setup, sampling, executor, context), sampling)
    problem = setup.problem
    result = Posterior(
        nodes=problem.columns,
        _parent_limits={name: problem.settings.parent_limit(name) for name in problem.columns},
        _settings=problem.settings.without_functions(),
        _dataset=problem.dataset,
        _constants=setup.constants,
        _omits_families=problem.has_omitted_families(),
        **found,
    )
    if result.stopped == "interrupted":
        raise Interrupted(result)
    if result.diagnostics is not None and not result.diagnostics.converged:
        advice = "Raise sweeps or time_limit" if sampling.is_collective else "Use method='mcmc'"
        trouble = f"The chains mixed poorly: {result.diagnostics}"
        warn([f"{trouble}. {advice}, or set max_parents."], MixingWarning)
    if callable(progress):
        context.report(None, 1.0)
    return result


def _settled(method: object, order_modular: object, **sampling: object) -> str:
    """The method, which an option that only one kind has may decide."""
    method = one_of("method", method, METHODS)
    true_or_false("order_modular", order_modular)
    if order_modular and method not in ("auto", "exact"):
        raise OptionError(f"order_modular needs method='exact', not {method!r}")
    given = [name for name, value in sampling.items() if value is not None]
    if order_modular or method == "exact":
        if given:
            raise OptionError(f"An exact posterior has no chains; leave {given[0]} out")
        return "exact"
    return "mcmc" if given and method == "auto" else method


def _summed(
    setup: Setup,
    method: str,
    order_modular: bool,
    context: Context,
) -> dict[str, Any] | None:
    """The fields of an exact posterior, or None if it is to be sampled."""
    sums = None
    if method == "exact":
        if (sums := exact.sum_graphs(setup, order_modular, context)) is None:
            raise TooLarge(
                "The exact sums were not done within time_limit, and part of them is of no use. "
                "Allow more time, set max_parents, or use method='mcmc'."
            )
    elif method == "auto" and len(setup.problem.index) <= exact.MAX_COLUMNS:
        work = min(_MAX_AUTOMATIC_WORK, exact.affordable_work(context))
        # The user's limit may decide the method, but the machine's memory must not.
        with contextlib.suppress(*([] if context.memory_limit is None else [TooLarge])):
            sums = exact.sum_graphs(setup, False, context, work)
    if sums is None:
        return None
    arcs, log_total, sampler = sums
    return {
        "method": "exact",
        "log_marginal_likelihood": log_total,
        "_directed": arcs,
        "_graphs": sampler,
    }


def _sampled(sampled: Sampled, sampling: Sampling) -> dict[str, Any]:
    """The fields of a sampled posterior."""
    chains, stopped, pilots = sampled
    if not chains:
        if stopped == "interrupted":
            raise Interrupted(None)
        raise TooLarge(
            "The chains were still warming up or waiting for a worker when time_limit ran out, so "
            "there are no samples. Allow more time, or set max_parents."
        )
    arcs, diagnostics = tally(chains, pilots)
    return {
        "method": "mcmc" if sampling.is_collective else "single_arc",
        "stopped": stopped,
        "diagnostics": diagnostics,
        "_directed": arcs,
        "_graphs": Draws.joined(chains),
    }
