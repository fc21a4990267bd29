"""Every exact answer of a Markov network equals enumeration."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import pgmkit as pk
from models.markov.enumeration import agreeing, columns, joint, log_weights, margin, random_network
from pgmkit.base.context import Context
from pgmkit.learning.markov.exact_fit import fit_exactly
from pgmkit.models.markov.feature import Feature
from pgmkit.models.markov.network import MarkovNetwork

EXACT = ["auto", "junction_tree", "elimination"]


def incomplete_rows(net, count, seed, share=0.4):
    rows = net.sample(count, seed=seed).to_pandas().astype(float).to_numpy(copy=True)
    rows[np.random.default_rng(seed).random(rows.shape) < share] = np.nan
    return rows


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from(EXACT), st.integers(0, 2))
def test_queries_equal_enumeration(seed, method, zeros):
    net = random_network(seed, nodes=7, longest=7, zeros=zeros)
    assume(np.isfinite(log_weights(net)).any())
    table, rows = joint(net), incomplete_rows(net, 8, seed)
    assert net.log_partition(method=method).value == pytest.approx(logsumexp(log_weights(net)))
    data = columns(net, rows)
    logs, marginals = net.log_likelihood(data, method=method), net.marginals(data, method=method)
    filled = net.impute(data, method=method).to_pandas().astype(int).to_numpy()
    for index, row in enumerate(rows):
        kept = agreeing(table, row)
        assert logs[index] == pytest.approx(np.log(kept.sum()), abs=1e-9)
        assert kept[tuple(filled[index])] == pytest.approx(kept.max())
        for axis, name in enumerate(net.states):
            assert marginals[name][index] == pytest.approx(margin(kept, axis))
    known = dict(zip(net.states, rows[-1], strict=True))
    answer = net.query(["x4", "x1"], known, method=method)
    assert answer.exact
    assert answer.values == pytest.approx(margin(kept, 4, 1))
    best = net.most_probable(known, targets=["x4", "x1"], method=method)
    assert answer[best["x4"], best["x1"]] == pytest.approx(answer.values.max())
    assert net.log_evidence(known, method=method) == pytest.approx(logs[-1], abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_scores_of_rows_equal_enumeration(seed):
    net = random_network(seed)
    table, rows = joint(net), incomplete_rows(net, 70, seed, share=0)
    data, pseudo, conditional = columns(net, rows), np.zeros(70), np.zeros(70)
    for axis, name in enumerate(net.states):
        found = net.marginals({k: v for k, v in data.items() if k != name}, targets=name)[name]
        for index, row in enumerate(rows):
            own = margin(agreeing(table, np.where(np.arange(6) == axis, np.nan, row)), axis)
            assert found[index] == pytest.approx(own)
            pseudo[index] += np.log(own[int(row[axis])])
            hidden = np.where(np.arange(6) // 3 == axis // 3, np.nan, row)
            conditional[index] += np.log(margin(agreeing(table, hidden), axis)[int(row[axis])])
    assert net.pseudo_log_likelihood(data) == pytest.approx(pseudo)
    assert net.conditional_marginal_log_likelihood(data, sets=2) == pytest.approx(conditional)
    assert net.log_likelihood(data) == pytest.approx(np.log(table[*rows.astype(int).T]))


@pytest.mark.parametrize("method", [*EXACT, "gibbs", "likelihood_weighting"])
def test_samples_and_soft_evidence(method):
    net = random_network(5)
    soft = {"x0": {0: 1.0, 1: 3.0}}
    table = joint(net)
    table[1] *= 3
    table[2:] = 0
    assert net.query("x2", soft, method=method).values == pytest.approx(margin(table, 2), abs=0.02)
    drawn = net.sample(8000, soft, method=method).codes("x2")
    assert np.bincount(drawn) / 8000 == pytest.approx(margin(table, 2), abs=0.02)


@pytest.mark.parametrize("method", EXACT)
def test_a_feature_of_sixty_nodes_needs_no_table(method):
    names = [f"x{at}" for at in range(60)]
    net = MarkovNetwork(dict.fromkeys(names, (0, 1)), [Feature(dict.fromkeys(names, 1), 42.0)])
    total = 2.0**60 - 1 + np.exp(42)
    assert net.log_partition(method=method).value == pytest.approx(np.log(total))
    assert net.query("x7", method=method)[0] == pytest.approx(2.0**59 / total)
    assert net.query(["x7", "x3"], method=method)[0, 1] == pytest.approx(2.0**58 / total)
    assert set(net.most_probable(method=method).values()) == {1}
    ones = net.sample(2000, method=method).to_pandas().astype(int).to_numpy().all(axis=1)
    assert ones.mean() == pytest.approx(np.exp(42) / total, abs=0.04)


@pytest.mark.parametrize("method", EXACT)
def test_weights_beyond_the_range_of_doubles(method):
    features = [Feature({"a": 1, "b": 1}, -5000), Feature({"a": 1, "b": 0}, -5001)]
    net = MarkovNetwork({"a": [0, 1], "b": [0, 1]}, features)
    assert net.query("b", {"a": 1}, method=method)[1] == pytest.approx(1 / (1 + np.exp(-1)))


def test_zeros_make_evidence_impossible_whatever_is_asked():
    states = dict.fromkeys("abc", (0, 1))
    net = MarkovNetwork.from_factors(states, {("a", "b"): np.eye(2), "c": [1, 3]})
    assert net.query("c")[1] == pytest.approx(0.75)
    for method in [*EXACT, "gibbs"]:
        with pytest.raises(pk.ImpossibleEvidence):
            net.query("c", {"a": 0, "b": 1}, method=method)
    with pytest.raises(pk.ImpossibleEvidence, match="row 2"):
        net.predict({"a": [0, 0], "b": [0, 1]}, "c")
    assert net.log_likelihood({"a": [0], "b": [1], "c": [0]})[0] == -np.inf
    with pytest.raises(pk.OptionError, match="causal"):
        net.query("c", do={"a": 0})


def test_moralising_keeps_the_distribution_and_gives_the_moral_graph():
    asia = pk.examples.asia()
    net = pickle.loads(pickle.dumps(MarkovNetwork.from_network(asia)))
    assert net.graph == asia.dag.moral()
    assert net.log_partition().value == pytest.approx(0, abs=1e-12)
    rows = asia.sample(50)
    assert net.log_likelihood(rows) == pytest.approx(asia.log_likelihood(rows))
    assert net.markov_blanket("lung") == asia.dag.markov_blanket("lung")
    assert net.separated("asia", "xray", given="either")
    assert not net.separated("asia", "xray", given="lung")


def test_features_without_weight_join_nothing():
    features = [Feature({"a": 1, "b": 1}), Feature({"c": [1, 0], "b": 1}, 1.0)]
    net = MarkovNetwork(dict.fromkeys("abc", (0, 1, 2)), features)
    assert net.graph.edges == (("b", "c"),)
    assert net.features == tuple(features)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Feature({}), "at least one"),
        (lambda: Feature({"a": []}), "list of states"),
        (lambda: Feature({"a": 1}, np.nan), "weight"),
        (lambda: MarkovNetwork({"a": [0]}, [Feature({"b": 0})]), "no node 'b'"),
        (lambda: MarkovNetwork({"a": [0]}, [Feature({"a": 1})]), "no state 1"),
        (lambda: MarkovNetwork.from_factors({"a": [0, 1]}, {"a": [1, -1]}), "negative"),
        (lambda: MarkovNetwork.from_factors({"a": [0, 1]}, {"a": [1]}), "shape"),
        (lambda: random_network(0).pseudo_log_likelihood({"x0": [0]}), "complete rows"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(pk.Error, match=message):
        build()


@pytest.mark.parametrize(("longest", "share"), [(2, 0), (2, 0.3), (6, 0), (6, 0.3)])
def test_the_exact_fit_is_an_optimum_of_the_enumerated_likelihood(longest, share):
    net = random_network(3, nodes=7, features=7, longest=longest)
    rows, sizes = incomplete_rows(net, 40, 1, share), net._sizes
    codes = list(np.nan_to_num(rows.T, nan=255).astype(np.uint8, order="C"))
    counts = np.arange(40) % 3 + 0.5
    start = net._arrays.with_weights(np.zeros(7))
    found = fit_exactly(sizes, start, codes, counts, l1=0.5, l2=0.3, context=Context(2, 1e9))

    def objective(weights):
        table = joint(
            MarkovNetwork._of(net._contents._replace(features=start.with_weights(weights)))
        )
        logs = np.log([agreeing(table, row).sum() for row in rows])
        return counts @ logs - 0.5 * np.abs(weights).sum() - 0.15 * weights @ weights

    steps = np.concatenate([np.eye(7), -np.eye(7)]) * 1e-3
    assert max(objective(found + step) for step in steps) < objective(found)
