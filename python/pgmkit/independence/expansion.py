"""Each column as a few terms of a linear model, for the default test."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import basis as core
from pgmkit._core.regression import Link
from pgmkit.base.context import Context, OutOfTime
from pgmkit.data import Dataset
from pgmkit.distributions import basis, table_checks
from pgmkit.distributions.basis import Reals

Column = tuple[Link, NDArray[Any], int, NDArray[np.bool_] | None]
"""The link, the codes or values, the number of states, and the rows where it was set."""

_NUMERIC_TERMS = 7  # at most: the normal score, its square, four cosines and the raw value
# A test of the rows holds up to 250,000 of them, with some 80 numbers for each.
_MAX_TESTED_ROWS, _BYTES_PER_TESTED_ROW = 250_000, 640
_MAX_BYTES_WITHIN_LABELS = 64_000_000  # of the matrices of labels that have many states


def needs_expansion(dataset: Dataset, names: Sequence[str], *, is_batch: bool) -> bool:
    """Whether Fisher's z or G² alone would not do.

    Args:
        is_batch: Whether there will be many questions. Their answers can then show that numbered
            states are only codes.
    """
    types = {dataset.types[name] for name in names}
    if dataset.groups is not None:
        return True
    if types == {"categorical"}:
        return False
    if types == {"continuous"}:
        return not table_checks.is_linear_gaussian(dataset, names)
    if types <= {"categorical", "ordinal"} and is_batch:
        return table_checks.order_shows(dataset, names)
    return True


def expansion_bytes(dataset: Dataset, names: Sequence[str], threads: int) -> int:
    """The products of all terms, their means in each group, and copies of some rows."""
    states = dataset.states
    terms = sum(
        min(len(states[name]), basis.MAX_STATES) + 1 if name in states else _NUMERIC_TERMS
        for name in names
    )
    groups = 0 if dataset.groups is None else len(dataset.group_labels)
    rows = min(len(dataset), _MAX_TESTED_ROWS)
    filled = 8 * len(dataset) * len(dataset._incomplete)
    levels = [len(states[n]) for n in names if len(states.get(n, ())) > basis.MAX_STATES]
    within = min(8 * terms * (terms * len(levels) + sum(levels)), _MAX_BYTES_WITHIN_LABELS)
    shared = 8 * terms * (terms + groups + 512) + within + filled
    return shared + threads * rows * _BYTES_PER_TESTED_ROW


def expand(
    dataset: Dataset, names: Sequence[str], columns: Sequence[Column], context: Context
) -> tuple[list[core.Column], Reals | None]:
    """The terms of `columns`, which begin with `names`, and weights that leave out stray rows."""

    def distributions(weights: Reals | None) -> dict[int, basis.Distribution]:
        found = {}
        for place, (link, values, _, _) in enumerate(columns):
            if context.seconds_left is not None and context.seconds_left <= 0:
                raise OutOfTime
            if link != Link.logit and (observed := _observed(values, weights)):
                found[place] = basis.distribution_of(*observed)
        return found

    weights = dataset.weights
    numeric = distributions(weights)
    # An intervention may well set a value that no other row has.
    strays = [
        table_checks.stray_rows(columns[place][1], distribution)
        for place, distribution in numeric.items()
        if place < len(names) and columns[place][3] is None
    ]
    labels = [name for name in names if name in dataset.states]
    if (kept := table_checks.without_stray_rows(dataset, labels, strays, weights)) is not None:
        weights, numeric = kept, distributions(kept)
    ordinal = {place for place, name in enumerate(names) if dataset.types[name] == "ordinal"}
    return [
        _discrete_column(values, states, weights, is_ordinal=place in ordinal)
        if link == Link.logit
        else _numeric_column(values, numeric.get(place))
        for place, (link, values, states, _) in enumerate(columns)
    ], weights


def _observed(values: Reals, weights: Reals | None) -> tuple[Reals, Reals | None] | None:
    """Without the missing values. None if no weight is left."""
    if (is_missing := np.isnan(values)).any():
        values, weights = values[~is_missing], None if weights is None else weights[~is_missing]
    return (values, weights) if len(values) and (weights is None or weights.any()) else None


def _numeric_column(values: Reals, distribution: basis.Distribution | None) -> core.Column:
    """The normal score and two bounded curves are tested. The rest serve when it is given."""
    if distribution is None or len(distribution.values) == 1:
        return core.Column(values=values)
    places, ranks, shares = basis.knots_of(distribution.masses)
    knots = distribution.values[places]
    z, (first, *tested, last) = basis.normal_scores(ranks), _waves(ranks)
    raw = knots - knots[len(knots) // 2]
    raw /= np.abs(raw).max()
    head = basis.orthonormal([z, *tested], shares)
    with_raw = basis.orthonormal([*head, raw], shares)
    tail = basis.orthonormal([*with_raw, first, z**2, last], shares)[len(with_raw) :]
    return core.Column(
        values=values,
        unit=distribution.unit,
        knots=knots,
        **_standardised([*head, raw, *tail], shares),
        lead=[0],
        alternative=([len(head)], [np.inf]),
        optional=[list(range(1, len(head)))],
        factors=[0],
    )


def _discrete_column(
    codes: NDArray[Any], states: int, weights: Reals | None, *, is_ordinal: bool
) -> core.Column:
    """A label's terms are its contrasts. An ordinal's begin as those of a number do."""
    masses = np.bincount(codes, weights, minlength=states)[:states]
    if (seen := int(np.count_nonzero(masses))) < 2:
        return core.Column(codes=codes, states=states)
    shares = masses / masses.sum()
    terms = list(basis.contrasts(shares)[0])
    leads = len(terms)
    if is_ordinal := is_ordinal and seen > 2:
        ranks = np.cumsum(shares) - shares / 2
        first, *tested, last = _waves(ranks)
        smooth = [basis.normal_scores(ranks), *tested, first, last]
        terms, leads = (
            list(basis.orthonormal(smooth + terms * (seen <= basis.MAX_STATES), shares)),
            1,
        )
    return core.Column(
        codes=codes,
        states=states,
        **_standardised(terms, shares),
        lead=list(range(leads)),
        optional=[list(range(leads, len(terms)))],
        factors=list(range(min(leads, basis.MAX_FACTORS))),
        is_ordered=is_ordinal,
        has_many_states=seen > basis.MAX_STATES and not is_ordinal,
    )


def _waves(ranks: Reals) -> list[Reals]:
    return [np.cos(np.pi * wave * ranks) for wave in (1, 2, 3, 4)]


def _standardised(terms: list[Reals], shares: Reals) -> dict[str, Any]:
    table = np.array(terms)
    table -= (table @ shares)[:, None]
    table /= np.sqrt(table**2 @ shares)[:, None]
    return {"table": table, "kurtosis": table**4 @ shares}
