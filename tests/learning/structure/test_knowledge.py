"""Prior knowledge: its checks, and what it decides."""

import pickle

import pytest

import pgmkit as pk

CHAIN = {"a": [0, 1] * 50, "b": [0, 1] * 45 + [1, 0] * 5, "c": [0, 1] * 40 + [1, 0] * 10}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"required": [("a", "b"), ("b", "a")]}, "a -> b -> a"),
        ({"required": [("a", "a")]}, "itself"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "required, but it is forbidden"),
        ({"required": [("a", "b")], "arc_priors": {("a", "b"): 0}}, "it is forbidden"),
        ({"required": [("a", "b")], "tiers": [["b"], ["a"]]}, "later tier"),
        ({"allowed_parents": "a"}, "allowed_parents must be a list"),
        ({"tiers": [["a"], ["a"]]}, "two tiers"),
        ({"tiers": ["a", "b"]}, "each tier must be a list"),
        ({"required": ("a", "b")}, "pairs of names"),
        ({"forbidden": [{"a", "b"}]}, "pairs of names"),
        ({"arc_priors": {("a", "b"): 1.5}}, "from 0 to 1"),
    ],
)
def test_contradictions_are_refused(given, message):
    with pytest.raises(pk.KnowledgeError, match=message):
        pk.Knowledge(**given)


@pytest.mark.parametrize(
    "options",
    [
        {"knowledge": pk.Knowledge(required=[("A", "b")])},
        {"knowledge": pk.Knowledge(forbidden=[("b", "A")])},
        {"knowledge": pk.Knowledge(allowed=[("A", "b")])},
        {"knowledge": pk.Knowledge(allowed_parents=["A"])},
        {"knowledge": pk.Knowledge(tiers=[["A"]])},
        {"knowledge": pk.Knowledge(arc_priors={("A", "b"): 0.7})},
        {"max_parents": {"A": 1}},
        {"start": pk.DAG(["A"])},
    ],
)
def test_a_misspelt_name_is_refused_before_any_score(options):
    with pytest.raises(pk.KnowledgeError, match=r"'A', which is not a column \(did you mean 'a'"):
        pk.search(CHAIN, score=lambda child, parents: 1 / 0, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"knowledge": pk.Knowledge(required=[("a", "b")]), "max_parents": 0}, "'b' 1 parent"),
        ({"knowledge": pk.Knowledge(forbidden=[("b", "a")]), "start": True}, "it is forbidden"),
        ({"knowledge": pk.Knowledge(required=[("a", "b")]), "start": True}, "cycle"),
    ],
)
def test_limits_and_start_graphs_must_agree_with_it(options, message):
    start = pk.DAG(["a", "b"], [("b", "a")]) if "start" in options else None
    with pytest.raises(pk.KnowledgeError, match=message):
        pk.search(CHAIN, **options | {"start": start})


def test_it_decides_directions_that_the_data_cannot():
    assert len(pk.search(CHAIN).cpdag.edges) == 2
    found = pk.search(CHAIN, knowledge=pk.Knowledge(tiers=[["a"], ["b", "c"]]))
    assert found.cpdag.arcs == (("a", "b"), ("b", "c"))


def test_arc_priors_tip_a_tie():
    for arc in [("a", "b"), ("b", "a")]:
        assert arc in pk.search(CHAIN, knowledge=pk.Knowledge(arc_priors={arc: 0.6})).dag.arcs


def test_nothing_allowed_gives_no_arcs():
    assert pk.search(CHAIN, knowledge=pk.Knowledge(allowed=[])).dag.arcs == ()


def test_covariates_are_parents_of_every_node_beyond_the_limit():
    table = CHAIN | {"sex": [0, 0, 1, 1] * 25}
    dag = pk.search(table, knowledge=pk.Knowledge(covariates=["sex"]), max_parents=1).dag
    assert (dag.children("sex"), dag.parents("sex"), len(dag.arcs)) == (("a", "b", "c"), (), 5)
    with pytest.raises(pk.KnowledgeError, match="'sex' -> 'a' is required, but it is forbidden"):
        pk.search(table, knowledge=pk.Knowledge(covariates=["sex"], forbidden=[("sex", "a")]))


def test_it_survives_pickling():
    knowledge = pk.Knowledge(
        required=[("a", "b")], tiers=[["a"], ["b"]], arc_priors={("b", "c"): 0.2}
    )
    assert pickle.loads(pickle.dumps(knowledge)) == knowledge
    assert repr(knowledge) == "<Knowledge: 1 required arc, 2 tiers, 1 arc prior>"


@pytest.mark.parametrize("covariates", [[], ["z"]])
def test_a_ban_on_parents_decides_directions(covariates):
    data = {"a": [0, 1] * 100, "b": [0, 1] * 100, "z": [0, 0, 1, 1] * 50}
    knowledge = pk.Knowledge(covariates=covariates)
    assert ("b", "a") in pk.search(data, knowledge=knowledge, max_parents={"b": 0}).cpdag.arcs
    assert ("a", "b") in pk.search(data, knowledge=knowledge, max_parents={"b": 1}).cpdag.edges


def test_allowed_parents_are_short_for_all_their_arcs(tmp_path):
    data = pk.examples.random_network(8, seed=2).sample(1000)
    parents, required = ["x1", "x4", "x6"], [("x0", "x2")]
    arcs = [(parent, child) for parent in parents for child in data.names if child != parent]
    short = pk.Knowledge(allowed_parents=parents, required=required)
    found = pk.search(data, "exact", knowledge=short)
    spelt_out = pk.search(data, "exact", knowledge=pk.Knowledge(allowed=arcs, required=required))
    assert len(found.dag.arcs) > 2
    assert (found.score, found.cpdag) == (spelt_out.score, spelt_out.cpdag)

    pk.ScoreCache(data, knowledge=short).save(tmp_path / "cache.json")
    cache = pk.ScoreCache.load(tmp_path / "cache.json")
    assert pk.search(cache, "exact", knowledge=short).cpdag == found.cpdag
    with pytest.raises(pk.KnowledgeError, match="allowed_parents"):
        pk.learn_markov(data, knowledge=short)
