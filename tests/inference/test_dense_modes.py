"""The most probable states by branch and bound, against elimination and brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from inference.approximate.references import all_pairs
from pgmkit.base.context import Context
from pgmkit.inference.approximate.tables import TableEngine
from pgmkit.inference.engine import Evidence


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from([0, 0.15]))
def test_a_proved_mode_is_as_probable_as_that_of_elimination(seed, least):
    net = pk.examples.random_network(30, seed, states=(2, 3), mean_parents=2.5)
    cut = {name: np.where(net.table(name) < least, 0, net.table(name)) for name in net.states}
    rows = {name: table / table.sum(axis=-1, keepdims=True) for name, table in cut.items()}
    net = pk.BayesianNetwork.from_tables(net.states, {n: net.dag.parents(n) for n in cut}, rows)
    seen = dict(net.sample(1, seed=seed).to_pandas().iloc[0, ::6])
    codes = {net._order.index(name): net.states[name].index(seen[name]) for name in seen}
    found = TableEngine("loopy", net._factors).proved_mode(Evidence(codes), Context())
    best = {name: net.states[name][own[0]] for name, own in zip(net._order, found, strict=True)}
    expected = net.most_probable(seen, method="elimination")
    assert best.items() >= seen.items()
    assert net.log_evidence(best) == pytest.approx(net.log_evidence(expected))


def test_a_network_too_dense_for_elimination_gets_its_mode_without_a_warning():
    net, seen = all_pairs(20, [[0.5, 0.4], [0.4, 0.6]], prior=(0.8, 0.2))
    with pytest.raises(pk.TooLarge):
        net.most_probable(seen, method="elimination", memory_limit=1e7)
    # All roots on: 0.2^20 * 0.6^190, against 0.8^20 * 0.5^190 with all off.
    assert set(net.most_probable(seen, memory_limit=1e7).values()) == {1}
