"""Closed-form answers for networks whose nodes are all linear Gaussian."""

from collections.abc import Sequence
from typing import Any

from pgmkit._core.approximate import Model, gaussian_model
from pgmkit.distributions import Conditional, Regression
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
            assert isinstance(node, Regression)
            assert node.residual_sd is not None
            parents, row = [index[parent] for parent in node.parents], node.coefficients[0].tolist()
            offsets = [] if node.group_offsets is None else node.group_offsets.tolist()
            listed.append((parents, row, node.residual_sd, node.group_sd or 0.0, offsets))
        self._model = gaussian_model(listed)

    def model(self, request: Request, effort: Effort) -> Model:
        return self._model

    def _marginal_mode(
        self, targets: Sequence[int], evidence: Evidence, effort: Effort
    ) -> Sequence[Any]:
        everything = self.most_probable(range(len(self.sizes)), evidence, effort)
        return [everything[target] for target in targets]  # every mode is a mean
