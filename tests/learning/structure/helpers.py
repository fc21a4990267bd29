"""Data, knowledge and brute force for the tests of searches."""

import itertools

from hypothesis import strategies as st

import pgmkit as pk


def sampled(nodes, rows, seed=0):
    return pk.examples.random_network(nodes, seed=seed).sample(rows, seed=seed)


@st.composite
def knowledge_about(draw, names):
    """Knowledge and parent limits that some graph obeys."""
    order = draw(st.permutations(names))
    forwards = list(itertools.combinations(order, 2))
    required = draw(st.sets(st.sampled_from(forwards), max_size=2))
    free = sorted(set(itertools.permutations(names, 2)) - required)
    cut = draw(st.integers(0, len(names)))
    knowledge = pk.Knowledge(
        required=required,
        forbidden=draw(st.sets(st.sampled_from(free), max_size=3)),
        allowed=draw(
            st.none() | st.none() | st.sets(st.sampled_from(free), min_size=len(free) // 2)
        ),
        allowed_parents=draw(st.none() | st.none() | st.sets(st.sampled_from(names))),
        tiers=draw(st.sampled_from([(), (), (order[:cut], order[cut + 1 :])])),
        arc_priors=draw(
            st.dictionaries(st.sampled_from(free), st.sampled_from([1e-4, 0.3, 0.9999]), max_size=2)
        ),
    )
    least = {name: sum(child == name for _, child in required) for name in names}
    by_name = {name: least[name] + draw(st.integers(0, 1)) for name in order[::2]}
    return knowledge, draw(st.sampled_from([None, max(1, *least.values()), by_name]))


def limit_of(node, limits):
    limit = limits.get(node) if isinstance(limits, dict) else limits
    return float("inf") if limit is None else limit


def assert_obeys(dag, knowledge, limits):
    arcs = set(dag.arcs)
    assert knowledge.required <= arcs
    assert not knowledge.forbidden & arcs
    assert knowledge.allowed is None or arcs <= knowledge.allowed
    if knowledge.allowed_parents is not None:
        assert {parent for parent, _ in arcs - knowledge.required} <= knowledge.allowed_parents
    for earlier, later in itertools.combinations(knowledge.tiers, 2):
        assert not arcs & set(itertools.product(later, earlier))
    assert all(len(dag.parents(node)) <= limit_of(node, limits) for node in dag.nodes)


def single_moves(dag):
    arcs = set(dag.arcs)
    changed = [arcs ^ {pair} for pair in itertools.permutations(dag.nodes, 2)]
    for candidate in changed + [arcs ^ {(a, b), (b, a)} for a, b in arcs]:
        try:
            yield pk.DAG(dag.nodes, candidate)
        except pk.OptionError:
            continue  # a cycle


def allowed_sets(child, names, knowledge, limits):
    required = {parent for parent, head in knowledge.required if head == child}
    others = sorted(name for name in names if name != child and knowledge.permits(name, child))
    for size in range(min(len(others), limit_of(child, limits)) + 1):
        yield from filter(required.issubset, itertools.combinations(others, size))
