"""The scores of categorical families."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores.naive import SCORES, naive_score, random_table, tables

TINY = {"a": list("aabb"), "b": list("xxyy"), "y": list("pqrp")}


@pytest.mark.parametrize(
    ("score", "expected"),
    [("k2", math.log(1 / 144)), (pk.scores.BDeu(10), -5.067394), ("bic", -8.317766)],
)
def test_hand_worked_values(score, expected):
    assert pk.local_score(TINY, "y", ["a", "b"], score=score) == pytest.approx(expected, abs=1e-6)


def test_values_computed_by_bnlearn(from_r):
    scores = {name: name for name in ("loglik", "aic", "bic", "k2")}
    scores |= {"bdeu_1": "bdeu", "bdeu_10": pk.scores.BDeu(10), "bds_1": "bds"}
    cases = [
        c for c in json.loads((from_r / "reference/local_scores.json").read_text()) if "k2" in c
    ]
    data = {
        table: pk.Dataset(next((from_r / "data/tables").glob(f"{table}.csv*")))
        for table in {case["table"] for case in cases}
    }
    assert len(cases) == 60
    for case in cases:
        for field, score in scores.items():
            value = pk.local_score(data[case["table"]], case["child"], case["parents"], score=score)
            assert value == pytest.approx(case[field], abs=1e-6), (case, field)


def test_normalised_maximum_likelihood_equals_bnlearn():
    from_r = Path(__file__).parents[2] / "from_r"
    cases = json.loads((from_r / "reference/nml_scores.json").read_text())
    assert len(cases) == 24
    for case in cases:
        once = pk.Dataset(from_r / f"data/tables/{case['table']}.csv")
        codes = {name: np.tile(once.codes(name), case["times"]) for name in once.names}
        data = pk.Dataset.from_codes(codes, once.states)
        for score in ("qnml", "fnml"):
            value = pk.local_score(data, case["child"], case["parents"], score=score)
            assert value == pytest.approx(case[score], abs=1e-6), (case, score)


@pytest.mark.parametrize(("score", "parents"), [("qnml", ""), ("fnml", ""), ("fnml", "a")])
def test_normalised_maximum_likelihood_is_a_distribution(score, parents):
    total = 0.0
    for column in itertools.product("pqr", repeat=5):
        data = pk.Dataset({"a": list("aabbb"), "y": list(column)}, states={"y": list("pqr")})
        total += math.exp(pk.local_score(data, "y", list(parents), score=score))
    assert total == pytest.approx(1)


@given(
    tables(states=(1, 2, 3, 5, 70, 300), weights=(None, "whole", "large", "real")),
    st.sampled_from(SCORES),
    st.data(),
)
def test_local_scores_equal_the_textbook(data, score, draws):
    child, *others = draws.draw(st.permutations(data.names))
    parents = others[: draws.draw(st.integers(0, len(others)))]
    expected = naive_score(data, child, parents, score)
    assert pk.local_score(data, child, parents, score=score) == pytest.approx(expected, 1e-9, 1e-6)


@pytest.mark.parametrize("ess", [1e-6, 0.5, 30, 1e5])
def test_any_equivalent_sample_size(ess):
    data = random_table(1, 500, [2, 3, 4])
    value = pk.local_score(data, "c2", ["c0", "c1"], score=pk.scores.BDeu(ess))
    assert value == pytest.approx(naive_score(data, "c2", ["c0", "c1"], "bdeu", ess), abs=1e-6)


@given(
    tables(columns=(3, 6)),
    st.sampled_from(["loglik", "aic", "bic", "mdl", "bdeu", "qnml"]),
    st.data(),
)
def test_equivalent_graphs_score_the_same(data, score, draws):
    order = draws.draw(st.permutations(data.names))
    pairs = [(a, b) for index, a in enumerate(order) for b in order[index + 1 :]]
    dag = pk.DAG(data.names, draws.draw(st.sets(st.sampled_from(pairs))))
    other = dag.cpdag().to_dag()
    assert pk.score(other, data, score) == pytest.approx(pk.score(dag, data, score), 1e-12, 1e-9)


def test_a_graph_scores_the_sum_of_its_families():
    data = random_table(2, 200, [2, 3, 2, 4])
    dag = pk.DAG(data.names, [("c0", "c2"), ("c1", "c2"), ("c2", "c3")])
    expected = sum(naive_score(data, node, dag.parents(node), "mdl") for node in dag.nodes)
    assert pk.score(dag, data, "mdl") == pytest.approx(expected)


def test_the_penalty_can_be_doubled():
    fit, bic, doubled = (
        pk.local_score(TINY, "y", "a", score=score)
        for score in ("loglik", "bic", pk.scores.BIC(penalty=2))
    )
    assert fit - doubled == pytest.approx(2 * (fit - bic))


@pytest.mark.parametrize("score", SCORES)
def test_weights_equal_repeated_rows(score):
    weighted = random_table(3, 60, [2, 3, 4], "whole")
    times = weighted.weights.astype(int)
    codes = {name: np.repeat(weighted.codes(name), times) for name in weighted.names}
    repeated = pk.Dataset.from_codes(codes, weighted.states)
    first, second = (
        pk.local_score(d, "c2", ["c0", "c1"], score=score) for d in (weighted, repeated)
    )
    assert first == pytest.approx(second, abs=1e-9)


def test_weights_that_are_shares_are_refused():
    with pytest.raises(pk.DataError, match=r"add up to 1,.*sampling_weights"):
        pk.search(pk.Dataset(TINY, weights=[0.25] * 4))


@pytest.mark.parametrize("score", SCORES)
def test_forty_parents_are_scored_from_the_occupied_cells(score):
    data = random_table(4, 10, [2] * 41)
    child, *parents = data.names
    expected = naive_score(data, child, parents, score)
    assert pk.local_score(data, child, parents, score=score) == pytest.approx(expected, 1e-9, 1e-6)


@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_a_family_beyond_floating_point_is_refused(score):
    data = pk.Dataset({f"c{index}": [0, 1] for index in range(1101)})
    with pytest.raises(pk.TooLarge, match="1,100 parents of 'c0'"):
        pk.local_score(data, "c0", data.names[1:], score=score)


def test_structure_priors():
    def extra(**options):
        return pk.local_score(TINY, "y", "a", **options) - pk.local_score(TINY, "y", "a")

    assert extra(structure_prior="uniform") == 0
    assert extra(structure_prior="size") == pytest.approx(-math.log(2))
    assert extra(structure_prior=lambda count: -3.0 * count) == pytest.approx(-3)
    beliefs = pk.Knowledge(arc_priors={("a", "y"): 0.8, ("b", "y"): 0.1})
    assert extra(knowledge=beliefs) == pytest.approx(math.log(4))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"child": "Y"}, pk.DataError, "did you mean 'y'"),
        ({"parents": ["y"]}, pk.OptionError, "'y' appears twice"),
        ({"score": "BIC"}, pk.OptionError, "did you mean 'bic'"),
        ({"score": pk.scores.BIC}, pk.OptionError, r"write BIC\(\)"),
        ({"score": lambda child, parents: math.nan}, pk.OptionError, "returned nan"),
        ({"score": lambda child, parents: None}, pk.OptionError, "returned None"),
        ({"structure_prior": lambda count: -math.inf}, pk.OptionError, "use max_parents"),
    ],
)
def test_mistakes_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        pk.local_score(TINY, **{"child": "y", "parents": ["a"], **arguments})
