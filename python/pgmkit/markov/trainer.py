"""Training rows in native form, and the steps from which the structure learners are made."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import markov as core
from pgmkit._core.listing import Refusal, Resources
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.independence.tester import Flags, Nodes
from pgmkit.inference.features import FeatureArrays, Indices
from pgmkit.kernels import chosen_kernels
from pgmkit.markov.pseudo_likelihood import literals
from pgmkit.memory import memory_ceiling, require_memory
from pgmkit.progress import Reporter

JOINT: Nodes = np.empty(0, np.uint32)
"""In place of targets, when each feature bears on all its variables."""

# Keeps weights finite where a state never occurs or one column copies another.
FAINT_RIDGE = 0.01

_NO_PROBABILITIES = np.empty(0, np.float32)
_ADVICE = "Use fewer rows, columns or states"


@dataclass(frozen=True)
class Penalty:
    """l1 * |w| + l2 / 2 * w**2 for each weight w of a feature on several variables."""

    l1: float
    l2: float
    deep: float = 1.0
    """What multiplies l1 for features on three or more."""
    deep2: float = 1.0

    def by_order(self) -> tuple[list[float], list[float]]:
        """Both, by the number of a feature's variables. The last entries serve any more."""
        l2 = max(self.l2, FAINT_RIDGE)
        return [0, 0, self.l1, self.l1 * self.deep], [FAINT_RIDGE, FAINT_RIDGE, l2, l2 * self.deep2]


@dataclass(frozen=True, eq=False)
class Fit:
    """Features with weights that were fitted under a penalty."""

    features: FeatureArrays
    penalty: Penalty
    curvatures: Reals
    """Minus the second derivative of the pseudo-log-likelihood by each weight."""
    targets: Nodes
    """In separate regressions, the one variable that each feature predicts."""
    probabilities: NDArray[np.float32]
    """Of each state in each training row, given the rest of the row."""

    def take(self, chosen: Flags) -> "Fit":
        targets = self.targets[chosen] if len(self.targets) else JOINT
        features, curvatures = self.features.take(chosen), self.curvatures[chosen]
        return replace(self, features=features, curvatures=curvatures, targets=targets)


def orders(features: FeatureArrays) -> Indices:
    """The number of each feature's variables."""
    opens_condition = np.diff(features.variables, prepend=-1) != 0
    opens_condition[features.starts[:-1]] = True
    return np.bincount(features.owners[opens_condition], minlength=len(features))


def single_states(variables: NDArray[np.integer], states: NDArray[np.integer]) -> FeatureArrays:
    """A feature of weight zero for each row of two matrices; the variables rise along a row."""
    count, width = variables.shape
    starts = np.arange(count + 1) * width
    return FeatureArrays(starts, variables.ravel(), states.ravel(), np.zeros(count))


class Trainer:
    """Weighted rows, with their columns numbered as in `names`.

    A call that passes the reporter's time limit raises `OutOfTime`.

    Args:
        joinable: Whether each pair of columns may share a feature.
        required: Whether it must.
    """

    def __init__(
        self,
        dataset: Dataset,
        names: Sequence[str],
        joinable: Flags,
        required: Flags,
        *,
        threads: int,
        reporter: Reporter,
        memory_limit: float | None,
    ) -> None:
        self.dataset, self.names, self.joinable, self.required = dataset, names, joinable, required
        self.threads, self.reporter, self.memory_limit = threads, reporter, memory_limit
        self.sizes = [len(dataset.states[name]) for name in names]
        # Three fits' probabilities, and each thread's block of logits.
        self._fixed_bytes = sum(self.sizes) * (12 * len(dataset) + 8192 * threads)
        self._require(0)
        self._codes = [dataset.codes(name) for name in names]
        self._weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        self.total = float(self._weights.sum())
        self.score: float | None = None
        """For the progress report."""
        self.latest: FeatureArrays | None = None
        """The features of the last joint fit, even if that was cut short."""
        with self._resources(None) as resources:
            self._native = core.Sample(
                self._codes, self.sizes, self._weights, chosen_kernels(), resources
            )
        self._counts = self._native.counts()
        self._firsts = np.cumsum([0, *self.sizes[:-1]])
        self._variables = np.repeat(np.arange(len(names)), self.sizes)
        self._states = np.arange(len(self._counts)) - self._firsts[self._variables]
        self._references = np.lexsort((-self._counts, self._variables))[self._firsts]

    def intercepts(self) -> FeatureArrays:
        """The model of independent columns: a feature for each state but the most frequent."""
        rarer = self._rarer_states()
        smoothed = self._counts + FAINT_RIDGE
        odds = smoothed[rarer] / smoothed[self._references[self._variables[rarer]]]
        return self._of_states(rarer[:, None]).with_weights(np.log(odds))

    def seeds(self) -> FeatureArrays:
        """The single states from which pairs grow. Of two states, one is enough."""
        has_many = np.array(self.sizes)[self._variables[self._references]] > 2
        return self._of_states(
            np.union1d(self._rarer_states(), self._references[has_many])[:, None]
        )

    def pairs(self, joined: Flags) -> FeatureArrays:
        """Enough features to give each joined pair of columns any interaction."""
        rarer = self._rarer_states()
        owners = self._variables[rarer]
        return self._of_states(rarer[np.argwhere(np.triu(joined, 1)[np.ix_(owners, owners)])])

    def is_spared(self, features: FeatureArrays) -> Flags:
        """Marks the features of one column or of a required edge, which no penalty removes."""
        ends = features.variables[features.starts[:-1]], features.variables[features.starts[1:] - 1]
        sizes = orders(features)
        spared: Flags = (sizes == 1) | ((sizes == 2) & self.required[ends])
        return spared

    def penalties(self, features: FeatureArrays, penalty: Penalty) -> tuple[Reals, Reals]:
        l1, l2 = (np.take(each, orders(features), mode="clip") for each in penalty.by_order())
        return np.where(self.is_spared(features), 0.0, l1), l2

    def fit(
        self,
        features: FeatureArrays,
        penalty: Penalty,
        *,
        tolerance: float,
        passes: int,
        targets: Nodes = JOINT,
    ) -> Fit:
        """Start from the features' weights, and keep those that end at zero too."""
        weights = features.weights.copy()
        probabilities = np.empty(self._native.probability_count(), np.float32)
        l1, l2 = self.penalties(features, penalty)
        try:
            with self._resources(self.reporter.seconds_left) as resources:
                self.loss, _, curvatures, self.passes, _ = self._native.fit(
                    literals(features), targets, l1, l2, tolerance, passes, weights,
                    probabilities, resources,
                )  # fmt: skip
        finally:
            features = features.with_weights(weights)
            self.latest = self.latest if len(targets) else features
        return Fit(features, penalty, curvatures, targets, probabilities)

    def pruned(self, fit: Fit) -> Fit:
        return fit.take((fit.features.weights != 0) | self.is_spared(fit.features))

    def promising(
        self,
        fit: Fit,
        offered: FeatureArrays,
        penalty: Penalty,
        *,
        most: int,
        extensions: int | None = None,
        least_gain: float = 0.0,
    ) -> tuple[FeatureArrays, Nodes, Reals]:
        """The new features that would gain most under the penalty, with their targets and gains.

        They are among those offered; or, with `extensions`, up to that many for each offered one
        have a further condition.
        """
        with self._resources(self.reporter.seconds_left) as resources:
            found, targets, gains = self._native.rank(
                literals(offered), extensions, literals(fit.features), fit.targets,
                fit.probabilities, self.joinable, *penalty.by_order(), least_gain, most, resources,
            )  # fmt: skip
        return FeatureArrays(*found, np.zeros(len(gains))), targets, gains

    def tree_features(self, split_penalty: float, most_conditions: int) -> FeatureArrays:
        with self._resources(self.reporter.seconds_left) as resources:
            found = self._native.tree_features(
                self._codes, self.sizes, self._weights, self.joinable, split_penalty,
                most_conditions, resources,
            )  # fmt: skip
        return FeatureArrays(*found, np.zeros(len(found[0]) - 1))

    def _rarer_states(self) -> Indices:
        return np.delete(np.arange(len(self._counts)), self._references)

    def _of_states(self, numbers: Indices) -> FeatureArrays:
        return single_states(self._variables[numbers], self._states[numbers])

    def _require(self, more_bytes: int) -> None:
        job = f"Learning from {len(self.dataset):,} rows of {sum(self.sizes):,} states in all"
        require_memory(self._fixed_bytes + more_bytes, self.memory_limit, job=job, advice=_ADVICE)

    @contextlib.contextmanager
    def _resources(self, seconds: float | None) -> Iterator[Resources]:
        room = memory_ceiling(self.memory_limit) - self._fixed_bytes
        self.reporter(self.score, None)
        try:
            yield Resources(
                self.threads, seconds, 0, room, lambda *_: self.reporter(self.score, None)
            )
        except Refusal as refusal:
            self._require(int(refusal.args[0]) + 1)
            raise
