"""The coefficients of semiparametric nodes: against statsmodels, and their coverage."""

import numpy as np
import pytest
import statsmodels.api as sm

import pgmkit as pk
from distributions.made_pairs import PAIR, pair


@pytest.mark.parametrize("kind", ["spread", "counts"])
def test_the_summary_is_that_of_statsmodels(kind):
    frame = pair(kind)
    design = sm.add_constant(frame.x)
    if kind == "counts":
        data = pk.Dataset(frame, types={"y": "count"})
        peer = sm.GLM(frame.y, design, sm.families.Poisson()).fit(cov_type="HC0")
    else:
        data, peer = frame, sm.OLS(frame.y, design).fit(cov_type="HC3")
    table = pk.fit(PAIR, data).coefficients("y").to_pandas()
    assert table.estimate.to_numpy() == pytest.approx(peer.params, rel=1e-5)
    assert table.standard_error.to_numpy() == pytest.approx(peer.bse, rel=1e-4)


@pytest.mark.parametrize("kind", ["unequal variance", "overdispersion"])
def test_intervals_cover(kind):
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        x = random.normal(size=500)
        if kind == "overdispersion":
            table = {"x": x, "y": random.negative_binomial(1, 1 / (1 + 20 * np.exp(0.3 * x)))}
            data, slope = pk.Dataset(table, types={"y": "count"}), 0.3
        else:
            data, slope = {"x": x, "y": x + abs(x) * random.normal(size=500)}, 1
        row = pk.fit(PAIR, data).coefficients("y")["x"]
        covered.append(row.lower < slope < row.upper)
    assert np.mean(covered) >= 0.89
