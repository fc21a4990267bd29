"""Scores, searches, fits and updates with local_model="tree"."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

import pgmkit as pk
from distributions.made_trees import decision_list
from pgmkit.cli import main

TREE = {"local_model": "tree"}
# Y follows B only where A is "p". The other two states of A share a leaf.
HAND = {
    "a": list("pppp" + "qqrr"),
    "b": list("uuvv" + "uvuv"),
    "y": [0, 1, 0, 1, 2, 2, 2, 2],
    "n": [30, 10, 10, 30, 20, 20, 20, 20],
}
LEAVES = np.array([[30, 10, 0], [10, 30, 0], [0, 0, 80]])
HAND_DAG = pk.DAG(list("aby"), [("a", "y"), ("b", "y")])


@pytest.fixture(scope="module")
def rows():
    return pk.examples.random_network(9, seed=3).sample(600)


def hand():
    return pk.Dataset(HAND, weights="n")


def idle_arcs(network):
    return [
        (parent, child)
        for parent, child in network.dag.arcs
        if not any(parent in leaf.given for leaf in network.node(child).leaves)
    ]


def marginal_likelihood(pseudo_counts):
    return sum(
        math.lgamma(3 * each)
        - math.lgamma(3 * each + leaf.sum())
        + sum(math.lgamma(each + count) - math.lgamma(each) for count in leaf)
        for leaf, each in zip(LEAVES, pseudo_counts, strict=True)
    )


def test_scores_by_hand():
    likelihood = 60 * math.log(0.75) + 20 * math.log(0.25)
    expected = {
        "loglik": likelihood,
        "aic": likelihood - 6,
        "bic": likelihood - 3 * math.log(160),
        "k2": marginal_likelihood([1, 1, 1]),
        "bdeu": marginal_likelihood([1 / 18, 1 / 18, 2 / 9]),
    }
    for score, value in expected.items():
        assert pk.local_score(hand(), "y", ["a", "b"], score, **TREE) == pytest.approx(value)


def test_priors_and_views_by_hand():
    def fitted(**options):
        return pk.fit(HAND_DAG, hand(), **TREE, **options)

    tree = fitted(prior=None).node("y")
    assert tree.parameter_count == 6
    assert tree.leaves[2] == ({"a": ("q", "r")}, {0: 0, 1: 0, 2: 1}, 80)
    assert "  a != p:  0 0, 1 0, 2 1  (80 rows)" in repr(tree).splitlines()
    root = (LEAVES.sum(axis=0) + 1 / 3) / 161
    above = (LEAVES[:2].sum(axis=0) + 10 * root) / 90
    assert np.allclose(fitted().table("y")[0, 0], (LEAVES[0] + 10 * above) / 50)
    assert np.allclose(fitted(prior=pk.priors.BDeu(6)).table("y")[0, 1], (LEAVES[1] + 1 / 3) / 41)
    assert np.allclose(fitted(prior=pk.priors.Dirichlet(1)).table("y")[2, 0], (LEAVES[2] + 1) / 83)


@pytest.mark.parametrize("method", ["auto", "order", "hill_climb", "tabu", "obs", "k2", "chow_liu"])
def test_searches_obey_and_agree_with_score_and_fit(rows, method):
    a, b, c, d, *_ = rows.names
    knowledge = pk.Knowledge(required=[(a, b)], forbidden=[(c, d), (d, c)])
    found = pk.search(rows, method, **TREE, knowledge=knowledge, max_parents=2, seed=5)
    assert (a, b) in found.dag.arcs
    assert not {(c, d), (d, c)} & set(found.dag.arcs)
    assert max(len(found.dag.parents(name)) for name in rows.names) <= 2
    assert found.score == pytest.approx(pk.score(found.dag, rows, **TREE))
    network = pk.fit(found.dag, rows, **TREE, prior=None)
    penalty = network.parameter_count * math.log(len(rows)) / 2
    assert found.score == pytest.approx(network.log_likelihood(rows).sum() - penalty)
    assert set(idle_arcs(network)) <= {(a, b)}


@pytest.mark.parametrize("score", ["aic", "mdl", "bdeu", "k2"])
def test_learn_grows_by_the_score_of_its_search(rows, score):
    found = pk.search(rows, "order", score=score, **TREE)
    network = pk.learn(rows, "order", score=score, **TREE)
    assert network.dag == found.dag
    assert not idle_arcs(network)
    assert found.score == pytest.approx(pk.score(found.dag, rows, score, **TREE))


def test_order_search_is_near_the_exact_one(rows):
    few = pk.Dataset(rows, columns=rows.names[:6])
    best = pk.search(few, "exact", **TREE)
    assert best.optimal
    assert best.score * 1.002 <= pk.search(few, "order", **TREE).score <= best.score + 1e-9
    assert pk.search(pk.ScoreCache(few, **TREE), "exact").score == pytest.approx(best.score)


def test_threads_and_the_order_of_the_table_change_nothing(rows):
    frame = rows.to_pandas()
    first = pk.search(frame, "order", **TREE, threads=1)
    again = pk.search(frame.iloc[::-1, ::-1], "order", **TREE, threads=3)
    assert (set(first.dag.arcs), first.score) == (set(again.dag.arcs), again.score)


def test_finds_a_context_that_a_table_cannot_afford():
    truth = decision_list(12)
    rows = truth.sample(5000)
    trees, tables = pk.learn(rows, **TREE), pk.learn(rows)
    fresh = truth.sample(5000, seed=1)
    best, own, other = (network.log_likelihood(fresh).mean() for network in (truth, trees, tables))
    assert best - own < 0.01
    assert own > other


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_finds_parity_among_noise(size):
    bits = np.random.default_rng(0).integers(2, size=(1000, 25))
    bits[:, 0] = bits[:, 1 : size + 1].sum(axis=1) % 2
    dag = pk.search(bits, **TREE).dag
    family = {str(column) for column in range(size + 1)}
    assert any({node, *dag.parents(node)} == family for node in family)
    # BIC admits a few pairs by chance. Tables see only those, and trees must add no others.
    assert len(dag.arcs) <= size + len(pk.search(bits, score="bic").dag.arcs) <= size + 6


def test_finds_parity_among_many_columns_and_rows():
    bits = np.random.default_rng(0).integers(2, size=(20_000, 60))
    bits[:, 0] = bits[:, 1:4].sum(axis=1) % 2
    network = pk.learn(bits, **TREE)
    assert network.log_likelihood(bits).mean() > -59.01 * math.log(2)


def test_arc_priors_and_starts(rows):
    arc = pk.search(rows, "hill_climb", **TREE).dag.arcs[0]
    against = pk.Knowledge(arc_priors={arc: 1e-200, arc[::-1]: 1e-200})
    found = pk.search(rows, "order", **TREE, knowledge=against)
    assert not {arc, arc[::-1]} & set(found.dag.arcs)
    assert found.score == pytest.approx(pk.score(found.dag, rows, **TREE, knowledge=against))
    assert pk.search(rows, "order", **TREE, start=found.dag).score >= found.score - 1e-9


def test_set_rows_are_left_out_of_a_tree(rows):
    frame, name = rows.to_pandas(), rows.names[-1]
    was_set = np.arange(len(rows)) % 3 == 0
    data = pk.Dataset(frame, interventions={name: was_set, rows.names[0]: np.ones(600, bool)})
    score = pk.local_score(data, name, rows.names[:4], **TREE)
    assert score == pytest.approx(pk.local_score(frame[~was_set], name, rows.names[:4], **TREE))
    network = pk.learn(data, **TREE)
    assert network.node(name).counts.sum() == 400
    assert network.update(data).node(name).counts.sum() == 800
    assert not network.dag.parents(rows.names[0])


def test_update_adds_to_the_leaves():
    network = pk.fit(HAND_DAG, hand(), **TREE, prior=None)
    updated = network.update({"a": ["r"] * 20, "b": ["u"] * 20, "y": [0] * 20})
    assert np.allclose(updated.table("y")[1, 1], [0.2, 0, 0.8])
    assert np.array_equal(updated.table("y")[0], network.table("y")[0])
    with pytest.raises(pk.DataError, match="new states of 'a': 's'"):
        network.update({"a": ["s"], "b": ["u"], "y": [0]})


def test_missing_values(rows):
    frame = rows.to_pandas().iloc[:, :5]
    holed = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    network = pk.learn(holed, **TREE)
    assert network.em.gaps == holed.isna().sum().sum()
    assert not idle_arcs(network)
    complete = pk.learn(frame, **TREE).log_likelihood(frame).mean()
    assert network.log_likelihood(frame).mean() == pytest.approx(complete, abs=0.06)
    fitted = pk.fit(network.dag, holed, **TREE, prior=None)
    bic = fitted.log_likelihood(holed).sum() - fitted.parameter_count * math.log(600) / 2
    assert pk.score(network.dag, holed, **TREE) == pytest.approx(bic, abs=10)


def test_mixed_tables_keep_their_regressions(rows):
    frame = rows.to_pandas().iloc[:, :4]
    frame["size"] = 3 * rows.codes(rows.names[0]) + np.random.default_rng(0).normal(size=600)
    tiers = pk.Knowledge(tiers=[rows.names[:4], ["size"]])
    network = pk.learn(frame, **TREE, knowledge=tiers)
    assert [network.node(name).kind for name in frame] == ["tree"] * 4 + ["normal"]
    state = network.states[rows.names[0]][1]
    answer = network.query("size", given={rows.names[0]: state})
    assert answer.mean == pytest.approx(3, abs=0.3)


def test_resampling(rows):
    frame = pk.examples.asia().sample(1000).to_pandas()[["smoke", "bronc", "dysp"]]
    found = pk.bootstrap(frame, **TREE, replicates=6)
    assert found.probability("bronc", "dysp") + found.probability("dysp", "bronc") == 1
    trees = pk.cross_validate(frame, **TREE, folds=3).log_likelihood
    assert trees == pytest.approx(pk.cross_validate(frame, folds=3).log_likelihood, abs=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: pk.search(data, "ges", **TREE), "decision trees"),
        (lambda data: pk.search(data, score="bds", **TREE), "does not score trees"),
        (lambda data: pk.search(data, random_intercept=True, **TREE), "random_intercept"),
        (lambda data: pk.fit(HAND_DAG, data, **TREE, memory_limit=100), "Growing trees"),
        (lambda data: pk.posterior(data, **TREE), "bootstrap"),
        (lambda data: pk.fit(HAND_DAG, data, prior=pk.priors.Shrinkage()), "prior for trees"),
        (lambda data: pk.learn(data, **TREE, prior=pk.priors.BDe(pk.learn(data))), "only to tab"),
        (lambda data: pk.learn(data, **TREE).parameter_posterior(), "too narrow"),
        (lambda data: pk.learn(data, **TREE).coefficients("y"), "is a tree"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pk.Error, match=message):
        call(hand())


def test_command_line(rows, tmp_path):
    data, model = tmp_path / "rows.csv", tmp_path / "model.json"
    rows.to_pandas().to_csv(data, index=False)
    arguments = ["learn", str(data), "-o", str(model), "--local-model", "tree"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    name = rows.names[-1]
    assert np.array_equal(pk.load(model).table(name), pk.learn(data, **TREE).table(name))
    shown = CliRunner().invoke(main, ["show", str(model), name, "--json"]).output
    assert len(json.loads(shown)["trees"][name]) == len(pk.load(model).node(name).leaves)
