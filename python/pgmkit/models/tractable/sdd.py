"""A circuit as a sentential decision diagram, in the files of the SDD package and PySDD.

Each leaf of a node with k states gets k - 1 chance variables, and picks the first state whose
chance variable is true, or else the last. The vtree is right-linear, so every decision is on one
variable. A chance variable's two weights sum to one, so those off a path cancel.
"""

import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.folders import write_folder
from pgmkit.base.memory import require_memory
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.formats.json_document import spell
from pgmkit.models.tractable.circuit import Circuit

Numbers = NDArray[np.int64]
_FALSE, _TRUE = 0, 1
_LINES_AT_ONCE, _BYTES_PER_DECISION = 1 << 16, 96


class _Layout:
    """A level's variables: for each state an indicator, then a chance variable for each leaf.

    The last state has no chance variables; of two states, it has no indicator either.
    """

    def __init__(self, first: int, probabilities: Reals) -> None:
        leaves, states = probabilities.shape
        self.literals = [first + state * (leaves + 1) for state in range(states)]
        if states == 2:
            self.literals[1] = -first
        # Sums from the end, as differences from one would lose small probabilities.
        tails = np.cumsum(probabilities[:, ::-1], axis=1)[:, ::-1].T
        weights = np.ones((states, leaves + 1, 2))
        chances = weights[:-1, 1:]
        chances[..., 1] = 0  # for a state that is never reached
        pairs = np.stack([probabilities.T[:-1], tails[1:]], axis=-1)
        np.divide(pairs, tails[:-1, :, None], out=chances, where=tails[:-1, :, None] > 0)
        self.weights = weights.reshape(-1, 2)[: (states - 1) * (leaves + 1) + (states != 2)]


class _Nodes:
    """The nodes of an SDD, children first. Each variable's literals are numbered in advance."""

    def __init__(self, variables: int) -> None:
        self.variables, self.count = variables, 2 + 2 * variables
        self.decisions: list[Numbers] = []  # rows of id, vtree, prime, sub, prime, sub

    def decide(self, variable: Numbers | int, high: Numbers | int, low: Numbers | int) -> Numbers:
        """The nodes for "if variable then high else low", without repeats."""
        variables, highs, lows = np.broadcast_arrays(*map(np.atleast_1d, (variable, high, low)))
        is_literal = highs + lows == _TRUE + _FALSE
        found: Numbers = 2 * variables + lows
        triples = np.stack([variables, highs, lows])[:, ~is_literal]
        ranks = np.lexsort(triples)
        is_new = np.diff(triples[:, ranks], prepend=-1).any(axis=0)
        ids = np.empty_like(ranks)
        ids[ranks] = self.count + np.cumsum(is_new) - 1
        found[~is_literal] = ids
        tested, then, otherwise = triples[:, ranks[is_new]]
        columns = [ids[ranks[is_new]], 2 * tested - 1, 2 * tested, then, 2 * tested + 1, otherwise]
        self.decisions.append(np.stack(columns, axis=1))
        self.count += len(tested)
        return found

    def lines(self, root: int) -> Iterator[str]:
        """Readers take the last node for the root."""
        if root < 2 + 2 * self.variables:
            yield "sdd 1\nL 0 0 1\n"  # the only node has one state
            return
        yield f"sdd {self.count}\nF {_FALSE}\nT {_TRUE}\n"
        for variable in range(1, self.variables + 1):
            leaf = 2 * variable - 2
            yield f"L {2 * variable} {leaf} {variable}\nL {2 * variable + 1} {leaf} {-variable}\n"
        for rows in self.decisions:
            for start in range(0, len(rows), _LINES_AT_ONCE):
                part = rows[start : start + _LINES_AT_ONCE]
                yield "D %d %d 2 %d %d %d %d\n" * len(part) % tuple(part.ravel().tolist())


def export_sdd(
    circuit: Circuit,
    states: Mapping[str, Sequence[State]],
    folder: str | os.PathLike[str],
    memory_limit: float | None,
) -> None:
    layouts, leaves_of, count = [], [], 0
    for index, probabilities in enumerate(circuit.leaves):
        used, leaves = np.unique(circuit.diagram.level(index)[0], return_inverse=True)
        layouts.append(_Layout(count + 1, probabilities[used]))
        leaves_of.append(leaves)
        count += len(layouts[-1].weights)

    # Each child also has a chain of false indicators, as long as the states above it.
    widths = [*map(len, leaves_of), 1]
    chained = sum(
        len(level.literals) * width for level, width in zip(layouts, widths[1:], strict=True)
    )
    require_memory(
        _BYTES_PER_DECISION * (3 * circuit.diagram.edges + chained),
        memory_limit,
        job=f"the SDD of a circuit of {circuit.diagram.edges:,} edges",
        advice="Use a smaller circuit, or fewer states",
    )
    nodes, below = _Nodes(count), np.array([_TRUE])
    for index in reversed(range(len(layouts))):
        children = circuit.diagram.level(index)[1]
        below = _add_level(nodes, layouts[index].literals, leaves_of[index], below[children])

    variables = [
        {"name": name, "states": states[name], "literals": layout.literals}
        for name, layout in zip(circuit.order, layouts, strict=True)
    ]
    weights = np.concatenate([layout.weights for layout in layouts])
    write_folder(
        folder,
        {
            "model.vtree": _vtree_lines(count),
            "model.sdd": itertools.chain([_weights_comment(weights)], nodes.lines(int(below[0]))),
            "weights.json": _side_file(variables, weights),
        },
    )


def _add_level(nodes: _Nodes, literals: list[int], leaves: Numbers, children: Numbers) -> Numbers:
    """The SDD node of each node of a level, from those of its children by state."""
    last = len(literals) - 1
    # A picked state goes on to its child once all later indicators are false.
    onward = children.copy()
    rest = children[:, last]
    if last != 1:
        rest = nodes.decide(literals[last], rest, _FALSE)
        chains, firsts, places = np.unique(
            children.T.ravel(), return_index=True, return_inverse=True
        )
        for state in reversed(range(last)):
            needed = firsts // len(leaves) <= state
            chains[needed] = nodes.decide(literals[state + 1], _FALSE, chains[needed])
            onward[:, state] = chains[places.reshape(-1, len(leaves))[state]]
    for state in reversed(range(last)):
        chance = literals[state] + 1 + leaves
        picked = nodes.decide(chance, onward[:, state], _FALSE)
        passed = nodes.decide(chance, _FALSE, rest)
        rest = nodes.decide(literals[state], picked, passed)
    return rest


def _vtree_lines(variables: int) -> Iterator[str]:
    """A node's id is its place from left to right."""
    yield f"vtree {2 * variables - 1}\n"
    right = 2 * variables - 2
    yield f"L {right} {variables}\n"
    for variable in range(variables - 1, 0, -1):
        leaf = 2 * variable - 2
        yield f"L {leaf} {variable}\nI {leaf + 1} {leaf} {right}\n"
        right = leaf + 1


def _weights_comment(weights: Reals) -> str:
    """Where the pysdd command looks for them."""
    return f"c weights {' '.join(map(repr, weights.ravel().tolist()))}\n"


def _side_file(variables: Sequence[object], weights: Reals) -> Iterator[str]:
    yield '{\n  "nodes": [\n    ' + ",\n    ".join(map(spell, variables))
    yield f'\n  ],\n  "weights": {json.dumps(weights.tolist())}\n}}\n'
