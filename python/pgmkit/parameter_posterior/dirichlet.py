"""The exact posterior of tables that were fitted to complete rows: a Dirichlet for each row."""

from collections.abc import Iterable, Iterator

import numpy as np

from pgmkit.data.table import Reals
from pgmkit.distributions import Table
from pgmkit.parameter_posterior.draws import Spread, TableDraws

_MIN_WEIGHT = 1e-9  # of a row; any less is no different, as all its mass is on one state
_MIN_PROBABILITY = 1e-300


class DirichletDraws(TableDraws):
    """Draws are made when they are needed, from a stream that the seed and the name fix."""

    method, exact = "dirichlet", True

    def __init__(self, tables: Iterable[Table], count: int, seed: int) -> None:
        self._tables = {table.name: table for table in tables}
        self.count, self._seed = count, seed

    def blocks(self, name: str, size: int) -> Iterator[Reals]:
        weights = self._weights(name)
        is_possible = weights > 0
        weights = np.where(is_possible, np.maximum(weights, _MIN_PROBABILITY), 1)
        streams = np.random.SeedSequence(self._seed, spawn_key=tuple(map(ord, name))).spawn(2)
        gammas, exponentials = map(np.random.default_rng, streams)
        for first in range(0, self.count, size):
            shape = (min(size, self.count - first), *weights.shape)
            if weights.min() >= 1 and is_possible.all():
                draws = gammas.standard_gamma(weights, shape)
            else:
                # Gamma(a) is Gamma(a + 1) times U ** (1 / a), which underflows unless it is scaled.
                powers = exponentials.standard_exponential(shape) / -weights
                powers[:, ~is_possible] = -np.inf
                powers -= powers.max(axis=-1, keepdims=True)
                draws = gammas.standard_gamma(weights + 1, shape) * np.exp(powers)
            draws /= (draws @ np.ones(shape[-1]))[..., None]
            yield np.maximum(draws, is_possible * _MIN_PROBABILITY, out=draws)

    def exact_spread(self, name: str, level: float) -> Spread:
        """Each entry follows a beta distribution."""
        from scipy.special import betaincinv

        own, mean = self._weights(name), self._tables[name].probabilities
        totals = own.sum(axis=-1, keepdims=True)
        others = totals - own
        lower, upper = (
            np.where((own > 0) & (others > 0), betaincinv(own, others, tail), mean)
            for tail in ((1 - level) / 2, (1 + level) / 2)
        )
        return Spread(mean, np.sqrt(mean * (1 - mean) / (totals + 1)), lower, upper)

    def _weights(self, name: str) -> Reals:
        table = self._tables[name]
        assert table.counts is not None
        totals: Reals = (table.counts + table.pseudo_counts).sum(axis=-1, keepdims=True)
        return table.probabilities * np.maximum(totals, _MIN_WEIGHT)
