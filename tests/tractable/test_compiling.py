"""Compiling a network: the size, the order, the limits, and the files that keep the result."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from pgmkit.tractable.network import TractableNetwork
from tractable.circuit_models import random_model

compiled = TractableNetwork.from_network
SAVED = Path(__file__).parents[1] / "formats" / "version-1-tractable.json"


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
        compiled(coins(pairs), order=list(pairs), max_edges=10**18, memory_limit=1e6)
    with pytest.raises(pk.TooLarge, match="at least 160 edges"):
        compiled(coins(pairs), max_edges=159)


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
