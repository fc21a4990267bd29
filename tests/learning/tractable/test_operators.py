"""The size that Split and Swap keep, against a fresh compile and against counting by hand."""

import copy
import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from pgmkit._core.tractable_learning import GrowingCircuit, moved_order
from pgmkit.base.kernels import chosen_kernels
from pgmkit.distributions import Tree


class Mirror:
    """The same order and trees in plain Python. A tree is the list of its leaves' paths."""

    def __init__(self, sizes):
        self.sizes, self.order = sizes, list(range(len(sizes)))
        self.paths = [[()] for _ in sizes]

    def open_tests(self, child, path):
        for variable in self.order[: self.order.index(child)]:
            states = [s for s in range(self.sizes[variable]) if agrees(path, {variable: s})]
            yield from ((variable, state) for state in states if len(states) > 1)

    def counted_edges(self):
        edges = 0
        for level, variable in enumerate(self.order):
            earlier = self.order[:level]
            later = [path for child in self.order[level:] for path in self.paths[child]]
            rows = itertools.product(*(range(self.sizes[x]) for x in earlier))
            values = (dict(zip(earlier, row, strict=True)) for row in rows)
            nodes = {tuple(agrees(path, value) for path in later) for value in values}
            edges += len(nodes) * self.sizes[variable]
        return edges

    def compiled_edges(self):
        network = pk.BayesianNetwork(map(self._tree, self.order))
        return pk.TractableNetwork(network, map(str, self.order)).size

    def _tree(self, child):
        paths, states = self.paths[child], tuple(range(self.sizes[child]))
        parents = sorted({step[0] for path in paths for step in path}, key=str)
        tests, met = [], set()
        for path in paths:  # they are kept depth first
            for depth, (variable, state, _) in enumerate(path):
                if path[:depth] not in met:
                    met.add(path[:depth])
                    tests.append((parents.index(variable), state))
            tests.append((-1, -1))
        chances = np.random.default_rng(child).dirichlet(np.ones(len(states)), len(paths))
        family = tuple(map(str, parents)), tuple(tuple(range(self.sizes[x])) for x in parents)
        return Tree(str(child), states, *family, np.array(tests, np.int32), chances)


def agrees(path, values):
    return all(x not in values or (values[x] == state) == passes for x, state, passes in path)


def operate(random, sizes, steps, clearing):
    """Yields the circuit and its mirror after each random operator."""
    mirror = Mirror(sizes)
    circuit, marked = GrowingCircuit(sizes, mirror.order), copy.deepcopy(mirror)
    for step in range(steps):
        child, kind = int(random.integers(len(sizes))), random.random()
        if kind < clearing:
            circuit.clear(child)
            mirror.paths[child] = [()]
        elif kind < 2 * clearing:
            circuit.restore()
            mirror = copy.deepcopy(marked)
        elif kind < 0.2:
            circuit.mark()
            marked = copy.deepcopy(mirror)
        elif kind < 0.45:
            at = int(random.integers(len(sizes) - 1))
            upper, lower = mirror.order[at : at + 2]
            if all(x != upper for path in mirror.paths[lower] for x, _, _ in path):
                circuit.exchange(at)
                mirror.order[at : at + 2] = lower, upper
        else:
            leaf = int(random.integers(len(mirror.paths[child])))
            path = mirror.paths[child][leaf]
            if tests := list(mirror.open_tests(child, path)):
                test, before = tests[random.integers(len(tests))], circuit.edges
                price = circuit.split(child, path, *test, 2 * step + 1)
                assert circuit.edges == before + price
                mirror.paths[child][leaf : leaf + 1] = [(*path, (*test, x)) for x in (True, False)]
        yield circuit, mirror


@given(st.integers(0, 10**6), st.lists(st.sampled_from([1, 2, 2, 3, 4]), min_size=2, max_size=5))
def test_the_kept_size_is_the_counted_one(seed, sizes):
    for circuit, mirror in operate(np.random.default_rng(seed), sizes, 30, clearing=0.06):
        assert circuit.edges == mirror.counted_edges()


def test_the_kept_size_is_that_of_a_fresh_compile_on_wide_levels():
    for seed in range(3):
        random, largest = np.random.default_rng(seed), 0
        sizes = random.choice([2, 2, 3, 7], 12).tolist()
        for step, (circuit, mirror) in enumerate(operate(random, sizes, 700, clearing=0.02)):
            if step % 20 == 0:
                assert circuit.edges == mirror.compiled_edges()
                largest = max(largest, circuit.edges)
        assert largest > 64 * sum(sizes)  # so some levels take several words


def test_moves_pass_neighbours_that_a_variable_has_nothing_to_do_with():
    """Sixty strangers part three bits from their copies, and the budget spans none of them."""
    random = np.random.default_rng(0)
    columns = list(random.integers(2, size=(63, 1000), dtype=np.uint8))
    columns += [bit ^ (random.random(1000) < 0.1) for bit in columns[:3]]
    order = moved_order([2] * 66, (columns, None), list(range(66)), 2 * 66 + 6, chosen_kernels())
    assert [abs(order.index(bit) - order.index(63 + bit)) for bit in range(3)] == [1, 1, 1]
