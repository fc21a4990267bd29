"""Semiparametric nodes with weights, interventions, groups, updates and missing values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pgmkit as pk
from distributions.made_pairs import PAIR, mean_and_sd, pair


def test_copies_of_rows_count_as_weights():
    frame = pair("spread", 2300)
    repeated, weighted = pd.concat([frame[:300]] * 3), pk.Dataset(frame[:300], weights=[3] * 300)
    found, expected = (
        pk.fit(PAIR, rows).log_likelihood(frame[300:]).mean() for rows in (repeated, weighted)
    )
    assert found == pytest.approx(expected, abs=0.05)


def test_weights_and_interventions_count():
    frame = pair("skewed", 3000)
    is_set = np.arange(3000) < 1000
    spoilt = frame.assign(y=frame.y.mask(is_set, 50.0))
    clean = pk.fit(PAIR, frame[1000:]).node("y")
    for design in ({"interventions": {"y": is_set}}, {"weights": 1.0 - is_set}):
        assert repr(pk.fit(PAIR, pk.Dataset(spoilt, **design)).node("y")) == repr(clean)
    weights = np.where(frame.y > 1, 3, 1)
    tilted, share = (
        pk.fit(PAIR, pk.Dataset(frame, weights=weights)),
        np.average(frame.y > 1, weights=weights),
    )
    assert (tilted.sample(20_000).values("y") > 1).mean() == pytest.approx(share, abs=0.035)


@pytest.mark.parametrize("kind", ["zeros", "heaps", "counts"])
def test_merged_rows_give_about_the_same_node(kind):
    y, new, alone = pair(kind, 5000)[["y"]], pair(kind, 5000, seed=1), pk.DAG(["y"])
    merged = pk.Dataset(y.value_counts().reset_index(), weights="count")
    first, second = (pk.fit(alone, rows).log_likelihood(new).mean() for rows in (y, merged))
    assert second == pytest.approx(first, abs=0.02)


def grouped(seed, groups=range(20)):
    offsets, random = np.random.default_rng(0).normal(size=30), np.random.default_rng(seed)
    group, x = random.choice(groups, 2000), random.normal(size=2000)
    y = random.lognormal(x / 2 + offsets[group], 0.4)
    return pk.Dataset({"x": x, "y": y, "clinic": group}, groups="clinic")


def test_declared_groups_count_by_default():
    net, new = pk.fit(PAIR, grouped(1)), grouped(2)
    assert "random intercepts" in repr(net.node("y"))
    assert net.node("x").group_sd is None
    unlabelled = net.log_likelihood(new.to_pandas()[["x", "y"]]).mean()
    ignoring = pk.fit(PAIR, grouped(1).to_pandas()[["x", "y"]]).log_likelihood(new).mean()
    assert net.log_likelihood(new).mean() > ignoring + 0.5
    assert unlabelled == pytest.approx(ignoring, abs=0.1)


def test_rows_whose_parents_differ_by_rounding_keep_their_own_groups():
    net = pk.fit(PAIR, grouped(1))
    found, expected = (
        net.log_likelihood(pk.Dataset({"x": x, "y": [1.5, 1.5], "clinic": [0, 1]}, groups="clinic"))
        for x in ([0.1 + 0.2, 0.3], [0.3, 0.3])
    )
    assert expected[0] != pytest.approx(expected[1])
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"random_intercept": True}])
def test_an_update_brings_new_groups(options):
    later, new = grouped(2, range(15, 30)), grouped(3, range(30))
    with pytest.warns(pk.InferenceWarning, match="approximate"):
        net = pk.fit(PAIR, grouped(1), **options).update(later)
    assert net.group_labels == tuple(range(30))
    whole = pk.fit(PAIR, grouped(4, range(30)), **options)
    assert net.log_likelihood(new).mean() == pytest.approx(
        whole.log_likelihood(new).mean(), abs=0.1
    )
    with pytest.raises(pk.DataError, match="need their groups"):
        net.update({"x": [0.1], "y": [1.5]})


def test_an_update_is_close_to_a_fit_to_all_rows():
    old, new = pair("zeros"), pair("zeros", seed=1).eval("y = 3 * y")
    with pytest.warns(pk.InferenceWarning, match="'y' is approximate"):
        net = pk.fit(PAIR, old).update(new)
    assert net.node("y").sample_size == pytest.approx(4000)
    drawn = net.sample(20_000).values("y")
    assert stats.ks_2samp(drawn, [*old.y, *new.y], method="asymp").statistic < 0.025


def interacting(rows, seed, labels=("b", "c", "d"), ratings=(1, 2, 4, 5)):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    label, rating = random.choice(labels, rows), random.choice(ratings, rows)
    y = np.sign(x * z) + np.where(label == "c", x, -x) * rating + random.normal(0, 0.1, rows)
    return pd.DataFrame({"x": x, "z": z, "label": label, "rating": rating, "y": y})


@pytest.mark.filterwarnings("ignore:.*approximate")
@pytest.mark.parametrize("states", [{}, {"labels": ("a", "b"), "ratings": (3, 4)}])
def test_a_few_rows_do_not_spoil_a_node_with_trees(states, tmp_path):
    old, test = interacting(600, 0), interacting(500, 1)
    net = pk.fit(pk.DAG(list(old), [(name, "y") for name in old if name != "y"]), old)
    new = pd.concat([interacting(20, 2), interacting(2, 4, **states)])
    with pytest.warns(pk.InferenceWarning, match="leaves 'y' unchanged"):
        net.update(new).save(tmp_path / "updated.json")
    updated = pk.load(tmp_path / "updated.json")
    assert len(updated.states["label"] + updated.states["rating"]) == 7 + len(states)
    assert updated.quantiles(test, "y", [0.1, 0.9]) == pytest.approx(
        net.quantiles(test, "y", [0.1, 0.9])
    )


@pytest.mark.filterwarnings("ignore:.*approximate")
def test_a_node_with_trees_follows_rows_that_differ():
    old = interacting(600, 0)
    new, test = (interacting(200, seed).eval("y = y + 5") for seed in (1, 2))
    net = pk.fit(pk.DAG(list(old), [(name, "y") for name in old if name != "y"]), old)
    assert net.update(new).log_likelihood(test).mean() > net.log_likelihood(test).mean() + 1


def test_values_missing_at_random_leave_no_bias():
    frame = pair("skewed", 4000)
    is_hidden = np.random.default_rng(1).random(4000) < np.where(frame.y > 1, 0.6, 0.05)
    net = pk.fit(PAIR, frame.assign(x=frame.x.mask(is_hidden)))
    assert (net.node("y").kind, net.em.converged) == ("semiparametric", True)
    assert mean_and_sd(net.node("x")) == pytest.approx((frame.x.mean(), frame.x.std()), abs=0.04)
    assert frame.x[~is_hidden].mean() < -0.2


@pytest.mark.parametrize("items", [2, 4])
def test_means_of_a_few_ratings_are_drawn_in_halves_or_quarters(items):
    means = np.random.default_rng(0).binomial(6, 0.7, (200, items)).mean(axis=1)
    drawn = pk.learn({"scale": means}).sample(5000).values("scale")
    assert not (drawn * items % 1).any()
