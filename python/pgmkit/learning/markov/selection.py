"""Choosing among fitted models by their pseudo-log-likelihood on validation rows."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.inference.features import FeatureArrays
from pgmkit.learning.markov.fits import Fit, Penalty, orders
from pgmkit.learning.markov.trainer import Trainer
from pgmkit.models.markov.pseudo_likelihood import pseudo_log_likelihoods

# All of these are rules of thumb.
# A path ends after so many steps that gain less than this share of the score. More patience costs
# the slowest fits, which are the richest.
_STEPS_WITHOUT_GAIN, _NEGLIGIBLE_SHARE = 2, 2e-4
# A model is given up once it trails by both this share of the score and so many standard errors.
_WIDE_SHARE, _HOPELESS_ERRORS = 0.01, 4
# But not within so many distinct rows times states. There, a sparse model starts far behind and
# often catches up, and more work on it is cheap.
_FEW_CELLS = 100_000
_ERRORS_FOR_SPARSITY = 2  # standard errors of the score that may be given up for fewer edges
# A rich fit's shares in blends with a simpler one; each costs a pass over the validation rows. If
# the best is below the last figure, the rich fit is overfitted and its path ends.
_BLEND_SHARES, _OVERFITTED_SHARE = (0.7, 0.45, 0.25), 0.5
# In nats. Rows that all agree do not show the rare one on which a model would fail.
_UNSEEN_SURPRISE = 2.0
_PRICE_OF_EDGE = 0.5  # in nats; one that is significant in training gains several here


class Part(NamedTuple):
    """A model's weights are the sum of its parts' weights, each times its share."""

    features: FeatureArrays
    penalty: Penalty
    share: float = 1.0


def blended(parts: Sequence[Part]) -> FeatureArrays:
    """A feature that is in several parts occurs several times."""
    return FeatureArrays.joined(
        [part.features.with_weights(part.share * part.features.weights) for part in parts]
    )


class Assessment(NamedTuple):
    parts: tuple[Part, ...]
    by_row: Reals
    score: float


class ModelSelector:
    """Keeps the best model so far, so that there is one whenever learning is stopped."""

    def __init__(self, trainer: Trainer, validation: Dataset) -> None:
        self._trainer, self.validation = trainer, validation
        self._columns = [validation.codes(name) for name in trainer.names]
        weights = validation.weights
        self._weights = np.ones(len(validation)) if weights is None else weights
        self.best = self.assess(Part(*trainer.latest))
        self.has_favoured = False

    def assess(self, *parts: Part) -> Assessment:
        by_row = pseudo_log_likelihoods(
            self._trainer.sizes, blended(parts), self._columns, self._trainer.context.untimed()
        )
        return Assessment(parts, by_row, self._mean(by_row))

    def consider(self, *parts: Part) -> Assessment:
        assessment = self.assess(*parts)
        if assessment.score > self.best.score:
            self.choose(assessment)
        return assessment

    def choose(self, assessment: Assessment) -> None:
        self.best = assessment
        self._trainer.score = assessment.score

    def favour(self, sparse: Sequence[Assessment]) -> None:
        """Choose the best for its size, unless it is two standard errors worse than the best."""
        count, edges = self._weights.sum(), self.edge_count
        found = max(sparse, key=lambda each: count * each.score - _PRICE_OF_EDGE * edges(each))
        is_simpler = edges(found) <= edges(self.best)
        if is_simpler and not self.is_clearly_worse(found, self.best, errors=_ERRORS_FOR_SPARSITY):
            self.choose(found)
            self.has_favoured = True

    def edge_count(self, assessment: Assessment) -> int:
        return len(blended(assessment.parts).edges(len(self._columns)))

    def is_hopeless(self, assessment: Assessment) -> bool:
        """Too far behind the best for more work on it to pay."""
        if len(self._trainer.dataset) * sum(self._trainer.sizes) <= _FEW_CELLS:
            return False
        is_far = assessment.score < (1 + _WIDE_SHARE) * self.best.score
        return is_far and self.is_clearly_worse(assessment, self.best, errors=_HOPELESS_ERRORS)

    def is_clearly_worse(
        self, assessment: Assessment, other: Assessment, errors: float = 1
    ) -> bool:
        """By more than this many standard errors of the difference."""
        shortfall = other.score - assessment.score
        variance = self._mean(np.square(other.by_row - assessment.by_row - shortfall))
        count = self._weights.sum()
        return bool(count * shortfall > errors * math.sqrt(count * variance + _UNSEEN_SURPRISE**2))

    def follow(self, path: Iterable[Fit], blend_with: Fit | None = None) -> Fit:
        """Consider ever richer fits until they stop gaining, and return the best of them.

        With `blend_with`, each is also tried at weights part of the way to that simpler fit's.
        """
        record, chosen, idle = None, None, 0
        for fit in path:
            assessment = self._best_blend(fit, blend_with)
            gain = math.inf if record is None else assessment.score - record.score
            if record is None or gain > 0:
                record, chosen = assessment, fit
            # Until the penalty lets in a new kind of feature, nothing has been tried.
            is_plain = self._trainer.is_spared(fit.features).all() or (
                blend_with is not None and orders(fit.features).max(initial=0) < 3
            )
            idle = 0 if is_plain or gain > -_NEGLIGIBLE_SHARE * record.score else idle + 1
            is_overfitted = assessment.parts[-1].share < _OVERFITTED_SHARE and not is_plain
            if (
                idle == _STEPS_WITHOUT_GAIN
                or is_overfitted
                or self.is_clearly_worse(assessment, record)
            ):
                break
        assert chosen is not None
        return chosen

    def _best_blend(self, fit: Fit, simpler: Fit | None) -> Assessment:
        best = self.consider(Part(fit.features, fit.penalty))
        if simpler is None:
            return best
        # The score is concave in the share, so the first fall ends the search.
        for share in _BLEND_SHARES:
            assessment = self.consider(
                Part(simpler.features, simpler.penalty, 1 - share),
                Part(fit.features, fit.penalty, share),
            )
            if assessment.score <= best.score:
                break
            best = assessment
        return best

    def _mean(self, by_row: Reals) -> float:
        return float(np.average(by_row, weights=self._weights))
