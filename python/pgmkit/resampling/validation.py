"""Cross-validation: learning from all but one fold of the data, and judging on that fold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pgmkit import methods, priors
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, Error, InferenceWarning
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import collected, warn
from pgmkit.data import Source
from pgmkit.data.export import optional_library
from pgmkit.data.table import Reals
from pgmkit.data.units import Share, Whole, weighted_part
from pgmkit.graph import DAG
from pgmkit.graph.names import known_name
from pgmkit.learning.structure.options import RefitOptions
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR
from pgmkit.parallel import ExecutorOption, Poll
from pgmkit.plot import Drawable, checked_title
from pgmkit.resampling.held_out import evaluate_fold
from pgmkit.resampling.learner import Learner
from pgmkit.resampling.recipe import describe_effort, repeat

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

MAX_FOLDS = 100_000  # a round figure, only to refuse a mistaken argument

# The network's own warning differs in each fold, and names options that do not apply here.
_NO_EXACT_METHOD = "No exact method applies"
_SAMPLED = f"{_NO_EXACT_METHOD} to some held-out rows, so they were scored by sampling."


@dataclass(frozen=True)
class Fold:
    """One held-out part of the data, and how the network from the other parts did on it."""

    log_likelihood: float
    loss: float | None
    weight: float
    """Of its rows: their number, if the data has no weights."""
    dag: DAG = field(repr=False)
    _rows: bytes = field(repr=False)
    _target_weight: float = field(repr=False)

    @property
    def rows(self) -> Whole:
        """Their positions in the data."""
        return np.frombuffer(self._rows, np.int64)


@dataclass(frozen=True, repr=False)
class CrossValidation(Drawable):
    """The result of cross-validation: how well the networks predicted held-out rows.

    Attributes:
        folds: Each finished fold, with its `log_likelihood`, `loss`, `weight`, `dag` and `rows`.
        target: The column that was predicted, or None.
        by: The unit that was assigned to folds: "row" or "group".
        stopped: Why it ended: "finished", "time_limit" or "interrupted".

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> result = pk.cross_validate(data, folds=2, target="b")
        >>> len(result.folds), result.loss
        (2, 0.0)
    """

    folds: tuple[Fold, ...]
    target: str | None
    by: str
    stopped: str
    _loss_name: str

    @property
    def log_likelihood(self) -> float:
        """The mean log-likelihood of a held-out row. Higher is better."""
        return _mean([(fold.log_likelihood, fold.weight) for fold in self.folds])

    @property
    def standard_error(self) -> float:
        """The standard error of `log_likelihood`, from the variation between the folds.

        It is rough, because the folds share training rows.
        """
        count, mean = len(self.folds), self.log_likelihood
        if count < 2 or not math.isfinite(mean):
            return math.nan
        terms = (fold.weight * (fold.log_likelihood - mean) for fold in self.folds)
        weight = sum(fold.weight for fold in self.folds)
        return math.hypot(*terms) / weight * math.sqrt(count / (count - 1))

    @property
    def loss(self) -> float | None:
        """The error rate in predicting `target`, or the mean squared error if it is numeric."""
        known = [(fold.loss, fold._target_weight) for fold in self.folds if fold.loss is not None]
        return _mean(known) if known else None

    @documented
    def to_pandas(self) -> Any:
        """List the folds.

        Returns:
            A pandas frame of each fold's weight, arcs, log_likelihood and loss.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
            >>> pk.cross_validate(data, folds=2).to_pandas()["weight"].tolist()
            [50.0, 50.0]
        """
        pandas = optional_library("pandas")
        rows = [(f.weight, len(f.dag.arcs), f.log_likelihood, f.loss) for f in self.folds]
        return pandas.DataFrame(rows, columns=["weight", "arcs", "log_likelihood", "loss"])

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot import estimates

        likelihoods = [fold.log_likelihood for fold in self.folds]
        measures = {
            "log-likelihood of a row": (likelihoods, self.log_likelihood, self.standard_error)
        }
        if self.loss is not None:
            losses = [math.nan if fold.loss is None else fold.loss for fold in self.folds]
            measures[f"{self._loss_name} in predicting {self.target}"] = losses, self.loss, math.nan
        return estimates.folds(measures, checked_title(title, self._heading()))

    def _heading(self) -> str:
        return (
            f"Cross-validation: {describe_effort(len(self.folds), 'fold', self.by, self.stopped)}"
        )

    def __repr__(self) -> str:
        lines = [
            self._heading(),
            f"  log-likelihood {self.log_likelihood:,.4f} a row, "
            f"standard error {self.standard_error:.2g}",
        ]
        if self.loss is not None:
            lines.append(f"  {self._loss_name} {self.loss:.4g} in predicting {self.target!r}")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class _Plan:
    learner: Learner
    shares: list[Share]
    target: str | None


@documented
def cross_validate(
    data: Source,
    method: str | methods.Method | DAG = "auto",
    *,
    folds: int = 10,
    target: str | None = None,
    by: str | None = None,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    seed: int = 0,
    executor: ExecutorOption = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    **options: Unpack[RefitOptions],
) -> CrossValidation:
    """Cross-validate `learn`, by scoring each fold with a network learned from the others.

    Args:
        {data}
        method: The search method, or a DAG whose parameters alone are fitted in each fold.
        folds: The number of folds, which is at least 2.
        target: A column to predict from the others, for the `loss`.
        by: The unit that is assigned to folds: "row" or "group". By default it is the group, if the
            data have groups.
        {prior}
        seed: The folds depend on this and the data alone, so methods can be compared fold by fold.
        {executor, resampling.threads, resampling.time_limit, progress, resampling.score}
        {local_model, random_intercept, knowledge, max_parents, structure_prior, start, starts}
        {memory_limit, resampling.cpdag}

    Returns:
        A `CrossValidation`, with the mean log-likelihood of a held-out row.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.cross_validate(data, folds=5, score="bic").log_likelihood, 1)
        -1.4
    """
    context = Context.checked(time_limit=time_limit, progress=progress)
    count = whole_number("folds", folds, least=2, most=MAX_FOLDS)
    learner = Learner.checked(
        data,
        method,
        prior,
        options,
        samples=count,
        by=by,
        seed=seed,
        threads=threads,
        executor=executor,
    )
    recipe, dataset = learner.recipe, learner.recipe.units.dataset
    target = None if target is None else known_name(target, learner.nodes)
    plan = _Plan(learner, recipe.units.deal(count, recipe.random()), target)
    done: dict[int, Fold] = {}

    def summarise(stopped: str) -> CrossValidation:
        finished = tuple(done[number] for number in sorted(done))
        loss_name = "error rate" if target in dataset.states else "mean squared error"
        return CrossValidation(finished, target, recipe.units.by, stopped, loss_name)

    result: CrossValidation = repeat(
        _fold,
        plan,
        count,
        done,
        noun="fold",
        summarise=summarise,
        executor=executor,
        context=context,
        at_once=recipe.at_once,
    )
    if target is not None and result.loss is None and result.stopped == "finished":
        raise DataError(f"{target!r} was set or missing in every row, so there is none to predict.")
    return result


def _fold(plan: _Plan, number: int, poll: Poll) -> Fold:
    recipe, units = plan.learner.recipe, plan.learner.recipe.units
    kept, held = units.split(plan.shares[number])
    training, rows = weighted_part(units.dataset, kept), weighted_part(units.dataset, held)
    if units.by == "group":  # they are new to the network
        rows = rows._with(groups=None)
    options = recipe.search_options(recipe.random(number), poll)
    try:
        network = plan.learner.network(training, options)
        shared = {
            name: options.get(name) for name in ("seed", "threads", "progress", "memory_limit")
        }
        with collected() as cautions:
            likelihoods, losses = evaluate_fold(network, rows, plan.target, **shared)
        warn(
            (_SAMPLED if caution.startswith(_NO_EXACT_METHOD) else caution for caution in cautions),
            InferenceWarning,
        )
    except Error as error:
        error.add_note(f"This was in fold {number + 1}. Any row numbers count within it.")
        raise
    positions = np.flatnonzero(held)
    weights, has_loss = held[positions], ~np.isnan(losses)
    return Fold(
        log_likelihood=_average(likelihoods, weights),
        loss=_average(losses[has_loss], weights[has_loss]) if has_loss.any() else None,
        weight=float(weights.sum()),
        dag=network.dag,
        _rows=positions.tobytes(),
        _target_weight=float(weights[has_loss].sum()),
    )


def _average(values: Reals, weights: Reals) -> float:
    return float(np.average(values, weights=weights))


def _mean(weighted: Sequence[tuple[float, float]]) -> float:
    return _average(*np.transpose(weighted))
