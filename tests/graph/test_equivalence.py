"""Equivalence classes, against enumeration of every DAG."""

import itertools
from collections import defaultdict

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.random_graphs import dags
from pgmkit.errors import OptionError
from pgmkit.graph import DAG, PDAG, compare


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


def test_a_ring_has_no_dag():
    ring = PDAG(list("abcd"), edges=[("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")])
    with pytest.raises(OptionError, match="a, b, c, d cannot be given directions"):
        ring.to_dag()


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
