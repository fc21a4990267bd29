"""Closed-form answers for networks whose nodes are all linear Gaussian."""

from collections.abc import Sequence
from typing import Any

from pgmkit._core.approximate import Model, gaussian_model
from pgmkit.distributions import Conditional
from pgmkit.inference.approximate.native import NativeEngine, Request
from pgmkit.inference.engine import Effort, Evidence


class GaussianEngine(NativeEngine):
    method = "gaussian"
    exact = True
    is_sampled = False

    def __init__(self, nodes: Sequence[Conditional]) -> None:
        self.sizes = [0] * len(nodes)
        index = {node.name: variable for variable, node in enumerate(nodes)}
        listed = []
        for node in nodes:
            assert node._linear_gaussian is not None
            row, sd, group_sd, offsets = node._linear_gaussian
            parents = [index[parent] for parent in node.parents]
            listed.append((parents, row.tolist(), sd, group_sd, offsets))
        self._model = gaussian_model(listed)

    def model(self, request: Request, effort: Effort) -> Model:
        return self._model

    def _marginal_mode(
        self, targets: Sequence[int], evidence: Evidence, effort: Effort
    ) -> Sequence[Any]:
        everything = self.most_probable(range(len(self.sizes)), evidence, effort)
        return [everything[target] for target in targets]  # every mode is a mean
