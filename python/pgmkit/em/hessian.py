"""How much less the observed cells say about the tables than complete rows would.

Give each cell an independent gamma weight, and let a table's row be its weights over their sum.
In the logs of the weights, complete data has the Hessian diag(counts + pseudo-counts). Missing
values take from it the variance of the score (Louis 1982), which is the slope of the expected
counts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError, TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.data.table import Reals
from pgmkit.em.tables import TableSteps

# A dense Hessian over so many cells takes 288 MB, and factorising it takes cubic time.
MAX_CELLS = 6_000
# Of a forward difference in a log-probability, whose relative error is then about as large.
_STEP = 1e-6
_NO_WEIGHT = 1e-12  # rows; a cell with less is empty but for rounding (a rule of thumb)


class Hessian(NamedTuple):
    """Of the log posterior at its mode, scaled so that complete data gives the identity."""

    cells: NDArray[np.intp]  # those that missing values bear on
    root: Reals  # its lower Cholesky factor


def hessian(steps: TableSteps, counts: Reals, instead: str) -> Hessian:
    """`counts` are those expected at the mode. Errors advise the method `instead`."""
    settings, weights = steps.problem.settings, counts + steps.pseudo_counts
    if not steps.is_exact:
        raise TooLarge(
            "The Laplace approximation needs exact EM, and these missing values are too many and "
            f"too densely connected to sum out. Use method={instead!r}."
        )
    probabilities = steps.normalised(weights)
    logs = steps.logs(probabilities)
    filled = steps.fill(logs)[: len(logs)]
    is_touched = np.repeat(steps.row_totals(filled) > 0, steps.widths)
    cells = np.flatnonzero(is_touched & (weights > _NO_WEIGHT))
    job = f"The Laplace approximation over {len(cells):,} cells"
    if len(cells) > MAX_CELLS:
        raise TooLarge(f"{job} passes the limit of {MAX_CELLS:,}. Use method={instead!r}.")
    advice = f"Use method={instead!r}"
    require_memory(40 * len(cells) ** 2, settings.context.memory_limit, job=job, advice=advice)

    variance = np.empty((len(cells), len(cells)))
    for place, cell in enumerate(cells):
        settings.context.check(place / len(cells))
        moved = logs.copy()
        moved[cell] += _STEP
        variance[place] = (steps.fill(moved)[cells] - filled[cells]) / _STEP
    # A cell's score is its count, less its probability times the count of its row.
    rows = np.repeat(np.arange(len(steps.widths)), steps.widths)[cells]
    _, starts, places = np.unique(rows, return_index=True, return_inverse=True)
    for side in (variance, variance.T) if len(cells) else ():
        side -= np.add.reduceat(side, starts, axis=1)[:, places] * probabilities[cells]
    scales = np.sqrt(weights[cells])
    variance /= np.outer(scales, scales)
    try:
        root = np.linalg.cholesky(np.eye(len(cells)) - (variance + variance.T) / 2)
    except np.linalg.LinAlgError:
        raise DataError(
            "The posterior has no clear peak where EM ended, so the Laplace approximation does not "
            f"apply: the data leaves some tables unidentified. Use method={instead!r}, a stronger "
            "prior, or fewer latent states."
        ) from None
    return Hessian(cells, np.asarray(root, np.float64))
