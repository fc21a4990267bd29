"""Which engine answers a question about sequences."""

import math
from collections.abc import Iterable

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.errors import InferenceWarning
from pgmkit.base.memory import require_memory
from pgmkit.base.options import one_of
from pgmkit.base.warn import warn
from pgmkit.data.time_grid import Mask
from pgmkit.inference.dynamic import frontier, kalman
from pgmkit.inference.dynamic.particles import MAX_QUANTILES, ParticleFilter
from pgmkit.inference.dynamic.unrolled import Marginals, Unrolled

METHODS = ("auto", "particles")

_PARTICLES = 10_000  # for a standard error of 1% of a forecast's sd
# The particles' ancestors grow few over more steps than about this (Kitagawa 1996).
_SMOOTHING_LAG = 20
_MIN_EFFECTIVE_SAMPLES = 10


def infer(
    unrolled: Unrolled,
    mode: str,
    method: str,
    context: Context,
    *,
    wanted: Mask | None = None,
    quantiles_of: Iterable[int] = (),
    least_lag: int = 0,
) -> Marginals:
    """The mode is "filter", "smooth" or "likelihood", for which only the `logs` count.

    If `wanted` is given, other cells may be left without an answer.
    """
    is_auto = one_of("method", method, METHODS) == "auto"
    found = Marginals.empty(unrolled)
    if not unrolled.factors:
        return found
    if is_auto and kalman.applies(unrolled):
        kalman.run(unrolled, found, mode, context)
        return found
    if wanted is not None:
        unrolled = unrolled.without_barren(wanted)
        if not unrolled.factors:
            return found
    is_exact = (
        is_auto
        and frontier.applies(unrolled)
        and frontier.Frontier(unrolled, context).run(found, mode)
    )
    has_numbers = any(
        not own.stage.node.states and own.unknown[:, -1].any() for own in unrolled.factors
    )
    if is_exact and (mode == "likelihood" or not has_numbers):
        return found

    sampled, rows = Marginals.empty(unrolled), set(quantiles_of)
    lag = max(_SMOOTHING_LAG, least_lag) if mode == "smooth" else 0
    context = context.with_samples(_PARTICLES)
    held = (context.samples or 0) * min(lag + 2 * unrolled.template.lags + 3, len(found.logs))
    require_memory(
        8 * unrolled.values.shape[1] * (held + len(rows) * MAX_QUANTILES),
        context.max_bytes,
        job="the particle filter",
        advice="Take fewer steps, sequences or samples",
    )
    ParticleFilter(unrolled, sampled, context, rows).run(lag)
    if is_exact:
        sampled.logs, sampled.probabilities = found.logs, found.probabilities
    elif np.isneginf(sampled.logs).any():
        sampled.effective_samples = 0
    return sampled


def warn_if_sampled(found: Marginals, method: str) -> None:
    if found.effective_samples < _MIN_EFFECTIVE_SAMPLES:
        text = (
            f"At some step the particles were worth only {math.floor(found.effective_samples)} "
            "samples: do not rely on the result near it. Raise samples=."
        )
    elif not found.exact and method == "auto":
        text = (
            "No exact method applies, so this is an estimate by a particle filter. Raise samples= "
            "to improve it, or pass method='particles' to accept it."
        )
    else:
        return
    warn([text], InferenceWarning)
