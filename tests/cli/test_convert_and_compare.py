"""pgmkit convert and pgmkit compare."""

import json
import os
from pathlib import Path

import pgmkit as pk
from models.bayesian.random_models import assert_same


def test_a_chain_of_conversions_loses_nothing(run):
    pk.examples.asia().save("a.json")
    for step in ("a.json a.bif", "a.bif -o a.net.gz", "a.net.gz a.xmlbif", "a.xmlbif b.json"):
        assert run(f"convert {step}").stdout == f"Saved to {step.split()[-1]}\n"
    assert_same(pk.load("b.json"), pk.examples.asia())
    assert json.loads(run("convert b.json a.dot --json").stdout)["model"] == "a.dot"
    assert '"lung" -> "either"' in Path("a.dot").read_text()


def test_a_conversion_that_fails_leaves_the_files_as_they_were(run):
    pk.BayesianNetwork.from_tables({"a b": ["x"]}, {}, {"a b": [1]}).save("a.json")
    Path("old.net").write_text("node a")
    for arguments, message in [
        ("a.json old.net", "NET cannot spell the name 'a b'"),
        ("a.json ./a.json", "is the model itself"),
        ("a.json a.png", "names end in .json or .bif"),
        ("old.net b.json", "old.net: line 1: "),
        ("absent.bif b.json", "absent.bif: No such file"),
    ]:
        result = run(f"convert {arguments}", status=1)
        assert (message in result.stderr, result.stderr.count("\n"), result.stdout) == (True, 1, "")
    assert "name one file" in run("convert a.json", status=2).stderr
    assert sorted(os.listdir()) == ["a.json", "asia.csv", "old.net"]
    assert Path("old.net").read_text() == "node a"


def test_compare(run):
    truth = pk.examples.asia()
    truth.save("truth.bif")
    arcs = {*truth.dag.arcs, ("asia", "smoke")} - {("either", "xray")}
    pk.fit(pk.DAG(truth.dag.nodes, arcs), "asia.csv").save("learned.json")
    found = json.loads(run("compare learned.json truth.bif --json").stdout)
    assert (found["shd"], found["precision"], found["recall"]) == (2, 7 / 8, 7 / 8)
    assert (found["missing"], found["extra"]) == ([["either", "xray"]], [["asia", "smoke"]])
    assert "missing: either -- xray" in run("compare learned.json truth.bif").stdout
    pk.examples.random_network(2).save("other.json")
    assert "same nodes" in run("compare other.json truth.bif", status=1).stderr
