"""Mutual information and sensitivity against the joint table and finite differences."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import pgmkit as pk
from pgmkit.cli import main

ASIA = pk.examples.asia()


def joint_table(net, seen, tables=None):
    """By brute force, not normalised."""
    names, parts = list(net.states), []
    for name in names:
        axes = [names.index(member) for member in (*net.dag.parents(name), name)]
        parts += [(tables or {}).get(name, net.table(name)), axes]
    for name, value in seen.items():
        weights = value if isinstance(value, dict) else {value: 1}
        parts += [[weights.get(state, 0) for state in net.states[name]], [names.index(name)]]
    return np.einsum(*parts, range(len(names)))


def problem(seed):
    random = np.random.default_rng(seed)
    net = ASIA if seed % 3 == 0 else pk.examples.random_network(5, seed, states=(2, 3))
    target, first, second = random.permutation(list(net.states))[:3].tolist()
    row = net.sample(1, seed=seed).to_pandas().iloc[0]
    soft = {state: random.random() for state in net.states[second]}
    return net, target, {first: row[first], second: soft if seed % 2 else row[second]}


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_information_is_that_of_the_joint_table(seed):
    net, target, seen = problem(seed)
    names, joint = list(net.states), joint_table(net, seen)
    found = net.information(target, seen)
    assert set(found) == {n for n in names if n != target and not isinstance(seen.get(n), str)}
    assert list(found.values()) == sorted(found.values(), reverse=True)
    for name, value in found.items():
        pair = np.einsum(joint, range(len(names)), [names.index(target), names.index(name)])
        entropies = [stats.entropy(p) for p in (pair.sum(0), pair.sum(1), pair.ravel())]
        assert value == pytest.approx(entropies[0] + entropies[1] - entropies[2], abs=1e-12)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_derivatives_are_those_of_the_joint_table(seed):
    net, target, seen = problem(seed)
    names, found = list(net.states), net.sensitivity(target, net.states[target][0], seen)

    def answer(entry, change):
        table = net.table(entry.node).astype(complex)
        row = table[tuple(net.states[name].index(s) for name, s in entry.parents.items())]
        own = np.array(net.states[entry.node]) == entry.state
        rest = row * ~own if row[~own].any() else 1.0 * ~own
        row += change * (own - rest / rest.sum())
        joint = joint_table(net, seen, {entry.node: table})
        cells = np.einsum(joint, range(len(names)), [names.index(target)])
        return cells[0] / cells.sum() if abs(cells.sum()) > 1e-14 else np.nan

    assert found.probability == pytest.approx(net.query(target, seen).values[0], abs=1e-12)
    assert len(found) == sum(net.table(name).size for name in names)
    sizes = [abs(entry.derivative) for entry in found]
    assert sizes == pytest.approx(sorted(sizes, reverse=True))
    for entry in found:  # a complex step has no cancellation
        assert entry.derivative == pytest.approx(answer(entry, 1e-20j).imag * 1e20, abs=1e-9)
        moved = [answer(entry, -min(0.05, entry.value)), answer(entry, min(0.05, 1 - entry.value))]
        assert [entry.lowered, entry.raised] == pytest.approx(np.real(moved), abs=1e-7, nan_ok=True)


def test_information_between_normals():
    net = pk.BayesianNetwork.from_coefficients(
        {"y": {"x": 2}, "z": {"y": 1}}, dict.fromkeys("xyz", 1)
    )
    assert dict(net.information("x")) == pytest.approx({"y": np.log(5) / 2, "z": np.log(3) / 2})
    assert dict(net.information("x", given={"y": 1})) == {"z": 0}


def test_information_from_draws_in_a_mixed_network():
    random = np.random.default_rng(0)
    ill = np.arange(20_000) % 2 == 0
    rows = {
        "ill": ill,
        "level": 2 * ill + random.normal(size=len(ill)),
        "other": random.normal(size=len(ill)),
    }
    found = pk.fit(pk.DAG(rows, [("ill", "level")]), rows).information("ill")
    grid = np.linspace(-8, 10, 2001)
    density = (stats.norm.pdf(grid) + stats.norm.pdf(grid, 2)) / 2
    expected = -integrate.trapezoid(density * np.log(density), grid) - stats.norm.entropy()
    assert not found.exact
    assert dict(found) == {"level": pytest.approx(expected, abs=0.015), "other": 0}


def test_a_markov_network_has_the_same_information():
    markov = pk.MarkovNetwork.from_network(ASIA)
    seen = {"dysp": "yes"}
    assert dict(markov.information("lung", seen)) == pytest.approx(
        dict(ASIA.information("lung", seen))
    )


def test_bad_questions_name_their_cause():
    impossible = {"lung": "yes", "either": "no"}
    for ask in ASIA.information, lambda name, seen: ASIA.sensitivity(name, "yes", seen):
        with pytest.raises(pk.ImpossibleEvidence):
            ask("tub", impossible)
        with pytest.raises(pk.OptionError, match="cannot also be given"):
            ask("lung", {"lung": "yes"})
    with pytest.raises(pk.OptionError, match="needs tables"):
        pk.examples.random_gaussian_network(2).sensitivity("x0", 1)


def test_commands_and_pictures(tmp_path):
    model, picture = str(tmp_path / "asia.json"), tmp_path / "picture.svg"
    ASIA.save(model)

    def run(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--json", "--draw", str(picture)])
        return json.loads(result.output)

    found = run("information", model, "lung", "--given", "dysp=yes")["information"]
    assert found == dict(ASIA.information("lung", {"dysp": "yes"}))
    assert "Mutual information with lung" in picture.read_text()
    found = run("sensitivity", model, "lung", "yes")["entries"]
    assert found[0] == next(iter(ASIA.sensitivity("lung", "yes")))._asdict()
    assert "P(lung = yes | smoke = yes)" in picture.read_text()
    found = run("query", model, "lung", "--randomise", "smoke", "no", "1")
    assert found["probabilities"] == pytest.approx([0.01, 0.99])


def test_information_is_sampled_where_exact_inference_does_not_fit():
    net = pk.examples.random_network(40, seed=1, mean_parents=2.5)
    exact = net.information("x0")
    with pytest.warns(pk.InferenceWarning, match="does not fit"):
        sampled = pk.examples.random_network(40, seed=1, mean_parents=2.5).information(
            "x0", memory_limit=2e6
        )
    assert (exact.exact, sampled.exact) == (True, False)
    assert dict(sampled) == pytest.approx(dict(exact), abs=0.01)
