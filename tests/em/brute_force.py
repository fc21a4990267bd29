"""Slow answers for data with missing values, by listing every completion."""

import itertools
import math

import numpy as np
from scipy.special import gammaln, logsumexp

import pgmkit as pk


def punched(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def completions(row, states):
    """A row is a dict of states' indices, with None for a missing value."""
    choices = [range(len(states[name])) if row[name] is None else [row[name]] for name in states]
    return [dict(zip(states, values, strict=True)) for values in itertools.product(*choices)]


def cell(dag, name, row):
    return tuple(row[member] for member in (*dag.parents(name), name))


def expectation(network, rows, weights, was_set):
    """The log-likelihood, and the expected counts with every missing value filled."""
    dag, total = network.dag, 0.0
    counts = {name: np.zeros(network.table(name).shape) for name in dag.nodes}
    for index, (row, weight) in enumerate(zip(rows, weights, strict=True)):
        free = [name for name in dag.nodes if not (name in was_set and was_set[name][index])]
        filled = completions(row, network.states)
        chances = [math.prod(network.table(n)[cell(dag, n, own)] for n in free) for own in filled]
        total += weight * math.log(sum(chances))
        for own, chance in zip(filled, chances, strict=True):
            for name in free:
                counts[name][cell(dag, name, own)] += weight * chance / sum(chances)
    return total, counts


class Mixture:
    """The exact posterior: a product of Dirichlets for each completion of the whole table."""

    def __init__(self, dag, states, rows, pseudo_count):
        self.weights, logs = [], []
        shapes = {n: [len(states[m]) for m in (*dag.parents(n), n)] for n in dag.nodes}
        whole = {name: np.full(shape, float(pseudo_count)) for name, shape in shapes.items()}
        empty = sum(map(_log_beta, whole.values()))
        for row in rows:
            for name in dag.nodes if None not in row.values() else ():
                whole[name][cell(dag, name, row)] += 1
        partial = [completions(row, states) for row in rows if None in row.values()]
        for filled in itertools.product(*partial):
            weights = {name: counts.copy() for name, counts in whole.items()}
            for row, name in itertools.product(filled, dag.nodes):
                weights[name][cell(dag, name, row)] += 1
            self.weights.append(weights)
            logs.append(sum(map(_log_beta, weights.values())) - empty)
        self.log_evidence = logsumexp(logs)
        self.shares = np.exp(np.array(logs) - self.log_evidence)

    def mean_and_sd(self, name):
        own = np.array([weights[name] for weights in self.weights])
        totals = own.sum(axis=-1, keepdims=True)
        mean = np.tensordot(self.shares, own / totals, 1)
        square = np.tensordot(self.shares, own * (own + 1) / totals / (totals + 1), 1)
        return mean, np.sqrt(square - mean**2)


def _log_beta(weights):
    return gammaln(weights).sum() - gammaln(weights.sum(axis=-1)).sum()


def dataset(rows, states, **options):
    columns = {name: [row[name] for row in rows] for name in states}
    return pk.Dataset(columns, states=states, **options)
