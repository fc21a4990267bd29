"""Filtering, smoothing, likelihoods and forecasts, against the unrolled network and statsmodels."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pgmkit as pk
from dynamic import made_series as made

GENIE = Path(__file__).parents[1] / "formats" / "garden-dynamic.xdsl"


@functools.cache
def learned(kind):
    return pk.learn_dynamic(getattr(made, kind)(1500), threads=1)


def check_against_unrolled(net, rows, atol=1e-9, **options):
    unrolled, steps = net.unroll(len(rows)), range(len(rows))
    ends = {"smooth": lambda t: len(rows), "filter": lambda t: t + 1, "predict": lambda t: t}
    for mode, end in ends.items():
        found = net.marginals(rows, mode=mode, **options)
        for name in net.types:
            for t in steps:
                told = made.as_given(rows[: end(t)]) | made.as_given(rows.filter(net.static))
                told = {
                    k.split("[")[0] if k.split("[")[0] in net.static else k: v
                    for k, v in told.items()
                }
                node = name if name in net.static else f"{name}[{t}]"
                assert_allclose(found[name][t], made.answer_of(unrolled, node, told), atol=atol)
    totals = [unrolled.log_evidence(made.as_given(rows[: t + 1], net.static)) for t in steps]
    assert_allclose(net.log_likelihood(rows, **options).cumsum(), totals, atol=max(atol, 1e-8))


@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 6), st.sampled_from([0, 0.3, 0.7]))
def test_exact_answers_are_those_of_the_unrolled_network(kind, seed, steps, share):
    rows = made.with_missing(getattr(made, kind)(steps, seed), share, seed)
    check_against_unrolled(learned(kind), rows)


@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
@pytest.mark.parametrize("share", [0, 0.4])
def test_forecasts_are_those_of_the_unrolled_network(kind, share):
    net, rows = learned(kind), getattr(made, kind)(9, 5)
    history, unrolled = made.with_missing(rows[:6], share), net.unroll(9)
    for told, fixed in [({}, {}), ({"c": [None, None, rows.c[8]]}, {"b": [rows.b[6]]})]:
        ahead = net.forecast(history, 3, given=told, do=fixed)
        assert ahead.exact
        seen = made.as_given(history) | ({"c[8]": rows.c[8]} if told else {})
        do = {"b[6]": rows.b[6]} if fixed else {}
        for name, t in np.ndindex(3, 3):
            name = "abc"[name]
            expected = made.answer_of(unrolled, f"{name}[{6 + t}]", seen, do=do)
            if kind == "discrete":
                assert_allclose(ahead.probabilities[name][t], expected, atol=1e-12)
            else:
                assert_allclose([ahead.mean[name][t], ahead.sd[name][t]], expected, atol=1e-9)


def test_the_kalman_filter_of_statsmodels():
    mlemodel = pytest.importorskip("statsmodels.tsa.statespace.mlemodel")
    net, rows = learned("gaussian"), made.gaussian(60, 3)
    rows[2:] = made.with_missing(rows[2:], 0.3)
    slopes, intercepts = np.zeros((3, 9)), np.zeros(3)
    columns = [name + lag for lag in ("", "[t-1]", "[t-2]") for name in "abc"]
    for row, node in enumerate(map(net.node, "abc")):
        intercepts[row], *own = node.coefficients[0]
        slopes[row, [columns.index(parent) for parent in node.parents]] = own
    mixing = np.linalg.inv(np.eye(3) - slopes[:, :3])
    peer = mlemodel.MLEModel(rows[1:].to_numpy(), k_states=6, k_posdef=3)
    peer["design"], peer["selection"] = np.eye(3, 6), np.vstack([mixing, np.zeros((3, 3))])
    peer["transition"] = np.vstack([mixing @ slopes[:, 3:], np.eye(3, 6)])
    peer["state_intercept"] = np.append(mixing @ intercepts, np.zeros(3))
    peer["state_cov"] = np.diag([net.node(name).residual_sd ** 2 for name in "abc"])
    peer.initialize_known(rows.to_numpy()[[1, 0]].ravel(), np.zeros((6, 6)))
    theirs = peer.ssm.smooth()
    for mode, state in {"smooth": "smoothed", "filter": "filtered", "predict": "predicted"}.items():
        found = np.array(list(net.marginals(rows, mode=mode).values()))[:, 2:]
        assert_allclose(found[..., 0], getattr(theirs, f"{state}_state")[:3, 1:59], atol=1e-9)
        variances = getattr(theirs, f"{state}_state_cov")[[0, 1, 2], [0, 1, 2], 1:59]
        assert_allclose(found[..., 1] ** 2, variances, atol=1e-9)
    assert_allclose(net.log_likelihood(rows)[2:], theirs.llf_obs[1:], atol=1e-9)


@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
def test_particles_come_close_to_the_exact_answers(kind):
    net, rows = learned(kind), made.with_missing(getattr(made, kind)(30, 1), 0.3)
    for mode in ("smooth", "filter", "predict"):
        exact, sampled = (net.marginals(rows, mode=mode, method=m) for m in ("auto", "particles"))
        for name in exact:
            assert_allclose(sampled[name], exact[name], atol=0.15 if kind == "gaussian" else 0.05)
    assert_allclose(
        net.log_likelihood(rows, method="particles"), net.log_likelihood(rows), atol=0.1
    )


def test_a_mixed_network_is_sampled_and_says_so():
    net, rows = learned("mixed"), made.mixed(4, 1)
    ahead = net.forecast(rows, 2)
    assert (ahead.exact, ahead.method) == (False, "particles")
    answer = net.unroll(6).query("level[5]", given=made.as_given(rows))
    assert_allclose(ahead.quantile([0.1, 0.9])["level"][1], answer.quantile([0.1, 0.9]), atol=0.1)
    rows.loc[1, "level"] = np.nan
    with pytest.warns(pk.InferenceWarning, match="particle filter"):
        net.marginals(rows)


def test_a_frontier_that_does_not_fit_is_sampled():
    flips = np.random.default_rng(0).random((400, 24)) < 0.1
    codes = np.zeros((400, 24), int)
    for t in range(1, 400):
        codes[t] = (codes[t - 1] ^ np.roll(codes[t - 1], 1)) ^ flips[t]
    known = pk.Knowledge(
        required=[(str(n - k if n else 23 * k), 1, str(n)) for n in range(24) for k in (0, 1)]
    )
    net = pk.learn_dynamic(codes, lags=1, knowledge=known, max_parents=2)
    assert net.forecast(codes, 1, memory_limit=1e8).exact
    assert not net.forecast(codes, 4, memory_limit=1e8).exact


@pytest.mark.parametrize("soil", [None, "clay"])
def test_genie_with_a_static_variable(soil):
    net = pk.load(GENIE)
    assert net.links == {
        ("soil", 0, "wet"),
        ("rain", 0, "wet"),
        ("rain", 1, "rain"),
        ("wet", 1, "wet"),
        ("rain", 2, "wet"),
    }
    # The ordinary parents change slowest, and those of the highest order fastest.
    given = {"soil": "clay", "rain[2]": "no", "wet[1]": "yes", "rain[0]": "no"}
    assert net.unroll(3).query("wet[2]", given=given)["yes"] == pytest.approx(0.3)
    rows = pd.DataFrame({"soil": [soil] * 4, "wet": ["yes", None, "no", "yes"]})
    check_against_unrolled(net, rows)
    history = made.as_given(rows, ["soil"]) | {"soil": "clay"}
    ahead = net.forecast(rows, 2, given={"soil": "clay"}).probabilities["wet"]
    assert_allclose(ahead[1], net.unroll(6).query("wet[5]", given=history).values)


def test_sequences_are_answered_apart_and_in_the_order_of_the_rows():
    net, parts = (
        learned("gaussian"),
        [made.with_missing(made.gaussian(n, n), 0.2) for n in (5, 1, 7)],
    )
    rows = pd.concat([own.assign(id=n, t=range(len(own))) for n, own in enumerate(parts)])
    order = np.random.default_rng(0).permutation(len(rows))
    options = {"time": "t", "sequence": "id"}
    apart = np.concatenate([net.log_likelihood(own) for own in parts])
    assert_allclose(net.log_likelihood(rows.iloc[order], **options), apart[order])
    ahead = net.forecast(rows.iloc[order], 3, **options)
    assert ahead.sequences == (0, 1, 2)
    assert_allclose(ahead.mean["c"], [net.forecast(own, 3).mean["c"] for own in parts])


def test_a_skipped_step_is_a_missing_row():
    net, rows = learned("discrete"), made.discrete(8, 2)
    skipped = net.log_likelihood(rows.assign(t=range(8)).drop([3, 4]), time="t")
    rows[3:5] = None
    assert_allclose(skipped, np.delete(net.log_likelihood(rows), [3, 4]))


def test_a_long_hidden_chain_does_not_underflow():
    net, rows = learned("discrete"), made.discrete(20_000, 4)[["c"]]
    assert np.isfinite(net.log_likelihood(rows)).all()
    assert_allclose(net.marginals(rows)["a"].sum(axis=1), 1)


@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
def test_samples_follow_the_network(kind):
    net = learned(kind)
    drawn = net.sample(4, sequences=4000).to_pandas()["c"].to_numpy().reshape(-1, 4)[:, 3]
    expected = made.answer_of(net.unroll(4), "c[3]", {})
    if kind == "gaussian":
        assert_allclose([drawn.mean(), drawn.std()], expected, atol=0.12)
    else:
        assert_allclose([(drawn == state).mean() for state in "xyz"], expected, atol=0.03)
    assert pk.learn_dynamic(net.sample(30, sequences=60)).links == net.links


@pytest.mark.parametrize(
    "options", [{}, {"local_model": "tree"}, {"local_model": "conditional_gaussian"}]
)
def test_unrolling_keeps_every_kind_of_node(options):
    """From step 10 on, the names of a node's parents sort in another order."""
    rows = pd.concat([made.discrete(600), made.gaussian(600).add_prefix("n")], axis=1)
    rows["na"] += (rows.a == "x") * 2 - (rows.b.shift(1) == "y") + (rows.a.shift(2) == "z")
    rows["nc"] = np.exp(rows.nc / 3) + rows.na.shift(1, fill_value=0) * rows.na.shift(
        2, fill_value=0
    ) * (not options)
    net = pk.learn_dynamic(rows, **options)
    expected = net.unroll(12).log_likelihood({k: [v] for k, v in made.as_given(rows[:12]).items()})
    assert net.log_likelihood(rows[:12]).sum() == pytest.approx(expected[0])


def test_questions_that_cannot_be_answered():
    net, rows = learned("discrete"), made.discrete(5)
    for error, text, options in [
        (pk.OptionError, "no node 'd'", {"given": {"d": "x"}}),
        (pk.OptionError, "at most 2 values", {"do": {"a": ["x"] * 3}}),
        (pk.DataError, "'w'", {"given": {"a": "w"}}),
        (pk.ImpossibleEvidence, "disagree", {"given": {"a": "x"}, "do": {"a": "y"}}),
        (pk.TooLarge, "time_limit", {"time_limit": 0}),
    ]:
        with pytest.raises(error, match=text):
            net.forecast(rows, 2, **options)
    with pytest.raises(pk.TooLarge):
        net.forecast(rows, 10**12)
    door = pk.learn_dynamic({"door": ["open", "shut"] * 20}, lags=1, prior=None)
    assert door.log_likelihood({"door": ["open", "open"]})[1] == -np.inf
    with pytest.raises(pk.ImpossibleEvidence):
        door.marginals({"door": ["open", None, "shut"]})


def test_setting_an_end_of_an_undecided_link_is_refused():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    rows = {"x": x, "y": x + noise}
    with pytest.raises(pk.Unidentified):
        pk.learn_dynamic(rows).forecast(rows, 1, do={"x": 1})
    net = pk.learn_dynamic(rows, knowledge=pk.Knowledge(tiers=[["x"], ["y"]]))
    assert net.forecast(rows, 1, do={"x": 2}).mean["y"][0] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("kind", ["discrete", "mixed"])
@pytest.mark.parametrize("mode", ["smooth", "filter", "predict"])
@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
def test_one_target_gets_the_answer_that_it_has_among_all(kind, mode):
    net, rows = learned(kind), made.with_missing(getattr(made, kind)(12, 2), 0.4)
    for name, expected in net.marginals(rows, mode=mode).items():
        alone = net.marginals(rows, mode=mode, targets=name)[name]
        assert_allclose(alone, expected, atol=1e-12 if kind == "discrete" else 0.2)
