"""Closed-form answers for networks whose nodes are all linear Gaussian."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgmkit import _core
from pgmkit._core.approximate import Model, gaussian_model
from pgmkit.base.context import Context
from pgmkit.base.sharing import cached_property
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional, Regression
from pgmkit.inference.approximate.native import NativeEngine, Request
from pgmkit.inference.approximate.networks import NetworkEngine
from pgmkit.inference.engine import Batch, Engine, Estimate, Evidence

Listed = tuple[list[int], list[float], float, float, list[float]]
"""A node's parents, its intercept and slopes, its sd, and the sd and offsets of its groups."""


class GaussianEngine(NativeEngine):
    method = "gaussian"
    exact = True
    is_sampled = False

    def __init__(self, regressions: Sequence[Listed]) -> None:
        self.sizes, self._regressions = [0] * len(regressions), regressions
        self._model = gaussian_model(regressions)

    @classmethod
    def of(cls, nodes: Sequence[Conditional]) -> "GaussianEngine":
        index = {node.name: variable for variable, node in enumerate(nodes)}
        listed = []
        for node in nodes:
            assert node._linear_gaussian is not None
            row, sd, group_sd, offsets = node._linear_gaussian
            parents = [index[parent] for parent in node.parents]
            listed.append((parents, row.tolist(), sd, group_sd, offsets))
        return cls(listed)

    def for_ranges(self) -> Engine:
        return self._general

    def marginals(self, targets: Sequence[int], rows: Batch, context: Context) -> list[Estimate]:
        if len(targets) != 1 or rows.columns[targets[0]] is not None or rows.groups is not None:
            return super().marginals(targets, rows, context)
        found = self._given_blanket(targets[0], rows)
        if (is_open := ~np.isfinite(found[:, 0])).any():
            found[is_open] = super().marginals(targets, rows.take(is_open), context)[0].values
        return [Estimate(found)]

    def _given_blanket(self, target: int, rows: Batch) -> Reals:
        """Each row's mean and sd; the mean is NaN if the row lacks some of the Markov blanket.

        The target's own regression and each child's give one linear equation in it, and least
        squares combines them.
        """
        # Each equation has a coefficient for every node, and then a constant.
        equations = []
        for node, (parents, row, sd, group_sd, _) in enumerate(self._regressions):
            if node == target or target in parents:
                equation = np.zeros(len(self.sizes) + 1)
                equation[[-1, *parents, node]] = [*row, -1]
                equations.append(equation / math.hypot(sd, group_sd))
        system = np.array(equations)
        sd = 1 / math.hypot(*system[:, target])
        weights = -sd * (sd * system[:, target, None] * system).sum(axis=0)
        mean = np.full(rows.count, weights[-1])
        with np.errstate(all="ignore"):
            for member in np.flatnonzero(weights[:-1]):
                if member != target:
                    column = rows.columns[member]
                    mean += np.nan if column is None else weights[member] * column
        return np.column_stack([mean, np.full(rows.count, sd)])

    def quantiles(self, target: int, levels: Reals, rows: Batch, context: Context) -> None:
        return None

    @cached_property
    def _general(self) -> Engine:
        nodes, network = [], _core.model.Network()
        for number, (parents, row, sd, group_sd, offsets) in enumerate(self._regressions):
            family = str(number), (), tuple(map(str, parents)), ((),) * len(parents)
            groups: dict[str, Any] = {"group_sd": group_sd, "group_offsets": np.array(offsets)}
            nodes.append(Regression(*family, "normal", np.array([row]), sd, **groups))
            network.add(nodes[-1]._compile(), parents)
        return NetworkEngine("auto", nodes, network)

    def model(self, request: Request, context: Context) -> Model:
        return self._model

    def _marginal_mode(
        self, targets: Sequence[int], evidence: Evidence, context: Context
    ) -> Sequence[Any]:
        everything = self.most_probable(range(len(self.sizes)), evidence, context)
        return [everything[target] for target in targets]  # every mode is a mean
