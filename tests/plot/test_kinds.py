"""Every kind of model and node can be drawn, shown and reported."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

import pgmkit as pk
from pgmkit.cli import main
from pgmkit.distributions import Tree
from pgmkit.models.markov.feature import Feature
from pgmkit.models.markov.gaussian import GaussianMarkovNetwork
from pgmkit.models.markov.network import MarkovNetwork
from pgmkit.models.tractable.network import TractableNetwork

ASIA = pk.examples.asia()


def markov():
    features = [Feature({"a": 1, "b": 1}, math.log(5)), Feature({"b": 0, "c": 0}, -math.inf)]
    return MarkovNetwork(dict.fromkeys("abc", (0, 1)), features)


def gaussian():
    return GaussianMarkovNetwork([*"abc"], [0, 1, 2], [[2, -1, 0], [-1, 2, 0], [0, 0, 1]])


def regressions():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    return pk.fit(pk.DAG([*"ab"], [("a", "b")]), {"a": x, "b": 2 * x + noise})


KINDS = {
    "trees": lambda: pk.learn(ASIA.sample(500), "hill_climb", local_model="tree"),
    "tables": lambda: TractableNetwork.from_network(ASIA),
    "regressions": regressions,
    "features": markov,
    "precision": gaussian,
}


@pytest.mark.parametrize("key", KINDS)
def test_each_kind_is_drawn_and_shown(key, texts, tmp_path):
    model, path = KINDS[key](), str(tmp_path / "model.json")
    model.save(path)
    assert set(model.types) <= set(texts(model.draw(marginals=True)))
    assert "<svg" in model._repr_html_()

    def show(*arguments):
        result = CliRunner().invoke(main, ["show", path, *arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    assert json.loads(show("--tables", "--json"), parse_constant=pytest.fail)[key]
    assert show("--tables").count("\n\n") == len(model.types)
    report = show("--html")
    assert report.count("<details") == len(model.types)
    assert "<h2>Distributions" in report


def test_undirected_marginals_and_strengths(texts):
    shown = texts(markov().draw(given={"b": 1}))
    assert shown[shown.index("a") + 4 :][:3] == ["1", "78.6%", "83.3%"]  # 11 / 14, then 5 / 6
    assert "0.5" in texts(gaussian().draw())
    assert "direction undecided" not in shown


def test_a_table_and_coefficients(texts):
    shown = texts(ASIA.node("lung").draw())
    assert shown[1:] == ["smoke", "yes", "no", "yes", "10.0%", "1.0%", "no", "90.0%", "99.0%"]
    net = regressions()
    slope = net.coefficients("b")["a"]
    expected = f"{slope.estimate:.3g}  ({slope.lower:.3g} to {slope.upper:.3g})"
    assert expected in texts(net.node("b").draw())


def chain_of_tests(counts):
    """Leaf k is for state k of the parent."""
    tests = [row for k in range(len(counts) - 1) for row in ((0, k), (-1, -1))] + [(-1, -1)]
    states = (tuple(f"s{k}" for k in range(len(counts))),)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return Tree("y", ("no", "yes"), ("x",), states, np.array(tests, np.int32), shares, counts)


def test_a_tree_labels_its_branches_and_leaves(texts):
    shown = texts(chain_of_tests(np.array([[1.0, 9], [5, 15], [30, 10]])).draw())
    assert shown[1:5] == ["s0", "s1 or s2", "s1", "s2"]
    assert shown[-5:] == ["no", "75.0%", "yes", "25.0%", "40 rows"]


def test_a_large_tree_sums_up_what_it_leaves_closed(texts):
    counts = np.column_stack([np.arange(1.0, 101), np.full(100, 10)])
    shown = texts(chain_of_tests(counts).draw())
    end = shown.index(f"85 leaves, {counts[15:].sum():,.0f} rows")
    assert shown[end - 1] == f"{850 / counts[15:].sum():.1%}"
