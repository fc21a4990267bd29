"""What every search method promises."""

import itertools
import math
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores.naive import SCORES, naive_score, random_table, tables
from learning.structure.helpers import assert_obeys, knowledge_about, sampled
from pgmkit._core.score import supported_kernels

pytestmark = pytest.mark.parametrize("method", list(pk.methods.BY_NAME))

BY_TESTS = ("pc", "mmhc", "evolutionary")
NOT_EQUIVALENT = ("dirichlet_mixture", "k2", "bds")


def unrestricted(method):
    """The method with tests that rule nothing out, so that only the score decides."""
    return pk.methods.BY_NAME[method](test=lambda *_: 0.0) if method in BY_TESTS else method


def is_refused(method, data, score):
    """Checks that GES refuses a score that differs within a class."""
    if method == "ges":
        with pytest.raises(pk.OptionError, match="equivalent"):
            pk.search(data, method, score=score)
    return method == "ges"


def assert_the_score_only_scores(found, data, function):
    """PC's skeleton comes from its tests alone, and the function says what its graph is worth."""
    assert {*map(frozenset, found.dag.arcs)} == {*map(frozenset, pk.search(data, "pc").dag.arcs)}
    expected = sum(function(node, found.dag.parents(node)) for node in data.names)
    assert found.score == pytest.approx(expected)


@settings(max_examples=25)
@given(tables(weights=(None, "whole", "real")), st.sampled_from(SCORES), st.data())
def test_obeys_constraints_and_reports_the_true_score(method, data, score, draws):
    if score in NOT_EQUIVALENT and is_refused(method, data, score):
        return
    knowledge, limits = draws.draw(knowledge_about(data.names))
    found = pk.search(data, method, score=score, knowledge=knowledge, max_parents=limits)
    assert found.dag.nodes == data.names
    assert_obeys(found.dag, knowledge, limits)
    expected = sum(naive_score(data, node, found.dag.parents(node), score) for node in data.names)
    expected += sum(
        math.log(p / (1 - p)) for arc, p in knowledge.arc_priors.items() if arc in found.dag.arcs
    )
    assert found.score == pytest.approx(expected, 1e-9, 1e-6)
    assert found.trace[-1] == found.score
    assert all(after > before - 1e-9 for before, after in itertools.pairwise(found.trace))


def test_ignores_threads_kernels_and_the_order_of_rows_and_columns(method, monkeypatch):
    data = sampled(14, 1500, seed=1)
    found = pk.search(data, method, seed=5, threads=1)
    random = np.random.default_rng(0)
    for threads, kernels in zip((2, 5, 3), itertools.cycle(supported_kernels()[::-1])):
        rows, names = random.permutation(len(data)), random.permutation(data.names).tolist()
        shuffled = pk.Dataset.from_codes({n: data.codes(n)[rows] for n in names}, data.states)
        monkeypatch.setenv("PGMKIT_KERNELS", kernels)
        assert pk.search(shuffled, method, seed=5, threads=threads) == found


def test_identical_columns_give_one_graph_in_any_order(method):
    column = list("abcab" * 20)
    orders = itertools.permutations("xyz")
    graphs = {pk.search(dict.fromkeys(names, column), method).dag for names in orders}
    assert [len(graph.arcs) for graph in graphs] == [2]


@pytest.mark.parametrize("score", ["bic", "bdeu", "k2"])
def test_constant_and_independent_columns_stay_isolated(method, score):
    table = {"a": [0, 1] * 200, "b": [0, 1] * 200, "noise": [0, 0, 1, 1] * 100, "same": [7] * 400}
    if score in NOT_EQUIVALENT and is_refused(method, table, score):
        return
    dag = pk.search(table, method, score=score).dag
    assert dag.nodes == tuple(table)
    assert [set(arc) for arc in dag.arcs] == [{"a", "b"}]


def test_a_required_arc_joins_independent_columns(method):
    table = {"a": [0, 1] * 200, "b": [0, 0, 1, 1] * 100}
    found = pk.search(table, method, knowledge=pk.Knowledge(required=[("a", "b")]))
    assert found.dag.arcs == found.cpdag.arcs == (("a", "b"),)


def test_tiers_overrule_a_collider(method):
    a, b = np.random.default_rng(0).integers(2, size=(2, 1000))
    knowledge = pk.Knowledge(tiers=[["c"], ["a", "b"]])
    dag = pk.search({"a": a, "b": b, "c": a + b}, method, knowledge=knowledge).dag
    assert dag.children("c") == ("a", "b")


@pytest.mark.parametrize("table", [{"a": ["x"], "b": ["y"]}, {"a": list("xyx")}])
def test_one_row_or_one_column(method, table):
    assert pk.search(table, method).dag == pk.DAG(table, [])


def test_a_score_function_gives_what_the_built_in_score_gives(method):
    data = sampled(6, 400, seed=2)
    by_function = pk.search(
        data, method, score=lambda *family: pk.local_score(data, *family, "bic")
    )
    assert by_function.score == pytest.approx(pk.score(by_function.dag, data, "bic"))
    assert by_function.score == pytest.approx(pk.search(data, method, score="bic").score, rel=0.01)


def test_a_score_function_can_rule_families_out(method):
    data = sampled(6, 400, seed=2)

    def no_single_parents_for_x3(child, parents):
        ruled_out = "x0" in parents or (child == "x3" and len(parents) == 1)
        return -math.inf if ruled_out else pk.local_score(data, child, parents)

    if is_refused(method, data, no_single_parents_for_x3):
        return
    found = pk.search(data, method, score=no_single_parents_for_x3)
    if method == "pc":
        assert_the_score_only_scores(found, data, no_single_parents_for_x3)
    else:
        assert found.dag.children("x0") == ()
        assert found.score == pytest.approx(pk.score(found.dag, data))


def test_an_error_in_a_score_function_reaches_the_caller(method):
    with pytest.raises(ZeroDivisionError):
        pk.search(sampled(4, 500), method, score=lambda child, parents: 1 / (1 - len(parents)))


def test_no_time_gives_the_required_arcs(method):
    data, knowledge = sampled(8, 200), pk.Knowledge(required=[("x1", "x2")])
    found = pk.search(data, method, knowledge=knowledge, time_limit=0)
    assert (found.stopped, found.dag.arcs, found.optimal) == ("time_limit", (("x1", "x2"),), False)
    assert found.score == pytest.approx(pk.score(found.dag, data))


def test_stops_on_time(method):
    calls = itertools.count()

    def slow_score(child, parents):
        next(calls)
        time.sleep(0.02)
        return float(len(parents))

    if method == "pc":
        method = pk.methods.PC(test=lambda x, y, given: slow_score(x, given) * 0)
    found = pk.search(
        sampled(12, 20), unrestricted(method), score=slow_score, time_limit=0.4, threads=2
    )
    # Each thread has time for 20 calls. Scoring the graphs at the start and the end takes 12 each.
    assert next(calls) <= 2 * (20 + 1) + 2 * 12
    assert (found.stopped, found.optimal) == ("time_limit", False)
    assert found.score == len(found.dag.arcs)


def test_ctrl_c_gives_the_best_graph_so_far(method):
    lists_every_set = method in ("exact", "parent_set_climb")
    data = random_table(0, 60_000, [3] * (22 if lists_every_set else 400))
    ctrl_c = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))

    def once_under_way(progress):
        if ctrl_c.ident is None:
            ctrl_c.start()

    try:
        with pytest.raises(pk.Interrupted) as caught:
            pk.search(data, method, score="aic", progress=once_under_way)
    finally:
        ctrl_c.cancel()
    found = caught.value.result
    assert (found.stopped, found.optimal) == ("interrupted", False)
    assert found.score == pytest.approx(pk.score(found.dag, data, "aic"))


def test_an_intervention_decides_a_direction(method):
    random = np.random.default_rng(0)
    cause, fresh = random.integers(2, size=(2, 2000))
    was_set = np.arange(2000) < 1000
    effect = np.where(was_set | (random.random(2000) < 0.3), fresh, cause)
    data = pk.Dataset({"z": cause, "a": effect}, interventions={"a": was_set})
    assert pk.search(data, method).cpdag.arcs == (("z", "a"),)


def test_the_result_is_frozen_picklable_and_readable(method):
    found = pk.search(sampled(5, 200), method, max_parents=2)
    assert pickle.loads(pickle.dumps(found)) == found
    assert f"{found.score:,.3f}" in repr(found)
    assert "max_parents=2" in repr(found)
    with pytest.raises(AttributeError):
        found.score = 0


def test_a_huge_penalty_does_not_hide_real_gains(method):
    data = sampled(7, 400, seed=2)

    def with_sentinel(child, parents):
        return pk.local_score(data, child, parents) if parents or child != "x3" else -1e30

    if is_refused(method, data, with_sentinel):
        return
    if method == "pc":
        assert_the_score_only_scores(
            pk.search(data, "pc", score=with_sentinel), data, with_sentinel
        )
        return
    found = pk.search(data, unrestricted(method), score=with_sentinel)
    assert found.score == pytest.approx(pk.score(found.dag, data))
    best = pk.search(data, "exact", max_parents=1 if method == "chow_liu" else None).score
    assert found.score == pytest.approx(best, rel=0.01)
