"""Compiling a network: the size, the order, the limits, and the files that keep the result."""

import itertools
import json
import pickle
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from distributions.made_trees import decision_list
from models.tractable.circuit_models import random_model, random_trees
from pgmkit.cli import main
from pgmkit.models.tractable.network import TractableNetwork

compiled = TractableNetwork.from_network
SAVED = Path(__file__).parents[2] / "formats" / "version-1-tractable.json"


def coins(parents):
    states = {name: [0, 1] for name in parents}
    tables = {name: np.full([2] * (len(own) + 1), 0.5) for name, own in parents.items()}
    return pk.BayesianNetwork.from_tables(states, parents, tables)


def test_the_search_finds_an_order_that_remembers_little():
    pairs = {f"a{i:02}": [] for i in range(40)} | {f"b{i:02}": [f"a{i:02}"] for i in range(40)}
    assert compiled(coins(pairs)).size == 40 * (2 + 4)
    with pytest.raises(pk.TooLarge, match=r"more than 1,000 edges.*'a08', node 9 of 80"):
        compiled(coins(pairs), order=list(pairs), max_edges=1000)
    with pytest.raises(pk.TooLarge, match="memory_limit"):
        compiled(coins(pairs), order=list(pairs), max_edges=2**32 - 2, memory_limit=1e6)
    with pytest.raises(pk.TooLarge, match="at least 160 edges"):
        compiled(coins(pairs), max_edges=159)


@pytest.mark.parametrize("points_to_root", [False, True])
def test_a_tree_shaped_graph_needs_few_edges(points_to_root):
    random = np.random.default_rng(0)
    names = [f"v{index}" for index in random.permutation(511)]
    parents = {name: [] for name in sorted(names)}
    for index in range(1, 511):
        above, below = names[(index - 1) // 2], names[index]
        parents[above if points_to_root else below].append(below if points_to_root else above)
    assert compiled(coins(parents)).size < 511 * 2**7


@given(st.integers(0, 10**6))
def test_the_limit_is_exact(seed):
    net = random_model(np.random.default_rng(seed))[0]
    assert compiled(net.network, order=net.order, max_edges=net.size).size == net.size
    if net.size > 1:
        with pytest.raises(pk.TooLarge):
            compiled(net.network, order=net.order, max_edges=net.size - 1)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (["b", "a"], "'a' before its child 'b'"),
        (["a"], "lacks 'b'"),
        (["a", "a", "b"], "twice"),
        (["a", "b", "c"], "no node 'c'"),
        ({"a", "b"}, "must be a list"),
    ],
)
def test_bad_orders(order, message):
    with pytest.raises(pk.OptionError, match=message):
        compiled(coins({"a": [], "b": ["a"]}), order=order)


def test_only_categorical_networks_compile():
    with pytest.raises(pk.OptionError, match="'x' is a regression"):
        compiled(pk.fit(pk.DAG(["x"], []), {"x": [0.5, 1.5, 2.25]}))
    with pytest.raises(pk.OptionError, match="must be a BayesianNetwork"):
        compiled("model.json")


def test_copies_answer_alike(tmp_path):
    for seed in range(20):
        net, _, names = random_model(np.random.default_rng(seed))
        net.save(tmp_path / "model.json.gz")
        for copy in (pk.load(tmp_path / "model.json.gz"), pickle.loads(pickle.dumps(net))):
            assert (type(copy), copy.size, copy.order) == (TractableNetwork, net.size, net.order)
            assert np.array_equal(copy.query(names).values, net.query(names).values)


@given(st.integers(0, 10**6))
def test_a_node_is_a_distinct_set_of_live_leaves(seed):
    random = np.random.default_rng(seed)
    network = random_trees(random, random.integers(1, 4, 5))
    net, edges = compiled(network), 0
    for level, name in enumerate(net.order):
        leaves = [leaf for later in net.order[level:] for leaf in network.node(later).leaves]
        earlier, nodes = net.order[:level], set()
        for values in itertools.product(*map(net.states.get, earlier)):
            known = list(zip(earlier, values, strict=True))
            nodes.add(tuple(all(v in leaf.given.get(x, [v]) for x, v in known) for leaf in leaves))
        edges += len(nodes) * len(net.states[name])
    assert net.size == edges


def test_a_tree_with_too_many_parents_for_a_table():
    network = decision_list(90)
    net = compiled(network, order=list(network.states))
    assert net.size == 2 * sum(range(1, 92))  # which X was the first to be 1, if any was
    expected = sum(0.9**k * 0.1 * (k + 1) / 92 for k in range(90)) + 0.9**90 * 91 / 92
    assert net.query("y")[1] == pytest.approx(expected)
    with pytest.raises(pk.TooLarge):  # and not an approximation
        net.query("y", memory_limit=10_000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": 5}, '"size" is 5'),
        ({"size": 99}, '"size" is 99'),
        ({"size": -1}, "above zero"),
        ({"size": 10**30, "learning": None}, "does not follow"),
        ({"order": ["rain"]}, "order must name every node"),
        ({"learning": {"max_edges": 1, "stopped": "converged"}}, "must not be below"),
        ({"learning": {"max_edges": 100, "stopped": "bored"}}, "'bored'"),
    ],
)
def test_damaged_files(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(SAVED.read_bytes()) | change))
    with pytest.raises(pk.FormatError, match=message):
        pk.load(tmp_path / "model.json")


def test_every_command_takes_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = pk.load(SAVED)
    net.save("model.json")

    def run(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    answer = json.loads(run("query model.json rain --given wet=true --method circuit --json"))
    assert answer["probabilities"] == net.query("rain", {"wet": True}).values.tolist()
    assert "rain = " in run("query model.json --most-probable")
    assert "causal" in run("query model.json wet --do rain=yes", status=1)
    run("sample model.json -n 50 --given rain=yes -o rows.csv")
    assert len(run("predict model.json rows.csv wet").splitlines()) == 51
    assert f"{net.size} edges" in run("show model.json --tables")
    assert json.loads(run("show model.json --json"))["size"] == net.size
    run("convert model.json model.bif")
    assert "SHD 0" in run("compare model.json model.bif")
    run("convert model.json copy.json")
    assert Path("copy.json").read_bytes() == Path("model.json").read_bytes()
