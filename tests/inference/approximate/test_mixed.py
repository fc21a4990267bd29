"""Sampling in networks with regression nodes, against closed forms and sums over grids."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk
from inference.approximate.references import SAMPLERS, assert_near, coin, coverage, normal
from models.bayesian.mixed_models import fitted, mixed_frame
from pgmkit.distributions import Table

WEIGHTING = {"method": "likelihood_weighting"}
MIXTURE = pk.BayesianNetwork([coin("C", 0.3), normal("x", 1, C=2), normal("y", 0.5, x=1)])


def on_a_grid(net, known, grids, **options):
    """Every combination of the unknown values, with its density as a complete row."""
    frame = pd.DataFrame(itertools.product(*grids.values()), columns=list(grids)).assign(**known)
    return frame, np.exp(net.log_likelihood(frame, **options))


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("auto", "gibbs"),
        ("additive", "likelihood_weighting"),
        ("conditional_gaussian", "metropolis"),
        ("grouped", "likelihood_weighting"),
    ],
)
def test_queries_agree_with_a_grid(kind, method):
    net = fitted(kind)
    everything = {"weight": 80.0, "ill": True, "visits": 14}
    known = {name: value for name, value in everything.items() if name in net.types}
    grids = {"sex": ["f", "m"], "diet": net.states["diet"], "age": np.arange(-20, 110, 0.5)}
    frame, density = on_a_grid(net, known, grids)
    chances, options = density / density.sum(), {"method": method, "samples": 600}
    mean = chances @ frame["age"]
    assert_near(
        net.query("age", known, **options), [mean, (chances @ (frame["age"] - mean) ** 2) ** 0.5]
    )
    assert_near(net.query(["sex", "diet"], known, **options), chances.reshape(2, 3, -1).sum(axis=2))
    assert net.log_evidence(known, **options) == pytest.approx(np.log(density.sum() / 2), abs=0.2)
    best, found = frame.iloc[density.argmax()], net.most_probable(known, method=method)
    assert (found["sex"], found["diet"]) == (best["sex"], best["diet"])
    assert found["age"] == pytest.approx(best["age"], abs=0.3)


@pytest.mark.parametrize("method", SAMPLERS[:2])
def test_a_count_between_observed_nodes(method):
    frame = mixed_frame()[["age", "visits"]]
    data = pk.Dataset(frame, types={"visits": "count"})
    net = pk.fit(pk.DAG(frame.columns, [("visits", "age")]), data)
    grid, density = on_a_grid(net, {"age": 75.0}, {"visits": range(200)})
    answer = net.query("visits", {"age": 75.0}, method=method, samples=4000)
    assert (
        abs(answer.mean - density @ grid["visits"] / density.sum()) < 4 * answer.standard_error[0]
    )


def test_a_known_group_has_its_own_offsets():
    net, known = fitted("grouped"), {"age": 40.0, "weight": 72.0}
    grid, density = on_a_grid(
        net,
        known,
        {"sex": ["f", "m"]} | {"ill": [True], "diet": ["fish"], "visits": [9]},
        groups=["farm 3"] * 2,
    )
    rows = grid[:1].drop(columns="sex").assign(farm="farm 3")
    assert net.marginals(rows, **WEIGHTING)["sex"][0] == pytest.approx(density / density.sum())
    assert_near(
        net.query("sex", grid.iloc[0].drop("sex").to_dict(), group="farm 3"),
        density / density.sum(),
    )


@pytest.mark.parametrize(("sd", "seen"), [(1, 1.0), (0.01, 1.0), (1, 9.0)])
def test_intervals_cover_even_for_sharp_or_outlying_evidence(sd, seen):
    net = pk.BayesianNetwork([normal("a", 1), normal("b", 1, a=1), normal("c", sd, b=1)])
    ask = {"samples": 200, "threads": 1, **WEIGHTING}
    answers = [net.query("a", {"c": seen}, seed=seed, **ask) for seed in range(25)]
    assert coverage(answers, net.query("a", {"c": seen}).values) >= 0.85


def test_a_rare_state_that_explains_the_evidence_is_found():
    net = pk.BayesianNetwork([coin("D", 1e-8), normal("m", 1, D=6)])
    odds = 1e-8 / (1 - 1e-8) * np.exp(18)
    assert_near(net.query("D", {"m": 6.0}), np.array([1, odds]) / (1 + odds))


def test_rows_with_their_own_missing_values():
    rows = pd.DataFrame({"C": [None, 1, None], "x": [None, None, 0.5], "y": [1.5, 1.5, None]})
    joint = (
        np.array([0.7, 0.3]) * np.exp(-((1.5 - np.array([0, 2])) ** 2) / 2.5) / (2.5 * np.pi) ** 0.5
    )
    chances, means = joint / joint.sum(), np.array([0, 2]) * 0.2 + 1.5 * 0.8
    found = MIXTURE.marginals(rows)
    assert found["C"][:2] == pytest.approx(np.array([chances, [0, 1]]))
    assert found["x"][:, 0] == pytest.approx([chances @ means, means[1], 0.5])
    assert MIXTURE.log_likelihood(rows)[:2] == pytest.approx(np.log([joint.sum(), joint[1]]))
    filled = MIXTURE.impute(rows).to_pandas()
    assert filled["C"].tolist() == [chances.argmax(), 1, 0]
    assert filled["y"].tolist() == pytest.approx([1.5, 1.5, 0.5])


def test_sampled_rows_warn_and_do_not_depend_on_their_order():
    net = fitted("additive")
    rows = pd.DataFrame({"ill": [True, False, True], "visits": [14, 3, 6]})
    for ask in (net.marginals, net.impute, net.log_likelihood):
        with pytest.warns(pk.InferenceWarning, match="standard error"):
            ask(rows)
    forwards = net.predict(rows, "age", threads=1, **WEIGHTING)
    assert (
        forwards.tolist() == net.predict(rows[::-1], "age", threads=3, **WEIGHTING)[::-1].tolist()
    )


def test_samples_follow_the_posterior():
    drawn = MIXTURE.sample(8000, {"y": 3.0}, {"C": 0}, **WEIGHTING).to_pandas()
    x = drawn["x"].to_numpy()
    assert [x.mean(), x.std()] == pytest.approx([2.4, 0.2**0.5], abs=0.025)
    assert len(set(x)) > 0.95 * len(x)
    assert (drawn["y"] == 3).all()


def test_impossible_evidence_stops_the_sampler():
    copies = [Table(b, (0, 1), (a,), ((0, 1),), np.eye(2)) for a, b in ("AB", "BC")]
    net = pk.BayesianNetwork([coin("A", 0.5), *copies, normal("x", 1, B=1), normal("z", 1)])
    for target in ("x", "z"):
        with pytest.raises(pk.ImpossibleEvidence):
            net.query(target, {"A": 0, "C": 1})
    with pytest.raises(pk.ImpossibleEvidence, match="row 2"):
        net.impute({"A": [0, 0], "C": [0, 1]})
    assert net.log_likelihood({"A": [0], "C": [1]}, **WEIGHTING)[0] == -np.inf


@pytest.mark.parametrize("group", [None, "farm 2"])
@pytest.mark.parametrize("target", ["visits", "weight"])
def test_a_number_with_known_parents_needs_no_draws(target, group):
    net, everything = fitted("grouped"), {"age": 30.0, "sex": "m", "ill": True, "diet": "meat"}
    known = {parent: everything[parent] for parent in net.dag.parents(target)}
    rows, groups = {name: [value] for name, value in known.items()}, group and [group]
    found = net.marginals(rows, targets=target, groups=groups, samples=1, **WEIGHTING)
    assert_near(net.query(target, known, group=group), found[target][0])


def test_methods_for_tables_alone_are_refused():
    with pytest.raises(pk.OptionError, match="likelihood_weighting"):
        MIXTURE.query("x", method="loopy")


def test_an_answer_that_needed_no_draws_gives_no_warning():
    net = pk.BayesianNetwork([coin("C", 0.4), normal("x", 1, C=3)])
    rows = {"C": list(net.states["C"])}
    with warnings.catch_warnings(action="error"):
        assert np.diff(net.predict(rows, "x")) == pytest.approx([3])
        assert np.diff(net.impute(rows).values("x")) == pytest.approx([3])


def test_a_sample_given_evidence_says_if_it_is_approximate():
    with pytest.warns(pk.InferenceWarning, match="No exact method"):
        fitted("additive").sample(50, {"visits": 9})
    MIXTURE.sample(50, {"y": 3.0})
    assert set(MIXTURE.sample(50, do={"C": 0}).to_pandas()["C"]) == {0}
