"""Quantiles, probabilities of ranges, evidence on a range, and multiple imputation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pgmkit as pk
from inference.approximate.references import assert_near, coin, normal
from inference.mixed.networks import moments, poisson, wages

PAIR = pk.BayesianNetwork([normal("x", 2, 1), normal("y", 1, x=0.5)])
FIELD = pk.GaussianMarkovNetwork(["x", "y"], [1, 0.5], np.linalg.inv([[4, 2], [2, 2]]))
GAUSSIANS = pytest.mark.parametrize("net", [PAIR, FIELD], ids=["directed", "undirected"])


def ordered_network():
    size = pd.Categorical(list("SSSMMMMMLL"), categories=list("SML"), ordered=True)
    frame = pd.DataFrame({"size": size, "n": [1, 1, 2, 2, 2, 5, 5, 5, 9, 9], "tag": list("ab") * 5})
    return pk.fit(pk.DAG(frame.columns, [("size", "n")]), frame, prior=None)


@GAUSSIANS
def test_a_normal_answer(net):
    answer, truth = net.query("y", {"x": 3}), stats.norm(1.5, 1)
    assert answer.quantile(0.975) == pytest.approx(truth.ppf(0.975))
    assert answer.probability(1, 2) == pytest.approx(truth.cdf(2) - truth.cdf(1))
    assert answer.probability(low=20) == pytest.approx(truth.sf(20), rel=1e-9, abs=0)
    assert answer.probability(-9, -8) == pytest.approx(
        truth.cdf(-8) - truth.cdf(-9), rel=1e-9, abs=0
    )
    assert answer.probability() == 1
    assert net.query(["x", "y"]).quantile([0.5, 0.9])[:, 0] == pytest.approx([1, 0.5])
    known = net.query("x", {"x": 3})
    assert (known.quantile(0.1), known.probability(3, 3), known.probability(high=2)) == (3, 1, 0)
    found = net.quantiles({"x": [3, None], "y": [0, 0]}, "y", [0.05, 0.95])
    np.testing.assert_allclose(found, stats.norm.ppf([0.05, 0.95], [[1.5], [0.5]], [[1], [2**0.5]]))


@GAUSSIANS
@pytest.mark.parametrize(("low", "high"), [(0, 4), (None, -3), (100, None), (2, 2.001)])
def test_a_range_in_a_gaussian_network(net, low, high):
    ends = (-np.inf if low is None else (low - 1) / 2, np.inf if high is None else (high - 1) / 2)
    x, given = stats.truncnorm(*ends, 1, 2), {"x": pk.Between(low, high)}
    both = net.query(["x", "y"], given)
    assert (both.exact, both.method) == (True, "gaussian")
    assert both.mean == pytest.approx([x.mean(), x.mean() / 2])
    grid = x.ppf((np.arange(20_000) + 0.5) / 20_000)
    expected = grid.var() * np.array([[1, 0.5], [0.5, 0.25]]) + [[0, 0], [0, 1]]
    np.testing.assert_allclose(both.covariance, expected, rtol=2e-3)
    assert net.query("x", given).quantile(0.3) == pytest.approx(x.ppf(0.3), abs=1e-4)
    y = pickle.loads(pickle.dumps(net.query("y", given)))
    assert stats.norm.cdf(y.quantile(0.3), grid / 2).mean() == pytest.approx(0.3, abs=1e-4)
    mass = stats.norm.logsf(ends[0]) if high is None else np.log(np.diff(stats.norm.cdf(ends))[0])
    assert net.log_evidence(given) == pytest.approx(mass)
    assert stats.kstest(net.sample(500, given).values("x"), x.cdf).pvalue > 0.001


@pytest.mark.parametrize("width", [2, 0.02])
def test_several_ranges_are_sampled(width):
    net = pk.BayesianNetwork([normal("x", 1), normal("y", 0.05, x=1), normal("z", 1, x=1)])
    given = {"y": pk.Between(2, 2 + width), "z": pk.Between(high=1)}
    x = np.linspace(-8, 8, 100_001)
    weights = stats.norm.pdf(x) * stats.norm.cdf(1 - x)
    weights *= stats.norm.cdf(2 + width, x, 0.05) - stats.norm.cdf(2, x, 0.05)
    answer = net.query("x", given)
    assert not answer.exact
    assert_near(answer, moments(x, weights))
    with pytest.warns(pk.InferenceWarning, match="No exact method"):
        drawn = net.sample(300, given).to_pandas()
    assert (drawn["y"].between(2, 2 + width) & (drawn["z"] <= 1)).all()


def test_a_range_of_a_count_includes_both_ends():
    net = pk.BayesianNetwork([coin("C", 0.4), poisson("k", 1, C=1)])
    rates = np.exp([1, 2])
    joint = [0.6, 0.4] * (stats.poisson.cdf(5, rates) - stats.poisson.cdf(2, rates))
    for between in (pk.Between(3, 5), pk.Between(2.2, 5.9)):
        assert net.query("C", {"k": between}).values == pytest.approx(joint / joint.sum())
        assert net.log_evidence({"k": between}) == pytest.approx(np.log(joint.sum()))
    for between in (pk.Between(3.2, 3.8), pk.Between(high=-1)):
        with pytest.raises(pk.ImpossibleEvidence):
            net.query("C", {"k": between})


def test_a_range_agrees_with_the_rows_that_fall_in_it():
    net = wages()
    rows = net.sample(100_000).to_pandas()
    for low, high in [(None, 0), (5, 7), (0.1, None)]:
        kept = rows[rows["wage"].between(low or 0, np.inf if high is None else high)]
        answer = net.query("skill", {"wage": pk.Between(low, high)})
        assert answer.quantile([0.2, 0.8]) == pytest.approx(
            kept["skill"].quantile([0.2, 0.8]), abs=0.06
        )


def test_ordered_states():
    net = ordered_network()
    size, n = net.query("size"), net.query("n")
    assert [size.quantile(q) for q in (0.3, 0.31, 0.9)] == ["S", "M", "L"]
    assert size.probability(low="M") == pytest.approx(0.7)
    assert n.quantile([0.5, 0.51]).tolist() == [2, 5]
    assert n.probability(1.5, 5) == pytest.approx(0.6)
    assert net.query("size", {"n": pk.Between(2, 6)}).values == pytest.approx([1 / 6, 5 / 6, 0])
    assert net.query("n", {"size": pk.Between(high="S")})[1] == pytest.approx(2 / 3)
    assert net.quantiles({"size": ["S", "L"]}, "n", [0.5, 0.9]).tolist() == [[1, 2], [9, 9]]


def test_a_range_of_bins_must_end_at_cut_points():
    net = pk.fit(pk.DAG(["x"]), pk.discretise({"x": np.arange(100) / 3}, bins=4), prior=None)
    first, _, last = net.cut_points["x"]
    assert net.query("x").probability(first, last) == pytest.approx(0.5, abs=0.02)
    with pytest.raises(pk.OptionError, match="cut points"):
        net.query("x", {"x": pk.Between(first + 0.1)})


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: PAIR.query("x").quantile(95), "above 0 and below 1"),
        (lambda: PAIR.quantiles({"x": [1.0]}, "y", [0.5, 1.0]), "above 0 and below 1"),
        (lambda: PAIR.query("x").probability(3, 1), "low end first"),
        (lambda: PAIR.query(["x", "y"]).probability(0), "one target"),
        (lambda: PAIR.query("y", {"x": pk.Between("old")}), "needs numbers"),
        (lambda: PAIR.query("y", {"x": pk.Between(np.nan)}), "needs numbers"),
        (lambda: PAIR.query("y", do={"x": pk.Between(1, 2)}), "single value"),
        (lambda: PAIR.imputations({"x": [1.0]}, 0), "n must"),
        (lambda: ordered_network().query("tag").quantile(0.5), "no order"),
        (lambda: ordered_network().query("n", {"tag": pk.Between("a")}), "no order"),
    ],
)
def test_mistakes_are_named(ask, message):
    with pytest.raises(pk.Error, match=message):
        ask()


def discrete_models():
    net = pk.examples.asia()
    return [net, pk.MarkovNetwork.from_network(net), pk.TractableNetwork.from_network(net)]


@pytest.mark.parametrize("net", [*discrete_models(), PAIR, FIELD, None])
def test_imputations_keep_shares_spreads_and_correlations(net):
    net = net or wages()
    truth = net.sample(1500, seed=2).to_pandas()
    hidden = np.random.default_rng(0).random(truth.shape) < 0.4
    options = {"method": "likelihood_weighting"} if "wage" in net.types else {}
    first, second = (d.to_pandas() for d in net.imputations(truth.mask(hidden), 2, **options))
    assert first.mask(hidden).equals(truth.mask(hidden))
    assert not first.equals(second)
    real, filled = ((f == "yes") if net.states else f for f in (truth, first))
    common = real.columns[real.std() > 0.2]
    real, filled = real[common], filled[common]
    assert ((filled.mean() - real.mean()).abs() < 0.12 * real.std()).all()
    np.testing.assert_allclose(filled.std(), real.std(), rtol=0.15)
    np.testing.assert_allclose(filled.corr(), real.corr(), atol=0.12)


def test_imputations_name_impossible_rows():
    with pytest.raises(pk.ImpossibleEvidence, match="row 2"):
        pk.examples.asia().imputations({"lung": ["yes", "yes"], "either": ["yes", "no"]}, 2)
