"""Ordinal columns: how they are told, kept and matched."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pgmkit as pk
from pgmkit.data.ordinal import has_arbitrary_order
from pgmkit.sklearn import NaiveBayes

LEVELS = ["low", "mid", "high"]


def with_effects(effects, rows=1200, seed=0):
    random = np.random.default_rng(seed)
    x = random.integers(len(effects), size=rows)
    y = np.take(effects, x) + random.normal(size=rows)
    return {"x": x + 1, "y": y, "big": y > np.median(y)}


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ([1, 2, 5], "ordinal"),
        ([1.0, 2.0, None, 5.0], "ordinal"),
        (list(range(20)), "ordinal"),
        (list(range(21)), "continuous"),
        ([1, 2, 2], "categorical"),
        (pd.Categorical(["low"], LEVELS, ordered=True), "ordinal"),
        (pd.Categorical(["low"], LEVELS[:2], ordered=True), "categorical"),
        (pd.Categorical([1, 2, 3]), "categorical"),
        (pa.DictionaryArray.from_arrays([2, 0], LEVELS, ordered=True), "ordinal"),
        (pl.Series(["low"], dtype=pl.Enum(LEVELS)), "ordinal"),
        (pl.Series(["low"], dtype=pl.Enum(sorted(LEVELS))), "categorical"),
    ],
)
def test_which_columns_are_ordinal(column, kind):
    assert pk.Dataset({"x": column}).types == {"x": kind}


def test_text_needs_its_order_declared():
    with pytest.raises(pk.DataError, match=r"'x' is declared ordinal.*states="):
        pk.Dataset({"x": LEVELS}, types="ordinal")
    data = pk.Dataset({"x": ["high"]}, types="ordinal", states={"x": LEVELS})
    assert (data.types["x"], data.codes("x").tolist()) == ("ordinal", [2])


def test_exports_keep_every_type(tmp_path):
    source = dict.fromkeys(["code", "rank", "real", "count"], (1, 2, None, 4))
    source |= dict.fromkeys(["label", "grade"], ("high", "low", None, "low"))
    types = {"code": "categorical", "real": "continuous", "count": "count", "grade": "ordinal"}
    data = pk.Dataset(source, types=types, states={"label": LEVELS, "grade": LEVELS})
    pq.write_table(data.to_arrow(), tmp_path / "a.parquet")
    for export in (data, data.to_pandas(), data.to_arrow(), tmp_path / "a.parquet"):
        back = pk.Dataset(export)
        assert (back.types, back.states) == (data.types, data.states)
    changed = data.to_pandas().assign(count=lambda frame: frame["count"] - 9)
    assert pk.Dataset(changed).types["count"] == "ordinal"


@pytest.mark.parametrize("learn", [pk.learn, pk.learn_markov, pk.learn_tractable])
def test_models_remember_the_order_and_use_the_nearest_state(learn, tmp_path):
    rows = with_effects([0, 1, 2, 3, 4, 5], rows=300)
    learn({"x": rows["x"], "big": rows["big"]}).save(tmp_path / "model.json")
    net = pk.load(tmp_path / "model.json")
    assert net.types == dict(net.sample(3).types) == {"x": "ordinal", "big": "categorical"}
    unseen, seen = [7, 0, 2.5, 2.6, "8"], [6, 1, 2, 3, 6]
    expected = net.marginals({"x": seen})["big"]
    assert net.marginals({"x": unseen})["big"] == pytest.approx(expected)
    for number, row in zip(unseen, expected, strict=True):
        assert net.query("big", {"x": number}).values == pytest.approx(row)
    for code in (-99, -1, 9, 99, float("inf")):
        with pytest.raises(pk.DataError, match="'x'"):
            net.marginals({"x": [code]})
        with pytest.raises(pk.DataError, match="'x'"):
            net.query("big", {"x": code})


def test_a_classifier_uses_the_nearest_state_and_reads_ones_as_true():
    x = np.arange(0, 100, 5).repeat(10)
    model = NaiveBayes().fit({"x": x, "flag": x > 20}, x > 50)
    expected = model.predict_proba({"x": [95, 0], "flag": [True, False]})
    assert model.predict_proba({"x": [97, 2], "flag": [1, 0]}) == pytest.approx(expected)
    assert model.predict_proba({"x": 97, "flag": 1}) == pytest.approx(expected[:1])


@pytest.mark.parametrize("other", ["y", "big"])
@pytest.mark.parametrize(
    ("effects", "is_arbitrary"),
    [
        ([0, 3, 0, 3, 0, 3], True),
        ([2, 0, 3, 1, 4, 0, 2, 1], True),
        ([0, 1, 2, 3], False),
        ([0, 0, 0, 0, 0, 0, 0, 0, 0, 0], False),
        ([0, 0, 0, 2, 2, 2], False),
        ([4.5, 2, 0.5, 0, 0.5, 2, 4.5, 8], False),
    ],
)
def test_the_data_can_show_an_order_to_be_arbitrary(effects, is_arbitrary, other):
    assert has_arbitrary_order(pk.Dataset(with_effects(effects)), "x", [other]) == is_arbitrary


def test_one_sign_of_order_outweighs_a_zigzag():
    rows = with_effects([0, 3, 0, 3, 0, 3])
    rows["trend"] = rows["x"] + np.random.default_rng(1).normal(size=1200)
    assert not has_arbitrary_order(pk.Dataset(rows), "x", ["y", "trend"])
    counts = np.random.default_rng(0).poisson(2, 1200)
    assert not has_arbitrary_order(pk.Dataset({"x": counts, "odd": counts % 2}), "x", ["odd"])


def test_codes_have_no_nearest_state(tmp_path):
    net = pk.fit(pk.DAG(["x", "y"], [("x", "y")]), with_effects([0, 3, 0, 3, 0, 3]))
    net.save(tmp_path / "model.json")
    with pytest.raises(pk.DataError, match="no state 7"):
        pk.load(tmp_path / "model.json").query("y", {"x": 7})


@pytest.mark.parametrize("model", ["additive", "conditional_gaussian", "tree"])
def test_a_named_score_ignores_the_order(model):
    rows = with_effects([0, 1, 2, 3], rows=200)
    found = [
        pk.search(pk.Dataset(rows, types={"x": kind}), score="bic", local_model=model)
        for kind in ("ordinal", "categorical")
    ]
    assert (found[0].dag, found[0].score) == (found[1].dag, found[1].score)


def test_bins_keep_their_order_through_a_text_file(tmp_path):
    bins = pd.cut([150, 5, 20, np.nan, 150, 5, 20, 5], [-np.inf, 9, 100, np.inf])
    points = ["(1, 5)", "(2, 3)", "(4, 9)", "(2, 3)"] * 2
    pd.DataFrame({"bin": bins, "point": points}).to_csv(tmp_path / "bins.csv", index=False)
    data = pk.Dataset(tmp_path / "bins.csv")
    assert data.types == {"bin": "ordinal", "point": "categorical"}
    assert data.states["bin"] == ("(-inf, 9.0]", "(9.0, 100.0]", "(100.0, inf]")
    assert data.codes("bin")[:3].tolist() == [2, 0, 1]


def test_an_update_puts_a_new_bin_in_its_place():
    bins = ["(0, 5]", "(5, 10]", "(10, 20]", "(20, 100]", "(100, 200]"]
    net = pk.fit(pk.DAG(["age"], []), {"age": bins[1:4] * 10})
    updated = net.update({"age": [bins[0], bins[4], bins[4]]})
    assert updated.states["age"] == tuple(bins)
    assert updated.node("age").counts.tolist() == [1, 10, 10, 10, 2]


def test_an_infinite_state_is_only_the_last_in_order():
    levels = pd.Categorical([1, 2, 4, 8, 16, np.inf] * 30, ordered=True)
    net = pk.learn(pd.DataFrame({"dilution": levels, "y": levels.codes + np.sin(np.arange(180))}))
    assert len(net.dag.arcs) == 1
    assert "mean" not in repr(net.query("dilution"))
