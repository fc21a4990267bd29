"""Searches on continuous tables, the awkward ones included."""

import math

import numpy as np
import pytest

import pgmkit as pk
from learning.scores import gaussian_reference as slow

METHODS = ["auto", "hill_climb", "tabu", "anneal"]


@pytest.mark.parametrize("seed", range(3))
def test_searches_find_the_best_of_all_orders(seed):
    table = slow.linear_table(5, 300, seed, density=0.6)
    optimum = slow.best_total(table, lambda *family: slow.bic(table, *family))
    for method in ("auto", "exact"):
        assert pk.search(table, method, score="bic").score == pytest.approx(optimum, rel=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("score", ["bic", "bge"])
def test_constant_and_collinear_columns_are_named(method, score):
    table = slow.linear_table(5, 200, seed=1)
    table |= {"flat": np.full(200, 0.1), "sum": table["x0"] + table["x1"], "copy": table["x4"]}
    with pytest.warns(pk.DataWarning) as caught:
        found = pk.search(table, method, score=score)
    constant, collinear = (str(warning.message) for warning in caught)
    assert "'flat'" in constant
    assert all(repr(name) in collinear for name in ("sum", "x0", "x1", "copy", "x4"))
    assert math.isfinite(found.score)
    assert not any("flat" in arc for arc in found.dag.arcs)
    assert {("x4", "copy"), ("copy", "x4")} & set(found.dag.arcs)


@pytest.mark.parametrize("method", METHODS)
def test_rounding_in_nearly_collinear_columns_never_traps_a_search(method):
    random = np.random.default_rng(0)
    common = random.normal(size=(2000, 2)) @ random.normal(size=(2, 10))
    data = pk.Dataset(common + 2e-4 * random.normal(size=common.shape))
    found = pk.search(data, method)
    assert found.stopped == "converged"
    assert found.score == pytest.approx(pk.score(found.dag, data), rel=1e-9)


def test_more_columns_than_rows():
    table = slow.linear_table(14, 8, seed=2, density=0.05)
    with pytest.warns(pk.DataWarning, match="no more rows than columns"):
        assert math.isfinite(pk.search(table, score="bic").score)
    with pytest.warns(pk.DataWarning, match="no more rows than columns"):
        limited = pk.search(table, score="bic", max_parents=2)
    for found, score in ((limited, slow.bic), (pk.search(table, score="bge"), slow.bge)):
        expected = sum(score(table, name, found.dag.parents(name)) for name in table)
        assert found.score == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("cause", ["a", "b"])
@pytest.mark.parametrize("as_categories", [False, True])
def test_an_intervention_tells_cause_from_effect(cause, as_categories):
    random, was_set = np.random.default_rng(0), np.arange(2000) < 1000
    source = random.normal(size=2000)
    target = np.where(was_set, 0, source) + random.normal(size=2000)
    effect = "b" if cause == "a" else "a"
    table = {cause: source, effect: target}
    if as_categories:
        table = {name: values > 0 for name, values in table.items()}
    found = pk.search(pk.Dataset(table, interventions={effect: was_set}))
    assert set(found.dag.arcs) == {(cause, effect)}


@pytest.mark.parametrize(
    "options",
    [
        {"score": "laplace"},
        {"random_intercept": True},
        {"random_intercept": True, "score": "laplace", "local_model": "additive"},
        {"local_model": "conditional_gaussian"},
    ],
)
def test_every_local_model_names_constant_and_collinear_columns(options):
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    table = {"x": x, "y": y, "z": 2 * x, "flat": np.full(200, 0.5), "kind": np.arange(200) < 90}
    data = pk.Dataset(table, groups=np.arange(200) % 10)
    for call in (
        lambda: pk.search(data, **options),
        lambda: pk.local_score(data, "y", ["x", "z", "flat", "kind"], **options),
    ):
        with pytest.warns(pk.DataWarning) as caught:
            call()
        constant, collinear = (str(warning.message) for warning in caught)
        assert "'flat'" in constant
        assert all(word in collinear for word in ("collinear", "'x'", "'z'"))


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize("model", ["auto", "conditional_gaussian"])
@pytest.mark.parametrize("noise", [0, 3e-6, 1e-5, 1e-4])
@pytest.mark.parametrize("rows", [4, 8, 30])
def test_nearly_singular_fits_do_not_depend_on_the_order_of_parents(rows, noise, model):
    for seed in range(8):
        table = slow.linear_table(6, rows, seed)
        table["sum"] = table["x0"] + table["x1"] + noise * table.pop("x5")
        table["rounded"] = np.round(table["x2"] * 2.20462, 5)
        table["kind"] = np.arange(rows) % 2 == 0
        data = pk.Dataset(table, interventions={"sum": np.arange(rows) < seed % 2})
        for method in ("exact", "tabu"):
            found = pk.search(data, method, local_model=model, seed=seed)
            total = pk.score(found.dag, data, local_model=model)
            assert found.score == pytest.approx(total, abs=1e-3)


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize("shape", [(4, 4), (20, 30)])
def test_saturated_fits_are_not_scored_on_rounding(shape):
    table = np.random.default_rng(0).normal(size=shape)
    found = pk.search(table)
    assert found.score == pytest.approx(pk.score(found.dag, table), abs=1e-3)


def test_a_fit_that_is_exact_only_without_the_set_rows_is_named():
    table, was_set = slow.linear_table(3, 100, seed=0), np.arange(100) < 30
    table["x2"] = np.where(was_set, table["x2"], 2 * table["x0"])
    with pytest.warns(pk.DataWarning, match="'x2' from 'x0'"):
        pk.search(pk.Dataset(table, interventions={"x2": was_set}))


@pytest.mark.parametrize("method", ["hill_climb", "order", "ges", "genetic"])
@pytest.mark.parametrize("score", ["bic", "bge"])
def test_only_the_products_of_allowed_parents_are_needed(method, score):
    table = slow.linear_table(27, 400, seed=3, density=0.15)
    rows = np.arange(400)
    data = pk.Dataset(table, interventions={"x1": rows < 5, "x20": rows % 3 == 0})
    parents, required = list(table)[:11], [("x25", "x26")]
    arcs = [(parent, child) for parent in parents for child in table if child != parent]
    short, spelt_out = (
        pk.search(data, method, score=score, knowledge=pk.Knowledge(required=required, **rule))
        for rule in ({"allowed_parents": parents}, {"allowed": arcs})
    )
    assert len(short.dag.arcs) > 10
    assert (short.dag, short.score) == (spelt_out.dag, spelt_out.score)
    assert short.score == pytest.approx(pk.score(short.dag, data, score=score), rel=1e-10)


def test_only_exact_fits_by_allowed_parents_are_named():
    table = slow.linear_table(30, 20, seed=1, density=0.05)  # too few rows for all the columns
    table |= {"sum": table["x0"] + table["x1"], "copy": table["x9"]}
    with pytest.warns(pk.DataWarning) as caught:
        pk.search(table, knowledge=pk.Knowledge(allowed_parents=["x0", "x1", "x2"]))
    (message,) = (str(warning.message) for warning in caught)
    assert "('sum' from 'x0', 'x1')" in message
    assert "copy" not in message


@pytest.mark.parametrize("count", [40, 75])
def test_a_sum_of_many_columns_is_found_in_a_wide_table(count):
    table = np.random.default_rng(count).normal(size=(count, 300))
    table[1:] += table[:-1] / 2
    columns = {f"x{n}": column for n, column in enumerate(table)}
    with pytest.warns(pk.DataWarning, match="collinear"):
        pk.search(columns | {"sum": table.sum(axis=0)}, "chow_liu", score="bic")
