"""One call's course: splitting rows, running a learner, refitting, and stopping early."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.errors import Interrupted, KnowledgeError, nothing_found_yet
from pgmkit.data import Dataset, Source
from pgmkit.data.encoding import Encoding
from pgmkit.data.table import Reals
from pgmkit.formats.contents import Learning, MarkovContents
from pgmkit.graph.knowledge import Knowledge
from pgmkit.inference.features import FeatureArrays
from pgmkit.learning import validation_rows
from pgmkit.learning.markov import training_data
from pgmkit.learning.markov.exact_fit import fit_exactly
from pgmkit.learning.markov.fits import EXACT, REFIT, Penalty, distinct, orders, renumbered
from pgmkit.learning.markov.learners import Job
from pgmkit.learning.markov.long_tables import run_learner
from pgmkit.learning.markov.selection import ModelSelector, Part, blended
from pgmkit.learning.markov.stochastic_fit import stochastic_fits
from pgmkit.learning.markov.stopping import Stopping
from pgmkit.learning.markov.trainer import Trainer
from pgmkit.learning.markov.training_data import EdgeRules
from pgmkit.models.markov.network import MarkovNetwork

OBJECTIVES = ("pseudo_likelihood", "likelihood")

# A feature of weight zero makes no edge, so a required one that the data ignores gets this.
_TOKEN_WEIGHT = 1e-12


class Training:
    """Holds the checked options that learning and fitting share. It serves one call."""

    def __init__(self, objective: str, context: Context) -> None:
        self.context = context
        self._wanted, self._objective = objective, "pseudo_likelihood"
        self._stopping = Stopping()

    def learn(
        self,
        dataset: Dataset,
        method: str,
        validation: Source | None,
        knowledge: Knowledge | None,
        l1: float | None,
        l2: float | None,
    ) -> MarkovNetwork:
        # Numbered by name, so that the order of the columns plays no part.
        names, encoding = sorted(dataset.names), Encoding.of(dataset, dataset.names, grouped=False)
        with nothing_found_yet():
            training_data.require_learnable(dataset)
            validation_rows.require_complete_rows(dataset)
            rules = training_data.edge_rules(knowledge, names)
            _require_possible(rules, dataset, names)
            rows, held = dataset, None
            if validation is not None:
                held = validation_rows.encoded_like(validation, dataset.states, encoding)
                validation_rows.require_complete_rows(held, "Validation")
            elif l1 is None:
                rows, held = validation_rows.held_out(dataset, self.context.seed)
            trainer = Trainer(rows, names, rules, self.context)
            selector = None if held is None else ModelSelector(trainer, held)
        # With too few rows to hold any out, l1 is the largest gradient that chance would give.
        unusual_states = max(sum(trainer.sizes) - len(names), 2)
        fixed = math.sqrt(trainer.total * math.log(unusual_states)) if l1 is None else l1
        chooser = selector if l1 is None else None
        with self._stopping.until_stopped():
            run_learner(method, Job(trainer, chooser, fixed, l2), self.context.seed)
        parts = (Part(*trainer.latest),) if chooser is None else chooser.best.parts
        score = None
        if rows is not dataset and self._stopping.reason == "converged":
            with self._stopping.until_stopped():
                trainer = trainer.on_rows(dataset)
                parts = tuple(_refitted(trainer, part) for part in parts)
        features, penalty = distinct(blended(parts)), parts[-1].penalty
        features = _in_use(trainer, features)
        if self._wanted != "pseudo_likelihood" and self._stopping.reason == "converged":
            penalties = trainer.penalties(features, penalty)
            features = self._fit_exactly(dataset, names, features, *penalties)
            features = _in_use(trainer, self._fit_stochastically(trainer, features, penalty))
        is_idle = (features.weights == 0) & trainer.is_spared(features) & (orders(features) > 1)
        features = features.with_weights(np.where(is_idle, _TOKEN_WEIGHT, features.weights))
        if selector is not None:
            score = (
                selector.assess(Part(features, penalty)) if rows is dataset else selector.best
            ).score
        learning = Learning(method=method, l1=penalty.l1, l2=penalty.l2, validation_score=score)
        places = np.array(sorted(range(len(names)), key=dataset.names.__getitem__))
        return self._result(dataset, renumbered(features, places), encoding, learning)

    def fit(
        self, features: FeatureArrays, dataset: Dataset, encoding: Encoding, l1: float, l2: float
    ) -> MarkovNetwork:
        penalty, names = Penalty(l1, l2), dataset.names
        if self._wanted == "likelihood":
            features = self._fit_exactly(dataset, names, features, *penalty.on(features))
        if self._is_pending:
            is_dense = self._wanted == "likelihood"
            job = "Fitting features so densely connected" if is_dense else "Pseudo-likelihood"
            with nothing_found_yet():
                validation_rows.require_complete_rows(dataset, job)
                trainer = Trainer(
                    dataset, names, training_data.edge_rules(None, names), self.context
                )
            trainer.latest = features, penalty
            with self._stopping.until_stopped():
                trainer.fit(features, penalty, EXACT)
            features = trainer.latest[0]
            if is_dense:
                features = self._fit_stochastically(trainer, features, penalty)
        return self._result(dataset, features, encoding, Learning(method="given", l1=l1, l2=l2))

    @property
    def _is_pending(self) -> bool:
        """Whether the weights have yet to be fitted by likelihood, and there is time."""
        return self._objective != "likelihood" and self._stopping.reason == "converged"

    def _fit_stochastically(
        self, trainer: Trainer, features: FeatureArrays, penalty: Penalty
    ) -> FeatureArrays:
        """Unless that is needless. If it is stopped, the weights are those of its last round."""
        if not self._is_pending:
            return features
        is_free = (features.weights != 0) | trainer.is_spared(features)
        weights = features.weights.copy()
        with self._stopping.until_stopped():
            for found in stochastic_fits(trainer, features.take(is_free), penalty):
                weights[is_free], self._objective = found, "likelihood"
        return features.with_weights(weights)

    def _fit_exactly(
        self, dataset: Dataset, names: Sequence[str], features: FeatureArrays, l1: Reals, l2: Reals
    ) -> FeatureArrays:
        """If it is stopped, or they are too dense, the features keep their weights."""
        with self._stopping.until_stopped():
            weights = fit_exactly(
                [len(dataset.states[name]) for name in names],
                features,
                [dataset.codes(name) for name in names],
                dataset.weights,
                l1=l1,
                l2=l2,
                context=self.context,
                only_if_quick=self._wanted == "auto",
            )
            if weights is not None:
                features, self._objective = features.with_weights(weights), "likelihood"
        return features

    def _result(
        self, dataset: Dataset, features: FeatureArrays, encoding: Encoding, learning: Learning
    ) -> MarkovNetwork:
        states = {name: dataset.states[name] for name in dataset.names}
        learning = replace(learning, objective=self._objective, stopped=self._stopping.reason)
        network = MarkovNetwork._of(MarkovContents(states, features, encoding, learning))
        if self._stopping.reason == "interrupted":
            raise Interrupted(network)
        return network


def _in_use(trainer: Trainer, features: FeatureArrays) -> FeatureArrays:
    return features.take((features.weights != 0) | trainer.is_spared(features))


def _refitted(trainer: Trainer, part: Part) -> Part:
    return part._replace(features=trainer.fit(part.features, part.penalty, REFIT).features)


def _require_possible(rules: EdgeRules, dataset: Dataset, names: Sequence[str]) -> None:
    for name, partners in zip(names, rules.required, strict=True):
        if partners.any() and len(dataset.states[name]) == 1:
            raise KnowledgeError(
                f"{name!r} has only one state, so it cannot have the edge that is required. Drop "
                "the requirement, or declare its other states with Dataset(states=...)."
            )
