"""Learning a Markov network from data: its features and weights, or only the weights."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError, nothing_found_yet
from pgmkit.base.options import one_of, real_number
from pgmkit.base.progress import ProgressOption
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.data.encoding import Encoding
from pgmkit.graph import Arc
from pgmkit.graph.knowledge import Knowledge
from pgmkit.independence.tester import Flags, pairs_of
from pgmkit.learning import validation_rows
from pgmkit.learning.markov import training_data
from pgmkit.learning.markov.graphical_lasso import learn_gaussian, require_room
from pgmkit.learning.markov.learners import LEARNERS
from pgmkit.learning.markov.training import OBJECTIVES, Training
from pgmkit.models.markov.feature import Feature, as_arrays
from pgmkit.models.markov.network import MarkovNetwork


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
    """Learn a `MarkovNetwork`, or from continuous columns a `GaussianMarkovNetwork`.

    Args:
        {data}
        method: Where features come from: "induction" (extending those that it has), "l1" (each
            column's L1 regression on the others), "trees" (each column's decision tree) or
            "blankets" (tests of independence). "auto" combines L1 pairs, trees and induction.
        validation: Rows on which to choose the penalties; they are not trained on. By default some
            of `data` is held out, and the weights are then fitted again on all of it.
        knowledge: Required, forbidden and allowed edges. Their direction is ignored.
        objective: "likelihood" refits the weights by exact likelihood, which takes a graph of low
            treewidth, and "pseudo_likelihood" does not. "auto" does if that is quick, unless `l1`
            is given.
        l1: Fixes the penalty l1 * |w| on each weight, against the total over the rows. By default
            it is chosen on the validation rows.
        l2: Likewise for the penalty l2 / 2 * w**2. Continuous columns take none.
        {seed, threads, time_limit, progress, memory_limit}

    Returns:
        A `MarkovNetwork`, or from continuous columns a `GaussianMarkovNetwork`, which the graphical
        lasso finds. Its `learning` says how it was learned.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> rows = {"rain": ["yes", "no"] * 50, "wet": ["yes", "no"] * 50, "odd": [0, 0, 1, 1] * 25}
        >>> sorted(pk.learn_markov(rows).graph.edges)
        [('rain', 'wet')]
    """
    one_of("method", method, LEARNERS, besides="left out")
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
    with context:
        if dataset.states:
            return training.learn(dataset, method, validation, knowledge, l1, l2)
        if method not in ("auto", "l1") or l2 is not None:
            raise OptionError(
                "Continuous columns are learned by the graphical lasso, which takes no l2 and no "
                "method but 'auto' or 'l1'. For the others, first use pgmkit.discretise."
            )
        return _learn_gaussian(dataset, validation, knowledge, l1, context)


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
    """Fit the weights of just these features, or of a network's. Their own weights are ignored.

    Args:
        features: A list of `Feature`, or a `MarkovNetwork`.
        {data}
        objective: "pseudo_likelihood", or "likelihood", which is exact, needs a graph of low
            treewidth and allows missing values.
        l1: The penalty l1 * |w| on each weight, against the total over the rows. Both penalties
            spare features of one variable.
        l2: The penalty l2 / 2 * w**2. Every weight has at least 0.01, to keep it finite.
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


def _learn_gaussian(
    dataset: Dataset,
    validation: Source | None,
    knowledge: Knowledge | None,
    l1: float | None,
    context: Context,
) -> Any:
    require_room(dataset, context)
    names = dataset.names
    rules = training_data.edge_rules(knowledge, names)

    def named(marks: Flags) -> list[Arc]:
        return [(names[first], names[second]) for first, second in pairs_of(marks).tolist()]

    validation_rows.require_observed(dataset)
    validation_rows.require_complete_rows(dataset)
    held = None
    if validation is not None:
        held = Dataset(validation, types="continuous", columns=names)
        validation_rows.require_complete_rows(held, "Validation")
    return learn_gaussian(
        dataset,
        validation=held,
        l1=l1,
        forbidden=named(~rules.joinable),
        required=named(rules.required),
        context=context,
    )
