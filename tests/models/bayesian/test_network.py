"""Building networks by hand, their likelihoods and their samples."""

import gc
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from models.bayesian.random_models import assert_same, networks
from pgmkit.base.errors import DataError, OptionError, TooLarge
from pgmkit.examples import asia
from pgmkit.models.bayesian import BayesianNetwork, fit

STATES = {"rain": ["no", "yes"], "wet": ["no", "yes"]}
PARENTS = {"wet": ["rain"]}
TABLES = {"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0, 1]]}


def family_codes(net, data, name):
    return tuple(data.codes(member) for member in (*net.dag.parents(name), name))


def test_axes_follow_the_parents_as_listed():
    listed = np.random.default_rng(0).dirichlet([1, 1], (3, 2))
    net = BayesianNetwork.from_tables(
        {"Y": [False, True], "B": [3, 2, 1], "A": ["p", "q"]},
        {"Y": ["B", "A"]},
        {"Y": listed, "B": [0.3333] * 3, "A": [0.5, 0.5]},
    )
    assert np.array_equal(net.table("Y"), listed.transpose(1, 0, 2))
    assert net.table("B") == pytest.approx([1 / 3] * 3, abs=1e-15)
    row = {"A": ["p"], "B": [1], "Y": [True]}
    assert net.log_likelihood(row) == pytest.approx([math.log(listed[2, 0, 1] / 6)])


def test_likelihoods_come_back_in_the_order_given():
    net = BayesianNetwork.from_tables(STATES, PARENTS, TABLES)
    rows = pd.DataFrame({"wet": ["yes", "no", "no"], "rain": ["no", "yes", "no"]}, index=[9, 3, 5])
    assert net.log_likelihood(rows) == pytest.approx([math.log(0.08), -math.inf, math.log(0.72)])
    with pytest.raises(DataError, match=r"'wet'.*'damp'.*'no', 'yes'"):
        net.log_likelihood({"rain": ["no"], "wet": ["damp"]})
    with_missing = net.log_likelihood({"rain": ["no", "no"], "wet": ["no", None]})
    assert with_missing == pytest.approx([math.log(0.72), math.log(0.8)])


def test_many_unlikely_children_do_not_underflow():
    children = [f"c{index}" for index in range(120)]
    net = BayesianNetwork.from_tables(
        dict.fromkeys(["class", *children], (0, 1)),
        dict.fromkeys(children, ("class",)),
        {"class": [0.3, 0.7]} | {child: [[0.001, 0.999], [0.002, 0.998]] for child in children},
    )
    [value] = net.log_likelihood({name: [0] for name in net.states})
    assert value == pytest.approx(math.log(0.3) + 120 * math.log(0.001))


@given(networks)
def test_likelihoods_match_numpy(net):
    data = net.sample(4500, seed=1)
    expected = sum(np.log(net.table(name)[family_codes(net, data, name)]) for name in net.states)
    assert np.allclose(net.log_likelihood(data, threads=1), expected)
    assert np.array_equal(net.log_likelihood(data, threads=1), net.log_likelihood(data, threads=3))


@given(networks)
def test_sample_frequencies_match_the_joint_distribution(net):
    rows, names = 20_000, net.dag.nodes
    operands = []
    for name in names:
        operands += [net.table(name), [names.index(m) for m in (*net.dag.parents(name), name)]]
    expected = rows * np.einsum(*operands, range(len(names)))
    counts = np.zeros(expected.shape)
    np.add.at(counts, tuple(map(net.sample(rows).codes, names)), 1)
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 3).all()
    assert not counts[expected == 0].any()


def test_a_sample_depends_on_the_seed_alone():
    net = asia()
    backwards = BayesianNetwork(map(net.node, net.dag.nodes[::-1]))
    long = net.sample(9000, seed=5, threads=1).to_pandas()
    assert backwards.sample(5000, seed=5, threads=4).to_pandas()[long.columns].equals(long[:5000])
    assert not net.sample(9000, seed=6).to_pandas().equals(long)
    smoke = net.sample(8192).codes("smoke").reshape(4, -1)
    assert np.abs(np.corrcoef(smoke) - np.eye(4)).max() < 0.1  # blocks are independent


def test_a_sample_too_large_is_refused():
    with pytest.raises(TooLarge, match="8 TB"):
        asia().sample(10**12)
    with pytest.raises(OptionError, match="n must be"):
        asia().sample(-1)


def test_networks_cannot_be_changed_from_outside():
    given = np.array([0.8, 0.2])
    net = BayesianNetwork.from_tables(STATES, PARENTS, TABLES | {"rain": given})
    given[0] = 0
    net.states.clear()
    assert list(net.states) == ["rain", "wet"]
    table = pickle.loads(pickle.dumps(net)).table("rain")
    del net
    gc.collect()
    assert table.tolist() == [0.8, 0.2]
    with pytest.raises(ValueError, match="read-only"):
        table[0] = 1


def test_a_used_network_pickles():
    net = fit(asia().dag, asia().sample(100))
    net.sample(1)
    assert_same(pickle.loads(pickle.dumps(net)), net)


def test_summaries():
    net = BayesianNetwork.from_tables(STATES, PARENTS, TABLES)
    assert "2 nodes, 1 arc and 3 free parameters" in repr(net)
    assert repr(net).endswith("wet (no, yes) <- rain")
    assert repr(net.node("wet")).split("\n")[-1].split() == ["yes", "|", "0", "1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tables": TABLES | {"wet": [[0.9, 0.1], [0.5, 0.49]]}}, "given rain='yes' sum to 0.99"),
        ({"tables": TABLES | {"rain": [1.5, -0.5]}}, "'rain' include -0.5"),
        ({"tables": TABLES | {"rain": [math.nan, 1]}}, "include nan"),
        ({"tables": TABLES | {"rain": [math.inf, 1]}}, "sum to inf"),
        ({"tables": TABLES | {"wet": [0.9, 0.1]}}, r"shape \(2, 2\)"),
        ({"tables": TABLES | {"wet": [[0.9, 0.1], [1]]}}, "array of numbers"),
        ({"tables": {"rain": [0.8, 0.2]}}, "no entry for 'wet'"),
        ({"tables": [[0.8, 0.2]]}, "tables must be a dict"),
        ({"parents": {"wett": ["rain"]}}, "did you mean 'wet'"),
        ({"parents": {"wet": ["rain", "rain"]}}, "twice"),
        ({"parents": {"wet": ["wet"]}}, "itself"),
        ({"states": STATES | {"wet": ["no", "no"]}}, "must all differ"),
    ],
)
def test_bad_tables_are_explained(change, message):
    arguments = {"states": STATES, "parents": PARENTS, "tables": TABLES} | change
    with pytest.raises(OptionError, match=message):
        BayesianNetwork.from_tables(**arguments)
