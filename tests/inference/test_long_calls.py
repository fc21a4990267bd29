"""Time limits, progress and Ctrl-C, in every engine."""

import _thread
import functools

import numpy as np
import pytest

import pgmkit as pk

ASIA, SEEN = pk.examples.asia(), {"xray": "yes"}
TABLES = pk.examples.random_network(300, states=2, mean_parents=1.5)
GAUSSIAN = pk.examples.random_gaussian_network(300)
DOSES = {"dose": [0.1, 0.5, 0.9, 1.3, 1.7, 2.1], "ill": [0, 0, 1, 0, 1, 1]}
MIXED = pk.fit(pk.DAG(DOSES, [("dose", "ill")]), DOSES)


@functools.cache
def few_columns(net):
    drawn = net.sample(20_000)
    read = drawn.codes if net.states else drawn.values
    columns = {name: read(name) for name in net.dag.nodes[::5]}
    return (
        {name: np.take(net.states[name], x) for name, x in columns.items()}
        if net.states
        else columns
    )


# Each would take seconds or more.
CALLS = {
    "elimination": lambda **options: TABLES.impute(
        few_columns(TABLES), method="elimination", **options
    ),
    "loopy": lambda **options: TABLES.marginals(few_columns(TABLES), method="loopy", **options),
    "gaussian": lambda **options: GAUSSIAN.marginals(few_columns(GAUSSIAN), **options),
    "weighting": functools.partial(
        ASIA.query, "lung", SEEN, method="likelihood_weighting", samples=10**11
    ),
    "gibbs": functools.partial(ASIA.query, "lung", SEEN, method="gibbs", samples=10**11),
    "mixed": functools.partial(MIXED.query, "dose", {"ill": 1}, method="gibbs", samples=10**11),
    "sample": functools.partial(ASIA.sample, 10**8, memory_limit=1e10),
    "sample given": functools.partial(ASIA.sample, 10**8, SEEN, memory_limit=1e10),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_stops_at_its_time_limit(name):
    with pytest.raises(pk.TooLarge, match="time_limit"):
        CALLS[name](time_limit=0.01, threads=2)


@pytest.mark.parametrize("name", CALLS)
def test_a_call_reports_progress_and_ctrl_c_ends_it(name):
    with pytest.raises(pk.Interrupted):
        CALLS[name](progress=lambda _: _thread.interrupt_main(), threads=2)


def test_a_query_that_runs_out_of_time_is_not_approximated(monkeypatch):
    def slow(graph, circuit, given, targets, maximises, context):
        context.check()  # as native code does every so often

    monkeypatch.setattr("pgmkit.inference.exact.native.answer", slow)
    with pytest.raises(pk.TooLarge, match="time_limit"):
        ASIA.query("lung", time_limit=0, samples=100)
