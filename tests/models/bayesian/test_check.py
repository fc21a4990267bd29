"""A model check finds each kind of misfit, and passes a network on its own samples."""

import pickle

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk
from inference.approximate.references import normal
from inference.mixed.networks import wage_frame, wages
from models.bayesian.mixed_models import fitted, mixed_frame

ASIA = pk.examples.asia()


def flagged(found):
    table = found.to_pandas().fillna("")
    assert table["problem"].sum() == len(found.problems)
    return set(map(tuple, table.loc[table["problem"], ["check", "column", "other"]].to_numpy()))


@pytest.mark.parametrize("network", [lambda: ASIA, wages, lambda: fitted("additive")])
def test_a_network_passes_on_its_own_samples(network):
    net = network()
    sizes = [5, 30, 200, 1000] * 3
    found = [net.check(net.sample(size, seed=seed), seed=seed) for seed, size in enumerate(sizes)]
    assert sum(bool(check.problems) for check in found) <= 1


def test_a_linear_network_of_skewed_columns_is_flagged():
    frame = wage_frame()
    found = pk.fit(wages().dag, frame, score="bic", local_model="additive").check(frame)
    expected = {
        ("distribution", "wage", ""),
        ("calibration", "wage", ""),
        ("dependence", "skill", "odd"),
    }
    assert expected <= flagged(found)
    assert ("distribution", "skill", "") not in flagged(found)
    assert found.problems[0] in repr(pickle.loads(pickle.dumps(found)))
    assert "wage" in found.draw().svg


def test_only_the_missing_arc_is_flagged():
    rows = pk.BayesianNetwork([normal("a", 1), normal("b", 0.8, a=0.6), normal("c", 1)]).sample(800)
    found = pk.BayesianNetwork(normal(name, 1) for name in "abc").check(rows)
    assert flagged(found) == {("dependence", "a", "b")}
    worst = found.to_pandas().iloc[0]
    spearman = 6 / np.pi * np.arcsin(0.3)
    assert (worst["rows"], worst["model"]) == pytest.approx((spearman, 0), abs=0.05)


def test_overconfident_tables_are_flagged():
    def copier(chance):
        tables = {"a": [0.5, 0.5], "b": [[chance, 1 - chance], [1 - chance, chance]]}
        return pk.BayesianNetwork.from_tables(dict.fromkeys("ab", (0, 1)), {"b": ["a"]}, tables)

    found = copier(0.95).check(copier(0.75).sample(1000))
    assert flagged(found) == {("calibration", "b", ""), ("dependence", "a", "b")}


def test_values_missing_at_random_raise_no_alarm():
    rows = wages().sample(1000).to_pandas()
    rows.loc[rows["skill"] > 0, ["wage", "tax", "days"]] = np.nan
    assert wages().check(rows).problems == []
    assert "'spend'" in repr(wages().check(rows.drop(columns="spend")))
    assert ("distribution", "days", "") in flagged(
        wages().check(rows.assign(days=rows["days"] + 9))
    )


def test_weights_count_as_rows():
    counts = ASIA.sample(20_000).to_pandas().value_counts().loc[lambda n: n > 0].reset_index()
    assert ASIA.check(pk.Dataset(counts, weights="count")).problems == []
    assert ASIA.check(counts).problems
    counts["count"] *= 1 + (counts["smoke"] == "yes")
    assert ("distribution", "smoke", "") in flagged(ASIA.check(pk.Dataset(counts, weights="count")))


def test_rows_are_held_against_their_own_groups():
    frame = mixed_frame()
    one_farm = frame[frame["farm"] == "farm 3"]
    assert fitted("grouped").check(one_farm).problems == []
    assert fitted("grouped").check(one_farm.assign(farm="farm 5")).problems


def test_rows_with_interventions_are_left_out():
    frame = pd.concat([ASIA.sample(500, do=do).to_pandas() for do in ({}, {"lung": "yes"})])
    assert ASIA.check(frame).problems
    assert (
        ASIA.check(pk.Dataset(frame, interventions={"lung": np.arange(1000) >= 500})).problems == []
    )
    with pytest.raises(pk.DataError, match="no rows to check"):
        ASIA.check(pk.Dataset(frame, interventions={"lung": np.ones(1000, bool)}))
