"""Markov networks in JSON and UAI, and on the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import logsumexp

import pgmkit as pk
from models.markov.enumeration import joint, log_weights, random_network
from pgmkit.cli import main
from pgmkit.models.markov.feature import Feature
from pgmkit.models.markov.network import MarkovNetwork

SAVED = Path(__file__).parents[2] / "formats"


def load_text(folder, name, text):
    (folder / name).write_text(text)
    return pk.load(folder / name)


@pytest.mark.parametrize("seed", range(4))
def test_json_keeps_the_features_and_uai_the_weights_of_rows(tmp_path, seed):
    net = random_network(seed, longest=3, features=6, zeros=1)
    net.save(tmp_path / "net.json.gz")
    net.save(tmp_path / "net.uai")
    assert pk.load(tmp_path / "net.json.gz").features == net.features
    assert log_weights(pk.load(tmp_path / "net.uai")) == pytest.approx(log_weights(net))


@pytest.mark.parametrize("name", ["version-1-markov.json", "version-1-gaussian-markov.json"])
def test_saving_again_changes_no_byte(tmp_path, name):
    pk.load(SAVED / name).save(tmp_path / name)
    saved = (SAVED / name).read_bytes().replace(b'"version": 1', b'"version": 2')
    assert (tmp_path / name).read_bytes() == saved


def test_in_uai_the_last_variable_of_a_scope_changes_fastest(tmp_path):
    net = load_text(tmp_path, "a.uai", "MARKOV 2 2 3 2 2 1 0 0 6 1 2 3 4 5 0 1 7")
    assert np.exp(log_weights(net)) == pytest.approx(7 * np.array([[1, 3, 5], [2, 4, 0]]))


def test_pgmpy_reads_our_uai(tmp_path):
    reader = pytest.importorskip("pgmpy.readwrite").UAIReader
    net = random_network(1, longest=3)
    net.save(tmp_path / "net.uai")
    total = reader(str(tmp_path / "net.uai")).get_model().get_partition_function()
    assert np.log(total) == pytest.approx(logsumexp(log_weights(net)))


def test_pyagrums_own_order_is_recognised(tmp_path):
    text = (
        "MARKOV\n2 # nbr Nodes\n2 3 \n1 # nbr Factors \n2 0 1 \n\n6 # {0, 1}\n 1 2 \n 3 4 \n 5 6\n"
    )
    with pytest.warns(pk.DataWarning, match="pyAgrum"):
        net = load_text(tmp_path, "a.uai", text)
    assert np.exp(log_weights(net)) == pytest.approx(np.array([[1, 3, 5], [2, 4, 6]]))


@pytest.mark.parametrize("name", ["grid4x4", "grid4x4_with_triplets"])
def test_the_public_grids_equal_enumeration(shared, name):
    net = pk.load(shared / f"data/formats/{name}.uai")
    assert net.log_partition().value == pytest.approx(logsumexp(log_weights(net)))
    assert net.query("0").values == pytest.approx(joint(net).reshape(2, -1).sum(axis=1))


def test_what_uai_cannot_hold_is_refused_and_leaves_no_file(tmp_path):
    states = {str(at): (0, 1) for at in range(40)}
    with pytest.raises(pk.TooLarge, match="json"):
        MarkovNetwork(states, [Feature(dict.fromkeys(states, 1), 1)]).save(tmp_path / "a.uai")
    with pytest.raises(pk.FormatError, match="json"):
        MarkovNetwork(states, [Feature({"0": 1}, 800)]).save(tmp_path / "a.uai")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("version-1-markov.json", '"wet": [1]', '"wet": [2]', "from 0 to 1"),
        ("version-1-markov.json", '"wet": [1]', '"dry": [1]', "not a node"),
        ("version-1-markov.json", '"weight": 0.75', '"weight": NaN', "between"),
        ("version-1-gaussian-markov.json", '"precision": -1.0', '"precision": -9', "definite"),
        ("version-1-gaussian-markov.json", '["x", "y"]', '["x", "x"]', "two different"),
        ("field.uai", "4 1", "4 -1", "line .*negative"),
    ],
)
def test_damage_is_named(tmp_path, name, old, new, message):
    with pytest.raises(pk.FormatError, match=message):
        load_text(tmp_path, name, (SAVED / name).read_text().replace(old, new))


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    ("name", "node", "apart"),
    [("field.uai", "1", "02"), ("version-1-gaussian-markov.json", "x", "xz")],
)
def test_every_command_takes_them(tmp_path, name, node, apart):
    model, rows = SAVED / name, tmp_path / "rows.csv"
    run("sample", model, "-n", 600, "-o", rows)
    assert len(run("predict", model, rows, node).splitlines()) == 601
    assert json.loads(run("query", model, node, "--json"))["exact"]
    assert "Markov network" in run("show", model)
    run("convert", model, tmp_path / "graph.dot")
    learned = tmp_path / "learned.json"
    run("learn", rows, "--model", "markov", "-o", learned, "--forbidden", *apart)
    assert json.loads(run("compare", learned, model, "--json"))["shd"] == 0
