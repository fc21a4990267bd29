"""Fitted regressions: their estimates in the data's units, and their warnings."""

import numpy as np
import pytest

import pgmkit as pk
from learning.scores.slow_regression import TYPES, design_of, mixed_columns, terms_of
from pgmkit.distributions.regression_fit import fit_regression


def test_a_normal_child_agrees_with_least_squares():
    data = pk.Dataset(mixed_columns(500, 0), types=TYPES)
    parents = ["x", "kind", "events"]
    fit = fit_regression(data, "y", parents)
    design = design_of(data, parents, standardise=False)
    coefficients, (squares,), *_ = np.linalg.lstsq(design, data.values("y"), rcond=None)
    assert (fit.kind, fit.terms) == ("normal", ("(intercept)", "x", "kind=1", "kind=2", "events"))
    assert fit.coefficients[0] == pytest.approx(coefficients, abs=1e-3)
    assert fit.residual_sd == pytest.approx(np.sqrt(squares / 500), rel=1e-5)
    covariance = np.linalg.inv(design.T @ design) * squares / 500
    assert fit.covariance == pytest.approx(covariance, abs=1e-4)


@pytest.mark.parametrize(
    ("child", "kind"), [("flag", "logistic"), ("kind", "softmax"), ("events", "poisson")]
)
def test_other_children_solve_the_likelihood_equations_on_rows_not_set(child, kind):
    observed = np.arange(900) % 4 > 0
    data = pk.Dataset(mixed_columns(900, 1), types=TYPES, interventions={child: ~observed})
    fit = fit_regression(data, child, ["x", "coin"])
    design = design_of(data, ["x", "coin"], standardise=False)[observed]
    means = np.exp(design @ fit.coefficients.T)
    if kind != "poisson":
        means /= 1 + means.sum(axis=1, keepdims=True)
    information = sum(
        np.kron(np.diag(mean) - (kind != "poisson") * np.outer(mean, mean), np.outer(row, row))
        for row, mean in zip(design, means, strict=True)
    )
    assert (fit.kind, fit.sample_size, fit.residual_sd) == (kind, 675, None)
    assert design.T @ (terms_of(data, child)[observed] - means) == pytest.approx(0, abs=0.02)
    assert fit.covariance == pytest.approx(np.linalg.inv(information), abs=1e-4)


@pytest.mark.parametrize(("child", "scale"), [("y", 4), ("flag", 1), ("events", 0.5)])
def test_random_intercepts_recover_the_offsets(child, scale):
    offsets, groups = np.random.default_rng(2).normal(size=30), np.arange(9000) % 30
    data = pk.Dataset(mixed_columns(9000, 3, offsets[groups]), types=TYPES, groups=groups)
    parents = {"y": ["x", "kind"], "flag": ["x"], "events": ["x", "flag"]}[child]
    fit = fit_regression(data, child, parents, random_intercept=True)
    assert fit.group_sd / scale == pytest.approx(offsets.std(), rel=0.1)
    assert fit.group_offsets / scale == pytest.approx(offsets - offsets.mean(), abs=0.5)


def test_separation_gives_finite_coefficients_and_a_warning():
    x = np.linspace(-1, 1, 50)
    with pytest.warns(pk.DataWarning, match="'sign' shows separation"):
        fit = fit_regression(pk.Dataset({"x": x, "sign": x > 0}), "sign", ["x"])
    assert 10 < fit.coefficients[0, 1] < 200
    assert np.isfinite(fit.covariance).all()


@pytest.mark.parametrize("child", ["y", "flag"])
def test_collinear_and_constant_parents_are_named(child):
    columns = mixed_columns(200, 4)
    extra = {"twice": 2 * columns["x"] + 1, "flat": np.full(200, 0.3)}
    data = pk.Dataset(columns | extra, types=TYPES)
    with pytest.warns(pk.DataWarning, match="'twice' is collinear with 'x', 'flat' is constant"):
        fit = fit_regression(data, child, ["x", "noise", "twice", "flat"])
    slope = fit_regression(data, child, ["x", "noise"]).coefficients[0, 1]
    assert fit.coefficients[0] @ [0, 1, 0, 2, 0] == pytest.approx(slope, rel=1e-3)


def test_families_without_a_fit_are_refused():
    columns = {"x": np.arange(1200) / 7, "town": np.arange(1200) // 2}
    data = pk.Dataset(
        columns, types={"town": "categorical"}, interventions={"x": columns["x"] >= 0}
    )
    with pytest.raises(pk.TooLarge, match="1,198 coefficients"):
        fit_regression(data, "town", ["x"])
    with pytest.raises(pk.DataError, match="'x' was set in every row"):
        fit_regression(data, "x", [])


@pytest.mark.parametrize(
    ("child", "coefficients", "errors", "sd"),
    [
        ("rare", [-4.3993, 0.8080], [0.5023, 0.1807], 2.7798),  # Laplace's sd is 10.2
        ("usual", [-0.0446, 0.9729], [0.1422, 0.1290], 2.6691),  # 2.09
        ("count", [-3.1078, 0.4907], [0.2117, 0.0608], 2.3377),  # 2.94
    ],
)
def test_pairs_of_rows_agree_with_quadrature(child, coefficients, errors, sd):
    """The figures are from lme4's glmer(child ~ x + (1 | group), nAGQ = 40)."""
    random, group = np.random.default_rng(0), np.arange(1200) // 2
    x, offsets = random.normal(size=(2, 1200))
    logits = x + 2.5 * offsets[group]
    table = {
        "x": x,
        "rare": random.random(1200) < 1 / (1 + np.exp(4 - logits)),
        "usual": random.random(1200) < 1 / (1 + np.exp(-logits)),
        "count": random.poisson(np.exp(logits / 2 - 3 + offsets[group])),
    }
    data = pk.Dataset(table, groups=group, types={"count": "count"})
    fit = fit_regression(data, child, ["x"], random_intercept=True)
    assert fit.coefficients[0] == pytest.approx(coefficients, rel=0.01)
    assert np.sqrt(fit.covariance.diagonal()) == pytest.approx(errors, rel=0.02)
    assert fit.group_sd == pytest.approx(sd, rel=0.01)


def test_an_outcome_that_its_group_decides_keeps_its_share():
    group = np.arange(800) // 4
    data = pk.Dataset({"x": np.sin(np.arange(800)), "y": group < 40}, groups=group)
    with pytest.warns(pk.DataWarning, match="hardly varies within groups"):
        net = pk.fit(pk.DAG(["x", "y"], [("x", "y")]), data, random_intercept=True)
    assert net.sample(9000).codes("y").mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.filterwarnings("ignore:.*is constant")
def test_errors_of_integration_that_cancel_do_not_hide_a_poor_fit():
    random, group = np.random.default_rng(0), np.arange(200) // 2
    y = (random.normal(size=100) > 0)[group]
    data = pk.Dataset({"z": random.normal(size=200), "k": np.full(200, 1.5), "y": y}, groups=group)
    dag = pk.DAG(data.names, [("z", "y"), ("k", "y")])
    with pytest.warns(pk.DataWarning, match="hardly varies within groups"):
        net = pk.fit(dag, data, local_model="additive", random_intercept=True)
    assert net.sample(9000).codes("y").mean() == pytest.approx(y.mean(), abs=0.02)
