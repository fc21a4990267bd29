"""Fitting normal nodes, against least squares by other routes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import pgmkit as pk
from models.bayesian.mixed_models import SPLIT_DAG, fitted, mixed_frame

X_TO_Y = pk.DAG([*"xy"], [("x", "y")])
BOTH_TO_Y = pk.DAG([*"xyz"], [("x", "y"), ("z", "y")])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def test_a_line_agrees_with_scipy():
    x, y = noise(2, 12)
    line = stats.linregress(x, y)
    table = pk.fit(X_TO_Y, {"x": x, "y": y}).coefficients("y", level=0.9)
    assert table["(intercept)"][2:4] == pytest.approx((line.intercept, line.intercept_stderr))
    interval = stats.t.interval(0.9, 10, line.slope, line.stderr)
    assert table["x"][2:] == pytest.approx((line.slope, line.stderr, *interval))
    assert table.to_pandas()["term"].tolist() == ["(intercept)", "x"]


def test_categorical_parents_are_indicators():
    frame = mixed_frame()
    dag = pk.DAG(["age", "diet", "weight"], [("age", "weight"), ("diet", "weight")])
    node = pk.fit(dag, frame).node("weight")
    design = np.array([frame.age**0, frame.age, frame.diet == "meat", frame.diet == "plants"]).T
    expected, [squares], *_ = np.linalg.lstsq(design, frame.weight, rcond=None)
    assert node.terms == ("(intercept)", "age", "diet=meat", "diet=plants")
    assert node.coefficients[0] == pytest.approx(expected)
    assert node.covariance == pytest.approx(np.linalg.inv(design.T @ design) * squares / 596)
    assert pk.fit(dag, frame, prior=None).node("weight").residual_sd ** 2 == pytest.approx(
        squares / 600
    )


@given(st.integers(0, 999), st.integers(-60, 60), st.sampled_from([0, 1e4, 1e9]))
@settings(max_examples=25)
def test_units_and_offsets_do_not_matter(seed, power, offset):
    x, y, z = noise(3, 30, seed=seed)
    plain = pk.fit(BOTH_TO_Y, {"x": x, "y": x + y, "z": z}).coefficients("y")
    moved = {"x": x * 10.0**power, "y": x + y + offset, "z": z - offset}
    table = pk.fit(BOTH_TO_Y, pk.Dataset(moved, types="continuous")).coefficients("y")
    assert np.multiply(table["x"][2:], 10.0**power) == pytest.approx(plain["x"][2:], abs=1e-5)
    assert table["z"][2:] == pytest.approx(plain["z"][2:], abs=1e-5)


@given(st.integers(0, 999), st.sampled_from(["auto", "conditional_gaussian"]))
@settings(max_examples=6)
def test_weights_repeat_rows_and_interventions_drop_them_from_one_family(seed, local_model):
    frame, random = mixed_frame(200, seed), np.random.default_rng(seed)
    weights, was_set = random.integers(3, size=200), random.random(200) < 0.3

    def fit(rows, **options):
        return pk.fit(SPLIT_DAG, pk.Dataset(rows, **options), local_model=local_model)

    net = fit(frame, weights=weights, interventions={"weight": was_set, "diet": was_set})
    whole = fit(frame.loc[frame.index.repeat(weights)])
    part = fit(frame.loc[frame.index.repeat(weights * ~was_set)])
    assert np.allclose(net.table("diet"), part.table("diet"))
    assert np.allclose(net.table("sex"), whole.table("sex"))
    for name, expected in (("weight", part), ("age", whole)):
        pd.testing.assert_frame_equal(*(n.coefficients(name).to_pandas() for n in (net, expected)))


def test_each_configuration_has_its_own_line():
    table = fitted("conditional_gaussian").coefficients("weight")
    for (diet, sex), rows in mixed_frame().groupby(["diet", "sex"]):
        line = stats.linregress(rows.age, rows.weight)
        assert table[f"diet={diet}, sex={sex}", "age"][2:4] == pytest.approx(
            (line.slope, line.stderr)
        )


def test_a_configuration_with_too_few_rows_is_pooled(tmp_path):
    data = pk.Dataset({"x": [*"aaab"], "y": [0.5, 1.5, 2.5, 9.5]}, states={"x": [*"abc"]})
    with pytest.warns(pk.DataWarning, match="too few rows.*'y' where x=b, 'y' where x=c"):
        pk.fit(X_TO_Y, data, local_model="conditional_gaussian").save(tmp_path / "model.json")
    table = pk.load(tmp_path / "model.json").coefficients("y")
    assert [row.estimate for row in table] == pytest.approx([1.5, 3.5, 3.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y, z: (x, y, 2 * x), "collinear.*'x', 'z' for 'y'"),
        (lambda x, y, z: (x, y, 0 * z + 0.1), "constant.*'z'"),
        (lambda x, y, z: (x, x - z, z), "exactly.*'y' given 'x', 'z'"),
        (lambda x, y, z: (x[:2], y[:2], z[:2]), "exactly|collinear"),
    ],
)
@pytest.mark.parametrize("prior", [None, pk.priors.BDeu()])
def test_degenerate_columns_warn_and_stay_finite(change, message, prior, tmp_path):
    rows = dict(zip("xyz", change(*noise(3, 40)), strict=True))
    with pytest.warns(pk.DataWarning, match=message):
        pk.fit(BOTH_TO_Y, rows, prior=prior).save(tmp_path / "model.json")
    net = pk.load(tmp_path / "model.json")
    assert np.isfinite(net.log_likelihood(rows)).all()
    assert np.isfinite([row[2:] for row in net.coefficients("y")]).all()


def test_a_node_that_was_always_set():
    x, y = noise(2, 20)
    with pytest.warns(pk.DataWarning, match="set in every row.*'x'"):
        net = pk.fit(X_TO_Y, pk.Dataset({"x": x, "y": y}, interventions={"x": x < 99}))
    assert net.node("x").residual_sd == pytest.approx(x.std(ddof=1))


def test_what_cannot_be_fitted():
    x, y = noise(2, 20)
    with pytest.raises(pk.DataError, match=r"'y', 'x' are too large"):
        pk.fit(X_TO_Y, {"x": x, "y": y * 1e200})
    with pytest.raises(pk.OptionError, match="groups="):
        pk.fit(X_TO_Y, {"x": x, "y": y}, random_intercept=True)
    with pytest.raises(pk.OptionError, match="cannot have a continuous parent"):
        pk.fit(X_TO_Y, {"x": x, "y": y > 0}, local_model="conditional_gaussian")
    with pytest.raises(pk.TooLarge, match="regression of 'y'"):
        pk.fit(
            X_TO_Y,
            pk.Dataset({"x": [1] * 20, "y": y}, states={"x": range(60_000)}),
            score="bic",
            memory_limit=1e9,
        )


def test_a_random_gaussian_network_is_recovered():
    truth = pk.examples.random_gaussian_network(60, seed=1)
    net = pk.fit(truth.dag, truth.sample(2000))
    covered = [
        row.lower < true.estimate < row.upper
        for name in truth.dag.nodes
        for row, true in zip(net.coefficients(name), truth.coefficients(name), strict=True)
    ]
    assert 0.9 < np.mean(covered) < 0.99
