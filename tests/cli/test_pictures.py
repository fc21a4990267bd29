"""Pictures and reports from the command line."""

import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

import pgmkit as pk


@pytest.fixture(autouse=True)
def saved_model(run):
    pk.examples.asia().save("asia.json")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("show asia.json lung --steps 1", "3 of 8 nodes"),
        ("show asia.json --tiers asia,smoke --tiers lung", "Tier 2"),
        ("show asia.json --given smoke=yes", "10.0%"),
        ("show asia.json --node-group Risks=asia,smoke --layout force --labels", "Risks"),
        ("compare asia.json asia.json --title Same --node-group Signs=xray", "Signs"),
        ("query asia.json lung", "0.055"),
        ("compare asia.json asia.json", "in both (8)"),
        ("bootstrap asia.csv --replicates 2 --method hill_climb --around lung", "1.00"),
    ],
)
def test_commands_draw(run, line, text):
    run(f"{line} --draw out.svg")
    assert text in Path("out.svg").read_text(encoding="utf-8")


def test_tiers_thresholds_and_groups_reach_their_pictures(run):
    tiers = "--method hill_climb --tiers asia,smoke --tiers xray"
    run(f"learn asia.csv {tiers} -o learned.json")
    run(f"bootstrap asia.csv --replicates 2 {tiers} --consensus consensus.json")
    for model in ("learned", "consensus"):
        assert "Tier 2" in run(f"show {model}.json --html").stdout
    pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]]).save("markov.json")
    assert "1 link below 0.6" in run("show markov.json --threshold 0.6 --html").stdout
    run("explore asia.json --node-group Risks=asia,smoke --layout force -o page.html")
    assert "Risks" in Page("page.html").texts
    assert "NAME=a,b,c" in run("show asia.json --node-group asia --html", 2).stderr
    refused = run("bootstrap asia.csv --node-group a=smok --draw out.svg", 1)
    assert "did you mean 'smoke'" in refused.stderr
    assert not refused.stdout


def test_a_report_is_self_contained_and_names_stay_text(run):
    name = '<script src="x">&amp;'
    states = {name: ["<img>", "b"], "y": [0, 1]}
    tables = {name: [0.5, 0.5], "y": [[0.1, 0.9], [0.8, 0.2]]}
    pk.BayesianNetwork.from_tables(states, {"y": [name]}, tables).save("odd.json")
    run("show odd.json --html report.html")
    page = Page("report.html")
    assert not {"script", "img", "link"} & set(page.tags)
    assert page.tags.count("svg") == 2
    assert name in page.texts
    targets = {f"#{value}" for key, value in page.attributes if key == "id"}
    assert {value for key, value in page.attributes if key in ("href", "src")} == targets
    assert run("show odd.json --html").stdout == Path("report.html").read_text(encoding="utf-8")


def test_a_large_report_has_each_nodes_neighbourhood(run):
    net = pk.examples.random_network(110)
    net.save("large.json")
    run("show large.json --html report.html")
    page = Page("report.html")
    assert page.tags.count("details") == 110
    assert page.tags.count("svg") == 1 + len({end for arc in net.dag.arcs for end in arc})


def test_mistakes_leave_no_file(run, monkeypatch):
    assert ".html" in run("show asia.json --html asia.json", 1).stderr
    assert "need --draw" in run("show asia.json --steps 1", 2).stderr
    assert "need --draw" in run("show asia.json --given lung=yes", 2).stderr
    assert re.search("svg.*png", run("bootstrap absent.csv --draw out.gif", 1).stderr)
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert 'pip install ".[plot]"' in run("show asia.json --html out.html", 1).stderr
    assert not list(Path().glob("out.*"))
