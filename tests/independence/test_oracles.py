"""PC, MMHC and IAMB, given the answers of an oracle in place of tests on data."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from graph.random_graphs import dags
from independence.graph_helpers import blank, pairs
from learning.structure.helpers import sampled
from pgmkit.independence.colliders import RULES
from pgmkit.methods import MMHC, PC


def only_separated(*statements):
    """A test by which just these (x, y, given) are independent."""
    return lambda x, y, given: (x, y, "".join(given)) in statements


@given(dags(), st.sampled_from(RULES), st.booleans())
def test_pc_with_d_separation_gives_the_true_class(dag, rule, textbook):
    calls = []

    def oracle(x, y, given):
        calls.append((x, y, given))
        return dag.d_separated(x, y, given)

    found = pk.search(blank(dag.nodes), PC(test=oracle, colliders=rule, textbook=textbook))
    assert found.cpdag == found.dag.cpdag() == dag.cpdag()
    assert found.conflicts == ()
    assert found.tests >= len(calls) == len(set(calls))
    apart = [p for p in itertools.combinations(dag.nodes, 2) if frozenset(p) not in pairs(dag)]
    assert list(found.separating_sets) == apart
    assert len(found.separating_sets) == len(apart)
    assert all(dag.d_separated(x, y, found.separating_sets[y, x]) for x, y in apart)
    assert not any(arc in found.separating_sets for arc in dag.arcs)
    assert pickle.loads(pickle.dumps(found)) == found


@given(dags(), st.data())
def test_pc_draws_all_that_follows_from_true_knowledge(dag, draws):
    order = dag.topological_order()
    cut = draws.draw(st.integers(0, len(order)))
    required = [arc for arc in dag.arcs if draws.draw(st.integers(0, 5)) == 5]
    absent = sorted(set(itertools.permutations(order, 2)) - set(dag.arcs))
    forbidden = draws.draw(st.sets(st.sampled_from(absent), max_size=6))
    known = pk.Knowledge(required=required, forbidden=forbidden, tiers=[order[:cut], order[cut:]])
    fixed = [(a, b) for a, b in dag.arcs if (a, b) in required or not known.permits(b, a)]
    found = pk.search(blank(dag.nodes), PC(test=dag.d_separated), knowledge=known)
    assert found.cpdag == dag.cpdag(fixed=fixed)


@given(dags())
def test_iamb_with_d_separation_gives_the_true_blankets(dag):
    found = pk.markov_blankets(blank(dag.nodes), test=dag.d_separated)
    assert found == {node: dag.markov_blanket(node) for node in dag.nodes}


@given(dags(most=7), st.sampled_from(["mmpc", "pc", "iamb"]))
def test_skeletons_from_d_separation(dag, skeleton):
    method = MMHC(test=dag.d_separated, skeleton=skeleton, max_order=None, search="hill_climb")
    greedy = pk.search(blank(dag.nodes), method, score=lambda child, parents: len(parents))
    assert pairs(greedy.dag) == pairs(dag.moral() if skeleton == "iamb" else dag)


@pytest.mark.parametrize("seed", range(3))
def test_pc_can_give_the_textbook_skeleton(seed):
    data = sampled(9, (3000, 150, 60)[seed], seed)  # few rows leave tests without power
    adjacent = {node: set(data.names) - {node} for node in data.names}
    for order in range(3):
        before = {node: set(others) for node, others in adjacent.items()}
        for x, y in [(node, other) for node in before for other in before[node]]:
            sets = itertools.combinations(before[x] - {y}, order)
            if any(pk.test_independence(data, x, y, z, "g2").p_value > 0.01 for z in sets):
                adjacent[x].discard(y)
                adjacent[y].discard(x)
    found = pk.search(data, PC(test="g2", textbook=True, max_order=2))
    assert pairs(found.dag) == {frozenset((x, y)) for x in adjacent for y in adjacent[x]}


def test_a_hub_needs_few_tests():
    leaves = [f"leaf{k}" for k in range(16)]
    star = pk.DAG(
        ["hub", *leaves], [*(("hub", leaf) for leaf in leaves), *itertools.pairwise(leaves)]
    )
    found = pk.search(blank(star.nodes), PC(test=star.d_separated, colliders="standard"))
    assert found.cpdag == star.cpdag()
    assert found.tests < 2**14  # each of the hub's edges has 2**15 sets of other neighbours


def test_the_vote_at_a_hub_does_not_try_every_pair_of_its_neighbours():
    spokes = [("hub", f"a{k}") for k in range(40)] + [(f"a{k}", f"b{k}") for k in range(40)]
    tree = pk.DAG(["hub", *(head for _, head in spokes)], spokes)
    table = dict.fromkeys(tree.nodes)
    for node, noise in zip(
        tree.nodes, np.random.default_rng(0).normal(size=(81, 3000)), strict=True
    ):
        table[node] = noise + sum(table[parent] for parent in tree.parents(node))
    voted, plain = (pk.search(table, PC(alpha=1e-6, colliders=r)) for r in ("contrast", "standard"))
    assert voted.cpdag == tree.cpdag()
    assert voted.tests - plain.tests < 15_000  # the pairs alone would be 40 * 780


@pytest.mark.parametrize(("p_with_middle", "arcs"), [(0, 2), (0.5, 0)])
def test_a_set_from_former_neighbours_makes_a_collider_only_by_contrast(p_with_middle, arcs):
    def test(x, y, given):
        """Of a - b - c, only z separates the ends, and it is itself cut off by b."""
        if x + y == "ac":
            return {("z",): 0.5, ("b", "z"): p_with_middle}.get(given, 0)
        return x + y in ("az", "cz") and given == ("b",)

    found = pk.search(blank("abcz"), PC(test=test))
    assert found.separating_sets["a", "c"] == ("z",)
    assert len({("a", "b"), ("c", "b")} & set(found.cpdag.arcs)) == arcs


def test_an_undirected_ring_is_reported_and_still_gives_a_network():
    cells = np.array(list(itertools.product((0, 1), repeat=4)))
    weights = 10 * 3 ** (cells == np.roll(cells, 1, axis=1)).sum(axis=1)
    data = pk.Dataset(dict(zip("ABCD", cells.T, strict=True)), weights=weights)
    found = pk.search(data, "pc")
    assert found.cpdag.edges == (("A", "B"), ("A", "D"), ("B", "C"), ("C", "D"))
    assert [conflict.kind for conflict in found.conflicts] == ["unsupported"]
    assert str(found.conflicts[0]) in repr(found)
    network = pk.learn(data, "pc")
    assert (network.dag, network.cpdag) == (found.dag, found.cpdag)
    for cpdag in (found.cpdag, network.cpdag, pickle.loads(pickle.dumps(found.cpdag))):
        assert cpdag.to_dag() == found.dag


def test_of_two_colliders_that_disagree_the_better_supported_wins():
    def test(x, y, given):
        return 0 if given else {"ac": 0.2, "bd": 0.9, "ad": 0.5}.get(x + y, 0)

    found = pk.search(blank("abcd"), PC(test=test, colliders="standard"))
    assert {("b", "c"), ("d", "c")} <= set(found.cpdag.arcs)
    assert found.conflicts == (("overruled", ("a", "b", "c")),)


@pytest.mark.parametrize(
    ("rule", "arcs"),
    [("standard", 2), ("contrast", 0), ("majority", 0), ("conservative", 0)],
)
def test_a_pair_that_is_separated_with_and_without_the_middle(rule, arcs):
    test = only_separated(("a", "c", ""), ("a", "c", "b"))
    found = pk.search(blank("abc"), PC(test=test, colliders=rule))
    assert len(found.cpdag.arcs) == arcs
    assert found.conflicts == (() if arcs else (("ambiguous", ("a", "b", "c")),))


@given(st.integers(0, 2**32), st.sampled_from(RULES), st.sampled_from([None, 1, 2]))
def test_any_answers_give_a_dag_that_can_be_fitted(seed, rule, limit):
    random = np.random.default_rng(seed)
    method = PC(test=lambda *_: random.random() ** 25, colliders=rule)
    network = pk.learn(blank("abcdefgh"), method, max_parents=limit)
    assert pairs(network.dag) == pairs(network.cpdag) == pairs(network.cpdag.to_dag())
    assert max(len(network.dag.parents(node)) for node in "abcdefgh") <= (limit or 7)


def test_knowledge_that_forces_a_cycle_costs_one_edge():
    known = pk.Knowledge(allowed=[("a", "b"), ("b", "c"), ("c", "a")])
    found = pk.search(blank("abc"), PC(test=only_separated()), knowledge=known)
    assert len(found.cpdag.arcs) == 2
    assert [conflict.kind for conflict in found.conflicts] == ["cycle"]
