"""What a learner returns when it has no time."""

import math

import numpy as np
import pytest

import pgmkit as pk
from pgmkit.base.context import Context
from robustness.long_calls import network, rows


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(Context, "with_grace", lambda context: context)


@pytest.mark.parametrize("kind", ["tables", "gaussian", "mixed"])
def test_a_network_without_an_iteration_of_em_says_so_also_in_its_file(kind, no_grace, tmp_path):
    with pytest.warns(UserWarning, match="no time for one iteration"):
        net = pk.fit(network(kind).dag, rows(kind, True), time_limit=0)
    net.save(tmp_path / "net.json")
    for copy in (net, pk.load(tmp_path / "net.json")):
        assert (copy.stopped, copy.em.converged, copy.em.iterations) == ("time_limit", False, 0)
        assert math.isnan(copy.em.log_likelihood)
        assert "stopped early (time_limit)" in repr(copy)
    assert np.isfinite(net.log_likelihood(net.sample(5))).all()


@pytest.mark.parametrize("missing", [False, True])
def test_learn_warns_of_a_search_that_was_cut_short(missing):
    with pytest.warns(UserWarning, match="time_limit") as caught:
        net = pk.learn(rows("mixed", missing), time_limit=0)
    assert any("ended the search" in str(warning.message) for warning in caught)
    assert net.stopped == "time_limit"


def test_ctrl_c_while_learn_fits_keeps_the_graph(monkeypatch):
    def fit(*arguments, time_limit, **options):
        if time_limit is None:
            raise pk.Interrupted(None)
        return pk.fit(*arguments, time_limit=0, **options)

    monkeypatch.setattr("pgmkit.learning.bayesian.fit", fit)
    with (
        pytest.warns(UserWarning, match="After Ctrl-C") as caught,
        pytest.raises(pk.Interrupted) as stop,
    ):
        pk.learn(rows("mixed", count=500), "hill_climb")
    assert not any("time_limit" in str(warning.message) for warning in caught)
    assert stop.value.result.stopped == "interrupted"
    assert stop.value.result.dag.arcs


def test_a_network_that_had_time_is_finished():
    net = pk.learn(pk.examples.asia().sample(200), "hill_climb", time_limit=1000)
    assert net.stopped == "finished"
    assert "stopped" not in repr(net)


@pytest.mark.parametrize("l1", [None, 10.0])
def test_the_graphical_lasso_keeps_the_required_edges(l1):
    knowledge = pk.Knowledge(required=[("x0", "x1")])
    net = pk.learn_markov(rows("gaussian"), knowledge=knowledge, l1=l1, time_limit=0)
    assert net.learning.stopped == "time_limit"
    assert list(net.graph.edges) == [("x0", "x1")]


def test_a_query_does_not_pass_on_the_result_of_a_fit_inside_it(monkeypatch):
    def estimate(*_):
        raise pk.Interrupted("part of a fit")

    data = pk.examples.asia().sample(50)
    net = pk.fit(pk.examples.asia().dag, data, score="bic")
    monkeypatch.setattr("pgmkit.em.posterior.estimate", estimate)
    with pytest.raises(pk.Interrupted) as stop:
        net.parameter_posterior(data, method="laplace")
    assert stop.value.result is None
