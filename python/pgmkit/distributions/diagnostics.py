"""Quick checks of whether a table or a normal node leaves anything for another form to gain."""

import numpy as np

from pgmkit import _core
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.regression_data import design_rows, term_count

# The largest of a few dozen standard normal statistics seldom passes this. One that does only
# sends the node on to the comparison of likelihoods.
_MAX_STATISTIC = 3.5
_EXACT_FIT = 1e-6  # in sd; smaller residuals are only rounding
_MAX_KURTOSIS = 6.0  # twice the normal distribution's
_MAX_TERMS = 40
_MAX_CROSSED_TERMS = 12
_CONCENTRATIONS = 2.0 ** np.arange(-4, 9, 2)


def looks_normal(rows: Dataset, child: str, parents: tuple[str, ...]) -> bool:
    """Whether the residuals pass score tests for shape, curves, interactions and spread."""
    if sum(term_count(rows, parent) for parent in parents) > _MAX_TERMS:
        return False
    weights = rows._row_weights
    size = weights.sum()

    def standardised(columns: Reals) -> Reals:
        centred = columns - (columns @ weights / size)[:, None]
        scaled: Reals = centred / np.sqrt(centred**2 @ weights / size + 1e-300)[:, None]
        return scaled

    with np.errstate(over="ignore", invalid="ignore"):
        columns = standardised(design_rows(rows, (*parents, child)))
    if not np.isfinite(columns).all():
        return False
    # A few extremes of a skewed parent would decide every test below.
    numbers = standardised(
        design_rows(rows, [p for p in parents if p not in rows.states] or [child])
    )
    if (np.square(numbers * numbers) @ weights).max() > _MAX_KURTOSIS * size:
        return False
    terms, products = columns[:-1], (columns * weights) @ columns.T
    slopes = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1], rcond=None)[0]
    residuals = columns[-1] - slopes @ terms
    if np.abs(residuals).max() < _EXACT_FIT:
        return True
    [errors] = standardised(residuals[None])
    squares, crossed = errors * errors, terms[:_MAX_CROSSED_TERMS]
    firsts, seconds = np.triu_indices(len(crossed), 1)
    bends = terms * terms
    extras = np.vstack([bends, bends * (bends - 6), (bends - 3) * terms])
    extras = standardised(np.vstack([extras, crossed[firsts] * crossed[seconds]]))
    spread = weights * (squares - 1) / np.sqrt(2)
    statistics = np.r_[
        weights @ (squares * errors) / np.sqrt(6),
        weights @ (squares * squares - 3) / np.sqrt(24),
        extras @ (weights * errors),
        terms @ spread,
        extras[: len(terms)] @ spread,
    ]
    return bool(np.abs(statistics).max() < _MAX_STATISTIC * np.sqrt(size))


def table_likelihoods(counts: Reals) -> tuple[float, float]:
    """A table's maximised log-likelihood, and its leave-one-out one when shrunk at its best."""
    counts = counts.reshape(-1, counts.shape[-1])
    configurations, states = np.nonzero(counts)
    cells, totals = counts[configurations, states], counts.sum(axis=1)[configurations]
    shares = ((counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * counts.shape[1]))[states]
    one, prior = np.minimum(cells, 1), _CONCENTRATIONS[:, None]
    held_out = np.log((cells - one + prior * shares) / (totals - one + prior)) @ cells
    return float(cells @ np.log(cells / totals)), float(held_out.max())


def log_likelihood(node: Conditional, rows: Dataset) -> float:
    """Of complete rows that have the node's states, each times its weight."""
    members = (*node.parents, node.name)
    logs = _core.nodes.log_probabilities(
        node._compile(),
        [rows._column(member) for member in members],
        [len(rows.states.get(member, ())) for member in members],
        rows.groups,
        len(rows),
    )
    return float(logs.sum() if rows.weights is None else logs @ rows.weights)
