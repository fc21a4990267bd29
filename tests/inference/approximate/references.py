"""Slow and plain answers, and small networks made to be hard for samplers."""

import numpy as np

import pgmkit as pk
from pgmkit.distributions import Regression, Table

SAMPLERS = ["likelihood_weighting", "gibbs", "metropolis"]
METHODS = [*SAMPLERS, "loopy", "mean_field"]


def weights_of(net, targets, given=None, do=None):
    """The joint probability of the targets and the evidence, summed from the tables."""
    axis, operands = {name: index for index, name in enumerate(net.states)}, []
    for name, states in net.states.items():
        if name not in (do or {}):
            operands += [net.table(name), [axis[n] for n in (*net.dag.parents(name), name)]]
        if (known := {**(given or {}), **(do or {})}.get(name)) is not None:
            soft = known if isinstance(known, dict) else {known: 1.0}
            operands += [np.array([soft.get(state, 0.0) for state in states]), [axis[name]]]
    return np.einsum(*operands, [axis[name] for name in targets], optimize=len(axis) > 8)


def posterior(net, targets, given=None, do=None):
    weights = weights_of(net, targets, given, do)
    return weights / weights.sum()


def all_pairs(roots, table, prior=(0.5, 0.5)):
    """Binary roots with a child for each pair, and the evidence that ties them all together."""
    names = [f"r{index}" for index in range(roots)]
    parents = {f"{a}{b}": [a, b] for place, a in enumerate(names) for b in names[:place]}
    child = np.stack([1 - np.array(table), table], axis=-1)
    tables = {**dict.fromkeys(names, prior), **dict.fromkeys(parents, child)}
    net = pk.BayesianNetwork.from_tables(dict.fromkeys(tables, (0, 1)), parents, tables)
    return net, dict.fromkeys(parents, 1)


def normal(name, sd, intercept=0.0, **slopes):
    parents = tuple(sorted(slopes))
    states = tuple((0, 1) if parent.isupper() else () for parent in parents)
    row = np.array([[intercept, *map(slopes.get, parents)]], dtype=float)
    return Regression(name, (), parents, states, "normal", row, sd)


def coin(name, chance):
    """By convention, categorical nodes have capital names."""
    return Table(name, (0, 1), (), (), np.array([1 - chance, chance]))


def assert_near(answer, truth, errors=4.5):
    assert answer.converged
    assert (np.abs(answer.values - truth) <= errors * answer.standard_error + 1e-12).all(), answer


def coverage(answers, truth):
    return np.mean([np.abs(a.values - truth) <= 1.96 * a.standard_error for a in answers])
