"""Growing a model as its penalty falls: offer features, keep the promising, refit and prune."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from pgmkit.inference.features import FeatureArrays
from pgmkit.learning.markov.fits import (
    CLOSE,
    JOINT,
    NO_STEPS,
    ROUGH,
    Fit,
    Penalty,
    Precision,
    orders,
    shortened,
)
from pgmkit.learning.markov.trainer import Trainer

Supply = Callable[[Fit, Penalty], Fit]
"""Adds to a fit some features that would gain under the penalty."""

_RATIO = 0.6
_MOST_NEW = 4_000  # from one supply in one round
_MOST_PAIRS_A_STATE = 200
_MOST_PARENTS = 1_500
_MOST_ROUNDS = 20
_SPLIT_PENALTY = 4.0


def falling(trainer: Trainer, start: float, end: float | None = None) -> Iterator[float]:
    """Values of l1, from `start` times the root of the rows, which is how noise in gradients grows.

    They go down to `end`, or else to where a penalty hardly matters.
    """
    root = math.sqrt(trainer.total)
    value = start * root
    while value * math.sqrt(_RATIO) > max(end or 0.0, 0.002 * root):
        yield value
        value *= _RATIO
    if end is not None:
        yield end


def unfitted(trainer: Trainer, *, separately: bool = False) -> Fit:
    """The start of a joint path, or of one of separate regressions."""
    features = trainer.intercepts() if separately else trainer.start()
    targets = features.variables.astype(np.uint32) if separately else JOINT
    return trainer.fit(features, Penalty(), NO_STEPS, targets)


def pairs(trainer: Trainer) -> Supply:
    seeds = trainer.seeds()

    def supply(fit: Fit, penalty: Penalty) -> Fit:
        most = max(3 * _MOST_NEW, len(fit.features))
        return trainer.widened(fit, seeds, penalty, most=most, extensions=_MOST_PAIRS_A_STATE)

    return supply


def extensions(trainer: Trainer) -> Supply:
    """The most significant features, each with the best condition that it lacks."""

    def supply(fit: Fit, penalty: Penalty) -> Fit:
        parents = _most_significant(fit, least_order=2, count=_MOST_PARENTS)
        return trainer.widened(fit, parents, penalty, most=_MOST_NEW // 2, extensions=1)

    return supply


def shortenings(trainer: Trainer) -> Supply:
    """The most significant deep features with a condition fewer, which may undo a greedy step."""

    def supply(fit: Fit, penalty: Penalty) -> Fit:
        offered = shortened(_most_significant(fit, least_order=3, count=_MOST_PARENTS // 3))
        return trainer.widened(fit, offered, penalty, most=_MOST_NEW // 4)

    return supply


def tree_paths(trainer: Trainer) -> Supply:
    """The trees are grown when they are first needed."""
    pool = functools.cache(lambda: trainer.tree_features(_SPLIT_PENALTY))
    return lambda fit, penalty: among(trainer, pool())(fit, penalty)


def among(trainer: Trainer, pool: FeatureArrays) -> Supply:
    return lambda fit, penalty: trainer.widened(fit, pool, penalty, most=_MOST_NEW)


def path(
    trainer: Trainer, fit: Fit, supplies: Sequence[Supply], penalties: Iterable[Penalty]
) -> Iterator[Fit]:
    """One round at each penalty, each starting from the last one's weights."""
    for penalty in penalties:
        fit = _refitted(trainer, supplied(fit, supplies, penalty), penalty, ROUGH)
        yield fit


def settled(trainer: Trainer, fit: Fit, supplies: Sequence[Supply], penalty: Penalty) -> Fit:
    """Rounds at one penalty, until they stop gaining."""
    fit, last = next(path(trainer, fit, supplies, [penalty])), math.inf
    for _ in range(_MOST_ROUNDS):
        wider = supplied(fit, supplies, penalty)
        if len(wider.features) == len(fit.features) and last < math.inf:
            break
        fit = _refitted(trainer, wider, penalty, CLOSE)
        if last - (last := _penalised_loss(trainer, fit)) < 10 * CLOSE.tolerance * last:
            break
    return fit


def _penalised_loss(trainer: Trainer, fit: Fit) -> float:
    (l1, l2), sizes = trainer.penalties(fit.features, fit.penalty), np.abs(fit.features.weights)
    return fit.loss + float(np.sum(sizes * (l1 + l2 * sizes / 2)))


def supplied(fit: Fit, supplies: Sequence[Supply], penalty: Penalty) -> Fit:
    for supply in supplies:
        fit = supply(fit, penalty)
    return fit


def _refitted(trainer: Trainer, fit: Fit, penalty: Penalty, precision: Precision) -> Fit:
    return trainer.pruned(trainer.fit(fit.features, penalty, precision, fit.targets))


def _most_significant(fit: Fit, *, least_order: int, count: int) -> FeatureArrays:
    significance = np.where(orders(fit.features) >= least_order, fit.significance(), 0)
    is_chosen = np.zeros(len(significance), bool)
    is_chosen[np.argsort(-significance, kind="stable")[:count]] = True
    return fit.features.take(is_chosen & (significance > 0))
