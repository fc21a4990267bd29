"""Searches on regression scores."""

import itertools

import numpy as np
import pytest

import pgmkit as pk
from learning.scores.slow_regression import TYPES, mixed_columns, native_scores


@pytest.mark.parametrize("score", ["bic", "laplace"])
def test_exact_search_finds_the_best_of_all_orders(score):
    names = ["x", "flag", "events", "kind", "noise"]
    data = pk.Dataset(mixed_columns(5000, 0), types=TYPES, columns=names)
    families = [
        (child, parents)
        for child in names
        for size in range(len(names))
        for parents in itertools.combinations([name for name in names if name != child], size)
    ]
    scores = dict(zip(families, native_scores(data, families, score), strict=True))

    def best_family(child, earlier):
        return max(v for (node, of), v in scores.items() if node == child and set(of) <= earlier)

    best = max(
        sum(best_family(child, set(order[:place])) for place, child in enumerate(order))
        for order in itertools.permutations(names)
    )
    found = pk.search(data, "exact", score=score, local_model="additive")
    assert found.score == pytest.approx(best, rel=1e-10)


@pytest.mark.parametrize("method", ["hill_climb", "tabu", "order"])
@pytest.mark.parametrize("random_intercept", [False, True])
def test_searches_end_on_separated_copies_and_ignore_the_threads(method, random_intercept):
    columns = mixed_columns(200, 1)
    del columns["noise"], columns["coin"], columns["y"]
    columns |= {"copy": columns["flag"], "high": columns["x"] > 7}
    data = pk.Dataset(columns, types={"events": "count"}, groups=np.arange(200) % 4)
    model = {"score": "laplace", "local_model": "additive", "random_intercept": random_intercept}
    alone, together = (pk.search(data, method, threads=count, **model) for count in (1, 3))
    assert alone.stopped == "converged"
    assert (alone.dag, alone.score) == (together.dag, together.score)
    assert alone.score == pytest.approx(pk.score(alone.dag, data, **model), rel=1e-13)
