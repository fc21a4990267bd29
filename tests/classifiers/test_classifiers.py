"""The classifiers against scikit-learn, hand-worked values and brute force."""

import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm, poisson
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import pgmkit as pk
from pgmkit.sklearn import TAN, NaiveBayes, NetworkClassifier

each_kind = pytest.mark.parametrize("kind", [NaiveBayes, TAN, NetworkClassifier])


def patients(rows=300, seed=0):
    random = np.random.default_rng(seed)
    ill = random.random(rows) < 0.4
    fever = 37 + 1.5 * ill + random.normal(0, 0.4 + 0.3 * ill)
    cough = random.random(rows) < 0.15 + 0.6 * ill
    frame = pd.DataFrame(
        {
            "fever": fever,
            "pulse": 10 * fever - 300 + random.normal(0, 4, rows),
            "cough": np.where(cough, "yes", "no"),
            "ward": pd.Categorical(random.choice(["a", "b", "c"], rows)),
            "visits": random.integers(2, size=rows) + cough,
        }
    )
    return frame, pd.Series(np.where(ill, "ill", "well"), name="health")


@each_kind
def test_scikit_learn_checks(kind):
    check_estimator(kind(threads=1), on_skip=None)


@pytest.mark.parametrize(("classes", "states"), [(2, 3), (3, 300), (4, 2), (7, 5)])
def test_naive_bayes_agrees_with_categorical_nb(classes, states):
    random = np.random.default_rng(0)
    X, y = random.integers(states, size=(5000, 4)), random.integers(classes, size=5000)
    weights = random.uniform(0.1, 1, 5000)
    shares = np.bincount(y, weights) + 0.5
    peer = CategoricalNB(alpha=0.5, class_prior=shares / shares.sum()).fit(X, y, weights)
    model = NaiveBayes(alpha=0.5, types="categorical").fit(X, y, weights)
    for rows in (X, np.asfortranarray(X), X[:1], X.astype(float)[:1]):
        np.testing.assert_allclose(model.predict_proba(rows), peer.predict_proba(rows))


def test_missing_values_and_unseen_states_by_hand():
    X = [["a", 1.5], ["a", 2.5], [None, 3.5], ["b", 5.5], ["a", np.nan], ["b", 8.5]]
    model = NaiveBayes().fit(X, [0, 0, 0, 1, 1, 1])
    label, number = np.array([3 / 4, 2 / 5]), norm.pdf(4.5, [2.5, 7], [1, 4.5**0.5])
    expected = np.array([label * number, label, number, number, [1, 1]])
    rows = [["a", 4.5], ["a", None], [None, 4.5], ["new", 4.5], [None, None]]
    np.testing.assert_allclose(model.predict_proba(rows), expected / expected.sum(1)[:, None])
    with pytest.raises(pk.DataError, match="'new' in row 4"):
        model.set_params(unseen="error").predict(rows)


def test_tan_finds_the_tree_with_most_conditional_information():
    X = pk.examples.random_network(5, seed=3).sample(800).to_pandas()
    y = X.pop(X.columns[0])

    def information(edges):
        groups = [rows for _, rows in X.groupby(y, observed=True)]
        return sum(len(g) * mutual_info_score(g[a], g[b]) for g in groups for a, b in edges)

    gains = {edge: information([edge]) for edge in itertools.combinations(X, 2)}
    trees = [e for e in itertools.combinations(gains, 3) if len({*itertools.chain(*e)}) == 4]
    dag = TAN().fit(X, y).network_.dag
    assert set(dag.children(y.name)) == set(X)
    found = information([arc for arc in dag.arcs if y.name not in arc])
    assert found == pytest.approx(max(sum(map(gains.get, tree)) for tree in trees))


@each_kind
def test_mixed_predictions_are_ratios_of_joint_densities(kind):
    X, y = patients()
    model = kind().fit(X, y)
    joint = [model.network_.log_likelihood(X.assign(health=label)) for label in model.classes_]
    expected = np.transpose(joint - np.logaddexp(*joint))
    np.testing.assert_allclose(model.predict_log_proba(X), expected, atol=1e-10)
    assert model.score(*patients(seed=1)) > 0.88
    copy = pickle.loads(pickle.dumps(model))
    as_polars = pl.DataFrame({name: X[name].tolist() for name in X})
    for rows in (X[X.columns[::-1]], X.assign(health=y), X.to_numpy(), as_polars):
        np.testing.assert_allclose(copy.predict_proba(rows), np.exp(expected))
    np.testing.assert_allclose(copy.predict_proba(X.to_numpy()[:1]), np.exp(expected[:1]))


@each_kind
def test_grid_search_with_missing_values_and_a_state_in_one_fold(kind):
    X, y = patients()
    X = X[["cough", "ward", "visits"]].astype(object)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    X.loc[0, "ward"] = "rare"
    name = f"{kind.__name__.lower()}__alpha"
    steps = make_pipeline(FunctionTransformer(), kind())
    grid = GridSearchCV(steps, {name: [1e6, pk.priors.BDeu(2)]}, cv=3, scoring="neg_log_loss")
    assert grid.fit(X, y).best_params_ == {name: pk.priors.BDeu(2)}
    assert grid.best_score_ > -0.6


@each_kind
def test_weights_are_frequencies(kind):
    X, y = patients(120)
    weights = np.random.default_rng(0).integers(3, size=120)
    X.loc[weights == 0, "cough"] = "never counted"
    rows = np.repeat(np.arange(120), weights)
    expected = kind().fit(X.iloc[rows], y.iloc[rows]).predict_proba(X)
    np.testing.assert_allclose(kind().fit(X, y, weights).predict_proba(X), expected, atol=1e-9)


def test_weights_that_sum_to_one_still_give_variances():
    X, y = patients()
    weighted = NaiveBayes().fit(X, y, np.full(len(y), 1 / len(y)))
    np.testing.assert_allclose(weighted.predict_proba(X), NaiveBayes().fit(X, y).predict_proba(X))


@each_kind
def test_constant_and_empty_features_say_nothing(kind):
    X, y = patients()
    with pytest.warns(pk.DataWarning, match="Left out 'empty'"):
        model = kind().fit(X.assign(constant=0.5, empty=np.nan), y)
    found = model.predict_proba(X.assign(constant=1e4, empty=1.0))
    np.testing.assert_allclose(found, model.predict_proba(X.assign(constant=0.5, empty=None)))
    np.testing.assert_allclose(found, kind().fit(X, y).predict_proba(X), atol=0.05)


def test_a_feature_constant_in_one_class_does_not_overrule_the_rest():
    X, y = patients()
    X["dose"] = np.where(y == "ill", np.linspace(-1, 1, len(y)), 0)
    healthy = X.iloc[:1].assign(fever=36.5, pulse=65, cough="no", dose=0.001)
    assert NaiveBayes().fit(X, y).predict(healthy) == ["well"]


def test_logs_do_not_underflow():
    X = np.repeat([[0], [1]], 2000, axis=1)
    logs = NaiveBayes().fit(X, [0, 1]).predict_log_proba(X)
    np.testing.assert_allclose(logs, -2000 * np.log(2) * (1 - np.eye(2)))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", None], "needs a class"),
        ([0.5, 1], "continuous"),
        (["a", 1], "mixes"),
        ([1], "1 value"),
    ],
)
def test_bad_classes(y, message):
    with pytest.raises(pk.DataError, match=message):
        NaiveBayes().fit([[0], [1]], y)


def test_a_missing_column_is_named():
    X, y = patients()
    with pytest.raises(pk.DataError, match="no column 'fever'"):
        NaiveBayes().fit(X, y).predict(X.rename(columns={"fever": "Fever"}))


def test_scikit_learn_is_imported_on_first_use():
    code = "import sys, pgmkit; assert 'sklearn' not in sys.modules; sys.modules['sklearn'] = None"
    command = [sys.executable, "-c", f"{code}; pgmkit.sklearn"]
    assert (
        'pip install ".[sklearn]"' in subprocess.run(command, capture_output=True, text=True).stderr
    )


def test_a_discretised_table_cuts_new_rows_alike():
    X, y = patients()
    binned = pk.discretise(X)
    model = TAN().fit(binned, y)
    np.testing.assert_allclose(model.predict_proba(X), model.predict_proba(binned))


@each_kind
@pytest.mark.filterwarnings("ignore:No exact method applies")
def test_mixed_features_with_missing_values(kind):
    def with_missing(X, y):
        return X.mask(np.random.default_rng(0).random(X.shape) < 0.15), y

    model = kind().fit(*with_missing(*patients()))
    X, y = with_missing(*patients(seed=1))
    assert model.score(X, y) > 0.85
    np.testing.assert_allclose(model.predict_proba(X[::-1])[::-1], model.predict_proba(X))


def test_counts_are_poisson():
    model = NaiveBayes(types="count").fit([[1], [3], [np.nan], [4], [6], [8]], [0, 0, 0, 1, 1, 1])
    weights = poisson.pmf(4, [2, 6])
    np.testing.assert_allclose(model.predict_proba([[4]]), [weights / weights.sum()], rtol=1e-5)


@pytest.mark.parametrize("kind", [NaiveBayes, TAN])
def test_boosting_on_categories(kind):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(400, 3))
    y = X[:, 0] & (X[:, 1] | (random.random(400) < 0.1))
    shares = np.full(400, 1 / 400)
    assert kind().fit(X, y, shares).predict_proba(X) == pytest.approx(
        kind().fit(X, y).predict_proba(X)
    )
    assert AdaBoostClassifier(kind(), n_estimators=3).fit(X, y).score(X, y) > 0.9
