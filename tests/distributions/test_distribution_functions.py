"""Each numeric node's distribution function and quantiles, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from pgmkit.distributions import Regression, Table

LEVELS = np.array([1e-200, 1e-12, 0.001, 0.07, 0.3, 0.5, 0.9, 0.999, 1 - 1e-9])


def ask(function, values):
    return function([np.asarray(values, float)], [0], None, len(values))


def poisson(mean, **options):
    return Regression("y", (), (), (), "poisson", np.log([[mean]]), **options)._compile()


def test_normal():
    node = Regression("y", (), (), (), "normal", np.array([[3.0]]), 2.0)._compile()
    values = ask(node.quantile, LEVELS)
    np.testing.assert_allclose(values, stats.norm.ppf(LEVELS, 3, 2), rtol=1e-13)
    np.testing.assert_allclose(ask(node.cdf, values), [LEVELS, LEVELS], rtol=1e-11)


@pytest.mark.parametrize("mean", [1e-3, 0.8, 14, 900, 4e6])
def test_poisson(mean):
    values = ask(poisson(mean).quantile, LEVELS[1:])
    np.testing.assert_array_equal(values, stats.poisson.ppf(LEVELS[1:], mean))
    values = np.array([-1, -0.5, *values, *values + 0.5])
    expected = stats.poisson.cdf([np.ceil(values) - 1, values], mean)
    np.testing.assert_allclose(ask(poisson(mean).cdf, values), expected, rtol=1e-4)


@pytest.mark.parametrize("sd", [0.02, 0.4, 2.0])
def test_poisson_in_a_new_group(sd):
    node, z = poisson(5, group_sd=sd, group_offsets=np.zeros(1)), np.linspace(-9, 9, 20_001)
    values = ask(node.quantile, LEVELS[2:-1])
    below, through = ask(node.cdf, values)
    assert ((below < LEVELS[2:-1]) & (LEVELS[2:-1] <= through)).all()
    by_offset = stats.poisson.cdf(values[:, None], 5 * np.exp(sd * z))
    expected = np.average(by_offset, axis=1, weights=stats.norm.pdf(z))
    np.testing.assert_allclose(through, expected, atol=1e-6)


def test_states_have_none():
    node = Table("y", (0, 1), (), (), np.array([0.5, 0.5]))._compile()
    with pytest.raises(ValueError, match="only a number"):
        node.cdf([np.zeros(1, np.uint8)], [2], None, 1)
