"""A Hypothesis strategy for small DAGs."""

import itertools

from hypothesis import strategies as st

from pgmkit.graph import DAG


@st.composite
def dags(draw, most=9):
    names = list("abcdefghi"[: draw(st.integers(2, most))])
    pairs = itertools.combinations(draw(st.permutations(names)), 2)
    density = draw(st.integers(1, 4))
    return DAG(names, [pair for pair in pairs if draw(st.integers(0, 4)) < density])
