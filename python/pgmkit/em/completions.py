"""Weighted copies of the incomplete rows, with their missing values drawn from a network."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core.model import Network
from pgmkit.base.context import Context
from pgmkit.base.errors import DataError
from pgmkit.base.memory import require_memory
from pgmkit.data import Dataset
from pgmkit.data.sample_size import sample_size
from pgmkit.data.subsets import missing_masks

# A row gets a draw for each unit of its weight, as more would pass for evidence. Where that
# adds more draws than this, all weights are scaled down instead.
_MAX_EXTRA_DRAWS = 1_000_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Completions:
    """A Markov chain for each draw of a row. Each starts from the columns' observed values.

    Counts over `dataset()` estimate the expected counts under the network of the last `redraw`.
    They depend on the seed, and not on the threads or the order of the rows and columns.
    """

    def __init__(self, data: Dataset, context: Context) -> None:
        size = sample_size(data)
        self._data, self._context = data, context
        self._random = np.random.default_rng(context.seed)
        columns = {name: data._column(name) for name in sorted(data.names)}
        missing = missing_masks(data, columns)
        weights = data._row_weights
        is_partial = missing.in_any(missing)
        extra = float((weights[is_partial] - 1).clip(0).sum())
        self.scale = min(1.0, _MAX_EXTRA_DRAWS / max(extra, 1))
        """What the weights were multiplied by."""
        self.size, weights = size * self.scale, weights * self.scale
        order = _in_order_of_contents(data, list(columns.values()))
        order = order[weights[order] > 0]
        self._whole, partial = order[~is_partial[order]], order[is_partial[order]]
        draws = np.maximum(weights[partial].round(), 1).astype(np.intp)
        self._drawn = np.repeat(partial, draws)
        self._require_room(1)
        # On a long table of few states, these bytes are worth saving.
        self._whole = self._whole.astype(np.min_scalar_type(len(data)))
        self._whole_weights = (
            np.broadcast_to(self.scale, len(self._whole))
            if data.weights is None
            else weights[self._whole]
        )
        self._drawn_weights = np.repeat(weights[partial] / draws, draws)
        self._whole_columns = {name: column.take(self._whole) for name, column in columns.items()}
        self._columns = {name: column[self._drawn] for name, column in columns.items()}
        self._missing = {name: mask[self._drawn] for name, mask in missing.items()}
        self._joined: dict[str, NDArray[Any]] = {}  # whole columns, until the draws change
        self._spreads = dict.fromkeys(columns, 0.0)
        for name, mask in missing.items():
            is_known = ~np.concatenate([mask[self._whole], self._missing[name]])
            self._start(name, self._column(name)[is_known], self._weights()[is_known])
            del self._joined[name]

    @property
    def rows(self) -> int:
        return len(self._whole) + len(self._drawn)

    @property
    def draws(self) -> int:
        return len(self._drawn)

    def multiply(self, copies: int) -> None:
        """Split each chain into several, which share its weight."""
        self._require_room(copies)
        self._joined = {}
        self._drawn = np.tile(self._drawn, copies)
        self._drawn_weights = np.tile(self._drawn_weights / copies, copies)
        for arrays in (self._columns, self._missing):
            arrays.update({name: np.tile(array, copies) for name, array in arrays.items()})

    def branch(self, copies: int) -> "Completions":
        """Several chains that go on from each of these, and leave them as they are."""
        other = copy.copy(self)
        other._columns, other._missing = dict(self._columns), dict(self._missing)
        other.multiply(copies)
        return other

    def redraw(self, network: Network, order: Sequence[str], sweeps: int) -> None:
        """Advance the chains. `order` names the network's nodes."""
        data, rows, self._joined = self._data, self._drawn, {}
        network.redraw_missing(
            [self._columns[name] for name in order],
            [len(data.states.get(name, ())) for name in order],
            None if data.groups is None else data.groups[rows],
            len(rows),
            [self._missing.get(name) for name in order],
            [data.interventions[n][rows] if n in data.interventions else None for n in order],
            [self._spreads[name] for name in order],
            sweeps,
            int(self._random.integers(2**63)),
            self._context,
        )

    def dataset(self, *, scaled: bool = True) -> Dataset:
        """The complete rows, and then the draws as they are now."""
        data, rows = self._data, np.concatenate([self._whole, self._drawn])
        weights, groups = self._weights() / (1 if scaled else self.scale), data._groups
        return Dataset._of(
            data.types,
            data.states,
            {name: self._column(name) for name in data.names},
            is_complete=True,
            weights=None if (weights == 1).all() else weights,
            groups=groups and groups._replace(codes=groups.codes[rows]),
            interventions={name: mask[rows] for name, mask in data.interventions.items()},
        )._with(**data._reading)

    def _column(self, name: str) -> NDArray[Any]:
        if name not in self._joined:
            self._joined[name] = np.concatenate([self._whole_columns[name], self._columns[name]])
            # These rows never change, so the latest copy of them is the only one to keep.
            self._whole_columns[name] = self._joined[name][: len(self._whole)]
        return self._joined[name]

    def _weights(self) -> NDArray[np.float64]:
        return np.concatenate([self._whole_weights, self._drawn_weights])

    def _start(self, name: str, known: NDArray[Any], weights: NDArray[np.float64]) -> None:
        if not len(known):
            if name not in self._data.states:
                raise DataError(
                    f"Column {name!r} has only missing values. Leave it out with columns=."
                )
            known = np.arange(len(self._data.states[name]))
            weights = np.ones(len(known))
        mask, shares = (
            self._missing[name],
            None if np.ptp(weights) == 0 else weights / weights.sum(),
        )
        self._columns[name][mask] = self._random.choice(known, np.count_nonzero(mask), p=shares)
        if name not in self._data.states:
            self._spreads[name] = float(np.abs(known - known.mean()).mean())

    def _require_room(self, copies: int) -> None:
        data = self._data
        row_bytes = 32 + 3 * len(data.states) + 17 * (len(data.names) - len(data.states))
        require_memory(
            row_bytes * (len(self._whole) + copies * self.draws),
            self._context.memory_limit,
            job="Completing the rows that have missing values",
            advice="Use fewer rows or columns",
        )


def _in_order_of_contents(data: Dataset, columns: list[NDArray[Any]]) -> NDArray[np.intp]:
    """The rows, sorted by a hash of all that they hold."""
    masks = [mask for _, mask in sorted(data.interventions.items())]
    keys = np.zeros(len(data), np.uint64)
    for column in (*columns, *masks, data.groups):
        if column is not None:
            is_real = column.dtype.kind == "f"
            keys ^= np.nan_to_num(column, nan=np.inf).view(np.uint64) if is_real else column
            keys *= _MIXER
            keys ^= keys >> np.uint64(29)
    return np.argsort(keys) if data.weights is None else np.lexsort((data.weights, keys))
