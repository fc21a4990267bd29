"""Closed-form answers for Gaussian networks, against the dense covariance matrix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import pgmkit as pk
from inference.approximate.references import normal


def moments(net, known, do=None):
    """The mean and covariance given `known`, and its log-density."""
    names, do = list(net.types), do or {}
    slopes, intercepts, sds = np.zeros((len(names),) * 2), [], []
    for row, node in enumerate(map(net.node, names)):
        intercepts.append(do.get(node.name, node.coefficients[0, 0]))
        sds.append(0 if node.name in do else node.residual_sd)
        if node.name not in do:
            slopes[row, [names.index(parent) for parent in node.parents]] = node.coefficients[0, 1:]
    total = np.linalg.inv(np.eye(len(names)) - slopes)
    mean, covariance = total @ intercepts, total * np.square(sds) @ total.T
    seen, values = [names.index(name) for name in known], list(known.values())
    inner = covariance[np.ix_(seen, seen)]
    gain = covariance[:, seen] @ np.linalg.inv(inner)
    density = multivariate_normal(mean[seen], inner).logpdf(values) if seen else 0
    return mean + gain @ (values - mean[seen]), covariance - gain @ covariance[seen], density


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_a_joint_query(seed):
    net, random = pk.examples.random_gaussian_network(9, seed), np.random.default_rng(seed)
    names = list(net.types)
    a, b, c, *rest = map(str, random.permutation(names))
    known, do, targets = {a: 1.5, b: -0.5}, {c: 2.0}, [rest[0], a, rest[1], c, rest[2]]
    mean, covariance, density = moments(net, known, do)
    places, answer = [names.index(name) for name in targets], net.query(targets, known, do)
    assert (answer.exact, answer.method) == (True, "gaussian")
    assert answer.mean == pytest.approx(mean[places])
    assert answer.covariance == pytest.approx(covariance[np.ix_(places, places)], abs=1e-9)
    assert answer.sd**2 == pytest.approx(covariance.diagonal()[places], abs=1e-9)
    assert net.log_evidence(known, do) == pytest.approx(density)
    assert list(net.most_probable(known, do).values()) == pytest.approx(mean)
    assert net.most_probable(known, do, targets=rest[0]) == pytest.approx(
        {rest[0]: mean[places[0]]}
    )


def test_rows_with_their_own_missing_values():
    net = pk.examples.random_gaussian_network(30, 1, mean_parents=2.5)
    rows = net.sample(12).to_pandas()
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < np.linspace(0, 1, 12)[:, None])
    marginals, densities = net.marginals(rows), net.log_likelihood(rows)
    filled, predicted = net.impute(rows).to_pandas(), net.predict(rows, "x3")
    for index, row in rows.iterrows():
        mean, covariance, density = moments(net, row.dropna().to_dict())
        found = np.array([marginals[name][index] for name in net.types])
        assert found[:, 0] == pytest.approx(mean)
        assert found[:, 1] ** 2 == pytest.approx(covariance.diagonal(), abs=1e-8)
        assert densities[index] == pytest.approx(density, abs=1e-8)
        assert filled.iloc[index].to_numpy() == pytest.approx(mean)
        others = row.drop("x3").dropna().to_dict()
        assert predicted[index] == pytest.approx(
            moments(net, others)[0][list(net.types).index("x3")]
        )


def test_samples_given_evidence():
    net = pk.examples.random_gaussian_network(5, 2)
    drawn = net.sample(50_000, {"x4": 3.0}).to_pandas()
    mean, covariance, _ = moments(net, {"x4": 3.0})
    assert drawn.mean().to_numpy() == pytest.approx(mean, abs=0.04)
    assert drawn.cov().to_numpy() == pytest.approx(covariance, abs=0.08)
    assert drawn[:10].equals(net.sample(10, {"x4": 3.0}).to_pandas())


def test_near_copies_and_long_chains_keep_their_digits():
    copies = pk.BayesianNetwork([normal("a", 1), normal("b", 1e-9, a=1), normal("c", 1, b=1)])
    assert copies.query("a", {"c": 2.0}).values == pytest.approx([1, 0.5**0.5])
    steps = [normal(f"n{k}", 1, **{f"n{k - 1}": 1}) for k in range(1, 3000)]
    walk = pk.BayesianNetwork([normal("n0", 1), *steps])
    assert walk.query("n1499", {"n2999": 8.0}).values == pytest.approx([4, 750**0.5])


def test_random_intercepts():
    random = np.random.default_rng(0)
    farm, x = random.integers(6, size=300), random.normal(size=300)
    frame = pd.DataFrame({"x": x, "y": x + 2 * farm + random.normal(size=300), "farm": farm})
    data = pk.Dataset(frame, groups="farm")
    net = pk.fit(pk.DAG(["x", "y"], [("x", "y")]), data, random_intercept=True)
    y = net.node("y")
    mean = y.coefficients.sum()
    assert net.query("y", {"x": 1}).values == pytest.approx(
        [mean, np.hypot(y.residual_sd, y.group_sd)]
    )
    in_group = [mean + y.group_offsets[5], y.residual_sd]
    assert net.query("y", {"x": 1}, group=5).values == pytest.approx(in_group)
    assert net.marginals({"x": [1.0], "farm": [5]})["y"][0] == pytest.approx(in_group)


def test_one_target_gets_the_same_answer_whether_or_not_its_blanket_is_observed():
    net = pk.examples.random_gaussian_network(12, seed=3)
    frame = net.sample(40).to_pandas()
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    for name in frame:
        rows = frame.drop(columns=name)
        alone = net.marginals(rows, targets=name)[name]
        np.testing.assert_allclose(alone, net.marginals(rows)[name], atol=1e-10)
