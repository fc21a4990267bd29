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

_ROUNDS, _MAX_STEPS = 5, 6
_TYPICAL_SIZE = 2.0
_NEGLIGIBLE_SHARE = 2e-3


def sparsifications(
    trainer: Trainer, fit: Fit, generators: Sequence[CandidateGenerator], l2: float
) -> Iterator[Fit]:
    """One fit for each round. Later rounds first add the features that are missed."""
    relaxed = Penalty(fit.penalty.l1, l2, is_relaxed=True)
    # A lone pair stays if its squared z-score is twice the penalty. More pairs give luckier ones.
    order_penalty = 3 + 0.7 * math.log1p(len(trainer.seeds()) ** 2 / 2)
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
            entry = Penalty(min_gain=1.2 * order_penalty, max_new=max(len(features) // 2, 50))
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
        features = penalised(features, 0.5)
        for _ in range(_MAX_STEPS):
            sizes = np.abs(features.weights)
            fit = trainer.fit(features, Penalty(l2=l2, order_penalty=order_penalty), REFIT)
            is_fading = np.abs(fit.features.weights) < 0.9 * sizes
            features = trainer.pruned(fit).features
            if trainer.is_spared(fit.features)[is_fading].all():
                break
        yield (fit := trainer.fit(features, relaxed, REFIT))
        if last - (last := fit.loss) < _NEGLIGIBLE_SHARE * last:
            return
