"""Small random networks, and the test of whether two networks are the same."""

import numpy as np
from hypothesis import strategies as st

from pgmkit.examples import random_network

networks = st.builds(
    random_network,
    nodes=st.integers(1, 6),
    seed=st.integers(0, 10_000),
    states=st.just((1, 4)),
    concentration=st.sampled_from([0.05, 1]),
)


def assert_same(first, second):
    assert first.dag.nodes == second.dag.nodes
    assert (first.dag, first.cpdag) == (second.dag, second.cpdag)
    assert repr(first.states) == repr(second.states)  # unlike ==, tells 1 from True and 1.0
    for name in first.dag.nodes:
        assert np.array_equal(first.table(name), second.table(name))
        assert np.array_equal(first.node(name).counts, second.node(name).counts)
        assert first.node(name).prior == second.node(name).prior
