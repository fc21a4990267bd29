"""Arc frequencies from several chains, and how far they can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgmkit.base.errors import InferenceWarning
from pgmkit.base.wording import counted
from pgmkit.data.table import Reals
from pgmkit.graph import Arc
from pgmkit.learning.averaging.draws import Draws, Integers

_BATCHES, _BATCHES_PER_CHAIN = 20, 10
_MAX_DISAGREEMENT = 0.2
_MIN_EFFECTIVE_SAMPLES = 200
# A rarer arc's error is small anyway, and its estimate of that error is too noisy to use.
_MIN_VARIANCE = 0.02
# A difference from the pilots counts if it passes this many standard errors by this much.
_ERRORS_OF_CHANCE, _PILOT_MARGIN = 3, 0.03


class MixingWarning(InferenceWarning):
    """Markov chains disagree or move too slowly, so their estimates are unreliable."""


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """How well the chains mixed, each figure for the arc that does worst."""

    chains: int
    samples: int
    """The graphs kept, from all the chains."""
    disagreement: float
    """The largest difference between two chains' probabilities of one arc."""
    disputed_arc: Arc | None
    effective_samples: float
    """The number of independent graphs that would be as informative."""
    standard_error: float
    pilot_gap: float
    """For "single_arc", the largest difference from tempered chains beyond chance; or 0."""

    @property
    def converged(self) -> bool:
        return (
            self.chains > 1
            and self.disagreement <= _MAX_DISAGREEMENT
            and self.effective_samples >= _MIN_EFFECTIVE_SAMPLES
            and not self.pilot_gap
        )

    def __repr__(self) -> str:
        arc = "" if self.disputed_arc is None else " ({} -> {})".format(*self.disputed_arc)
        gaps = f"chains differ by up to {self.disagreement:.2f}{arc}"
        if self.chains == 1:
            gaps = "no other chain checks it"
        if self.pilot_gap:
            gaps += f", and from tempered chains by {self.pilot_gap:.2f}"
        return (
            f"{counted(self.samples, 'graph')} from {counted(self.chains, 'chain')}, worth at "
            f"least {self.effective_samples:,.0f} independent ones; {gaps}"
        )


class _Frequencies(NamedTuple):
    codes: Integers  # of the arcs, as `Draws.count_arcs` gives them
    shares: Reals
    variances: Reals  # of the shares
    gaps: Reals  # between chains


def tally(chains: Sequence[Draws], pilots: Sequence[Draws]) -> tuple[dict[Arc, float], Diagnostics]:
    codes, shares, variances, gaps = found = _frequencies(chains)
    names, samples = chains[0].names, sum(map(len, chains))
    arcs = [(names[code // len(names)], names[code % len(names)]) for code in codes.tolist()]
    arc_variances = shares * (1 - shares)
    is_uncertain = arc_variances > _MIN_VARIANCE
    slowdown = np.max(samples * variances[is_uncertain] / arc_variances[is_uncertain], initial=1)
    diagnostics = Diagnostics(
        chains=len(chains),
        samples=samples,
        disagreement=float(gaps.max(initial=0)),
        disputed_arc=arcs[gaps.argmax()] if gaps.any() else None,
        effective_samples=float(samples / slowdown),
        standard_error=float(np.sqrt(variances.max(initial=0))),
        pilot_gap=_gap_beyond_chance(found, _frequencies(pilots)) if pilots else 0.0,
    )
    return dict(zip(arcs, shares.tolist(), strict=True)), diagnostics


def variance_of_sum(deviations: Reals) -> Reals:
    """Of one term for each graph. Neighbours in a chain are alike, so they are taken in batches."""
    batches = np.array_split(deviations, min(_BATCHES, len(deviations)))
    squares: Reals = np.square([batch.sum(axis=0) for batch in batches]).sum(axis=0)
    return squares * len(batches) / max(1, len(batches) - 1)


def _frequencies(chains: Sequence[Draws]) -> _Frequencies:
    """Errors come from the means of batches.

    These are compared with the mean of all the chains, so a chain that is stuck elsewhere counts
    against the effective sample size.
    """
    lengths = np.array(list(map(len, chains)))
    per_chain, samples = min(_BATCHES_PER_CHAIN, *lengths), lengths.sum()
    batch_of_draw = np.concatenate(
        [
            chain * per_chain + np.arange(length) * per_chain // length
            for chain, length in enumerate(lengths)
        ]
    )
    codes, counts = Draws.joined(chains).count_arcs(batch_of_draw)
    shares = counts.sum(axis=0) / samples
    sizes = np.bincount(batch_of_draw)[:, None]
    spreads = (sizes * (counts / sizes - shares) ** 2).sum(axis=0) / max(1, len(sizes) - 1)
    by_chain = counts.reshape(len(chains), per_chain, len(codes)).sum(axis=1)
    gaps = np.ptp(by_chain / lengths[:, None], axis=0)
    return _Frequencies(codes, shares, spreads / samples, gaps)


def _gap_beyond_chance(first: _Frequencies, second: _Frequencies) -> float:
    _, arcs = np.unique(np.concatenate([first.codes, second.codes]), return_inverse=True)
    gaps = np.abs(np.bincount(arcs, np.concatenate([first.shares, -second.shares])))
    errors = np.sqrt(np.bincount(arcs, np.concatenate([first.variances, second.variances])))
    return float(gaps[gaps > _ERRORS_OF_CHANCE * errors + _PILOT_MARGIN].max(initial=0))
