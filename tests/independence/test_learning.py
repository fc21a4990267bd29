"""PC, MMHC and IAMB, with perfect tests and on data."""

import itertools
import json
import pickle
import time

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from busy_machine import given_enough_time
from graph.random_graphs import dags
from learning.structure.helpers import sampled
from pgmkit.cli import main
from pgmkit.independence.colliders import RULES
from pgmkit.methods import MMHC, PC


def blank(names):
    return {name: [0, 1] for name in names}


def pairs(graph):
    return {frozenset(link) for link in (*graph.arcs, *getattr(graph, "edges", ()))}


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


def chain(kind, set_rows, rows=4000):
    """a -> b -> c, where the columns in `set_rows` are drawn afresh in those rows."""
    random, table, parent = np.random.default_rng(0), {}, None
    for name in "abc":
        if kind == "categorical":
            fresh, column = random.integers(2, size=(2, rows))
            if parent is not None:
                column = np.where(random.random(rows) < 0.6, parent, column)
        else:
            fresh, column = random.normal(size=(2, rows))
            column = column if parent is None else column + parent
        table[name] = parent = np.where(set_rows.get(name, False), fresh, column)
    return pk.Dataset(table, interventions=set_rows)


HALF = np.arange(4000) < 2000


@pytest.mark.parametrize("kind", ["categorical", "continuous"])
@pytest.mark.parametrize(
    ("set_rows", "arcs"),
    [
        ({}, []),
        ({"a": HALF}, ["ab", "bc"]),
        ({"b": HALF}, ["ab", "bc"]),
        ({"c": HALF}, ["bc"]),
        ({"a": HALF | ~HALF}, ["ab", "bc"]),
        ({"a": HALF, "b": ~HALF}, ["ab", "bc"]),
    ],
)
def test_interventions_direct_edges(kind, set_rows, arcs):
    found = pk.search(chain(kind, set_rows), "pc")
    assert pairs(found.dag) == {frozenset("ab"), frozenset("bc")}
    assert found.cpdag.arcs == tuple(map(tuple, arcs))


@pytest.mark.parametrize("method", ["pc", "mmhc"])
def test_weights_are_repeated_rows(method):
    data = sampled(10, 600, seed=3)
    weights = np.random.default_rng(0).integers(4, size=600)
    repeated = {name: np.repeat(data.codes(name), weights) for name in data.names}
    expected = pk.search(pk.Dataset.from_codes(repeated, data.states), method)
    assert pk.search(pk.Dataset(data, weights=weights), method).cpdag == expected.cpdag


def test_mixed_columns():
    random = np.random.default_rng(0)
    age, sex = random.normal(size=1500), random.integers(2, size=1500)
    ill = random.random(1500) < 1 / (1 + np.exp(1 - age - 2 * sex))
    table = {"age": age, "sex": sex, "ill": ill, "visits": random.poisson(1 + 2 * ill)}
    data = pk.Dataset(table, types={"visits": "count"})
    assert pk.search(data, "pc").cpdag.arcs == (("age", "ill"), ("ill", "visits"), ("sex", "ill"))
    assert pk.markov_blanket(data, "age") == ("ill", "sex")


def test_a_column_that_is_twice_another():
    a, noise, other = np.random.default_rng(0).normal(size=(3, 500))
    with pytest.warns(pk.DataWarning, match="'twice'.*'a'|'a'.*'twice'"):
        found = pk.search({"a": a, "twice": 2 * a, "child": a + noise, "other": other}, "pc")
    assert set().union(*pairs(found.dag)) == {"a", "twice", "child"}
    assert np.isfinite(found.score)


def test_blankets_from_data_ignore_threads():
    network = pk.examples.random_network(40, seed=2)
    data = network.sample(20_000)
    found = pk.markov_blankets(data, threads=3)
    assert found["x7"] == pk.markov_blanket(data, "x7", threads=2)
    assert found == pk.markov_blankets(data, threads=1)
    learned = {(node, member) for node in found for member in found[node]}
    true = {(node, member) for node in found for member in network.dag.markov_blanket(node)}
    assert len(learned & true) > max(0.95 * len(learned), 0.7 * len(true))


@pytest.mark.parametrize("search", ["exact", "order", pk.methods.HillClimb(restarts=2)])
def test_any_skeleton_feeds_any_search(search):
    data = sampled(8, 1000)
    path = pk.PDAG(data.names, edges=itertools.pairwise(data.names))
    known = pk.Knowledge(allowed=[*path.edges, *(edge[::-1] for edge in path.edges)])
    found = pk.search(data, MMHC(skeleton=path, search=search))
    assert found.score == pytest.approx(pk.search(data, search, knowledge=known).score)
    assert not found.optimal


def slow_test(x, y, given):
    time.sleep(0.01 * len(given))
    return 0.0


@given_enough_time(0.2)
def test_a_pc_that_runs_out_of_time_keeps_few_edges(time_limit):
    found = pk.search(blank("abcdefghijkl"), PC(test=slow_test), time_limit=time_limit)
    assert found.stopped == "time_limit"
    assert 0 < len(found.dag.arcs) <= 24


@given_enough_time(0.8)
def test_slow_tests_leave_the_evolutionary_search_half_the_time(time_limit):
    found = pk.search(
        sampled(12, 500), pk.methods.Evolutionary(test=slow_test), time_limit=time_limit
    )
    assert found.dag.arcs


def test_a_blanket_that_runs_out_of_time_is_an_error():
    with pytest.raises(pk.TooLarge, match="time_limit"):
        pk.markov_blanket(blank("abcdefghijkl"), "a", test=slow_test, time_limit=0.05)


@pytest.mark.parametrize("kind", [PC, MMHC])
def test_what_a_test_function_raises_reaches_the_caller(kind):
    def interrupted(x, y, given):
        if given:
            raise KeyboardInterrupt
        return 0.0

    with pytest.raises(pk.Interrupted) as caught:
        pk.search(blank("abcd"), kind(test=interrupted))
    assert caught.value.result.stopped == "interrupted"
    with pytest.raises(ZeroDivisionError):
        pk.search(blank("abcd"), kind(test=lambda *_: 1 / 0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: PC(alpha=1), "below 1"),
        (lambda data: PC(alpha=0), "above zero"),
        (lambda data: PC(test="G2"), "did you mean 'g2'"),
        (lambda data: PC(colliders="most"), "colliders must be one of"),
        (lambda data: PC(max_order=-1), "max_order"),
        (lambda data: MMHC(skeleton=[("a", "b")]), "a DAG or PDAG"),
        (lambda data: pk.search(data, MMHC(search="pc")), "search must be one of"),
        (lambda data: pk.search(data, MMHC(skeleton=pk.DAG(["q"]))), "names 'q'"),
        (lambda data: pk.search(data, "pc", start=pk.DAG(["a"])), "leave start out"),
        (lambda data: pk.search(pk.ScoreCache(data), "pc"), "needs the rows"),
        (lambda data: pk.search(pk.ScoreCache(data), "mmhc"), "needs the rows"),
        (lambda data: pk.search(data, "pc", memory_limit=10), "pairs of 2 columns"),
        (lambda data: pk.markov_blanket(data, "q"), "no column 'q'"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(pk.Error, match=message):
        call(blank("ab"))


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ("pc --alpha 0.2 --test chi2 --textbook", PC(alpha=0.2, test="chi2", textbook=True)),
        ("pc --colliders standard --max-order 1", PC(colliders="standard", max_order=1)),
        ("mmhc --skeleton iamb --search exact", MMHC(skeleton="iamb", search="exact")),
    ],
)
def test_command_line(options, method, tmp_path):
    table, model = tmp_path / "table.csv", tmp_path / "model.json"
    sampled(8, 500).to_pandas().to_csv(table, index=False)
    arguments = ["learn", str(table), "-o", str(model), "--json", "--method", *options.split()]
    output = CliRunner().invoke(main, arguments).stdout
    expected = pk.search(table, method)
    assert json.loads(output)["score"] == expected.score
    assert pk.load(model).cpdag == expected.cpdag


def copies():
    """Three of a column, under other labels, and two children."""
    random = np.random.default_rng(0)
    cause, *noises = random.integers(3, size=(3, 900))
    x, y = (np.where(random.random(900) < 0.6, cause, noise) for noise in noises)
    return {"b": cause, "a": (cause + 1) % 3, "c": 2 - cause, "X": x, "Y": y}


@pytest.mark.parametrize("test", ["auto", "g2", "chi2", "likelihood_ratio"])
@pytest.mark.parametrize("seed", range(3))
def test_the_first_copy_of_a_column_keeps_all_the_edges(test, seed):
    found = pk.search(copies(), PC(test=test), seed=seed)
    assert found.cpdag.edges == (("X", "a"), ("Y", "a"), ("a", "b"), ("a", "c"))
    assert found.conflicts == ()


@pytest.mark.parametrize("kind", [MMHC, pk.methods.Evolutionary])
def test_plain_degrees_of_freedom_do_not_cut_copies_off(kind):
    assert len(pk.search(copies(), kind(test="g2")).dag.arcs) == 4


@pytest.mark.parametrize("method", ["pc", "mmhc", "evolutionary"])
def test_a_flag_that_was_cut_from_a_measurement_keeps_its_child(method):
    random = np.random.default_rng(0)
    weight = random.normal(size=1000)
    table = {
        "weight": weight,
        "obese": weight > 0,
        "ill": random.random(1000) < 0.1 + 0.7 * (weight > 0),
    }
    assert pairs(pk.search(table, method).dag) == {
        frozenset((n, "obese")) for n in ("weight", "ill")
    }
    with pytest.warns(pk.DataWarning, match="cannot be tested"):
        assert pk.test_independence(table, "obese", "ill", "weight").df == 0


def test_the_screen_finds_what_testing_every_candidate_does():
    data = sampled(32, 3000, seed=4)
    # More lenient levels than 0.01 are not screened.
    screened, tested = (pk.markov_blankets(data, alpha=a) for a in (0.01, 0.0100001))
    assert sum(screened[name] == tested[name] for name in data.names) >= 27


@pytest.mark.parametrize(("states", "rows", "missing"), [(2, 5000, 0), (3, 700, 0), (2, 60, 0.1)])
def test_pc_that_stops_counting_early_agrees_with_whole_tests(states, rows, missing):
    random = np.random.default_rng(rows)
    codes = np.digitize(
        random.normal(size=rows) + random.normal(size=(7, rows)) / 2, [0.8, -0.3][: states - 1]
    )
    labels = np.where(random.random(codes.shape) < missing, None, codes.astype(str))
    data = pk.Dataset(dict(zip("abcdefg", labels, strict=True)), types="categorical")

    def whole(x, y, given):
        return pk.test_independence(data, x, y, given, test="g2_calibrated").p_value

    quick, slow = (
        pk.search(data, PC(test=test, textbook=True)) for test in ("g2_calibrated", whole)
    )
    assert quick.cpdag == slow.cpdag
    assert dict(quick.separating_sets) == dict(slow.separating_sets)
