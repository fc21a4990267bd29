"""A query's answer, averaged over the networks of sampled graphs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.errors import ImpossibleEvidence
from pgmkit.base.warn import collected, warn_of_some
from pgmkit.data.table import Reals
from pgmkit.graph import DAG
from pgmkit.inference import Answer
from pgmkit.inference.calls import Options
from pgmkit.learning.averaging.diagnostics import variance_of_sum
from pgmkit.models.bayesian import BayesianNetwork

Values = Mapping[str, Any] | None


def averaged_answer(
    dags: Sequence[DAG],
    fit: Callable[[DAG], BayesianNetwork],
    targets: Sequence[str],
    given: Values,
    do: Values,
    context: Context,
) -> Answer:
    """The evidence is one more row of data, so each graph is weighed by how well it predicts it."""
    named = {*targets, *(given or ()), *(do or ())}
    parts = {}
    for dag in set(dags):
        context.check(0)
        parts[dag] = dag.ancestral(named)
    answers: dict[DAG, Answer] = {}
    log_weights: dict[DAG, float] = {}
    cautions: set[str] = set()
    # Only the ancestors matter, and many graphs agree on those.
    distinct = dict.fromkeys(parts[dag] for dag in dags)
    options = Options(
        seed=context.seed,
        threads=context.threads,
        memory_limit=context.memory_limit,
        progress=lambda _: context.check(),
    )
    for done, part in enumerate(distinct):
        context.check(done / len(distinct))
        with collected() as about_fit:
            network = fit(part)
        cautions.update(about_fit)
        with collected():  # the average states its own error
            log_weights[part] = network.log_evidence(given, do, **options) if given else 0.0
            if log_weights[part] > -math.inf:
                answers[part] = network.query(targets, given, do, **options)
    warn_of_some(cautions)
    if not answers:
        raise ImpossibleEvidence(
            f"The evidence {given!r:.200} is impossible in every sampled graph"
        )

    drawn = [parts[dag] for dag in dags if parts[dag] in answers]
    most = max(log_weights.values())
    weights = np.exp([log_weights[part] - most for part in drawn])
    weights /= weights.sum()
    each = [answers[part] for part in drawn]
    values, deviations, covariance = _mixture(each, weights)
    # Networks share their seed, so the errors of any approximate answers may not average out.
    own_errors = [answer.standard_error for answer in each]
    own_error = sum(w * e for w, e in zip(weights, own_errors, strict=True) if e is not None)
    return replace(
        each[0],
        values=values,
        method="averaging over graphs",
        exact=False,
        standard_error=np.sqrt(variance_of_sum(deviations) + np.square(own_error)),
        samples=len(dags),
        effective_samples=None,
        covariance=covariance,
    )


def _mixture(answers: list[Answer], weights: Reals) -> tuple[Reals, Reals, Reals | None]:
    """Its values, what each answer adds to their error, and its covariance if they have one."""
    values = np.array([answer.values for answer in answers])
    shaped = weights.reshape(-1, *[1] * (values.ndim - 1))
    mean = (shaped * values).sum(axis=0)
    if all(answers[0].states):
        return mean, shaped * (values - mean), None

    shifts = values[..., 0] - mean[..., 0]
    squares = values[..., 1] ** 2 + shifts**2
    variance = np.tensordot(weights, squares, 1)
    sd = np.sqrt(variance)
    changes = np.stack([shifts, (squares - variance) / np.where(sd > 0, 2 * sd, 1)], axis=-1)
    covariance = None
    if answers[0].covariance is not None:
        within = np.tensordot(weights, np.array([answer.covariance for answer in answers]), 1)
        covariance = within + (weights * shifts.T) @ shifts
    return np.stack([mean[..., 0], sd], axis=-1), shaped * changes, covariance
