"""Likelihood weighting, sequential Monte Carlo and the chains of EM, where they could go wrong."""

import numpy as np
import pytest

import pgmkit as pk
from inference.approximate.references import SAMPLERS, assert_near, coin, coverage, normal
from inference.mixed.networks import (
    faulty_gauge,
    moments,
    near_copies,
    wage_frame,
    wages,
    weighted_draws,
)
from pgmkit.base.context import Context

WEIGHTING = {"method": "likelihood_weighting"}


@pytest.mark.parametrize("method", SAMPLERS[:2])
@pytest.mark.parametrize("chance", [0.02, 0.5])
def test_a_sampler_does_not_miss_a_narrow_explanation(chance, method):
    net = faulty_gauge(chance)
    answer = net.query("F", {"y": 35}, method=method, samples=8000)
    assert not answer.exact
    assert_near(answer, net.query("F", {"y": 35}).values)
    assert answer.standard_error.max() < 0.05


def test_errors_cover_for_two_precise_sums():
    roots = [normal(name, 1) for name in "abc"]
    sums = [normal("s", 0.01, a=1, b=1), normal("t", 0.01, b=1, c=-2), normal("u", 0.5, a=1)]
    net, seen = pk.BayesianNetwork(roots + sums), {"s": 1.0, "t": 2.5, "u": -1.0}
    answers = [net.query("a", seen, seed=seed, samples=2000, **WEIGHTING) for seed in range(30)]
    assert coverage(answers, net.query("a", seen).values) >= 0.85
    found = net.log_evidence(seen, samples=4000, **WEIGHTING)
    assert found == pytest.approx(net.log_evidence(seen), abs=0.3)


@pytest.mark.parametrize("method", ["auto", "gibbs"])
@pytest.mark.parametrize("evidence", [{"spend": 0.6, "odd": 1.0}, {"tax": 1.8, "days": 25}])
def test_moves_respect_point_masses(evidence, method):
    net = wages()
    draws, weights = weighted_draws(net, evidence)
    answer = net.query("wage", evidence, method=method, samples=6000)
    masses = [np.average(draws["wage"] == value, weights=weights) for value in (0, 5)]
    assert max(masses) > 0.3
    assert [answer.probability(v, v) for v in (0, 5)] == pytest.approx(masses, abs=0.05)
    skill = net.query("skill", evidence, method=method, samples=6000)
    assert skill.values == pytest.approx(moments(draws["skill"], weights), abs=0.08)


def test_a_mode_may_be_a_point_mass():
    with pytest.warns(pk.InferenceWarning, match="No exact method"):
        best = wages().most_probable({"tax": 0.0})
    assert best["wage"] == 0
    assert isinstance(best["days"], int)


@pytest.mark.parametrize("missing", [["wage"], ["wage", "tax"], ["skill"]])
def test_the_chains_of_em_reach_the_posterior_in_a_few_sweeps(missing):
    """Redrawing some values of the network's own rows must leave their distribution as it is."""
    net, count = wages(), 4000
    real, order = net.sample(count, seed=1).to_pandas(), list(net._order)
    columns = {name: real[name].to_numpy(float).copy() for name in order}
    for name in missing:
        np.random.default_rng(0).shuffle(columns[name])
    masks = [np.ones(count, bool) if name in missing else None for name in order]
    none, spreads = [None] * len(order), real[order].std().tolist()
    arguments = list(columns.values()), net._sizes, None, count, masks, none, spreads
    net._compiled.redraw_missing(*arguments, 8, 0, Context())
    assert net.log_likelihood(columns).mean() == pytest.approx(
        net.log_likelihood(real).mean(), abs=0.15
    )
    for value in (0, 5):
        assert np.mean(columns["wage"] == value) == pytest.approx(
            np.mean(real["wage"] == value), abs=0.02
        )


def test_imputed_values_are_whole_and_nearly_as_good_as_with_many_draws():
    frame = wage_frame(300, seed=5).drop(columns="odd")
    net = pk.BayesianNetwork(map(wages().node, frame))
    rows = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3)
    quick, slow = (net.impute(rows, samples=n, **WEIGHTING).to_pandas() for n in (None, 1000))
    assert (quick["days"] % 1 == 0).all()
    assert (quick["wage"] >= 0).all()
    assert (((quick - slow) ** 2).mean() / ((slow - frame) ** 2).mean()).max() < 0.06


@pytest.mark.parametrize("missing", [["pay"], ["pay", "age"]])
def test_a_needle_on_a_flat_tail_is_found(missing):
    net, frame = near_copies()
    rows = frame.drop(columns=missing)
    found = net.predict(rows[:30], "pay", **WEIGHTING)
    np.testing.assert_allclose(found, frame["pay"][:30], rtol=0.1)
    imputed = net.impute(rows, **WEIGHTING).values("pay")  # from far fewer particles
    assert np.isclose(imputed, frame["pay"], rtol=0.1).mean() > 0.95


def test_threads_change_no_result():
    net, rows = wages(), wage_frame(40).drop(columns=["skill", "wage"])
    asks = [
        lambda **options: net.query("skill", {"tax": 1.8}, samples=9000, **options).values,
        lambda **options: net.sample(600, {"tax": 1.8}, **options).values("skill"),
        lambda **options: net.imputations(rows, 2, **options)[1].values("skill"),
    ]
    for ask in asks:
        np.testing.assert_array_equal(*(ask(threads=n, **WEIGHTING) for n in (1, 3)))


def test_rare_causes_with_telling_signs_keep_the_weights_even():
    causes = [coin(name, 0.001) for name in "ABCDEFGH"]
    signs = [normal(cause.name.lower(), 0.3, **{cause.name: 1}) for cause in causes]
    total = normal("total", 5, **{cause.name: 1 for cause in causes})
    net = pk.BayesianNetwork([*causes, *signs, total])
    seen = {sign.name: 1.1 for sign in signs} | {"total": 2.0}
    answer = net.query("A", seen, samples=4000, **WEIGHTING)
    assert_near(answer, net.query("A", seen).values)
    assert answer.effective_samples > 3000
    found = net.log_evidence(seen, samples=4000, **WEIGHTING)
    assert found == pytest.approx(net.log_evidence(seen), abs=0.02)


def test_a_node_gives_a_row_the_same_answer_among_repeated_and_constant_parents():
    net, frame = wages(), wage_frame(200)
    frame["skill"], frame["wage"] = frame["skill"].round(), 5.0
    alone = [net.log_likelihood(frame[row : row + 1])[0] for row in range(0, 200, 10)]
    assert net.log_likelihood(frame)[::10].tolist() == alone


def test_an_adapted_proposal_is_even_and_its_errors_cover():
    chain = [normal("a", 1), *(normal(b, 1, **{a: 0.3}) for a, b in ["ab", "bc", "cd", "de"])]
    signs = [normal(f"{node.name}2", 0.8, **{node.name: 1}) for node in chain]
    alarm = normal("alarm", 0.8, S=2, e=0.2)
    net = pk.BayesianNetwork([*chain, *signs, coin("S", 0.05), alarm])
    seen = {sign.name: 2.5 for sign in signs} | {"alarm": 2.3}
    for target in "cS":
        answers = [net.query(target, seen, seed=n, samples=2000, **WEIGHTING) for n in range(20)]
        assert coverage(answers, net.query(target, seen).values) >= 0.85
        assert min(answer.effective_samples for answer in answers) > 500
    found = [net.log_evidence(seen, seed=n, samples=2000, **WEIGHTING) for n in range(20)]
    assert np.mean(found) == pytest.approx(net.log_evidence(seen), abs=0.03)
