"""Tests on the available rows, when other columns tell which rows those are."""

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk


def collider(kind, slope=0.0, seed=0, rows=3000):
    """z follows from x and y, and x is missing where z is high: always, or for labels mostly."""
    random = np.random.default_rng(seed)
    x = random.poisson(1, rows) - 1.0 if kind == "count" else random.normal(size=rows)
    x = np.sign(x) if kind in ("mixed", "categorical") else x
    y = slope * x + random.normal(size=rows)
    if kind in ("ordinal", "categorical"):
        x, y = (values.clip(-1, 1).round() for values in (x, y))
    z = x + y + random.normal(size=rows)
    is_missing = z > 0.5
    if kind == "categorical":
        z, is_missing = (
            np.where(is_missing, "high", "low"),
            is_missing & (random.random(rows) < 0.8),
        )
    frame = pd.DataFrame({"x": x + (kind == "count"), "y": y, "z": z})
    if kind == "skewed":
        frame = np.exp(frame)
    frame.loc[is_missing, ["x", "y"] if kind == "both" else "x"] = np.nan
    types = {"count": {"x": "count"}, "categorical": "categorical"}.get(kind)
    return pk.Dataset(frame, types=types)


KINDS = ["continuous", "skewed", "mixed", "ordinal", "count", "categorical", "both"]


@pytest.mark.parametrize("kind", KINDS)
def test_deletion_makes_no_edge_and_hides_none(kind):
    data = collider(kind)
    assert pk.test_independence(pk.Dataset(data, columns=["x", "y"]), "x", "y").p_value < 1e-6
    found = pk.test_independence(data, "x", "y")
    assert found.p_value > 0.01
    assert found.corrected_for == ("z",)
    assert "weighted by z" in repr(found)
    assert pk.search(data, "pc", score="bic").cpdag.arcs == (("x", "z"), ("y", "z"))
    assert pk.test_independence(collider(kind, slope=0.3), "x", "y").p_value < 0.001


@pytest.mark.parametrize("kind", ["continuous", "categorical"])
def test_the_level_holds(kind):
    found = [pk.test_independence(collider(kind, seed=s, rows=800), "x", "y") for s in range(60)]
    assert 0.35 < np.mean([one.p_value for one in found]) < 0.7
    assert sum(one.p_value < 0.05 for one in found) <= 8


@pytest.mark.parametrize("draw", ["uniform", "exponential"])
def test_two_columns_that_cannot_be_extrapolated_are_refused(draw):
    random = np.random.default_rng(0)
    x, y = (3.5 if draw == "uniform" else 1) * getattr(random, draw)(size=(2, 4000))
    frame = pd.DataFrame({"x": x, "y": y, "z": x + y + random.normal(size=4000)})
    frame.loc[frame.z > frame.z.quantile(0.6), ["x", "y"]] = np.nan
    with pytest.raises(pk.DataError, match="always missing for some values of 'z'"):
        pk.test_independence(frame, "x", "y")


def test_with_given_columns_and_frequencies():
    random = np.random.default_rng(0)
    s, x, y, noise = random.normal(size=(4, 3000))
    frame = pd.DataFrame({"s": s, "x": s + x, "y": s + y, "z": x + y + noise})
    frame.loc[frame.z > 0.5, "x"] = np.nan
    assert pk.test_independence(frame, "x", "y", "s").p_value > 0.01
    assert pk.test_independence(frame, "x", "y").p_value < 1e-10
    rows = collider("categorical").to_pandas()
    counts = rows.value_counts(dropna=False).reset_index().query("count > 0")
    merged = pk.test_independence(pk.Dataset(counts, weights="count"), "x", "y")
    assert merged.statistic == pytest.approx(
        pk.test_independence(rows, "x", "y").statistic, rel=1e-4
    )


def test_deletion_that_hardly_changes_its_cause_is_not_corrected():
    random = np.random.default_rng(0)
    x, y, noise = random.normal(size=(3, 4000))
    frame = pd.DataFrame({"x": x, "y": y, "z": np.where(x + y + 8 * noise > 0, "high", "low")})
    frame.loc[(frame.z == "high") & (random.random(4000) < 0.05), "x"] = np.nan
    assert pk.test_independence(frame, "x", "y").corrected_for == ()


def test_harmless_deletion_is_not_corrected():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 2000))
    frame = pd.DataFrame({"x": x, "y": 0.1 * x + other, "z": x + noise})
    frame.loc[frame.z > 0.5, "x"] = np.nan
    found = pk.test_independence(frame, "x", "y")
    assert found.corrected_for == ()
    assert found.statistic == pk.test_independence(frame.dropna(), "x", "y").statistic
