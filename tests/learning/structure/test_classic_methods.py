"""K2, Chow-Liu, OBS, the population methods, and the parent-set climb with its consensus."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores.naive import SCORES, naive_score, tables
from learning.structure.helpers import sampled
from pgmkit.graph.consensus import consensus
from pgmkit.methods import K2, OBS, AntColony, Genetic, ParentSetClimb, Swarm


@pytest.mark.parametrize("score", ["k2", "mdl"])
def test_k2_adds_the_best_predecessor_until_none_helps(score):
    data = sampled(8, 400, seed=5)
    order = random.Random(1).sample(data.names, 8)
    dag = pk.search(data, K2(order=order), score=score, max_parents=2).dag
    for place, child in enumerate(order):
        parents = ()
        for _ in range(2):
            options = [parents] + [(*parents, x) for x in order[:place] if x not in parents]
            parents = max(options, key=lambda option: naive_score(data, child, option, score))
        assert dag.parents(child) == tuple(sorted(parents))


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (["x0", "x1"], "lacks 'x2'"),
        (["x0", "x1", "X2"], "did you mean"),
        (["x1", "x0", "x2"], "against"),
    ],
)
def test_k2_checks_its_order(order, message):
    with pytest.raises(pk.KnowledgeError, match=message):
        pk.search(sampled(3, 20), K2(order=order), knowledge=pk.Knowledge(required=[("x0", "x1")]))


@given(tables(columns=(2, 9), states=(2, 3, 5)), st.sampled_from(SCORES), st.data())
def test_chow_liu_is_the_best_graph_with_single_parents(data, score, draws):
    pairs = list(itertools.permutations(data.names, 2))
    required = draws.draw(st.sets(st.sampled_from(pairs), max_size=1))
    forbidden = draws.draw(st.sets(st.sampled_from(pairs))) - required
    options = {"score": score, "knowledge": pk.Knowledge(required=required, forbidden=forbidden)}
    tree = pk.search(data, "chow_liu", **options)
    assert all(len(tree.dag.parents(node)) <= 1 for node in data.names)
    assert tree.score == pytest.approx(pk.search(data, "exact", max_parents=1, **options).score)


def test_chow_liu_with_a_covariate_is_a_tree_augmented_classifier():
    data = sampled(7, 500)
    options = {"score": "loglik", "knowledge": pk.Knowledge(covariates=["x0"])}
    tree = pk.search(data, "chow_liu", **options)
    assert len(tree.dag.arcs) == 6 + 5
    assert tree.score == pytest.approx(pk.search(data, "exact", max_parents=1, **options).score)


@pytest.mark.parametrize("kind", [OBS, Genetic, AntColony, Swarm, pk.methods.Anneal])
def test_comes_close_to_the_optimum(kind):
    data = pk.examples.random_network(16, seed=1, mean_parents=2).sample(2000)
    best = pk.search(data, "exact", score="bic").score
    assert pk.search(data, kind(restarts=9), score="bic").score == pytest.approx(best, rel=0.002)


@pytest.mark.parametrize("kind", [OBS, Genetic, AntColony, Swarm])
def test_beats_as_many_random_orders(kind):
    data = sampled(70, 1000)
    found = pk.search(data, kind(), score="bic")
    evaluations = sum(run.steps for run in found.runs)
    # A first generation is nothing but random orders.
    assert (
        found.score
        > pk.search(data, Genetic(population=evaluations, generations=1), score="bic").score
    )


def test_strangers_between_two_nodes_do_not_block_their_swap():
    generator = np.random.default_rng(0)
    table = {f"noise{index}": generator.integers(2, size=2000) for index in range(30)}
    a, b = generator.integers(2, size=(2, 2000))
    cache = pk.ScoreCache(
        table | {"a": a, "b": b, "both": a & b},
        knowledge=pk.Knowledge(allowed=itertools.permutations(["a", "b", "both"], 2)),
    )
    found = pk.search(cache, OBS(restarts=10, patience=3))
    assert all({("a", "both"), ("b", "both")} <= set(run.arcs) for run in found.runs)


def test_each_parent_set_climb_ends_where_no_set_is_better():
    cache = pk.ScoreCache(sampled(9, 500, seed=2))
    found = pk.search(cache, ParentSetClimb(restarts=15))
    assert len(found.runs) == 16
    assert len({run.trace[0] for run in found.runs}) > 1
    for run in found.runs:
        dag = pk.DAG(cache.names, run.arcs)
        for child in cache.names:
            sets, below = cache.parent_sets(child), set(dag.descendants(child))
            best = max(score for parents, score in sets.items() if below.isdisjoint(parents))
            assert sets[dag.parents(child)] == pytest.approx(best)


def test_a_consensus_keeps_the_pairs_that_enough_runs_join():
    found = pk.search(sampled(12, 300), "parent_set_climb")
    joined = [{frozenset(arc) for arc in run.arcs} for run in found.runs]
    assert {frozenset(arc) for arc in found.consensus(1).arcs} == set.intersection(*joined)
    assert len(found.consensus(0.1).arcs) > len(found.consensus(0.9).arcs)
    with pytest.raises(pk.OptionError, match="at most 1"):
        found.consensus(50)


def test_a_consensus_of_graphs_that_disagree_is_acyclic_and_within_limits():
    ab, bc, ca = ("a", "b"), ("b", "c"), ("c", "a")
    ring = [[ab, bc], [bc, ca], [ca, ab], [ab, bc, ("a", "c")]]
    assert consensus(["a", "b", "c"], ring, 0.5, lambda node: None).arcs == (ab, ("a", "c"), bc)
    assert consensus(["a", "b", "c"], ring, 0.5, lambda node: 1).arcs == (ab, bc)


@pytest.mark.parametrize("method", ["k2", "parent_set_climb", "genetic", "ant_colony", "swarm"])
def test_stopped_before_its_own_first_result_it_still_has_a_graph(method):
    data, calls, last_call = sampled(10, 300), [], None

    def soon_interrupted(child, parents):
        calls.append(child)
        if len(calls) == last_call:
            raise KeyboardInterrupt
        return pk.local_score(data, child, parents)

    pk.search(data, method, score=soon_interrupted)
    last_call = len(calls) + len(calls) * 4 // 5
    with pytest.raises(pk.Interrupted) as caught:
        pk.search(data, method, score=soon_interrupted)
    assert caught.value.result.dag.arcs


@pytest.mark.parametrize("kind", [Genetic, AntColony, Swarm])
def test_a_population_that_cannot_fit_is_refused(kind):
    with pytest.raises(pk.TooLarge, match="A population of 100,000 needs"):
        pk.search(sampled(20, 50), kind(population=100_000), memory_limit=10**7)


def test_fruitless_runs_do_not_pile_up():
    found = pk.search(sampled(4, 50), ParentSetClimb(restarts=25_000))
    assert 20_000 <= len(found.runs) < 20_010
