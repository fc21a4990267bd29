"""Copula Markov networks against a known copula, enumeration and quadrature."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.integrate import trapezoid
from scipy.stats import multivariate_normal

import pgmkit as pk
from pgmkit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")

CHAIN = np.eye(4) - np.diag([0.4, -0.3, 0.35], 1) - np.diag([0.4, -0.3, 0.35], -1)
COVARIANCE = np.linalg.inv(CHAIN)
EDGES = [("a", "b"), ("b", "c"), ("c", "d")]


def latent(count, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(4), COVARIANCE, count).T


def rating(values):
    return np.digitize(values, [-1, 0, 0.6, 1.4]) + 1


def ratings(count):
    return pd.DataFrame(dict(zip("abcd", rating(latent(count)), strict=True)))


def mixed(count):
    """A chain of columns of four kinds, and a label that shifts the first."""
    a, b, c, d = latent(count)
    kind = np.random.default_rng(1).integers(3, size=count)
    columns = {"a": np.exp(a + np.array([0, 1, -1])[kind]), "b": rating(b), "c": c.clip(0)}
    return pd.DataFrame(columns | {"d": d > 0.3, "kind": np.array(list("xyz"))[kind]})


@pytest.fixture(scope="module")
def net():
    return pk.learn_markov(mixed(2000))


def test_skewed_numbers_give_their_copula():
    names = list("abcd")
    net = pk.learn_markov(dict(zip(names, np.exp(latent(4000)), strict=True)))
    assert list(net.graph.edges) == EDGES
    assert [net.partial_correlations[e] for e in EDGES] == pytest.approx(
        [0.4, -0.3, 0.35], abs=0.04
    )
    new = latent(2000, 1)
    truth = multivariate_normal(cov=COVARIANCE).logpdf(new.T) - new.sum(axis=0)
    logs = net.log_likelihood(dict(zip(names, np.exp(new), strict=True)))
    assert 0 < (truth - logs).mean() < 0.06
    near, far = (net.query("a", {"b": 2.0, "c": c, "d": 1.0}).quantile(0.5) for c in (0.3, 3.0))
    assert near == pytest.approx(far, rel=0.01)
    assert near == pytest.approx(2**0.4, rel=0.05)


def test_ratings_sum_to_one_and_conditionals_follow():
    rows = ratings(1500)
    net = pk.learn_markov(rows)
    assert list(net.graph.edges) == EDGES
    assert np.sign([net.partial_correlations[edge] for edge in EDGES]).tolist() == [1, -1, 1]
    grid = pd.DataFrame(itertools.product(range(1, 6), repeat=4), columns=list("abcd"))
    joint = np.exp(net.log_likelihood(grid)).reshape([5] * 4)
    assert joint.sum() == pytest.approx(1)
    expected = joint[:, :, 3].sum(axis=(1, 2))
    assert net.query("a", {"c": 4}).values == pytest.approx(expected / expected.sum())
    pseudo = sum(np.log(joint / joint.sum(axis=axis, keepdims=True)) for axis in range(4))
    assert net.pseudo_log_likelihood(grid) == pytest.approx(pseudo.ravel())
    for name in "abcd":
        shares = rows[name].value_counts(normalize=True).sort_index().to_numpy()
        assert net.query(name).values == pytest.approx(shares, abs=0.01)


def test_mixed_columns_keep_their_graph_and_their_scales(net):
    assert set(net.graph.edges) - {("b", "kind")} == {*EDGES, ("a", "kind")}
    rows, drawn = mixed(2000), net.sample(20_000).to_pandas()
    assert drawn["a"].min() > 0
    assert (drawn["c"] == 0).mean() == pytest.approx((rows["c"] == 0).mean(), abs=0.02)
    medians = [own.groupby("kind", observed=True)["a"].median().to_numpy() for own in (rows, drawn)]
    assert medians[1] == pytest.approx(medians[0], rel=0.15)
    assert not net.impute(rows[:20].assign(a=np.nan, kind=None)).to_pandas().isna().any().any()
    with pytest.raises(pk.OptionError, match="causal"):
        net.query("a", do={"b": 1})


def test_a_numbers_answer_is_the_integral_of_its_density(net):
    given, points = {"b": 4, "c": 0.0, "d": True, "kind": "y"}, np.geomspace(1e-4, 1e4, 20_000)
    density = np.exp(net.log_likelihood(pd.DataFrame({"a": points} | given)))
    total = trapezoid(density, points)
    assert net.log_evidence(given) == pytest.approx(np.log(total), abs=0.005)
    below = trapezoid(density * (points < 3), points) / total
    assert net.query("a", given).probability(high=3) == pytest.approx(below, abs=0.005)


def test_one_wrong_cell_has_a_bounded_cost():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    net = pk.learn_markov({"x": x, "y": x + noise / 100}, "copula")
    assert net.log_likelihood({"x": [-2.0], "y": [2.0]})[0] > -20


@pytest.mark.parametrize("shape", [np.exp, rating, lambda b: np.array(list("yxz"))[rating(b) // 2]])
def test_values_missing_at_random_leave_the_margin_right(shape):
    a, b, c, _ = latent(3000)
    whole = pd.Series(shape(b))
    is_lost = np.random.default_rng(1).random(3000) < np.where(a > 0, 0.85, 0.05)
    net = pk.learn_markov(pd.DataFrame({"a": a, "b": whole.mask(is_lost), "c": c}))

    def share(values):
        return (np.array(values.tolist()) >= np.sort(whole)[-600]).mean()

    assert share(whole) - share(whole[~is_lost]) > 0.05
    assert share(net.sample(20_000).to_pandas()["b"]) == pytest.approx(share(whole), abs=0.025)


def test_a_number_that_is_lost_past_a_cut_in_another_keeps_its_margin():
    errors, levels = [], [0.5, 0.75, 0.9]
    for x, noise in np.random.default_rng(0).normal(size=(4, 2, 3000)):
        y = 0.8 * x + 0.6 * noise
        net = pk.learn_markov({"x": x, "y": np.where(x > 0.3, np.nan, y)}, "copula")
        errors.append(np.quantile(net.sample(9000).values("y"), levels) - np.quantile(y, levels))
    assert np.mean(errors, axis=0) == pytest.approx(0, abs=0.08)


def test_categorical_values_missing_at_random_leave_the_margin_right():
    rows = pk.examples.asia().sample(4000).to_pandas()[["smoke", "bronc", "dysp"]]
    share = (rows["bronc"] == "yes").mean()
    rows.loc[(rows["dysp"] == "yes") & (rows.index % 4 > 0), "bronc"] = None
    net = pk.learn_markov(rows[:3500], validation=rows[3500:])
    assert isinstance(net, pk.MarkovNetwork)
    assert net.query("bronc")["yes"] == pytest.approx(share, abs=0.025)


def test_noise_of_every_type_has_no_edges():
    random, count, columns = np.random.default_rng(0), 600, {}
    for copy in range(4):
        columns[f"number {copy}"] = random.lognormal(0, 2, count)
        columns[f"rating {copy}"] = random.integers(1, 7, count)
        columns[f"rare {copy}"] = random.random(count) < 0.02
        columns[f"label {copy}"] = random.choice(list("abcd"), count, p=[0.6, 0.3, 0.09, 0.01])
    assert not pk.learn_markov(columns).graph.edges


def test_codes_without_an_order_still_get_features():
    codes = ratings(1500).replace({1: 3, 2: 5, 3: 1, 5: 2})
    assert isinstance(pk.learn_markov(codes, l1=50), pk.MarkovNetwork)
    as_labels = pk.learn_markov(ratings(300), objective="pseudo_likelihood", l1=50)
    assert isinstance(as_labels, pk.MarkovNetwork)


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize("count", [1, 3, 60])
def test_degenerate_columns_leave_everything_finite(count):
    rows = mixed(count).assign(flat=2.5, same="one", copy=lambda own: own["a"])
    rows["name"], rows["lone"] = [f"n{i}" for i in range(count)], [1.5] + [np.nan] * (count - 1)
    net = pk.learn_markov(rows)
    assert np.isfinite(net.log_likelihood(rows)).all()
    assert (net.sample(50).values("flat") == 2.5).all()
    with pytest.raises(pk.DataError, match=r"only missing values: 'lone'"):
        pk.learn_markov(pk.Dataset(rows.assign(lone=np.nan), types={"lone": "continuous"}))


def test_knowledge_and_limits_are_obeyed():
    rows = mixed(500)
    rows.loc[::5, "a"] = np.nan
    known = pk.Knowledge(required=[("d", "kind")], forbidden=[("b", "a")])
    edges = pk.learn_markov(rows, knowledge=known, validation=mixed(100)).graph.edges
    assert ("d", "kind") in edges
    assert ("a", "b") not in edges
    late = pk.learn_markov(rows, knowledge=known, time_limit=0)
    assert (late.learning.stopped, late.graph.edges) == ("time_limit", (("d", "kind"),))
    with pytest.raises(pk.TooLarge, match="graphical lasso"):
        pk.learn_markov(rows, memory_limit=2e6)


def test_files_and_pictures_keep_the_signs(net, tmp_path):
    net.save(path := tmp_path / "net.json")
    rows = mixed(50)
    for copy in (pk.load(path), pickle.loads(pickle.dumps(net))):
        assert (repr(copy), copy.partial_correlations) == (repr(net), net.partial_correlations)
        assert copy.log_likelihood(rows).tolist() == net.log_likelihood(rows).tolist()
    net.draw(picture := tmp_path / "net.svg")
    assert all(word in picture.read_text() for word in ("positive", "negative", "no sign"))


@pytest.mark.parametrize(
    ("key", "value"),
    [("effects", [[1.0]] * 9), ("error_share", 2), ("parents", ["nobody"]), ("margin", {})],
)
def test_a_damaged_file_is_refused(net, tmp_path, key, value):
    net.save(path := tmp_path / "net.json")
    document = json.loads(path.read_text())
    document["nodes"][0][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(pk.FormatError, match=key):
        pk.load(path)


def test_the_command_line_learns_and_shows_one(tmp_path):
    mixed(800).to_csv(data := tmp_path / "rows.csv", index=False)
    model, run = str(tmp_path / "net.json"), CliRunner().invoke
    learned = run(main, ["learn", str(data), "--model", "markov", "-o", model, "--json"])
    told = json.loads(learned.stdout)
    partials = dict(zip(map(tuple, told["edges"]), told["partial_correlations"], strict=True))
    assert partials == pk.load(model).partial_correlations
    for words in (["show", model, "b"], ["query", model, "a", "--given", "kind=x"]):
        assert run(main, words).exit_code == 0
    assert run(main, ["show", model, "--html", str(tmp_path / "page.html")]).exit_code == 0


def test_whole_numbers_that_are_mostly_codes_keep_their_own_means():
    """The codes' frequencies and one other column follow their order, but age does not."""
    random = np.random.default_rng(0)
    job = random.choice(5, 1500, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    age = np.array([40, 70, 25, 60, 35])[job] + random.normal(0, 8, 1500)
    table = {"job": job, "age": age, "pay": random.normal(-0.3 * job)}
    net = pk.learn_markov(table, "copula")
    assert net.query("age", given={"job": 1}).mean == pytest.approx(70, abs=4)
