"""Each family of a mixed table goes to the right scorer, and learns from the right rows."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores import gaussian_reference as slow
from learning.scores.test_gaussian import close, families, seeds
from pgmkit.options.local_models import LocalModel

NAMES = ["two", "three", "flag", "x", "y", "z"]
ANY_CHILD, NORMAL_CHILD = families(NAMES), families(NAMES, children=["x", "y", "z"])
MODELS = st.sampled_from(["auto", "additive", "conditional_gaussian"])
CONDITIONAL = {"local_model": "conditional_gaussian"}


def score_or_none(data, child, parents, model):
    try:
        return pk.local_score(data, child, parents, "bic", local_model=model)
    except pk.OptionError:
        return -math.inf


@given(seeds, NORMAL_CHILD)
def test_categorical_parents_shift_the_mean_or_split_the_rows(seed, family):
    table = slow.mixed_table(600, seed)
    data = pk.Dataset(table)
    assert pk.local_score(data, *family, "bic") == close(slow.bic(table, *family))
    assert pk.local_score(data, *family, **CONDITIONAL) == close(
        slow.conditional_bic(table, *family)
    )


def test_the_conditional_gaussian_references(from_r):
    cases = json.loads((from_r / "reference/local_scores.json").read_text())
    cases = [case for case in cases if "bnlearn_bic" in case and "bge" not in case]
    assert len(cases) == 12
    data = pk.Dataset(next((from_r / "data/tables").glob(f"{cases[0]['table']}.csv*")))
    for case in cases:
        fit, bic = (
            pk.local_score(data, case["child"], case["parents"], score, **CONDITIONAL)
            for score in ("loglik", "bic")
        )
        # bnlearn's variances are unbiased, so its likelihood is a little below the maximum.
        assert -1e-6 < fit - case["bnlearn_loglik"] < 0.1
        assert fit - bic == close(case["bnlearn_loglik"] - case["bnlearn_bic"])


def test_a_cell_with_too_few_rows_earns_nothing():
    table = slow.linear_table(2, 50, seed=0, density=1)
    table["kind"] = np.array(["rare"] * 2 + ["usual"] * 48)
    y = table["x1"]
    rare = -np.sum(np.log(2 * np.pi * y.var()) + (y[:2] - y.mean()) ** 2 / y.var()) / 2
    usual = slow.log_likelihood(slow.rows_where(table, slice(2, None)), "x1", ["x0"])[0]
    assert pk.local_score(table, "x1", ["x0", "kind"], "loglik", **CONDITIONAL) == close(
        rare + usual
    )


def test_a_column_that_is_constant_in_one_cell_is_named():
    table = slow.mixed_table(100, seed=0)
    table["x"][table["two"] == "a"] = 0
    with pytest.warns(pk.DataWarning, match="'x' from 'two'"):
        assert math.isfinite(pk.local_score(table, "x", ["two"], **CONDITIONAL))


def test_ties_in_small_cells_earn_no_arcs():
    for seed in range(30):
        random = np.random.default_rng(seed)
        table = {f"c{index}": random.random(100) < 0.15 for index in range(6)}
        table["y"] = np.round(random.normal(37, 0.4, 100), 1)
        parents = pk.search(table, **CONDITIONAL).dag.parents("y")
        gain = pk.local_score(table, "y", parents, **CONDITIONAL) - pk.local_score(
            table, "y", [], "bic"
        )
        assert gain < 4  # what chance gives; a tie was worth about 20
        assert not parents or seed != 1


@pytest.mark.parametrize("method", ["exact", "hill_climb", "order"])
@pytest.mark.parametrize("slope", [0, 2])
def test_a_search_names_an_exact_fit_in_a_large_cell(method, slope):
    table = slow.mixed_table(200, seed=0)
    table["z"] = np.where(table["two"] == "a", slope * table["x"], table["z"])
    with pytest.warns(pk.DataWarning, match="within a configuration.*'two'") as caught:
        pk.search(table, method, threads=2, **CONDITIONAL)
    assert any("'z'" in str(warning.message) for warning in caught)


@given(seeds, ANY_CHILD, MODELS)
def test_neighbours_that_change_their_kind_get_their_own_scores(seed, family, model):
    random = np.random.default_rng(seed)
    child, parents = family
    masks = {name: random.random(400) < 0.2 for name in random.choice(NAMES, 2)}
    data = pk.Dataset(slow.mixed_table(400, seed), interventions=masks)
    present, others = slow.neighbour_scores(data, child, parents, "bic", model)
    assert present == close(score_or_none(data, child, parents, model))
    screened = slow.neighbour_scores(data, child, parents, "bic", model, min_gain=0)[1]
    for name, value in others.items():
        assert value == close(score_or_none(data, child, set(parents) ^ {name}, model))
        assert screened[name] == close(value) or (name not in parents and value < present)


@given(seeds, ANY_CHILD, MODELS, st.sampled_from([0.05, 0.5]))
def test_an_intervention_takes_its_rows_from_one_family_alone(seed, family, model, share):
    table, random = slow.mixed_table(500, seed), np.random.default_rng(seed)
    child, parents = family
    was_set, weights = random.random(500) < share, random.uniform(0.5, 2, size=500)
    others = {name: random.random(500) < 0.3 for name in parents}
    data = pk.Dataset(table, weights=weights, interventions={child: was_set, **others})
    rest = pk.Dataset(slow.rows_where(table, ~was_set), weights=weights[~was_set])
    expected = close(score_or_none(rest, child, parents, model))
    assert score_or_none(data, child, parents, model) == expected
    assert slow.neighbour_scores(data, child, parents, "bic", model)[0] == expected


@pytest.mark.parametrize("score", ["bic", "bge"])
@pytest.mark.parametrize("setting", [0.5, 1e12])
def test_extreme_settings_do_not_swamp_the_other_rows(score, setting):
    table, was_set = slow.linear_table(3, 300, seed=5, density=1), np.arange(300) < 40
    table["x2"][was_set] = setting
    data = pk.Dataset(table, interventions={"x2": was_set})
    expected = getattr(slow, score)(slow.rows_where(table, ~was_set), "x2", ["x0", "x1"])
    assert slow.neighbour_scores(data, "x2", ["x0"], score)[1]["x1"] == close(expected)


@pytest.mark.parametrize("name", ["two", "x"])
def test_a_column_that_was_always_set_has_no_parents(name):
    data = pk.Dataset(slow.mixed_table(500, 0), interventions={name: np.ones(500, bool)})
    assert pk.local_score(data, name, ["y"], "bic") == 0
    found = pk.search(data, "hill_climb")
    assert not found.dag.parents(name)
    assert found.dag.children(name)


def test_interventions_orient_pairs_that_were_not_always_set_together():
    early, never = np.arange(50) < 10, np.zeros(50, bool)
    masks = {"x": early, "y": early.copy(), "z": never}
    data = pk.Dataset(slow.mixed_table(50, 0), interventions=masks)
    for pair, is_decided in (("x", "z"), True), (("x", "y"), False), (("z", "two"), False):
        start = pk.DAG(pair, [pair])
        found = pk.search(data, pk.methods.HillClimb(max_steps=0), start=start)
        assert found.cpdag.arcs == ((pair,) if is_decided else ())


def test_an_intervention_in_rows_of_no_weight_decides_no_direction():
    column, is_set = np.arange(60) % 2, np.arange(60) < 5
    data = pk.Dataset({"a": column, "b": column}, weights=1 - is_set, interventions={"a": is_set})
    assert pk.search(data).cpdag.edges == (("a", "b"),)


def test_each_model_names_its_kinds():
    types = {"a": "categorical", "b": "categorical", "x": "continuous", "n": "count"}
    states = {"a": "pq", "b": "pqr"}

    def kinds(model, *families):
        return [LocalModel(model).kind_of(f[0], f[1:], types, states) for f in families]

    assert kinds("auto", "ab", "ax", "bn", "xa", "n") == [
        *("table", "logistic", "softmax", "normal", "poisson")
    ]
    assert kinds("additive", "ab", "b") == ["logistic", "softmax"]
    assert kinds("conditional_gaussian", "ab", "x", "xa") == [
        *("table", "normal", "conditional_gaussian")
    ]
    with pytest.raises(pk.OptionError, match="counts in 'n'"):
        kinds("conditional_gaussian", "xn")
    with pytest.raises(pk.OptionError, match=r"'two' cannot have a continuous parent.*'x'"):
        pk.local_score(slow.mixed_table(30, 0), "two", ["x"], **CONDITIONAL)


@pytest.mark.parametrize("model", ["auto", "additive", "conditional_gaussian"])
def test_searches_agree_with_the_best_of_all_orders(model):
    table = {name: slow.mixed_table(300, seed=1)[name] for name in ("two", "flag", "x", "y")}
    data = pk.Dataset(table, interventions={"flag": np.arange(300) < 60, "x": np.arange(300) > 250})
    optimum = slow.best_total(table, lambda *family: score_or_none(data, *family, model))
    for method in ("exact", "auto"):
        assert pk.search(data, method, score="bic", local_model=model).score == close(optimum)
