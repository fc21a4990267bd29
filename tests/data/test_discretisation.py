"""Cutting columns into bins, and the cut points' journey into a model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 3).map(float)


@pytest.mark.filterwarnings("ignore:These have too few")
@given(
    st.lists(NUMBERS, min_size=1, max_size=30),
    st.sampled_from(["quantile", "uniform", "hartemink"]),
    st.integers(2, 5),
)
def test_each_value_is_in_the_bin_that_its_label_spells(values, method, bins):
    data = pk.discretise(pk.Dataset({"x": values}, types="continuous"), method, bins=bins)
    for value, label in zip(values, data.to_pandas().x, strict=True):
        low, high = map(float, label[1:-1].split(", "))
        assert low < value <= high
    if method != "uniform":
        assert len(set(data.codes("x"))) == len(data.states["x"]) == min(bins, len(set(values)))


def test_quantile_and_uniform_bins_agree_with_pandas():
    values = np.random.default_rng(0).exponential(size=1000)
    for method, cut in (("quantile", pd.qcut), ("uniform", pd.cut)):
        codes = pk.discretise({"x": values}, method, bins=5).codes("x")
        assert codes.tolist() == cut(values, 5, labels=False).tolist()
    assert pk.discretise({"x": np.arange(10) / 10}, "uniform").cut_points == {"x": (0.3, 0.6)}


def test_a_heavy_tie_costs_no_bin():
    data = pk.discretise({"x": [0.0] * 80 + list(np.arange(20) + 0.5)})
    assert np.bincount(data.codes("x")).tolist() == [80, 10, 10]
    with pytest.warns(pk.DataWarning, match="too few distinct values.*'x'"):
        assert len(pk.discretise({"x": [0.5, 1.5]}).states["x"]) == 2


@pytest.mark.parametrize("method", ["quantile", "uniform", "hartemink"])
def test_weights_repeat_rows_and_order_does_not_matter(method):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(300, 3)).cumsum(axis=1))
    weights = random.integers(3, size=300)
    repeated = frame.loc[frame.index.repeat(weights)].iloc[::-1, ::-1]
    weighted = pk.discretise(pk.Dataset(frame, weights=weights), method)
    assert weighted.cut_points == pk.discretise(repeated, method).cut_points


def test_hartemink_agrees_with_trying_every_merger():
    def information(frame):
        total = 0
        for first, second in ("ab", "ac", "bc"):
            joint = pd.crosstab(frame[first], frame[second], normalize=True).to_numpy()
            ratios = joint / np.outer(joint.sum(axis=1), joint.sum(axis=0))
            total += (joint * np.log(np.where(joint > 0, ratios, 1))).sum()
        return total

    a, b, c = np.random.default_rng(2).normal(size=(3, 400))
    raw = {"a": a, "b": np.abs(a) + b / 2, "c": a + c > 1}
    fine = pk.discretise(raw, bins=5)
    codes = pd.DataFrame({name: fine.codes(name) for name in "abc"})
    for bins in (5, 4):
        for name in "ab":
            options = [codes[name] - (codes[name] > left) for left in range(bins - 1)]
            codes = max((codes.assign(**{name: option}) for option in options), key=information)
    merged = pk.discretise(raw, "hartemink", initial_bins=5)
    assert all(merged.codes(name).tolist() == codes[name].tolist() for name in "ab")


def test_a_saved_model_cuts_raw_rows(tmp_path, write):
    data = pk.discretise({"x": [0.5, 1.5, 2.5, 3.5], "y": [*"aaab"]}, bins=2)
    pk.fit(pk.DAG([*"xy"], [("y", "x")]), pk.Dataset(data), prior=None).save(
        tmp_path / "model.json"
    )
    net = pk.load(tmp_path / "model.json")
    assert net.cut_points == net.sample(1).cut_points == {"x": (2.0,)}
    raw = {"x": [-50, 2, 2.001], "y": [*"aaa"]}
    for rows in (raw, pk.Dataset(raw), write("x,y\n-50,a\n2,a\n2.001,a\n")):
        assert np.exp(net.log_likelihood(rows)) == pytest.approx([0.5, 0.5, 0.25])
    assert np.exp(net.log_likelihood(data)) == pytest.approx([0.5, 0.5, 0.25, 0.25])
    with pytest.raises(pk.DataError, match="not one of its known states"):
        net.log_likelihood(pk.discretise(raw, bins=2))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "quantiles"},
        {"bins": 1},
        {"bins": {"label": 2}},
        {"initial_bins": 9},
        {"method": "hartemink", "initial_bins": 2},
    ],
)
def test_wrong_options(options):
    with pytest.raises(pk.OptionError):
        pk.discretise({"x": [0.5, 1.5], "label": ["a", "b"]}, **options)


def test_the_users_own_cut_points():
    raw = {"age": [17.5, 18, 64, 90.5], "kids": [0, 1, 2, None], "mass": [0.5, 1.5, 2.5, 3.5]}
    binned = pk.discretise(raw, cut_points={"age": [18, 65], "kids": np.array([0])})
    assert binned.states["age"] == ("(-inf, 18]", "(18, 65]", "(65, inf)")
    assert binned.codes("age").tolist() == [0, 0, 1, 2]
    assert binned.codes("kids").tolist() == [0, 1, 1, 255]
    assert binned.types["mass"] == "continuous"
    both = pk.discretise(raw, bins=2, cut_points={"age": [18]})
    assert both.cut_points == {"age": (18,), "mass": (2,)}
    for wrong in ([], [2, 1], [1, 1], [1, np.inf], ["a"], {1, 2}, 5):
        with pytest.raises(pk.OptionError, match="cut_points"):
            pk.discretise(raw, cut_points={"age": wrong})
