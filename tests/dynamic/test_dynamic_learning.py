"""Learning dynamic networks: the links that are there, and none from trends or seasons."""

import math
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgmkit as pk
from dynamic import made_series as made


def between(net):
    return {link for link in net.links if link[0] != link[2]}


@pytest.mark.parametrize("lags", [2, 4, "auto"])
@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
def test_the_links_are_found(kind, lags):
    net = pk.learn_dynamic(getattr(made, kind)(1500), lags=lags)
    assert (net.links, net.lags, net.undecided) == (made.GAUSSIAN_LINKS, 2, ())


def test_mixed_and_curved_links_are_found():
    rows = made.mixed(1500)
    rows["cost"] = rows.level.shift(2, fill_value=0) ** 2 + np.random.default_rng(1).normal(
        size=1500
    )
    links = {
        ("level", 1, "level"),
        ("alarm", 1, "level"),
        ("level", 0, "alarm"),
        ("level", 2, "cost"),
    }
    assert pk.learn_dynamic(rows).links == links


@pytest.mark.parametrize("kind", ["gaussian", "discrete"])
def test_missing_values_and_skipped_steps(kind):
    rows = made.with_missing(getattr(made, kind)(1500), 0.15).assign(t=range(1500))
    net = pk.learn_dynamic(rows.sample(frac=0.9, random_state=0), time="t")
    assert net.links == made.GAUSSIAN_LINKS
    if kind == "gaussian":
        assert_allclose(net.node("b").coefficients[0, 1:], [0.7, 0.5], atol=0.07)
        assert net.node("b").residual_sd == pytest.approx(1, abs=0.08)
        complete = pk.learn_dynamic(made.gaussian(1500)).node("b")
        ratios = np.sqrt(net.node("b").covariance.diagonal() / complete.covariance.diagonal())
        assert_allclose(ratios, (0.85 * 0.9) ** -1.5, rtol=0.1)


STEPS = np.arange(400)
UNRELATED = {
    "noise": lambda noise: noise,
    "walks": lambda noise: noise.cumsum(axis=1),
    "drifting walks": lambda noise: (noise + 0.3).cumsum(axis=1),
    "walks of walks": lambda noise: noise.cumsum(axis=1).cumsum(axis=1),
    "short lines": lambda noise: noise[:3, :15] + STEPS[:15],
    "prices": lambda noise: np.exp((noise / 30).cumsum(axis=1)),
    "lines": lambda noise: noise + 0.05 * STEPS,
    "curves": lambda noise: noise + (STEPS / 80) ** 2,
    "months": lambda noise: noise + 2 * np.random.default_rng(0).normal(size=12)[STEPS % 12],
    "waves": lambda noise: noise + 2 * np.sin(0.3 * STEPS + np.arange(6)[:, None]),
    "seasonal labels": lambda noise: noise + 1.5 * np.sin(STEPS * np.pi / 10) > 0,
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_series_get_no_links(kind):
    for seed in range(2):
        values = UNRELATED[kind](np.random.default_rng(seed).normal(size=(6, 400)))
        assert between(pk.learn_dynamic(values.T)) == set()


def test_short_walks_in_noise_seldom_get_a_link_or_a_season():
    draws = np.random.default_rng(0).normal(size=(20, 2, 40, 6))
    nets = [pk.learn_dynamic(steps.cumsum(axis=0) + 2 * noise) for steps, noise in draws]
    assert sum(bool(between(net)) for net in nets) <= 4
    assert not any(net.periods for net in nets)


def test_links_between_trending_series_are_kept():
    x, y, z = np.random.default_rng(0).normal(size=(3, 500))
    rows = {
        "walk": x.cumsum(),
        "tied": np.r_[0, x.cumsum()[:-1]] + y,
        "moved": (z + 0.5 * np.roll(x, 1)).cumsum(),
    }
    net = pk.learn_dynamic(rows)
    assert between(net) == {("walk", 1, "tied"), ("walk", 1, "moved"), ("walk", 2, "moved")}


@pytest.mark.parametrize("kind", ["continuous", "count"])
def test_a_trend_goes_on_beyond_the_training_range(kind):
    sales = np.random.default_rng(0).poisson(20 + 2 * np.arange(200))
    rows = pk.Dataset({"sales": sales}, types=kind)
    assert pk.learn_dynamic(rows).forecast(rows, 600).mean["sales"][-1] == pytest.approx(
        1618, rel=0.03
    )


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("kind", ["continuous", "count"])
def test_falling_counts_stay_counts(kind, missing, tmp_path):
    means = 300 * np.exp(-np.arange(150) / 35)
    cases = pd.DataFrame({"cases": np.random.default_rng(0).poisson(means)})
    rows = pk.Dataset(made.with_missing(cases, missing), types=kind)
    pk.learn_dynamic(rows).save(tmp_path / "net.json")
    net = pk.load(tmp_path / "net.json")
    ahead = net.forecast(rows, 20)
    for values in ahead.quantile([0.01, 0.5, 0.9])["cases"], net.sample(200).values("cases"):
        assert values.min() >= 0
        assert (values % 1 == 0).all()
    assert net.types == {"cases": kind}
    assert ahead.mean["cases"][0] == pytest.approx(means[-1], abs=2)
    assert ahead.sd["cases"][0] < 4  # about 10 in the series as a whole
    nexts = {"id": np.arange(60).repeat(3), "cases": [n for k in range(60) for n in (5, 4, k)]}
    assert np.exp(net.log_likelihood(nexts, sequence="id")[2::3]).sum() == pytest.approx(1)


def test_a_count_keeps_its_share_of_another():
    random = np.random.default_rng(0)
    cases = random.poisson((10 + random.normal(size=300).cumsum()) ** 2)
    rows = {"cases": cases, "beds": random.poisson(0.2 * np.roll(cases, 1))}
    net = pk.learn_dynamic(rows, knowledge=pk.Knowledge(allowed=[("cases", 1, "beds")]))
    for level in 50, 3000:
        ahead = net.forecast(rows, 2, do={"cases": level})
        assert ahead.mean["beds"][1] == pytest.approx(0.2 * level, rel=0.15)


def test_the_ends_of_several_sequences_are_placed_in_the_trend():
    steps = np.tile(np.arange(100), 5)
    noise = np.random.default_rng(0).normal(0, 0.3, 500)
    rows = pd.DataFrame({"id": np.arange(5).repeat(100), "x": 0.1 * steps + noise})
    net = pk.learn_dynamic(rows, sequence="id")
    for history in rows, rows[steps >= 90]:
        assert_allclose(net.forecast(history, 5).mean["x"][:, -1], 10.4, atol=0.3)


def test_a_window_without_times_is_placed_in_the_trend_and_the_season():
    truth = 0.05 * STEPS + 3 * np.sin(STEPS * np.pi / 6)
    values = truth + np.random.default_rng(0).normal(0, 0.5, 400)
    net = pk.learn_dynamic({"x": values[:300]})
    assert net.periods[0] == 12
    for first, end in [(0, 300), (250, 300), (317, 355)]:
        assert_allclose(
            net.forecast({"x": values[first:end]}, 9).mean["x"], truth[end : end + 9], atol=0.4
        )


def test_intervals_cover():
    net, rows = pk.learn_dynamic(made.gaussian(1000)), made.gaussian(12_000, 1)
    rows["id"] = rows.index // 8
    ends = net.forecast(rows[rows.index % 8 < 3], 5, sequence="id").quantile([0.05, 0.95])
    for name in "abc":
        later = rows[name].to_numpy().reshape(-1, 8)[:, 3:]
        assert 0.87 < ((ends[name][..., 0] < later) & (later < ends[name][..., 1])).mean() < 0.93


def test_no_lag_crosses_from_one_sequence_into_the_next():
    values = np.random.default_rng(0).normal(size=(300, 3))
    values[1:, 0] = values[:-1, -1]
    rows = {"id": np.arange(300).repeat(3), "x": values.ravel()}
    assert pk.learn_dynamic(rows, lags=1, sequence="id").links == set()
    assert pk.learn_dynamic({"x": rows["x"]}, lags=1).links == {("x", 1, "x")}


def test_a_panel_with_covariates_and_a_start_of_its_own():
    random = np.random.default_rng(0)
    is_treated, values = random.random(200) < 0.5, random.normal(size=(200, 8))
    values[:, 0] += 5
    for t in range(1, 8):
        values[:, t] += 0.5 * values[:, t - 1] - is_treated
    rows = pd.DataFrame(
        {"id": np.arange(200).repeat(8), "treated": is_treated.repeat(8), "x": values.ravel()}
    )
    rows = rows[rows.index % 8 < 3 + rows.id % 6].astype({"treated": object})
    rows.loc[rows.id < 10, "treated"] = None
    net = pk.learn_dynamic(rows, sequence="id", static="treated")
    assert net.links == {("x", 1, "x"), ("treated", 0, "x")}
    assert net.unroll(1).query("x[0]").mean == pytest.approx(5, abs=0.3)
    rows.loc[rows.index[-1], "treated"] = not is_treated[-1]
    with pytest.raises(pk.DataError, match="changes within the sequence 199"):
        pk.learn_dynamic(rows, sequence="id", static="treated")


GRIDS = {
    "1 month": pd.date_range("2001-01-31", periods=60, freq="ME"),
    "3 months": pd.date_range("2001-01-01", periods=60, freq="QS"),
    "12 months": pd.date_range("1901-03-01", periods=60, freq="12MS").strftime("%Y-%m-%d"),
    "7 days": pd.date_range("2001-01-01", periods=60, freq="W"),
    "1 weekday": pd.bdate_range("2001-01-01", periods=60),
    "1 day": pd.date_range("2021-03-01", periods=60, tz="Europe/Paris"),
    "3600 seconds": pd.date_range("2021-10-30", periods=60, freq="h", tz="Europe/Paris"),
    "0.0833": (1990 + np.arange(60) / 12).round(3),
    "1 month, as years": (1990 + np.arange(60) / 12).round(2),
    "1 month, on weekdays": pd.date_range("2001-01-01", periods=60, freq="BME"),
    "5": np.arange(60) * 5,
}


@pytest.mark.parametrize("step", GRIDS)
def test_grids(step, tmp_path):
    rows = made.gaussian(60).assign(when=GRIDS[step])
    net = pk.learn_dynamic(rows[::-1].set_index("when"), time="when")
    assert f"a step of {step.split(',')[0]}" in repr(net)
    assert net.links == pk.learn_dynamic(rows.drop(columns="when")).links
    net.save(tmp_path / "net.json")
    skipped = pk.load(tmp_path / "net.json").log_likelihood(rows.drop(7))
    rows.loc[7, ["a", "b", "c"]] = np.nan
    assert_allclose(skipped, np.delete(net.log_likelihood(rows), 7))


@pytest.mark.parametrize(
    ("times", "text"),
    [
        ([1, 2, 3, 3, 4, 5], "repeated: 3"),
        ([1, 2, 3, 3.5, 5, 6, 7], "from 3 to 3.5"),
        ([1, 2, None, 4, 5, 6], "missing in these rows: 3"),
        ([1, 2, 3, 4, 5, 10**9], "skips 999,999,994 steps"),
        (
            ["2020-01-01", "2020-02-01", "2020-03-01", "2020-04-09", "2020-05-01", "2020-06-01"],
            "2020-04-09",
        ),
        ([1990, 1990.08, 1990.17, 1990.29, 1990.33, 1990.42], "1990.29"),
        ([202010, 202011, 202012, 202101, 202102], "dates as digits"),
        ([20200129, 20200130, 20200131, 20200201, 20200202], "dates as digits"),
        (list("abcdef"), "numbers, dates or times"),
    ],
)
def test_bad_times_are_named(times, text):
    with pytest.raises(pk.DataError, match=text):
        pk.learn_dynamic({"t": times, "x": np.arange(len(times)) / 7}, time="t")


def test_bad_options_and_tables():
    rows = made.gaussian(30)
    for error, text, data, options in [
        (pk.OptionError, "lags", rows, {"lags": 0}),
        (pk.DataError, "full past", rows, {"lags": 29}),
        (pk.DataError, "named in time=", rows, {"time": "t"}),
        (pk.DataError, "Pass time='day'", rows.assign(day=pd.date_range("2020", periods=30)), {}),
        (pk.DataError, "index", rows.set_index(pd.date_range("2020", periods=30))[::-1], {}),
        (pk.DataError, "Rename", rows.rename(columns={"a": "b[t-1]"}), {}),
        (pk.DataError, "weights", pk.Dataset(rows, weights=np.full(30, 2)), {}),
        (pk.OptionError, "name of a column", rows, {"latent": {"a": 2}}),
        (pk.KnowledgeError, "only 2", rows, {"knowledge": pk.Knowledge(required=[("a", 3, "b")])}),
        (pk.KnowledgeError, "'d'", rows, {"knowledge": pk.Knowledge(forbidden=[("d", 1, "b")])}),
    ]:
        with pytest.raises(error, match=text):
            pk.learn_dynamic(data, **options)


@pytest.mark.parametrize("walks", [False, True])
def test_knowledge_by_lag(walks):
    rows = made.gaussian(600).cumsum() if walks else made.gaussian(600)

    def links(**known):
        return pk.learn_dynamic(rows, knowledge=pk.Knowledge(**known)).links

    assert ("c", 2, "a") in links(required=[("c", 2, "a")])
    found = links(forbidden=[("a", 2, "b"), ("b", 0, "c")])
    assert any(link[::2] == ("a", "b") for link in found)
    assert found.isdisjoint({("a", 2, "b"), ("b", 0, "c")})
    assert not any(link[::2] == ("a", "b") for link in links(forbidden=[("a", "b")]))
    assert links(allowed=[("a", 1, "a"), ("b", "c")]) <= {
        ("a", 1, "a"),
        *(("b", k, "c") for k in range(3)),
    }
    assert {parent for parent, _, _ in links(allowed_parents=["a"])} == {"a"}
    assert ("c", 0, "b") in links(tiers=[["c"], ["b"]])


def test_a_hidden_markov_model():
    rows, truth = made.regimes(800)
    net = pk.learn_dynamic(rows, lags=1, latent={"regime": 2})
    assert net.links == {("regime", 1, "regime"), ("regime", 0, "size"), ("regime", 0, "sign")}
    assert_allclose(net.node("regime").probabilities.diagonal(), 0.95, atol=0.03)
    assert_allclose(
        sorted(own.residual_sd for own in net.node("size").components), [1, 1.5], atol=0.15
    )
    found = net.marginals(rows)["regime"].argmax(axis=1)
    assert max((found == truth).mean(), (found != truth).mean()) > 0.97
    # The forward algorithm, by hand.
    belief, total = net.node("regime", step=0).probabilities, 0
    for size, sign in rows[:50].to_numpy():
        means, sds = np.array(
            [[own.coefficients[0, 0], own.residual_sd] for own in net.node("size").components]
        ).T
        belief = belief * np.exp(-(((size - means) / sds) ** 2) / 2) / sds / math.sqrt(2 * math.pi)
        belief *= net.node("sign").probabilities[:, net.states["sign"].index(sign)]
        total += math.log(belief.sum())
        belief = belief / belief.sum() @ net.node("regime").probabilities
    assert net.log_likelihood(rows[:50]).sum() == pytest.approx(total)
    assert_allclose(net.forecast(rows[:50], 1).probabilities["regime"][0], belief)


def test_results_repeat_and_survive_saving(tmp_path):
    rows = made.with_missing(made.mixed(200), 0.03)
    texts = []
    for threads in (1, 2):
        net = pk.learn_dynamic(rows, threads=threads)
        pickle.loads(pickle.dumps(net)).save(tmp_path / "net.json")
        pk.load(tmp_path / "net.json").save(tmp_path / "again.json")
        texts += [(tmp_path / name).read_text() for name in ("net.json", "again.json")]
    assert len(set(texts)) == 1


def test_time_limit_and_ctrl_c():
    rows = made.with_missing(made.gaussian(300), 0.1)
    with pytest.warns(pk.InferenceWarning, match="time_limit"):
        assert pk.learn_dynamic(rows, time_limit=0).stopped == "time_limit"

    def press(_):
        raise KeyboardInterrupt

    with pytest.raises(pk.Interrupted):
        pk.learn_dynamic(rows, progress=press)


def test_the_bootstrap():
    rows = made.gaussian(600)
    by_block = pk.bootstrap_dynamic(rows, replicates=10)
    by_sequence = pk.bootstrap_dynamic(
        rows.assign(id=rows.index // 20), sequence="id", replicates=10
    )
    assert (by_block.by, by_sequence.by) == ("block", "sequence")
    assert by_block.consensus() == by_sequence.consensus() == made.GAUSSIAN_LINKS
    assert by_block.probability("c", 2, "a") < 0.3


def test_an_executor_changes_no_result():
    rows = made.with_missing(made.gaussian(120), 0.02)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        here, there = (
            (
                repr(pk.bootstrap_dynamic(rows, replicates=4, executor=executor)),
                pk.cross_validate_dynamic(rows, folds=2, executor=executor).log_likelihood,
            )
            for executor in (None, pool)
        )
    assert here == there


def test_cross_validation_never_sees_the_future():
    rows = made.gaussian(400)
    result = pk.cross_validate_dynamic(rows, folds=2, target="c")
    assert [fold.rows[[0, -1]].tolist() for fold in result.folds] == [[200, 299], [300, 399]]
    net = pk.learn_dynamic(rows[:200])
    assert result.folds[0].log_likelihood == pytest.approx(net.log_likelihood(rows)[200:300].mean())
    ahead = [net.forecast(rows[t - 2 : t], 1).mean["c"][0] for t in range(200, 300)]
    assert result.folds[0].loss == pytest.approx(((ahead - rows.c[200:300]) ** 2).mean())
