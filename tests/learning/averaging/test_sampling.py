"""The samplers, against enumeration and exact sums."""

import math
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from busy_machine import given_enough_time
from learning.averaging.enumeration import (
    assert_follow,
    counts_of,
    enumerated,
    flat,
    matrix,
    placeholder,
    random_score,
)
from learning.structure.helpers import assert_obeys, knowledge_about, sampled
from pgmkit.learning.averaging import chains, starts

ignore_mixing = pytest.mark.filterwarnings("ignore::pgmkit.MixingWarning")


@pytest.fixture
def no_jumps(monkeypatch):
    """Leaves small tables only the moves that large ones have."""
    monkeypatch.setattr(chains, "_MAX_WORK_ON_JUMPS", 0)


@pytest.fixture(params=["mcmc", "mcmc without jumps", "single_arc"])
def method(request):
    if "without" in request.param:
        request.getfixturevalue("no_jumps")
    return request.param.split()[0]


@pytest.mark.parametrize(
    ("nodes", "score"), [(3, flat), (4, flat), (5, flat), (4, random_score(0, 1))]
)
def test_graphs_are_visited_in_proportion(method, nodes, score):
    table = placeholder(nodes)
    sweeps = 30_000 if method == "single_arc" else 3000
    found = pk.posterior(table, method, score=score, chains=2, sweeps=sweeps)
    _, shares, arcs = enumerated(table.names, score)
    counts = counts_of(found.sample_dags(1500), table.names)
    if nodes == 5:  # too many graphs to see each, so neighbours in the list are pooled
        counts, shares = (np.add.reduceat(x, range(0, len(x), 300)) for x in (counts, shares))
    assert_follow(counts, shares)
    np.testing.assert_allclose(matrix(found), arcs, atol=0.025)


@settings(max_examples=6)
@given(st.data(), st.sampled_from(["mcmc", "single_arc"]), st.sampled_from(["search", "random"]))
def test_knowledge_is_obeyed(data, method, start):
    table, score = placeholder(5), random_score(0, 0.5)
    knowledge, limits = data.draw(knowledge_about(table.names))
    options = {"score": score, "knowledge": knowledge, "max_parents": limits, "start": start}
    found = pk.posterior(table, method, sweeps=1000 if method == "mcmc" else 10_000, **options)
    for dag in found.sample_dags(50):
        assert_obeys(dag, knowledge, limits)
    arcs = enumerated(table.names, score, knowledge, limits)[2]
    np.testing.assert_allclose(matrix(found), arcs, atol=0.05)


@pytest.mark.parametrize("rows", [200, 20_000])
def test_chains_agree_with_exact_sums(no_jumps, rows):
    table = sampled(10, rows)
    found = pk.posterior(table, "mcmc", sweeps=1200, start="random")
    assert found.diagnostics.converged
    assert found.log_marginal_likelihood is None
    np.testing.assert_allclose(matrix(found), matrix(pk.posterior(table, "exact")), atol=0.04)


@ignore_mixing
def test_parents_beyond_the_lists_keep_their_weight():
    """The child has 2^69 parent sets, of which the lists hold a few hundred."""
    table = placeholder(70)
    child, *others = table.names
    knowledge = pk.Knowledge(allowed=[(other, child) for other in others])
    found = pk.posterior(
        table,
        score=lambda _, parents: -4.0 * len(parents),
        knowledge=knowledge,
        chains=2,
        sweeps=300,
    )
    expected = len(others) / (1 + math.exp(4))
    assert sum(found.probability(other, child) for other in others) == pytest.approx(
        expected, abs=0.4
    )


def test_parents_that_help_only_together_are_found(no_jumps):
    columns = np.random.default_rng(0).integers(2, size=(20_000, 6))
    columns[:, 2] = columns[:, 0] ^ columns[:, 1]
    found = pk.posterior(columns, sweeps=1000, start=pk.DAG(map(str, range(6)), []))
    np.testing.assert_allclose(matrix(found), matrix(pk.posterior(columns)), atol=0.05)


@ignore_mixing
def test_threads_kernels_and_executors_change_nothing(method, monkeypatch):
    table = sampled(8, 200)
    found = pk.posterior(table, method, sweeps=100, threads=1)
    assert found != pk.posterior(table, method, sweeps=100, seed=1)
    monkeypatch.setenv("PGMKIT_KERNELS", "portable")
    assert found == pk.posterior(table, method, sweeps=100, threads=3)
    with ThreadPoolExecutor(2) as pool:
        spread = pk.posterior(table, method, sweeps=100, executor=pool)
    assert found == spread
    assert found.sample_dags(20) == spread.sample_dags(20)


def ring(child, parents):
    """A graph can have any two of the three arcs of a ring, and single arcs cannot change which."""
    return 99.0 if "".join((*parents, child)) in ("ab", "bc", "ca") else -99.0 * len(parents)


@pytest.mark.parametrize("start", ["search", pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])])
def test_single_arcs_that_all_start_on_one_peak_are_reported(start):
    table = {name: [0, 1] for name in "abc"}
    with pytest.warns(pk.MixingWarning, match="method='mcmc'"):
        found = pk.posterior(table, "single_arc", score=ring, start=start, sweeps=500)
    if start != "search":
        assert found.diagnostics.disagreement == 0
        assert found.diagnostics.pilot_gap == pytest.approx(2 / 3, abs=0.05)
        assert "from tempered chains by 0.6" in repr(found)


@pytest.mark.parametrize(
    ("scores", "kept"),
    [
        ([0, -50, -20, -90], [0, 0, -20, 0]),
        ([-3, -50, 0, -9], [-3, 0, 0, -9]),
        ([0, -99], [0, -99]),
    ],
)
def test_at_least_two_chains_start_from_searches_of_their_own(scores, kept):
    assert starts._without_hopeless([SimpleNamespace(score=x, dag=x) for x in scores]) == kept


def test_chains_that_are_stuck_apart_are_reported():
    table = {name: [0, 1] for name in "abc"}
    with pytest.warns(pk.MixingWarning, match=r"differ by up to 1.00.*method='mcmc'"):
        found = pk.posterior(table, "single_arc", score=ring, start="random", chains=8, sweeps=500)
    assert found.diagnostics.effective_samples < 200
    assert "mixed poorly" in repr(found)
    assert pk.posterior(table, score=ring, sweeps=500).probability("b", "c") == pytest.approx(
        2 / 3, abs=0.05
    )


@ignore_mixing
@given_enough_time(0.5)
def test_chains_fill_the_time_limit_or_say_that_it_is_too_short(time_limit):
    table = sampled(4, 50)
    assert pk.posterior(table, "mcmc", time_limit=time_limit).stopped == "time_limit"
    with pytest.raises(pk.TooLarge, match="no samples"):
        pk.posterior(table, "mcmc", time_limit=0)


def test_ctrl_c_keeps_the_samples_so_far():
    def interrupt(progress):
        if 0.25 < (progress.fraction or 0) < 1:
            raise KeyboardInterrupt

    with pytest.raises(pk.Interrupted) as caught:
        pk.posterior(sampled(6, 50), "single_arc", sweeps=100_000, progress=interrupt)
    assert caught.value.result.stopped == "interrupted"
    assert caught.value.result.diagnostics.samples > 0
