"""Drawing and dealing rows and groups, against the moments of the multinomial distribution."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from pgmkit.data.units import Units
from resampling.tables import chain, herds


def drawn_weights(**options):
    units = Units.of(pk.Dataset({"a": [0, 1, 0, 1]}, **options), None)
    random = np.random.default_rng(0)
    return np.array([units.replicate(random, copies_groups=False).weights for _ in range(2000)])


@pytest.mark.parametrize("weights", [None, [500, 0, 1, 499], [2, 0, 1, 1], [3e12, 1e12, 0, 0]])
def test_frequencies_are_drawn_as_that_many_rows(weights):
    drawn, expected = drawn_weights(weights=weights), np.array(weights or [1] * 4)
    assert (drawn.sum(axis=1) == expected.sum()).all()
    assert drawn.mean(axis=0) == pytest.approx(expected, rel=0.1)
    assert drawn.var(axis=0) == pytest.approx(expected * (1 - expected / expected.sum()), rel=0.15)


def test_survey_rows_are_drawn_evenly_and_keep_their_weights():
    survey = np.array([100, 200, 300, 400])
    times = drawn_weights(sampling_weights=survey) / (survey / 300)
    assert times == pytest.approx(times.round())
    assert times.sum(axis=1) == pytest.approx(4)
    assert times.mean(axis=0) == pytest.approx(1, rel=0.1)


def test_groups_are_drawn_whole():
    times = drawn_weights(groups=["p", "q", "p", "r"], weights=[1, 2, 3, 4]) / [1, 2, 3, 4]
    assert (times[:, 0] == times[:, 2]).all()
    assert (times[:, [0, 1, 3]].sum(axis=1) == 3).all()


def test_a_group_drawn_twice_gets_two_intercepts_and_masks_follow_their_rows():
    ids = np.arange(9) + 0.5
    data = pk.Dataset({"id": ids}, groups=[0, 1, 2] * 3, interventions={"id": ids > 6})
    for seed in range(10):
        sample = Units.of(data, None).replicate(np.random.default_rng(seed), copies_groups=True)
        assert (sample.interventions["id"] == (sample.values("id") > 6)).all()
        assert len(sample.group_labels) == 3
        for group in range(3):
            assert np.diff(sample.values("id")[sample.groups == group]).tolist() == [3, 3]


@given(st.lists(st.sampled_from([0, 1, 1, 2, 2.5, 40, 1e10]), max_size=8), st.integers(2, 5))
def test_folds_use_up_the_weight_exactly_once(weights, folds):
    weights = np.array([*weights, 5])
    units = Units.of(pk.Dataset({"a": [0] * len(weights)}, weights=weights), None)
    splits = [units.split(share) for share in units.deal(folds, np.random.default_rng(0))]
    assert sum(held for _, held in splits) == pytest.approx(weights)
    for kept, held in splits:
        assert kept + held == pytest.approx(weights)
        assert held.sum() == pytest.approx(weights.sum() / folds, abs=2.5, rel=1e-3)


@given(st.integers(0, 100), st.sampled_from([1, 3, 90]))
def test_merging_keeps_each_kind_of_row_with_its_frequency(seed, columns):
    random = np.random.default_rng(seed)
    rows = (random.random((60, columns + 1)) < 1 / (columns + 1)).astype(int)
    weights = np.array([2, *random.integers(4, size=59)])
    data = pk.Dataset(rows[:, 1:], weights=weights, interventions={"0": rows[:, 0]})
    merged = Units.of(data, None).merged().dataset
    found = np.column_stack([merged.interventions["0"], merged.to_pandas().to_numpy(int)])
    expected = Counter(map(tuple, rows.repeat(weights, axis=0)))
    assert dict(zip(map(tuple, found), merged.weights, strict=True)) == expected


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (chain(), {"score": "bdeu"}),
        (chain(), {"local_model": "additive"}),
        (herds(groups=3), {"score": "laplace"}),
        (herds(groups=3), {"local_model": "conditional_gaussian"}),
    ],
)
def test_a_replicate_scores_as_the_rows_that_were_drawn(table, options):
    units = Units.of(pk.Dataset(table), None).merged()
    sample = units.replicate(np.random.default_rng(0), copies_groups=False)
    frame = sample.to_pandas()
    rows = frame.loc[frame.index.repeat(sample.weights.astype(int))]
    assert len(rows) == units.total
    found, expected = (pk.search(data, "exact", **options).score for data in (sample, rows))
    assert found == pytest.approx(expected, rel=1e-7)
