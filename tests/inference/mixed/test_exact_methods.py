"""Enumeration, Gaussian integrals and quadrature, against closed forms and sums over grids."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import pgmkit as pk
from inference.approximate.references import coin, normal
from inference.mixed.networks import (
    faulty_gauge,
    logistic,
    moments,
    poisson,
    wage_frame,
    wages,
    weighted_draws,
)


def test_a_narrow_explanation_beside_a_broad_one():
    net, spreads = faulty_gauge(), np.hypot(10, [0.01, 30])
    joint = [0.98, 0.02] * stats.norm.pdf(35, 0, spreads)
    answer = net.query("F", {"y": 35})
    assert (answer.exact, answer.method) == (True, "gaussian")
    np.testing.assert_allclose(answer.values, joint / joint.sum())
    assert net.log_evidence({"y": 35}) == pytest.approx(np.log(joint.sum()))

    means, sds = 35 * 100 / spreads**2, 10 * np.array([0.01, 30]) / spreads
    x = net.query("x", {"y": 35})
    assert x.mean == pytest.approx(answer.values @ means)
    assert x.sd**2 == pytest.approx(answer.values @ (sds**2 + (means - x.mean) ** 2))
    assert x.probability(high=20) == pytest.approx(answer.values @ stats.norm.cdf(20, means, sds))
    assert answer.values @ stats.norm.cdf(x.quantile(0.9), means, sds) == pytest.approx(0.9)
    assert net.most_probable({"y": 35}) == pytest.approx({"F": 0, "x": means[0], "y": 35})
    drawn = net.sample(4000, {"y": 35}).to_pandas()
    assert drawn["F"].astype(float).mean() == pytest.approx(answer[1], abs=0.03)


@settings(max_examples=20)
@given(log_sd=st.floats(-6, 1), seen=st.floats(-30, 30), chance=st.sampled_from([1e-6, 0.02, 0.5]))
def test_quadrature_finds_narrow_and_outlying_peaks(log_sd, seen, chance):
    """A coin that ignores its parent leaves the answer known, but rules out the closed form."""
    nodes = [coin("C", chance), normal("x", 1, C=3), normal("y", 10**log_sd, x=1)]
    plain, disguised = (pk.BayesianNetwork(nodes + more) for more in ([], [logistic("D", 0, x=0)]))
    truth, found = plain.query("x", {"y": seen}), disguised.query("x", {"y": seen, "D": 1})
    assert (found.exact, found.method) == (True, "quadrature")
    assert found.values == pytest.approx(truth.values, abs=1e-5 * truth.sd)
    levels = [0.01, 0.3, 0.95]
    assert found.quantile(levels) == pytest.approx(truth.quantile(levels), abs=1e-3 * truth.sd)
    rows = {"y": [seen], "D": [1]}
    assert disguised.marginals(rows)["x"][0] == pytest.approx(truth.values, abs=2e-3 * truth.sd)
    assert disguised.quantiles(rows, "x", levels)[0] == pytest.approx(
        truth.quantile(levels), abs=0.03 * truth.sd
    )
    assert disguised.log_likelihood(rows)[0] + np.log(2) == pytest.approx(
        plain.log_evidence({"y": seen}), abs=0.01
    )


def test_quadrature_keeps_a_narrow_peak_beside_a_broad_one():
    net, truth = faulty_gauge(0.02, logistic("D", 0, x=0)), faulty_gauge().query("F", {"y": 35})
    assert net.query("F", {"y": 35, "D": 1}).values == pytest.approx(truth.values, abs=1e-6)
    assert net.marginals({"y": [35], "D": [1]})["F"][0] == pytest.approx(truth.values, abs=1e-3)


@pytest.mark.parametrize(("mean", "seen"), [(3, 4.0), (3, 60.0), (5000, 5100.0)])
def test_a_count_is_summed(mean, seen):
    net = pk.BayesianNetwork([poisson("k", np.log(mean)), normal("y", 0.8, k=1)])
    counts = np.arange(10_000)
    weights = stats.poisson.pmf(counts, mean) * stats.norm.pdf(seen, counts, 0.8)
    answer, through = net.query("k", {"y": seen}), weights.cumsum() / weights.sum()
    assert answer.values == pytest.approx(moments(counts, weights))
    assert answer.quantile([0.1, 0.6]).tolist() == through.searchsorted([0.1, 0.6]).tolist()
    assert answer.probability(high=seen - 0.5) == pytest.approx(through[int(seen) - 1])
    assert net.log_evidence({"y": seen}) == pytest.approx(np.log(weights.sum()))


def test_a_number_with_known_parents_has_its_own_distribution():
    net = pk.BayesianNetwork([normal("x", 1), poisson("k", 1, x=1)])
    answer, truth = net.query("k", {"x": 1.5}), stats.poisson(np.exp(2.5))
    assert (answer.exact, answer.method) == (True, "own_distribution")
    assert answer.values == pytest.approx([truth.mean(), truth.std()], rel=1e-12)
    assert answer.probability(8, 20) == pytest.approx(truth.cdf(20) - truth.cdf(7))
    found = net.quantiles({"x": [1.5, 9.0]}, "k", [0.05, 0.95])
    np.testing.assert_array_equal(found, stats.poisson.ppf([0.05, 0.95], np.exp([[2.5], [10]])))


@pytest.mark.parametrize("evidence", [{"spend": 0.6}, {"spend": 2.3, "tax": 1.8}])
def test_point_masses_beside_a_density(evidence):
    whole = wages()
    names = ["wage", *evidence]
    root = pk.fit(pk.DAG(["wage"]), wage_frame()[["wage"]]).node("wage")
    net = pk.BayesianNetwork([root, *map(whole.node, names[1:])])
    draws, weights = weighted_draws(net, evidence)
    answer, wage = net.query("wage", evidence), draws["wage"]
    assert answer.exact
    assert answer.values == pytest.approx(moments(wage, weights), rel=0.04)
    masses = [answer.probability(value, value) for value in (0, 5)]
    assert max(masses) > 0.3
    assert masses == pytest.approx(
        [np.average(wage == v, weights=weights) for v in (0, 5)], abs=0.02
    )
    assert net.log_evidence(evidence) == pytest.approx(np.log(weights.mean()), abs=0.03)
    drawn = net.sample(4000, evidence).values("wage")
    assert [np.mean(drawn == value) for value in (0, 5)] == pytest.approx(masses, abs=0.03)


def test_two_explanations_of_a_square():
    net, grid = wages(), pd.DataFrame({"skill": np.linspace(-5, 5, 50_001)})
    pair = pk.BayesianNetwork(map(net.node, ["skill", "odd"]))
    weights = np.exp(pair.log_likelihood(grid.assign(odd=2.0)))
    answer = net.query("skill", {"odd": 2.0})
    assert 0.3 < answer.probability(low=0) < 0.7
    assert answer.values == pytest.approx(moments(grid["skill"], weights), abs=2e-3)
    assert net.marginals({"odd": [2.0]}, targets="skill")["skill"][0] == pytest.approx(
        answer.values, abs=0.02
    )


@pytest.mark.parametrize("target", ["skill", "wage", "days"])
def test_predictions_from_all_other_columns_are_exact_and_calibrated(target):
    net = wages()
    rows = net.sample(400, seed=3).to_pandas()
    low, high = net.quantiles(rows, target, [0.1, 0.9]).T
    assert np.mean((low < rows[target]) & (rows[target] < high)) < 0.86
    assert np.mean((low <= rows[target]) & (rows[target] <= high)) > 0.74
    for mean, (_, row) in zip(net.predict(rows[:5], target), rows.iterrows(), strict=False):
        answer = net.query(target, row.drop(target))
        assert mean == pytest.approx(answer.mean, abs=0.01 * answer.sd + 1e-6)
