"""Reading one plain row quickly, as a service that predicts on request does."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgmkit.data import StateIndex
from pgmkit.data.table import code_type
from pgmkit.inference.engine import Batch, Column
from pgmkit.models.bayesian import BayesianNetwork

_PLAIN = frozenset({str, bool, int, float})


class SingleRow:
    """Looks each cell up, where reading a table would list each column's distinct values."""

    def __init__(self, network: BayesianNetwork, features: Sequence[str], is_named: bool) -> None:
        index, types, states = network._variables.index, network.types, network.states
        self._features, self._is_named, self._nodes = features, is_named, len(index)
        self._numbers: list[tuple[int, int]] = []
        self._labels: list[tuple[int, int, StateIndex, Column]] = []
        self._needs_table = "count" in types.values() or bool(network._encoding.missing_codes)
        for position, name in enumerate(features):
            if name in states:
                codes = np.arange(len(states[name]), dtype=code_type(len(states[name])))
                finder = network._encoding.state_index(name, states[name])
                self._labels.append((position, index[name], finder, codes[:, None]))
            elif name in index:
                self._numbers.append((position, index[name]))

    def read(self, X: object) -> Batch | None:
        """None unless X is one row with only known states and finite numbers."""
        if self._needs_table or (cells := self._cells(X)) is None:
            return None
        columns: list[Column | None] = [None] * self._nodes
        for position, variable, index, codes in self._labels:
            if (code := index.find(cells[position])) is None:
                return None
            columns[variable] = codes[code]
        for position, variable in self._numbers:
            if type(number := cells[position]) is not float or not math.isfinite(number):
                return None
            columns[variable] = np.array([number])
        return Batch(1, columns)

    def _cells(self, X: object) -> list[Any] | None:
        if type(X) is np.ndarray:
            return list(X[0].tolist()) if X.shape == (1, len(self._features)) else None
        record = X[0] if type(X) is list and len(X) == 1 else X
        if type(record) is not dict or not self._is_named:
            return None
        cells = list(map(record.get, self._features))
        return cells if _PLAIN.issuperset(map(type, cells)) else None
