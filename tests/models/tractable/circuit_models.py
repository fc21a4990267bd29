"""Small random tractable networks, each with a plain network of tables that must agree with it."""

import numpy as np

import pgmkit as pk
from distributions.made_trees import random_tree
from inference.test_enumeration import network_with_zeros
from pgmkit.distributions import Table
from pgmkit.models.tractable.network import TractableNetwork


def random_model(random):
    """Of tables or of trees, with zeros, and in the given order or a chosen one."""
    if random.random() < 0.3:
        network, names = network_with_zeros(random)
        tables = network
    else:
        sizes = random.choice([1, 2, 2, 3, 5], random.integers(1, 7))
        network = random_trees(random, sizes)
        names = list(network.states)
        tables = pk.BayesianNetwork(map(_as_table, map(network.node, names)))
    order = names if random.random() < 0.5 else None
    return TractableNetwork.from_network(network, order=order), tables, names


def random_trees(random, sizes):
    states = {f"v{index}": tuple(range(size)) for index, size in enumerate(sizes)}
    return pk.BayesianNetwork(
        random_tree(
            name,
            states,
            [x for x in states if x < name and random.random() < 0.7],
            random,
            depth=4,
            zeros=True,
        )
        for name in states
    )


def _as_table(tree):
    family = dict(zip(tree.parents, tree.parent_states, strict=True))
    cells = np.zeros([*map(len, tree.parent_states), len(tree.states)])
    for leaf in tree.leaves:
        cells[np.ix_(*(family | leaf.given).values())] = list(leaf.probabilities.values())
    return Table(tree.name, tree.states, tree.parents, tree.parent_states, cells)


def naive_bayes(prior, tables):
    children = {f"x{index}": table for index, table in enumerate(tables)}
    states = {"class": range(len(prior))} | {x: range(np.shape(t)[1]) for x, t in children.items()}
    network = pk.BayesianNetwork.from_tables(
        {name: list(own) for name, own in states.items()},
        {name: ["class"] for name in children},
        {"class": prior, **children},
    )
    return TractableNetwork.from_network(network, order=list(states))
