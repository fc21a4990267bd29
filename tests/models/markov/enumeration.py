"""Random Markov networks, and their distributions by brute force."""

import itertools

import numpy as np
from scipy.special import logsumexp

from pgmkit.models.markov.feature import Feature
from pgmkit.models.markov.network import MarkovNetwork


def random_network(seed, *, nodes=6, features=14, longest=6, zeros=0, max_states=3):
    random = np.random.default_rng(seed)
    states = {f"x{at}": list(range(random.integers(2, max_states + 1))) for at in range(nodes)}
    listed = []
    for index in range(features):
        conditions = {}
        for name in random.choice(list(states), random.integers(1, longest + 1), replace=False):
            allowed = random.permutation(states[name])[: random.integers(1, len(states[name]))]
            conditions[str(name)] = allowed.tolist()
        listed.append(Feature(conditions, -np.inf if index < zeros else 1.5 * random.normal()))
    return MarkovNetwork(states, listed)


def log_weights(net):
    """With an axis for each node. The states must be 0, 1, ..."""
    logs = np.zeros([len(own) for own in net.states.values()])
    for feature in net.features:
        axes = [feature.conditions.get(name, own) for name, own in net.states.items()]
        logs[np.ix_(*axes)] += feature.weight
    return logs


def joint(net):
    logs = log_weights(net)
    return np.exp(logs - logsumexp(logs))


def agreeing(table, row):
    """The table with zeros wherever it disagrees with a row's filled cells."""
    kept = np.zeros_like(table)
    place = tuple(slice(None) if np.isnan(cell) else int(cell) for cell in row)
    kept[place] = table[place]
    return kept


def margin(table, *axes):
    summed = np.einsum(table, range(table.ndim), axes)
    return summed / summed.sum()


def columns(net, rows):
    return dict(zip(net.states, np.transpose(rows), strict=True))


def curie_weiss(size, coupling, bias):
    """Every pair of binary nodes is joined alike, so the number of ones says everything.

    Returns the network, and the log of the total weight of each number of ones.
    """
    from scipy.special import gammaln

    names = [f"x{at}" for at in range(size)]
    features = [Feature({name: 1}, bias) for name in names]
    features += [Feature({a: 1, b: 1}, coupling) for a, b in itertools.combinations(names, 2)]
    ones = np.arange(size + 1)
    ways = gammaln(size + 1) - gammaln(ones + 1) - gammaln(size - ones + 1)
    net = MarkovNetwork(dict.fromkeys(names, (0, 1)), features)
    return net, ways + bias * ones + coupling * ones * (ones - 1) / 2
