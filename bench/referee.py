"""Scores every contender's graph with plain NumPy, which shares no code with any of them."""

import graphlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workloads import Arcs


def bic(frame: Any, arcs: Arcs) -> float:
    parents: dict[str, list[str]] = {name: [] for name in frame.columns}
    for parent, child in arcs:
        parents[child].append(parent)
    graphlib.TopologicalSorter(parents).prepare()  # raises on a cycle
    codes = {name: frame[name].cat.codes.to_numpy() for name in parents}
    states = {name: len(frame[name].cat.categories) for name in parents}
    total = 0.0
    for child, above in parents.items():
        cell = np.zeros(len(frame), dtype=np.int64)
        for parent in above:
            cell = cell * states[parent] + codes[parent]
        free = math.prod(states[parent] for parent in above) * (states[child] - 1)
        total += _sum_n_log_n(cell * states[child] + codes[child]) - _sum_n_log_n(cell)
        total -= free * math.log(len(frame)) / 2
    return total


def _sum_n_log_n(cells: NDArray[np.int64]) -> float:
    counts = np.unique(cells, return_counts=True)[1]
    return float(counts @ np.log(counts))
