"""Greedy equivalence search, against brute force over the members of its class."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from learning.structure.helpers import knowledge_about, sampled

PLAIN = pk.methods.GES(escape=False)


def gaussian(nodes, degree, rows, seed):
    random = np.random.default_rng(seed)
    values, arcs = {}, []
    for child in random.permutation(nodes).astype(str).tolist():
        parents = [name for name in values if random.random() < degree / (nodes - 1)]
        weights = random.choice([-1, 1], len(parents)) * random.uniform(0.4, 1, len(parents))
        values[child] = random.normal(size=rows) + sum(
            weight * values[name] for weight, name in zip(weights, parents, strict=True)
        )
        arcs += [(parent, child) for parent in parents]
    return pk.Dataset(values), pk.DAG(values, arcs)


def neighbours(dag):
    """The DAGs that one addition, removal or reversal gives."""
    arcs = set(dag.arcs)
    for a, b in itertools.permutations(dag.nodes, 2):
        try:
            yield pk.DAG(dag.nodes, arcs - {(b, a)} ^ {(a, b)})
        except pk.OptionError:
            continue


def best_near(dags, data, is_legal=lambda dag: True):
    families = {}
    best = -np.inf
    for dag in filter(is_legal, {near for member in dags for near in neighbours(member)}):
        keys = [(node, dag.parents(node)) for node in dag.nodes]
        families.update({k: pk.local_score(data, *k, "bic") for k in keys if k not in families})
        best = max(best, sum(families[key] for key in keys))
    return best


@pytest.mark.parametrize("method", ["ges", PLAIN])
@pytest.mark.parametrize("seed", range(6))
def test_finds_the_true_class_from_a_large_sample(method, seed):
    data, truth = gaussian(15, 2, 50_000, seed)
    assert pk.search(data, method, score=pk.scores.BIC(penalty=2)).cpdag == truth.cpdag()


@pytest.mark.parametrize("seed", range(12))
def test_no_member_of_the_class_has_a_better_neighbour(seed):
    data = gaussian(6, 3, 150, seed)[0] if seed % 2 else sampled(6, 500, seed=seed)
    start = gaussian(6, 3, 1, seed + 50)[1] if seed % 4 == 1 else None
    found = pk.search(data, PLAIN, score="bic", start=start)
    assert best_near(found.cpdag.dags(), data) <= found.score + 1e-6


@settings(max_examples=25)
@given(st.integers(0, 1000), st.data())
def test_nor_under_knowledge(seed, draws):
    data = gaussian(5, 3, 150, seed)[0]
    drawn, _ = draws.draw(knowledge_about(data.names))
    knowledge = pk.Knowledge(required=drawn.required, forbidden=drawn.forbidden, tiers=drawn.tiers)
    found = pk.search(data, PLAIN, score="bic", knowledge=knowledge)

    def is_legal(dag):
        return knowledge.required <= set(dag.arcs) and all(knowledge.permits(*a) for a in dag.arcs)

    assert all(map(is_legal, found.cpdag.dags()))
    assert best_near(found.cpdag.dags(), data, is_legal) <= found.score + 1e-6


def test_escapes_improve_on_the_phases_and_survive_a_full_cache():
    data = gaussian(25, 6, 1000, 0)[0]
    found = pk.search(data, "ges")
    assert found.score > pk.search(data, PLAIN).score
    cramped = pk.search(data, "ges", memory_limit=400_000)
    assert cramped.runs[0].score == found.runs[0].score
    assert cramped.score == pytest.approx(pk.score(cramped.dag, data))


def test_an_intervention_decides_a_chain():
    random = np.random.default_rng(0)
    is_set = np.arange(4000) < 2000
    a = random.normal(size=4000) * np.where(is_set, 3, 1)
    b = a + random.normal(size=4000)
    data = pk.Dataset(
        {"a": a, "b": b, "c": b + random.normal(size=4000)}, interventions={"a": is_set}
    )
    for seed in range(4):
        assert pk.search(data, "ges", seed=seed).cpdag.arcs == (("a", "b"), ("b", "c"))


def test_a_large_clique_of_undecided_edges_is_quick():
    data = gaussian(22, 21, 200, 0)[0]
    assert len(pk.search(data, PLAIN, score="loglik").dag.arcs) == 22 * 21 // 2


def test_a_hub_with_hundreds_of_undecided_edges_ends():
    values = np.random.default_rng(0).normal(size=(2000, 250))
    values[:, 1:] += values[:, :1]
    found = pk.search(values, "ges", score=pk.scores.BIC(penalty=4))
    assert (found.stopped, found.cpdag.count_dags()) == ("converged", 250)


MIXED = {"x": np.linspace(0, 1, 40), "y": ["no", "yes"] * 20}


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (sampled(4, 50), {"score": "k2"}, "K2 is not"),
        (sampled(4, 50), {"score": "bds"}, "BDs is not"),
        (sampled(4, 50), {"local_model": "additive"}, "logistic"),
        (gaussian(4, 2, 50, 0)[0], {"score": "laplace"}, "Laplace is not"),
        (MIXED, {"score": "bic"}, "conditional_gaussian"),
        (MIXED, {"score": lambda child, parents: len(parents) * ord(child)}, "turned round"),
    ],
)
def test_a_score_that_is_not_equivalent_is_refused(data, options, cause):
    with pytest.raises(pk.OptionError, match=f"same for equivalent DAGs.*{cause}"):
        pk.search(data, "ges", **options)


def test_takes_a_conditional_gaussian_table():
    data = pk.Dataset(MIXED | {"z": MIXED["x"] + np.tile([0, 5], 20) + np.sin(np.arange(40)) / 9})
    options = {"local_model": "conditional_gaussian"}
    best = pk.search(data, "exact", **options).score
    assert pk.search(data, "ges", **options).score == pytest.approx(best)


def test_takes_only_a_whole_cache():
    data = sampled(6, 400)
    with pytest.raises(pk.OptionError, match="prune=False"):
        pk.search(pk.ScoreCache(data), "ges")
    assert pk.search(pk.ScoreCache(data, prune=False), "ges").cpdag == pk.search(data, "ges").cpdag


def test_a_new_score_is_not_taken_for_score_equivalent():
    class Uniform(pk.scores.Score):
        def _for_tables(self, sample_size):
            return pk.scores.K2()._for_tables(sample_size)

    rows = pk.examples.asia().sample(200)
    assert pk.search(rows, score=Uniform()).score == pk.search(rows, score="k2").score
    with pytest.raises(pk.OptionError, match="Uniform is not"):
        pk.search(rows, "ges", score=Uniform())
