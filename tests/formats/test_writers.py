"""Writing other tools' formats: what we write we read back, and what we cannot spell we refuse."""

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from models.bayesian.random_models import networks

NAMED = ["bif", "xmlbif", "net", "xdsl", "dsc"]


def pair(name, states):
    return pk.BayesianNetwork.from_tables(
        {name: states, "child": ["x", "y"]},
        {"child": [name]},
        {name: [1e-300, 1], "child": [[0.1, 0.9], [0.7, 0.3]]},
    )


def assert_alike(first, second):
    """The same but for the types of the states."""
    assert first.dag == second.dag
    for name, states in first.states.items():
        assert list(map(str, states)) == list(map(str, second.states[name]))
        assert np.array_equal(first.table(name), second.table(name))


@given(networks, st.sampled_from(NAMED))
def test_round_trips_keep_every_bit(scratch, net, extension):
    net.save(scratch / f"a.{extension}.gz")
    assert_alike(net, pk.load(scratch / f"a.{extension}.gz"))


def test_uai_numbers_the_nodes_in_order(tmp_path):
    net = pk.examples.random_network(14, seed=1)
    net.save(tmp_path / "a.uai")
    back, rows = pk.load(tmp_path / "a.uai"), net.sample(200)
    numbered = {str(index): rows.codes(name) for index, name in enumerate(net.dag.nodes)}
    assert back.log_likelihood(numbered) == pytest.approx(net.log_likelihood(rows), abs=1e-12)


awkward = st.text(" \t\n\"'\\/*%#,|;(){}[]<>&=a0é\ud800\0", max_size=4) | st.sampled_from(
    ["table", "variable", "node", "property", "data", "a b", "(0, 5]", "größe", "&amp;", "//"]
)


@pytest.mark.parametrize("extension", [*NAMED, "dne"])
@given(text=awkward, is_name=st.booleans())
def test_any_text_is_read_back_or_refused_by_name(scratch, extension, text, is_name):
    net = pair(text, ["u", "v"]) if is_name else pair("parent", [text, "v"])
    path, refusal = scratch / f"awkward.{extension}", None
    path.unlink(missing_ok=True)
    try:
        net.save(path)
    except pk.FormatError as error:
        refusal = str(error)
    if refusal:
        assert repr(text) in refusal
        assert not path.exists()
    else:
        assert_alike(net, pk.load(path))


@pytest.mark.parametrize("extension", NAMED)
def test_bins_and_accents_can_be_spelt(tmp_path, extension):
    net = pair("size", ["(0, 5]", "größer"])
    net.save(tmp_path / f"a.{extension}")
    assert_alike(net, pk.load(tmp_path / f"a.{extension}"))


@pytest.mark.parametrize("states", [(False, True), (0, 1), (-1.5, 2.0), ("0", "1")])
def test_net_keeps_the_types_of_states(tmp_path, states):
    pair("a", states).save(tmp_path / "a.net")
    assert repr(pk.load(tmp_path / "a.net").states["a"]) == repr(states)


def test_netica_round_trip(tmp_path):
    net = pk.examples.random_network(12, mean_parents=3)
    names = {name: ["s" + str(state) for state in states] for name, states in net.states.items()}
    parents = {name: net.dag.parents(name) for name in names}
    net = pk.BayesianNetwork.from_tables(names, parents, {name: net.table(name) for name in names})
    net.save(tmp_path / "a.dne")
    assert_alike(net, pk.load(tmp_path / "a.dne"))


@pytest.mark.parametrize("name", ["class", "node", "potential"])
def test_net_refuses_its_keywords_as_names(tmp_path, name):
    with pytest.raises(pk.FormatError, match=f"cannot spell the name '{name}'"):
        pair(name, ["u", "v"]).save(tmp_path / "a.net")


@pytest.mark.parametrize("model", ["additive", "conditional_gaussian"])
def test_net_holds_normal_nodes(tmp_path, model):
    random = np.random.default_rng(0)
    rows = {"a": random.choice(list("pqr"), 200), "z": random.choice(list("uv"), 200)}
    rows["m"] = random.normal(size=200)
    rows["y"] = (rows["a"] == "q") * rows["m"] - (rows["z"] == "v") + random.normal(size=200)
    fitted = pk.fit(pk.DAG(rows, [(name, "y") for name in "amz"]), rows, local_model=model)
    tables = pk.fit(pk.DAG(["a", "z"]), rows)
    net = pk.BayesianNetwork([*map(tables.node, "az"), *map(fitted.node, "my")])
    net.save(tmp_path / "a.net")
    assert pk.load(tmp_path / "a.net").log_likelihood(rows) == pytest.approx(
        net.log_likelihood(rows)
    )
    with pytest.raises(pk.FormatError, match="'z' is a logistic node"):
        pk.fit(pk.DAG(["m", "z"], [("m", "z")]), rows, local_model="additive").save(
            tmp_path / "b.net"
        )


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "xdsl", "dsc", "dne", "uai"])
def test_regressions_are_refused(tmp_path, extension):
    net = pk.fit(pk.DAG(["dose"]), {"dose": [0.5, 1.5, 2.25]})
    with pytest.raises(pk.FormatError, match="'dose' is a normal node"):
        net.save(tmp_path / f"a.{extension}")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name", ["child", "hailfinder", "insurance"])
def test_public_networks_survive_each_format(shared, tmp_path, name):
    net = pk.load(shared / f"data/networks/{name}.bif.gz")
    for extension in NAMED:
        net.save(tmp_path / f"a.{extension}")
        assert_alike(net, pk.load(tmp_path / f"a.{extension}"))
