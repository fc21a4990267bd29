"""Learning a Gaussian Markov network by the graphical lasso (Friedman, Hastie & Tibshirani 2008).

The lasso's best predictor keeps many false edges. So each of its graphs is also pruned and fitted
again without the penalty, and that fit wins unless the validation rows clearly prefer the other.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.errors import DataError, Interrupted
from pgmkit.base.memory import require_memory
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.dataset import require_complete
from pgmkit.data.table import Reals
from pgmkit.formats.contents import GaussianContents, Learning
from pgmkit.graph import Arc
from pgmkit.learning.markov.precision import lasso_precision, precision_on_graph
from pgmkit.models.markov.gaussian import GaussianMarkovNetwork

Support = NDArray[np.bool_]

# The path has at most so many penalties, each this share of the last, and ends after so many
# without a gain. A finer or longer one takes more fits. Rules of thumb.
_PENALTIES, _STEP, _PATIENCE = 16, 0.6, 2
# The customary fifth of the rows chooses the penalty, and five rows are the fewest that have one.
_HELD_OUT, _MIN_ROWS = 0.2, 5
# The simplest kind of fit within so many standard errors of the best is chosen. More would favour
# sparse graphs over held-out likelihood. A rule of thumb.
_STANDARD_ERRORS = 3
_MIN_FIRST_ALPHA = 1e-3  # keeps the path's penalties positive if no columns are correlated
_RIDGE = 1e-3  # on correlations that are nearly singular, as with copied columns or few rows
_MATRICES, _COPIES_OF_ROWS = 32, 5  # held at once: work space, and the fits that are kept
_STRICT, _LENIENT, _SHRUNK = range(3)  # the kinds of estimate, from the sparsest


class _Rows(NamedTuple):
    values: Reals
    weights: Reals

    @classmethod
    def of(cls, data: Dataset, names: tuple[str, ...]) -> "_Rows":
        advice = "Leave out those rows, or fill them with pgmkit.learn(data).impute(data)."
        require_complete(data, names, "The graphical lasso", advice)
        weights = np.ones(len(data)) if data.weights is None else data.weights
        return cls(np.column_stack([data.values(name) for name in names]), weights)

    def take(self, chosen: Support) -> "_Rows":
        return _Rows(self.values[chosen], self.weights[chosen])


class _Choice(NamedTuple):
    alpha: float  # the penalty on each entry, for the mean over rows of twice the log-likelihood
    kind: int
    precision: Reals  # of the standardised columns


class _Problem:
    def __init__(self, rows: _Rows, forbidden: Support, required: Support) -> None:
        self.count, self._forbidden, self._required = rows.weights.sum(), forbidden, required
        self.mean = rows.weights @ rows.values / self.count
        centred = rows.values - self.mean
        covariance = (centred.T * rows.weights) @ centred / self.count
        is_constant = np.ptp(rows.values[rows.weights > 0], axis=0) == 0
        self.scales = np.where(is_constant, 1, np.sqrt(covariance.diagonal()))
        self.correlation = covariance / np.outer(self.scales, self.scales)
        self.correlation[is_constant] = self.correlation[:, is_constant] = 0
        self.is_constant = is_constant
        np.fill_diagonal(self.correlation, 1)
        if np.linalg.eigvalsh(self.correlation)[0] < _RIDGE**2:
            self.correlation += _RIDGE * np.eye(len(self.mean))
        self.largest_alpha = max(np.abs(np.triu(self.correlation, 1)).max(), _MIN_FIRST_ALPHA)
        self._fits: dict[bytes, Reals] = {}
        self._has_knowledge = bool(forbidden.any() or required.any())

    def choices(self, alpha: float, context: Context) -> Iterator[_Choice]:
        """The refitted ones, and then the lasso's own, unless that could ignore the knowledge."""
        lasso = lasso_precision(self.correlation, alpha, context)
        support = ((lasso != 0) | self._required) & ~self._forbidden
        precision = self._on_graph(support, context)
        partials = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
        # An edge must pay its way under an extended BIC (Foygel & Drton 2010), or the plain one.
        for kind, factor in (_STRICT, len(support)), (_LENIENT, 1):
            pays = self.count * partials**2 > math.log(max(self.count, 1) * factor)
            yield _Choice(alpha, kind, self._on_graph(support & (pays | self._required), context))
        if not self._has_knowledge:
            yield _Choice(alpha, _SHRUNK, lasso)

    def simplest(self, context: Context) -> _Choice:
        """Only the required edges, for a call that has no time for more."""
        return _Choice(
            self.largest_alpha, _STRICT, self._on_graph(self._required, context.untimed())
        )

    def log_likelihoods(self, precision: Reals, rows: _Rows) -> Reals:
        standard = (rows.values - self.mean) / self.scales
        distances = np.einsum("ij,ij->i", standard @ precision, standard)
        constant = np.linalg.slogdet(precision / (2 * math.pi))[1] - 2 * np.log(self.scales).sum()
        logs: Reals = (constant - distances) / 2
        return logs

    def _on_graph(self, support: Support, context: Context) -> Reals:
        """Most penalties are pruned to the same graph, which is fitted once."""
        if (key := np.packbits(support).tobytes()) not in self._fits:
            self._fits[key] = precision_on_graph(self.correlation, support, context)
        return self._fits[key]


def learn_gaussian(
    data: Dataset,
    *,
    validation: Dataset | None,
    l1: float | None,
    forbidden: Collection[Arc],
    required: Collection[Arc],
    context: Context,
) -> GaussianMarkovNetwork:
    """`l1` is on each edge's entry of the standardised precision, against the total over rows."""
    names = data.names
    rows = _Rows.of(data, names)
    knowledge = _marked(forbidden, names), _marked(required, names)
    whole = _Problem(rows, *knowledge)
    if constant := [name for name, flag in zip(names, whole.is_constant, strict=True) if flag]:
        warn([f"These columns are constant, so each is isolated, with sd 1: {listing(constant)}."])
    score, stopped = None, "converged"
    if l1 is not None:
        best, stopped = _refitted(whole, l1 / whole.count, None, whole.simplest(context), context)
    elif validation is not None:
        best, score, stopped = _tuned(whole, _Rows.of(validation, names), context)
    else:
        if len(used := np.flatnonzero(rows.weights)) < _MIN_ROWS:
            raise DataError(f"Choosing a penalty takes at least {_MIN_ROWS} rows. Pass l1=.")
        is_held = np.zeros(len(data), bool)
        is_held[
            np.random.default_rng(context.seed).permutation(used)[: int(_HELD_OUT * len(used))]
        ] = True
        part = _Problem(rows.take(~is_held), *knowledge)
        best, score, stopped = _tuned(part, rows.take(is_held), context)
        if stopped == "converged":
            best, stopped = _refitted(whole, best.alpha, best.kind, best, context)
    learning = Learning(
        method="graphical_lasso",
        objective="likelihood",
        l1=float(best.alpha * whole.count),
        validation_score=score,
        stopped=stopped,
    )
    precision = best.precision / np.outer(whole.scales, whole.scales)
    network = GaussianMarkovNetwork._of(GaussianContents(names, whole.mean, precision, learning))
    if stopped == "interrupted":
        raise Interrupted(network)
    return network


def require_room(data: Dataset, context: Context) -> None:
    columns = len(data.names)
    require_memory(
        8 * columns * (_MATRICES * columns + _COPIES_OF_ROWS * len(data)),
        context.memory_limit,
        job=f"The graphical lasso on {columns:,} columns",
        advice="Leave out some columns",
    )


def _refitted(
    problem: _Problem, alpha: float, kind: int | None, fallback: _Choice, context: Context
) -> tuple[_Choice, str]:
    """The estimate of this kind; by default the lasso's own, where the knowledge allows that."""
    try:
        choices = {choice.kind: choice for choice in problem.choices(alpha, context)}
    except OutOfTime:
        return fallback, "time_limit"
    except KeyboardInterrupt:
        return fallback, "interrupted"
    return choices.get(_SHRUNK if kind is None else kind, choices[_STRICT]), "converged"


def _tuned(problem: _Problem, held: _Rows, context: Context) -> tuple[_Choice, float, str]:
    shares = held.weights / held.weights.sum()
    best: dict[int, tuple[float, Reals, _Choice]] = {}  # by kind, in order
    stopped, idle = "converged", 0
    try:
        for step in range(_PENALTIES):
            idle += 1
            for choice in problem.choices(problem.largest_alpha * _STEP**step, context):
                logs = problem.log_likelihoods(choice.precision, held)
                if choice.kind not in best or shares @ logs > best[choice.kind][0]:
                    best[choice.kind], idle = (float(shares @ logs), logs, choice), 0
            context.report(max(found[0] for found in best.values()), (step + 1) / _PENALTIES)
            if idle >= _PATIENCE:
                break
    except OutOfTime:
        stopped = "time_limit"
    except KeyboardInterrupt:
        stopped = "interrupted"
    if not best:
        choice = problem.simplest(context)
        return choice, float(shares @ problem.log_likelihoods(choice.precision, held)), stopped
    top = max(best.values(), key=lambda found: found[0])[1]

    def keeps_up(logs: Reals) -> bool:
        gains = top - logs
        gain = shares @ gains
        error = math.sqrt(shares @ (gains - gain) ** 2 / held.weights.sum())
        return bool(gain <= _STANDARD_ERRORS * error + 1e-9)

    score, _, choice = next(found for found in best.values() if keeps_up(found[1]))
    return choice, score, stopped


def _marked(pairs: Collection[Arc], names: tuple[str, ...]) -> Support:
    number, marks = {name: at for at, name in enumerate(names)}, np.zeros([len(names)] * 2, bool)
    for first, second in pairs:
        marks[number[first], number[second]] = True
    return marks | marks.T
