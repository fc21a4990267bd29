"""The order search: on lists of parent sets, on long tables, and when it stops."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from busy_machine import given_enough_time
from learning.structure.helpers import sampled
from pgmkit.data.repeats import systematic_sample
from pgmkit.learning.structure import solving
from pgmkit.methods import Order


def cache_of(lists, folder):
    """`lists[child]` maps tuples of numbered parents to scores."""
    lines = [str(len(lists))]
    for child, sets in enumerate(lists):
        lines.append(f"{child} {len(sets)}")
        lines += [" ".join(map(str, (score, len(own), *own))) for own, score in sets.items()]
    (folder / "lists.jkl").write_text("\n".join(lines) + "\n")
    return pk.ScoreCache.load(folder / "lists.jkl")


def random_lists(nodes, count, chance):
    """Only an order of the nodes that is kept secret is sure to admit a graph."""
    order = chance.sample(range(nodes), nodes)
    lists = []
    for child in range(nodes):
        others, earlier = [x for x in order if x != child], order[: order.index(child)]
        sets = [chance.sample(others, chance.randint(1, min(3, nodes - 1))) for _ in range(count)]
        sets.append(chance.sample(earlier, min(len(earlier), chance.choice([0, 0, 1]))))
        lists.append({tuple(sorted(own)): len(own) * chance.random() - 9 for own in sets})
    return lists


def best_in_order(lists, order):
    return sum(
        max((s for own, s in lists[child].items() if set(own) <= set(order[:place])), default=-1e9)
        for place, child in enumerate(order)
    )


@settings(max_examples=30)
@given(st.integers(2, 6), st.integers(0, 8), st.integers(0, 10**6))
def test_on_lists_it_finds_the_best_of_all_orders(tmp_path_factory, nodes, count, seed):
    lists = random_lists(nodes, count, random.Random(seed))
    found = pk.search(cache_of(lists, tmp_path_factory.mktemp("lists")), Order(restarts=1))
    best = max(best_in_order(lists, order) for order in itertools.permutations(range(nodes)))
    assert found.score == pytest.approx(best)


def test_parents_that_gain_only_together_are_found(tmp_path):
    lists = [{(): -9.0} for _ in range(30)]
    for child in range(0, 30, 5):
        lists[child][tuple(range(child + 1, child + 5))] = -1.0
    assert len(pk.search(cache_of(lists, tmp_path), "order").dag.arcs) == 24


def test_a_planted_graph_is_found_among_more_possible_parents_than_a_word_has_bits(tmp_path):
    chance = random.Random(1)
    lists = random_lists(90, 120, chance)
    for child, sets in enumerate(lists):
        sets[tuple(sorted(chance.sample(range(child), min(child, 2))))] = 0.0
    assert pk.search(cache_of(lists, tmp_path), Order(restarts=0)).score == 0


def test_on_lists_steps_are_offspring_and_threads_change_nothing(tmp_path):
    cache = cache_of(random_lists(90, 30, random.Random(2)), tmp_path)
    one, three = (pk.search(cache, Order(restarts=1, max_steps=20), threads=n) for n in (1, 3))
    assert (one.stopped, [run.steps for run in one.runs]) == ("max_steps", [20, 20])
    assert one.dag == three.dag


@pytest.mark.parametrize(("name", "optimum"), [("soybean", -3122.0630), ("kdd_test", -57209.5659)])
def test_comes_close_to_published_optima(shared, name, optimum):
    cache = pk.ScoreCache.load(shared / "data" / "optimal" / f"{name}.jkl.gz")
    assert pk.search(cache, Order(restarts=1)).score == pytest.approx(optimum, rel=1e-4)


def test_threads_change_nothing_under_a_tight_memory_limit():
    chance = np.random.default_rng(0)
    signs = chance.normal(size=(2000, 5)) @ chance.normal(size=(5, 30)) > 0
    data = pk.Dataset({f"x{index}": column for index, column in enumerate(signs.T)})
    one, three = (pk.search(data, score="bic", memory_limit=7e5, threads=n) for n in (1, 3))
    assert one == three


def test_restarts_end_soon_after_the_last_gain():
    data = sampled(30, 30_000)
    found, long = (pk.search(data, how, score="bic") for how in (Order(), Order(restarts=20)))
    assert found.score == pytest.approx(long.score)
    assert len(found.runs) < 15


@given(st.lists(st.integers(0, 30), min_size=3, max_size=3).filter(any), st.floats(0, 0.999))
def test_a_sample_gives_each_kind_of_row_its_share_of_the_weight(counts, offset):
    states = {"a": ["x", "y", "z"]}
    repeated = pk.Dataset({"a": np.repeat(states["a"], counts)}, states=states)
    for data in (repeated, pk.Dataset(states, states=states, weights=counts)):
        drawn = np.bincount(systematic_sample(data, 10, offset).codes("a"), minlength=3)
        assert drawn == pytest.approx(10 * np.array(counts) / sum(counts), abs=1)
        assert not drawn[np.array(counts) == 0].any()


@pytest.fixture
def samples(monkeypatch):
    """Makes 8,000 rows a long table, and lists the samples that are drawn."""
    drawn = []

    def draw(*arguments):
        drawn.append(systematic_sample(*arguments))
        return drawn[-1]

    monkeypatch.setattr(solving, "_MIN_ROWS_TO_SAMPLE", 8000)
    monkeypatch.setattr(solving, "_MIN_SAMPLE_ROWS", 100)
    monkeypatch.setattr(solving, "systematic_sample", draw)
    return drawn


@pytest.fixture(scope="module")
def long_table():
    frame, chance = sampled(10, 8000).to_pandas(), np.random.default_rng(0)
    coin = chance.random(8000) < 0.5
    rare = np.arange(8000) < 6
    weak = coin ^ (chance.random(8000) < 0.46)
    return frame.assign(coin=coin, weak=weak, rare=rare, echo=rare)


@pytest.mark.parametrize("score", ["bic", "auto"])
def test_all_the_rows_restore_what_a_sample_misses(samples, long_table, score):
    found = pk.search(long_table, "order", score=score)
    pairs = set(map(frozenset, found.dag.arcs))
    assert [len(sample) for sample in samples] == [500]
    assert {frozenset({"coin", "weak"}), frozenset({"rare", "echo"})} <= pairs
    assert found.score == pytest.approx(pk.score(found.dag, long_table, score))
    assert found.score == pytest.approx(pk.search(long_table, Order(restarts=9), score=score).score)


def test_sorted_rows_give_the_same_sample_and_graph(samples, long_table):
    by_value = long_table.sort_values(list(long_table.columns)).iloc[:, ::-1]
    one, other = (pk.search(table, "order").dag for table in (long_table, by_value))
    assert set(one.arcs) == set(other.arcs)
    first, second = (sorted(zip(*map(s.codes, sorted(s.names)), strict=True)) for s in samples)
    assert first == second


def test_a_sample_keeps_to_the_design_and_the_knowledge(samples, long_table):
    chance = np.random.default_rng(1)
    data = pk.Dataset(
        long_table.iloc[:, :4].assign(size=chance.normal(size=8000)),
        weights=chance.random(8000),
        groups=np.maximum(np.arange(8000) % 400, 380) * (np.arange(8000) > 0),
        interventions={"x1": chance.random(8000) < 0.3},
    )
    found = pk.search(data, "order", knowledge=pk.Knowledge(required=[("size", "x0")]))
    assert len(samples) == 1
    assert ("size", "x0") in found.dag.arcs
    assert found.score == pytest.approx(pk.score(found.dag, data))


def test_a_long_table_obeys_a_time_limit(samples, long_table):
    assert pk.search(long_table, "order", time_limit=0).stopped == "time_limit"
    limited = pk.search(long_table, "order", score="bic", time_limit=0.5)
    assert limited.stopped == "time_limit"
    assert limited.score == pytest.approx(pk.score(limited.dag, long_table, "bic"))


@pytest.mark.parametrize("stop", ["time_limit", "interrupted"])
@given_enough_time(1)
def test_a_sample_that_is_cut_short_keeps_its_graph(
    samples, long_table, monkeypatch, stop, time_limit
):
    """The search of the sample is made endless, so that only the stop can end it."""
    solve = solving.solve

    def endless(problem, _, context):
        return solve(problem, Order(restarts=10**9), context)

    def interrupt(now):
        if samples and now.seconds > time_limit / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(solving, "solve", endless)
    if stop == "time_limit":
        found = pk.search(long_table, "order", score="bic", time_limit=time_limit)
        assert found.runs
    else:
        with pytest.raises(pk.Interrupted) as caught:
            pk.search(long_table, "order", score="bic", progress=interrupt)
        found = caught.value.result
    assert found.stopped == stop
    assert len(found.dag.arcs) > 3
    assert found.score == pytest.approx(pk.score(found.dag, long_table, "bic"))
