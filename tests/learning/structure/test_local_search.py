"""Hill climbing, tabu, annealing and the order search."""

import itertools
import signal
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from busy_machine import given_enough_time
from learning.scores.naive import SCORES, tables
from learning.structure.helpers import sampled, single_moves
from pgmkit.methods import Anneal, HillClimb, Order, Tabu


@pytest.fixture(scope="module")
def network():
    return pk.examples.random_network(30, seed=3, mean_parents=2.2)


@pytest.fixture(scope="module")
def data(network):
    return network.sample(3000)


@pytest.mark.parametrize("method", ["hill_climb", "tabu", "anneal", "order"])
@settings(max_examples=30)
@given(
    tables(states=(2, 2, 3, 4), weights=(None, "real")),
    st.sampled_from(SCORES),
    st.sampled_from([None, "size"]),
)
def test_no_single_move_improves_the_result(method, table, score, prior):
    found = pk.search(table, method, score=score, structure_prior=prior)
    for other in single_moves(found.dag):
        assert pk.score(other, table, score, structure_prior=prior) <= found.score + 1e-7


def test_each_step_of_a_climb_is_the_best_move():
    table = sampled(7, 500, seed=4)
    trace = pk.search(table, "hill_climb").trace
    for steps, reached in enumerate(trace[1:]):
        before = pk.search(table, HillClimb(max_steps=steps))
        assert (before.stopped, before.runs[0].steps) == ("max_steps", steps)
        best = max(pk.score(other, table) for other in single_moves(before.dag))
        assert reached == pytest.approx(best)


def test_a_tied_arc_points_into_the_collider():
    random = np.random.default_rng(0)
    causes = random.random((3, 5000)) < 0.5
    table = {"a": causes[0], "b": causes[1], "c": causes[2]}
    table["effect"] = causes.all(axis=0) ^ (random.random(5000) < 0.02)
    for seed in range(8):
        assert pk.search(table, "hill_climb", seed=seed).dag.parents("effect") == ("a", "b", "c")


def test_a_start_graph_is_where_the_search_begins(network, data):
    found = pk.search(data, "hill_climb", start=network.dag)
    assert found.trace[0] == pytest.approx(pk.score(network.dag, data))
    assert pk.search(data, HillClimb(max_steps=0), start=network.dag).dag == network.dag


@pytest.mark.parametrize("method", [HillClimb(restarts=20), "tabu", "anneal", "order"])
def test_beats_plain_hill_climbing(data, method):
    assert pk.search(data, method).score > pk.search(data, "hill_climb").score


def test_the_default_reaches_the_generating_graph(network, data):
    assert pk.search(data).score >= pk.score(network.dag, data)


@pytest.mark.parametrize("kind", [HillClimb, Tabu, Anneal, Order])
def test_each_restart_is_a_run_with_a_trace(data, kind):
    found = pk.search(data, kind(restarts=3))
    assert len(found.runs) == 4
    assert max(run.score for run in found.runs) == pytest.approx(found.score)
    for run in found.runs:
        assert len(run.trace) == len(run.seconds) > 0
        assert max(run.trace) <= run.score
        assert list(run.seconds) == sorted(run.seconds)


def test_tabu_walks_downhill_for_as_long_as_its_patience(data):
    run = pk.search(data, Tabu(memory=10, patience=25)).runs[0]
    last_record = next(step for step, score in enumerate(run.trace) if score > run.score - 1e-6)
    assert len(run.trace) - 1 - last_record == 25
    assert min(run.trace[last_record:]) < run.score - 1e-3


def test_annealing_accepts_more_when_hotter(data):
    cold, hot = (
        pk.search(data, Anneal(temperature=t, max_steps=5000), score="bic").runs[0]
        for t in (0.1, 50)
    )
    assert (cold.temperature, hot.temperature, hot.steps) == (0.1, 50, 5000)
    assert 0 < cold.acceptance_rate < hot.acceptance_rate < 1
    assert any(after < before - 1 for before, after in itertools.pairwise(hot.trace))
    cool, warm = (pk.search(data, Anneal(acceptance_rate=rate)).runs[0] for rate in (0.01, 0.5))
    assert cool.temperature < warm.temperature


@pytest.mark.parametrize("method", ["order", "anneal"])
@given_enough_time(0.5)
def test_a_time_limit_is_used_and_only_adds_to_the_result(method, time_limit):
    table = sampled(10, 300)
    quick, patient = pk.search(table, method), pk.search(table, method, time_limit=time_limit)
    assert (quick.stopped, patient.stopped) == ("converged", "time_limit")
    assert len(patient.runs) > len(quick.runs)
    assert patient.score >= quick.score
    assert patient.trace[: len(quick.trace)] == pytest.approx(quick.trace)


@pytest.mark.parametrize("method", ["hill_climb", "tabu", "anneal", Order(restarts=2)])
def test_a_tiny_cache_changes_nothing(data, method):
    tight = pk.search(data, method, threads=1, memory_limit=700_000)
    assert tight == pk.search(data, method)


def test_a_search_that_cannot_fit_is_refused(data):
    with pytest.raises(pk.TooLarge, match=r"30 columns needs \d+ kB"):
        pk.search(data, memory_limit=1000)


@given_enough_time(0.3)
def test_progress_is_reported(data, capsys, time_limit):
    reports = []
    found = pk.search(data, time_limit=time_limit, progress=reports.append)
    assert len(reports) > 1
    assert (reports[-1].score, reports[-1].fraction) == (found.score, 1)
    assert [r.score for r in reports[:-1]] == sorted(r.score for r in reports[:-1])
    assert capsys.readouterr().err == ""
    pk.search(data, time_limit=1.2, progress=True)
    assert "best score" in capsys.readouterr().err


def test_learn_searches_and_fits(data):
    knowledge = pk.Knowledge(tiers=[data.names[:10], data.names[10:]])
    found = pk.search(data, "tabu", knowledge=knowledge)
    net = pk.learn(data, "tabu", knowledge=knowledge, prior=None)
    assert (net.dag, net.cpdag) == (found.dag, found.cpdag)
    assert net.log_likelihood(data).sum() == pytest.approx(pk.score(found.dag, data, "loglik"))


def test_an_interrupted_learn_gives_a_network(data):
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(pk.Interrupted) as caught:
        pk.learn(data, time_limit=30, progress=interrupt)
    assert np.isfinite(caught.value.result.log_likelihood(data)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: pk.search(d, "hillclimb"), "did you mean 'hill_climb'"),
        (lambda d: pk.search(d, Tabu), r"such as pgmkit.methods.Tabu\(\)"),
        (lambda d: pk.search(d, max_parents=-1), "max_parents must be a whole number"),
        (lambda d: pk.search(d, seed=1.5), "seed must be"),
        (lambda d: pk.search(d, threads=0), "threads must be"),
        (lambda d: pk.search(d, time_limit=float("nan")), "time_limit must be"),
        (lambda d: pk.search(d, progress="yes"), "progress must be"),
        (lambda d: pk.search(d, knowledge={}), "must be a pgmkit.Knowledge"),
        (lambda d: Tabu(memory=None), "memory must be"),
        (lambda d: Anneal(temperature=0), "temperature must be"),
        (lambda d: Anneal(acceptance_rate=1), "below 1"),
        (lambda d: Anneal(temperature=1, acceptance_rate=0.5), "not both"),
    ],
)
def test_bad_options_are_named(data, call, message):
    with pytest.raises(pk.OptionError, match=message):
        call(data)


def while_reading(monkeypatch, event):
    read = pk.Dataset.__init__

    def eventful(*arguments, **options):
        event()
        read(*arguments, **options)

    monkeypatch.setattr(pk.Dataset, "__init__", eventful)


@pytest.mark.parametrize("call", [pk.learn, pk.search, pk.ScoreCache])
def test_ctrl_c_while_reading_is_an_interruption_without_a_result(call, monkeypatch):
    while_reading(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(pk.Interrupted) as caught:
        call({"a": [0, 1]})
    assert caught.value.result is None


def test_the_time_limit_of_learn_includes_reading(monkeypatch):
    while_reading(monkeypatch, lambda: time.sleep(0.1))
    with pytest.warns(pk.InferenceWarning, match="only the 0 arcs found by then"):
        assert pk.learn({"a": [0, 1] * 20, "b": [0, 1] * 20}, time_limit=0.05).dag.arcs == ()
