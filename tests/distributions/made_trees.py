"""Networks of trees made at random or by hand, and their joint distributions by brute force."""

import itertools

import numpy as np

import pgmkit as pk
from pgmkit.distributions import Tree


def random_tree(name, states, parents, random, *, depth=5, zeros=False):
    tests = []

    def grow(open_states, depth):
        choices = [place for place, left in enumerate(open_states) if len(left) > 1]
        if not choices or depth == 0 or random.random() < 0.1:
            return tests.append((-1, -1))
        place = random.choice(choices)
        state = random.choice(sorted(open_states[place]))
        tests.append((place, state))
        for left in ({state}, open_states[place] - {state}):
            grow([*open_states[:place], left, *open_states[place + 1 :]], depth - 1)

    grow([set(range(len(states[parent]))) for parent in parents], depth)
    weights = random.random((len(tests) // 2 + 1, len(states[name]))) + 0.05
    if zeros:
        weights[:, 1:] *= random.random(weights[:, 1:].shape) > 0.3
    parent_states = tuple(states[parent] for parent in parents)
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    tests = np.array(tests, np.int32)
    return Tree(name, states[name], tuple(parents), parent_states, tests, probabilities)


def random_network(seed, sizes, **options):
    """Every node has all those before it as parents."""
    random = np.random.default_rng(seed)
    states = {f"v{index:02}": tuple(range(size)) for index, size in enumerate(sizes)}
    names = list(states)
    return pk.BayesianNetwork(
        random_tree(name, states, names[:place], random, **options)
        for place, name in enumerate(names)
    )


def decision_list(count):
    """Y is 1 with probability (k + 1) / (count + 2), where k is the first X that is 1."""
    names, binary = tuple(f"x{index:02}" for index in range(count)), (0, 1)
    leaf = np.array([[-1, -1]], np.int32)
    roots = [Tree(name, binary, (), (), leaf, np.array([[0.9, 0.1]])) for name in names]
    tests = [*itertools.chain(*([(place, 1), (-1, -1)] for place in range(count))), (-1, -1)]
    ones = np.arange(1, count + 2) / (count + 2)
    rows = np.column_stack([1 - ones, ones])
    child = Tree("y", binary, names, (binary,) * count, np.array(tests, np.int32), rows)
    return pk.BayesianNetwork([*roots, child])


def joint(network, do=()):
    """From the leaves as rules, with an axis for each node. States must be 0, 1, ..."""
    states = network.states
    total = np.ones([len(own) for own in states.values()])
    for name in states:
        factor = np.zeros(total.shape)
        for leaf in network.node(name).leaves:
            for state, chance in leaf.probabilities.items():
                given = leaf.given | {name: (state,)}
                cells = np.ix_(*(given.get(other, states[other]) for other in states))
                factor[cells] += state == do[name] if name in do else chance
        total *= factor
    return total
