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
