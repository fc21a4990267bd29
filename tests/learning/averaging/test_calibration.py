"""Under the default score, arc probabilities mean what they say, in any units."""

import itertools

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk

KINDS = ["categorical", "continuous", "mixed"]


def noise(kind, rows, columns):
    random = np.random.default_rng(0)
    labels = {"categorical": columns, "continuous": 0, "mixed": columns // 2}[kind]
    return pd.DataFrame(
        {
            f"c{k}": random.choice(list("abcde"), rows) if k < labels else random.normal(size=rows)
            for k in range(columns)
        }
    )


def sample(kind, seed, nodes=8, rows=150):
    """A network's graph and rows, few enough to leave many arcs in doubt."""
    if kind == "categorical":
        truth = pk.examples.random_network(nodes, seed, concentration=1)
        return truth.dag, truth.sample(rows, seed=seed).to_pandas()
    truth = pk.examples.random_gaussian_network(nodes, seed, mean_parents=1.5)
    frame = truth.sample(rows // 2, seed=seed).to_pandas()
    if kind == "mixed":
        # Cutting any other node would leave its neighbours dependent given it.
        for leaf in (name for name in frame if not truth.dag.children(name)):
            frame[leaf] = np.where(frame[leaf] > 0, "high", "low")
    return truth.dag, frame


def adjacencies(found):
    return np.array([found.adjacency(*pair) for pair in itertools.combinations(found.nodes, 2)])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "columns"), [(1000, 12), (5000, 8), (40, 10)])
def test_a_posterior_finds_nothing_in_noise(kind, rows, columns):
    found = pk.posterior(noise(kind, rows, columns))
    # With few rows, chance gives a table one such pair now and then.
    assert len(found.consensus().arcs) <= (rows < 100)
    assert adjacencies(found).mean() < 0.07  # about what the prior gives a pair


@pytest.mark.parametrize("kind", KINDS)
def test_a_bootstrap_finds_next_to_nothing_in_noise(kind):
    found = pk.bootstrap(noise(kind, 200, 30), "hill_climb", replicates=50)
    assert len(found.consensus().arcs) <= 2


@pytest.mark.parametrize("kind", KINDS[1:])
def test_units_change_nothing(kind):
    frame = sample(kind, 0)[1]
    scaled = frame.copy()
    for name, unit in zip(frame.select_dtypes(float), itertools.cycle([0.05, 1e6, -1e-6])):
        scaled[name] = unit * (frame[name] + 3)
    expected = adjacencies(pk.posterior(frame))
    assert adjacencies(pk.posterior(scaled)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_links_are_real_as_often_as_they_are_said_to_be(kind):
    said, real = [], []
    for seed in range(100):
        dag, frame = sample(kind, seed)
        found, links = pk.posterior(frame), set(map(frozenset, dag.arcs))
        said += list(adjacencies(found))
        real += [frozenset(pair) in links for pair in itertools.combinations(found.nodes, 2)]
    said, real = np.array(said), np.array(real)
    assert real[(said > 0.8) & (said < 0.98)].mean() == pytest.approx(0.9, abs=0.09)
    assert real[said > 0.98].mean() > 0.96
    assert real[said < 0.1].mean() < 0.12
