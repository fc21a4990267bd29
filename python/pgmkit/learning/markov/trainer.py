"""Training rows in native form, and the steps from which the structure learners are made."""

import copy
from collections.abc import Sequence

import numpy as np

from pgmkit._core import markov_learning as core
from pgmkit.base.context import Context
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import require_memory
from pgmkit.data import Dataset
from pgmkit.data.table import Codes, Reals
from pgmkit.independence.tester import Flags, Nodes
from pgmkit.inference.features import FeatureArrays, Indices
from pgmkit.learning.markov.fits import (
    FAINT_RIDGE,
    JOINT,
    MAX_CONDITIONS,
    Fit,
    Penalty,
    Precision,
    orders,
)
from pgmkit.learning.markov.training_data import EdgeRules, arranged
from pgmkit.models.markov.pseudo_likelihood import literals

# Past this the rows' lists of features are made anew in each pass, which gives the same results.
_MAX_BYTES_OF_LISTS = 2**31
# A smaller gain may be no more than what the last fit left undone.
_MIN_SHARE_OF_LOSS = 4e-8


class Trainer:
    """Weighted rows, with their columns numbered as in `names`.

    A call that passes the context's time limit raises `OutOfTime`.
    """

    def __init__(
        self,
        dataset: Dataset,
        names: Sequence[str],
        rules: EdgeRules,
        context: Context,
    ) -> None:
        self.dataset = dataset = arranged(dataset)
        self.names, self._given_rules = names, rules
        self.context = context
        self.sizes = [len(dataset.states[name]) for name in names]
        # The probabilities of a few fits, and each thread's block of logits.
        needed = (sum(self.sizes) - len(names) + 8) * (20 * len(dataset) + 8192 * context.threads)
        job = f"Learning from {len(dataset):,} distinct rows with {sum(self.sizes):,} states in all"
        require_memory(
            needed, context.memory_limit, job=job, advice="Use fewer rows, columns or states"
        )
        self._list_bytes = min((context.max_bytes - needed) / 2, _MAX_BYTES_OF_LISTS)
        self._codes = [dataset.codes(name) for name in names]
        self.row_weights = dataset._row_weights
        self.total = float(self.row_weights.sum())
        self.score: float | None = None
        """For the progress report."""
        self._native = core.Sample(
            self._codes, self.sizes, self.row_weights, chosen_kernels(), context.untimed()
        )
        self._counts = self._native.counts()
        self.shares = self._counts / self.total
        """Of the rows that are in each state of each column."""
        firsts = np.cumsum([0, *self.sizes[:-1]])
        self.variables = np.repeat(np.arange(len(names), dtype=np.int32), self.sizes)
        """Each of those states' column."""
        self._states = np.concatenate([np.arange(size, dtype=np.int32) for size in self.sizes])
        self._references = np.lexsort((-self._counts, self.variables))[firsts]
        # A condition that every row meets would only let a feature pass for a deeper one.
        varies = np.bincount(self.variables, self._counts > 0) > 1
        self.rules = rules._replace(joinable=rules.joinable & varies & varies[:, None])
        self.latest = self.start(), Penalty()
        """Where the last joint fit ended, even if it was cut short."""

    def on_rows(self, dataset: Dataset) -> "Trainer":
        """The same columns, rules and limits."""
        return Trainer(dataset, self.names, self._given_rules, self.context)

    def within(self, joined: Flags) -> "Trainer":
        """The same rows, with no edges but the required ones and these."""
        other, rules = copy.copy(self), self.rules
        other.rules = rules._replace(joinable=rules.joinable & (joined | rules.required))
        other.latest = other.start(), Penalty()
        return other

    def drawn_rows(self, count: int, random: np.random.Generator) -> list[Codes]:
        """The columns of rows that are drawn by weight, with replacement."""
        rows = random.choice(len(self.dataset), count, p=self.row_weights / self.total)
        return [codes[rows] for codes in self._codes]

    def means(self, features: FeatureArrays) -> Reals:
        """The share of the rows that meet each feature."""
        compiled = features.compile(self.sizes)
        return compiled.feature_totals(self._codes, self.row_weights / self.total, self.context)

    def intercepts(self) -> FeatureArrays:
        """The model of independent columns: a feature for each state but the most frequent."""
        rarer = self._rarer_states()
        smoothed = self._counts + FAINT_RIDGE
        odds = smoothed[rarer] / smoothed[self._references[self.variables[rarer]]]
        return self._of_states(rarer[:, None]).with_weights(np.log(odds))

    def seeds(self) -> FeatureArrays:
        """The single states from which pairs grow. Of two states, one is enough."""
        has_many = np.array(self.sizes)[self.variables[self._references]] > 2
        return self._of_states(
            np.union1d(self._rarer_states(), self._references[has_many])[:, None]
        )

    def pairs(self, joined: Flags) -> FeatureArrays:
        """Enough features to give each joined pair of columns any interaction."""
        rarer = self._rarer_states()
        owners = self.variables[rarer]
        return self._of_states(rarer[np.argwhere(np.triu(joined, 1)[np.ix_(owners, owners)])])

    def start(self) -> FeatureArrays:
        """The simplest model that has the required edges."""
        return FeatureArrays.joined([self.intercepts(), self.pairs(self.rules.required)])

    def is_spared(self, features: FeatureArrays) -> Flags:
        """Marks the features of one column or of a required edge, which no penalty removes."""
        ends = features.variables[features.starts[:-1]], features.variables[features.starts[1:] - 1]
        sizes = orders(features)
        spared: Flags = (sizes == 1) | ((sizes == 2) & self.rules.required[ends])
        return spared

    def penalties(self, features: FeatureArrays, penalty: Penalty) -> tuple[Reals, Reals]:
        l1, l2 = penalty.on(features)
        return np.where(self.is_spared(features), 0.0, l1), l2

    def fit(
        self,
        features: FeatureArrays,
        penalty: Penalty,
        precision: Precision,
        targets: Nodes = JOINT,
    ) -> Fit:
        """Start from the features' weights. The result keeps those that end at zero."""
        weights = features.weights.copy()
        probabilities = np.empty(self._native.probability_count(), np.float32)
        l1, l2 = self.penalties(features, penalty)
        try:
            loss, gradient, hessian_diagonal = self._native.fit(
                literals(features), targets, l1, l2, *precision, weights, probabilities,
                self._native_context(),
            )  # fmt: skip
        finally:
            features = features.with_weights(weights)
            if len(targets) == 0:
                self.latest = features, penalty
        return Fit(features, penalty, targets, loss, gradient, hessian_diagonal, probabilities)

    def pruned(self, fit: Fit) -> Fit:
        return fit.take((fit.features.weights != 0) | self.is_spared(fit.features))

    def widened(
        self,
        fit: Fit,
        offered: FeatureArrays,
        penalty: Penalty,
        *,
        most: int,
        extensions: int | None = None,
    ) -> Fit:
        """Add the new features that would gain most under the penalty, with weights of zero.

        They are among those offered; or, with `extensions`, up to that many for each offered one
        have a further condition.
        """
        if len(offered) == 0:
            return fit
        min_gain = max(penalty.min_gain, _MIN_SHARE_OF_LOSS * fit.loss)
        found, targets = self._native.rank(
            literals(offered), extensions, literals(fit.features), fit.targets,
            fit.probabilities, self.rules.joinable, *penalty.by_order(), min_gain,
            int(min(most, penalty.max_new)), self._native_context(),
        )  # fmt: skip
        return fit.plus(FeatureArrays(*found, np.zeros(len(found[0]) - 1)), targets)

    def tree_features(self, split_penalty: float) -> FeatureArrays:
        found = self._native.tree_features(
            self._codes, self.sizes, self.row_weights, self.rules.joinable, split_penalty,
            MAX_CONDITIONS, self._native_context(),
        )  # fmt: skip
        return FeatureArrays(*found, np.zeros(len(found[0]) - 1))

    def _rarer_states(self) -> Indices:
        return np.delete(np.arange(len(self._counts)), self._references)

    def _of_states(self, numbers: Indices) -> FeatureArrays:
        """A feature of weight zero for each row, along which the states' numbers rise."""
        count, width = numbers.shape
        starts, flat = np.arange(count + 1) * width, numbers.ravel()
        return FeatureArrays(starts, self.variables[flat], self._states[flat], np.zeros(count))

    def _native_context(self) -> Context:
        def report(_: object = None) -> None:
            self.context.report(self.score)

        report()
        context = self.context.part(self.context.seconds_left, report)
        context.max_bytes = self._list_bytes
        return context
