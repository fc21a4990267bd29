"""Pictures of graphs show the graph: its links, tiers and neighbourhoods."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from pgmkit.plot.layout import Arranger
from pgmkit.plot.links import Link
from pgmkit.plot.scene import PALE_GREY, Box, Scene, Text
from plot.scenes import assert_nothing_is_clipped, assert_shows, parts

ASIA = pk.examples.asia()
TIERS = [["asia", "smoke"], ["tub", "lung", "bronc"], ["xray", "dysp"]]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.data())
def test_every_link_joins_its_own_nodes_the_right_way(data):
    nodes = [f"n{index}" * (1 + index % 3) for index in range(data.draw(st.integers(2, 12)))]
    pairs = data.draw(st.lists(st.sampled_from([*itertools.combinations(nodes, 2)]), unique=True))
    cut = data.draw(st.integers(0, len(pairs)))
    graph = pk.PDAG(nodes, pairs[:cut], pairs[cut:])
    assert_shows(graph)
    tier = {node: data.draw(st.integers(0, 3)) for node in nodes}  # which arcs may go against
    assert_shows(graph, tiers=[[node for node in nodes if tier[node] == k] for k in range(3)])


def test_a_graph_too_dense_to_route_is_still_whole():
    nodes = [f"n{index}" for index in range(22)]
    assert_shows(pk.PDAG(nodes, itertools.combinations(nodes, 2)))
    assert_shows(pk.PDAG(nodes, edges=itertools.combinations(nodes, 2)))


def test_a_legend_appears_only_for_undecided_edges(texts):
    assert sorted(texts(ASIA.dag.draw())) == sorted(ASIA.dag.nodes)
    assert "direction undecided" in texts(ASIA.cpdag.draw())


def test_each_tier_has_a_band_with_just_its_nodes(texts):
    picture = ASIA.draw(tiers=dict(zip(["risk", "disease", "sign"], TIERS, strict=True)))
    assert {"risk", "disease", "sign", "in no tier"} <= set(texts(picture))
    shapes = list(picture._scene.shapes())
    bands = [
        (y + s.y, s.height) for _, y, s in shapes if isinstance(s, Box) and s.fill == PALE_GREY
    ]
    heights = {s.text: y + s.y for _, y, s in shapes if isinstance(s, Text)}
    inside = [{n for n in ASIA.dag.nodes if top < heights[n] < top + size} for top, size in bands]
    assert inside == [set(tier) for tier in TIERS]


def test_results_know_their_tiers(texts):
    data, knowledge = ASIA.sample(300), pk.Knowledge(tiers=TIERS)
    for found in (
        pk.search(data, "hill_climb", knowledge=knowledge),
        pk.bootstrap(data, "hill_climb", replicates=3, knowledge=knowledge),
        pk.posterior(data, knowledge=knowledge),
    ):
        assert "Tier 3" in texts(found.draw())
        assert "Tier 3" not in texts(found.draw(tiers=[]))


def test_a_hub_does_not_crowd_out_a_neighbourhood(texts):
    genes = [f"g{index}" for index in range(2000)]
    arcs = [("g0", gene) for gene in genes[1:1990]] + [("g7", "g1990"), ("g1990", "g1991")]
    dag = pk.DAG(genes, arcs)
    shown = texts(dag.draw(around="g7"))
    assert {"g0", "g7", "g1990", "g1991", "+1,962"} <= set(shown)
    assert "30 of 2,000 nodes" in " ".join(shown)
    assert set(texts(dag.draw(around="g7", steps=1))) & set(genes) == {"g0", "g7", "g1990"}
    assert "within 1 step of g0" in " ".join(texts(dag.draw()))
    assert dag._repr_svg_() is None
    assert "2,000 nodes" in dag._repr_html_()


def test_a_difference_marks_each_kind_of_link(texts):
    truth = pk.PDAG([*"abcd"], [("a", "b"), ("b", "c"), ("c", "d")])
    learned = pk.PDAG([*"abcd"], [("a", "b"), ("c", "b")], [("a", "d")])
    picture = pk.compare(learned, truth).draw()
    lines = {name: part.items[0].stroke for name, (*_, part) in parts(picture._scene).items()}
    looks = [lines[name] for name in ("a → b", "c → b", "a — d", "c → d")]
    assert len({(stroke.width, stroke.dashes) for stroke in looks}) == 4  # even without colour
    assert "missing: only in the true graph (1)" in texts(picture)


def test_confidence_is_written_on_the_links():
    found = pk.bootstrap(ASIA.sample(200), "hill_climb", replicates=10)
    picture = found.draw(threshold=0.3)
    links = [name.split() for name in parts(picture._scene) if " " in name]
    pairs = itertools.combinations(found.nodes, 2)
    assert len(links) == sum(found.adjacency(*pair) >= 0.3 for pair in pairs)
    for tail, sign, head, label in links:
        assert float(label) == pytest.approx(found.adjacency(tail, head))
        assert (sign == "→") == (found.direction(tail, head) >= 0.75)
    assert_nothing_is_clipped(picture._scene)


def test_charts_are_not_clipped():
    data = ASIA.sample(300)
    found = pk.search(data)
    for picture in (
        found.draw(trace=True),
        pk.search(data, "pc").draw(trace=True),
        ASIA.draw(given={"xray": "yes"}, title="word " * 50),
        ASIA.effect("smoke", "dysp").draw(),
        pk.cross_validate(data, found.dag, folds=3, prior=None).draw(),
    ):
        figure = picture.figure
        drawn = figure.get_tightbbox()
        assert all(figure.bbox_inches.contains(*corner) for corner in drawn.corners())


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"around": "lungs"}, "did you mean 'lung'"),
        ({"around": []}, "from 1 to"),
        ({"steps": -1}, "steps must be"),
        ({"max_nodes": 501}, "at most 500"),
        ({"tiers": [["asia"], ["asia"]]}, "twice"),
        ({"tiers": ["asia"]}, "list of names"),
        ({"title": 3}, "title must be text"),
        ({"samples": 3}, "applies only with"),
    ],
)
def test_bad_options_are_named(view, message):
    with pytest.raises(pk.OptionError, match=message):
        ASIA.draw(**view)


def test_a_layout_of_over_a_thousand_nodes_prints_nothing(capfd):
    links = [Link(f"x{number}", f"y{number}") for number in range(501)]
    boxes = {name: Scene(20, 10) for link in links for name in link[:2]}
    assert len(Arranger(boxes, links, [Scene(0, 0)] * 501).in_layers({}).centres) == 1002
    assert capfd.readouterr().err == ""
