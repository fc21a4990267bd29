"""The export against PySDD, and what a failed export leaves behind."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pgmkit as pk
from models.tractable.circuit_models import naive_bayes, random_model
from pgmkit.models.tractable import sdd
from pgmkit.models.tractable.network import TractableNetwork

FILES = ["model.sdd", "model.vtree", "weights.json"]


def lone_node(name, states, table):
    network = pk.BayesianNetwork.from_tables({name: states}, {}, {name: table})
    return TractableNetwork.from_network(network)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_weighted_counts_are_probabilities(tmp_path):
    random = np.random.default_rng(0)
    models = [random_model(random)[0] for _ in range(40)]
    models += [
        lone_node("x", ["only"], [1]),
        lone_node("x", [False, True], [0.2, 0.8]),
        lone_node('größe\nc weights 1 "', ["a\nL 0 0 1", "</b>", "\\"], [1 - 1e-30, 1e-30, 0]),
        naive_bayes(random.dirichlet(np.ones(12)), random.dirichlet(np.ones(7), (2, 12))),
    ]
    jobs = []
    for number, net in enumerate(models):
        net.export_sdd(tmp_path / str(number))
        rows = [
            {
                x: own[random.integers(len(own))]
                for x, own in net.states.items()
                if random.random() < share
            }
            for share in (0, 0.3, 0.6, 1, 1, 1)
        ]
        jobs.append((str(tmp_path / str(number)), rows))
    command = [sys.executable, Path(__file__).with_name("sdd_counts.py")]
    printed = subprocess.run(
        command, input=json.dumps(jobs), capture_output=True, text=True, check=True, timeout=60
    )
    for net, (folder, rows), found in zip(models, jobs, json.loads(printed.stdout), strict=True):
        expected = np.exp([net.log_evidence(row) for row in rows])
        np.testing.assert_allclose(found["counts"], expected, rtol=1e-10)
        # PySDD reduces what it reads, so the file was canonical already.
        assert found["decisions"] == Path(folder, "model.sdd").read_text().count("\nD ")


def test_an_export_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for table in ([0.5, 0.5], [0.25, 0.75]):
        lone_node("x", [0, 1], table).export_sdd(tmp_path)
    assert sorted(contents(tmp_path)) == sorted([*FILES, "notes.txt"])
    assert json.loads(contents(tmp_path)["weights.json"]) == {
        "nodes": [{"name": "x", "states": [0, 1], "literals": [1, -1]}],
        "weights": [[1, 1], [0.25, 0.75]],
    }


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    def fail(*_):
        yield "{"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(sdd, "_side_file", fail)
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(OSError, match="No space"):
            lone_node("x", [0, 1], [0.5, 0.5]).export_sdd(folder)
    assert not contents(tmp_path)


@pytest.mark.parametrize("failing", range(6))
def test_an_interrupted_export_leaves_the_old_one(tmp_path, monkeypatch, failing):
    lone_node("x", [0, 1], [0.5, 0.5]).export_sdd(tmp_path)
    before, rename, turns = contents(tmp_path), Path.rename, iter(range(99))

    def interrupt(source, target):
        if next(turns) == failing:
            raise KeyboardInterrupt
        rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupt)
    with pytest.raises(KeyboardInterrupt):
        lone_node("y", [0, 1, 2], [0.5, 0.5, 0]).export_sdd(tmp_path)
    assert contents(tmp_path) == before


def test_refusals(tmp_path):
    net = lone_node("x", [0, 1], [0.5, 0.5])
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        net.export_sdd(tmp_path / "file")
    with pytest.raises(FileNotFoundError, match="no/such'"):
        net.export_sdd(tmp_path / "no" / "such")
    with pytest.raises(pk.TooLarge, match="SDD"):
        net.export_sdd(tmp_path, memory_limit=10)
    assert list(contents(tmp_path)) == ["file"]
