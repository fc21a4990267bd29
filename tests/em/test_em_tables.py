"""EM on networks of tables."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from em.brute_force import dataset, expectation, punched

PAIR = pk.DAG(["A", "B"], [("A", "B")])


def never_falls(network):
    return (np.diff(network.em.trace) >= 0).all()


def test_no_row_is_dropped(tmp_path):
    network = pk.fit(PAIR, {"A": list("aaaabbbb"), "B": [*"xyxyxy", None, None]}, prior=None)
    assert network.table("A").tolist() == [0.5, 0.5]
    assert network.em.converged
    assert network.em.log_likelihood == pytest.approx(14 * np.log(0.5))
    assert "2 missing values in 2 of 8 rows taken as missing at random" in repr(network)
    network.save(tmp_path / "model.json")
    assert pk.load(tmp_path / "model.json").em == network.em
    assert pickle.loads(pickle.dumps(network)).em == network.em
    assert pk.fit(PAIR, {"A": list("ab"), "B": list("xy")}).em is None


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32))
@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
def test_it_ends_at_a_fixed_point_of_brute_force_em(seed):
    random = np.random.default_rng(seed)
    states = {name: list(range(random.integers(1, 4))) for name in "ABCDE"}
    arcs = [arc for arc in itertools.combinations(states, 2) if random.random() < 0.6]
    rows = [
        {n: None if random.random() < 0.5 else int(random.choice(s)) for n, s in states.items()}
        for _ in range(12)
    ]
    weights = random.choice([0, 0.5, 1, 3], len(rows)) + np.eye(len(rows))[0]
    was_set = {"C": np.array([row["C"] is not None and random.random() < 0.4 for row in rows])}
    data = dataset(rows, states, weights=weights, interventions=was_set)
    network = pk.fit(pk.DAG(states, arcs), data, prior=pk.priors.Dirichlet(0.7), tolerance=1e-13)

    log_likelihood, counts = expectation(network, rows, weights, was_set)
    log_prior = 0.7 * sum(np.log(network.table(name)).sum() for name in states)
    assert never_falls(network)
    assert network.em.converged
    assert network.em.log_likelihood == pytest.approx(log_likelihood)
    assert network.em.trace[-1] == pytest.approx(log_likelihood + log_prior)
    for name, table in counts.items():
        again = (table + 0.7) / (table + 0.7).sum(axis=-1, keepdims=True)
        assert network.table(name) == pytest.approx(again, abs=1e-5)


def test_missing_values_that_depend_on_observed_values_leave_no_bias():
    random = np.random.default_rng(0)
    cause = random.random(60_000) < 0.3
    effect = random.random(60_000) < np.where(cause, 0.8, 0.1)
    frame = pd.DataFrame({"A": cause * 1.0, "B": effect * 1.0})
    frame.loc[random.random(60_000) < np.where(effect, 0.8, 0.1), "A"] = np.nan
    assert frame.dropna()["A"].mean() < 0.2
    network = pk.fit(PAIR, frame, prior=None)
    assert network.table("A")[1] == pytest.approx(0.3, abs=0.01)
    assert network.table("B")[:, 1] == pytest.approx([0.1, 0.8], abs=0.015)


def test_missing_values_in_every_row_and_empty_rows():
    truth = pk.examples.random_network(25, seed=1)
    frame = punched(truth.sample(600).to_pandas(), 0.4)
    assert frame.isna().any(axis=1).all()
    network = pk.fit(truth.dag, frame, threads=1)
    assert never_falls(network)
    assert network.em.log_likelihood == pytest.approx(network.log_likelihood(frame).sum())
    assert network.em.log_likelihood > truth.log_likelihood(frame).sum()
    assert pk.fit(truth.dag, frame, threads=3).em == network.em
    padded = pk.fit(truth.dag, frame.reindex(range(650)))
    assert padded.em.trace == network.em.trace


def test_an_empty_column():
    columns = {"A": list("aab"), "B": [None] * 3}
    with pytest.raises(pk.DataError, match="'B' has no value"):
        pk.fit(PAIR, columns)
    with pytest.warns(pk.DataWarning, match="only missing values.*'B'"):
        network = pk.fit(PAIR, pk.Dataset(columns, states={"B": ["x", "y"]}), prior=None)
    assert network.table("A") == pytest.approx([2 / 3, 1 / 3])
    assert (network.table("B") == 0.5).all()


def test_columns_that_are_never_seen_together():
    with pytest.warns(pk.DataWarning, match="both ends.*A -> B"):
        pk.fit(PAIR, {"A": ["a", "b", None, None], "B": [None, None, "x", "y"]})


def test_an_unknown_setting_tells_nothing_of_its_parents():
    dag = pk.DAG(["A", "B", "C"], [("A", "B"), ("B", "C")])
    columns = {"A": list("aabbaa"), "B": [*"xxyy", None, None], "C": list("ppqqqq")}
    data = pk.Dataset(columns, interventions={"B": [False] * 4 + [True] * 2})
    network = pk.fit(dag, data, prior=None)
    assert network.table("B") == pytest.approx(np.eye(2))
    assert network.table("C") == pytest.approx(np.eye(2), abs=1e-4)


def latent_classes(children, rows, seed=0):
    random = np.random.default_rng(seed)
    hidden = random.random(rows) < 0.3
    columns = {f"x{i}": random.random(rows) < np.where(hidden, 0.8, 0.2) for i in range(children)}
    return pk.DAG(["H", *columns], [("H", name) for name in columns]), columns, hidden


def test_latent_classes_are_recovered_and_seeded():
    dag, columns, _ = latent_classes(5, 5000)
    network = pk.fit(dag, columns, latent={"H": ["u", "v"]})
    rare = network.table("H").argmin()
    assert network.table("H")[rare] == pytest.approx(0.3, abs=0.02)
    assert network.table("x0")[rare, 1] == pytest.approx(0.8, abs=0.03)
    assert "best of 10 starts" in repr(network)
    assert pk.fit(dag, columns, latent={"H": ["u", "v"]}).em == network.em
    assert pk.fit(dag, columns, latent={"H": 2}, seed=1).em.trace != network.em.trace


def test_restarts_keep_the_best():
    dag, columns, _ = latent_classes(7, 300)
    ends = [pk.fit(dag, columns, latent={"H": 4}, restarts=n).em.trace[-1] for n in (0, 20)]
    assert ends[1] > ends[0]


def test_a_latent_node_with_thousands_of_children_does_not_underflow():
    dag, columns, hidden = latent_classes(2000, 40)
    network = pk.fit(dag, columns, latent={"H": 2}, restarts=1, prior=None)
    assert sorted(network.table("H")) == pytest.approx([hidden.mean(), 1 - hidden.mean()])


def test_a_network_too_dense_to_sum_out_is_sampled():
    random = np.random.default_rng(0)
    roots = {f"r{i}": random.random(300) < 0.3 for i in range(36)}
    pairs = {a + b: (a, b) for a, b in itertools.combinations(roots, 2) if random.random() < 0.8}
    children = {
        name: random.random(300) < 0.1 + 0.4 * roots[a] + 0.4 * roots[b]
        for name, (a, b) in pairs.items()
    }
    dag = pk.DAG([*roots, *pairs], [(root, name) for name in pairs for root in pairs[name]])
    frame = pd.DataFrame(roots | children).astype(float)
    full = pk.fit(dag, frame)
    frame.loc[200:, list(roots)] = np.nan
    network = pk.fit(dag, frame, threads=1)
    assert network.em.converged
    assert not network.em.exact
    assert pk.fit(dag, frame, threads=2).em == network.em
    whole_rows = pk.fit(dag, frame.dropna())
    ours, theirs = (
        np.mean([np.abs(found.table(name) - full.table(name)).mean() for name in dag.nodes])
        for found in (network, whole_rows)
    )
    assert ours < theirs / 3
    with pytest.raises(pk.TooLarge, match="densely"):
        pk.marginal_likelihood(dag, frame)


@pytest.mark.parametrize("limit", [{"max_iterations": 1}, {"time_limit": 0}])
def test_an_early_end_is_reported(limit):
    dag, columns, _ = latent_classes(4, 200)
    with pytest.warns(pk.DataWarning, match=f"not converged.*Raise {next(iter(limit))}"):
        network = pk.fit(dag, columns, latent={"H": 2}, **limit)
    assert "NOT converged after 1 iteration" in repr(network)


def test_ctrl_c_keeps_the_best_so_far():
    calls = itertools.count()

    def interrupt(_):
        if next(calls) == 4:
            raise KeyboardInterrupt

    dag, columns, _ = latent_classes(4, 200)
    with pytest.raises(pk.Interrupted) as stop:
        pk.fit(dag, columns, latent={"H": 2}, progress=interrupt)
    assert not stop.value.result.em.converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"latent": ["A"]}, "must be a dict"),
        ({"latent": {"Z": 2}}, "'Z'"),
        ({"latent": {"A": 0}}, "number of states"),
        ({"latent": {"A": "normal"}}, "'continuous'"),
        ({"latent": {"A": "continuous"}}, "all continuous"),
        ({"latent": {"B": 2}}, "observed children"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"memory_limit": 300}, "memory_limit"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pk.Error, match=message):
        pk.fit(PAIR, {"A": ["a", None, "b"], "B": list("xyx")}, **options)
