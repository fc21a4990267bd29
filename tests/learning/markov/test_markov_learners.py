"""The structure learners, on data whose graph is known."""

import functools
import itertools
import pickle

import numpy as np
import pytest

import pgmkit as pk
from pgmkit.learning.markov import long_tables

METHODS = ["auto", "induction", "l1", "trees", "blankets"]
every_method = pytest.mark.parametrize("method", METHODS)
RING = {frozenset(pair) for pair in ["ab", "bc", "cd", "de", "ea"]}


@functools.cache
def ring(count=3000, seed=0):
    """Exact draws from a ring whose neighbours tend to agree, and an unrelated column."""
    sizes = [2, 3, 2, 4, 3, 2]
    cells = np.array(list(itertools.product(*map(range, sizes))))
    odds = np.exp(1.2 * (cells[:, :5] == np.roll(cells[:, :5], 1, axis=1)).sum(axis=1))
    rows = np.random.default_rng(seed).choice(cells, count, p=odds / odds.sum())
    return dict(zip("abcdef", rows.T, strict=True))


def edges(net):
    return set(map(frozenset, net.graph.edges))


@every_method
def test_a_ring_of_many_state_columns_is_found(method):
    net = pk.learn_markov(ring(), method)
    assert edges(net) == RING
    assert (net.learning.method, net.learning.stopped) == (method, "converged")
    assert pickle.loads(pickle.dumps(net)).features == net.features


@every_method
def test_a_given_penalty_is_used_and_recorded(method):
    net = pk.learn_markov(ring(), method, l1=60, l2=2)
    assert edges(net) >= RING
    assert (net.learning.l1, net.learning.l2, net.learning.validation_score) == (60, 2, None)
    assert not edges(pk.learn_markov(ring(), method, l1=1e6))


@pytest.mark.parametrize("method", ["auto", "induction", "trees"])
def test_an_interaction_of_three_columns_is_found(method):
    random = np.random.default_rng(0)
    a, b, d = random.integers(2, size=(3, 4000))
    rows = {"a": a, "b": b, "c": random.random(4000) < np.where(a & b, 0.95, 0.1), "d": d}
    net = pk.learn_markov(rows, method)
    assert edges(net) == {frozenset(pair) for pair in ["ab", "ac", "bc"]}
    for x, y in itertools.product([0, 1], repeat=2):
        chance = net.query("c", given={"a": x, "b": y})[True]
        assert chance == pytest.approx(0.95 if x and y else 0.1, abs=0.03)


def test_strong_dependences_in_few_rows_bring_few_false_edges():
    truth = pk.examples.random_network(25, states=3, concentration=0.15, seed=2)
    found = edges(pk.learn_markov(truth.sample(400), objective="pseudo_likelihood"))
    moral = set(map(frozenset, truth.dag.moral().edges))
    assert len(found - moral) <= 3
    assert len(found & moral) >= 0.7 * len(moral)


def test_parity_is_found_though_no_pair_shows_it():
    a, b, d = np.random.default_rng(0).integers(2, size=(3, 2000))
    net = pk.learn_markov({"a": a, "b": b, "c": a ^ b, "d": d})
    assert net.query("c", given={"a": 1, "b": 0})[1] > 0.98


def test_the_order_of_rows_and_columns_merging_and_threads_play_no_part():
    rows = ring()
    expected = set(pk.learn_markov(rows, threads=1).features)
    assert (
        set(pk.learn_markov({n: rows[n][::-1] for n in "fcbead"}, threads=3).features) == expected
    )
    kinds, counts = np.unique(np.array(list(rows.values())), axis=1, return_counts=True)
    merged = pk.Dataset(dict(zip(rows, kinds, strict=True)), weights=counts)
    assert set(pk.learn_markov(merged).features) == expected


def test_the_validation_score_is_that_of_the_result():
    held = ring(500, 1)
    for options in ({}, {"l1": 5}):
        net = pk.learn_markov(ring(), validation=held, **options)
        assert net.learning.validation_score == pytest.approx(
            net.pseudo_log_likelihood(held).mean()
        )


@every_method
@pytest.mark.parametrize("options", [{}, {"l1": 1}, {"time_limit": 0}])
def test_knowledge_is_obeyed_in_either_direction(method, options):
    known = pk.Knowledge(required=[("f", "b")], forbidden=[("b", "a"), ("c", "d")])
    found = edges(pk.learn_markov(ring(600), method, knowledge=known, **options))
    assert frozenset("bf") in found
    assert not found & {frozenset("ab"), frozenset("cd")}


def test_allowed_edges_and_a_required_one_without_any_dependence():
    allowed = pk.Knowledge(allowed=[("b", "a"), ("a", "e")])
    assert edges(pk.learn_markov(ring(), knowledge=allowed)) == {frozenset("ab"), frozenset("ae")}
    rows, required = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, pk.Knowledge(required=[("a", "b")])
    assert edges(pk.learn_markov(rows, knowledge=required)) == {frozenset("ab")}


@every_method
@pytest.mark.parametrize("options", [{}, {"l1": 0, "l2": 0}])
def test_constant_and_copied_columns_leave_weights_finite(method, options):
    a, b = np.random.default_rng(0).integers(2, size=(2, 300))
    columns = {"a": a, "copy": a, "b": b, "one": 0 * a, "declared": 0 * a}
    net = pk.learn_markov(pk.Dataset(columns, states={"declared": [0, 1]}), method, **options)
    assert max(abs(feature.weight) for feature in net.features) < 30
    assert net.query("copy", given={"a": 1})[1] > 0.99
    assert net.markov_blanket("one") == net.markov_blanket("declared") == ()


@every_method
@pytest.mark.parametrize(
    "rows", [{"a": ["x"]}, {"a": ["x"] * 30, "b": [1] * 30}, {"a": [0, 1] * 15}]
)
def test_the_smallest_tables(method, rows):
    net = pk.learn_markov(rows, method)
    assert net.graph.edges == ()
    assert np.isfinite(net.log_likelihood(rows)).all()


def test_exact_likelihood_matches_the_marginals():
    net = pk.learn_markov(ring(), objective="likelihood")
    assert net.learning.objective == "likelihood"
    assert net.query("d").values == pytest.approx(np.bincount(ring()["d"]) / 3000, abs=1e-4)


def test_by_default_thin_and_dense_graphs_match_the_marginals():
    rows = pk.examples.random_network(12, seed=1).sample(400, seed=1)
    net = pk.learn_markov(rows)
    assert net.learning.objective == "likelihood"
    for name, states in net.states.items():
        shares = np.bincount(rows.codes(name), minlength=len(states)) / 400
        assert net.query(name).values == pytest.approx(shares, abs=1e-3)
    wide = np.random.default_rng(0).integers(2, size=(100, 25))
    clique = pk.Knowledge(required=list(itertools.combinations(map(str, range(25)), 2)))
    net = pk.learn_markov(wide, "l1", knowledge=clique)
    assert net.learning.objective == "likelihood"
    assert net.query("0", method="gibbs")[1] == pytest.approx(wide[:, 0].mean(), abs=0.02)
    left = pk.learn_markov(wide, "l1", knowledge=clique, objective="pseudo_likelihood")
    assert left.learning.objective == "pseudo_likelihood"


def test_continuous_columns_give_a_gaussian_network():
    steps = np.random.default_rng(0).normal(size=(3, 2000)).cumsum(axis=0)
    rows = dict(zip("abc", steps, strict=True))
    net = pk.learn_markov(rows, knowledge=pk.Knowledge(forbidden=[("c", "a")]))
    assert isinstance(net, pk.GaussianMarkovNetwork)
    assert edges(net) == {frozenset("ab"), frozenset("bc")}
    with pytest.raises(pk.Error, match="graphical lasso"):
        pk.learn_markov(rows, "trees")


def test_ctrl_c_gives_the_best_so_far():
    scores = []

    def watch(progress):
        scores.append(progress.score)
        if len(set(scores)) == 3:
            raise KeyboardInterrupt

    with pytest.raises(pk.Interrupted) as stop:
        pk.learn_markov(ring(), progress=watch)
    assert stop.value.result.learning.stopped == "interrupted"
    assert edges(stop.value.result)
    assert pk.learn_markov(ring(), time_limit=0).learning.stopped == "time_limit"


BOTH = pk.Knowledge(required=[("a", "b")], forbidden=[("b", "a")])
PLAIN = {"a": [0, 1], "b": [0, 1]}


@pytest.mark.parametrize(
    ("rows", "options", "error", "words"),
    [
        (pk.Dataset(PLAIN, interventions={"a": [True, False]}), {}, pk.DataError, "causal"),
        (PLAIN, {"validation": {"a": [0], "b": [2]}}, pk.DataError, "known states"),
        (PLAIN, {"knowledge": BOTH}, pk.KnowledgeError, "both required and forbidden"),
        (PLAIN, {"knowledge": pk.Knowledge(tiers=[["a"], ["b"]])}, pk.KnowledgeError, "tiers"),
        (pk.Dataset(PLAIN, weights=[1e40, 1e40]), {}, pk.DataError, "add up to"),
        (PLAIN, {"method": "tree"}, pk.Error, "'trees'"),
        (PLAIN, {"objective": "exact"}, pk.Error, "'likelihood'"),
        (PLAIN, {"l1": -1}, pk.Error, "l1"),
        (PLAIN, {"memory_limit": 100}, pk.TooLarge, "memory_limit"),
    ],
)
def test_refusals(rows, options, error, words):
    with pytest.raises(error, match=words):
        pk.learn_markov(rows, **options)


def test_the_best_published_figure_on_nltcs(shared):
    train, valid, test = (
        pk.Dataset(shared / "data" / "density" / f"nltcs.{part}.csv.gz", header=False)
        for part in ("train", "valid", "test")
    )
    net = pk.learn_markov(train, validation=valid, objective="pseudo_likelihood")
    assert net.pseudo_log_likelihood(test).mean() / 16 >= -0.3075


@every_method
def test_a_few_rows_of_independent_columns_give_hardly_an_edge(method):
    rows = np.random.default_rng(0).integers(2, size=(15, 30))
    assert len(edges(pk.learn_markov(rows, method))) <= 2


@every_method
def test_columns_that_are_independent_of_near_copies_get_no_edge(method):
    rows = {"rain": [1, 0] * 50, "wet": [1, 0] * 50, "odd": [0, 0, 1, 1] * 25}
    assert edges(pk.learn_markov(rows, method)) == {frozenset(["rain", "wet"])}
    random = np.random.default_rng(0)
    rows = {f"noise{index}": random.integers(2 + index % 3, size=100) for index in range(8)}
    a, b = random.integers(2, size=100), random.integers(3, size=100)
    rows |= {"a": a, "A": a, "b": b, "B": np.where(random.random(100) < 0.97, b, 0)}
    assert edges(pk.learn_markov(rows, method)) == {frozenset("aA"), frozenset("bB")}


@pytest.mark.parametrize("method", ["auto", "induction", "trees"])
def test_a_long_table_shows_an_edge_too_weak_for_its_pilot(method, monkeypatch):
    monkeypatch.setattr(long_tables, "_LONG", 300)
    monkeypatch.setattr(long_tables, "_PILOT_ROWS", 200)
    rows = ring(20_000)
    agrees = np.random.default_rng(1).random(20_000) < 0.54
    rows = rows | {"g": np.where(agrees, rows["f"], 1 - rows["f"])}
    net = pk.learn_markov(rows, method, threads=1)
    assert edges(net) == RING | {frozenset("fg")}
    backwards = {name: rows[name][::-1] for name in reversed(rows)}
    assert set(pk.learn_markov(backwards, method, threads=3).features) == set(net.features)
