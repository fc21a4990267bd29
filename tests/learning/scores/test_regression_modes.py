"""Regressions with several modes, a saddle, or coefficients that a weak prior would shrink."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import pgmkit as pk

GROUPED = {"local_model": "additive", "random_intercept": True}
ARC = pk.DAG(["x", "y"], [("x", "y")])


def normal_profile(x, y, groups):
    """The highest log-likelihood over a fine grid of variance ratios, and its slope."""
    sizes = np.bincount(groups)
    columns = np.column_stack([np.ones(len(x)), x, y])
    means = np.column_stack([np.bincount(groups, column) / sizes for column in columns.T])

    def at(ratio):
        whitened = columns - ((1 - (1 + sizes * ratio) ** -0.5)[:, None] * means)[groups]
        (_, slope), (squares,), *_ = np.linalg.lstsq(whitened[:, :2], whitened[:, 2], rcond=None)
        misfit = len(x) * (np.log(2 * np.pi * squares / len(x)) + 1)
        return -(misfit + np.log1p(sizes * ratio).sum()) / 2, slope

    return max(map(at, np.exp(np.linspace(-8, 12, 1000))))


def logistic_laplace(predictors, y, groups, sd):
    """The log-likelihood with Laplace's approximation to each group's integral."""
    total = 0.0
    for group in np.unique(groups):
        own, outcomes = predictors[groups == group], y[groups == group]

        def slope(offset, own=own, outcomes=outcomes):
            return (outcomes - special.expit(own + offset)).sum() - offset / sd**2

        offset = optimize.brentq(slope, -1e4, 1e4)
        means = special.expit(own + offset)
        total += (outcomes * (own + offset) - np.logaddexp(0, own + offset)).sum()
        total -= ((offset / sd) ** 2 + np.log1p(sd**2 * means @ (1 - means))) / 2
    return total


def opposed_slopes(count=4):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(count), 60)
    x = 20 * groups + random.normal(size=len(groups))
    return random, groups, x


@pytest.mark.parametrize("count", [2, 4, 6])
def test_a_normal_child_finds_the_slope_within_groups(count):
    random, groups, x = opposed_slopes(count)
    y = 40 * groups - 0.5 * x + random.normal(size=len(x))
    data = pk.Dataset({"x": x, "y": y}, groups=groups)
    peak, slope = normal_profile(x, y, groups)
    assert pk.local_score(data, "y", ["x"], score="loglik", **GROUPED) == pytest.approx(
        peak, abs=1e-3
    )
    assert pk.local_score(data, "y", ["x"], score="laplace", **GROUPED) > peak - 50
    found = pk.fit(ARC, data, **GROUPED).coefficients("y")["x"]
    assert found.estimate == pytest.approx(slope, abs=1e-3)


def test_a_logistic_child_finds_the_slope_within_groups():
    random, groups, x = opposed_slopes()
    y = 0.6 * (groups - 1.5) - 2 * (x - 20 * groups) + random.logistic(size=len(x)) > 0
    data = pk.Dataset({"x": x, "y": y}, groups=groups)
    best = optimize.minimize(
        lambda point: (
            -logistic_laplace(point[0] + point[1] * (x - 30), y, groups, np.exp(point[2]))
        ),
        [0, -2, 3.8],
    )
    found = pk.local_score(data, "y", ["x"], score="loglik", **GROUPED)
    assert found == pytest.approx(-best.fun, abs=1e-4)
    slope = pk.fit(ARC, data, **GROUPED).coefficients("y")["x"]
    assert slope.estimate == pytest.approx(best.x[1], abs=1e-2)


def test_a_poisson_child_finds_the_slope_within_groups():
    random, groups, x = opposed_slopes()
    y = random.poisson(np.exp(groups - 0.4 * (x - 20 * groups)))
    data = pk.Dataset({"x": x, "y": y}, types={"y": "count"}, groups=groups)
    slope = pk.fit(ARC, data, **GROUPED).coefficients("y")["x"]
    assert slope.estimate == pytest.approx(-0.4, abs=0.05)


@pytest.mark.parametrize("score", ["bic", "laplace"])
@pytest.mark.filterwarnings("ignore:'arm' hardly varies within groups")
def test_a_balanced_cluster_trial_is_learned(score):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(10), 30)
    arm = groups % 2 == 1
    y = 2 * arm + random.normal(size=10)[groups] + random.normal(size=300)
    data = pk.Dataset({"arm": arm, "y": y}, groups=groups)
    assert np.isfinite(pk.learn(data, score=score, **GROUPED).log_likelihood(data)).all()


def test_a_balanced_arm_scores_its_maximum_and_not_its_saddle():
    groups = np.repeat(np.arange(4), 30)
    arm = groups % 2 == 1
    best = optimize.minimize(
        lambda point: -logistic_laplace(np.full(120, point[0]), arm, groups, np.exp(point[1])),
        [5, 4],
        method="Nelder-Mead",
    )
    found = pk.local_score(
        pk.Dataset({"arm": arm}, groups=groups), "arm", [], score="loglik", **GROUPED
    )
    assert found == pytest.approx(-best.fun, abs=1e-4)


@pytest.mark.parametrize("random_intercept", [False, True])
@pytest.mark.parametrize("kind", ["count", "continuous"])
def test_coefficients_are_not_shrunk(kind, random_intercept):
    random = np.random.default_rng(0)
    if kind == "count":
        x = random.integers(2000, 2021, 500)
        y = random.random(500) < special.expit(0.2 * (x - 2010))
    else:
        x = np.exp(3 * random.normal(size=500))
        y = random.random(500) < special.expit(x - 1)
    # Groups that are all alike have no offsets, so the plain fit is right for both models.
    x, y, groups = np.tile(x, 2), np.tile(y, 2), np.arange(1000) // 500
    design, point = np.column_stack([np.ones(1000), x - np.median(x)]), np.zeros(2)
    for _ in range(50):
        means = special.expit(design @ point)
        covariance = np.linalg.inv(design.T * (means * (1 - means)) @ design)
        point += covariance @ design.T @ (y - means)
    data = pk.Dataset({"x": x, "y": y}, types={"x": kind}, groups=groups)
    network = pk.fit(ARC, data, local_model="additive", random_intercept=random_intercept)
    found = network.coefficients("y")["x"]
    assert found.estimate == pytest.approx(point[1], rel=1e-5)
    assert found.standard_error == pytest.approx(covariance[1, 1] ** 0.5, rel=1e-3)


@pytest.mark.filterwarnings("ignore:No parent can explain")
@pytest.mark.parametrize("kind", ["categorical", "count"])
def test_totals_by_group_give_the_same_score_as_rows(kind):
    random = np.random.default_rng(0)
    groups = random.integers(12, size=400)
    y = random.binomial(4, special.expit(random.normal(size=12))[groups])
    data = pk.Dataset(
        {"y": y, "flat": np.full(400, 0.5)},
        types={"y": kind, "flat": "continuous"},
        weights=random.random(400),
        groups=groups,
        interventions={"y": groups == 3},
    )
    alone, by_rows = (
        pk.local_score(data, "y", parents, score="loglik", **GROUPED) for parents in ([], ["flat"])
    )
    assert alone == pytest.approx(by_rows, rel=1e-9)


def rare_outcome(group_count):
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    # In pairs, this draw has an invented mode that is higher than the real one.
    y = x + random.logistic(size=(7, 2000))[-1] > 3
    return pk.Dataset({"x": x, "y": y}, groups=np.arange(2000) % group_count)


@pytest.mark.parametrize("group_count", [1000, 2000])
def test_a_rare_outcome_in_small_groups_gets_no_invented_offsets(group_count):
    assert pk.fit(ARC, rare_outcome(group_count), **GROUPED).node("y").group_sd < 2


def test_many_small_groups_score_as_the_formulas_say():
    """More groups than are swept at once, and many of each size."""
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), random.integers(2, 6, 300))
    x = random.normal(size=len(groups))
    y = x + 1.5 * random.normal(size=300)[groups] + random.logistic(size=len(x))
    normal = pk.Dataset({"x": x, "y": y}, groups=groups)
    assert pk.local_score(normal, "y", ["x"], score="loglik", **GROUPED) == pytest.approx(
        normal_profile(x, y, groups)[0], abs=1e-2
    )
    chosen = y > 0
    binary = pk.Dataset({"x": x, "y": chosen}, groups=groups)

    def loss(point):
        predictors, sd, offsets = point[0] + point[1] * x, np.exp(point[2]), np.zeros(300)
        for _ in range(30):
            means = special.expit(predictors + offsets[groups])
            information = np.bincount(groups, means * (1 - means))
            offsets += (np.bincount(groups, chosen - means) - offsets / sd**2) / (
                information + sd**-2
            )
        logs = stats.bernoulli.logpmf(chosen, means).sum()
        return ((offsets / sd) ** 2 + np.log1p(sd**2 * information)).sum() / 2 - logs

    assert pk.local_score(binary, "y", ["x"], score="loglik", **GROUPED) == pytest.approx(
        -optimize.minimize(loss, [0, 1, 0]).fun, abs=1e-5
    )


@pytest.mark.parametrize("seed", range(20))
def test_large_counts_in_like_groups_converge(seed):
    counts = np.tile(np.random.default_rng(seed).poisson(60_000, 20), 2)
    data = pk.Dataset({"y": counts}, types="count", groups=np.arange(40) // 20)
    expected = stats.poisson.logpmf(counts, counts.mean()).sum()
    assert pk.local_score(data, "y", [], score="loglik", **GROUPED) == pytest.approx(expected)
