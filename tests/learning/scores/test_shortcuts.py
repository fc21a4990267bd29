"""Shortcuts that a search takes must give what the long way gives."""

import math

import numpy as np
import pytest

import pgmkit as pk
from learning.scores.gaussian_reference import linear_table, neighbour_scores, rows_where
from learning.scores.slow_regression import TYPES, mixed_columns, source_of
from pgmkit._core import score as core


@pytest.mark.parametrize("score", ["bic", "bge"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_knock_out_of_few_rows_scores_as_the_table_without_them(score, is_weighted):
    table, was_set = linear_table(14, 200, seed=3, density=0.15), np.arange(200) % 40 == 0
    table["x9"][was_set] = 4.0
    weights = np.arange(200) % 3 + 0.5 if is_weighted else np.ones(200)
    options = {"types": "continuous"}
    knocked = pk.Dataset(table, weights=weights, interventions={"x9": was_set}, **options)
    rest = pk.Dataset(rows_where(table, ~was_set), weights=weights[~was_set], **options)
    present, others = neighbour_scores(knocked, "x9", ["x2", "x5"], score)
    expected, expected_others = neighbour_scores(rest, "x9", ["x2", "x5"], score)
    assert present == pytest.approx(expected, rel=1e-11)
    assert others == pytest.approx(expected_others, rel=1e-11)


def test_a_knock_out_for_each_of_many_genes_takes_no_matrix_for_each():
    values = np.random.default_rng(0).normal(size=(900, 300))
    masks = {str(gene): np.arange(900) % 300 == gene for gene in range(300)}
    data = pk.Dataset(values, interventions=masks)
    found = pk.search(data, "hill_climb", max_parents=1, memory_limit=60e6)  # 300 matrices: 216e6
    assert found.score == pytest.approx(pk.score(found.dag, data), rel=1e-11)


@pytest.mark.parametrize("score", ["bic", "aic", "laplace"])
@pytest.mark.parametrize(("rows", "group_count"), [(600, 4), (600, 30), (300, 75)])
def test_with_groups_only_parents_that_lose_are_left_unfitted(score, rows, group_count):
    random = np.random.default_rng(group_count)
    groups = random.integers(group_count, size=rows)
    columns = mixed_columns(rows, 1, random.normal(size=group_count)[groups])
    data = pk.Dataset(columns, types=TYPES, groups=groups)
    source, skipped = source_of(data, score, random_intercept=True), 0
    for child in map(data.names.index, ("flag", "events", "kind")):
        present, exact = core.score_neighbours(source, child, [], -math.inf, 1)
        for found, full in zip(
            core.score_neighbours(source, child, [], 0, 1)[1], exact, strict=True
        ):
            assert found == full or (found == -math.inf and full < present)
            skipped += found != full
    assert skipped or score == "aic" or group_count == 4


@pytest.mark.parametrize("score", ["bic", "laplace"])
@pytest.mark.parametrize("group_count", [2, 3, 6])
def test_a_parent_that_explains_the_groups_but_nothing_within_them_is_fitted(score, group_count):
    for seed in range(10):
        random, groups = np.random.default_rng(seed), np.arange(40) % group_count
        x, y = random.normal(size=group_count)[groups] + random.normal(size=(2, 40)) / 100
        source = source_of(
            pk.Dataset({"x": x, "y": y}, groups=groups), score, random_intercept=True
        )
        present, exact = core.score_neighbours(source, 1, [], -math.inf, 1)
        assert core.score_neighbours(source, 1, [], 0, 1)[1][0] == exact[0] or exact[0] < present
