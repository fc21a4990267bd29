"""PC, MMHC and IAMB on data, with their limits and errors."""

import itertools
import json
import time

import numpy as np
import pytest
from click.testing import CliRunner

import pgmkit as pk
from busy_machine import given_enough_time
from independence.graph_helpers import blank, pairs
from learning.structure.helpers import sampled
from pgmkit.cli import main
from pgmkit.methods import MMHC, PC


def chain(kind, set_rows, rows=4000):
    """a -> b -> c, where the columns in `set_rows` are drawn afresh in those rows."""
    random, table, parent = np.random.default_rng(0), {}, None
    for name in "abc":
        if kind == "categorical":
            fresh, column = random.integers(2, size=(2, rows))
            if parent is not None:
                column = np.where(random.random(rows) < 0.6, parent, column)
        else:
            fresh, column = random.normal(size=(2, rows))
            column = column if parent is None else column + parent
        table[name] = parent = np.where(set_rows.get(name, False), fresh, column)
    return pk.Dataset(table, interventions=set_rows)


HALF = np.arange(4000) < 2000


@pytest.mark.parametrize("kind", ["categorical", "continuous"])
@pytest.mark.parametrize(
    ("set_rows", "arcs"),
    [
        ({}, []),
        ({"a": HALF}, ["ab", "bc"]),
        ({"b": HALF}, ["ab", "bc"]),
        ({"c": HALF}, ["bc"]),
        ({"a": HALF | ~HALF}, ["ab", "bc"]),
        ({"a": HALF, "b": ~HALF}, ["ab", "bc"]),
    ],
)
def test_interventions_direct_edges(kind, set_rows, arcs):
    found = pk.search(chain(kind, set_rows), "pc")
    assert pairs(found.dag) == {frozenset("ab"), frozenset("bc")}
    assert found.cpdag.arcs == tuple(map(tuple, arcs))


@pytest.mark.parametrize("method", ["pc", "mmhc"])
def test_weights_are_repeated_rows(method):
    data = sampled(10, 600, seed=3)
    weights = np.random.default_rng(0).integers(4, size=600)
    repeated = {name: np.repeat(data.codes(name), weights) for name in data.names}
    expected = pk.search(pk.Dataset.from_codes(repeated, data.states), method)
    assert pk.search(pk.Dataset(data, weights=weights), method).cpdag == expected.cpdag


def test_mixed_columns():
    random = np.random.default_rng(0)
    age, sex = random.normal(size=1500), random.integers(2, size=1500)
    ill = random.random(1500) < 1 / (1 + np.exp(1 - age - 2 * sex))
    table = {"age": age, "sex": sex, "ill": ill, "visits": random.poisson(1 + 2 * ill)}
    data = pk.Dataset(table, types={"visits": "count"})
    assert pk.search(data, "pc").cpdag.arcs == (("age", "ill"), ("ill", "visits"), ("sex", "ill"))
    assert pk.markov_blanket(data, "age") == ("ill", "sex")


def test_a_column_that_is_twice_another():
    a, noise, other = np.random.default_rng(0).normal(size=(3, 500))
    with pytest.warns(pk.DataWarning, match="'twice'.*'a'|'a'.*'twice'"):
        found = pk.search({"a": a, "twice": 2 * a, "child": a + noise, "other": other}, "pc")
    assert set().union(*pairs(found.dag)) == {"a", "twice", "child"}
    assert np.isfinite(found.score)


def test_blankets_from_data_ignore_threads():
    network = pk.examples.random_network(40, seed=2)
    data = network.sample(20_000)
    found = pk.markov_blankets(data, threads=3)
    assert found["x7"] == pk.markov_blanket(data, "x7", threads=2)
    assert found == pk.markov_blankets(data, threads=1)
    learned = {(node, member) for node in found for member in found[node]}
    true = {(node, member) for node in found for member in network.dag.markov_blanket(node)}
    assert len(learned & true) > max(0.95 * len(learned), 0.7 * len(true))


@pytest.mark.parametrize("search", ["exact", "order", pk.methods.HillClimb(restarts=2)])
def test_any_skeleton_feeds_any_search(search):
    data = sampled(8, 1000)
    path = pk.PDAG(data.names, edges=itertools.pairwise(data.names))
    known = pk.Knowledge(allowed=[*path.edges, *(edge[::-1] for edge in path.edges)])
    found = pk.search(data, MMHC(skeleton=path, search=search))
    assert found.score == pytest.approx(pk.search(data, search, knowledge=known).score)
    assert not found.optimal


def slow_test(x, y, given):
    time.sleep(0.01 * len(given))
    return 0.0


@given_enough_time(0.2)
def test_a_pc_that_runs_out_of_time_keeps_few_edges(time_limit):
    found = pk.search(blank("abcdefghijkl"), PC(test=slow_test), time_limit=time_limit)
    assert found.stopped == "time_limit"
    assert 0 < len(found.dag.arcs) <= 24


@given_enough_time(0.8)
def test_slow_tests_leave_the_evolutionary_search_half_the_time(time_limit):
    found = pk.search(
        sampled(12, 500), pk.methods.Evolutionary(test=slow_test), time_limit=time_limit
    )
    assert found.dag.arcs


def test_a_blanket_that_runs_out_of_time_is_an_error():
    with pytest.raises(pk.TooLarge, match="time_limit"):
        pk.markov_blanket(blank("abcdefghijkl"), "a", test=slow_test, time_limit=0.05)


@pytest.mark.parametrize("kind", [PC, MMHC])
def test_what_a_test_function_raises_reaches_the_caller(kind):
    def interrupted(x, y, given):
        if given:
            raise KeyboardInterrupt
        return 0.0

    with pytest.raises(pk.Interrupted) as caught:
        pk.search(blank("abcd"), kind(test=interrupted))
    assert caught.value.result.stopped == "interrupted"
    with pytest.raises(ZeroDivisionError):
        pk.search(blank("abcd"), kind(test=lambda *_: 1 / 0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: PC(alpha=1), "below 1"),
        (lambda data: PC(alpha=0), "above zero"),
        (lambda data: PC(test="G2"), "did you mean 'g2'"),
        (lambda data: PC(colliders="most"), "colliders must be one of"),
        (lambda data: PC(max_order=-1), "max_order"),
        (lambda data: MMHC(skeleton=[("a", "b")]), "a DAG or PDAG"),
        (lambda data: pk.search(data, MMHC(search="pc")), "search must be one of"),
        (lambda data: pk.search(data, MMHC(skeleton=pk.DAG(["q"]))), "names 'q'"),
        (lambda data: pk.search(data, "pc", start=pk.DAG(["a"])), "leave start out"),
        (lambda data: pk.search(pk.ScoreCache(data), "pc"), "needs the rows"),
        (lambda data: pk.search(pk.ScoreCache(data), "mmhc"), "needs the rows"),
        (lambda data: pk.search(data, "pc", memory_limit=10), "pairs of 2 columns"),
        (lambda data: pk.markov_blanket(data, "q"), "no column 'q'"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pk.Error, match=message):
        call(blank("ab"))


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ("pc --alpha 0.2 --test chi2 --textbook", PC(alpha=0.2, test="chi2", textbook=True)),
        ("pc --colliders standard --max-order 1", PC(colliders="standard", max_order=1)),
        ("mmhc --skeleton iamb --search exact", MMHC(skeleton="iamb", search="exact")),
    ],
)
def test_command_line(options, method, tmp_path):
    table, model = tmp_path / "table.csv", tmp_path / "model.json"
    sampled(8, 500).to_pandas().to_csv(table, index=False)
    arguments = ["learn", str(table), "-o", str(model), "--json", "--method", *options.split()]
    output = CliRunner().invoke(main, arguments).stdout
    expected = pk.search(table, method)
    assert json.loads(output)["score"] == expected.score
    assert pk.load(model).cpdag == expected.cpdag


def copies():
    """Three of a column, under other labels, and two children."""
    random = np.random.default_rng(0)
    cause, *noises = random.integers(3, size=(3, 900))
    x, y = (np.where(random.random(900) < 0.6, cause, noise) for noise in noises)
    return {"b": cause, "a": (cause + 1) % 3, "c": 2 - cause, "X": x, "Y": y}


@pytest.mark.parametrize("test", ["auto", "g2", "chi2", "likelihood_ratio"])
@pytest.mark.parametrize("seed", range(3))
def test_the_first_copy_of_a_column_keeps_all_the_edges(test, seed):
    found = pk.search(copies(), PC(test=test), seed=seed)
    assert found.cpdag.edges == (("X", "a"), ("Y", "a"), ("a", "b"), ("a", "c"))
    assert found.conflicts == ()


@pytest.mark.parametrize("kind", [MMHC, pk.methods.Evolutionary])
def test_plain_degrees_of_freedom_do_not_cut_copies_off(kind):
    assert len(pk.search(copies(), kind(test="g2")).dag.arcs) == 4


@pytest.mark.parametrize("method", ["pc", "mmhc", "evolutionary"])
def test_a_flag_that_was_cut_from_a_measurement_keeps_its_child(method):
    random = np.random.default_rng(0)
    weight = random.normal(size=1000)
    table = {
        "weight": weight,
        "obese": weight > 0,
        "ill": random.random(1000) < 0.1 + 0.7 * (weight > 0),
    }
    assert pairs(pk.search(table, method).dag) == {
        frozenset((n, "obese")) for n in ("weight", "ill")
    }
    with pytest.warns(pk.DataWarning, match="cannot be tested"):
        assert pk.test_independence(table, "obese", "ill", "weight").df == 0


def test_the_screen_finds_what_testing_every_candidate_does():
    data = sampled(32, 3000, seed=4)
    # More lenient levels than 0.01 are not screened.
    screened, tested = (pk.markov_blankets(data, alpha=a) for a in (0.01, 0.0100001))
    assert sum(screened[name] == tested[name] for name in data.names) >= 27


@pytest.mark.parametrize(("states", "rows", "missing"), [(2, 5000, 0), (3, 700, 0), (2, 60, 0.1)])
def test_pc_that_stops_counting_early_agrees_with_whole_tests(states, rows, missing):
    random = np.random.default_rng(rows)
    codes = np.digitize(
        random.normal(size=rows) + random.normal(size=(7, rows)) / 2, [0.8, -0.3][: states - 1]
    )
    labels = np.where(random.random(codes.shape) < missing, None, codes.astype(str))
    data = pk.Dataset(dict(zip("abcdefg", labels, strict=True)), types="categorical")

    def whole(x, y, given):
        return pk.test_independence(data, x, y, given, test="g2_calibrated").p_value

    quick, slow = (
        pk.search(data, PC(test=test, textbook=True)) for test in ("g2_calibrated", whole)
    )
    assert quick.cpdag == slow.cpdag
    assert dict(quick.separating_sets) == dict(slow.separating_sets)
