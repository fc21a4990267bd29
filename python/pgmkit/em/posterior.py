"""Draws from the posterior over the tables, given incomplete rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.base.memory import require_memory
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions import Table
from pgmkit.em.estimating import estimate
from pgmkit.em.hessian import hessian
from pgmkit.em.latent import with_latent
from pgmkit.em.problem import Problem, Settings
from pgmkit.em.tables import TableSteps
from pgmkit.graph import DAG

# These three are rules of thumb. The chain starts at the mode, so a short burn-in serves.
_BURN_IN = 200
_MAX_THINNING = 10  # more would give less correlated draws, in proportionally more time
_BATCHES = 50  # more give a steadier effective sample size, but miss slow mixing
# Thinning follows this quantile of the entries' lag-one autocorrelations, so that the few slowest
# do not set the cost. The cap keeps the formula finite. Rules of thumb.
_SLOW_QUANTILE, _MAX_AUTOCORRELATION = 0.9, 0.99
_MIN_RANKED = 1_000  # fewer draws than this would lose some of their correlation
_RARE = 0.01  # the draws of a rarer entry are too skewed to show how well a chain mixes
_MIN_SHAPE = 1e-300  # near the least double; keeps quotients and logarithms finite


class Draws(NamedTuple):
    tables: dict[str, Reals]  # the axes are the draw, then those of the table
    effective_samples: float


def gibbs_draws(tables: Sequence[Table], data: Dataset, count: int, settings: Settings) -> Draws:
    """Data augmentation (Tanner & Wong 1987): draw the missing values, then the tables, and so on.

    `data` has the tables' states, and no column for a latent node. `settings` has their prior.
    """
    steps, counts = _at_mode(tables, data, count, settings)
    random, known = (
        np.random.default_rng([settings.context.seed, 1]),
        steps.observed + steps.pseudo_counts,
    )

    def chain(latest: Reals, kept: int, thinning: int, is_last: bool) -> Reals:
        draws = np.empty((kept, len(latest)))
        for index in range(kept * thinning):
            settings.context.check(index / (kept * thinning) if is_last else 0)
            filled = steps.fill(steps.logs(latest), draws=True)[: len(latest)]
            latest = _normalised(steps, _log_gammas(known + filled, 1, random))[0]
            draws[index // thinning] = latest
        return draws

    pilot = chain(steps.normalised(counts + steps.pseudo_counts), _BURN_IN, 1, False)
    draws = chain(pilot[-1], count, _thinning(pilot), True)
    return _by_table(steps, draws, _effective_samples(draws))


def laplace_draws(tables: Sequence[Table], data: Dataset, count: int, settings: Settings) -> Draws:
    """The Gaussian approximation at the mode. The arguments are those of `gibbs_draws`.

    A Gaussian in log odds is far too wide for a cell with few rows. So each cell's weight is drawn
    from the gamma distribution with the Gaussian's variance, in the order of the Gaussian's draws
    (Iman & Conover 1982). With many rows that is the Gaussian, and with complete ones the
    Dirichlet.
    """
    ranked = max(count, _MIN_RANKED)
    steps, counts = _at_mode(tables, data, ranked, settings)
    cells, root = hessian(steps, counts, "gibbs")
    random, spread = np.random.default_rng([settings.context.seed, 1]), np.linalg.inv(root)
    inflation = np.ones(len(counts))
    inflation[cells] = np.square(spread).sum(axis=0)
    logs = _log_gammas((counts + steps.pseudo_counts) / inflation, ranked, random)
    normals = random.standard_normal((ranked, len(cells))) @ spread
    logs[normals.argsort(axis=0), cells] = np.sort(logs[:, cells], axis=0)
    return _by_table(steps, _normalised(steps, logs[:count] + np.log(inflation)), count)


def _at_mode(
    tables: Sequence[Table], data: Dataset, count: int, settings: Settings
) -> tuple[TableSteps, Reals]:
    """The E-step, and the expected counts at the mode that is nearest to `tables`."""
    require_memory(
        48 * max(count, _BURN_IN) * sum(table.probabilities.size for table in tables),
        settings.context.memory_limit,
        job=f"Keeping {count:,} draws of every table",
        advice="Ask for fewer draws",
    )
    arcs = [(parent, table.name) for table in tables for parent in table.parents]
    data = with_latent(data, {t.name: t.states for t in tables if t.name not in data.types})
    steps = TableSteps(Problem(DAG([table.name for table in tables], arcs), data, settings))
    return steps, steps.counts_of(estimate(steps, tables)[0])


def _log_gammas(shapes: Reals, count: int, random: np.random.Generator) -> Reals:
    """Gamma(a) is Gamma(a + 1) times U ** (1 / a), which would underflow if a is small."""
    size = (count, len(shapes))
    powers = random.standard_exponential(size) / np.maximum(shapes, _MIN_SHAPE)
    return np.log(random.standard_gamma(shapes + 1, size)) - powers


def _normalised(steps: TableSteps, logs: Reals) -> Reals:
    largest = np.maximum.reduceat(logs, steps.row_starts, axis=-1)
    return steps.normalised(np.exp(logs - np.repeat(largest, steps.widths, axis=-1)))


def _by_table(steps: TableSteps, draws: Reals, effective_samples: float) -> Draws:
    np.maximum(draws, (steps.pseudo_counts > 0) * _MIN_SHAPE, out=draws)
    tables = {
        name: np.ascontiguousarray(draws[:, cells]).reshape(-1, *steps.shapes[name])
        for name, cells in steps.cells.items()
    }
    return Draws(tables, effective_samples)


def _standardised(draws: Reals) -> Reals:
    """Those entries that are not rare, and that vary."""
    means, sds = draws.mean(axis=0), draws.std(axis=0)
    kept = (np.minimum(means, 1 - means) > _RARE) & (sds > 0)
    standardised: Reals = (draws[:, kept] - means[kept]) / sds[kept]
    return standardised


def _thinning(pilot: Reals) -> int:
    """About half the autocorrelation time of the slower entries."""
    entries = _standardised(pilot)
    if not entries.size:
        return 1
    autocorrelations = (entries[1:] * entries[:-1]).mean(axis=0)
    memory = min(float(np.quantile(autocorrelations, _SLOW_QUANTILE)), _MAX_AUTOCORRELATION)
    return min(_MAX_THINNING, max(1, round((1 + memory) / (1 - memory) / 2)))


def _effective_samples(draws: Reals) -> float:
    """Of the entry that mixes worst, from the means of batches."""
    entries, count = _standardised(draws), len(draws)
    batches = min(_BATCHES, max(2, math.isqrt(count)))
    means = entries[: count - count % batches].reshape(batches, count // batches, -1).mean(axis=1)
    return float(batches / means.var(axis=0).max(initial=batches / count))
