"""The tests of independence, against references, plain formulas and their own level."""

import itertools
import json
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pgmkit as pk
from learning.scores.naive import random_table, tables
from pgmkit._core.score import supported_kernels
from pgmkit.base.context import Context
from pgmkit.data.parts import Parts
from pgmkit.independence import tester

IN_R = {"mi": "g2", "x2": "chi2", "mi-adf": "g2_adjusted", "zf": "fisher_z"}


def prepared(data, test="auto"):
    return tester.Tester(data, data.names, test, Context(2))


def ask(batch, x, y, others=()):
    x, y, *others = map(batch.names.index, (x, y, *others))
    return batch.native.ask(x, y, others, batch.context)[:3]


def plain_statistic(data, x, y, others, test):
    weights = np.ones(len(data)) if data.weights is None else data.weights
    strata = {}
    for weight, a, b, *key in zip(weights, *map(data.codes, (x, y, *others)), strict=True):
        if weight > 0:
            strata.setdefault(tuple(key), Counter())[a, b] += weight
    statistic = df = 0
    for cells in strata.values():
        xs, ys = (sorted({cell[axis] for cell in cells}) for axis in (0, 1))
        table = np.array([[cells[a, b] for b in ys] for a in xs], float)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        seen = table > 0
        if test.startswith("g2"):
            statistic += 2 * (table[seen] * np.log(table[seen] / expected[seen])).sum()
        else:
            statistic += ((table - expected) ** 2 / expected).sum()
        df += (len(xs) - 1) * (len(ys) - 1)
    if not test.endswith("adjusted"):
        df = math.prod(len(data.states[n]) - (n in (x, y)) for n in (x, y, *others))
    return statistic, df


def test_agrees_with_bnlearn(from_r):
    cases = json.loads((from_r / "reference" / "independence_tests.json").read_text())
    assert {case["test"] for case in cases} == set(IN_R)
    for table, group in itertools.groupby(cases, lambda case: case["table"]):
        data = pk.Dataset(next((from_r / "data" / "tables").glob(f"{table}.csv*")))
        for case in group:
            question = case["x"], case["y"], case["given"], IN_R[case["test"]]
            if case["df"] == 0:
                with pytest.warns(pk.DataWarning, match="cannot be tested"):
                    found = pk.test_independence(data, *question)
            else:
                found = pk.test_independence(data, *question)
            assert found.statistic == pytest.approx(case["statistic"], rel=1e-8, abs=1e-8)
            assert found.df == case["df"]
            assert found.p_value == pytest.approx(case["p"], rel=1e-7, abs=1e-300)


@given(
    tables(states=(1, 2, 2, 3, 3, 5, 40, 300), weights=(None, "whole", "large", "real")),
    st.sampled_from(["g2", "g2_adjusted", "chi2", "chi2_adjusted"]),
    st.data(),
)
def test_tables_agree_with_plain_counting(data, test, draws):
    batch = prepared(data, test)
    for _ in range(3):  # later questions reuse the work on earlier ones
        names = draws.draw(st.lists(st.sampled_from(data.names), min_size=2, unique=True))
        statistic, df = plain_statistic(data, *names[:2], names[2:], test)
        found = ask(batch, *names[:2], names[2:])
        assert found[:2] == pytest.approx((statistic, df), rel=1e-7, abs=1e-6)
        p = stats.chi2.sf(*found[:2]) if df else 1
        assert math.exp(found[2]) == pytest.approx(p, rel=1e-8, abs=1e-300)


@pytest.mark.parametrize("kernels", supported_kernels())
def test_long_tables_on_each_instruction_set(kernels, monkeypatch):
    monkeypatch.setenv("PGMKIT_KERNELS", kernels)
    data = random_table(3, 9001, [3, 2, 4, 2])
    expected = plain_statistic(data, "c0", "c1", ["c2", "c3"], "g2")
    assert ask(prepared(data, "g2"), "c0", "c1", ["c2", "c3"])[:2] == pytest.approx(expected)


@pytest.mark.parametrize("margins", [(2, 3, 4), (1, 5, 9), (30, 40, 200), (95, 97, 100)])
def test_calibrated_df_is_the_mean_over_tables_with_the_same_margins(margins):
    ones_in_x, ones_in_y, rows = margins

    def result(both):
        x = np.arange(rows) < ones_in_x
        y = np.roll(np.arange(rows) < ones_in_y, ones_in_x - both)
        table = {"x": np.tile(x, 9), "y": np.tile(y, 9), "z": np.repeat(range(9), rows)}
        return pk.test_independence(table, "x", "y", "z", "g2_calibrated")

    possible = range(max(0, ones_in_x + ones_in_y - rows), ones_in_x + 1)
    chance = stats.hypergeom(rows, ones_in_x, ones_in_y).pmf
    mean = sum(chance(both) * result(both).statistic for both in possible)
    assert result(possible[0]).df == pytest.approx(mean, rel=0.01)


@pytest.mark.parametrize(("states", "strata", "rows"), [(4, 30, 1000), (10, 1, 200), (2, 60, 400)])
def test_the_default_keeps_its_level_on_sparse_tables(states, strata, rows):
    random = np.random.default_rng(0)
    table = {f"x{k}": random.integers(states, size=rows) for k in range(25)}
    data = pk.Dataset(table | {"z": random.integers(strata, size=rows)}, types="categorical")

    def rejected(test):
        batch, pairs = prepared(data, test), itertools.combinations(table, 2)
        return np.mean([ask(batch, x, y, "z")[2] < math.log(0.05) for x, y in pairs])

    assert 0.01 < rejected("auto") < 0.08 < 0.13 < rejected("g2_adjusted")


def mixed(rows=400, seed=0):
    random = np.random.default_rng(seed)
    u = random.normal(size=rows)
    table = {
        "u": u,
        "v": u + random.normal(size=rows),
        "w": 1e6 - u + random.normal(size=rows),
        "kind": np.digitize(u + random.logistic(size=rows), [-1, 1]),
        "flag": random.random(rows) < 1 / (1 + np.exp(-2 * u)),
        "count": random.poisson(np.exp(u / 2)),
    }
    return table, {"count": "count"}


@pytest.mark.parametrize("order", range(5))
def test_fisher_z_is_that_of_the_residuals(order):
    random = np.random.default_rng(order)
    values = random.normal(size=(400, 6)) + random.normal(size=(400, 1))
    table = dict(zip("vwabcd", values.T, strict=True))
    design = np.column_stack([np.ones(400), values[:, 2 : 2 + order]])
    v, w = (table[n] - design @ np.linalg.lstsq(design, table[n], rcond=None)[0] for n in "vw")
    z = math.atanh(np.corrcoef(v, w)[0, 1]) * math.sqrt(400 - order - 3)
    found = pk.test_independence(table, "v", "w", list("abcd"[:order]))
    assert (found.statistic, found.p_value) == pytest.approx((z, 2 * stats.norm.sf(abs(z))))
    assert found.df is None
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(("x", "y"), [("v", "kind"), ("flag", "kind"), ("count", "w")])
def test_the_likelihood_ratio_is_the_weaker_of_two_regressions(x, y):
    table, types = mixed()
    data = pk.Dataset(table, types=types)

    def gain(child, other):
        fits = [pk.local_score(data, child, p, score="loglik") for p in (["u"], ["u", other])]
        return 2 * (fits[1] - fits[0])

    found = pk.test_independence(data, x, y, "u", "likelihood_ratio")
    assert found.statistic == pytest.approx(min(gain(x, y), gain(y, x)), abs=1e-5)
    assert found.df == 1 + ("kind" in (x, y))
    assert found.p_value == pk.test_independence(data, y, x, "u", "likelihood_ratio").p_value
    assert found.p_value > 0.01 > pk.test_independence(data, x, y).p_value


QUESTIONS = [("kind", "flag", []), ("v", "w", ["u"]), ("flag", "v", ["count"]), ("u", "w", [])]


@pytest.mark.parametrize(("x", "y", "others"), QUESTIONS)
def test_weights_are_frequencies(x, y, others):
    table, types = mixed()
    weights = np.random.default_rng(1).integers(4, size=400)
    repeated = pk.Dataset({n: np.repeat(v, weights) for n, v in table.items()}, types=types)
    weighted = pk.Dataset(table, types=types, weights=weights)
    expected = ask(prepared(repeated), x, y, others)
    assert ask(prepared(weighted), x, y, others) == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize(("x", "y", "others"), QUESTIONS)
@pytest.mark.parametrize("test", ["likelihood_ratio", "auto"])
def test_each_test_uses_the_rows_without_missing_values_in_its_columns(x, y, others, test):
    table, types = mixed()
    data, random = pk.Dataset(table, types=types), np.random.default_rng(2)
    missing = {name: random.random(400) < 0.1 * (name not in ("u", "w")) for name in table}
    codes = {n: np.where(missing[n], np.uint8(255), data.codes(n)) for n in data.states}
    values = {n: np.where(missing[n], np.nan, data.values(n)) for n in table if n not in codes}
    with_missing = pk.Dataset._from_parts(Parts(dict(data.types), dict(data.states), codes, values))
    kept = ~np.any([missing[name] for name in (x, y, *others)], axis=0)
    complete = pk.Dataset({name: column[kept] for name, column in table.items()}, types=types)
    expected = ask(prepared(complete, test), x, y, others)
    # The default test ranks each column among all its observed values.
    tolerance = {"rel": 0.05, "abs": 0.1} if test == "auto" else {"rel": 1e-6}
    assert ask(prepared(with_missing, test), x, y, others) == pytest.approx(expected, **tolerance)


def test_columns_that_were_set_together_are_not_taken_for_dependent():
    a, b = np.random.default_rng(0).integers(2, size=(2, 600))
    was_set = np.arange(600) < 300
    table = {"a": a * ~was_set, "b": b * ~was_set}
    data = pk.Dataset(table, interventions={"a": was_set, "b": was_set})
    assert pk.test_independence(table, "a", "b").p_value < 1e-6
    assert pk.test_independence(data, "a", "b").p_value > 0.05


def test_a_determined_column_shows_no_dependence():
    table, _ = mixed()
    table["twice"] = 2 * table["u"]
    with pytest.warns(pk.DataWarning, match="'twice' and 'v' cannot be tested given 'u'"):
        assert pk.test_independence(table, "twice", "v", "u").p_value == 1
    assert math.isfinite(pk.test_independence(table, "twice", "u").statistic)


def test_largest_p_values_are_those_of_orders_zero_and_one():
    data = random_table(1, 500, [2, 3, 2, 2, 3])
    largest = prepared(data).largest_p_values(1)
    for (i, x), (j, y) in itertools.permutations(enumerate(data.names), 2):
        sets = [(), *set(data.names) - {x, y}]
        expected = max(pk.test_independence(data, x, y, z).p_value for z in sets)
        assert largest[i, j] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (("u", "u"), "appears twice"),
        (("u", "v", ["v"]), "appears twice"),
        (("u", "knid"), "did you mean 'kind'"),
        (("u", "v", (), "g2"), "categorical columns only, not 'u', 'v'"),
        (("u", "kind", (), "fisher_z"), "not 'kind'"),
        (("u", "v", (), "mi"), "test must be one of"),
        (("u", "v", (), lambda *_: 2), "p-value from 0 to 1"),
        (("u", "v", (), lambda *_: None), "returned None"),
    ],
)
def test_mistakes_are_named(question, message):
    with pytest.raises(pk.Error, match=message):
        pk.test_independence(mixed()[0], *question)
