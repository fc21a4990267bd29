"""Learning a Gaussian copula: the graphical lasso on the columns' normal scores.

For continuous columns this is the nonparanormal of Liu, Lafferty & Wasserman (2009).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit import _core
from pgmkit.base.context import Context
from pgmkit.data import Dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.ordinal import share_in_order
from pgmkit.data.subsets import missing_masks, some_rows, take_columns
from pgmkit.data.table import Reals
from pgmkit.distributions.semiparametric_fit import sampled, varies
from pgmkit.em.completions import Completions
from pgmkit.formats.contents import CopulaContents
from pgmkit.graph import Arc
from pgmkit.graph.names import unordered
from pgmkit.learning.markov.copula_nodes import DRAWS, Scores, factorise, fit_probit
from pgmkit.learning.markov.gaussian import (
    Task,
    choose_precision,
    finished,
    moments_in_time,
    require_room,
)
from pgmkit.learning.markov.margins import Margin, additive_nodes, fit_margins
from pgmkit.learning.markov.moments import Incomplete, Moments
from pgmkit.models.markov.copula import CopulaMarkovNetwork

# A missing value is drawn given so many scores of other columns, those most closely tied to it.
_MAX_PREDICTORS = 16
# The margins are corrected twice if some column lacks more than this share. A rule of thumb.
_MUCH_MISSING = 0.1
# In nats, for a semiparametric regression; more than its further parameters gain by chance.
_MIN_GAIN_OVER_PROBIT = 10
# Of an ordinal column's dependence on at most so many others. Ratings keep over 0.6 in their order.
_MIN_SHARE_IN_ORDER, _MAX_COMPARED = 0.5, 40
_SHARE_FOR_GRAPH = 0.7  # of the time limit; the rest is for the nodes


def unordered_labels(data: Dataset, encoding: Encoding) -> frozenset[str]:
    """Two states have an order, and so does a column that shows only one."""
    some = sorted(data.names)[:: 1 + len(data.names) // _MAX_COMPARED]

    def keeps_order(name: str) -> bool:
        """Whole numbers may be codes, such as those of a survey's occupations."""
        others = (other for other in some if other != name)
        is_text = isinstance(data.states[name][0], str)
        return is_text or share_in_order(data, name, others) >= _MIN_SHARE_IN_ORDER

    ordered = set(filter(keeps_order, encoding.ordinal - encoding.arbitrary_order))
    labels = (name for name, own in data.states.items() if len(own) > 2 and name not in ordered)
    return frozenset(name for name in labels if varies(_observed(data, name), name))


def learn_copula(task: Task, encoding: Encoding) -> CopulaMarkovNetwork:
    data, names, whole = task.data, task.names, task.context
    left = whole.seconds_left
    task = task._replace(context=whole.part(left and _SHARE_FOR_GRAPH * left))
    labels = unordered_labels(data, encoding)
    margins = fit_margins({name: _observed(data, name) for name in names}, labels, task.context)
    require_room(sum(margin.width for margin in margins.values()), len(data) + DRAWS, whole)
    scores = Scores(margins)
    moments = moments_in_time(scores.of(data), data, task)

    def corrections() -> Iterator[tuple[Dataset, Scores, Moments]]:
        """If values are missing at random, those that were observed give biased margins."""
        rows, own, found = sampled(data, 0), scores, moments
        shares = [float(mask.mean()) for mask in missing_masks(data, names).values()]
        for _ in range(bool(shares) + (max(shares, default=0) > _MUCH_MISSING)):
            drawn = _imputed(rows, margins, own, found, task.context)
            columns = {
                name: take_columns(drawn, {name}) for name in names if name in data._incomplete
            }
            own = Scores(own.margins | fit_margins(columns, labels, task.context))
            found = moments_in_time(own.of(data), data, task)
            yield drawn, own, found

    completed, scores, moments = task.stopping.best(corrections(), (None, scores, moments))
    widths = [margin.width for margin in scores.margins.values()]
    choice = choose_precision(moments, widths, scores.of, task)
    rows = _roughly_completed(sampled(data, 0), task.context) if completed is None else completed
    nodes = factorise(choice.precision, scores, rows, whole, task.stopping)
    partials = _partial_correlations(choice.precision, scores)
    for first, second in np.argwhere(task.rules.required).tolist():
        partials.setdefault(unordered(names[first], names[second]), 0.0)
    contents = CopulaContents([nodes[name] for name in data.names], partials, encoding)
    return finished(CopulaMarkovNetwork._of(contents), "copula", choice, task)


def _observed(data: Dataset, name: str) -> Dataset:
    """One column, without its missing values."""
    column = take_columns(data, {name})
    masks = missing_masks(column, [name])
    return some_rows(column, np.flatnonzero(~masks[name])) if masks else column


def _partial_correlations(precision: Reals, scores: Scores) -> dict[Arc, float]:
    """With a label, the largest canonical one, which has no sign."""
    names, margins = list(scores.margins), scores.margins
    whitened = precision.copy()
    for own in scores.places.values():
        inverse_root = np.linalg.inv(np.linalg.cholesky(precision[own, own]))
        whitened[own] = inverse_root @ whitened[own]
        whitened[:, own] = whitened[:, own] @ inverse_root.T

    def partial(first: str, second: str) -> float:
        block = whitened[scores.places[first], scores.places[second]]
        if margins[first].transformation and margins[second].transformation:
            return -float(block[0, 0])
        return float(np.linalg.norm(block, 2))

    pairs = [(names[a], names[b]) for a, b in np.argwhere(np.triu(scores.joined(precision), 1))]
    return {unordered(*pair): partial(*pair) for pair in pairs}


def _imputed(
    data: Dataset, seen: dict[str, Margin], scores: Scores, moments: Moments, context: Context
) -> Dataset:
    """Column by column, each drawn from a regression on its expected scores.

    The margins that are `seen` are those of the observed values.
    """
    standard, weights = (scores.of(data) - moments.mean) / moments.scales, data._row_weights
    ties = np.abs(np.linalg.inv(moments.correlation))
    ties /= np.sqrt(ties.diagonal())
    random = np.random.default_rng(context.seed)
    columns = {name: data._column(name) for name in data.names}
    for name in missing_masks(data, scores.margins):
        own = np.arange(len(ties))[scores.places[name]]
        others = np.argsort(-ties[own].sum(axis=0), kind="stable")
        used = np.r_[own, others[~np.isin(others, own)][:_MAX_PREDICTORS]]
        known = standard[:, used]
        known[:, : len(own)] = np.nan
        among = moments.correlation[np.ix_(used, used)]
        expected = Incomplete(known, weights).expect(np.zeros(len(used)), among, context)[0]
        columns[name] = _drawn(data, name, seen[name], expected[:, : len(own)], random, context)
        drawn = scores.margins[name].scores(columns[name])
        standard[:, own] = (drawn - moments.mean[own]) / moments.scales[own]
    return Dataset._of(data.types, data.states, columns, is_complete=True, weights=data.weights)


def _drawn(
    data: Dataset,
    name: str,
    margin: Margin,
    predictors: Reals,
    random: np.random.Generator,
    context: Context,
) -> NDArray[Any]:
    """The column, with its missing values drawn given the predictors."""
    from scipy.special import ndtri

    column, size = data._column(name).copy(), len(data.states.get(name, ()))
    missing = missing_masks(data, [name])[name]
    parents = {f"{name} {at:02}": own.copy() for at, own in enumerate(predictors.T)}
    family = Dataset._of(
        dict.fromkeys(parents, "continuous") | {name: data.types[name]},
        data.states,
        {**parents, name: data._column(name)},
        weights=data.weights,
    )
    rows = some_rows(family, np.flatnonzero(~missing))
    if not varies(rows, name):
        return np.where(missing, rows._column(name)[0], column)
    node = additive_nodes({name: tuple(parents)}, {name: rows}, context)[name]._compile()
    given, count = [own[missing] for own in parents.values()], int(missing.sum())
    sizes = [0] * len(given) + [size]
    levels = (random.permutation(count) + random.uniform(0.01, 0.99, count)) / count  # stratified
    if margin.transformation is not None and (spread := predictors[~missing].std()) > 0:
        # The copula's own regression reaches rows unlike the observed ones with less bias, so it
        # serves unless the data reject it.
        locations = (predictors[:, 0] - predictors[~missing].mean()) / spread
        known, weights, values = locations[~missing], rows._row_weights, rows._column(name)
        drawn = random.choice(known, DRAWS, p=weights / weights.sum())
        probit = fit_probit(values.astype(float), weights, margin.transformation, known, drawn)
        columns = [*map(rows.values, parents), values]
        rival = weights @ _core.nodes.log_probabilities(node, columns, sizes, None, len(rows))
        if probit.log_likelihood > rival - _MIN_GAIN_OVER_PROBIT:
            latent = probit.slope * locations[missing] + ndtri(levels)
            column[missing] = probit.transformation.native.values(latent)
            return column
    if size:
        states = (np.full(count, state, column.dtype) for state in range(size - 1))
        logs = [
            _core.nodes.log_probabilities(node, [*given, s], sizes, None, count) for s in states
        ]
        column[missing] = (np.exp(logs).cumsum(axis=0) < levels).sum(axis=0)
    else:
        column[missing] = node.quantile([*given, levels], sizes, None, count)
    return column


def _roughly_completed(data: Dataset, context: Context) -> Dataset:
    """For a call that was cut short: each missing value is drawn from its column's others."""
    return Completions(data, context).dataset(scaled=False) if data._incomplete else data
