"""Cross-validation, against folds worked by hand."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk
from resampling.tables import chain, herds

A_TO_B = pk.DAG(["a", "b"], [("a", "b")])


def test_leave_one_out_by_hand():
    table = {"a": list("xxxxyyyyy"), "b": list("pppqqqqqp")}
    found = pk.cross_validate(table, A_TO_B, folds=9, target="b", prior=pk.priors.BDeu(1))
    # BDeu(1) adds 1/4 to each cell of the joint table.
    expected = sum(n * math.log((n - 1 + 0.25) / 9) for n in (3, 1, 4, 1)) / 9
    assert found.log_likelihood == pytest.approx(expected)
    assert found.loss == pytest.approx(2 / 9)
    each = [fold.log_likelihood for fold in found.folds]
    assert found.standard_error == pytest.approx(np.std(each, ddof=1) / 3)
    assert "error rate 0.2222" in repr(found)
    assert pk.cross_validate(table, A_TO_B, folds=9, prior=None).log_likelihood == -math.inf


def test_each_fold_is_learned_from_the_other_rows_alone():
    frame = pd.DataFrame(chain(150))
    options = {"score": "aic", "prior": pk.priors.BDeu(1)}  # so that equivalent DAGs tie
    found = pk.cross_validate(frame, "exact", folds=4, **options)
    assert sorted(np.concatenate([fold.rows for fold in found.folds])) == list(range(150))
    for fold in found.folds:
        network = pk.learn(frame.drop(fold.rows), "exact", **options)
        assert fold.dag.cpdag() == network.cpdag
        expected = network.log_likelihood(frame.iloc[fold.rows]).mean()
        assert fold.log_likelihood == pytest.approx(expected)
    again = pk.cross_validate(frame, "exact", folds=4, **options, threads=1)
    assert again == found == pickle.loads(pickle.dumps(found))
    other = pk.cross_validate(frame, "chow_liu", folds=4)
    assert (other.folds[0].rows == found.folds[0].rows).all()
    assert found.to_pandas()["weight"].tolist() == [38, 38, 37, 37]


def test_squared_error_is_that_of_least_squares():
    frame = pd.DataFrame(herds())[["x", "z"]]
    found = pk.cross_validate(frame, folds=3, target="z")
    errors = []
    for fold in found.folds:
        rest, held = frame.drop(fold.rows), frame.iloc[fold.rows]
        errors += list(np.polyval(np.polyfit(rest.x, rest.z, 1), held.x) - held.z)
    assert found.loss == pytest.approx(np.mean(np.square(errors)), rel=0.01)


def test_a_group_is_never_split_and_gets_no_offset_of_its_own():
    table = herds()
    data = pk.Dataset(table, groups="herd", columns=["y"])
    by_group, by_row = (
        pk.cross_validate(data, folds=4, random_intercept=True, by=by) for by in (None, "row")
    )
    assert [len(set(table["herd"][fold.rows])) for fold in by_group.folds] == [3] * 4
    assert by_row.log_likelihood > by_group.log_likelihood + 0.5
    frame, rows = pd.DataFrame(table)[["herd", "y"]], by_group.folds[0].rows
    network = pk.learn(pk.Dataset(frame.drop(rows), groups="herd"), random_intercept=True)
    expected = network.log_likelihood(frame.iloc[rows][["y"]]).mean()
    assert by_group.folds[0].log_likelihood == pytest.approx(expected)


def test_a_table_of_frequencies_is_split_as_its_rows_would_be():
    shares = np.array([0.4, 0.1, 0.2, 0.3])
    data = pk.Dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, weights=shares * 10_000)
    found = pk.cross_validate(data, target="b")
    assert [fold.weight for fold in found.folds] == [1000] * 10
    assert found.log_likelihood == pytest.approx(shares @ np.log(shares), abs=2e-3)
    assert found.loss == pytest.approx(0.3)


def test_a_value_that_was_set_is_neither_scored_nor_evidence_of_its_causes():
    table = {"a": list("xxxyyxx"), "b": list("pppqqqq")}
    data = pk.Dataset(table, interventions={"b": [False] * 5 + [True] * 2})
    found = pk.cross_validate(data, A_TO_B, folds=7, prior=None, target="a")
    [last] = [fold for fold in found.folds if fold.rows[0] == 6]
    assert (last.log_likelihood, last.loss) == (pytest.approx(math.log(4 / 6)), 0)
    assert pk.cross_validate(data, A_TO_B, folds=7, target="b").loss == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 401}, "more than the data's 400 rows"),
        ({"target": "f"}, "no node 'f'"),
        ({"method": A_TO_B, "max_parents": 1}, "leave max_parents out"),
        ({"method": pk.DAG(["f"])}, "no column 'f'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pk.Error, match=message):
        pk.cross_validate(chain(), **options)
