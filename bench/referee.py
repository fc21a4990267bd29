"""Scores every contender's graph with plain NumPy, which shares no code with any of them."""

import graphlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workloads import Arcs, is_gaussian

GAUSSIAN_PENALTY = 2


def bic(frame: Any, arcs: Arcs) -> float:
    parents: dict[str, list[str]] = {name: [] for name in frame.columns}
    for parent, child in arcs:
        parents[child].append(parent)
    graphlib.TopologicalSorter(parents).prepare()  # raises on a cycle
    if is_gaussian(frame):
        return math.fsum(_normal_bic(frame, child, above) for child, above in parents.items())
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


def _normal_bic(frame: Any, child: str, parents: list[str]) -> float:
    rows, response = len(frame), frame[child].to_numpy()
    design = np.column_stack([np.ones(rows), *(frame[parent].to_numpy() for parent in parents)])
    residuals = response - design @ np.linalg.lstsq(design, response, rcond=None)[0]
    fit = -rows / 2 * (math.log(2 * math.pi * float(np.mean(residuals**2))) + 1)
    return fit - GAUSSIAN_PENALTY * (len(parents) + 2) * math.log(rows) / 2


def _sum_n_log_n(cells: NDArray[np.int64]) -> float:
    counts = np.unique(cells, return_counts=True)[1]
    return float(counts @ np.log(counts))
