"""The picture of a decision tree, with bars at its leaves."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.plot.cards import state_bars
from pgmkit.plot.frame import framed
from pgmkit.plot.graphs import DASHED, OUTLINE, boxed, joined, labels_of, name_of
from pgmkit.plot.layout import Arranger
from pgmkit.plot.links import Link
from pgmkit.plot.scene import PALE_BLUE, SLATE, SMALL, WHITE, Scene, stacked
from pgmkit.plot.text import figure, one_line, paragraph

MAX_ENDS = 16


class DecisionTree(NamedTuple):
    """A test is the positions of a parent and of its state, or two -1s for a leaf.

    It is followed by the subtree that passes it, and then by the one that fails it.
    """

    states: Sequence[object]
    parents: Sequence[str]
    parent_states: Sequence[Sequence[object]]
    tests: Sequence[Sequence[int]]
    probabilities: NDArray[np.float64]  # leaves by states
    counts: NDArray[np.float64] | None


class _Subtree(NamedTuple):
    first_leaf: int
    leaves: int
    rows: float


def tree_scene(tree: DecisionTree, title: str) -> Scene:
    """A large tree is opened where it has most rows, and its other branches are summed up."""
    subtrees = _subtrees(tree)
    links: list[Link] = []
    boxes: dict[int, Scene] = {}
    ends: list[tuple[float, int, frozenset[tuple[int, int]]]] = [(0, 0, frozenset())]
    while ends:
        _, vertex, failed = heapq.heappop(ends)
        parent, state = tree.tests[vertex]
        if parent < 0 or len(links) // 2 + 1 >= MAX_ENDS:
            boxes[vertex] = _end(tree, subtrees[vertex])
            continue
        name, states = tree.parents[parent], tree.parent_states[parent]
        boxes[vertex] = boxed(name_of(name), PALE_BLUE, OUTLINE, name)
        ruled_out = failed | {(parent, state)}
        rest = [each for place, each in enumerate(states) if (parent, place) not in ruled_out]
        other = " or ".join(map(_short, rest)) if len(rest) < 3 else "any other"
        for child, label, known in (
            (vertex + 1, _short(states[state]), failed),
            (vertex + 2 * subtrees[vertex + 1].leaves, other, ruled_out),
        ):
            links.append(Link(str(vertex), str(child), label=label))
            heapq.heappush(ends, (-subtrees[child].rows, child, known))
    named, labels = {str(vertex): boxes[vertex] for vertex in sorted(boxes)}, labels_of(links)
    layout = Arranger(named, links, labels).in_layers({}, keep_order=True)
    is_cut = len(boxes) < len(tree.tests)
    note = f"The tree has {subtrees[0].leaves:,} leaves; a dashed box sums up a branch."
    return framed(joined(layout, named, links, labels, named=False), title, notes=[note * is_cut])


def _subtrees(tree: DecisionTree) -> list[_Subtree]:
    """Of each vertex. Without counts, every leaf weighs the same."""
    leaf = len(tree.probabilities)
    rows = [1.0] * leaf if tree.counts is None else tree.counts.sum(axis=1).tolist()
    found: list[_Subtree] = []
    waiting: list[_Subtree] = []
    for parent, _ in reversed(tree.tests):
        if parent < 0:
            leaf -= 1
            waiting.append(_Subtree(leaf, 1, rows[leaf]))
        else:
            passing, failing = waiting.pop(), waiting.pop()
            waiting.append(
                _Subtree(leaf, passing.leaves + failing.leaves, passing.rows + failing.rows)
            )
        found.append(waiting[-1])
    return found[::-1]


def _end(tree: DecisionTree, subtree: _Subtree) -> Scene:
    """A branch that stays closed shows the average of its leaves, if their weights are known."""
    leaves, is_leaf = (
        slice(subtree.first_leaf, subtree.first_leaf + subtree.leaves),
        subtree.leaves == 1,
    )
    bars, words = Scene(0, 0), [] if is_leaf else [f"{subtree.leaves:,} leaves"]
    if is_leaf:
        bars = state_bars(tree.states, tree.probabilities[leaves][0].tolist())
    if tree.counts is not None:
        words.append(f"{figure(subtree.rows)} row{'s' * (subtree.rows != 1)}")
        if not is_leaf and subtree.rows:
            pooled = tree.counts[leaves].sum(axis=1) @ tree.probabilities[leaves] / subtree.rows
            bars = state_bars(tree.states, pooled.tolist(), colour=SLATE)
    weight = paragraph(", ".join(words), 150, size=SMALL, colour=SLATE)
    return boxed(stacked([bars, weight], 1, centred=True), WHITE, OUTLINE if is_leaf else DASHED)


def _short(state: object) -> str:
    return one_line(state, SMALL, 90)
