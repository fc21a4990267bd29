"""Exact sums and draws, against enumeration and known counts."""

import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from learning.averaging.enumeration import (
    assert_follow,
    counts_of,
    enumerated,
    flat,
    matrix,
    placeholder,
    random_score,
)
from learning.structure.helpers import knowledge_about, sampled


@pytest.mark.parametrize(
    ("nodes", "dags", "with_orders"),
    [(1, 1, 1), (3, 25, 48), (4, 543, 1536), (5, 29_281, 122_880), (10, 4175098976430598143, None)],
)
def test_a_flat_score_counts_the_graphs(nodes, dags, with_orders):
    with_orders = with_orders or math.factorial(nodes) * 2 ** math.comb(nodes, 2)
    for order_modular, count in ((False, dags), (True, with_orders)):
        found = pk.posterior(placeholder(nodes), "exact", score=flat, order_modular=order_modular)
        assert math.exp(found.log_marginal_likelihood) == pytest.approx(count, rel=1e-12)


@settings(max_examples=25)
@given(st.data(), st.integers(2, 5), st.sampled_from([0.1, 3, 3000]), st.booleans())
def test_sums_equal_enumeration_under_random_knowledge(data, nodes, spread, order_modular):
    table, score = placeholder(nodes), random_score(data.draw(st.integers(0, 99)), spread)
    knowledge, limits = (None, None) if nodes < 3 else data.draw(knowledge_about(table.names))
    found = pk.posterior(
        table, score=score, knowledge=knowledge, max_parents=limits, order_modular=order_modular
    )
    log_sum, shares, arcs = enumerated(table.names, score, knowledge, limits, order_modular)
    assert found.exact
    assert found.log_marginal_likelihood == pytest.approx(log_sum, rel=1e-13)
    np.testing.assert_allclose(matrix(found), arcs, atol=1e-9)
    assert all(found.probability(*arc) == 1 for arc in (knowledge.required if knowledge else ()))
    assert not counts_of(found.sample_dags(20), table.names)[shares == 0].any()


@pytest.mark.parametrize("order_modular", [False, True])
@pytest.mark.parametrize("score", [flat, random_score(0, 1.5)], ids=["flat", "rugged"])
def test_draws_follow_the_posterior(score, order_modular):
    table = placeholder(4)
    dags = pk.posterior(table, score=score, order_modular=order_modular).sample_dags(10_000)
    shares = enumerated(table.names, score, order_modular=order_modular)[1]
    assert_follow(counts_of(dags, table.names), shares)


def mixed_table():
    random = np.random.default_rng(0)
    x = random.normal(size=60)
    return {"x": x, "y": x / 2 + random.normal(size=60), "z": x + random.normal(size=60) > 0}


@pytest.mark.parametrize(
    ("table", "named"),
    [
        (sampled(5, 20_000), "bdeu"),
        (np.random.default_rng(0).normal(size=(30, 4)).cumsum(axis=1), "bge"),
        (mixed_table(), "laplace"),
    ],
)
@pytest.mark.parametrize("is_default", [True, False])
def test_sums_on_each_type_of_data_equal_enumeration(table, named, is_default):
    dataset, score = pk.Dataset(table), "auto" if is_default else named
    log_sum, _, arcs = enumerated(
        dataset.names, functools.partial(pk.local_score, dataset, score=score)
    )
    found = pk.posterior(dataset) if is_default else pk.posterior(dataset, score=named)
    assert found.log_marginal_likelihood == pytest.approx(log_sum, rel=1e-9)
    np.testing.assert_allclose(matrix(found), arcs, atol=1e-6)


def test_a_structure_prior_weighs_the_graphs():
    table = placeholder(4)
    found = pk.posterior(table, score=flat, structure_prior="size")
    arcs = enumerated(table.names, lambda _, parents: -math.log(math.comb(3, len(parents))))[2]
    np.testing.assert_allclose(matrix(found), arcs, atol=1e-12)


@pytest.mark.parametrize("order_modular", [False, True])
def test_separate_groups_of_columns_do_not_interact(order_modular):
    """This spans many blocks of subsets, and its scores span far more than a double's range."""
    table = placeholder(15)
    groups = [table.names[start::3] for start in range(3)]
    scores = {group: random_score(0, 40.0**power) for power, group in enumerate(groups)}
    found = pk.posterior(
        table,
        score=lambda child, parents: next(s for g, s in scores.items() if child in g)(
            child, parents
        ),
        knowledge=pk.Knowledge(allowed=[(a, b) for g in groups for a in g for b in g if a != b]),
        order_modular=order_modular,
    )
    total = order_modular * math.log(math.factorial(15) / math.factorial(5) ** 3)
    for group, score in scores.items():
        log_sum, _, arcs = enumerated(group, score, order_modular=order_modular)
        np.testing.assert_allclose(matrix(found, group), arcs, atol=1e-9)
        total += log_sum
    assert found.log_marginal_likelihood == pytest.approx(total, rel=1e-13)


def test_the_worst_cancellation_leaves_enough_digits():
    """Every subset of an empty graph is ancestral. With one parent each, the graphs are forests."""
    nodes, odds = 15, 1e-3
    found = pk.posterior(
        placeholder(nodes),
        score=lambda child, parents: len(parents) * math.log(odds) - 1234.567 * int(child[1:]),
        max_parents=1,
    )
    log_sum = (nodes - 1) * math.log1p(nodes * odds) - 1234.567 * math.comb(nodes, 2)  # by Cayley
    assert found.log_marginal_likelihood == pytest.approx(log_sum, abs=1e-8)
    arcs = matrix(found)[~np.eye(nodes, dtype=bool)]
    np.testing.assert_allclose(arcs, odds / (1 + nodes * odds), atol=1e-8)


def test_threads_and_caches_change_nothing():
    table = sampled(12, 300)
    found = pk.posterior(table, max_parents=3, threads=1)
    assert found == pk.posterior(table, max_parents=3, threads=3)
    assert found.sample_dags(30, threads=1) == found.sample_dags(30, threads=3)
    cache = pk.ScoreCache(table, max_parents=3, prune=False)
    np.testing.assert_allclose(matrix(pk.posterior(cache)), matrix(found), atol=1e-12)


def test_what_is_too_large_is_refused():
    with pytest.raises(pk.TooLarge, match=r"at most 25, not 26.*mcmc"):
        pk.posterior(placeholder(26), "exact")
    with pytest.raises(pk.TooLarge, match=r"24 columns needs at least .* GB, but memory_limit"):
        pk.posterior(placeholder(24), "exact", memory_limit=1e9)
    with pytest.raises(pk.TooLarge, match="time_limit"):
        pk.posterior(sampled(18, 100), "exact", time_limit=0.01)
