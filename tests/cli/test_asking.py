"""pgmkit query, predict and sample."""

import csv
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import pgmkit as pk

AWKWARD = ["NA", 'a,"b"\nc', ">=7.5", " größe", "-1", "+ve", "=A1", "-2+3"]


@pytest.fixture(autouse=True)
def models(run):
    pk.BayesianNetwork.from_tables(
        {"rain": ["no", "yes"], "wet": [0, 1]},
        {"wet": ["rain"]},
        {"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0, 1]]},
    ).save("garden.json")
    pk.BayesianNetwork.from_tables({"a=b": AWKWARD}, {}, {"a=b": [1 / 8] * 8}).save("odd.json")


def table(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("evidence", "yes"),
    [
        ("", 0.2),
        ("--given wet=1", 0.2 / 0.28),
        ("--do wet=1", 0.2),
        ("--likelihood wet 1 3 --likelihood wet 0 1", 0.6 / (0.6 + 0.8 * 1.2)),
    ],
)
def test_query(run, evidence, yes):
    found = json.loads(run(f"query garden.json rain {evidence} --json").stdout)
    assert found["probabilities"] == pytest.approx([1 - yes, yes])
    assert (found["states"], found["exact"]) == ([["no", "yes"]], True)


def test_other_kinds_of_query(run):
    joint = json.loads(run("query garden.json wet rain --json").stdout)["probabilities"]
    assert np.allclose(joint, [[0.72, 0], [0.08, 0.2]])
    assert "Approximate, by gibbs" in run("query garden.json rain --method gibbs").stdout
    assert run("query garden.json rain --most-probable --given wet=1").stdout == "rain = yes\n"
    best = json.loads(run("query odd.json --most-probable --given a=b=>=7.5 --json").stdout)
    assert best == {"most_probable": {"a=b": ">=7.5"}}


def test_numeric_nodes(run):
    x = np.linspace(-3, 3, 50)
    net = pk.fit(pk.DAG(["x", "y"], [("x", "y")]), {"x": x, "y": 2 * x + np.sin(40 * x) / 100})
    net.save("line.json")
    found = json.loads(run("query line.json y --given x=1.5 --json").stdout)
    assert (found["mean"], found["sd"] < 1) == (pytest.approx(3, abs=0.1), True)
    assert "by gaussian" in run("query line.json y --method gaussian").stdout
    Path("new.csv").write_text("x;y\n1,5;7\n")
    for options in ("", "--decimal ,"):
        header, row = table(run(f"predict line.json new.csv y --probabilities {options}").stdout)
        assert header == ["y", "sd(y)"]
        assert list(map(float, row)) == pytest.approx([found["mean"], found["sd"]])
    run("sample line.json -n 5 -o rows.csv")
    assert np.array_equal(pk.Dataset("rows.csv").values("y"), net.sample(5).values("y"))


def test_predict_ignores_the_target_and_keeps_the_order(run):
    Path("new.csv").write_text("id,rain,wet\n9,no,1\n3,yes,0\n5,maybe,\n")
    assert run("predict garden.json new.csv rain").stdout == "rain\nyes\nno\nno\n"
    found = json.loads(run("predict garden.json new.csv rain --probabilities --json").stdout)
    assert found["columns"] == ["rain", "rain=no", "rain=yes"]
    assert [row[2] for row in found["rows"]] == pytest.approx([0.2 / 0.28, 0, 0.2])
    assert "'maybe'" in run("predict garden.json new.csv wet", status=1).stderr
    for option in ("--unseen missing", "--missing maybe"):
        assert run(f"predict garden.json new.csv wet {option}").stdout == "wet\n0\n1\n0\n"


@pytest.mark.parametrize("options", ["", "--missing maybe"])
def test_predict_answers_a_row_of_missing_values(run, options):
    Path("new.csv").write_text("rain,wet\n,\n,1\n,\n,1\n")
    assert run(f"predict garden.json new.csv rain {options}").stdout == "rain\nno\nyes\nno\nyes\n"


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.parquet"])
def test_a_sample_reads_back_as_drawn(run, name):
    assert run(f"sample odd.json -n 200 --seed 3 --verbatim -o {name}").stderr == ""
    drawn = pk.load("odd.json").sample(200, seed=3)
    assert np.array_equal(pk.Dataset(name, states=drawn.states).codes("a=b"), drawn.codes("a=b"))


def test_a_spreadsheet_gets_no_formulas(run):
    result = run("sample odd.json -n 200")
    assert {cell for [cell] in table(result.stdout)[1:]} == {*AWKWARD[:-2], "'=A1", "'-2+3"}
    assert "--verbatim" in result.stderr


def test_a_long_sample_comes_in_parts_that_differ(run, monkeypatch):
    monkeypatch.setattr(sys.modules["pgmkit.cli.sample"], "_CELLS_AT_ONCE", 200)
    header, *rows = table(run("sample garden.json -n 250 --given wet=1").stdout)
    assert (header, len(rows), {wet for _, wet in rows}) == (["rain", "wet"], 250, {"1"})
    assert rows[:100] != rows[100:200]
    found = json.loads(run("sample garden.json -n 250 --given wet=1 --json").stdout)
    assert found["rows"] == [[rain, 1] for rain, _ in rows]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("query garden.json", 2, "name a node"),
        ("query garden.json Rain", 1, "did you mean 'rain'"),
        ("query garden.json rain --given wet", 2, "NAME=VALUE"),
        ("query garden.json rain --given wett=1", 1, "did you mean 'wet'"),
        ("query garden.json rain --given wet=2", 1, "0, 1"),
        ("query garden.json rain --given wet=1 --given wet=0", 1, "twice"),
        ("query garden.json rain --given wet=1 --likelihood wet 0 1", 1, "already given"),
        ("sample garden.json -n 5 --given rain=yes --given wet=0 -o a.csv", 1, "probability"),
        ("sample garden.json -n 5 -o a.xlsx", 1, "names end in .csv"),
        ("sample garden.json -n 5 -o absent/a.csv", 1, "absent/a.csv: No such file"),
        ("predict garden.json asia.csv rain -o asia.csv", 1, "is the data itself"),
        ("predict garden.json asia.csv rain -o a.csv", 1, "no column"),
    ],
)
def test_a_mistake_gives_one_message_and_no_output(run, line, status, message):
    before = sorted(os.listdir())
    result = run(line, status)
    assert (result.stdout, result.stderr.count("Error: ")) == ("", 1)
    assert message in result.stderr
    assert sorted(os.listdir()) == before
