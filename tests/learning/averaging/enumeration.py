"""The posterior by brute force."""

import collections
import functools
import itertools
import math
import random

import numpy as np

import pgmkit as pk


@functools.cache
def all_dags(nodes):
    """Each DAG as a row of its nodes' parent masks, and the number of orders that it fits."""
    pairs = list(itertools.combinations(range(nodes), 2))
    choices = np.arange(2 ** len(pairs))
    by_order = []
    for order in itertools.permutations(range(nodes)):
        masks = np.zeros((len(choices), nodes), int)
        for bit, (early, late) in enumerate(pairs):
            masks[:, order[late]] |= (choices >> bit & 1) << order[early]
        by_order.append(masks)
    return np.unique(np.concatenate(by_order), axis=0, return_counts=True)


def members(mask, names):
    return tuple(name for bit, name in enumerate(names) if mask >> bit & 1)


def enumerated(names, score, knowledge=None, limits=None, order_modular=False):
    """The log of the sum, each DAG's probability, and the matrix of arcs [parent, child]."""
    knowledge = knowledge or pk.Knowledge()

    def weight(child, parents):
        limit = limits.get(child) if isinstance(limits, dict) else limits
        arcs = {(parent, child) for parent in parents}
        if (
            child in parents
            or (limit is not None and len(parents) > limit)
            or not all(knowledge.permits(*arc) for arc in arcs)
            or not arcs.issuperset(arc for arc in knowledge.required if arc[1] == child)
        ):
            return -math.inf
        priors = [p for arc, p in knowledge.arc_priors.items() if arc in arcs]
        return score(child, parents) + sum(math.log(p / (1 - p)) for p in priors)

    nodes = range(len(names))
    local = np.array(
        [[weight(c, members(m, names)) for m in range(2 ** len(names))] for c in names]
    )
    dags, orders = all_dags(len(names))
    totals = local[nodes, dags].sum(axis=1) + order_modular * np.log(orders)
    shares = np.exp(totals - totals.max())
    log_sum, shares = totals.max() + math.log(shares.sum()), shares / shares.sum()
    return log_sum, shares, np.array([shares @ (dags >> parent & 1) for parent in nodes])


def matrix(found, names=None):
    names = names or found.nodes
    return np.array([[found.probability(a, b) for b in names] for a in names])


def counts_of(dags, names):
    """How often each of `all_dags` occurs."""
    places = {tuple(row): place for place, row in enumerate(all_dags(len(names))[0].tolist())}
    bits = {name: 1 << bit for bit, name in enumerate(names)}
    counts = np.zeros(len(places))
    for dag, count in collections.Counter(dags).items():
        counts[places[tuple(sum(map(bits.get, dag.parents(name))) for name in names)]] = count
    return counts


def assert_follow(counts, shares):
    """By Pearson's test, with the rare graphs pooled. It allows for slightly dependent draws."""
    expected = shares * counts.sum()
    assert not counts[shares == 0].any()
    common = expected >= 5
    seen = np.append(counts[common], counts[~common].sum() + 5)
    expected = np.append(expected[common], expected[~common].sum() + 5)
    assert ((seen - expected) ** 2 / expected).sum() < 1.1 * len(seen) + 5 * math.sqrt(
        2 * len(seen)
    )


def placeholder(nodes):
    """A table for a score function, which never looks at it."""
    return pk.Dataset({f"v{node:02}": [0, 1] for node in range(nodes)})


def flat(child, parents):
    return 0.0


def random_score(seed, spread):
    @functools.cache
    def score(child, parents):
        return random.Random(f"{seed} {child} {sorted(parents)}").gauss(-100 * spread, spread)

    return score
