"""On a long table, the search runs on a random part of the rows and then carries on with all.

Most of a search is spent on penalties and features that lose, which a part shows as well.
"""

import math
from dataclasses import replace

import numpy as np

from pgmkit.data import Dataset
from pgmkit.data.sample_size import sample_size
from pgmkit.data.units import Units, weighted_part
from pgmkit.learning.markov.fits import REFIT
from pgmkit.learning.markov.growing import path
from pgmkit.learning.markov.learners import GROWERS, LEARNERS, Job, generators_of, sparsified
from pgmkit.learning.markov.selection import ModelSelector, Part

# All of these are rules of thumb. A larger pilot is slower, and finds weaker features.
# Distinct rows, since equal ones cost no more than one.
_LONG, _PILOT_ROWS = 20_000, 8_000
_FIRST_SHARE, _SHARE_RATIO = 0.5, 0.8  # the pilot's share shrinks until it has _PILOT_ROWS
_MIN_VALIDATION_ROWS = 3_000  # fewer are quicker to score, but choose penalties more noisily
# The path on all rows: its penalties, and the ratio of each to the last. Each costs a long fit.
_MAX_STEPS, _RATIO = 6, 0.65


def run_learner(method: str, job: Job, seed: int) -> None:
    trainer, selector = job.trainer, job.selector
    if selector is None or method not in GROWERS or len(trainer.dataset) <= _LONG:
        return LEARNERS[method](job)
    random, share = np.random.default_rng(seed), _pilot_share(trainer.dataset)
    held_share = max(share, _MIN_VALIDATION_ROWS / sample_size(selector.validation))
    pilot = trainer.on_rows(_drawn(trainer.dataset, share, random))
    pilot_selector = ModelSelector(pilot, _drawn(selector.validation, held_share, random))
    try:
        LEARNERS[method](replace(job, trainer=pilot, selector=pilot_selector))
    finally:
        selector.consider(*pilot_selector.best.parts)

    parts = pilot_selector.best.parts
    fits = [trainer.fit(part.features, part.penalty, REFIT) for part in parts]
    selector.consider(
        *(
            Part(fit.features, fit.penalty, part.share)
            for fit, part in zip(fits, parts, strict=True)
        )
    )
    fit, generators = fits[-1], generators_of(method, trainer)
    if not pilot_selector.has_favoured:
        # The noise in gradients, and so the best penalty, grows as the root of the rows.
        growth = math.sqrt(trainer.total / pilot.total)
        penalties = [fit.penalty.scaled(growth * _RATIO**step) for step in range(_MAX_STEPS)]
        fit = selector.follow(path(trainer, fit, generators, penalties), fits[0])
    selector.favour(sparsified(job, selector, fit, generators))


def _pilot_share(dataset: Dataset) -> float:
    counts, share = Units.of(dataset, "row").counts, _FIRST_SHARE
    while -np.expm1(counts * math.log1p(-share)).sum() > _PILOT_ROWS:
        share *= _SHARE_RATIO
    return share


def _drawn(dataset: Dataset, share: float, random: np.random.Generator) -> Dataset:
    if share >= 1 or len(dataset) <= _MIN_VALIDATION_ROWS:
        return dataset
    units = Units.of(dataset, "row").merged()
    return weighted_part(units.dataset, units.weights(random.binomial(units.counts, share)))
