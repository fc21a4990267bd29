"""Taking out the arcs that only structural EM's own draws support.

Where gaps crowd into some rows, as when they depend on an observed value, the draws there echo the
graph that they came from. The rows that show a whole family point out such arcs cheaply. They are
a biased sample, so the score of all the observed cells has the last word.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from pgmkit import scores
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.subsets import gap_masks, take_columns, take_rows
from pgmkit.graph import DAG, Arc
from pgmkit.local_models import DEFAULT_MODEL
from pgmkit.structure.observed_score import likelihood_only
from pgmkit.structure.settings import Settings

_MOST_SEARCHES = 2
_MOST_FAILURES = 2  # each trial is a run of EM


def improvements(
    dag: DAG,
    data: Dataset,
    settings: Settings,
    *,
    score_of: Callable[[DAG], float],
    search_again: Callable[[DAG], DAG],
    threads: int,
) -> Iterator[DAG]:
    """Graphs with ever better scores. A spurious arc may have turned others, hence the searches.

    `score_of` should remember its values. It is not called at all if no arc is suspect.
    """
    for _ in range(_MOST_SEARCHES):
        before = dag
        for dag in _prunings(before, data, settings, score_of, threads):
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
    threads: int,
) -> Iterator[DAG]:
    """Each success doubles the arcs tried at once."""
    suspects, batch, failures = _suspects(dag, data, settings, threads), 1, 0
    while suspects and failures < _MOST_FAILURES:
        tried = suspects[:batch]
        smaller = DAG(dag.nodes, [arc for arc in dag.arcs if arc not in tried])
        if score_of(smaller) > score_of(dag):
            yield (dag := smaller)
            suspects, batch = suspects[batch:], 2 * batch
        elif len(tried) > 1:
            batch = 1
        else:
            suspects, failures = suspects[1:], failures + 1


def _suspects(dag: DAG, data: Dataset, settings: Settings, threads: int) -> list[Arc]:
    """The arcs that BIC rejects on the rows with their whole family, the weakest first."""
    if isinstance(settings.score, scores.LogLikelihood):
        return []
    gaps, paid = gap_masks(data, data.names), {}
    for child in dag.nodes:
        parents = dag.parents(child)
        if not parents or gaps.keys().isdisjoint(family := [child, *parents]):
            continue
        lacking = np.logical_or.reduce([gaps[name] for name in family if name in gaps])
        if (whole := _rows_but(take_columns(data, set(family)), lacking)) is None:
            continue
        model = settings.model
        if model.name == "auto" and all(name in data.states for name in family):
            model = DEFAULT_MODEL  # a table, for which a random intercept would be refused
        penalised = Settings(score=scores.BIC(), model=model)
        with collected():
            gains = _gains(whole, family, penalised, threads)
            if min(gains) > 0:
                continue
            evidence = _gains(whole, family, likelihood_only(penalised), threads)
        for parent, gain, shown in zip(parents, gains, evidence, strict=True):
            if -math.inf < gain < min(0, shown):
                paid[parent, child] = shown / (shown - gain)  # the share of its penalty
    return sorted(paid.keys() - settings.knowledge.required, key=lambda arc: (paid[arc], arc))


def _rows_but(data: Dataset, lacking: NDArray[np.bool_]) -> Dataset | None:
    """None if too few are left to score."""
    rows, groups = np.flatnonzero(~lacking), data._parts.groups
    weights = None if data.weights is None else data.weights[rows]
    if (len(rows) if weights is None else weights.sum()) < 2:
        return None
    return take_rows(data, rows, weights, groups and groups._replace(codes=groups.codes[rows]))


def _gains(data: Dataset, family: list[str], settings: Settings, threads: int) -> list[float]:
    """What each parent adds to the others. The child comes first in `family`."""
    parents = list(range(1, len(family)))
    lesser = [(0, [other for other in parents if other != parent]) for parent in parents]
    full, *rest = settings.objective(data, family, threads).score_families([(0, parents), *lesser])
    return [full - value for value in rest]
