"""Regression scores against values from R, on generated tables and those of the package abn."""

import functools
import json

import pandas as pd
import pytest

import pgmkit as pk
from learning.scores.slow_regression import native_score, slow_score


@functools.cache
def standardised(source, table):
    folder = source / "data" / "additive"
    about = json.loads((folder / "columns.json").read_text())[table]
    frame = pd.read_csv(folder / f"{table}.csv", dtype=dict.fromkeys(about["states"], str))
    for name, kind in about["types"].items():
        if kind == "continuous":
            frame[name] = (frame[name] - frame[name].mean()) / frame[name].std()
    return pk.Dataset(frame, types=about["types"], states=about["states"], groups=about["group"])


def references(source, name):
    rows = json.loads((source / "reference" / name).read_text())
    assert rows
    for row in rows:
        yield row, (standardised(source, row["table"]), row["child"], row["parents"])


def test_scores_match_r(from_r):
    for row, family in references(from_r, "additive_scores.json"):
        loglik = native_score(*family, "loglik")
        # Under separation R stops short of the supremum.
        assert -1e-5 < loglik - row["loglik"] < (1e-2 if row["separated"] else 1e-5), row
        assert loglik - native_score(*family, "aic") == pytest.approx(row["df"]), row
        if row.get("laplace") is not None:
            assert native_score(*family, "laplace") == pytest.approx(row["laplace"], abs=1e-5), row


def test_random_intercepts_match_r(from_r):
    for row, family in references(from_r, "grouped_scores.json"):
        loglik = native_score(*family, "loglik", random_intercept=True)
        if "laplace" in row:
            laplace = native_score(*family, "laplace", random_intercept=True)
            assert laplace == pytest.approx(row["laplace"], abs=1e-4), row
        if loglik != pytest.approx(row["loglik"], abs=1e-3):
            # lme4 is up to 0.004 below the maximum that the definition gives.
            assert 0 < loglik - row["loglik"] < 5e-3, row
            assert loglik == pytest.approx(slow_score(*family, "loglik", family[0].groups)), row


def test_fits_where_abn_fails(shared):
    adg = standardised(shared, "adg")
    assert native_score(adg, "wormCount", ["age"], "laplace") == pytest.approx(-1925.85, abs=0.01)
    alone = native_score(adg, "age", [], "laplace", random_intercept=True)
    assert alone == pytest.approx(-393.179, abs=1e-3)
    for data, child, parent in (
        (adg, "eggs", "wormCount"),
        (standardised(shared, "ex1"), "b1", "p2"),
    ):
        for score in "loglik", "laplace":
            assert (
                native_score(data, child, [], score)
                < native_score(data, child, [parent], score)
                < 0
            )


@pytest.mark.parametrize(
    ("table", "columns", "score", "max_parents", "optimum", "tolerance"),
    [
        ("ex1", 10, "laplace", 4, -78685.3223, 1e-3),
        ("adg", 8, "laplace", 4, -2709.1693, 1e-3),
        ("var33", 18, "laplace", 2, -4310.1099, 1e-3),
        ("FCV", 15, "bic", 3, -3182.137, 0.05),
    ],
)
def test_exact_search_finds_abns_optima(
    shared, table, columns, score, max_parents, optimum, tolerance
):
    data = standardised(shared, table)
    data = pk.Dataset(data, columns=data.names[:columns])
    found = pk.search(data, "exact", score=score, local_model="additive", max_parents=max_parents)
    assert found.optimal
    assert found.score == pytest.approx(optimum, abs=tolerance)
