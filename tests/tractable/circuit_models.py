"""Small random tractable networks, each with a plain network of tables that must agree with it."""

import numpy as np

import pgmkit as pk
from inference.test_enumeration import network_with_zeros
from pgmkit.tractable.network import TractableNetwork


def random_model(random):
    tables, names = network_with_zeros(random)
    order = names if random.random() < 0.5 else None
    return TractableNetwork.from_network(tables, order=order), tables, names


def naive_bayes(prior, tables):
    children = {f"x{index}": table for index, table in enumerate(tables)}
    states = {"class": range(len(prior))} | {x: range(np.shape(t)[1]) for x, t in children.items()}
    network = pk.BayesianNetwork.from_tables(
        {name: list(own) for name, own in states.items()},
        {name: ["class"] for name in children},
        {"class": prior, **children},
    )
    return TractableNetwork.from_network(network, order=list(states))
