"""Pairs of columns in which y, given x, is far from normal."""

import numpy as np
import pandas as pd
from scipy import stats

import pgmkit as pk

PAIR = pk.DAG(["x", "y"], [("x", "y")])
SAMPLED = {"method": "likelihood_weighting"}
COLUMNS = {
    "skewed": lambda r, x: r.lognormal(x, 0.6),
    "bounded": lambda r, x: r.beta(np.exp(1 + x / 2), 2),
    "two peaks": lambda r, x: r.choice([-1, 1], len(x)) * (2 + x) + r.normal(0, 0.3, len(x)),
    "spread": lambda r, x: x + np.exp(x / 2) * r.normal(size=len(x)),
    "zeros": lambda r, x: (r.logistic(size=len(x)) < x) * r.gamma(2, np.exp(-x / 2)),
    "counts": lambda r, x: r.negative_binomial(1, 1 / (1 + 8 * np.exp(x / 2))),
    "cents": lambda r, x: r.lognormal(x / 2, 0.4).round(2),
    "heaps": lambda r, x: (
        (r.lognormal(4 + x / 2, 0.4) / (s := r.choice([1, 10], len(x)))).round() * s
    ),
}


def pair(kind, rows=2000, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": COLUMNS[kind](random, x)})


def conditional(net, x, y):
    joint = net.log_likelihood({"x": np.full(len(y), x), "y": y})
    return np.exp(joint - stats.norm.logpdf(x, *mean_and_sd(net.node("x"))))


def mean_and_sd(node):
    return node.coefficients[0, 0], node.residual_sd
