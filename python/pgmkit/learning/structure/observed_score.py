"""The score of a graph on the observed cells of a data set with missing values."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgmkit import scores
from pgmkit.base.context import Context
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.distributions import Conditional
from pgmkit.em import problem as em
from pgmkit.em.completions import Completions
from pgmkit.em.estimating import steps_for
from pgmkit.em.iterating import Squarem, noisy_peak
from pgmkit.em.likelihood import SampledLikelihood
from pgmkit.graph import DAG
from pgmkit.learning.structure.constraints import parent_lists
from pgmkit.learning.structure.settings import Settings
from pgmkit.models.bayesian import BayesianNetwork

# Gibbs sweeps, so that the completions forget the graph that drew them last. A rule of thumb.
_SWEEPS = 10
_TOLERANCE = 1e-8  # for each row


def observed_score(
    dag: DAG,
    data: Dataset,
    settings: Settings,
    context: Context,
    fitted: Sequence[Conditional] | None = None,
) -> float:
    """The log-likelihood that EM reaches, less what the score charges on the completed rows.

    That charge is the penalty of BIC or AIC, and for a marginal likelihood the whole is the
    approximation of Cheeseman & Stutz (1996). Nodes that are already `fitted` get one step of EM.
    """
    context = replace(context, seed=0)  # a graph has one score, whichever search found it
    options = em.Settings(model=settings.model.grown_by(settings.score), context=context)
    problem = em.Problem(dag, data, options)
    completions = Completions(data, problem.context)
    with collected():  # warnings about parameters are for whoever fits them
        steps = steps_for(problem)
        given = {node.name: node for node in fitted or ()}
        # Without the polish of a fit, which costs much and moves the likelihood little.
        start = steps.start(np.random.default_rng(0), given)
        if steps.is_exact or given:
            climb = Squarem(steps, start)
            climb.advance(1 if given else options.max_iterations, _TOLERANCE)
            reached, source = climb.latest.log_likelihood, climb.source
        else:
            reached, source = noisy_peak(steps, start)
        nodes = steps.nodes(source)
    network = BayesianNetwork(nodes)
    completions.redraw(network._compiled, network._order, _SWEEPS)
    completed = completions.dataset(scaled=False)

    def total(chosen: Settings) -> float:
        objective = chosen.objective(completed, sorted(dag.nodes), context.threads)
        graph = parent_lists(dag.arcs, objective.index)
        return math.fsum(objective.score_families(list(enumerate(graph)), problem.context))

    with collected():
        if settings.model.random_intercept:
            # EM's likelihood is given the groups' offsets, so the charge must cover them too.
            whole = em.Problem(dag, completed, options)
            likelihood = SampledLikelihood(whole).of(whole.refit(whole.order, completed))
        else:
            likelihood = total(likelihood_only(settings))
    return reached + (total(settings) - likelihood)


def likelihood_only(settings: Settings) -> Settings:
    return Settings(score=scores.LogLikelihood(), model=settings.model.grown_by(settings.score))
