"""Small networks that are hard to integrate over, and plain ways to do so."""

import functools

import numpy as np
import pandas as pd

import pgmkit as pk
from inference.approximate.references import coin, normal
from pgmkit.distributions import Regression
from pgmkit.distributions.regression import ConditionalGaussian


def faulty_gauge(chance=0.02, *extra):
    """y copies x, unless F. The evidence y = 35 has a narrow explanation and a broad one."""
    parts = normal("y", 0.01, x=1), normal("y", 30, x=1)
    gauge = ConditionalGaussian("y", (), ("F", "x"), ((0, 1), ()), parts)
    return pk.BayesianNetwork([coin("F", chance), normal("x", 10), gauge, *extra])


def logistic(name, intercept, **slopes):
    row = normal(name, 1, intercept, **slopes)
    return Regression(name, (0, 1), row.parents, row.parent_states, "logistic", row.coefficients)


def poisson(name, intercept, **slopes):
    row = normal(name, 1, intercept, **slopes)
    return Regression(name, (), row.parents, row.parent_states, "poisson", row.coefficients)


def wage_frame(rows=2000, seed=0):
    """`wage` has zeros and a heap, `tax` all but copies it, and `odd` has two explanations."""
    random = np.random.default_rng(seed)
    skill = random.normal(size=rows)
    wage = np.exp(1 + skill / 2 + random.normal(size=rows) / 2)
    wage[(wage > 4) & (wage < 6) & (random.random(rows) < 0.6)] = 5
    wage[random.logistic(size=rows) > 1.5 + skill] = 0
    return pd.DataFrame(
        {
            "skill": skill,
            "wage": wage,
            "tax": np.log1p(wage) + random.normal(0, 0.01, rows),
            "spend": np.sqrt(wage) + random.normal(0, 0.5, rows),
            "odd": skill**2 + random.normal(0, 0.05, rows),
            "days": np.round(20 * np.exp(skill / 2 + random.normal(size=rows) / 3)) - 10,
        }
    )


@functools.cache
def wages():
    frame = wage_frame()
    arcs = [("skill", name) for name in ("wage", "odd", "days")]
    return pk.fit(pk.DAG(frame.columns, [*arcs, ("wage", "tax"), ("wage", "spend")]), frame)


def weighted_draws(net, given, count=200_000):
    """Likelihood weighting by hand, for evidence on nodes that have no children."""
    nodes = {name: net.node(name) for name in net.types}
    rest = pk.BayesianNetwork(node for name, node in nodes.items() if name not in given)
    draws = rest.sample(count).to_pandas()
    return draws, np.exp(net.log_likelihood(draws.assign(**given)) - rest.log_likelihood(draws))


def moments(values, weights):
    mean = np.average(values, weights=weights)
    return np.array([mean, np.average((values - mean) ** 2, weights=weights) ** 0.5])


@functools.cache
def near_copies():
    """The density of `log` given `pay` is a needle on the flat tail of gross errors."""
    random = np.random.default_rng(0)
    age = random.uniform(20, 60, 3000)
    pay = np.exp(age / 40 + random.normal(size=3000) / 2)
    frame = pd.DataFrame({"age": age, "pay": pay, "log": np.log(pay)})
    return pk.fit(pk.DAG(frame.columns, [("age", "pay"), ("pay", "log")]), frame), frame[:300]
