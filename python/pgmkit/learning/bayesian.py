"""From a table to a fitted network in one call."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from pgmkit import methods, priors
from pgmkit.base.context import Clock
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import InferenceWarning, Interrupted, OptionError, nothing_found_yet
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import counted
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.distributions.semiparametric_fit import sampled_rows
from pgmkit.formats.contents import CUT_SHORT
from pgmkit.learning.structure import ScoreCache, SearchResult
from pgmkit.learning.structure.options import LearnOptions
from pgmkit.learning.structure.searching import require_search_options, run_search
from pgmkit.models.bayesian import BayesianNetwork, fit
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR, checked_prior

_ALSO_FOR_FITTING = ("score", "local_model", "random_intercept", "threads", "memory_limit")
_SHARE_FOR_SEARCH, _MIN_SECONDS_TO_FIT = 0.8, 0.05  # with missing values, fitting takes time too
# About what a fit to complete rows takes, which the clock cannot cut short.
_SECONDS_PER_NODE, _SECONDS_PER_CODE, _SECONDS_PER_NUMBER = 2e-4, 2e-9, 2e-8
_SECONDS_PER_CELL_FOR_FORMS = 7e-6  # to choose them, as measured on the Ames house prices

_HASTY_AFTER_CTRL_C = (
    "After Ctrl-C the network was fitted in haste. For better parameters, pass its .dag to fit."
)
_UNFINISHED = (
    "time_limit ended the search before its first run was done, so the network has only the {} "
    "found by then and may lack strong ones. Allow more time."
)


@documented
def learn(
    data: Source,
    method: str | methods.Method = "auto",
    *,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    **options: Unpack[LearnOptions],
) -> BayesianNetwork:
    """Learn a Bayesian network: find a graph with `search`, and estimate its parameters with `fit`.

    By default, the local model of each node is chosen from the data. It may be a conditional
    probability table, a generalised linear model or a semiparametric model. Missing values are
    assumed to be missing at random, and both steps handle them by EM.

    Args:
        {data, search.method, prior, score, local_model, random_intercept, knowledge, max_parents}
        {structure_prior, start, starts, memory_limit, seed, executor, threads, time_limit}
        {progress}

    Returns:
        A `BayesianNetwork`. Its `cpdag` shows which directions the data left undecided.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.learn(data).cpdag.edges
        (('a', 'b'),)
        >>> pk.learn(data, score="bdeu", knowledge=pk.Knowledge(tiers=[["b"], ["a"]])).dag.arcs
        (('b', 'a'),)
    """
    if isinstance(data, ScoreCache):
        raise OptionError("Fitting needs the rows: use fit(search(cache).dag, data)")
    require_search_options(options)
    prior = checked_prior(prior, options.get("local_model"))
    clock = Clock(options.get("time_limit"))
    with nothing_found_yet():
        dataset = as_dataset(data, allow_missing=True, memory_limit=options.get("memory_limit"))
    options["time_limit"] = clock.seconds_left
    found, network = search_and_fit(dataset, method, prior, needs_score=False, **options)
    if found.stopped == "interrupted":
        raise Interrupted(network)
    # A search may use up its time by design, so only an unfinished first run calls for a warning.
    if found.stopped == "time_limit" and len(found.runs) <= 1:
        warn([_UNFINISHED.format(counted(len(found.dag.arcs), "arc"))], InferenceWarning)
    return network


def search_and_fit(
    dataset: Dataset,
    method: str | methods.Method,
    prior: priors.Prior | None,
    *,
    needs_score: bool = True,
    **options: Any,
) -> tuple[SearchResult, BayesianNetwork]:
    """After Ctrl-C this returns the best so far, if there is any, as "interrupted"."""
    clock = Clock(options.get("time_limit"))
    if clock.seconds_left:
        options["time_limit"] = _seconds_for_search(dataset, options)
    try:
        found = run_search(dataset, method, needs_score=needs_score, **options)
    except Interrupted as interruption:
        if (found := interruption.result) is None:
            raise Interrupted(None) from None
    passed = (*_ALSO_FOR_FITTING, *(("seed", "progress") if found.gaps else ()))
    shared = {name: options[name] for name in passed if options.get(name) is not None}
    fitted = functools.partial(fit, found, dataset, prior=prior, **shared)
    network, left = None, clock.seconds_left
    if found.stopped != "interrupted":
        try:
            network = fitted(time_limit=None if left is None else max(left, _MIN_SECONDS_TO_FIT))
        except Interrupted as interruption:
            network, found = interruption.result, replace(found, stopped="interrupted")
    if network is None:
        with collected() as cautions:
            network = fitted(time_limit=_MIN_SECONDS_TO_FIT)
        # The limit is ours, so advice to raise it would mislead.
        warn(caution for caution in cautions if "time_limit" not in caution)
        if network.stopped != "finished":
            warn([_HASTY_AFTER_CTRL_C], InferenceWarning)
    if found.gaps or found.stopped in CUT_SHORT:
        contents = network._contents()
        record = contents.em and replace(contents.em, search=found.gaps or "")
        stopped = found.stopped if found.stopped in CUT_SHORT else contents.stopped
        network = BayesianNetwork(*contents._replace(em=record, stopped=stopped))
    return found, _trimmed(network, found)


def _seconds_for_search(dataset: Dataset, options: Mapping[str, Any]) -> float:
    seconds: float = options["time_limit"]
    nodes, categorical = len(dataset.names), len(dataset.states)
    row = _SECONDS_PER_CODE * categorical + _SECONDS_PER_NUMBER * (nodes - categorical)
    to_fit = _SECONDS_PER_NODE * nodes + row * len(dataset)
    is_default = all(options.get(name) in (None, "auto") for name in ("score", "local_model"))
    if is_default and set(dataset.types.values()) != {"categorical"}:
        to_fit += _SECONDS_PER_CELL_FOR_FORMS * nodes * min(len(dataset), sampled_rows(dataset))
    most = _SHARE_FOR_SEARCH * seconds if dataset._incomplete else seconds
    return max(most - to_fit, seconds / 2)


def _trimmed(network: BayesianNetwork, found: SearchResult) -> BayesianNetwork:
    """Without the arcs that no node uses and no knowledge asks for, as PC or EM may leave."""
    settings = found._settings
    knowledge, contents = settings.knowledge, network._contents()
    kept = knowledge.required | {arc for arc, p in knowledge.arc_priors.items() if p > 0.5}
    nodes = [
        node._without_idle_parents([p for p in node.parents if (p, node.name) in kept])
        for node in contents.nodes
    ]
    if all(new.parents == old.parents for new, old in zip(nodes, contents.nodes, strict=True)):
        return network
    dag = contents._replace(nodes=nodes).dag()
    cpdag = dag.cpdag(fixed=[arc for arc in dag.arcs if settings.decides(*arc)])
    return BayesianNetwork(*contents._replace(nodes=nodes, undecided=cpdag.edges))
