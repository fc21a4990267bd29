"""Predicting from a Markov blanket agrees with full inference."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import pgmkit as pk


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), share=st.sampled_from([0, 0.1, 0.6]), absent=st.integers(0, 2))
def test_against_the_junction_tree(seed, share, absent):
    net = pk.examples.random_network(7, seed=seed)
    rows = net.sample(60, seed=seed).to_pandas().iloc[:, absent:]
    rows = rows.mask(np.random.default_rng(seed).random(rows.shape) < share)
    for target in net.states:
        others = rows.drop(columns=target, errors="ignore")
        expected = net.marginals(others, targets=target, method="junction_tree")[target]
        np.testing.assert_allclose(net.marginals(others, targets=target)[target], expected)


@pytest.mark.parametrize("target", ["a", "c"])
def test_impossible_rows_are_named_whether_in_the_blanket_or_not(target):
    states = dict.fromkeys("abcd", (0, 1))
    tables = {"a": [0.5, 0.5], "b": np.eye(2), "c": [0.5, 0.5], "d": np.eye(2)}
    net = pk.BayesianNetwork.from_tables(states, {"b": ["a"], "d": ["a"]}, tables)
    with pytest.raises(pk.ImpossibleEvidence, match="row 3"):
        net.predict({"b": [0, 1, 0], "d": [0, 1, 1]}, target)


@pytest.mark.parametrize("grouped", [False, True])
def test_every_kind_of_regression(grouped):
    random = np.random.default_rng(0)
    farm, x = random.integers(8, size=3000), random.normal(size=3000)
    level = (x + farm / 4 + random.logistic(size=3000) > 1).astype(int)
    columns = {
        "x": x,
        "level": level,
        "size": level + farm / 4 + random.normal(size=3000),
        "eggs": random.poisson(np.exp(level + x / 4)),
        "kind": np.digitize(level + x + random.logistic(size=3000), [0, 1]),
    }
    arcs = [("level", name) for name in ("size", "eggs", "kind")]
    dag = pk.DAG(columns, arcs + [("x", name) for name in ("level", "eggs", "kind")])
    data = pk.Dataset(columns, types={"eggs": "count"}, groups=farm)
    net, groups = pk.fit(dag, data, random_intercept=grouped), farm if grouped else None
    no, yes = (
        net.log_likelihood(columns | {"level": [state] * 3000}, groups=groups) for state in (0, 1)
    )
    del columns["level"]
    found = net.marginals(columns, targets="level", groups=groups)["level"]
    np.testing.assert_allclose(found[:, 1], 1 / (1 + np.exp(no - yes)))


@pytest.mark.parametrize("offset", [0, 1e6])
def test_missing_values_in_a_conditional_gaussian_network_are_summed_out_exactly(offset):
    random = np.random.default_rng(0)
    kind = random.integers(3, size=600)
    flag = (random.random(600) < 0.2 + 0.3 * kind).astype(int)
    numbers = np.cumsum(random.normal(kind * flag, 1 + kind, size=(4, 600)), axis=0) + offset
    columns = {"flag": flag, **dict(zip("abcd", numbers, strict=True))}
    arcs = [("kind", name) for name in columns] + [("flag", "a"), ("flag", "c")]
    dag = pk.DAG([*columns, "kind"], arcs + [tuple(arc) for arc in ("ab", "bc", "ac", "cd")])
    net = pk.fit(dag, columns | {"kind": kind}, local_model="conditional_gaussian")

    def joint_density(kind, flag, values):
        intercepts, slopes, sds = np.zeros(4), np.zeros((4, 4)), np.zeros(4)
        for row, name in enumerate("abcd"):
            part = net.node(name).components[kind + 3 * flag * (name in "ac")]
            intercepts[row], sds[row] = part.coefficients[0, 0], part.residual_sd
            slopes[row, list(map("abcd".index, part.parents))] = part.coefficients[0, 1:]
        spread, shown = np.linalg.inv(np.eye(4) - slopes), ~np.isnan(values)
        root, density = (spread * sds)[shown], 1
        if shown.any():
            density = multivariate_normal.pdf(
                values[shown], (spread @ intercepts)[shown], root @ root.T
            )
        return net.table("kind")[kind] * net.table("flag")[kind, flag] * density

    missing = np.array(list(itertools.product([False, True], repeat=5)))
    rows = np.where(missing, np.nan, np.transpose(list(columns.values()))[:32])
    found = net.marginals(dict(zip(columns, rows.T, strict=True)), targets="kind")["kind"]
    by_name = dict(zip(columns, rows.T, strict=True))
    likelihoods = np.exp(net.log_likelihood(by_name))
    for row, probabilities, likelihood in zip(rows, found, likelihoods, strict=True):
        flags = (0, 1) if np.isnan(row[0]) else (int(row[0]),)
        weights = np.array([sum(joint_density(k, f, row[1:]) for f in flags) for k in range(3)])
        np.testing.assert_allclose(probabilities, weights / weights.sum(), atol=1e-7)
        assert likelihood == pytest.approx(weights.sum(), rel=1e-6)
