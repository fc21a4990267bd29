"""The commands on a table with measurements, counts and groups."""

import json
from pathlib import Path

import pytest

import pgmkit as pk
from models.bayesian.mixed_models import mixed_frame


@pytest.fixture
def herd(run):
    frame = mixed_frame(300)
    frame.assign(forced=frame.index % 3 == 0).to_csv("herd.csv", index=False)


@pytest.mark.usefixtures("herd")
@pytest.mark.parametrize(
    ("flags", "reading", "learning"),
    [
        ("", {}, {}),
        (
            "--local-model conditional_gaussian --columns sex,age,weight",
            {"columns": ["sex", "age", "weight"]},
            {"local_model": "conditional_gaussian"},
        ),
        (
            "--types visits=count --groups farm --interventions weight=forced --covariates age "
            "--local-model additive --random-intercept --max-parents 2",
            {"types": {"visits": "count"}, "groups": "farm", "interventions": {"weight": "forced"}},
            {
                "local_model": "additive",
                "random_intercept": True,
                "knowledge": pk.Knowledge(covariates=["age"]),
                "max_parents": 2,
            },
        ),
        (
            "--columns age,weight --method k2 --order weight,age",
            {"columns": ["age", "weight"]},
            {"method": pk.methods.K2(order=("weight", "age"))},
        ),
    ],
)
def test_flags_mean_what_the_python_options_do(run, flags, reading, learning):
    result = run(f"learn herd.csv -o model.json {flags}")
    pk.learn(pk.Dataset("herd.csv", **reading), **learning).save("expected.json")
    assert Path("model.json").read_text() == Path("expected.json").read_text()
    assert "age continuous" in " ".join(result.stdout.split())
    assert "--types NAME=" in result.stdout


@pytest.mark.usefixtures("herd")
def test_discretising(run):
    result = run("learn herd.csv -o model.json --discretise hartemink --bins age=4 --json")
    expected = pk.discretise("herd.csv", "hartemink", bins={"age": 4})
    assert pk.load("model.json").cut_points == expected.cut_points
    assert json.loads(result.stdout)["types"] == expected.types


def test_showing_coefficients(run):
    dag = pk.DAG(["age", "sex", "weight"], [("age", "weight"), ("sex", "weight")])
    (net := pk.fit(dag, mixed_frame())).save("model.json")
    assert "weight (continuous; normal) <- age, sex" in run("show model.json").stdout
    assert run("show model.json weight").stdout == f"{net.coefficients('weight')}\n"
    shown = json.loads(run("show model.json --tables --json").stdout)
    assert list(shown["tables"]) == ["sex"]
    rows = shown["regressions"]["weight"]["coefficients"]
    assert [tuple(row.values()) for row in rows] == list(net.coefficients("weight"))
