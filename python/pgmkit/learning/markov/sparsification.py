"""Cutting a model down to the features that the rows clearly call for, hardly shrunk.

Tests of single weights would not do: features with one job hide each other's significance, and one
that all but rules rows out has a large standard error. A logarithmic penalty copes with both.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pgmkit.inference.features import FeatureArrays
from pgmkit.learning.markov.fits import REFIT, ROUGH, Fit, Penalty, distinct, orders, shortened
from pgmkit.learning.markov.growing import CandidateGenerator, among, with_candidates
from pgmkit.learning.markov.trainer import Trainer

# All of these are rules of thumb.
# Rounds, and reweighted fits in each. More of them trade time for a few features more or fewer.
_ROUNDS, _MAX_STEPS = 5, 6
_NEGLIGIBLE_SHARE = 2e-3  # of the loss; a round that gains less is the last
_FADING = 0.9  # reweighting goes on while some weight falls below this share of its size
# The penalty on a pair: a base, and so much for the log of the number of pairs. A higher one
# admits fewer false edges, and loses more weak ones.
_BASE_PENALTY, _PENALTY_PER_LOG_PAIRS = 3, 0.7
_TYPICAL_SIZE = 2.0  # assumed of every weight at first; a smaller one prunes harder
_FIRST_SHARE = 0.5  # of the penalty when sizes first count, so that shrunken weights can recover
# A new feature must gain so many times the penalty, or it would soon be dropped again. A generator
# may add half as many as there are, or this many if that is more.
_ENTRY_MARGIN, _MIN_NEW = 1.2, 50


def sparsifications(
    trainer: Trainer, fit: Fit, generators: Sequence[CandidateGenerator], l2: float
) -> Iterator[Fit]:
    """One fit for each round. Later rounds first add the features that are missed."""
    relaxed = Penalty(fit.penalty.l1, l2, is_relaxed=True)
    # A lone pair stays if its squared z-score is twice the penalty. More pairs give luckier ones.
    order_penalty = _BASE_PENALTY + _PENALTY_PER_LOG_PAIRS * math.log1p(
        len(trainer.seeds()) ** 2 / 2
    )
    generators = [among(trainer, fit.features), *generators]

    def penalised(
        features: FeatureArrays, share: float, size: float | None = None
    ) -> FeatureArrays:
        penalty = Penalty(l2=l2, order_penalty=share * order_penalty, size=size)
        return trainer.pruned(trainer.fit(features, penalty, ROUGH)).features

    features = fit.features.take((fit.significance() > 1) | trainer.is_spared(fit.features))
    last = math.inf
    for round_ in range(_ROUNDS):
        if round_:
            entry = Penalty(
                min_gain=_ENTRY_MARGIN * order_penalty, max_new=max(len(features) // 2, _MIN_NEW)
            )
            if len(features := with_candidates(fit, generators, entry).features) == len(
                fit.features
            ):
                return
        # At first all sizes count as equal, so a feature yields to a shorter one that does its job.
        features = penalised(features, 1, _TYPICAL_SIZE)
        if len(shorter := shortened(features.take(orders(features) > 2))):
            features = penalised(
                distinct(FeatureArrays.joined([features, shorter])), 1, _TYPICAL_SIZE
            )
        features = penalised(features, _FIRST_SHARE)
        for _ in range(_MAX_STEPS):
            sizes = np.abs(features.weights)
            fit = trainer.fit(features, Penalty(l2=l2, order_penalty=order_penalty), REFIT)
            is_fading = np.abs(fit.features.weights) < _FADING * sizes
            features = trainer.pruned(fit).features
            if trainer.is_spared(fit.features)[is_fading].all():
                break
        yield (fit := trainer.fit(features, relaxed, REFIT))
        if last - (last := fit.loss) < _NEGLIGIBLE_SHARE * last:
            return
