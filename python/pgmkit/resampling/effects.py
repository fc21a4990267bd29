"""A causal effect with a confidence interval, from resampled rows or groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from pgmkit import methods, priors
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import Error, InferenceWarning, TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import warn
from pgmkit.data import Source
from pgmkit.distributions.terms import Terms
from pgmkit.graph import DAG
from pgmkit.graph.names import require_pair
from pgmkit.inference.variables import Assignment
from pgmkit.learning.structure.options import RefitOptions
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR
from pgmkit.parallel import ExecutorOption, Poll
from pgmkit.parameter_posterior.posterior import checked_level
from pgmkit.resampling.bootstrapping import MAX_REPLICATES
from pgmkit.resampling.effect_adjustment import CausalOrder
from pgmkit.resampling.effect_estimators import ByNetwork, ByRegression, Possibility
from pgmkit.resampling.effect_intervals import BootstrapEffect
from pgmkit.resampling.effect_question import Question
from pgmkit.resampling.effect_regression import Study
from pgmkit.resampling.learner import Learner
from pgmkit.resampling.recipe import repeat

# The noise of sampling must be small beside that of the data, which falls as the rows grow.
_SAMPLES_PER_ROW, _MIN_SAMPLES, _MAX_SAMPLES = 25, 20_000, 1_000_000
_BYTES_PER_ROW = 2000  # of a regression: some five copies of fifty terms


@documented
def bootstrap_effect(
    data: Source,
    cause: str,
    outcome: str,
    method: str | methods.Method | DAG = "auto",
    *,
    values: Sequence[Any] | None = None,
    given: Assignment = None,
    level: float = 0.95,
    replicates: int = 200,
    by: str | None = None,
    samples: int | None = None,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    seed: int = 0,
    executor: ExecutorOption = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    **options: Unpack[RefitOptions],
) -> BootstrapEffect:
    """Estimate a causal effect with a confidence interval.

    The outcome is regressed on the cause and on the possible confounders, which are chosen by
    double selection. The effect is then estimated by standardisation (the g-formula). Knowledge,
    such as tiers, says which columns may be confounders. Where the knowledge does not say, each
    replicate searches for a graph, and the interval spans every direction that the data leave
    undecided.

    A 95% interval needs at least 40 replicates, and more if there are few groups. With 200, the
    seed moves each limit by about a fifth of a standard error.

    Args:
        {data, cause, outcome}
        method: The search method, in case a search is needed. If it is a DAG, the network fitted to
            that DAG gives the effect in place of the regression.
        {values, given, level, replicates, by}
        samples: With a DAG, the number of draws for each replicate's effect if that is not exact.
            The default is 25 for each row, between 20,000 and a million. The point estimate gets
            ten times as many.
        {prior, seed, executor, resampling.threads, resampling.time_limit, progress}
        {resampling.score, local_model, random_intercept, knowledge, max_parents, structure_prior}
        {start, starts, memory_limit, resampling.cpdag}

    Returns:
        A `BootstrapEffect`, with the estimate, percentile intervals and what it adjusted for.

    Raises:
        TooLarge: If the estimate and two replicates do not finish within `time_limit`.
        {OptionError, DataError, KnowledgeError, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"pill": [0] * 40 + [1] * 40, "well": [0, 0, 0, 1] * 10 + [0, 1, 1, 1] * 10}
        >>> known = pk.Knowledge(required=[("pill", "well")])
        >>> result = pk.bootstrap_effect(
        ...     data, "pill", "well", knowledge=known, replicates=12, level=0.8
        ... )
        >>> round(result[1].estimate, 2)
        0.49
    """
    context, level = Context.checked(time_limit=time_limit, progress=progress), checked_level(level)
    count = 1 + whole_number("replicates", replicates, least=2, most=MAX_REPLICATES)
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
    units = learner.recipe.units
    require_pair(cause, outcome, learner.nodes)
    if samples is None:
        rows = units.total if units.by == "row" else len(units.dataset)
        samples = min(max(_SAMPLES_PER_ROW * rows, _MIN_SAMPLES), _MAX_SAMPLES)
    samples = whole_number("samples", samples, least=1)
    estimator: ByNetwork | ByRegression
    if learner.dag is None:
        question = Question.checked(units.dataset, cause, outcome, values, given)
        estimator = _by_regression(learner, question)
    else:
        asked = {"cause": cause, "outcome": outcome, "values": values, "given": given}
        estimator = ByNetwork(learner, asked, samples)
    done: dict[int, list[Possibility]] = {}

    def summarise(stopped: str) -> BootstrapEffect | None:
        if 0 not in done or len(done) < 3:
            return None
        return BootstrapEffect._of(
            [done[number] for number in sorted(done)],
            level=level,
            by=units.by,
            units=units.total,
            stopped=stopped,
            searched=isinstance(estimator, ByRegression) and estimator.order.needs_search,
        )

    result: BootstrapEffect | None = repeat(
        _replicate,
        estimator,
        count,
        done,
        noun="replicate",
        summarise=summarise,
        executor=executor,
        context=context,
        at_once=learner.recipe.at_once,
    )
    if result is None:
        raise TooLarge(
            "The estimate and two replicates did not finish within time_limit. Allow more time, "
            "or spare the searches with tiers that put every column before or after the cause."
        )
    warn(result._warnings(), InferenceWarning)
    return result


def _by_regression(learner: Learner, question: Question) -> ByRegression:
    recipe, units = learner.recipe, learner.recipe.units
    if not units.dataset._incomplete:  # each incomplete row needs its own imputations
        recipe = replace(recipe, units=units.merged())
    dataset, settings = recipe.units.dataset, recipe.settings
    require_memory(
        len(dataset) * (_BYTES_PER_ROW + 8 * len(dataset.states)),
        recipe.options.get("memory_limit"),
        job="The outcome's regression",
        advice="Use fewer rows",
    )
    terms = Terms(dataset)
    warn(question.warnings(dataset, terms.values[question.cause], terms.weights), InferenceWarning)
    study = Study(
        dataset,
        terms,
        question,
        has_group_levels=settings.model.random_intercept and dataset.groups is not None,
        has_pseudo_counts=learner.prior is not None,
        seed=recipe.seed,
    )
    order = CausalOrder.of(dataset, settings, question.cause, question.outcome)
    return ByRegression(recipe, study, order)


def _replicate(estimator: ByNetwork | ByRegression, number: int, poll: Poll) -> list[Possibility]:
    try:
        return estimator(number, poll)
    except Error as error:
        if number:
            error.add_note(f"This was in bootstrap replicate {number}.")
        raise
