"""EM on Gaussian networks, and Monte Carlo EM on mixed ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm, poisson

import pgmkit as pk
from em.brute_force import punched

PAIR = pk.DAG(["x", "y"], [("x", "y")])
DIAMOND = pk.DAG(list("abcd"), [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d")])


def slopes(network, name):
    return network.node(name).coefficients[0]


def diamond(rows):
    a, b, c, d = np.random.default_rng(0).normal(size=(4, rows))
    b, c = 3 + a + b, c / 2 - a
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": b + 2 * c + d})


def diamond_likelihood(point, frame, weights, was_set):
    """From the joint normal distribution of each row. `b` is a constant where it was set."""
    total, values = 0.0, frame.to_numpy()
    for row, weight, is_set in zip(values, weights, was_set, strict=True):
        arcs, intercepts, sds = np.zeros((4, 4)), point[4:8].copy(), np.exp(point[8:])
        arcs[[1, 2, 3, 3], [0, 0, 1, 2]] = point[:4]
        seen = ~np.isnan(row)
        if is_set:
            arcs[1], intercepts[1], sds[1], seen[1] = 0, row[1], 0, False
        mixing = np.linalg.inv(np.eye(4) - arcs)[seen]
        covariance, away = (mixing * sds**2) @ mixing.T, row[seen] - mixing @ intercepts
        total -= weight * away @ np.linalg.solve(covariance, away) / 2
        total -= weight * np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    return total


def test_gaussian_em_maximises_the_likelihood_with_weights_and_interventions():
    frame, random = punched(diamond(120), 0.35), np.random.default_rng(1)
    weights = random.choice([0, 0.5, 1, 2], 120)
    was_set = (random.random(120) < 0.3) & frame["b"].notna().to_numpy()
    data = pk.Dataset(frame, weights=weights, interventions={"b": was_set})
    network = pk.fit(DIAMOND, data, prior=None, tolerance=1e-13)
    found = [slopes(network, name) for name in "abcd"]
    log_sds = [np.log(network.node(name).residual_sd) for name in "abcd"]
    point = np.concatenate([*(own[1:] for own in found), [own[0] for own in found], log_sds])
    best = diamond_likelihood(point, frame, weights, was_set)
    assert network.em.log_likelihood == pytest.approx(best)
    assert (np.diff(network.em.trace) >= 0).all()
    for step in 1e-3 * np.vstack([np.eye(12), -np.eye(12)]):
        assert diamond_likelihood(point + step, frame, weights, was_set) < best


def test_a_monotone_pattern_has_the_closed_form_of_anderson():
    random = np.random.default_rng(0)
    x = 1e6 + random.normal(size=4000)
    y = 2 * x + random.normal(size=4000)
    seen = y < np.quantile(y, 0.6)
    network = pk.fit(PAIR, {"x": np.where(seen, x, np.nan), "y": y}, prior=None)
    back = np.cov(x[seen], y[seen])
    mean = x[seen].mean() + back[0, 1] / back[1, 1] * (y.mean() - y[seen].mean())
    assert slopes(network, "x")[0] == pytest.approx(mean, abs=1e-3, rel=0)
    assert slopes(network, "y")[1] == pytest.approx(2, abs=0.06)


def test_filled_cells_do_not_narrow_the_intervals():
    random, covered = np.random.default_rng(0), 0
    for _ in range(100):
        x = random.normal(size=150)
        y = x + random.normal(size=150)
        x[random.random(150) < 0.7] = np.nan
        node = pk.fit(PAIR, {"x": x, "y": y}).node("y")
        covered += abs(node.coefficients[0, 1] - 1) < 2 * np.sqrt(node.covariance[1, 1])
    assert covered >= 92


def test_a_continuous_latent_node_is_factor_analysis(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(3, 500)) + np.outer([1, 2, -1], random.normal(size=500))
    dag = pk.DAG(list("fabc"), [("f", name) for name in "abc"])
    network = pk.fit(dag, dict(zip("abc", values, strict=True)), latent={"f": "continuous"})
    # One factor fits any three columns exactly.
    log_determinant = np.linalg.slogdet(2 * np.pi * np.cov(values, bias=True))[1]
    assert network.em.log_likelihood == pytest.approx(-250 * (log_determinant + 3))
    network.save(tmp_path / "model.json")
    assert pk.load(tmp_path / "model.json").node("a").covariance is None


def test_constant_collinear_and_empty_columns():
    x = np.random.default_rng(0).normal(size=200)
    with pytest.warns(pk.DataWarning, match="exactly"):
        network = pk.fit(PAIR, punched(pd.DataFrame({"x": x, "y": 2 * x}), 0.2))
    assert slopes(network, "y") == pytest.approx([0, 2], abs=1e-5)
    with pytest.warns(pk.DataWarning, match="constant"):
        network = pk.fit(PAIR, punched(pd.DataFrame({"x": 0 * x + 0.5, "y": x}), 0.2))
    assert slopes(network, "y")[1] == 0
    with pytest.raises(pk.DataError, match="'y'"):
        pk.fit(PAIR, pk.Dataset({"x": x, "y": x * np.nan}, types="continuous"))


def test_monte_carlo_em_agrees_with_direct_maximisation():
    random = np.random.default_rng(0)
    x = random.random(600) < 0.4
    y = 2 * x + random.normal(size=600)
    seen = random.random(600) < expit(1 - y)
    weights, was_set = random.choice([1, 2], 600), random.random(600) < 0.2
    y[was_set] = 5

    def loss(point):
        densities = norm.pdf(y[:, None], point[1:3], np.exp(point[3]))
        joint = np.where(was_set[:, None], 1, densities) * expit([-point[0], point[0]])
        return -weights @ np.log(np.where(seen, joint[range(600), x * 1], joint.sum(axis=1)))

    best = minimize(loss, [0, 0, 1, 0])
    columns = {"x": np.where(seen, x, np.nan), "y": y}
    data = pk.Dataset(columns, weights=weights, interventions={"y": was_set})
    network = pk.fit(PAIR, data, prior=None, threads=1)
    assert "Monte Carlo EM: converged" in repr(network)
    assert network.em.log_likelihood == pytest.approx(-best.fun, abs=0.2)
    assert network.table("x")[1] == pytest.approx(expit(best.x[0]), abs=0.01)
    assert slopes(network, "y").cumsum() == pytest.approx(best.x[1:3], abs=0.03)
    assert pk.fit(PAIR, data, prior=None, threads=2).em == network.em


def test_monte_carlo_em_is_consistent_when_missing_values_depend_on_a_child():
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    sick, visits = random.random(3000) < expit(2 * x), random.poisson(np.exp(x / 2))
    x[random.random(3000) < np.where(sick, 0.7, 0.1)] = np.nan
    dag = pk.DAG(["x", "sick", "visits"], [("x", "sick"), ("x", "visits")])
    data = pk.Dataset({"x": x, "sick": sick, "visits": visits}, types={"visits": "count"})
    network = pk.fit(dag, data)
    assert np.nanmean(x) < -0.2
    assert slopes(network, "x") == pytest.approx([0], abs=0.07)
    assert slopes(network, "sick") == pytest.approx([0, 2], abs=0.2)
    assert slopes(network, "visits") == pytest.approx([0, 0.5], abs=0.06)


def test_missing_values_with_nothing_below_them_need_no_draws():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.choice(["u", "v"], 100), "y": random.normal(size=100)})
    frame.loc[:30, "y"] = np.nan
    network = pk.fit(PAIR, frame)
    assert network.em.exact
    assert network.em.log_likelihood == pytest.approx(
        network.log_likelihood(frame, method="gibbs").sum()
    )
    assert slopes(network, "y") == pytest.approx(slopes(pk.fit(PAIR, frame.dropna()), "y"))


def test_a_latent_parent_makes_a_gaussian_mixture():
    random = np.random.default_rng(0)
    y = np.concatenate([random.normal(0, 1, 210), random.normal(6, 0.5, 90)])
    options = {"local_model": "conditional_gaussian", "restarts": 2}
    network = pk.fit(PAIR, {"y": y}, latent={"x": 2}, **options)
    parts = sorted((p.coefficients[0, 0], p.residual_sd) for p in network.node("y").components)
    assert np.ravel(parts) == pytest.approx([0, 1, 6, 0.5], abs=0.15)
    assert sorted(network.table("x")) == pytest.approx([0.3, 0.7], abs=0.01)


def test_random_intercepts():
    random, farm = np.random.default_rng(0), np.arange(400) % 20
    x = random.normal(size=400)
    y = x + random.normal(0, 2, 20)[farm] + random.normal(0, 0.5, 400)
    data = pk.Dataset(punched(pd.DataFrame({"x": x, "y": y}), 0.2), groups=farm)
    network = pk.fit(PAIR, data, random_intercept=True)
    assert slopes(network, "y")[1] == pytest.approx(1, abs=0.1)
    assert network.node("y").residual_sd == pytest.approx(0.5, abs=0.08)


def test_the_sampled_likelihood_is_not_biased():
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    y = random.poisson(np.exp(2 + x))
    frame = pd.DataFrame({"x": np.where(np.arange(600) < 300, np.nan, x), "y": y})
    data = pk.Dataset(frame, types={"y": "count"})
    network = pk.fit(PAIR, data, prior=None)
    grid, (intercept, slope) = np.linspace(-6, 6, 2001), slopes(network, "y")
    densities = norm.pdf(grid, slopes(network, "x"), network.node("x").residual_sd)
    summed = poisson.pmf(y[:300, None], np.exp(intercept + slope * grid)) @ densities * 0.006
    whole = network.log_likelihood(frame[300:]).sum()
    assert network.em.log_likelihood == pytest.approx(whole + np.log(summed).sum(), abs=6)


def test_missing_values_only_in_rows_of_no_weight_change_nothing():
    x = np.random.default_rng(0).normal(size=40)
    whole = pd.DataFrame({"x": x, "y": np.where(x + np.resize([2, -2, 0], 40) > 0, "u", "v")})
    incomplete = whole.assign(x=[np.nan, *x[1:]])
    network = pk.fit(PAIR, pk.Dataset(incomplete, weights=np.sign(np.arange(40))))
    assert slopes(network, "y") == pytest.approx(slopes(pk.fit(PAIR, whole[1:]), "y"), rel=1e-5)
