"""Scores of normal children against regressions on the rows, and against R."""

import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores import gaussian_reference as slow
from pgmkit._core.score import supported_kernels

seeds = st.integers(0, 2**32)


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-8)


@st.composite
def families(draw, names, children=None):
    child = draw(st.sampled_from(children or names))
    return child, draw(st.lists(st.sampled_from([n for n in names if n != child]), unique=True))


CONTINUOUS = families([f"x{index}" for index in range(6)])


def test_the_continuous_references(from_r):
    cases = json.loads((from_r / "reference" / "local_scores.json").read_text())
    cases = [case for case in cases if "bge" in case]
    assert len(cases) >= 24
    for table, group in itertools.groupby(cases, lambda case: case["table"]):
        data = pk.Dataset(next((from_r / "data/tables").glob(f"{table}.*")), types="continuous")
        for case, score in itertools.product(group, ("loglik", "bge")):
            assert pk.local_score(data, case["child"], case["parents"], score) == close(case[score])


@given(seeds, st.integers(10, 500), CONTINUOUS)
def test_likelihood_scores_match_least_squares(seed, rows, family):
    table = slow.linear_table(6, rows, seed)
    value, parameters = slow.log_likelihood(table, *family)
    bic = value - parameters * math.log(rows) / 2
    data = pk.Dataset(table)
    assert pk.local_score(data, *family, "loglik") == close(value)
    assert pk.local_score(data, *family, "aic") == close(value - parameters)
    assert pk.local_score(data, *family, "bic") == close(bic)
    assert pk.local_score(data, *family, "mdl") == close(bic - len(family[1]) * math.log(6))


@given(seeds, st.integers(3, 25), CONTINUOUS, st.floats(0.1, 20), st.floats(0.1, 20))
def test_bge_is_the_product_of_its_predictions(seed, rows, family, mean_ess, precision_ess):
    table = slow.linear_table(6, rows, seed)
    score = pk.scores.BGe(mean_ess=mean_ess, precision_ess=precision_ess)
    expected = slow.bge(table, *family, mean_ess, precision_ess)
    assert pk.local_score(table, *family, score) == close(expected)


@given(seeds, CONTINUOUS, st.sampled_from(["bic", "bge"]))
def test_updates_give_the_neighbours_own_scores(seed, family, score):
    data = pk.Dataset(slow.linear_table(6, 40, seed))
    child, parents = family
    present, others = slow.neighbour_scores(data, child, parents, score)
    assert present == pk.local_score(data, child, parents, score)
    for name, value in others.items():
        assert value == close(pk.local_score(data, child, set(parents) ^ {name}, score))
    for name, value in slow.neighbour_scores(data, child, parents, score, min_gain=0)[1].items():
        assert value == others[name] or (name not in parents and others[name] < present)


@given(seeds, CONTINUOUS, st.sampled_from(["bic", "bge"]))
def test_whole_weights_repeat_rows(seed, family, score):
    table = slow.linear_table(6, 50, seed)
    weights = np.random.default_rng(seed).integers(4, size=50)
    repeated = {name: np.repeat(values, weights) for name, values in table.items()}
    weighted = pk.Dataset(table, weights=weights)
    assert pk.local_score(weighted, *family, score) == close(
        pk.local_score(repeated, *family, score)
    )


@pytest.mark.parametrize("score", ["bic", "bge"])
def test_equivalent_graphs_score_alike(score):
    table = slow.linear_table(3, 200, seed=1, density=1)
    totals = [
        pk.score(pk.DAG(table, itertools.combinations(order, 2)), table, score)
        for order in itertools.permutations(table)
    ]
    assert totals == close([totals[0]] * 6)


def test_offsets_and_units_cost_no_digits():
    table = {n: np.round(v * 1024) for n, v in slow.linear_table(4, 3000, 2, density=1).items()}
    moved = {
        "x0": table["x0"] + 2.0**50,
        "x1": table["x1"] * 1e-300,
        "x2": (table["x2"] - 1e14) * 2.0**900,
        "x3": table["x3"],
    }
    data = pk.Dataset(moved, types="continuous")
    for child, log_unit in zip(table, (0, math.log(1e-300), 900 * math.log(2), 0), strict=True):
        parents = [name for name in table if name != child]
        expected = slow.bic(table, child, parents) - 3000 * log_unit
        assert pk.local_score(data, child, parents, "bic") == pytest.approx(expected, rel=1e-12)
        assert math.isfinite(slow.neighbour_scores(data, child, parents, "bge")[0])


def test_a_collinear_pair_scores_finitely_and_is_named():
    table = slow.linear_table(3, 100, seed=3)
    table["twice"] = 2 * table["x0"]
    with pytest.warns(pk.DataWarning, match="collinear.*'twice' from 'x0'"):
        exact = pk.local_score(table, "twice", ["x0"], "loglik")
    assert exact == close(pk.local_score(table, "twice", [], "loglik") - 50 * math.log(1e-11))
    with pytest.warns(pk.DataWarning, match="'x0' from 'twice'"):
        both = pk.local_score(table, "x2", ["x0", "twice"], "loglik")
    assert both == close(slow.log_likelihood(table, "x2", ["x0"])[0])
    with pytest.warns(pk.DataWarning, match="collinear"):
        _, others = slow.neighbour_scores(table, "x2", ["x0", "twice"], "loglik")
    assert [others["x0"], others["twice"]] == close([both, both])


def test_every_kernel_and_thread_count_gives_the_same_digits(monkeypatch):
    data = pk.Dataset(slow.linear_table(45, 2500, seed=4, density=0.08))
    results = []
    for threads, kernels in zip((1, 2, 3), itertools.cycle(supported_kernels())):
        monkeypatch.setenv("PGMKIT_KERNELS", kernels)
        found = pk.search(data, threads=threads)
        results.append((found.dag, found.score, found.trace))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(
    ("score", "options", "message"),
    [
        ("k2", {}, "K2 scores categorical columns only, not 'x'"),
        ("bdeu", {}, "BDeu scores categorical"),
        ("bge", {}, "BGe scores continuous columns only, not 'two'"),
        ("laplace", {"local_model": "conditional_gaussian"}, "Laplace does not score"),
        ("bic", {"local_model": "aditive"}, "did you mean 'additive'"),
        ("bic", {"random_intercept": True}, "needs the groups"),
        ("bic", {"random_intercept": "farm"}, "True or False"),
    ],
)
def test_a_score_that_does_not_fit_the_data_is_refused(score, options, message):
    with pytest.raises(pk.OptionError, match=message):
        pk.local_score(slow.mixed_table(30, 0), "x", ["two"], score, **options)
