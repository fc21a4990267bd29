"""Rows as a service gets them, and adding rows to a classifier in use."""

import numpy as np
import pytest

import pgmkit as pk
from pgmkit.sklearn import NaiveBayes


@pytest.fixture(scope="module")
def table():
    X = pk.examples.random_network(6, seed=1).sample(400).to_pandas().astype(object)
    y = X.pop("x0")
    X["size"] = np.random.default_rng(0).normal(size=400) + (y == "s0")
    return X, y


def test_records_are_answered_as_a_frame_is(table):
    X, y = table
    model = pk.sklearn.TAN().fit(X, y)
    rows = X.head(4).copy()
    rows.loc[1, "x2"], rows.loc[2, "x3"], rows.loc[3, "size"] = None, "unseen", np.nan
    expected = model.predict_proba(rows)
    records = [{"other": 1, **dict(reversed(row.items()))} for row in rows.to_dict("records")]
    assert np.allclose(model.predict_proba(records), expected)
    for record, answer in zip(records, expected, strict=True):
        assert np.allclose(model.predict_proba(record), [answer])
        assert np.allclose(model.predict_proba([record]), [answer])
    del records[0]["x1"]
    with pytest.raises(pk.DataError, match="x1"):
        model.predict(records[0])


def test_an_update_equals_a_fit_to_all_the_rows(table):
    X, y = table[0].copy(), table[1].to_numpy(str).astype("U9")
    y[-20:], X.loc[390:, "x1"] = "a new one", "new"
    first = pk.sklearn.NaiveBayes().fit(X[:200], y[:200].astype("U2"))
    before = first.predict_proba(X)
    updated, whole = first.update(X[200:], y[200:]), pk.sklearn.NaiveBayes().fit(X, y)
    assert updated.classes_.tolist() == whole.classes_.tolist()
    assert np.allclose(updated.predict_proba(X), whole.predict_proba(X))
    last = X.iloc[-1].to_dict()
    assert np.allclose(updated.predict_proba(last), whole.predict_proba(X.tail(1)))
    assert np.array_equal(first.predict_proba(X), before)


def test_a_long_table_is_searched_from_a_sample_whatever_its_order(monkeypatch):
    monkeypatch.setattr("pgmkit.sklearn.classifiers._LONG_TABLE", 10_000)
    monkeypatch.setattr("pgmkit.sklearn.classifiers._PILOT_ROWS", 1000)
    truth = pk.examples.random_network(8, seed=3)
    rows = truth.sample(10_000).to_pandas()
    graphs = [
        pk.sklearn.NetworkClassifier().fit(table.drop(columns="x0"), table["x0"]).network_.dag
        for table in (rows, rows.iloc[::-1, ::-1])
    ]
    assert set(graphs[0].arcs) == set(graphs[1].arcs)
    assert pk.score(graphs[0], rows) >= pk.score(truth.dag, rows) - 1e-6


@pytest.mark.parametrize("cells", [["private"], ["a", "b", "a", "b", "a"], [0, 1, 0, 1, 0]])
def test_a_column_without_any_known_state_is_refused(cells):
    model = NaiveBayes().fit({"work": ["Private", "State"] * 5}, [0, 1] * 5)
    with pytest.raises(pk.DataError, match=r"'work' has .* Nor is any other of its values"):
        model.predict({"work": cells})
    assert model.predict_proba({"work": ["Army"]}) == pytest.approx(np.array([[0.5, 0.5]]))
