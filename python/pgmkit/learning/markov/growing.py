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

CandidateGenerator = Callable[[Fit, Penalty], Fit]
"""Adds to a fit some features that would gain under the penalty."""

# All of these are rules of thumb.
_RATIO = 0.6  # of each l1 to the last; nearer to 1, a path is finer and takes more fits
_LAST_L1 = 0.002  # times the root of the rows; below it a penalty hardly matters
# Larger limits find weak features in fewer rounds, but make each round slower.
_MAX_NEW = 4_000  # from one generator in one round
_MAX_NEW_PAIRS, _MAX_NEW_LONGER, _MAX_NEW_SHORTER = 3 * _MAX_NEW, _MAX_NEW // 2, _MAX_NEW // 4
_MAX_PAIRS_A_STATE = 200
_MAX_PARENTS = 1_500  # features that are offered a further condition
_MAX_SHORTENED = _MAX_PARENTS // 3  # fewer, as each gives a candidate for every condition
_MAX_ROUNDS = 20  # at one penalty; a backstop
_MIN_ROUND_GAIN = 10 * CLOSE.tolerance  # of the loss; less may be only the last fit's imprecision
_SPLIT_PENALTY = 4.0  # a lower one grows deeper trees, and so more candidates to rank


def falling(trainer: Trainer, start: float, end: float | None = None) -> Iterator[float]:
    """Values of l1, from `start` times the root of the rows, which is how noise in gradients grows.

    They go down to `end`, or else to where a penalty hardly matters.
    """
    root = math.sqrt(trainer.total)
    value = start * root
    while value * math.sqrt(_RATIO) > max(end or 0.0, _LAST_L1 * root):
        yield value
        value *= _RATIO
    if end is not None:
        yield end


def unfitted(trainer: Trainer, *, separately: bool = False) -> Fit:
    """The start of a joint path, or of one of separate regressions."""
    features = trainer.intercepts() if separately else trainer.start()
    targets = features.variables.astype(np.uint32) if separately else JOINT
    return trainer.fit(features, Penalty(), NO_STEPS, targets)


def pairs(trainer: Trainer) -> CandidateGenerator:
    seeds = trainer.seeds()

    def generate(fit: Fit, penalty: Penalty) -> Fit:
        most = max(_MAX_NEW_PAIRS, len(fit.features))
        return trainer.widened(fit, seeds, penalty, most=most, extensions=_MAX_PAIRS_A_STATE)

    return generate


def extensions(trainer: Trainer) -> CandidateGenerator:
    """The most significant features, each with the best condition that it lacks."""

    def generate(fit: Fit, penalty: Penalty) -> Fit:
        parents = _most_significant(fit, min_order=2, count=_MAX_PARENTS)
        return trainer.widened(fit, parents, penalty, most=_MAX_NEW_LONGER, extensions=1)

    return generate


def shortenings(trainer: Trainer) -> CandidateGenerator:
    """The most significant deep features with a condition fewer, which may undo a greedy step."""

    def generate(fit: Fit, penalty: Penalty) -> Fit:
        offered = shortened(_most_significant(fit, min_order=3, count=_MAX_SHORTENED))
        return trainer.widened(fit, offered, penalty, most=_MAX_NEW_SHORTER)

    return generate


def tree_paths(trainer: Trainer) -> CandidateGenerator:
    """The trees are grown when they are first needed."""
    pool = functools.cache(lambda: trainer.tree_features(_SPLIT_PENALTY))
    return lambda fit, penalty: among(trainer, pool())(fit, penalty)


def among(trainer: Trainer, pool: FeatureArrays) -> CandidateGenerator:
    return lambda fit, penalty: trainer.widened(fit, pool, penalty, most=_MAX_NEW)


def path(
    trainer: Trainer,
    fit: Fit,
    generators: Sequence[CandidateGenerator],
    penalties: Iterable[Penalty],
) -> Iterator[Fit]:
    """One round at each penalty, each starting from the last one's weights."""
    for penalty in penalties:
        fit = _refitted(trainer, with_candidates(fit, generators, penalty), penalty, ROUGH)
        yield fit


def settled(
    trainer: Trainer, fit: Fit, generators: Sequence[CandidateGenerator], penalty: Penalty
) -> Fit:
    """Rounds at one penalty, until they stop gaining."""
    fit, last = next(path(trainer, fit, generators, [penalty])), math.inf
    for _ in range(_MAX_ROUNDS):
        wider = with_candidates(fit, generators, penalty)
        if len(wider.features) == len(fit.features) and last < math.inf:
            break
        fit = _refitted(trainer, wider, penalty, CLOSE)
        if last - (last := _penalised_loss(trainer, fit)) < _MIN_ROUND_GAIN * last:
            break
    return fit


def _penalised_loss(trainer: Trainer, fit: Fit) -> float:
    (l1, l2), sizes = trainer.penalties(fit.features, fit.penalty), np.abs(fit.features.weights)
    return fit.loss + float(np.sum(sizes * (l1 + l2 * sizes / 2)))


def with_candidates(fit: Fit, generators: Sequence[CandidateGenerator], penalty: Penalty) -> Fit:
    for generate in generators:
        fit = generate(fit, penalty)
    return fit


def _refitted(trainer: Trainer, fit: Fit, penalty: Penalty, precision: Precision) -> Fit:
    return trainer.pruned(trainer.fit(fit.features, penalty, precision, fit.targets))


def _most_significant(fit: Fit, *, min_order: int, count: int) -> FeatureArrays:
    significance = np.where(orders(fit.features) >= min_order, fit.significance(), 0)
    is_chosen = np.zeros(len(significance), bool)
    is_chosen[np.argsort(-significance, kind="stable")[:count]] = True
    return fit.features.take(is_chosen & (significance > 0))
