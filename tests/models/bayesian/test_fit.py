"""Fitted tables, against values worked by hand and plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.bayesian.random_models import assert_same, networks
from pgmkit import priors
from pgmkit.base.errors import DataError, OptionError, TooLarge
from pgmkit.data import Dataset
from pgmkit.examples import asia
from pgmkit.graph import DAG
from pgmkit.models.bayesian import fit

ROWS = {"Y": list("pqrp"), "B": list("xxyy"), "A": list("aabb")}
COLLIDER = DAG(["A", "B", "Y"], [("B", "Y"), ("A", "Y")])


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ({"prior": None}, [1 / 2, 1 / 2, 0]),
        ({"prior": priors.BDeu(1)}, [13 / 27, 13 / 27, 1 / 27]),
        ({"prior": priors.BDeu(24)}, [3 / 8, 3 / 8, 2 / 8]),
        ({"prior": priors.Dirichlet(1)}, [2 / 5, 2 / 5, 1 / 5]),
    ],
)
def test_tables_worked_by_hand(options, seen):
    table = fit(COLLIDER, ROWS, **options).table("Y")
    assert table[0, 0] == pytest.approx(seen)
    assert table[0, 1] == pytest.approx([1 / 3] * 3)  # no row has A = a with B = y


@given(networks, st.sampled_from([1, 50, 5000]), st.booleans())
def test_counts_match_numpy_on_any_number_of_threads(truth, rows, weighted):
    weights = np.random.default_rng(0).random(rows) + 0.1 if weighted else None
    data = Dataset(truth.sample(rows), weights=weights)
    net = fit(truth.dag, data, prior=priors.Dirichlet(0.5), threads=1)
    for name in truth.dag.nodes:
        counts = np.zeros(truth.table(name).shape)
        cells = tuple(data.codes(member) for member in (*truth.dag.parents(name), name))
        np.add.at(counts, cells, weights if weighted else 1)
        assert np.allclose(net.node(name).counts, counts)
        assert np.allclose(net.table(name), (counts + 0.5) / (counts + 0.5).sum(-1, keepdims=True))
    assert_same(net, fit(truth.dag, data, prior=priors.Dirichlet(0.5), threads=3))


def test_columns_with_hundreds_of_states():
    codes = np.arange(900) % 300
    data = Dataset.from_codes({"a": codes, "b": codes[::-1]}, dict.fromkeys("ab", range(300)))
    net = fit(DAG(["a", "b"], [("a", "b")]), data, prior=None)
    assert np.array_equal(net.table("b"), np.eye(300)[::-1])
    drawn = net.sample(5000)
    assert np.array_equal(drawn.codes("b"), 299 - drawn.codes("a"))
    assert len(np.unique(drawn.codes("a"))) == 300
    assert np.allclose(net.log_likelihood(drawn), -np.log(300))


def test_under_bdeu_equivalent_graphs_give_the_same_joint_distribution():
    data = asia().sample(300)
    forward, backward = (
        fit(DAG(["smoke", "bronc"], [arc]), data, prior=priors.BDeu(1)).log_likelihood(data)
        for arc in [("smoke", "bronc"), ("bronc", "smoke")]
    )
    assert np.allclose(forward, backward)


def test_declared_states_and_constant_columns_stay():
    rows = {"level": ["low", "high", "high"], "same": ["k"] * 3, "unused": [0.5, None, 1.5]}
    data = Dataset(rows, states={"level": ["low", "mid", "high"]}, columns=["level", "same"])
    net = fit(DAG(["level", "same"]), data, prior=None)
    assert net.states == {"level": ("low", "mid", "high"), "same": ("k",)}
    assert net.table("level") == pytest.approx([1 / 3, 0, 2 / 3])
    assert fit(DAG(["same"]), rows).table("same").tolist() == [1]


def test_a_table_too_large_names_its_node():
    parents = [f"p{index}" for index in range(40)]
    rows = {name: list("ab") * 5 for name in [*parents, "child"]}
    with pytest.raises(TooLarge, match=r"'child' given 40 parents needs .* TB"):
        fit(DAG(rows, [(parent, "child") for parent in parents]), rows)
    with pytest.raises(TooLarge, match="'child' given 40 parents passes the limit"):
        fit(DAG(rows, [(parent, "child") for parent in parents]), rows, memory_limit=1e30)
    with pytest.raises(TooLarge, match="'Y'"):
        fit(COLLIDER, ROWS, memory_limit=100)


def test_a_network_remembers_undecided_directions():
    chain = DAG(["A", "B", "Y"], [("A", "B"), ("B", "Y")])
    assert fit(chain, ROWS).cpdag.edges == chain.arcs
    assert fit(chain, ROWS, cpdag=chain.cpdag(fixed=[("B", "Y")])).cpdag.edges == (("A", "B"),)
    with pytest.raises(OptionError, match="cpdag must be"):
        fit(chain, ROWS, cpdag=COLLIDER.cpdag())


def test_mistakes_are_explained():
    with pytest.raises(DataError, match="'Z'"):
        fit(DAG(["A", "Z"]), ROWS)
    with pytest.raises(OptionError, match="to_dag"):
        fit(COLLIDER.cpdag(), ROWS)
    with pytest.raises(OptionError, match=r"priors\.BDeu"):
        fit(COLLIDER, ROWS, prior="bdeu")
    with pytest.raises(OptionError, match="at least one node"):
        fit(DAG([]), Dataset(ROWS))
    for ess in (0, -1, float("nan"), 1e308, "1"):
        with pytest.raises(OptionError, match="ess must be"):
            priors.BDeu(ess)


@pytest.mark.parametrize("missing", [False, True])
def test_interventions_decide_directions(missing):
    chain = DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
    table = {"a": list("pqqp") * 5, "b": list("xxyy") * 5, "c": list("uvvv") * 5}
    if missing:
        table["c"][-1] = None
    early, late = np.arange(20) < 8, np.arange(20) >= 12

    def undecided(**interventions):
        return fit(chain, Dataset(table, interventions=interventions)).cpdag.edges

    assert undecided() == undecided(a=np.zeros(20, bool)) == chain.arcs
    assert undecided(c=early) == undecided(a=early, b=early) == (("a", "b"),)
    assert undecided(a=early) == undecided(a=early, b=late) == ()
