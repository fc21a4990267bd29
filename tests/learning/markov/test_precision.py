"""The graphical lasso against its optimality conditions, and against scikit-learn's."""

import numpy as np
import pytest

from pgmkit.base.context import Context
from pgmkit.learning.markov.precision import lasso_precision


def correlations(rows, columns, seed):
    random = np.random.default_rng(seed)
    mixing = np.eye(columns) + random.normal(size=(columns, columns)) * 0.3
    return np.corrcoef((random.normal(size=(rows, columns)) @ mixing).T) + 1e-3 * np.eye(columns)


@pytest.mark.parametrize("alpha", [0.01, 0.1, 0.4, 2])
@pytest.mark.parametrize(("rows", "columns"), [(200, 2), (200, 12), (10, 25)])
def test_the_estimate_is_optimal(rows, columns, alpha):
    correlation = correlations(rows, columns, 0)
    precision = lasso_precision(correlation, alpha, Context())
    gradient, signs = np.linalg.inv(precision) - correlation, np.sign(precision) - np.eye(columns)
    assert np.abs(gradient).max() < alpha + 1e-3
    assert gradient[precision != 0] == pytest.approx(alpha * signs[precision != 0], abs=1e-3)


def test_it_agrees_with_scikit_learn():
    peer = pytest.importorskip("sklearn.covariance")
    correlation = correlations(300, 15, 1)
    _, expected = peer.graphical_lasso(correlation, 0.1, tol=1e-8, enet_tol=1e-10, max_iter=1000)
    assert lasso_precision(correlation, 0.1, Context()) == pytest.approx(expected, abs=1e-3)
