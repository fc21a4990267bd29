"""The strength and sign of a network's links, which its pictures show as width and colour.

A link's strength is the first canonical correlation of its ends, given the child's other parents.
"""

import functools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.blas import one_blas_thread
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, State
from pgmkit.data.encoding import Encoding
from pgmkit.data.table import Reals, missing_mask
from pgmkit.graph.names import Arc

MAX_ROWS = 100_000  # which give a correlation to within 0.01
MIN_SHARE_IN_TREND = 0.5  # of an effect's sum of squares, for it to have a sign

_MIN_SHARE_OF_ALL = 0.1  # likewise with changes of spread and shape; chosen on Boston house prices
_MIN_STANDARD_ERRORS = 2.5  # of a trend that has a sign; chance gives that once in 80 times
_MAX_STATES = 16  # the rarer ones are pooled
_NEGATIONS, _AFFIRMATIONS = ("no", "false", "absent"), ("yes", "true", "present")


class Association(NamedTuple):
    strength: float
    sign: int  # 1, -1, or 0 for none


class Scales(NamedTuple):
    """Which way is up for each node."""

    states: Mapping[str, Sequence[State]]  # of the nodes that are not numbers
    ordered: Collection[str]

    @classmethod
    def of(cls, states: Mapping[str, Sequence[State]], encoding: Encoding) -> "Scales":
        return cls(states, {*encoding.ordinal - encoding.arbitrary_order, *encoding.cut_points})

    def turn(self, ends: Iterable[str]) -> int:
        """The factor for a sign that follows the states' order: -1 puts yes above no; 0 is none."""
        turn = 1
        for node in ends:
            states = self.states.get(node, ())
            if len(states) > 2 and node not in self.ordered:
                return 0
            if len(states) == 2 and str(states[1]).lower() in _NEGATIONS:
                turn = -turn
        return turn

    def note(self, signs: Mapping[Arc, int]) -> str:
        """Names the high state of each node with a signed link, if a reader could not guess it."""
        signed = {end for arc, sign in signs.items() if sign for end in arc} & self.states.keys()
        highs = {node: self.states[node][-(self.turn([node]) > 0)] for node in sorted(signed)}
        named = [
            f"{node} = {high}"
            for node, high in highs.items()
            if isinstance(high, str) and high.lower() not in _AFFIRMATIONS and high[-4:] != "inf)"
        ]
        return f"For the signs, high means {listing(named, show=str)}." * bool(named)


@one_blas_thread()
def associations(
    data: Dataset, arcs: Collection[Arc], graph: Iterable[Arc], scales: Scales
) -> dict[Arc, Association]:
    """Of each arc, given the child's other parents among `arcs` and in `graph`.

    It uses the rows in which that family is complete, and the child was not set.
    """
    rows = slice(None, None, math.ceil(len(data) / MAX_ROWS))
    weights = data._row_weights[rows]
    terms = functools.cache(lambda name: _terms(data._column(name)[rows], name, scales))
    families = {child: [child] for _, child in arcs}
    for parent, child in sorted({*arcs, *graph}):
        families.get(child, []).append(parent)
    found = {}
    for child, family in families.items():
        design = np.hstack([*map(terms, family)])
        is_used = ~np.isnan(design).any(axis=1) & (weights > 0)
        if child in data.interventions:
            is_used &= ~data.interventions[child][rows]
        design, own = design[is_used], weights[is_used]
        # Within each group, lest differences between groups turn a sign round.
        groups = np.zeros(len(own), int) if data.groups is None else data.groups[rows][is_used]
        for column in design.T:
            column -= np.bincount(groups, own * column)[groups] / np.bincount(groups, own)[groups]
        products = (design.T * own) @ design
        owner = np.repeat(family, [terms(name).shape[1] for name in family])
        for parent in family[1:]:
            strength, sign = _partial(products, owner == parent, owner == child, own.sum())
            found[parent, child] = Association(strength, sign * scales.turn((parent, child)))
    return {arc: found[arc] for arc in arcs}


def _terms(column: NDArray[Any], name: str, scales: Scales) -> Reals:
    """Functions of a column, with NaN where it is missing. The first rises with the column."""
    from scipy.special import ndtri

    missing = missing_mask(column)
    is_seen = np.ones(len(column), bool) if missing is None else ~missing
    _, codes, counts = np.unique(column[is_seen], return_inverse=True, return_counts=True)
    if not scales.turn([name]):
        parts = [codes == code for code in [*np.argsort(-counts)[:_MAX_STATES]] or [0]]
    else:  # normal scores, and two powers of the ranks for a curve
        ranks = ((counts.cumsum() - counts / 2) / max(1, len(codes)))[codes]
        parts = [ndtri(ranks), ranks, ranks**2][: max(1, len(counts) - 1)]
    terms = np.full((len(column), len(parts)), np.nan)
    terms[is_seen] = np.column_stack(parts)
    return terms


def _partial(
    products: Reals, parent: NDArray[np.bool_], child: NDArray[np.bool_], rows: float
) -> Association:
    """From the sums of products of the terms. The sign is that of the two first terms."""
    tiny, others = 1e-9 * rows + 1e-300, ~parent & ~child

    def whitened(matrix: Reals, chosen: NDArray[np.bool_]) -> Reals:
        values, vectors = np.linalg.eigh(matrix[np.ix_(chosen, chosen)])
        return np.asarray(vectors[:, values > tiny] / np.sqrt(values[values > tiny]))

    explained = products[:, others] @ whitened(products, others)
    left = products - explained @ explained.T
    cross = whitened(left, parent).T @ left[np.ix_(parent, child)] @ whitened(left, child)
    if not cross.size:
        return Association(0.0, 0)
    a, b = parent.argmax(), child.argmax()
    # Squared correlations: of the first terms, of the child's with all the parent's, and of all.
    trend = left[a, b] ** 2 / max(left[a, a], tiny) / max(left[b, b], tiny)
    curve = np.sum((left[b, parent] @ whitened(left, parent)) ** 2) / max(left[b, b], tiny)
    chance = (sum(map(math.sqrt, cross.shape)) ** 2 - 4) / rows
    whole = max(np.linalg.norm(cross, 2) ** 2 - chance, trend)
    least = max(
        _MIN_STANDARD_ERRORS**2 / rows, MIN_SHARE_IN_TREND * curve, _MIN_SHARE_OF_ALL * whole
    )
    return Association(math.sqrt(min(1, whole)), int(np.sign(left[a, b])) if trend >= least else 0)
