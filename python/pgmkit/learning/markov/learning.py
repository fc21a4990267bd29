"""Learning a Markov network from data: its features and weights, or only the weights."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pgmkit.base.blas import one_blas_thread
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, Interrupted, OptionError, nothing_found_yet
from pgmkit.base.options import one_of, real_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.sample_size import sample_size
from pgmkit.data.subsets import missing_masks, some_rows
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning import validation_rows
from pgmkit.learning.markov import training_data
from pgmkit.learning.markov.completing import completed
from pgmkit.learning.markov.copula import learn_copula
from pgmkit.learning.markov.gaussian import Task, learn_gaussian, require_room
from pgmkit.learning.markov.learners import LEARNERS
from pgmkit.learning.markov.routing import are_ratings, is_far_from_normal
from pgmkit.learning.markov.stopping import Stopping
from pgmkit.learning.markov.training import OBJECTIVES, Training
from pgmkit.models.markov.feature import Feature, as_arrays
from pgmkit.models.markov.network import MarkovNetwork

METHODS = (*LEARNERS, "copula")


@documented
def learn_markov(
    data: Source,
    method: str = "auto",
    *,
    validation: Source | None = None,
    knowledge: Knowledge | None = None,
    objective: str = "auto",
    l1: float | None = None,
    l2: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> Any:
    """Learn a Markov network, which is an undirected graphical model.

    Categorical data give a log-linear model, and other data are learned by the graphical lasso.
    Missing values are assumed to be missing at random.

    Args:
        {data}
        method: How to find the features of categorical data. "l1" uses an L1-penalised regression
            of each column on the others, "blankets" uses tests of independence, "trees" uses a
            decision tree for each column, and "induction" repeatedly extends the current features.
            "auto" combines "l1", "trees" and "induction". "copula" gives a `CopulaMarkovNetwork`,
            whatever the types of the columns.
        validation: Rows that are used to choose the penalties, and are not trained on. By default a
            tenth of `data` is held out, or a fifth below 5,000 rows, and the weights are then
            refitted on all of it. The graphical lasso relies mainly on the extended BIC instead.
        knowledge: Required, forbidden and allowed edges. Their direction is ignored.
        objective: "likelihood" refits the weights, so that the network's marginals match the rows':
            exactly if the graph has low treewidth, and otherwise by stochastic maximum likelihood.
            "pseudo_likelihood" does not. "auto" refits them too, but turns to the stochastic
            method sooner, where the exact one would be slow.
        l1: The penalty `l1 * |w|` on each weight, which is subtracted from the sum of the objective
            over the rows. By default it is chosen on the validation rows.
        l2: The ridge penalty l2 / 2 * w**2, on the same scale. The graphical lasso has none.
        {seed, threads, time_limit, progress, memory_limit}

    Returns:
        A `MarkovNetwork` from categorical columns, a `GaussianMarkovNetwork` from continuous ones,
        or a `CopulaMarkovNetwork` from mixed columns, ratings, counts or heavy-tailed numbers. Its
        `learning` records the method, the penalties and the validation score.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> rows = {"rain": ["yes", "no"] * 50, "wet": ["yes", "no"] * 50, "odd": [0, 0, 1, 1] * 25}
        >>> sorted(pk.learn_markov(rows).graph.edges)
        [('rain', 'wet')]
    """
    one_of("method", method, METHODS, besides="left out")
    one_of("objective", objective, ("auto", *OBJECTIVES), besides="left out")
    l1 = None if l1 is None else real_number("l1", l1, allow_zero=True)
    l2 = None if l2 is None else real_number("l2", l2, allow_zero=True)
    context = Context.checked(
        seed=seed,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )
    training = Training(objective, context)
    with nothing_found_yet():
        dataset = as_dataset(data, allow_missing=True, memory_limit=memory_limit)
        _require_values(dataset)
        encoding = Encoding.of(dataset, dataset.names, grouped=False)
        has_numbers = len(dataset.states) < len(dataset.names)
        is_default = (method, objective, l2) == ("auto", "auto", None)
        is_lasso = (
            method == "copula" or has_numbers or (is_default and are_ratings(dataset, encoding))
        )
    with context:
        if not is_lasso:
            return _learn_features(
                dataset, training, method, validation, encoding, knowledge, l1, l2
            )
        if method not in ("auto", "l1", "copula") or l2 is not None:
            raise OptionError(
                "Numbers and copulas are learned by the graphical lasso, which takes no l2 and no "
                "method but 'auto', 'l1' or 'copula'. For the others, first use pgmkit.discretise."
            )
        with nothing_found_yet(), one_blas_thread():
            task = _lasso_task(dataset, validation, encoding, knowledge, l1, context)
            is_gaussian = method != "copula" and set(dataset.types.values()) == {"continuous"}
            if is_gaussian and method == "auto" and l1 is None:
                is_gaussian = not is_far_from_normal(dataset)
            network = (learn_gaussian if is_gaussian else learn_copula)(task, encoding)
    if task.stopping.reason == "interrupted":
        raise Interrupted(network)
    return network


@documented
def fit_markov(
    features: MarkovNetwork | Iterable[Feature],
    data: Source,
    *,
    objective: str = "pseudo_likelihood",
    l1: float = 0.0,
    l2: float = 0.0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> MarkovNetwork:
    """Fit the weights of the given features, ignoring the weights that they already have.

    Args:
        features: A list of `Feature`, or a `MarkovNetwork`.
        {data}
        objective: "pseudo_likelihood" or "likelihood". On a graph of low treewidth the latter is
            exact and allows missing values; on a dense one it is stochastic.
        l1: The penalty `l1 * |w|` on each weight, which is subtracted from the sum of the objective
            over the rows. Neither penalty applies to features of a single variable.
        l2: The ridge penalty l2 / 2 * w**2. At least 0.01 is used for every weight, to keep it
            finite.
        {threads, time_limit, progress, memory_limit}

    Returns:
        A `MarkovNetwork` with those features and the fitted weights.

    Raises:
        {OptionError, DataError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> rows = {"coin": ["heads"] * 300 + ["tails"] * 100}
        >>> round(pk.fit_markov([pk.Feature({"coin": "heads"})], rows).features[0].weight, 2)
        1.1
    """
    one_of("objective", objective, OBJECTIVES, besides="left out")
    l1, l2 = real_number("l1", l1, allow_zero=True), real_number("l2", l2, allow_zero=True)
    training = Training(
        objective,
        Context.checked(
            threads=threads, time_limit=time_limit, progress=progress, memory_limit=memory_limit
        ),
    )
    with nothing_found_yet():
        if isinstance(features, MarkovNetwork):
            arrays, encoding = features._arrays, features._encoding
            dataset = validation_rows.encoded_like(data, features.states, encoding)
        else:
            dataset = as_dataset(data, allow_missing=True, memory_limit=memory_limit)
            encoding = Encoding.of(dataset, dataset.names, grouped=False)
            training_data.require_learnable(dataset)
            arrays = as_arrays(features, {name: dataset.states[name] for name in dataset.names})
    with training.context:
        return training.fit(arrays.with_weights(np.zeros(len(arrays))), dataset, encoding, l1, l2)


def _learn_features(
    dataset: Dataset,
    training: Training,
    method: str,
    validation: Source | None,
    encoding: Encoding,
    *settings: Any,
) -> MarkovNetwork:
    stopping = Stopping()
    with nothing_found_yet():
        training_data.require_learnable(dataset)
        held = None
        if validation is not None:
            held = validation_rows.encoded_like(validation, dataset.states, encoding)
        dataset, held = completed(dataset, held, training.context, stopping)
    network = training.learn(dataset, method, held, *settings)
    if network._learning is not None and stopping.reason != "converged":
        network._learning = replace(network._learning, stopped=stopping.reason)
    return network


def _lasso_task(
    dataset: Dataset,
    validation: Source | None,
    encoding: Encoding,
    knowledge: Knowledge | None,
    l1: float | None,
    context: Context,
) -> Task:
    names, held = sorted(dataset.names), None
    require_room(len(names), len(dataset), context)
    if validation is not None:
        held = validation_rows.encoded_like(validation, dataset.states, encoding, dataset.types)
        held = _with_weight(held)
    rules = training_data.edge_rules(knowledge, names)
    return Task(_with_weight(dataset), held, names, rules, l1, context, Stopping())


def _with_weight(dataset: Dataset) -> Dataset:
    if dataset.weights is None or dataset.weights.all():
        return dataset
    return some_rows(dataset, np.flatnonzero(dataset.weights))


def _require_values(dataset: Dataset) -> None:
    sample_size(dataset)
    validation_rows.require_observed(dataset)
    counted = dataset._counted
    masks = missing_masks(dataset, dataset.names)
    if empty := [name for name, missing in masks.items() if missing[counted].all()]:
        raise DataError(
            f"These columns have only missing values: {listing(empty)}. Leave them out with "
            "Dataset(columns=...)."
        )
