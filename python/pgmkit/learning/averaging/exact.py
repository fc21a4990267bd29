"""Summing over all graphs, and drawing independent ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import averaging as core
from pgmkit._core.enumeration import SearchTooLarge
from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.errors import TooLarge
from pgmkit.base.memory import describe_bytes
from pgmkit.graph import Arc
from pgmkit.learning.averaging.draws import Draws
from pgmkit.learning.averaging.target import Setup
from pgmkit.learning.structure.resources import within_memory

# Past these, the alternating sums take days and lose their digits, and the subsets fill 32 bits.
MAX_COLUMNS = 25
_MAX_ORDER_MODULAR_COLUMNS = 30
_SAFE_WORK_PER_SECOND = 3e8


@dataclass(frozen=True, eq=False)
class ExactSampler:
    """Keeps only the likely parent sets. The sums take far more room, so each call redoes them."""

    names: tuple[str, ...]
    likely_sets: Sequence[tuple[NDArray[Any], NDArray[Any]]]
    order_modular: bool

    def draw(self, count: int, context: Context) -> Draws:
        arrays = core.draw_graphs(
            self.likely_sets, self.order_modular, count, context.seed, context
        )
        return Draws.from_core(self.names, arrays)


def affordable_work(context: Context) -> float:
    """The core's estimate of effort that should fit in the time that is left."""
    left = context.seconds_left
    return math.inf if left is None else left * _SAFE_WORK_PER_SECOND


def sum_graphs(
    setup: Setup,
    order_modular: bool,
    context: Context,
    max_work: float = math.inf,
) -> tuple[dict[Arc, float], float, ExactSampler] | None:
    """The arcs' probabilities, the log of the sum and a sampler; or None for lack of time."""
    problem, names = setup.problem, tuple(setup.problem.index)
    most = _MAX_ORDER_MODULAR_COLUMNS if order_modular else MAX_COLUMNS
    if len(names) > most:
        raise TooLarge(
            f"An exact posterior sums over all subsets of the columns, so it takes at most {most}, "
            f"not {len(names):,}. Use method='mcmc'."
        )
    context = replace(context, threads=problem.threads)
    with within_memory(problem.source, len(names), context):
        try:
            sums = core.sum_graphs(problem.source, setup.rules, order_modular, max_work, context)
        except OutOfTime:
            return None
        except SearchTooLarge as refusal:
            job, count, size = refusal.args
            ceiling = describe_bytes(int(context.max_bytes))
            need = (
                f"must score about {count:.0e} parent sets"
                if job == "enumeration"
                else f"needs at least {describe_bytes(int(size))}, but memory_limit is {ceiling}"
            )
            raise TooLarge(
                f"The exact posterior of {len(names)} columns {need}. "
                "Set max_parents, or use method='mcmc'."
            ) from None
    if sums is None:
        return None
    log_total, flat, likely_sets = sums
    matrix = flat.reshape(len(names), len(names))
    arcs = {(names[a], names[b]): float(matrix[a, b]) for a, b in np.argwhere(matrix > 0).tolist()}
    return arcs, log_total, ExactSampler(names, likely_sets, order_modular)
