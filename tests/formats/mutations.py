"""A Hypothesis strategy that damages a text, a token at a time."""

import re

import numpy as np
from hypothesis import strategies as st

import pgmkit as pk

STRANGERS = ["", "null", "true", "[]", "{}", "[[]]", '""', "-1", "0", "1e999", "nan", "/*", "\0"]


@st.composite
def mutations(draw, text):
    tokens = re.findall(r'\s*(?:"[^"\n]*"|[\w.]+|\S)', text)
    replacements = st.sampled_from(STRANGERS) | st.sampled_from(tokens.copy())
    for _ in range(draw(st.integers(1, 2))):
        start = draw(st.sampled_from(range(len(tokens))))
        tokens[start : start + draw(st.sampled_from([1, 1, 1, 0, 3, 5]))] = [draw(replacements)]
    return "".join(tokens)


def assert_refused_or_usable(path):
    """Only loading may refuse. A network that loads must work."""
    try:
        net = pk.load(path)
    except pk.FormatError as error:
        assert path.name in str(error)  # noqa: PT017
    else:
        assert np.isfinite(net.log_likelihood(net.sample(5))).all()
