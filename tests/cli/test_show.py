"""pgmkit show."""

import json
from pathlib import Path

import pytest

from pgmkit.examples import asia, random_network


@pytest.fixture(autouse=True)
def saved_model(run):
    asia().save("asia.json")


def test_the_graph_is_listed_whole(run):
    assert "dysp (yes, no) <- bronc, either" in run("show asia.json").stdout
    random_network(100).save("large.json")
    assert "\n  x99 (" in run("show large.json").stdout


def test_tables_are_labelled(run):
    assert run("show asia.json lung").stdout.split() == [
        *["P(lung", "|", "smoke)"],
        *["smoke", "|", "yes", "no"],
        *["yes", "|", "0.1", "0.9"],
        *["no", "|", "0.01", "0.99"],
    ]
    assert run("show asia.json --tables").stdout.count("P(") == 8


def test_json_for_programs(run):
    shown = json.loads(run("show asia.json lung --json").stdout)
    assert shown["tables"] == {"lung": [[0.1, 0.9], [0.01, 0.99]]}
    assert shown["undecided"] == []  # as the network was stated
    assert (shown["states"]["xray"], shown["parameter_count"]) == (["yes", "no"], 18)


def test_mistakes_give_one_line(run):
    Path("cut.json").write_text(Path("asia.json").read_text()[:200])
    for arguments, message in [
        ("cut.json", "cut short"),
        ("absent.json", "absent.json: No such file"),
        ("asia.json lungs", "did you mean 'lung'"),
    ]:
        [line] = run(f"show {arguments}", 1).stderr.splitlines()
        assert message in line
