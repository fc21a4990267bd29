"""Semiparametric nodes: against quadrature, their own samples, known truths and statsmodels."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import pgmkit as pk
from distributions.made_pairs import COLUMNS, PAIR, SAMPLED, conditional, pair
from pgmkit._core.score import supported_kernels


@pytest.mark.parametrize("kind", COLUMNS)
def test_it_sums_to_one_and_its_samples_follow_it(kind):
    frame = pair(kind)
    net = pk.fit(PAIR, frame)
    assert net.node("y").kind == "semiparametric"
    step = {"counts": 1, "heaps": 1, "cents": 0.01}.get(kind)
    for x in (-1.5, 0.3):
        if step:
            grid = np.arange(20_000) * step
            masses = conditional(net, x, grid) * step
        else:
            low, high = frame.y.min(), frame.y.max()
            edges = np.linspace(0 if low >= 0 else 4 * low, 1 if high < 1 else 4 * high, 400_001)
            grid = (edges[1:] + edges[:-1]) / 2
            masses = conditional(net, x, grid) * np.diff(edges)
            masses[0] += conditional(net, x, np.zeros(1))[0] * (kind == "zeros")
        assert masses.sum() == pytest.approx(1, abs=2e-3)
        drawn = np.sort(net.sample(20_000, given={"x": x}, **SAMPLED).values("y"))
        shares = np.searchsorted(drawn, grid + 1e-9) / len(drawn)
        assert np.abs(shares - masses.cumsum()).max() < 0.015


@pytest.mark.parametrize("kind", COLUMNS)
def test_samples_are_like_new_rows(kind):
    drawn, new = pk.fit(PAIR, pair(kind, 6000)).sample(8000).to_pandas(), pair(kind, 8000, seed=1)
    for side in (-1, 1):
        ours, theirs = (rows.y[side * rows.x > 0.5] for rows in (drawn, new))
        assert stats.ks_2samp(ours, theirs, method="asymp").statistic < 0.08
    assert (drawn.y.min() >= 0) == (new.y.min() >= 0)
    assert (drawn.y.max() <= 1) == (new.y.max() <= 1)
    for digits in (-1, 0, 2):
        ours, theirs = ((rows.y == rows.y.round(digits)).mean() for rows in (drawn, new))
        assert ours == pytest.approx(theirs, abs=0.06)


def test_values_outside_the_support_are_answered():
    net = pk.fit(PAIR, pair("counts"))
    inside, fraction, negative, far = net.log_likelihood({"x": [0.0] * 4, "y": [3, 3.2, -5, 1e5]})
    assert fraction == inside
    assert -np.inf < negative < inside - 20
    assert -np.inf < far < inside - 20


@pytest.mark.parametrize("kind", COLUMNS)
def test_quantiles_are_those_of_its_samples_far_into_the_tails(kind):
    net, levels = pk.fit(PAIR, pair(kind, 500)), np.array([2e-4, 0.002, 0.3, 0.5, 0.99, 0.9997])
    drawn = net.sample(200_000, given={"x": 1.0}, **SAMPLED).values("y")
    [found] = net.quantiles({"x": [1.0]}, "y", levels)
    slack = 5 * np.sqrt(levels * (1 - levels) / len(drawn))
    assert ((drawn[:, None] < found).mean(axis=0) < levels + slack).all()
    assert ((drawn[:, None] <= found).mean(axis=0) > levels - slack).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_last_knot_of_a_long_tail_is_not_thrown_out(seed):
    random = np.random.default_rng(seed)
    x = (35 + random.lognormal(2, 1, 3000)).round()
    wiggle = np.where(x % 5 == 0, 0.5, 0)
    y = random.lognormal(4 + 0.3 * np.log(x) + wiggle, 0.5).round()
    net = pk.fit(PAIR, {"x": x, "y": y})
    assert net.predict({"x": np.sort(x)[-5:]}, "y").max() < y.max()


@pytest.mark.parametrize("seed", range(4))
def test_a_rounded_line_is_followed_to_its_ends(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, 5000)
    net = pk.fit(PAIR, {"x": x, "y": (100 + 20 * x + 2 * random.normal(size=5000)).round()})
    grid = np.linspace(x.min(), x.max(), 200)
    assert np.abs(net.predict({"x": grid}, "y") - 100 - 20 * grid).max() < 4


@pytest.mark.parametrize("seed", range(4))
def test_a_skewed_parent_keeps_its_effect(seed):
    random = np.random.default_rng(seed)
    y = random.normal(size=1000)
    frame = pd.DataFrame({"x": np.exp(y + 2 * random.normal(size=1000)), "y": y})
    rows = (frame, pk.fit(PAIR, frame).sample(4000).to_pandas())
    theirs, ours = (own.corr("spearman").x.y for own in rows)
    assert ours == pytest.approx(theirs, abs=0.06)


@pytest.mark.parametrize("strays", [[5000], [500], [-999] * 5])
@pytest.mark.parametrize("arc", ["xy", "yx"])
def test_stray_values_leave_other_rows_alone(strays, arc):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    table = {"x": x, "y": np.r_[strays, (50 + 5 * x + noise)[len(strays) :]]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pk.DataWarning)  # which names -999
        net = pk.fit(pk.DAG(["x", "y"], [tuple(arc)]), table)
    assert net.predict({"x": [0, 2, 3]}, "y") == pytest.approx([50, 60, 65], abs=1.5)
    assert net.log_likelihood({name: column[:1] for name, column in table.items()}) > -100


def test_rounding_is_seen_in_single_precision():
    drawn = pk.fit(PAIR, pair("cents").astype("float32")).sample(500).values("y")
    assert np.array_equal(drawn, drawn.round(2))


def test_imputing_keeps_an_observed_number_that_is_no_state():
    random = np.random.default_rng(0)
    x = 5 * random.integers(0, 8, 800)
    net = pk.learn({"x": x, "y": x + random.normal(size=800)})
    rows = pd.DataFrame({"x": [37, 12, 10, np.nan, -99], "y": [np.nan, 1, np.nan, 20, 5]})
    for filled in (net.impute(rows, unseen="missing"), *net.imputations(rows, 1, unseen="missing")):
        assert filled.to_pandas().x.tolist() == [37, 12, 10, 20, 5]


def test_a_banding_of_a_number_is_kept_when_it_is_the_parent():
    y = np.random.default_rng(0).uniform(0, 1000, 3000).round()
    net = pk.fit(PAIR, {"x": np.where(y < 437, "low", "high"), "y": y})
    drawn = net.sample(20_000).to_pandas()
    assert ((drawn.y < 437) != (drawn.x == "low")).mean() < 0.01


def test_a_gross_error_does_not_drag_its_row():
    random = np.random.default_rng(0)
    x, z = random.lognormal(0, [[0.5], [0.05]], (2, 2000))
    table = {"x": x, "z": z, "y": x * z * random.lognormal(0, 0.005, 2000)}
    net = pk.fit(pk.DAG(table, [("x", "y"), ("z", "y")]), table)
    right, wrong = net.predict({"x": [1.0, 1.0], "y": [1.05, 3.0]}, "z")
    assert (right, wrong) == pytest.approx((1.05, 1), abs=0.015)


def test_curves_and_interactions_are_followed():
    random = np.random.default_rng(0)
    x, is_male = random.normal(size=5000), random.random(5000) < 0.5
    noise = random.normal(0, 0.5, (2, 5000))
    table = {"x": x, "male": is_male, "bowl": x**2 + noise[0]}
    table["cross"] = np.where(is_male, 2, -2) * x + noise[1]
    net = pk.fit(pk.DAG(table, [("x", "bowl"), ("x", "cross"), ("male", "cross")]), table)
    rows = {"x": [-1.5, 0, 1, 1], "male": [True, True, True, False]}
    assert net.predict(rows, "bowl", **SAMPLED) == pytest.approx([2.25, 0, 1, 1], abs=0.15)
    assert net.predict(rows, "cross", **SAMPLED) == pytest.approx([-3, 0, 2, -2], abs=0.2)
    assert "curved in x" in repr(net.node("bowl"))
    assert "cross (continuous; transformation model with" in repr(net)


def test_a_label_with_hundreds_of_states_is_shrunk():
    random = np.random.default_rng(0)
    effects, labels = random.normal(size=300), random.integers(300, size=(2, 1500))
    x, y = random.normal(size=(2, 1500)), random.logistic(size=(2, 1500))
    train, test = (
        {"label": [f"l{k}" for k in own], "x": x[i], "y": effects[own] + x[i] > y[i]}
        for i, own in enumerate(labels)
    )
    states = {"label": [f"l{k}" for k in range(300)]}
    shrunk, without = (
        pk.fit(pk.DAG(train, arcs), pk.Dataset(train, states=states)).log_likelihood(test).mean()
        for arcs in ([("label", "y"), ("x", "y")], [("x", "y")])
    )
    assert shrunk > without + 0.01


def test_linear_gaussian_rows_keep_normal_nodes():
    truth = pk.examples.random_gaussian_network(150, seed=2)
    for rows in (60, 2000):
        net = pk.fit(truth.dag, truth.sample(rows))
        assert {net.node(name).kind for name in truth.dag.nodes} == {"normal"}


def test_rows_from_tables_keep_tables_when_stored_as_numbers():
    truth = pk.examples.random_network(40, seed=3, states=(3, 5))
    rows = truth.sample(3000)
    data = pk.Dataset({name: rows.codes(name).astype(int) for name in rows.names})
    assert "ordinal" in data.types.values()
    net = pk.fit(truth.dag, data)
    assert {net.node(name).kind for name in rows.names} == {"table"}


def ratings(rows, parents=4):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(1, 7, (rows, parents)), columns=[*"abcdef"[:parents]])
    latent = 0.5 * (frame.sum(axis=1) - 3.5 * parents) + random.logistic(size=rows)
    frame["y"] = np.digitize(latent, [-2, -0.5, 1, 3])
    return frame, pk.DAG(frame.columns, [(name, "y") for name in frame.columns[:-1]])


def test_an_ordinal_node_is_proportional_odds_and_answers_exactly():
    frame, dag = ratings(2000)
    net = pk.fit(dag, frame)
    assert "proportional odds" in repr(net)
    peer = OrderedModel(frame.y, frame.drop(columns="y"), distr="logit").fit(disp=0, method="bfgs")
    row = {"a": 6, "b": 2, "c": 3, "d": 5}
    answer = net.query("y", given=row)
    assert answer.exact
    assert answer.values == pytest.approx(peer.predict(np.array([[6, 2, 3, 5]]))[0], abs=0.02)
    assert net.table("y")[5, 1, 2, 4] == pytest.approx(answer.values)
    indicators = pd.get_dummies(frame.drop(columns="y").astype(str), drop_first=True, dtype=float)
    peer = OrderedModel(frame.y, indicators, distr="logit").fit(disp=0, method="bfgs", maxiter=300)
    table = net.coefficients("y").to_pandas()
    assert table.estimate.to_numpy() == pytest.approx(peer.params[:20], abs=2e-3)
    assert table.standard_error.to_numpy() == pytest.approx(peer.bse[:20], rel=0.08)


def test_units_only_rescale_the_density():
    frame = pair("skewed")
    scaled = frame.assign(y=frame.y * 1e5)
    first, second = (pk.fit(PAIR, rows).log_likelihood(rows) for rows in (frame, scaled))
    assert second == pytest.approx(first - np.log(1e5), abs=1e-3)


def test_threads_and_instruction_sets_change_nothing(monkeypatch):
    frame = pair("two peaks", 800).assign(z=lambda rows: np.digitize(rows.x * rows.y, [-1, 1]))
    data = pk.Dataset(frame, types={"z": "categorical"})
    dag, found = pk.DAG(data.names, [("x", "y"), ("x", "z"), ("y", "z")]), set()
    for threads, kernels in enumerate(supported_kernels(), 1):
        monkeypatch.setenv("PGMKIT_KERNELS", kernels)
        net = pk.fit(dag, data, threads=threads)
        assert "boosted trees" in repr(net.node("z"))
        found.add(net.log_likelihood(data).tobytes())
    assert len(found) == 1


def test_saving_keeps_everything_and_damage_is_named(tmp_path):
    frame, path = pair("two peaks", 600), tmp_path / "net.json"
    net = pk.fit(PAIR, frame)
    net.save(path)
    for copy in (pk.load(path), pickle.loads(pickle.dumps(net))):
        assert np.array_equal(copy.log_likelihood(frame), net.log_likelihood(frame))
        assert repr(copy.node("y")) == repr(net.node("y"))
    damages = [
        lambda own: own["tilt"]["leaves"].pop(),
        lambda own: own["tilt"]["splits"][0].__setitem__(0, 9),
        lambda own: own["transformation"]["thresholds"].reverse(),
        lambda own: own["effects"][0]["values"].pop(),
        lambda own: own.pop("intercepts"),
        lambda own: own.update(class_edges="many"),
        lambda own: own.update(group_offsets=[1.0]),
    ]
    for damage in damages:
        document = json.loads(path.read_text())
        damage(document["nodes"][1]["parameters"])
        (tmp_path / "bad.json").write_text(json.dumps(document))
        with pytest.raises(pk.FormatError, match="parameters"):
            pk.load(tmp_path / "bad.json")


NUMBERS = st.one_of(
    st.integers(-3, 3).map(float),
    st.integers(0, 400).map(lambda cents: cents / 100),
    st.floats(-1e12, 1e12, allow_subnormal=False),
)


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@settings(max_examples=150)
@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.integers(1, 30)), min_size=2, max_size=25))
@example([(1, 0, 1), (1, 0, 1), (2.3e-308, 0, 5)])
@example([(0, 0, 1), (0, 2.3e-308, 5), (1, 0, 1)])
def test_any_numbers_give_a_usable_network(rows):
    x, y, copies = np.array(rows).T
    table = {"x": x.repeat(copies.astype(int)), "y": y.repeat(copies.astype(int))}
    data = pk.Dataset(table, types="continuous")
    net = pk.fit(PAIR, data)
    assert np.isfinite(net.log_likelihood(data)).all()
    drawn = net.sample(200)
    assert np.isfinite(net.log_likelihood(drawn)).all()
    if net.node("y").kind == "semiparametric" and y.min() >= 0:
        assert drawn.values("y").min() >= 0
