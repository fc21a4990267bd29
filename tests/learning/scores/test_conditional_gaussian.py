"""A search scores conditional Gaussian families from raw moments, and loses nothing by it."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores import gaussian_reference as slow
from learning.scores.test_gaussian import close, seeds
from pgmkit._core.score import supported_kernels

MODEL = "conditional_gaussian"
STATES = (2, 3, 5, 2, 4, 9, 70, 300)


def wide_table(rows, seed):
    """More numbers than a vector holds, and labels that share a code or need two bytes."""
    random = np.random.default_rng(seed)
    labels = {f"c{index}": random.integers(k, size=rows) for index, k in enumerate(STATES)}
    table = slow.linear_table(11, rows, seed)
    table["x1"] = table["x1"] + labels["c1"] * table["x0"]
    table["x2"] = 1e9 + 1e3 * table["x2"] + 1e3 * labels["c0"]
    return table | labels, dict.fromkeys(labels, "categorical")


def assert_neighbours_are_scored_as_alone(data, child, parents):
    def alone(chosen):
        return pk.local_score(data, child, chosen, "bic", local_model=MODEL)

    present, others = slow.neighbour_scores(data, child, parents, "bic", MODEL)
    assert present == close(alone(parents))
    assert others == {name: close(alone(set(parents) ^ {name})) for name in others}


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@settings(max_examples=12)
@given(seeds, st.integers(0, 6), st.sets(st.sampled_from(range(7)), max_size=3), st.booleans())
def test_each_neighbour_gets_the_score_that_it_has_alone(seed, numbers, labels, is_weighted):
    table, types = wide_table(1500, seed)
    weights = np.random.default_rng(seed).integers(4, size=1500) / 2 if is_weighted else None
    parents = [f"x{10 - index}" for index in range(numbers)] + [f"c{index}" for index in labels]
    data = pk.Dataset(table, types=types, weights=weights)
    assert_neighbours_are_scored_as_alone(data, "x1", parents)


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize("shift", [1e2, 1e4, 1e8])
@pytest.mark.parametrize(("child", "parents"), [("x", ["two"]), ("y", ["two", "x"]), ("y", [])])
def test_cells_that_lie_far_apart_cost_no_digits(shift, child, parents):
    table = slow.mixed_table(600, seed=1)
    table["x"] = table["x"] + shift * (table["two"] == "a")
    table["z"] = np.where(table["flag"] == "yes", 0, table["z"])
    assert_neighbours_are_scored_as_alone(pk.Dataset(table), child, parents)


def test_every_kernel_and_thread_count_gives_the_same_digits(monkeypatch):
    table, types = wide_table(5000, seed=0)
    data, results = pk.Dataset(table, types=types), []
    for threads, kernels in zip((1, 2, 3), itertools.cycle(supported_kernels())):
        monkeypatch.setenv("PGMKIT_KERNELS", kernels)
        found = pk.search(data, "hill_climb", score="bic", local_model=MODEL, threads=threads)
        results.append((found.dag, found.score, found.trace))
    assert results[0] == results[1] == results[2]
    assert found.score == close(pk.score(found.dag, data, "bic", local_model=MODEL))
