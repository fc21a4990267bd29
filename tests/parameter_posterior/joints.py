"""Whole joint distributions, by brute force."""

import numpy as np


def joint(net, tables=None, do=None):
    """With an axis for each node. `tables` may have further axes in front, which are kept."""
    axis = {name: position for position, name in enumerate(net.dag.nodes)}
    operands = []
    for name in axis:
        if do and name in do:
            operands += [np.array([state == do[name] for state in net.states[name]]), [axis[name]]]
        else:
            table = net.table(name) if tables is None else tables[name]
            operands += [table, [..., *(axis[member] for member in (*net.dag.parents(name), name))]]
    return np.einsum(*operands, [..., *axis.values()])


def marginal(net, cells, names):
    nodes = net.dag.nodes
    return np.einsum(cells, [..., *range(len(nodes))], [..., *map(nodes.index, names)])
