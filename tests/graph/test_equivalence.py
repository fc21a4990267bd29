"""Equivalence classes, against enumeration of every DAG."""

import itertools
import math
import random
from collections import Counter, defaultdict

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph.random_graphs import dags
from pgmkit.base.errors import OptionError
from pgmkit.graph import DAG, PDAG, compare
from pgmkit.graph.knowledge import Knowledge


def v_structures(arcs):
    joined = {frozenset(arc) for arc in arcs}
    return frozenset(
        (a, child, b)
        for (a, child), (b, other) in itertools.combinations(sorted(arcs), 2)
        if child == other and frozenset((a, b)) not in joined
    )


def equivalent_arc_sets(dag):
    """Every DAG comes from an order of the nodes; keep those with the same v-structures."""
    directed = {
        frozenset(tuple(sorted(arc, key=order.index)) for arc in dag.arcs)
        for order in itertools.permutations(dag.nodes)
    }
    wanted = v_structures(dag.arcs)
    return [arcs for arcs in directed if v_structures(arcs) == wanted]


@pytest.fixture(scope="module")
def classes_on_four_nodes():
    choices = [([], [(a, b)], [(b, a)]) for a, b in itertools.combinations("abcd", 2)]
    classes = defaultdict(list)
    for choice in itertools.product(*choices):
        arcs = list(itertools.chain(*choice))
        if nx.is_directed_acyclic_graph(nx.DiGraph(arcs)):
            dag = DAG(list("abcd"), arcs)
            classes[dag.cpdag()].append(dag)
    return classes


def test_the_543_dags_on_four_nodes_form_185_classes(classes_on_four_nodes):
    assert sum(map(len, classes_on_four_nodes.values())) == 543
    assert len(classes_on_four_nodes) == 185
    for cpdag, members in classes_on_four_nodes.items():
        assert set(cpdag.arcs) == set.intersection(*(set(dag.arcs) for dag in members))
        assert cpdag.to_dag() in members


def test_every_choice_of_fixed_arcs_on_four_nodes(classes_on_four_nodes):
    for cpdag, members in classes_on_four_nodes.items():
        for dag, size in itertools.product(members, (1, 2, 3)):
            for fixed in itertools.combinations(set(dag.arcs) - set(cpdag.arcs), size):
                agreeing = [set(other.arcs) for other in members if set(fixed) <= set(other.arcs)]
                assert set(dag.cpdag(fixed=fixed).arcs) == set.intersection(*agreeing)


@given(dags(most=6), st.data())
def test_arcs_are_those_that_all_agreeing_dags_share(dag, data):
    fixed = data.draw(st.sets(st.sampled_from(dag.arcs), max_size=3)) if dag.arcs else set()
    agreeing = [arcs for arcs in equivalent_arc_sets(dag) if fixed <= arcs]
    pdag = dag.cpdag(fixed=fixed)
    assert set(pdag.arcs) == frozenset.intersection(*agreeing)
    assert len(pdag.arcs) + len(pdag.edges) == len(dag.arcs)
    assert frozenset(pdag.to_dag().arcs) in agreeing


@given(dags())
def test_the_chosen_dag_ignores_the_order_given(dag):
    cpdag = dag.cpdag()
    assert PDAG(cpdag.nodes[::-1], cpdag.arcs[::-1], cpdag.edges[::-1]).to_dag() == cpdag.to_dag()
    assert compare(cpdag.to_dag(), dag).shd == 0


def test_the_29281_dags_on_five_nodes_form_8782_classes():
    pairs = list(itertools.combinations(range(5), 2))
    upward = [[p for i, p in enumerate(pairs) if mask >> i & 1] for mask in range(1024)]
    arc_sets = {
        frozenset((order[a], order[b]) for a, b in arcs)
        for order in itertools.permutations("abcde")
        for arcs in upward
    }
    sizes = Counter(DAG(list("abcde"), arcs).cpdag() for arcs in arc_sets)
    assert (len(arc_sets), len(sizes)) == (29_281, 8_782)
    assert all(cpdag.count_dags() == size for cpdag, size in list(sizes.items())[::5])


@settings(max_examples=150)
@given(dags(most=6), st.data())
def test_listing_and_counting_equal_enumeration(dag, data):
    fixed = data.draw(st.sets(st.sampled_from(dag.arcs), max_size=3)) if dag.arcs else set()
    agreeing = {arcs for arcs in equivalent_arc_sets(dag) if fixed <= arcs}
    pdag = dag.cpdag(fixed=fixed)
    listed = [frozenset(member.arcs) for member in pdag.dags()]
    assert set(listed) == agreeing
    assert len(listed) == len(agreeing) == pdag.count_dags()


@pytest.mark.parametrize("seed", range(40))
def test_counting_equals_listing_on_chordal_graphs_with_known_arcs(seed):
    chance, parents = random.Random(seed), {"0": []}
    for node in "1234567":
        anchor = chance.choice(list(parents))
        parents[node] = [anchor, *(p for p in parents[anchor] if chance.random() < 0.8)]
    dag = DAG(parents, [(p, node) for node, above in parents.items() for p in above])
    pdag = dag.cpdag(fixed=chance.sample(dag.arcs, seed % 3))
    assert pdag.count_dags() == sum(1 for _ in pdag.dags())


def test_counting_large_classes_without_listing_them():
    names = [f"x{index:02}" for index in range(40)]
    complete = DAG(names, itertools.combinations(names, 2))
    assert complete.cpdag().count_dags() == math.factorial(40)
    one_short = PDAG(names, edges=complete.arcs[1:])
    assert one_short.count_dags() == 2 * math.factorial(39) - math.factorial(38)
    tiers = Knowledge(tiers=[names[:15], names[15:39]])
    assert complete.cpdag(knowledge=tiers).count_dags() == (
        math.factorial(15) * math.factorial(24) * 40
    )
    chain = [str(index) for index in range(5000)]
    assert PDAG(chain, edges=itertools.pairwise(chain)).count_dags() == 5000


def test_knowledge_and_interventions_decide_directions():
    chain = DAG(list("abcd"), [("a", "b"), ("b", "c"), ("c", "d")])
    assert chain.cpdag(knowledge=Knowledge(forbidden=[("c", "b")])).edges == (("a", "b"),)
    assert chain.cpdag(interventions=["d"]).arcs == (("c", "d"),)
    assert chain.cpdag(interventions=[["c", "d"]]).edges == (("a", "b"),)
    assert chain.cpdag(interventions=[list("abcd")]).arcs == ()


def test_a_ring_has_no_dag():
    ring = PDAG(list("abcd"), edges=[("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")])
    with pytest.raises(OptionError, match="a, b, c, d cannot be given directions"):
        ring.to_dag()
    with pytest.raises(OptionError, match="cannot be given directions"):
        ring.count_dags()


def test_only_the_graphs_own_arcs_can_be_fixed():
    with pytest.raises(OptionError, match=r"\('b', 'a'\) is not one"):
        DAG(["a", "b"], [("a", "b")]).cpdag(fixed=[("b", "a")])


def test_comparison_worked_by_hand():
    truth = DAG(list("abcde"), [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")])
    learned = DAG(list("edcba"), [("a", "c"), ("b", "c"), ("d", "c")])
    result = compare(learned, truth)
    assert (result.misdirected, result.missing) == ((("c", "d"),), (("d", "e"),))
    assert (result.shd, result.precision, result.recall) == (2, 2 / 3, 2 / 4)
    assert compare(truth.cpdag(), learned).extra == (("d", "e"),)
    assert "SHD 2" in repr(result)


def test_comparison_of_empty_or_unlike_graphs():
    empty = DAG(["a", "b"])
    assert (compare(empty, empty).precision, compare(empty, empty).recall) == (1, 1)
    with pytest.raises(OptionError, match="only one of them has 'b', 'c'"):
        compare(empty, DAG(["a", "c"]))
    with pytest.raises(OptionError, match="truth must be a DAG or a PDAG"):
        compare(empty, [("a", "b")])
