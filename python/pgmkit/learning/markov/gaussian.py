"""Learning a Gaussian Markov network, and the steps that a copula shares with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.memory import require_memory
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.table import Reals
from pgmkit.distributions.regression_data import too_large_to_square
from pgmkit.formats.contents import GaussianContents, Learning
from pgmkit.learning import validation_rows
from pgmkit.learning.markov.graphical_lasso import Choice, GraphSelection, HeldOut
from pgmkit.learning.markov.moments import Incomplete, Moments, estimate_moments
from pgmkit.learning.markov.stopping import Stopping, last
from pgmkit.learning.markov.training_data import EdgeRules
from pgmkit.models.markov.gaussian import GaussianMarkovNetwork
from pgmkit.models.markov.undirected import UndirectedModel

Network = TypeVar("Network", bound=UndirectedModel)

_MATRICES, _COPIES_OF_ROWS = 32, 5  # held at once: work space, and the fits that are kept
_SHARE_FOR_EM = 0.5  # of the time that is left
_MAX_MAGNITUDE = 1e150


class Task(NamedTuple):
    """What the graphical lasso is asked. Both sets of rows have only positive weights."""

    data: Dataset
    validation: Dataset | None
    names: Sequence[str]  # sorted, so that the order of the columns plays no part
    rules: EdgeRules
    l1: float | None
    context: Context
    stopping: Stopping


def learn_gaussian(task: Task, encoding: Encoding) -> GaussianMarkovNetwork:
    """`l1` is on each edge's entry of the standardised precision, against the total over rows."""
    data, names = task.data, task.names

    def stacked(rows: Dataset) -> Reals:
        return np.array([rows.values(name) for name in names]).T

    values = stacked(data)
    if (is_huge := np.fmax.reduce(np.abs(values)) > _MAX_MAGNITUDE).any():
        raise too_large_to_square(list(compress(names, is_huge)))
    moments = moments_in_time(values, data, task)
    if constant := list(compress(names, moments.is_constant)):
        warn([f"These columns are constant, so each is isolated, with sd 1: {listing(constant)}."])
    choice = choose_precision(moments, [1] * len(names), stacked, task)
    place = {name: at for at, name in enumerate(names)}
    order = [place[name] for name in data.names]
    precision = (choice.precision / np.outer(moments.scales, moments.scales))[np.ix_(order, order)]
    contents = GaussianContents(data.names, moments.mean[order], precision, None, encoding)
    return finished(GaussianMarkovNetwork._of(contents), "graphical_lasso", choice, task)


def require_room(width: int, rows: int, context: Context) -> None:
    require_memory(
        8 * width * (_MATRICES * width + _COPIES_OF_ROWS * rows),
        context.memory_limit,
        job=f"The graphical lasso on {width:,} columns",
        advice="Leave out some columns",
    )


def moments_in_time(values: Reals, data: Dataset, task: Task) -> Moments:
    left = task.context.seconds_left
    context = task.context.part(left and _SHARE_FOR_EM * left)
    estimates = estimate_moments(values, data._row_weights, context)
    return task.stopping.best(estimates, next(estimates))


def choose_precision(
    moments: Moments, widths: Sequence[int], values_of: Callable[[Dataset], Reals], task: Task
) -> Choice:
    context = task.context
    selection = GraphSelection(moments, widths, task.rules, context)

    def split() -> tuple[Moments, HeldOut] | None:
        own, held = moments, task.validation
        if held is None:
            training, held = validation_rows.held_out(task.data, context.seed)
            if held is None:
                return None
            own = last(estimate_moments(values_of(training), training._row_weights, context))
        weights = held._row_weights
        rows = Incomplete((values_of(held) - own.mean) / own.scales, weights)
        return own, HeldOut(rows, weights, own.pair_counts.mean() / own.size, context)

    def choices() -> Iterator[Choice]:
        context.check()
        if task.l1 is not None:
            yield selection.lasso(task.l1)
        else:
            yield from selection.choices(split, always_validates=task.validation is not None)

    return task.stopping.best(choices(), None) or selection.simplest()


def finished(network: Network, method: str, choice: Choice, task: Task) -> Network:
    """With its record of learning."""
    stopped, context = task.stopping.reason, task.context
    learning = Learning(method=method, objective="likelihood", l1=choice.l1, stopped=stopped)
    if task.validation is not None and stopped == "converged":
        with collected():
            logs = network.log_likelihood(
                task.validation, threads=context.threads, seed=context.seed, progress=False
            )
        score = float(np.average(logs, weights=task.validation.weights))
        learning = replace(learning, validation_score=score)
    network._learning = learning
    return network
