"""Many short sequences, as in a clinical follow-up."""

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk


def visits(patients=400):
    """After the first visit, each score follows only from its own last value."""
    random = np.random.default_rng(0)
    severity = random.normal(size=patients)
    pain = severity + random.normal(size=patients)
    sleep = pain + random.normal(size=patients)
    frames = []
    for visit in range(3):
        columns = {"severity": severity, "pain": pain, "sleep": sleep}
        frames.append(pd.DataFrame({"patient": range(patients), "visit": visit, **columns}))
        pain, sleep = (0.8 * last + random.normal(size=patients) for last in (pain, sleep))
    return pd.concat(frames)


def learn(frame, **options):
    return pk.learn_dynamic(frame, 1, "visit", "patient", **options)


def test_the_first_visit_has_a_network_of_its_own(tmp_path):
    frame = visits()
    learn(frame, static="severity").save(tmp_path / "net.json")
    net = pk.load(tmp_path / "net.json")
    assert net.links == {("pain", 1, "pain"), ("sleep", 1, "sleep")}
    assert "pain at step 0 also <- severity" in repr(net)
    names, drawn = ["severity", "pain", "sleep"], net.sample(3, sequences=5000).to_pandas()
    for visit in (0, 2):
        ours, theirs = drawn[visit::3][names].corr(), frame[frame.visit == visit][names].corr()
        assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), abs=0.1)
    first = net.unroll(2).query("sleep[0]", given={"severity": 1.0})
    assert first.mean == pytest.approx(1, abs=0.2)


def test_the_first_visit_obeys_knowledge_and_leaves_its_directions_open():
    frame = visits().drop(columns="severity")
    with pytest.raises(pk.Unidentified):
        learn(frame).unroll(2).effect("pain[0]", "sleep[0]")
    apart = pk.Knowledge(forbidden=[("pain", "sleep"), ("sleep", "pain")])
    for options in ({"knowledge": apart}, {"max_parents": 0}):
        net = learn(frame, **options)
        assert not any(net.node(name, step=0).parents for name in ("pain", "sleep"))


def test_a_column_that_never_changes_within_a_sequence_is_static():
    frame = visits(60)
    frame.loc[frame.visit == 1, "severity"] = np.nan
    with pytest.warns(pk.DataWarning, match="Taken as static.*'severity'"):
        assert learn(frame).static == ("severity",)
    frame.iloc[-1, 2] += 1
    assert learn(frame).static == ()


def test_a_skewed_marker_that_drifts_is_never_drawn_negative():
    random = np.random.default_rng(0)
    marker = np.exp(random.normal(size=(150, 1)) + random.normal(0, 0.1, (150, 8)).cumsum(axis=1))
    patient, visit = np.indices(marker.shape).reshape(2, -1)
    net = learn({"patient": patient, "visit": visit, "marker": marker.ravel()})
    drawn = net.sample(8, sequences=2000).values("marker").reshape(-1, 8)
    assert drawn.min() >= 0
    assert np.median(drawn[:, 0]) == pytest.approx(np.median(marker[:, 0]), rel=0.2)


def panel(**series):
    patient, visit = np.indices(next(iter(series.values())).shape).reshape(2, -1)
    columns = {name: values.ravel() for name, values in series.items()}
    return pd.DataFrame({"patient": patient, "visit": visit, **columns})


def covered(values, **others):
    """Whether the 90% interval for the last visit, made two visits before, has each patient.

    The intervals and the network follow.
    """
    frame = panel(x=values, **others)
    past = frame[frame.visit < values.shape[1] - 2]
    net = learn(past, static=list(others))
    low, high = net.forecast(past, 2, samples=400).quantile([0.05, 0.95])["x"][:, 1].T
    return (low <= values[:, -1]) & (values[:, -1] <= high), (low, high), net


@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
@pytest.mark.parametrize("kind", ["skewed", "growing", "whole", "treated"])
def test_intervals_cover_at_every_level_when_noise_is_in_proportion(kind, tmp_path):
    random = np.random.default_rng(0)
    start = random.normal(5, 0.1 if kind == "growing" else 1.2, (300, 1))
    arm = np.indices((300, 9))[0] % 2 * (kind == "treated")
    values = np.exp(start + random.normal(0.2 + 0.1 * arm, 0.08).cumsum(axis=1))
    others = {"arm": np.array(["control", "drug"])[arm]} if arm.any() else {}
    is_covered, (low, high), net = covered(values.round() if kind == "whole" else values, **others)
    for half in np.split(is_covered[values[:, -3].argsort()], 2):
        assert half.mean() == pytest.approx(0.9, abs=0.07)
    assert np.log(high / low) == pytest.approx(2 * 1.645 * 0.08 * 2**0.5, rel=0.35)
    net.save(tmp_path / "net.json")
    assert pk.load(tmp_path / "net.json").sample(12, sequences=200).values("x").min() >= 0


def test_intervals_allow_for_noise_that_grows_with_time():
    noise = np.random.default_rng(0).normal(size=(400, 12))
    sds = np.where(np.arange(12) < 6, 1, 3)
    assert covered((noise * sds).cumsum(axis=1))[0].mean() > 0.83


def test_a_positive_panel_with_even_noise_keeps_its_least_squares_fit():
    values = 100 + np.random.default_rng(0).normal(size=(100, 12)).cumsum(axis=1)
    node = learn(panel(x=values)).node("x")
    assert node.kind == "normal"
    assert node.residual_sd == pytest.approx(np.diff(values).std(), rel=0.01)


@pytest.mark.parametrize("share", [0.02, 0.4])
def test_a_drifting_amount_keeps_its_zeros(share):
    random = np.random.default_rng(0)
    levels = random.normal(size=(150, 1)) + random.normal(0, 0.2, (150, 8)).cumsum(axis=1)
    amounts = (levels - np.quantile(levels, share)).clip(0) ** 2
    drawn = learn(panel(x=amounts)).sample(8, sequences=2000).values("x")
    assert drawn.min() == 0
    assert (drawn == 0).mean() == pytest.approx(share, rel=0.2, abs=0.015)


def test_a_trend_goes_on_after_a_shared_shock():
    random = np.random.default_rng(0)
    means = 0.4 * np.arange(10) + np.where(np.arange(10) == 6, 3, 0)
    values = means + random.exponential(3, (300, 10)) - 3
    past = panel(x=values).query("visit < 8")
    net = learn(past, max_parents=0)
    assert np.diff(net.forecast(past, 2).mean["x"].mean(axis=0)) == pytest.approx(0.55, abs=0.15)


def test_shocks_that_the_sequences_share_seldom_pass_for_a_trend():
    found = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        values = random.normal(size=(200, 10)) + random.normal(size=10)
        found += "(trend)" in learn(panel(x=values), max_parents=0).node("x").parents
    assert found <= 3  # Akaike's criterion admits about two
