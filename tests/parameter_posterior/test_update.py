"""Adding rows to a network."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from models.bayesian.mixed_models import DAG, SPLIT_DAG, fitted, mixed_data, mixed_frame
from models.bayesian.random_models import assert_same, networks

PRIORS = [None, pk.priors.BDeu(5), pk.priors.Dirichlet(0.5)]


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("update") / "model.json"
    return lambda net: net.save(path) or pk.load(path)


def assert_close(first, second):
    assert first.states == second.states
    for name in first.dag.nodes:
        if first.node(name).kind != "table":
            ours, theirs = (net.coefficients(name) for net in (first, second))
            assert ours.remarks == theirs.remarks
            for row, expected in zip(ours.rows, theirs.rows, strict=True):
                assert row[:2] == expected[:2]
                assert row[2:] == pytest.approx(expected[2:], rel=1e-9, abs=1e-9)


@given(networks, st.integers(1, 10), st.sampled_from(PRIORS))
@settings(max_examples=40)
def test_tables_equal_a_fit_to_all_rows(reloaded, truth, first, prior):
    frame = truth.sample(24).to_pandas().astype(str)
    net = reloaded(pk.fit(truth.dag, frame[:first], prior=prior))
    net = net.update(frame[first:12].iloc[:, ::-1]).update(frame[12:])
    assert_same(net, pk.fit(truth.dag, frame, prior=prior))


def test_weights_and_interventions_count():
    truth, weights, was_set = pk.examples.asia(), np.arange(60) % 4, np.arange(60) % 3 == 0
    frame = truth.sample(60).to_pandas()

    def part(rows):
        return pk.Dataset(
            frame[rows], weights=weights[rows], interventions={"bronc": was_set[rows]}
        )

    net = pk.fit(truth.dag, part(slice(20))).update(part(slice(20, 60)))
    assert_same(net, pk.fit(truth.dag, part(slice(60))))


def test_one_row_moves_one_configuration_slightly(reloaded):
    states = {"A": ["a0", "a1"], "B": ["b0", "b1", "b2"], "C": ["no", "yes"]}
    child = np.random.default_rng(0).dirichlet([5, 5], (3, 2))
    tables = {"A": [0.5, 0.5], "B": [0.2, 0.8, 0], "C": child}
    net = pk.BayesianNetwork.from_tables(states, {"C": ["B", "A"]}, tables)
    row = {"C": ["yes"], "B": ["b0"], "A": ["a1"]}
    with pytest.raises(pk.OptionError, match=r"update\(rows, ess=1000\)"):
        net.update(row)
    once, expected = net.update(row, ess=1000), net.table("C").copy()
    expected[1, 0] = (100 * child[0, 1] + [0, 1]) / 101
    assert once.table("C") == pytest.approx(expected, abs=1e-15)
    twice = net.update({name: values * 2 for name, values in row.items()}, ess=1000)
    assert_same(reloaded(once).update(row), twice)
    assert not twice.cpdag.edges
    with pytest.raises(pk.OptionError, match="knows what it is worth"):
        once.update(row, ess=5)


def test_new_states_keep_their_type_and_a_declared_order(tmp_path):
    data = pk.Dataset({"n": [1, 3], "size": ["low", "high"]}, states={"size": ["low", "high"]})
    net = pk.fit(pk.DAG(["n", "size"], [("n", "size")]), data)
    (tmp_path / "rows.csv").write_text("size,n\n7,2\nhigh,3\n")
    states = net.update(tmp_path / "rows.csv").states
    assert repr(states) == repr({"n": (1, 2, 3), "size": ("low", "high", "7")})
    with pytest.raises(pk.DataError, match="'many', which cannot be a state"):
        net.update({"n": ["many"], "size": ["low"]})
    with pytest.warns(pk.DataWarning, match="different states"):
        net.update({"n": [1], "size": ["Low"]})


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize("model", ["auto", "conditional_gaussian"])
@pytest.mark.parametrize("prior", PRIORS[:2])
@pytest.mark.parametrize("first", [1, 3, 40])
def test_normal_nodes_equal_a_fit_to_all_rows(reloaded, model, prior, first):
    # The first rows lack the state that becomes the baseline.
    frame = mixed_frame(90).sort_values("diet", ascending=False, kind="stable")
    options = {"local_model": model, "prior": prior, "score": "bic"}
    net = reloaded(pk.fit(SPLIT_DAG, frame[:first], **options)).update(frame[first:89])
    net = pickle.loads(pickle.dumps(net)).update(frame[89:])
    assert_close(net, pk.fit(SPLIT_DAG, frame, **options))


def test_a_close_fit_far_from_zero_keeps_its_digits():
    random, dag = np.random.default_rng(0), pk.DAG(list("xy"), [("x", "y")])
    x = 1e6 + random.normal(size=100)
    frame = pd.DataFrame({"x": x, "y": 3 * x + 1e-5 * random.normal(size=100)})
    found = pk.fit(dag, frame[:50]).update(frame[50:]).node("y")
    assert found.residual_sd == pytest.approx(pk.fit(dag, frame).node("y").residual_sd, rel=1e-5)


def test_other_regressions_are_close_and_say_so(reloaded):
    frame = mixed_frame(3000)
    with pytest.warns(pk.InferenceWarning, match="'ill', 'diet', 'visits' is approximate"):
        net = reloaded(
            reloaded(pk.fit(DAG, mixed_data(frame[:1000]), score="bic")).update(frame[1000:])
        )
    whole = pk.fit(DAG, mixed_data(frame), score="bic")
    for name in ("ill", "diet", "visits"):
        ours, theirs = net.node(name), whole.node(name)
        errors = np.sqrt(theirs.covariance.diagonal())
        assert (abs(ours.coefficients - theirs.coefficients).ravel() < 0.25 * errors).all()
        assert np.sqrt(ours.covariance.diagonal()) == pytest.approx(errors, rel=0.05)


@pytest.mark.parametrize("column", ["diet", "age"])
def test_a_fit_by_em_stays_marked(reloaded, column):
    frame = mixed_frame(60)
    frame.loc[::5, column] = None
    net = reloaded(pk.fit(SPLIT_DAG, frame))
    with pytest.warns(pk.InferenceWarning, match="expected values"):
        updated = net.update(mixed_frame(10))
    assert reloaded(updated).em == dataclasses.replace(net.em, rows=70, updated=True)
    assert updated.node("weight").covariance is None
    assert updated.node("sex").counts.sum() == pytest.approx(70)


@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
def test_raw_numbers_fall_into_the_old_bins():
    net = fitted("discretised")
    updated = net.update(mixed_frame())
    assert np.array_equal(updated.node("age").counts, 2 * net.node("age").counts)


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("grouped", lambda rows: rows.drop(columns="farm"), "need their groups"),
        ("auto", lambda rows: rows.drop(columns="sex"), "no column 'sex'"),
    ],
)
def test_what_cannot_be_updated_is_refused(kind, change, message):
    with pytest.raises(pk.Error, match=message):
        fitted(kind).update(change(mixed_frame(5)))


@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
@pytest.mark.parametrize("kind", ["auto", "grouped", "discretised"])
def test_a_column_of_the_new_rows_may_be_all_missing(kind, reloaded):
    net = fitted(kind)
    updated = reloaded(net.update(mixed_frame(5).assign(age=np.nan, sex=None)))
    assert (updated.em.gaps, updated.em.rows_with_gaps) == (10, 5)
    assert updated.query("sex").values == pytest.approx(net.query("sex").values, abs=0.03)


@pytest.mark.parametrize("is_number", [False, True])
def test_values_missing_at_random_in_the_new_rows_leave_no_bias(is_number):
    """The new rows depend more strongly than the old, and lack x mostly where y is 1."""
    random = np.random.default_rng(0)
    x = random.normal(size=3200) if is_number else random.choice([-1, 1], 3200)
    y = random.random(3200) < 1 / (1 + np.exp(-x * np.where(np.arange(3200) < 200, 0.2, 2)))
    frame = pd.DataFrame({"x": x.astype(float), "y": y.astype(int)})
    frame.loc[(frame.index >= 200) & (random.random(3200) < 0.1 + 0.5 * y), "x"] = np.nan
    dag = pk.DAG(["x", "y"], [("x", "y")])
    with pytest.warns(pk.InferenceWarning) as caught:
        updated = pk.fit(dag, frame[:200], score="bic").update(frame[200:])
    assert "missing values in 'x' were drawn" in str(caught[-1].message)
    whole = pk.fit(dag, frame, score="bic")
    for target, seen in (("x", None), ("y", {"x": -1})):
        ours, theirs = (net.query(target, seen).mean for net in (updated, whole))
        assert ours == pytest.approx(theirs, abs=0.03)
    if is_number:
        ours, theirs = (net.coefficients("y")["x"].standard_error for net in (updated, whole))
        assert ours == pytest.approx(theirs, rel=0.25)
    else:
        with pytest.raises(pk.OptionError, match="Pass the rows"):
            updated.parameter_posterior()


@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
@pytest.mark.parametrize("known", [2, 3])
def test_regressions_take_new_states_of_their_own_and_of_their_parents(known):
    random = np.random.default_rng(0)
    x = random.normal(size=1500)
    grade = (x[:, None] * np.arange(known + 1) + random.gumbel(size=(1500, known + 1))).argmax(1)
    visits = random.poisson(1 + grade)
    frame = pd.DataFrame({"x": x, "grade": grade, "visits": visits})
    old, new = frame[:700].query(f"grade < {known}"), frame[700:]
    dag = pk.DAG(frame.columns, [("x", "grade"), ("grade", "visits")])

    def fit(rows):
        return pk.fit(dag, pk.Dataset(rows, types={"visits": "count"}), score="bic")

    updated, whole = fit(old).update(new), fit(pd.concat([old, new]))
    assert updated.node("grade").kind == "softmax"
    for target, seen in (("grade", {"x": 1.0}), ("visits", {"grade": known})):
        ours, theirs = (net.query(target, seen).values for net in (updated, whole))
        assert ours == pytest.approx(theirs, abs=0.04)


@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
def test_incomplete_rows_may_all_come_from_a_new_site():
    rows = {"site": list("ab") * 20, "ill": ["no", "no", "yes", "no"] * 10}
    net = pk.fit(pk.DAG(list(rows), [("site", "ill")]), rows)
    updated = net.update({"site": ["c"] * 4, "ill": ["yes", "yes", "yes", None]})
    assert updated.node("site").counts == pytest.approx([20, 20, 4])
    assert updated.node("ill").counts[2, 1] > 3


@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
def test_incomplete_rows_may_set_a_node_whose_arc_is_undecided():
    rows = {"drug": list("ab") * 20, "ill": ["no", "no", "yes", "no"] * 10}
    net = pk.fit(pk.DAG(list(rows), [("drug", "ill")]), rows)
    trial = {"drug": ["a"] * 4, "ill": ["yes", "yes", "no", None]}
    updated = net.update(pk.Dataset(trial, interventions={"drug": np.ones(4, bool)}))
    assert updated.node("drug").counts == pytest.approx([20, 20])
    assert updated.node("ill").counts.sum(axis=1) == pytest.approx([24, 20])
    assert updated.cpdag == net.cpdag
