"""The structure learners. With a selector they offer it their fits; without, they make just one."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgmkit.independence.tester import Flags, Tester, blanket_level
from pgmkit.inference.features import FeatureArrays
from pgmkit.learning.markov import growing
from pgmkit.learning.markov.fits import CLOSE, REFIT, Fit, Penalty, distinct, orders
from pgmkit.learning.markov.growing import CandidateGenerator, falling, path, settled, unfitted
from pgmkit.learning.markov.moral_graph import moral_edges
from pgmkit.learning.markov.selection import Assessment, ModelSelector, Part
from pgmkit.learning.markov.sparsification import sparsifications
from pgmkit.learning.markov.trainer import Trainer

# These were tuned on the validation rows of eight public sets.
_LIGHT_RIDGE = 0.1  # the default l2, which leaves the shrinking to l1
_LARGE_WEIGHT = 0.6  # at which a dense model's ridge is halved, to spare strong effects
_RIDGE_PER_L1 = 5  # a dense model's l2, over the lasso's best l1
# Each path's first l1, over the root of the rows. A higher one spends fits on nearly empty models,
# and a lower one may start past the best.
_LASSO_START, _DEEP_START, _GROWTH_START, _REGRESSION_START = 0.8, 0.6, 1.5, 3.0

# These are rules of thumb. Each value in a grid costs a fit.
_DENSE_L1_SHARES = (0.6, 0.35, 0.2)  # of the lasso's best l1
_BLANKET_RIDGES = (10, 1, _LIGHT_RIDGE)
_DEEP_PER_L1 = 1.5  # deep features are picked from more candidates than pairs, so they pay more
# In standard errors. A model on the moral graph that leads by this much ends the search.
_DECISIVE_ERRORS = 4

GROWERS = {
    "auto": (growing.pairs, growing.shortenings, growing.extensions, growing.tree_paths),
    "induction": (growing.shortenings, growing.extensions, growing.pairs),
    "trees": (growing.shortenings, growing.tree_paths),
}
"""The methods that grow deep features, and where they get them."""


def generators_of(method: str, trainer: Trainer) -> list[CandidateGenerator]:
    return [make(trainer) for make in GROWERS[method]]


@dataclass(frozen=True)
class Job:
    trainer: Trainer
    selector: ModelSelector | None
    l1: float
    """Used only without a selector."""
    l2: float | None

    @property
    def ridge(self) -> float:
        return _LIGHT_RIDGE if self.l2 is None else self.l2


def combine(job: Job) -> None:
    """Pairs first; then deeper features, from trees and by induction, under their own penalty."""
    trainer, selector = job.trainer, job.selector
    generators = pairs, shorter, longer, trees = generators_of("auto", trainer)
    if selector is None:
        return _grow(job, generators)
    lassos = (Penalty(l1, job.ridge) for l1 in falling(trainer, _LASSO_START))
    lasso = pairwise = selector.follow(path(trainer, unfitted(trainer), [pairs], lassos))
    if job.l2 is None:
        # Many weak effects are better shrunk than selected.
        l1, score = lasso.penalty.l1, selector.best.score
        ridges = (
            Penalty(l1 * share, _RIDGE_PER_L1 * l1, large=_LARGE_WEIGHT)
            for share in _DENSE_L1_SHARES
        )
        dense = selector.follow(path(trainer, lasso, [pairs], ridges))
        pairwise = dense if selector.best.score > score else lasso
    deeper = (replace(pairwise.penalty, deep_l1=l1) for l1 in falling(trainer, _DEEP_START))
    deep = selector.follow(path(trainer, pairwise, [shorter, longer, trees], deeper), pairwise)
    sparse = sparsified(job, selector, deep, generators)
    sparsest = sparse[-1]
    is_deep = orders(sparsest.parts[0].features).max(initial=0) > 2
    moral_graph = functools.cache(lambda: moral_edges(trainer))
    on_moral_graph = functools.cache(lambda: _grown_within(job, selector, moral_graph()))

    def is_moral_graph_simpler() -> bool:
        return bool(moral_graph().sum() / 2 < selector.edge_count(selector.best))

    if (is_deep or selector.is_clearly_worse(sparsest, selector.best)) and not selector.is_hopeless(
        sparsest
    ):
        if is_moral_graph_simpler() and selector.is_clearly_worse(
            selector.best, on_moral_graph(), errors=_DECISIVE_ERRORS
        ):
            return selector.favour([on_moral_graph()])
        # A few strong effects in narrow contexts are hidden by the pairs that stand in for them.
        grown = _grown(job, selector, [shorter, trees])
        sparse += sparsified(job, selector, grown, generators)
    selector.favour(sparse)
    if not selector.is_hopeless(sparse[-1]) and is_moral_graph_simpler():
        if selector.has_favoured:  # the allowance for fewer edges is made only once
            selector.consider(*on_moral_graph().parts)
        else:
            selector.favour([on_moral_graph()])


def _grown_within(job: Job, selector: ModelSelector, joined: Flags) -> Assessment:
    """The best model whose features are grown again, on only these edges."""
    trainer = job.trainer.within(joined)
    own = ModelSelector(trainer, selector.validation)
    _grown(replace(job, trainer=trainer), own, generators_of("auto", trainer))
    return own.best


def induce(job: Job) -> None:
    """Greedy feature induction (Della Pietra, Della Pietra & Lafferty 1997)."""
    _grow(job, generators_of("induction", job.trainer))


def from_trees(job: Job) -> None:
    """Features from each column's decision tree (Lowd & Davis 2014)."""
    _grow(job, generators_of("trees", job.trainer))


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

    if job.selector is None:
        next(joint_fits([job.l1]))
    else:
        job.selector.follow(joint_fits(falling(trainer, _REGRESSION_START)))


def regressions(trainer: Trainer, values: Iterable[float]) -> Iterator[Fit]:
    """Every column's logistic regression on the others, at each value of l1 in turn."""
    fit, generators = unfitted(trainer, separately=True), [growing.pairs(trainer)]
    for l1 in values:
        yield (fit := settled(trainer, fit, generators, Penalty(l1)))


def from_blankets(job: Job) -> None:
    """Pairs within the Markov blankets that tests of independence find."""
    trainer, count = job.trainer, len(job.trainer.names)
    tester = Tester(trainer.dataset, trainer.names, "auto", trainer.context)
    member = np.zeros((count, count), bool)
    for column, blanket in enumerate(
        tester.native.neighbourhoods(range(count), None, blanket_level(count), tester.context)
    ):
        member[column, blanket] = True
    # Tests given a large blanket have little power, so by default one end's word is enough.
    for joined in [member & member.T, member | member.T][job.selector is None :]:
        edges = joined & trainer.rules.joinable & ~trainer.rules.required
        features = FeatureArrays.joined([trainer.start(), trainer.pairs(edges)])
        if job.selector is None:
            trainer.fit(features, Penalty(job.l1, job.ridge), CLOSE)
            continue
        for l2 in _BLANKET_RIDGES if job.l2 is None else (job.l2,):
            fit = trainer.fit(features, Penalty(l2=l2), CLOSE)
            job.selector.consider(Part(fit.features, fit.penalty))


def _grow(job: Job, generators: Sequence[CandidateGenerator]) -> None:
    trainer = job.trainer
    if job.selector is None:
        penalties = [Penalty(l1, job.ridge) for l1 in falling(trainer, _LASSO_START, job.l1)]
        (rough,) = collections.deque(path(trainer, unfitted(trainer), generators, penalties), 1)
        settled(trainer, rough, generators, rough.penalty)
        return
    grown = _grown(job, job.selector, generators)
    job.selector.favour(sparsified(job, job.selector, grown, generators))


def _grown(job: Job, selector: ModelSelector, generators: Sequence[CandidateGenerator]) -> Fit:
    trainer = job.trainer
    # Twice at each value, since a round adds only one condition to a feature.
    values = (
        Penalty(l1, job.ridge, _DEEP_PER_L1 * l1)
        for l1 in falling(trainer, _GROWTH_START)
        for _ in range(2)
    )
    fits = path(trainer, unfitted(trainer), generators, values)
    return selector.follow(itertools.islice(fits, 1, None, 2))


def sparsified(
    job: Job, selector: ModelSelector, fit: Fit, generators: Sequence[CandidateGenerator]
) -> list[Assessment]:
    """The penalty that predicts best lets in many false edges, to spare the true ones."""
    assessments = []
    for sparse in sparsifications(job.trainer, fit, generators, job.ridge):
        assessments.append(selector.consider(Part(sparse.features, sparse.penalty)))
        if selector.is_hopeless(assessments[-1]):
            return assessments
    # The richer model may owe its lead to shrinkage alone.
    shrunk = job.trainer.pruned(job.trainer.fit(sparse.features, fit.penalty, REFIT))
    return [selector.consider(Part(shrunk.features, shrunk.penalty)), *assessments]


LEARNERS: dict[str, Callable[[Job], None]] = {
    "auto": combine,
    "induction": induce,
    "l1": from_regressions,
    "trees": from_trees,
    "blankets": from_blankets,
}
