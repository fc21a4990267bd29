"""Faults that gave a wrong result, or the wrong warning, under the defaults."""

import pickle

import numpy as np
import pytest

import pgmkit as pk
from pgmkit.base.warn import collected, warn, warn_of_some


def test_bins_are_fitted_exactly_by_their_source_column():
    x = np.random.default_rng(0).normal(size=20_000)
    rows = {"x": x, "bin": np.searchsorted(np.quantile(x, np.arange(1, 6) / 6), x)}
    assert -1e-3 < pk.local_score(rows, "bin", ["x"], score="loglik") <= 0


def test_warnings_keep_their_category_from_a_worker_and_none_hides_another():
    with collected() as notes:
        warn(f"about column {number}" for number in range(8))
        warn(["did not converge"], pk.InferenceWarning)
    with pytest.warns((pk.DataWarning, pk.InferenceWarning)) as issued:
        warn_of_some(pickle.loads(pickle.dumps(notes)))
    assert [found.category for found in issued] == [pk.DataWarning] * 6 + [pk.InferenceWarning]
    assert "not shown: 3" in str(issued[5].message)


def test_cross_validation_warns_of_sampling_as_inference():
    random = np.random.default_rng(0)
    x = random.normal(size=60)
    rows = {"x": x, "y": x + random.normal(size=60) > 0, "z": x + random.normal(size=60)}
    rows["z"][::2] = np.nan  # two unknown numbers above a logistic node have no exact method
    dag = pk.DAG(rows, [("x", "y"), ("x", "z"), ("z", "y")])
    with pytest.warns(pk.InferenceWarning, match="scored by sampling"):
        pk.cross_validate(rows, dag, folds=2, target="x")
