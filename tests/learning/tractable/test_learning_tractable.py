"""learn_tractable: its budget, its escapes from local optima, its conventions and its refusals."""

import json
import math
import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import pgmkit as pk
from pgmkit.cli import main


@pytest.fixture(scope="module")
def truth():
    return pk.examples.random_network(12, seed=3)


@pytest.fixture(scope="module")
def rows(truth):
    return truth.sample(2000, seed=1).to_pandas()


@pytest.fixture(scope="module")
def learned(rows):
    return pk.learn_tractable(rows, max_edges=300)


def same(first, second):
    nodes = [(first.network.node(x), second.network.node(x)) for x in first.order]
    return first.order == second.order and all(a.leaves == b.leaves for a, b in nodes)


def coins(columns, count=3000, states=2):
    random = np.random.default_rng(0)
    return {f"x{index}": random.integers(states, size=count) for index in range(columns)}


def test_more_edges_fit_better_up_to_the_truth(truth, rows):
    fresh, least = truth.sample(5000, seed=2), sum(map(len, truth.states.values()))
    fits = []
    for budget in (least, least + 15, least + 80, 100_000):
        net = pk.learn_tractable(rows, max_edges=budget)
        assert net.size <= budget
        assert (net.learning.max_edges, net.learning.stopped) == (budget, "converged")
        fits.append(net.log_likelihood(fresh).mean())
    assert fits == sorted(set(fits))
    assert fits[-1] > truth.log_likelihood(fresh).mean() - 0.15


def test_too_small_a_budget_names_the_minimum():
    with pytest.raises(pk.Error, match=r"minimum for this data is 12\b"):
        pk.learn_tractable(coins(4, states=3), max_edges=11)


@pytest.mark.parametrize(
    ("bits", "idle", "states"),
    [(2, 97, 2), (3, 8, 2), (3, 27, 2), (4, 75, 2), (5, 4, 2), (5, 24, 2), (2, 4, 3), (3, 20, 3)],
)
def test_parity_is_found(bits, idle, states):
    data = coins(bits + idle, 5000, states)
    data["parity"] = sum(data[f"x{index}"] for index in range(bits)) % states
    net = pk.learn_tractable(data, max_edges=400)
    assert net.log_likelihood(data).mean() > -(bits + idle) * math.log(states) - 0.03


def test_noisy_parity_is_found_in_many_rows_whatever_their_order():
    bits = np.random.default_rng(0).integers(2, size=(40_000, 40))
    bits[:, 0] = (bits[:, 1:4].sum(axis=1) + (np.arange(40_000) % 5 == 0)) % 2
    net = pk.learn_tractable(bits, max_edges=200)
    assert net.query("0", given={"1": 1, "2": 1, "3": 1})[1] == pytest.approx(0.8, abs=0.02)
    assert same(net, pk.learn_tractable(bits[np.argsort(bits[:, 1])], max_edges=200))


def test_parity_that_only_the_weights_show_is_found():
    bits = np.random.default_rng(0).integers(2, size=(5000, 40))
    weights = np.where(bits[:, :4].sum(axis=1) % 2, 0.15, 1.35)
    net = pk.learn_tractable(pk.Dataset(bits, weights=weights), max_edges=200)
    assert net.query("0", given={"1": 1, "2": 1, "3": 1})[1] == pytest.approx(0.9, abs=0.04)


def test_pairs_among_strangers_end_up_side_by_side():
    """Ten bits with a noisy copy each fit the budget only if every copy is beside its original."""
    data, random = coins(10), np.random.default_rng(1)
    data |= {f"copy of {x}": bit ^ (random.random(len(bit)) < 0.1) for x, bit in data.items()}
    net = pk.learn_tractable(data, max_edges=60)
    assert {frozenset(arc) for arc in net.dag.arcs} == {
        frozenset((f"x{index}", f"copy of x{index}")) for index in range(10)
    }


def test_a_long_table_is_searched_in_part_but_fitted_whole():
    data = coins(3, 120_000) | {"wide": np.arange(120_000) % 300}  # so that no rows are merged
    data["x1"] = data["x0"] ^ (np.random.default_rng(1).random(120_000) < 0.3)
    net = pk.learn_tractable(pk.Dataset(data, types="categorical"))
    counted = data["x1"][data["x0"] == 1].mean()
    assert net.query("x1", given={"x0": 1})[1] == pytest.approx(counted, abs=1e-4)
    backwards = pk.Dataset({name: cells[::-1] for name, cells in data.items()}, types="categorical")
    assert same(net, pk.learn_tractable(backwards, threads=1))


def test_noise_is_pruned():
    assert len(pk.learn_tractable(coins(12)).dag.arcs) <= 1


def test_noise_is_pruned_from_a_wide_table():
    """Here thousands of pairs are related by chance, in the held-out rows too."""
    assert pk.learn_tractable(coins(250, 200), max_edges=10_000).size < 600


def test_the_trees_have_no_counts_to_update(rows, learned):
    for ess in (None, 10):
        with pytest.raises(pk.Error, match=r"has no counts.*Fit all the rows"):
            learned.network.update(rows, ess=ess)


def test_neither_threads_nor_the_order_of_rows_and_columns_matter(rows, learned):
    shuffled = rows.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert same(learned, pk.learn_tractable(shuffled, max_edges=300, threads=3))
    assert same(learned, pk.learn_tractable(rows, max_edges=300, threads=1))
    assert same(learned, pickle.loads(pickle.dumps(learned)))


def test_whole_weights_are_repeated_rows(rows, learned):
    merged = rows.groupby(list(rows), observed=False).size().rename("count").reset_index()
    assert same(learned, pk.learn_tractable(pk.Dataset(merged, weights="count"), max_edges=300))


def test_real_weights_count():
    data = coins(2)
    weights = np.where(data["x0"] == data["x1"], 2.7, 0.3)
    net = pk.learn_tractable(pk.Dataset(data, weights=weights))
    assert net.query("x0", given={"x1": 1})[1] == pytest.approx(0.9, abs=0.02)


def test_validation_rows_prune_but_are_not_fitted():
    data = coins(2)
    data["x1"] = data["x0"] ^ (np.arange(3000) % 100 < 44)
    contrary = {"x0": data["x0"], "x1": 1 - data["x1"]}
    trusted, smoothed = (pk.learn_tractable(data, validation=held) for held in (data, contrary))
    assert trusted.query("x1", given={"x0": 1})[1] == pytest.approx(0.56, abs=0.02)
    assert 0.48 < smoothed.query("x1", given={"x0": 1})[1] < 0.53


def test_restarts_lose_nothing_on_the_validation_rows(truth, rows):
    held = truth.sample(500, seed=5)
    once, more = (
        pk.learn_tractable(rows, max_edges=90, validation=held, restarts=n) for n in (0, 2)
    )
    assert more.log_likelihood(held).sum() >= once.log_likelihood(held).sum() - 1e-6


def test_hundreds_of_states_unseen_states_and_constants():
    code = np.random.default_rng(0).integers(260, size=4000)
    data = {"code": code, "kind": (code < 20) * (1 + code % 2), "same": np.zeros(4000, int)}
    dataset = pk.Dataset(data, types="categorical", states={"kind": [0, 1, 2, 9]})
    net = pk.learn_tractable(dataset, max_edges=2000)
    assert net.query("kind", given={"code": 7})[2] > 0.8
    assert 0 < net.query("kind")[9] < 0.01


def test_one_row():
    assert pk.learn_tractable({"a": ["x"], "b": ["y"]}).size == 2


def test_knowledge_is_obeyed(rows, learned):
    names = list(learned.order)
    knowledge = pk.Knowledge(forbidden=learned.dag.arcs[:3], tiers=[names[6:], names[:6]])
    net = pk.learn_tractable(rows, max_edges=300, knowledge=knowledge)
    assert all(knowledge.permits(*arc) for arc in net.dag.arcs)
    assert any(parent in names[6:] and child in names[:6] for parent, child in net.dag.arcs)
    with pytest.raises(pk.KnowledgeError, match="cannot obey required"):
        pk.learn_tractable(rows, knowledge=pk.Knowledge(required=[names[:2]]))


def test_a_time_limit_and_ctrl_c_leave_a_network():
    data = pk.examples.random_network(150).sample(5000)
    net = pk.learn_tractable(data, time_limit=0)
    assert (net.learning.stopped, net.dag.arcs) == ("time_limit", ())

    scores = []

    def interrupt(progress):
        scores.append(progress.score)
        if len(scores) > 5:
            raise KeyboardInterrupt

    with pytest.raises(pk.Interrupted) as caught:
        pk.learn_tractable(data, max_edges=3000, restarts=10**6, progress=interrupt)
    assert caught.value.result.learning.stopped == "interrupted"
    assert caught.value.result.size <= 3000
    assert scores == sorted(scores)


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        ({"a": [0.5, 1.5], "b": [0, 1]}, {}, pk.DataError, "'a'.*discretise"),
        ({"a": [0, None, 1]}, {}, pk.DataError, "missing values.*impute"),
        (
            {"a": [0, 1]},
            {"validation": {"a": [0, None]}},
            pk.DataError,
            "Validation.*missing values",
        ),
        ({"a": [0, 1]}, {"validation": {"a": [2]}}, pk.DataError, "'a'"),
        ({"a": [0, 1]}, {"validation": {"b": [0]}}, pk.DataError, "'a'"),
        ({"a": [0, 1]}, {"max_edges": 2.5}, pk.Error, "max_edges"),
        ({"a": [0, 1]}, {"memory_limit": 10}, pk.TooLarge, "memory_limit"),
    ],
)
def test_refusals(data, options, error, words):
    with pytest.raises(error, match=words):
        pk.learn_tractable(data, **options)


def test_the_command(rows, tmp_path):
    table, model = str(tmp_path / "rows.csv"), str(tmp_path / "model.json")
    rows.to_csv(table, index=False)
    arguments = [table, "-o", model, "--model", "tractable", "--max-edges", "80", "--json"]
    result = CliRunner().invoke(main, ["learn", *arguments, "--validation", table])
    assert json.loads(result.stdout)["stopped"] == "converged"
    assert same(pk.load(model), pk.learn_tractable(table, max_edges=80, validation=table))
