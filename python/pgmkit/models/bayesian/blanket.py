"""A categorical node's distribution in rows that show its Markov blanket, without inference."""

from collections.abc import Callable, Sequence

import numpy as np

from pgmkit import _core
from pgmkit.base.context import Context
from pgmkit.base.memory import require_memory
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.inference.engine import Batch, Impossible


class Blankets:
    """Those of a network's nodes, which are numbered as in `compiled`."""

    def __init__(self, nodes: Sequence[Conditional], compiled: _core.model.Network) -> None:
        self._compiled, self._names = compiled, [node.name for node in nodes]
        self._sizes = [len(node.states) for node in nodes]
        self._families_with_zeros = [
            {node.name, *node.parents} for node in nodes if node._has_zeros
        ]
        self._native: dict[int, _core.model.Blanket] = {}

    def suffice(self, target: int, batch: Batch) -> bool:
        """Zeros outside the blanket could make a row impossible without its showing there."""
        return (
            self._sizes[target] > 0
            and batch.columns[target] is None
            and all(self._names[target] in family for family in self._families_with_zeros)
        )

    def marginal(
        self,
        target: int,
        batch: Batch,
        infer: Callable[[Batch], Reals],
        context: Context,
        *,
        as_logs: bool = False,
    ) -> Reals:
        """Rows by states. `infer` gives the probabilities in rows that the blanket leaves open.

        Logs never underflow, but are right only up to a constant in each row.
        """
        require_memory(
            8 * batch.count * self._sizes[target],
            context.max_bytes,
            job=f"the answer for {batch.count:,} rows",
            advice="Pass the rows in parts",
        )
        if target not in self._native:
            self._native[target] = _core.model.Blanket(self._compiled, self._sizes, target)
        weights, is_open = self._native[target].weigh(
            batch.columns,
            self._sizes,
            batch.groups,
            batch.count,
            as_logs,
            context,
        )
        if is_open.any():
            try:
                found = infer(batch.take(is_open))
            except Impossible as error:
                raise Impossible(np.flatnonzero(is_open)[list(error.rows)].tolist()) from None
            with np.errstate(divide="ignore"):
                weights[is_open] = np.log(found) if as_logs else found
        return weights
