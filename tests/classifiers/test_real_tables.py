"""The default network on the tables that ship with scikit-learn."""

import pytest
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

import pgmkit as pk


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning", "ignore::pgmkit.InferenceWarning")
@pytest.mark.parametrize("load", [datasets.load_digits, datasets.load_breast_cancer])
def test_it_beats_naive_bayes_and_is_right_when_sure(load):
    X, y = load(return_X_y=True)
    X, new, y, truth = train_test_split(X, y, test_size=0.6, random_state=0)
    found = pk.sklearn.NetworkClassifier().fit(X, y).predict_proba(new)
    is_right = found.argmax(axis=1) == truth
    naive = (model.fit(X, y).score(new, truth) for model in (GaussianNB(), pk.sklearn.NaiveBayes()))
    assert is_right.mean() >= max(naive)
    assert is_right[found.max(axis=1) > 0.999].mean() > 0.99
