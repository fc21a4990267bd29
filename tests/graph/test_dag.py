"""DAGs as values, and what they say about independence, against networkx."""

import itertools
import pickle

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.random_graphs import dags
from pgmkit.base.errors import OptionError
from pgmkit.graph import DAG, PDAG


@given(dags(), st.data())
def test_d_separation_is_separation_in_the_moralised_ancestral_graph(dag, data):
    x, y, *rest = data.draw(st.permutations(dag.nodes))
    roles = {node: data.draw(st.sampled_from("xyzzz---")) for node in rest} | {x: "x", y: "y"}
    xs, ys, zs = ({node for node in roles if roles[node] == role} for role in "xyz")
    moral = dag.ancestral(xs | ys | zs).moral().to_networkx()
    moral.remove_nodes_from(zs)
    separated = not any(nx.has_path(moral, a, b) for a in xs for b in ys)
    assert dag.d_separated(xs, ys, zs) == separated
    assert nx.is_d_separator(dag.to_networkx(), xs, ys, zs) == separated


@given(dags())
def test_relatives_match_networkx(dag):
    graph = nx.DiGraph(dag.arcs)
    graph.add_nodes_from(dag.nodes)
    moral = nx.moral_graph(graph)
    assert dag.moral().edges == tuple(sorted(tuple(sorted(edge)) for edge in moral.edges))
    for node in dag.nodes:
        assert list(dag.parents(node)) == sorted(graph.predecessors(node))
        assert list(dag.children(node)) == sorted(graph.successors(node))
        assert list(dag.ancestors(node)) == sorted(nx.ancestors(graph, node))
        assert list(dag.descendants([node])) == sorted(nx.descendants(graph, node))
        assert list(dag.markov_blanket(node)) == sorted(moral[node])
    order = dag.topological_order()
    assert all(order.index(tail) < order.index(head) for tail, head in dag.arcs)


@given(dags())
def test_local_independencies_hold_and_cover_every_missing_arc(dag):
    covered = {frozenset(arc) for arc in dag.arcs}
    for node, others, parents in dag.local_independencies():
        assert nx.is_d_separator(dag.to_networkx(), {node}, set(others), set(parents))
        covered |= {frozenset((node, other)) for other in others}
    assert covered == set(map(frozenset, itertools.combinations(dag.nodes, 2)))


@given(dags())
def test_graphs_are_values(dag):
    backwards = DAG(dag.nodes[::-1], [list(arc) for arc in dag.arcs[::-1]])
    assert len({dag, backwards, pickle.loads(pickle.dumps(dag))}) == 1
    assert backwards.topological_order() == dag.topological_order()
    assert pickle.loads(pickle.dumps(dag.cpdag())) == backwards.cpdag()
    assert dag != DAG([*dag.nodes, "other"], dag.arcs)
    with pytest.raises(AttributeError):
        dag.arcs = ()


def test_long_chains_and_wide_stars():
    names = [f"x{index}" for index in range(5000)]
    chain = DAG(names, itertools.pairwise(names))
    assert not chain.d_separated(names[0], names[-1])
    assert len(chain.ancestors(names[-1])) == 4999
    star = DAG(names, [(names[0], name) for name in names[1:]])
    for dag in (chain, star):
        assert len(dag.cpdag().to_dag().arcs) == 4999
        assert len(repr(dag)) < 300
    assert chain.cpdag(fixed=[("x0", "x1")]).edges == ()


@pytest.mark.parametrize(
    ("nodes", "arcs", "message"),
    [
        (list("abcd"), [("b", "c"), ("c", "d"), ("d", "b"), ("d", "a")], "d -> b -> c -> d"),
        (["a"], [("a", "a")], "to itself"),
        (["smoke", "lung"], [("Smoke", "lung")], "did you mean 'smoke'"),
        (["a", "a"], [], "'a' appears twice"),
        ([0, 1], [], "must be strings"),
        ("ab", [], "must be a list of names"),
        (["a", "b"], ("ab", "ba"), "pairs of names"),
        (["a", "b"], [("a", "b", "a")], "pairs of names"),
        (["a", "b"], [{"a", "b"}], "pairs of names"),
        (["a", "b"], None, "pairs of names"),
    ],
)
def test_bad_graphs_are_explained(nodes, arcs, message):
    with pytest.raises(OptionError, match=message):
        DAG(nodes, arcs)


def test_bad_questions_are_explained():
    dag = DAG(["smoke", "lung"], [("smoke", "lung")])
    with pytest.raises(OptionError, match="did you mean 'lung'"):
        dag.markov_blanket("lungs")
    with pytest.raises(OptionError, match="'lung' is in two"):
        dag.d_separated("smoke", "lung", given="lung")
    with pytest.raises(OptionError, match="both as an arc and as an undirected edge"):
        PDAG(dag.nodes, dag.arcs, [("lung", "smoke")])
