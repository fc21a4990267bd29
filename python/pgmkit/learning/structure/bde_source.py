"""Describes the BDe score with a prior network to the core."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pgmkit import scores
from pgmkit._core.bde import BdeSource
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import memory_ceiling
from pgmkit.data import Dataset
from pgmkit.data.table import Reals

# Enough to leave no state impossible, and little enough to keep the prior network. A rule of thumb.
_SMOOTHING_WITH_MISSING = 0.01


def bde_source(
    dataset: Dataset, names: Sequence[str], weights: Reals | None, score: scores.Score
) -> BdeSource:
    network = score._prior_network
    assert isinstance(score, scores.BDe)
    assert network is not None
    states = {name: dataset.states[name] for name in names}
    network.require_tractable()
    return BdeSource(
        [dataset.codes(name) for name in names],
        list(map(len, states.values())),
        len(dataset),
        weights,
        *network.graph_for(states),
        score.ess,
        [len(network.parents(name)) * math.log(score.kappa) for name in names],
        memory_ceiling(None),
        chosen_kernels(),
    )


def suited_to(
    dataset: Dataset, names: Sequence[str], score: scores.Score | scores.ScoreFunction
) -> scores.Score | scores.ScoreFunction:
    """The score, checked against the user's own rows rather than completed or resampled ones."""
    if not isinstance(score, scores.BDe) or score.network is None:
        return score
    network = score.network._as_prior()
    network.warn_of_mismatches(dataset, names)
    if dataset._incomplete.isdisjoint(names):
        return score
    # One missing value that is filled against a certainty would cost the very arcs that state it.
    return replace(score, network=network.smoothed(_SMOOTHING_WITH_MISSING))
