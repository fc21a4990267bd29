"""The grower, through the trees that it fits to given parents."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk


def grown(columns, weights=None):
    """The tree of the last column, given all others."""
    *parents, child = columns
    data = pk.Dataset(columns, types="categorical", weights=weights)
    dag = pk.DAG(columns, [(parent, child) for parent in parents])
    return pk.fit(dag, data, local_model="tree", prior=None).node(child)


@pytest.mark.parametrize(("bits", "idle"), [(2, 0), (2, 3), (3, 1), (5, 0)])
def test_parity_is_found_among_idle_columns(bits, idle):
    random = np.random.default_rng(bits)
    columns = {f"x{index}": random.integers(2, size=5000) for index in range(bits + idle)}
    columns["y"] = sum(columns[f"x{idle + index}"] for index in range(bits)) % 2
    leaves = grown(columns).leaves
    assert len(leaves) == 2**bits
    assert all(max(leaf.probabilities.values()) == 1 for leaf in leaves)


@settings(max_examples=20)
@given(
    st.integers(0, 10**6),
    st.lists(st.sampled_from([2, 2, 3, 6, 70, 260]), min_size=2, max_size=5),
    st.sampled_from([300, 20_000]),
    st.sampled_from(["none", "whole", "real"]),
)
def test_leaves_count_their_rows(seed, sizes, rows, weighting):
    random, columns, total = np.random.default_rng(seed), {}, 0
    for index, size in enumerate([*sizes[1:], min(sizes[0], 6)]):
        noise = random.integers(size, size=rows)
        columns[f"x{index}"] = np.where(random.random(rows) < 0.7, total % size, noise)
        total = total + columns[f"x{index}"]
    weights = {"whole": random.integers(4, size=rows), "real": random.random(rows)}.get(weighting)
    tree = grown(columns, weights)
    for leaf, counts in list(zip(tree.leaves, tree.counts, strict=True))[-8:]:
        inside = np.ones(rows) if weights is None else weights.astype(float)
        for name, states in leaf.given.items():
            inside *= np.isin(columns[name], states)
        assert counts == pytest.approx([inside @ (columns[tree.name] == s) for s in tree.states])
