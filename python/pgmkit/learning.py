"""From a table to a fitted network in one call."""

from typing import Any

from pgmkit import methods, priors
from pgmkit.data import Source, as_dataset
from pgmkit.errors import Interrupted, OptionError, nothing_found_yet
from pgmkit.models import BayesianNetwork, fit
from pgmkit.models.fitting import DEFAULT_PRIOR, checked_prior
from pgmkit.progress import Reporter
from pgmkit.structure import ScoreCache, SearchResult, search

_ALSO_FOR_FITTING = ("local_model", "random_intercept", "threads", "memory_limit")


def learn(
    data: Source,
    method: str | methods.Method = "auto",
    *,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    **options: Any,
) -> BayesianNetwork:
    """Find a graph with `search`, whose options this takes, and `fit` it under `prior`.

    Ctrl-C during the search raises `Interrupted`, whose `.result` is the best network so far.
    """
    if isinstance(data, ScoreCache):
        raise OptionError("Fitting needs the rows: use fit(search(cache).dag, data)")
    prior = checked_prior(prior)
    clock = Reporter(False, options.get("time_limit"))
    with nothing_found_yet():
        dataset = as_dataset(data)
    options["time_limit"] = clock.seconds_left
    shared = {name: options[name] for name in _ALSO_FOR_FITTING if options.get(name) is not None}

    def fitted(found: SearchResult) -> BayesianNetwork:
        return fit(found.dag, dataset, prior=prior, cpdag=found.cpdag, **shared)

    try:
        found = search(dataset, method, **options)
    except Interrupted as interruption:
        raise Interrupted(interruption.result and fitted(interruption.result)) from None
    return fitted(found)
