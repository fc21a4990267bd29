"""Gaussian Markov networks against textbook formulas, and their learning."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

import pgmkit as pk
from pgmkit.base.context import Context
from pgmkit.learning.markov.graphical_lasso import learn_gaussian
from pgmkit.models.markov.gaussian import GaussianMarkovNetwork

NAMES, MEAN = list("abcde"), np.arange(5.0)
RING = np.eye(5) + 0.4 * (np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0))
PRECISION = RING * np.outer(MEAN + 1, MEAN + 1)
NET = GaussianMarkovNetwork(NAMES, MEAN, PRECISION)


def learned(data, **given):
    options = {"validation": None, "l1": None, "forbidden": (), "required": ()}
    return learn_gaussian(pk.Dataset(data), **options | given, context=Context())


def test_queries_follow_from_the_covariance():
    covariance = np.linalg.inv(PRECISION)
    slope = covariance[0, 2] / covariance[2, 2]
    answer = NET.query("a", {"c": 3.0})
    assert answer.mean == pytest.approx(slope)
    assert answer.sd**2 == pytest.approx(covariance[0, 0] - slope * covariance[0, 2])
    rows = NET.sample(4).to_pandas()
    whole = multivariate_normal(MEAN, covariance).logpdf(rows)
    assert NET.log_likelihood(rows) == pytest.approx(whole)
    pseudo = sum(whole - NET.log_likelihood(rows.drop(columns=name)) for name in NAMES)
    assert NET.pseudo_log_likelihood(rows) == pytest.approx(pseudo)
    alone = norm(2, covariance[2, 2] ** 0.5).logpdf(rows["c"])
    assert NET.log_likelihood(rows[["c"]]) == pytest.approx(alone)
    rows.loc[0, "b"] = np.nan
    assert NET.predict(rows, "a") == pytest.approx(NET.impute(rows[NAMES[1:]]).values("a"))


def test_learning_recovers_the_ring_and_obeys_knowledge():
    rows = NET.sample(3000).to_pandas()
    net = learned(rows)
    assert net.graph == NET.graph
    on_graph = net.precision != 0
    sample_covariance = np.cov(rows.T, bias=True)[on_graph]
    assert np.linalg.inv(net.precision)[on_graph] == pytest.approx(sample_covariance, rel=1e-4)
    edges = learned(rows, l1=300, forbidden=[("b", "a")], required=[("a", "c")]).graph.edges
    assert ("a", "b") not in edges
    assert ("a", "c") in edges


def test_copied_and_constant_columns_leave_everything_finite():
    rows = NET.sample(100).to_pandas().assign(copy=lambda own: 2 * own["a"], flat=0.5)
    with pytest.warns(pk.DataWarning, match="'flat'"):
        net = learned(rows)
    assert "copy" in net.markov_blanket("a")
    assert not net.markov_blanket("flat")
    assert np.isfinite(net.log_likelihood(rows)).all()


@pytest.mark.parametrize(
    ("precision", "message"),
    [([[1, 2], [2, 1]], "definite"), ([[1, 0.5], [0, 1]], "symmetric"), ([1, 1], "shape")],
)
def test_a_bad_precision_is_refused(precision, message):
    with pytest.raises(pk.OptionError, match=message):
        GaussianMarkovNetwork(["x", "y"], [0, 0], precision)


def test_few_rows_of_many_columns_give_mostly_true_edges():
    precision = np.eye(100) + 0.4 * (np.eye(100, k=1) + np.eye(100, k=-1))
    random = np.random.default_rng(1)
    net = learned(random.multivariate_normal(np.zeros(100), np.linalg.inv(precision), 60))
    is_true = [abs(int(first) - int(second)) == 1 for first, second in net.graph.edges]
    assert sum(is_true) > 50
    assert np.mean(is_true) > 0.9
