"""Taking out the arcs that only structural EM's own draws support.

Where missing values crowd into some rows, as when they depend on an observed value, the draws there
echo the graph that they came from. The rows that show a whole family point out such arcs cheaply.
They are a biased sample, so the score of all the observed cells has the last word. Where that score
can only be sampled, its noise would swamp one arc's share, which is then estimated on its own.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit import scores
from pgmkit.base.context import Context
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.subsets import missing_masks, some_rows, take_columns
from pgmkit.graph import DAG, Arc
from pgmkit.learning.structure.constraints import parent_lists
from pgmkit.learning.structure.observed_score import likelihood_only
from pgmkit.learning.structure.settings import Settings
from pgmkit.options.local_models import DEFAULT_MODEL

_MAX_SEARCHES = 2  # more might mend more turned arcs, at the cost of a search; a rule of thumb
_MAX_FAILURES = 2  # each trial is a run of EM


def improvements(
    dag: DAG,
    data: Dataset,
    settings: Settings,
    *,
    score_of: Callable[[DAG], float],
    search_again: Callable[[DAG], DAG],
    context: Context,
) -> Iterator[DAG]:
    """Graphs with ever better scores. A spurious arc may have turned others, hence the searches.

    `score_of` should remember its values. It is not called at all if no arc is suspect.
    """
    for _ in range(_MAX_SEARCHES):
        before = dag
        for dag in _prunings(before, data, settings, score_of, context):
            yield dag
        if dag == before or (again := search_again(dag)) == dag:
            return
        if score_of(again) <= score_of(dag):
            return
        yield (dag := again)


def _prunings(
    dag: DAG,
    data: Dataset,
    settings: Settings,
    score_of: Callable[[DAG], float],
    context: Context,
) -> Iterator[DAG]:
    """Each success doubles the arcs tried at once."""
    suspects, batch, failures = _suspects(dag, data, settings, context), 1, 0
    while suspects and failures < _MAX_FAILURES:
        tried = suspects[:batch]
        smaller = _without(dag, tried)
        if score_of(smaller) > score_of(dag):
            yield (dag := smaller)
            suspects, batch = suspects[batch:], 2 * batch
        elif len(tried) > 1:
            batch = 1
        else:
            suspects, failures = suspects[1:], failures + 1


def improvements_by_draws(
    dag: DAG,
    data: Dataset,
    settings: Settings,
    *,
    draws_by: Callable[[DAG], Dataset],
    search_again: Callable[[DAG], DAG],
    context: Context,
) -> Iterator[DAG]:
    """The same without any score of a whole graph. `search_again` must return no worse a graph."""
    for is_last in (False, True):
        if (smaller := _without_echoes(dag, data, settings, draws_by, context)) == dag:
            return
        yield smaller
        if is_last or (dag := search_again(smaller)) == smaller:
            return
        yield dag


def _without_echoes(
    dag: DAG,
    data: Dataset,
    settings: Settings,
    draws_by: Callable[[DAG], Dataset],
    context: Context,
) -> DAG:
    """Without the suspects whose gain on the observed cells is below what the score charges.

    If those cells hold a share f of the information on an arc and gain G by it, then rows completed
    without the arc gain about G f, and those completed with it G / f. So G is their geometric mean.
    """
    if not (suspects := _suspects(dag, data, settings, context)):
        return dag
    echoing, silent = draws_by(dag), draws_by(_without(dag, suspects))
    likelihood = likelihood_only(settings)
    while suspects:
        net = arc_gains(suspects, dag, echoing, settings, context)
        high, low = (arc_gains(suspects, dag, d, likelihood, context) for d in (echoing, silent))
        worth = np.sqrt(high.clip(min=0) * low.clip(min=0)) - (high - net)
        # Parents may stand in for each other, so a child loses only its weakest at a time.
        ranked = sorted(zip(worth.tolist(), suspects, strict=True), reverse=True)
        weakest = {arc[1]: arc for value, arc in ranked if value <= 0}
        dag = _without(dag, list(weakest.values()))
        suspects = [arc for arc in suspects if weakest.get(arc[1], arc) != arc]
    return dag


def _without(dag: DAG, arcs: Sequence[Arc]) -> DAG:
    return DAG(dag.nodes, set(dag.arcs).difference(arcs))


def arc_gains(
    arcs: Sequence[Arc], dag: DAG, data: Dataset, settings: Settings, context: Context
) -> NDArray[np.float64]:
    """What each of these arcs adds to the score of the graph without it, on complete rows."""
    with collected():
        objective = settings.objective(data, sorted(dag.nodes), context.threads)
        index = objective.index
        graph = parent_lists(dag.arcs, index)
        children = sorted({index[child] for _, child in arcs})
        lesser = [(index[b], [p for p in graph[index[b]] if p != index[a]]) for a, b in arcs]
        values = objective.score_families(
            [*lesser, *((child, graph[child]) for child in children)], context
        )
    full = dict(zip(children, values[len(arcs) :], strict=True))
    return np.array(
        [full[child] - value for (child, _), value in zip(lesser, values, strict=False)]
    )


def _suspects(dag: DAG, data: Dataset, settings: Settings, context: Context) -> list[Arc]:
    """The arcs that BIC rejects on the rows with their whole family, the weakest first."""
    if scores.traits_of(settings.score)._is_unpenalised:
        return []
    missing, paid = missing_masks(data, data.names), {}
    for child in dag.nodes:
        parents = dag.parents(child)
        if not parents or missing.keys().isdisjoint(family := [child, *parents]):
            continue
        lacking = np.logical_or.reduce([missing[name] for name in family if name in missing])
        if (whole := _rows_but(take_columns(data, set(family)), lacking)) is None:
            continue
        model = settings.model
        if model.name == "auto" and all(name in data.states for name in family):
            model = DEFAULT_MODEL  # a table, for which a random intercept would be refused
        penalised = Settings(score=scores.BIC(), model=model)
        arcs = [(parent, child) for parent in parents]
        star = DAG(family, arcs)
        gains = arc_gains(arcs, star, whole, penalised, context).tolist()
        if min(gains) > 0:
            continue
        evidence = arc_gains(arcs, star, whole, likelihood_only(penalised), context).tolist()
        for parent, gain, shown in zip(parents, gains, evidence, strict=True):
            if -math.inf < gain < min(0, shown):
                paid[parent, child] = shown / (shown - gain)  # the share of its penalty
    return sorted(paid.keys() - settings.knowledge.required, key=lambda arc: (paid[arc], arc))


def _rows_but(data: Dataset, lacking: NDArray[np.bool_]) -> Dataset | None:
    """None if too few are left to score."""
    return (
        None if data._row_weights[~lacking].sum() < 2 else some_rows(data, np.flatnonzero(~lacking))
    )
