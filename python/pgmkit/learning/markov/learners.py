"""The structure learners. With a judge they offer it their fits; without, they make just one."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgmkit.independence.tester import Tester, blanket_level
from pgmkit.inference.features import FeatureArrays
from pgmkit.learning.markov import growing
from pgmkit.learning.markov.fits import CLOSE, REFIT, Fit, Penalty, distinct, orders
from pgmkit.learning.markov.growing import Supply, falling, path, settled, unfitted
from pgmkit.learning.markov.judge import Judge, Part, Verdict
from pgmkit.learning.markov.thinning import thinnings
from pgmkit.learning.markov.trainer import Trainer

# These and the paths' starts were tuned on the validation rows of eight public sets.
_LIGHT_RIDGE = 0.1
_LARGE_WEIGHT = 0.6
_RIDGE_PER_L1 = 5

GROWERS = {
    "auto": (growing.pairs, growing.shortenings, growing.extensions, growing.tree_paths),
    "induction": (growing.shortenings, growing.extensions, growing.pairs),
    "trees": (growing.shortenings, growing.tree_paths),
}
"""The methods that grow deep features, and where they get them."""


def supplies_of(method: str, trainer: Trainer) -> list[Supply]:
    return [make(trainer) for make in GROWERS[method]]


@dataclass(frozen=True)
class Job:
    trainer: Trainer
    judge: Judge | None
    l1: float
    """Used only without a judge."""
    l2: float | None

    @property
    def ridge(self) -> float:
        return _LIGHT_RIDGE if self.l2 is None else self.l2


def combine(job: Job) -> None:
    """Pairs first; then deeper features, from trees and by induction, under their own penalty."""
    trainer, judge = job.trainer, job.judge
    supplies = pairs, shorter, longer, trees = supplies_of("auto", trainer)
    if judge is None:
        return _grow(job, supplies)
    lassos = (Penalty(l1, job.ridge) for l1 in falling(trainer, 0.8))
    lasso = pairwise = judge.follow(path(trainer, unfitted(trainer), [pairs], lassos))
    if job.l2 is None:
        # Many weak effects are better shrunk than selected.
        l1, score = lasso.penalty.l1, judge.best.score
        ridges = (
            Penalty(l1 * share, _RIDGE_PER_L1 * l1, large=_LARGE_WEIGHT)
            for share in (0.6, 0.35, 0.2)
        )
        dense = judge.follow(path(trainer, lasso, [pairs], ridges))
        pairwise = dense if judge.best.score > score else lasso
    deeper = (replace(pairwise.penalty, deep_l1=l1) for l1 in falling(trainer, 0.6))
    deep = judge.follow(path(trainer, pairwise, [shorter, longer, trees], deeper), pairwise)
    sparse = thinned(job, judge, deep, supplies)
    thin = sparse[-1]
    is_deep = orders(thin.parts[0].features).max(initial=0) > 2
    if (is_deep or judge.is_clearly_worse(thin, judge.best)) and not judge.is_hopeless(thin):
        # A few strong effects in narrow contexts are hidden by the pairs that stand in for them.
        grown = _grown(job, judge, [shorter, trees])
        sparse += thinned(job, judge, grown, supplies)
    judge.favour(sparse)


def induce(job: Job) -> None:
    """Greedy feature induction (Della Pietra, Della Pietra & Lafferty 1997)."""
    _grow(job, supplies_of("induction", job.trainer))


def from_trees(job: Job) -> None:
    """Features from each column's decision tree (Lowd & Davis 2014)."""
    _grow(job, supplies_of("trees", job.trainer))


def from_regressions(job: Job) -> None:
    """The pairs that either column's L1 regression uses (Ravikumar, Wainwright & Lafferty 2010)."""
    trainer = job.trainer

    def joint_fits(values: Iterable[float]) -> Iterator[Fit]:
        for separate in regressions(trainer, values):
            # Both directions estimate a pair's weight, so their mean is a good start.
            found = separate.features
            halved = found.with_weights(found.weights / np.where(orders(found) == 1, 1, 2))
            features = distinct(
                FeatureArrays.joined([halved, trainer.pairs(trainer.rules.required)])
            )
            yield trainer.fit(
                features, Penalty(separate.penalty.l1, job.ridge, is_relaxed=True), CLOSE
            )

    if job.judge is None:
        next(joint_fits([job.l1]))
    else:
        job.judge.follow(joint_fits(falling(trainer, 3.0)))


def regressions(trainer: Trainer, values: Iterable[float]) -> Iterator[Fit]:
    """Every column's logistic regression on the others, at each value of l1 in turn."""
    fit, supplies = unfitted(trainer, separately=True), [growing.pairs(trainer)]
    for l1 in values:
        yield (fit := settled(trainer, fit, supplies, Penalty(l1)))


def from_blankets(job: Job) -> None:
    """Pairs within the Markov blankets that tests of independence find."""
    trainer, count = job.trainer, len(job.trainer.names)
    tester = Tester(
        trainer.dataset,
        trainer.names,
        "auto",
        threads=trainer.threads,
        reporter=trainer.reporter,
        memory_limit=trainer.memory_limit,
    )
    member = np.zeros((count, count), bool)
    for column, blanket in enumerate(
        tester.native.neighbourhoods(range(count), None, blanket_level(count), tester.resources())
    ):
        member[column, blanket] = True
    # Tests given a large blanket have little power, so by default one end's word is enough.
    for joined in [member & member.T, member | member.T][job.judge is None :]:
        edges = joined & trainer.rules.joinable & ~trainer.rules.required
        features = FeatureArrays.joined([trainer.start(), trainer.pairs(edges)])
        if job.judge is None:
            trainer.fit(features, Penalty(job.l1, job.ridge), CLOSE)
            continue
        for l2 in (10, 1, _LIGHT_RIDGE) if job.l2 is None else (job.l2,):
            fit = trainer.fit(features, Penalty(l2=l2), CLOSE)
            job.judge.consider(Part(fit.features, fit.penalty))


def _grow(job: Job, supplies: Sequence[Supply]) -> None:
    trainer = job.trainer
    if job.judge is None:
        penalties = [Penalty(l1, job.ridge) for l1 in falling(trainer, 0.8, job.l1)]
        (rough,) = collections.deque(path(trainer, unfitted(trainer), supplies, penalties), 1)
        settled(trainer, rough, supplies, rough.penalty)
        return
    grown = _grown(job, job.judge, supplies)
    job.judge.favour(thinned(job, job.judge, grown, supplies))


def _grown(job: Job, judge: Judge, supplies: Sequence[Supply]) -> Fit:
    trainer = job.trainer
    # Twice at each value, since a round adds only one condition to a feature.
    values = (Penalty(l1, job.ridge, 1.5 * l1) for l1 in falling(trainer, 1.5) for _ in range(2))
    fits = path(trainer, unfitted(trainer), supplies, values)
    return judge.follow(itertools.islice(fits, 1, None, 2))


def thinned(job: Job, judge: Judge, fit: Fit, supplies: Sequence[Supply]) -> list[Verdict]:
    """The penalty that predicts best lets in many false edges, to spare the true ones."""
    verdicts = []
    for sparse in thinnings(job.trainer, fit, supplies, job.ridge):
        verdicts.append(judge.consider(Part(sparse.features, sparse.penalty)))
        if judge.is_hopeless(verdicts[-1]):
            return verdicts
    # The richer model may owe its lead to shrinkage alone.
    shrunk = job.trainer.pruned(job.trainer.fit(sparse.features, fit.penalty, REFIT))
    return [judge.consider(Part(shrunk.features, shrunk.penalty)), *verdicts]


LEARNERS: dict[str, Callable[[Job], None]] = {
    "auto": combine,
    "induction": induce,
    "l1": from_regressions,
    "trees": from_trees,
    "blankets": from_blankets,
}
