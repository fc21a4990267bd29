"""The log-likelihood of the observed cells under a network that has no exact inference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit import _core
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional, Regression, Table
from pgmkit.em.problem import Problem
from pgmkit.inference.approximate.networks import NetworkEngine
from pgmkit.inference.engine import Batch

# For each group of missing values. More are drawn if their weights are uneven.
_SAMPLES, _MIN_DRAWS = (32, 256), 10_000
# These keep a density finite where a node was always set to one value. Rules of thumb.
_ADDED_TO_RATE, _NOMINAL_SD = 1e-3, 1e-6


def compiled(nodes: Sequence[Conditional]) -> _core.model.Network:
    """Parents come before their children."""
    index = {node.name: place for place, node in enumerate(nodes)}
    network = _core.model.Network()
    for node in nodes:
        network.add(node._compile(), [index[parent] for parent in node.parents])
    return network


class SampledLikelihood:
    """Every estimate uses the same random numbers, so that their differences have little noise."""

    def __init__(self, problem: Problem) -> None:
        self._problem, data = problem, problem.data
        names, columns = sorted(data.interventions), list(map(problem.column, problem.order))
        groups = data.groups
        marks = [data.interventions[name] for name in names]
        # Equal rows get equal draws, so they are merged, and the draws saved go to the rest.
        firsts, places = _distinct([*marks, *columns, *([] if groups is None else [groups])])
        weights = np.bincount(places, problem.weights)
        partial = np.logical_or.reduce([np.zeros(len(data), np.bool_), *problem.missing.values()])
        draws = max(_MIN_DRAWS, _SAMPLES[0] * int(partial.sum()))
        self._samples = int(np.clip(draws / max(1, int(partial[firsts].sum())), *_SAMPLES))

        merged = [column[firsts] for column in columns]
        whole = Batch(len(firsts), list(merged), None if groups is None else groups[firsts])
        self._experiments = []
        examples, patterns = _distinct([weights > 0, *(mask[firsts] for mask in marks)])
        for pattern, example in enumerate(examples):
            if weights[example] > 0:
                were_set = {name for name in names if data.interventions[name][firsts[example]]}
                rows = patterns == pattern
                self._experiments.append((were_set, whole.take(rows), weights[rows]))
        self._settings = {name: self._setting(name) for name in names}

    def of(self, nodes: Sequence[Conditional]) -> float:
        """A node that was set gives way to a root, whose own likelihood is then taken off."""
        total = 0.0
        for were_set, rows, weights in self._experiments:
            cut = [self._settings[node.name] if node.name in were_set else node for node in nodes]
            total += float((weights * self._by_row(cut, rows)).sum())
            if places := [place for place, node in enumerate(cut) if node.name in were_set]:
                roots = Batch(rows.count, [rows.columns[place] for place in places])
                total -= float((weights * self._by_row([cut[p] for p in places], roots)).sum())
        return total

    def _by_row(self, nodes: Sequence[Conditional], rows: Batch) -> Reals:
        context = replace(self._problem.context, samples=self._samples)
        found = NetworkEngine("auto", nodes, compiled(nodes)).log_likelihood(rows, context)
        # The log of a mean is too low by half its variance, which would add up over the rows.
        assert found.standard_error is not None
        return found.values + found.standard_error**2 / 2

    def _setting(self, name: str) -> Conditional:
        problem, rows = self._problem, self._problem.known_settings(name)
        values, weights = problem.column(name)[rows], problem.weights[rows]
        if states := problem.data.states.get(name):
            counts = np.bincount(values, weights, len(states)) + 1 / len(states)
            return Table(name, states, (), (), counts / counts.sum())
        mean = np.average(values, weights=weights)
        if problem.data.types[name] == "count":
            return Regression(name, (), (), (), "poisson", np.log([[mean + _ADDED_TO_RATE]]))
        sd = float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
        return Regression(name, (), (), (), "normal", np.array([[mean]]), sd or _NOMINAL_SD)


def _distinct(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each set of equal rows, and each row's place among those."""
    parts = [np.ascontiguousarray(column)[:, None].view(np.uint8) for column in columns]
    cells = np.hstack(parts)
    keys = cells.view(f"V{cells.shape[1]}").ravel()
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, places
