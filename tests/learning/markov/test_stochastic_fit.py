"""Stochastic maximum likelihood, on networks that are dense but small enough to enumerate."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import pgmkit as pk
from models.markov.enumeration import curie_weiss, joint, margin, random_network
from pgmkit._core.score import supported_kernels
from pgmkit.base.context import Context
from pgmkit.learning.markov import chains, exact_fit, stochastic_fit


@pytest.fixture
def never_exact(monkeypatch):
    monkeypatch.setattr(exact_fit, "_QUICK_TERMS", 2)
    monkeypatch.setattr(exact_fit, "_MAX_TERMS", 2)


@pytest.fixture
def brief(monkeypatch, never_exact):
    monkeypatch.setattr(stochastic_fit, "_STEPS", 40)
    monkeypatch.setattr(stochastic_fit, "_EFFECTIVE_SAMPLES", 500)


def factor_rows(sizes, count=1500):
    """Skewed columns that share one cause, which no pairwise network describes."""
    random = np.random.default_rng(0)
    values = random.exponential(size=(count, 1)) + 0.6 * random.normal(size=(count, len(sizes)))
    return np.clip(values.astype(int), 0, np.array(sizes) - 1)


def categorical(rows):
    return pk.Dataset(rows, types="categorical")


def pairwise_features(rows):
    cells = [(str(at), state) for at, own in enumerate(rows.T) for state in range(1, own.max() + 1)]
    pairs = [pair for pair in itertools.combinations(cells, 2) if pair[0][0] != pair[1][0]]
    return [pk.Feature(dict(own)) for own in [*zip(cells), *pairs]]


def largest_gaps(net, rows):
    """Between the rows and the enumerated network, in single and in pairwise marginals."""
    table = joint(net)
    gaps = -np.bincount(np.ravel_multi_index(rows.T, table.shape), minlength=table.size) / len(rows)
    gaps = table + gaps.reshape(table.shape)
    return [
        max(
            np.abs(np.einsum(gaps, range(gaps.ndim), axes)).max()
            for axes in itertools.combinations(range(gaps.ndim), order)
        )
        for order in (1, 2)
    ]


def test_the_refit_mends_the_marginals_of_pseudo_likelihood(never_exact):
    rows = factor_rows([2] * 9 + [3, 4])
    features, data = pairwise_features(rows), categorical(rows)
    assert largest_gaps(pk.fit_markov(features, data, l2=300), rows)[1] > 0.03
    net = pk.fit_markov(features, data, objective="likelihood", l2=10)
    assert net.learning.objective == "likelihood"
    assert max(largest_gaps(net, rows)) < 0.015


def test_a_learned_network_matches_its_rows_and_its_answers_follow_from_its_joint(never_exact):
    rows = factor_rows([2] * 8 + [3])
    net = pk.learn_markov(categorical(rows))
    single, pairwise = largest_gaps(net, rows)
    assert single < 0.015
    assert pairwise < 0.03
    table = joint(net)
    everything = np.argwhere(table >= 0)
    assert np.exp(net.log_likelihood(everything)).sum() == pytest.approx(1)
    assert net.query("8", given={"0": 1}).values == pytest.approx(margin(table[1], 7))


def test_a_given_penalty_also_gives_the_marginals_of_the_rows():
    rows = factor_rows([2] * 9 + [3, 4])
    plain = pk.learn_markov(categorical(rows), l1=60, objective="pseudo_likelihood")
    assert largest_gaps(plain, rows)[0] > 0.02
    assert largest_gaps(pk.learn_markov(categorical(rows), l1=60), rows)[0] < 0.002


def test_chains_can_cross_between_the_states_of_one_hot_columns(never_exact):
    random = np.random.default_rng(0)
    first = random.choice(3, 20_000, p=[0.6, 0.3, 0.1])
    second = np.where(random.random(20_000) < 0.5, first, random.integers(3, size=20_000))
    rows = np.hstack([np.eye(3, dtype=int)[own] for own in (first, second)])
    net = pk.fit_markov(pairwise_features(rows), categorical(rows), objective="likelihood")
    assert max(largest_gaps(net, rows)) < 0.02
    assert 0.95 < np.exp(net.log_likelihood(np.unique(rows, axis=0))).sum() < 0.995


def test_tempering_gives_distant_clusters_their_shares(never_exact, monkeypatch):
    monkeypatch.setattr(stochastic_fit, "_EFFECTIVE_SAMPLES", 5000)
    tempered, temper = [], chains.Chains.temper
    monkeypatch.setattr(chains.Chains, "temper", lambda *args: tempered.append(temper(*args)))
    random = np.random.default_rng(0)
    net, _ = curie_weiss(14, 1.3, -8.5)
    rows = random.choice(2**14, 4000, p=joint(net).ravel())[:, None] >> np.arange(14) & 1
    fitted = pk.fit_markov(pairwise_features(rows), categorical(rows), objective="likelihood", l2=1)
    assert tempered
    assert max(largest_gaps(fitted, rows)) < 0.02


def rows_with_a_false_mode():
    """Rows with few ones, whose conditionals are those of a network that is nearly all ones."""
    random, logs = np.random.default_rng(0), curie_weiss(18, 0.7, -4.5)[1]
    ones = random.choice(8, (20_000, 1), p=softmax(logs[:8]))
    return (random.random((20_000, 18)).argsort(axis=1) < ones).astype(int)


def test_a_mode_that_has_no_rows_is_flattened(never_exact):
    rows = rows_with_a_false_mode()
    features, data = pairwise_features(rows), categorical(rows)
    assert pk.fit_markov(features, data).query("0")[1] > 0.9
    net = pk.fit_markov(features, data, objective="likelihood")
    assert net.query("0")[1] == pytest.approx(rows[:, 0].mean(), abs=0.01)


def test_a_fit_that_new_chains_contradict_says_so(brief, monkeypatch):
    monkeypatch.setattr(stochastic_fit, "_RATE", 0)
    rows = rows_with_a_false_mode()
    with pytest.warns(pk.InferenceWarning, match="did not converge"):
        pk.fit_markov(pairwise_features(rows), categorical(rows), objective="likelihood")


def test_threads_kernels_and_the_order_of_the_rows_play_no_part(brief, monkeypatch):
    rows = factor_rows([2, 2, 2, 3], 300)

    def fitted(rows, **options):
        features = pairwise_features(rows)
        return pk.fit_markov(
            features, categorical(rows), objective="likelihood", **options
        ).features

    expected = fitted(rows, threads=1)
    assert fitted(rows[::-1], threads=3) == expected
    for name in supported_kernels()[1:]:
        monkeypatch.setenv("PGMKIT_KERNELS", name)
        assert fitted(rows) == expected


def test_ctrl_c_keeps_the_weights_of_the_last_round(brief, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(stochastic_fit._Ascent, "pace", interrupt)
    with pytest.raises(pk.Interrupted) as stop:
        pk.learn_markov(categorical(factor_rows([2] * 4, 300)))
    learning = stop.value.result.learning
    assert (learning.objective, learning.stopped) == ("likelihood", "interrupted")


def test_given_features_need_no_intercepts_but_do_need_complete_rows(brief):
    rows = {"a": [0, 1, 1, 1] * 50, "b": [0, 1, 1, 0] * 50}
    both = [pk.Feature({"a": 1, "b": 1})]
    net = pk.fit_markov(both, rows, objective="likelihood")
    assert net.features[0].weight == pytest.approx(np.log(3), abs=0.1)
    with pytest.raises(pk.DataError, match=r"densely connected.*missing"):
        pk.fit_markov(both, {"a": [0, 1, None], "b": [0, 1, 1]}, objective="likelihood")


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.booleans())
def test_chains_meet_features_as_often_as_enumeration_says(seed, is_tempered):
    net, context = random_network(seed), Context()
    table, arrays = joint(net), net._arrays
    compiled = arrays.with_weights(np.zeros(len(arrays))).compile(table.shape)
    cells = list(np.indices(table.shape, np.uint8).reshape(table.ndim, -1))
    expected = [
        table[np.ix_(*(own.conditions.get(n, s) for n, s in net.states.items()))].sum()
        for own in net.features
    ]
    assert compiled.feature_totals(cells, table.ravel(), context) == pytest.approx(expected)
    native = compiled.chains([np.zeros(256, np.uint8)] * table.ndim, 256, seed)
    if is_tempered:
        native.temper(256, softmax(np.arange(sum(table.shape)) / 4))
    native.advance(arrays.weights, 50, context)
    native.tune()
    found = np.mean([native.advance(arrays.weights, 2, context) for _ in range(100)], axis=0)
    assert found == pytest.approx(expected, abs=0.02)
