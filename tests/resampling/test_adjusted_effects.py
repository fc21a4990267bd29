"""Effects by regression after double selection, against statsmodels and known truths."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import pgmkit as pk
from pgmkit.distributions.glm import Family, fit_glm

TIERS = pk.Knowledge(tiers=[["z"], ["x"], ["y"]])


def effect(data, knowledge=TIERS, **options):
    options = {"replicates": 45, "threads": 1} | options
    return pk.bootstrap_effect(data, "x", "y", knowledge=knowledge, **options)


def confounded(rows=2000, seed=0):
    """Without the outcome, and with its noise."""
    random = np.random.default_rng(seed)
    z, noise = random.normal(size=(2, rows))
    return pd.DataFrame({"z": z, "x": (z + random.logistic(size=rows) > 0) * 1}), noise, random


def is_near(interval, truth, most_error):
    return abs(interval.estimate - truth) < 3 * interval.standard_error < 3 * most_error


@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        (Family.NORMAL, sm.families.Gaussian()),
        (Family.LOGISTIC, sm.families.Binomial()),
        (Family.POISSON, sm.families.Poisson()),
        (Family.GAMMA, sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_fits_are_those_of_statsmodels(family, theirs):
    random = np.random.default_rng(0)
    design, weights = np.vstack([np.ones(500), random.normal(size=(2, 500))]), random.random(500)
    mean = np.exp([1, 1, -0.5] @ design)
    y = (
        random.gamma(2, mean)
        if family is not Family.LOGISTIC
        else (random.random(500) * 4 < mean) * 1.0
    )
    expected = sm.GLM(y, design.T, theirs, var_weights=weights).fit().params
    assert fit_glm(design, y, weights, family) == pytest.approx(expected, abs=0.005)


def test_a_linear_effect_and_its_error_are_those_of_least_squares():
    frame, noise, _ = confounded()
    frame["y"] = frame.x + frame.z + noise
    found = effect(frame, replicates=200)
    fit = sm.OLS(frame.y, sm.add_constant(frame[["x", "z"]])).fit()
    assert found.mean.estimate == pytest.approx(fit.params["x"])
    assert found.mean.standard_error == pytest.approx(fit.bse["x"], rel=0.15)
    assert (found.adjusted_for, found.searched) == (("z",), False)
    assert "by linear regression, adjusted for z" in repr(found)
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    with pytest.raises(pk.OptionError, match="only the mean"):
        found.effect.control.quantile(0.5)


@pytest.mark.parametrize("levels", [7, 40])
def test_two_values_of_a_rating_or_count_are_not_compared_along_a_line(levels):
    random = np.random.default_rng(0)
    x, (z, noise) = random.integers(levels, size=60 * levels), random.normal(size=(2, 60 * levels))
    frame = pd.DataFrame({"z": z, "x": x, "y": 0.1 * x + 0.2 * (x == 5) + z + noise})
    rows = frame[frame.x.isin([1, 5])]
    expected = sm.OLS(rows.y - rows.z, sm.add_constant(1.0 * (rows.x == 5))).fit()
    found = effect(frame, values=(1, 5)).mean
    assert found.estimate == pytest.approx(expected.params["x"], abs=0.03)
    assert found.standard_error == pytest.approx(expected.bse["x"], rel=0.3)


def test_a_small_effect_is_covered():
    covered = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        z = random.random(500) < 0.5
        x = random.random(500) < 0.3 + 0.4 * z
        y = random.random(500) < 0.2 + 0.3 * z + 0.05 * x
        found = effect({"z": z, "x": x, "y": y})[True]
        assert found.upper - found.lower > 0.1
        covered.append(found.lower < 0.05 < found.upper)
    assert sum(covered) >= 35


def test_a_trial_without_events_leaves_room_for_an_effect():
    data = pk.Dataset(
        {"z": [0, 1] * 100, "x": [0, 0, 1, 1] * 50, "y": [0] * 200}, states={"y": [0, 1]}
    )
    found = effect(data)[1]
    assert found.lower < -0.005 < 0.005 < found.upper


@pytest.mark.parametrize("form", ["curved", "modified", "log-normal", "gamma", "count", "states"])
def test_forms_of_outcome(form):
    frame, noise, random = confounded(seed=1)
    x, z = frame.x, frame.z
    mean = np.exp(0.5 * x + 0.5 * z)
    frame["y"], truth = {
        "curved": (x + np.exp(z) + noise, 1),
        "modified": (x * (1 + z**2) + z + noise, 2),
        "log-normal": (mean * np.exp(noise - 0.5), 0.735),
        "gamma": (random.exponential(mean), 0.735),
        "count": (random.poisson(mean), 0.735),
        "states": (np.array(list("abc"))[np.digitize(x + z + noise, [0, 1])], 0.2602),
    }[form]
    found = effect(pk.Dataset(frame, types={"y": "count"} if form == "count" else None))
    assert is_near(found["c"] if form == "states" else found.mean, truth, 0.12)
    kinds = {"log-normal": "log-normal", "gamma": "gamma", "count": "Poisson", "states": "logistic"}
    assert found.effect.method == f"{kinds.get(form, 'linear')} regression"


def test_a_curved_effect_of_a_measurement():
    frame, noise, random = confounded()
    frame["x"] = frame.z + random.normal(size=len(frame))
    frame["y"] = frame.x**2 + frame.z + noise
    assert is_near(effect(frame, values=(1, 2)).mean, 3, 0.1)
    with pytest.warns(pk.InferenceWarning, match="extrapolated"):
        effect(frame, values=(0, 50))


def test_it_adjusts_for_confounders_among_noise_and_not_for_what_follows():
    frame, noise, random = confounded(500)
    frame["m"] = frame.x + random.normal(size=500)
    frame["y"] = frame.m + frame.z + noise
    frame["after"] = frame.x + frame.y + random.normal(size=500)
    idle = pd.DataFrame(random.normal(size=(500, 150))).add_prefix("noise")
    known = pk.Knowledge(tiers=[["z", *idle], ["x"], ["m", "y", "after"]])
    found = effect(frame.join(idle), known)
    assert {"z"} <= set(found.adjusted_for) < {"z", *idle}
    assert len(found.adjusted_for) < 40
    assert is_near(found.mean, 1, 0.2)


def test_knowledge_can_rule_out_an_instrument_or_the_effect():
    frame, noise, _ = confounded(300)
    frame["y"] = frame.x + noise
    assert effect(frame, pk.Knowledge(tiers=TIERS.tiers, forbidden=[("z", "y")])).adjusted_for == ()
    found = effect(frame, pk.Knowledge(tiers=[["z", "y"], ["x"]]))
    assert found.mean == (0, 0, 0, 0)
    assert "knowledge allows no path" in repr(found)


@pytest.mark.parametrize(
    "method", ["hill_climb", pk.DAG(list("xyz"), itertools.combinations("zxy", 2))]
)
def test_the_interval_spans_the_undecided_directions(method):
    frame, noise, random = confounded(1000)
    frame["x"] = frame.z + random.normal(size=1000)
    frame["y"] = 0.6 * frame.x + frame.z + noise
    with pytest.warns(pk.InferenceWarning, match="did not decide"):
        found = pk.bootstrap_effect(frame, "x", "y", method, replicates=40)
    possible = [one.mean for one in found.possible_effects]
    assert possible == pytest.approx([0.6, 1.1, 0], abs=0.1)
    assert np.isnan(found.mean.estimate)
    assert "undecided  (0 to" in repr(found)
    assert "nan" not in found.draw()._repr_svg_().lower()
    assert found.mean.lower == 0
    assert 1.1 < found.mean.upper < 1.3
    assert found.adjusted_for == ("z",)


def test_without_tiers_a_search_tells_causes_from_mediators():
    z, w, *noise = np.random.default_rng(0).normal(size=(5, 3000))
    x = z + w + noise[0]
    table = {"z": z, "w": w, "x": x, "m": x + noise[1], "y": x + noise[1] + z + noise[2]}
    found = effect(table, None)
    assert found.adjusted_for == ("w", "z")
    assert found.mean[2:] == pytest.approx((0.95, 1.05), abs=0.08)


def test_values_missing_at_random_are_imputed():
    frame, noise, random = confounded(3000, seed=1)
    frame["m"] = frame.x + random.normal(size=3000)
    frame["y"] = frame.m + frame.z + noise
    frame.loc[random.random(3000) < expit(2 * frame.m - 2), "y"] = np.nan
    frame.loc[random.random(3000) < 0.4 * (frame.m < 0), "z"] = np.nan
    frame.loc[random.random(3000) < 0.1, "x"] = np.nan
    complete = frame.dropna()
    assert sm.OLS(complete.y, sm.add_constant(complete[["x", "z"]])).fit().params["x"] < 0.85
    assert is_near(effect(frame, pk.Knowledge(tiers=[[n] for n in "zxmy"])).mean, 1, 0.09)


def test_groups_are_resampled_and_their_traits_do_not_confound():
    frame, noise, random = confounded(1000)
    group = np.arange(1000) // 20
    trait = random.normal(size=50)[group]
    frame["x"] = (trait + random.logistic(size=1000) > 0) * 1
    frame["y"] = frame.x + frame.z + 2 * trait + noise
    found = effect(pk.Dataset(frame, groups=group), replicates=60)
    fixed = sm.OLS(frame.y, np.column_stack([frame.x, frame.z, np.eye(50)[group]])).fit()
    assert found.by == "group"
    assert found.mean.estimate == pytest.approx(fixed.params.iloc[0], abs=0.01)


def test_a_table_of_counts_is_standardised_as_by_hand():
    cells = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=list("zxy"))
    cells["n"] = [8100, 900, 500, 500, 600, 1400, 1600, 6400]
    found = effect(pk.Dataset(cells, weights="n"), prior=None)
    assert found[1].estimate == pytest.approx((0.4 + 0.1) / 2, abs=1e-3)
    within = effect(pk.Dataset(cells, weights="n"), prior=None, given={"z": 1})
    assert within[1].estimate == pytest.approx(0.1, abs=1e-3)
    assert within.adjusted_for == ()


def test_what_is_given_may_be_a_number_or_follow_the_cause():
    frame, noise, _ = confounded(4000)
    frame["y"] = frame.x * (1 + frame.z) + noise
    assert is_near(effect(frame, given={"z": 1.0}).mean, 2, 0.08)
    in_range = effect(frame, given={"z": pk.Between(0)})
    assert is_near(in_range.mean, 1.8, 0.08)
    assert in_range.adjusted_for == ("z",)
    net = pk.examples.asia()
    known = pk.Knowledge(tiers=[["smoke"], ["bronc"], ["dysp"], ["xray"]])
    rows = net.sample(50_000).to_pandas()[["smoke", "bronc", "dysp", "xray"]]
    asked = "bronc", "xray"
    found = pk.bootstrap_effect(rows, *asked, given={"dysp": "yes"}, knowledge=known, replicates=40)
    assert is_near(found["yes"], net.effect(*asked, given={"dysp": "yes"})["yes"], 0.02)


def test_rows_in_which_a_mediator_was_set_are_left_out():
    frame, noise, random = confounded()
    was_set = random.random(2000) < 0.5
    frame["m"] = frame.x * ~was_set + random.normal(size=2000)
    frame["y"] = frame.m + frame.z + noise
    known = pk.Knowledge(tiers=[[name] for name in "zxmy"])
    assert is_near(effect(pk.Dataset(frame, interventions={"m": was_set}), known).mean, 1, 0.15)


def test_questions_that_the_rows_cannot_answer_are_refused():
    frame, noise, _ = confounded(300)
    frame["y"] = noise
    with pytest.raises(pk.DataError, match="'x' follows from 'z'"):
        effect(frame.assign(z=frame.x))
    with pytest.raises(pk.DataError, match="both of the values"):
        effect(frame, given={"z": pk.Between(50)})
    with pytest.raises(pk.OptionError, match="cannot be given"):
        effect(frame, given={"x": 1})
    with pytest.raises(pk.OptionError, match="values="):
        effect(frame.assign(x=frame.x.map({0: "placebo", 1: "drug"})))


def test_only_knowledge_rules_an_effect_out():
    # Here x is independent of z given y, so the search finds z -> y -> x.
    frame, noise, _ = confounded(600)
    frame["y"] = frame.x + frame.z + noise
    with pytest.warns(pk.InferenceWarning, match="rests on a direction"):
        found = effect(frame, pk.Knowledge(tiers=[["z"], ["x", "y"]]), replicates=10, level=0.8)
    assert np.isnan(found.mean.estimate)
    assert found.mean.lower == 0
    assert found.mean.upper > 0.9
    assert found.possible_effects[1].mean == pytest.approx(effect(frame).mean.estimate)


def test_an_outcome_with_one_value_is_refused():
    with pytest.raises(pk.DataError, match="'y' has only one value"):
        effect(confounded(100)[0].assign(y="alive"))


def test_the_mean_of_a_rating_has_the_error_of_a_difference_of_means():
    random = np.random.default_rng(0)
    x = np.arange(600) % 2
    y = 1 + random.binomial(4, 0.4 + 0.15 * x)
    known = pk.Knowledge(required=[("x", "y")])
    found = pk.bootstrap_effect({"x": x, "y": y}, "x", "y", knowledge=known, replicates=100)
    error = np.sqrt((y[::2].var() + y[1::2].var()) / 300)
    assert found.mean.estimate == pytest.approx(y[1::2].mean() - y[::2].mean(), abs=0.01)
    assert found.mean.standard_error == pytest.approx(error, rel=0.25)
    assert "mean of y" in repr(found)
    assert "\n  mean " in repr(found.effect)
    assert "mean" in found.to_pandas()["outcome"].tolist()
