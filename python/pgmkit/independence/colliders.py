"""The second phase of PC: which paths x - middle - y, with x and y apart, meet head to head."""

from typing import NamedTuple

import numpy as np

from pgmkit.independence.skeleton import NO_NODE, Skeleton
from pgmkit.independence.tester import Flags, Nodes, Reals

RULES = ("contrast", "majority", "conservative", "standard")

# Sets that are larger than the one that separated a pair by more than this have no vote.
_EXTRA_ORDERS = 1
# Of each size, at each end. Those that are likeliest to separate come first.
_MAX_SETS = 100
# Of two log p-values: one must be about seven times the other.
_MIN_CONTRAST = 2


class TripleClasses(NamedTuple):
    """Each holds rows (x, middle, y)."""

    colliders: Nodes
    """The best supported first."""
    non_colliders: Nodes
    ambiguous: Nodes


def classify_triples(
    skeleton: Skeleton, adjacent: Flags, rule: str, max_order: int | None
) -> TripleClasses:
    """By the set that separated the ends, or for other rules by all the sets that do."""
    triples = _unshielded(adjacent)
    x, middle, y = triples.T
    shape = (len(adjacent),) * 3
    keys = np.ravel_multi_index((x, middle, y), shape)
    had_middle = np.isin(keys, np.ravel_multi_index(tuple(skeleton.non_colliders.T), shape))
    was_tested = ~(skeleton.dependent[x, y] | skeleton.redundant[x, y])
    vote = np.where(had_middle, -1.0, was_tested)  # positive for colliders
    support = skeleton.log_p[x, y]
    if rule != "standard":
        with_middle, without, taken, added = _poll(skeleton, triples, max_order).T
        polled = {
            "contrast": (taken - added) * (np.abs(taken - added) > _MIN_CONTRAST),
            "majority": without - with_middle,
            "conservative": np.sign(without) - np.sign(with_middle),
        }
        vote, support = np.where(with_middle + without > 0, polled[rule], vote), -added
    ranking = np.argsort(-support, kind="stable")
    colliders = triples[ranking[vote[ranking] > 0]]
    return TripleClasses(colliders, triples[vote < 0], triples[vote == 0])


def _poll(skeleton: Skeleton, triples: Nodes, max_order: int | None) -> Reals:
    """For each triple, how many separating sets have its middle and how many lack it; and the log
    p-value once it is taken from the best of the former, or added to the best of the latter."""
    known = skeleton.sets_of(triples[:, ::2])
    limits = np.count_nonzero(known != NO_NODE, axis=1).astype(np.uint32) + _EXTRA_ORDERS
    if max_order is not None:
        limits = np.minimum(limits, min(max_order, len(skeleton.dependent)))
    tester, graph = skeleton.tester, skeleton.graph(follows_paths=False)
    return tester.native.vote(
        graph, triples, limits, _MAX_SETS, known, skeleton.alpha, tester.context
    )


def _unshielded(adjacent: Flags) -> Nodes:
    """With x < y, sorted by their ends."""
    middle, x = np.nonzero(adjacent)
    # Each entry pairs with those after it in its row.
    later = np.searchsorted(middle, middle, side="right") - np.arange(len(middle)) - 1
    first = np.repeat(np.arange(len(middle)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    triples = np.column_stack([x[first], middle[first], x[second]]).astype(np.uint32)
    triples = triples[~adjacent[triples[:, 0], triples[:, 2]]]
    return triples[np.lexsort((triples[:, 2], triples[:, 0]))]
