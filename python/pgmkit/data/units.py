"""The independent units of a table, which resampling draws or deals out: rows or groups."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted
from pgmkit.data import Dataset
from pgmkit.data.design import Groups
from pgmkit.data.sample_size import sample_size
from pgmkit.data.subsets import take_rows
from pgmkit.data.table import Reals

Whole = NDArray[np.int64]

_MAX_TO_DEAL_EVENLY = 10**9  # the limit of NumPy's hypergeometric draws
_SHARE_DRAWN = 1 - 1 / math.e  # of the units, in a large sample with replacement
_UNITS_WORTH_A_BINOMIAL = 8  # in the time that they take to draw


@dataclass(frozen=True, eq=False)
class Share:
    """Some of the units: how many of them each of these rows or groups gives."""

    holders: Whole
    counts: Whole


@dataclass(frozen=True, eq=False)
class Units:
    """A group is one unit. A row is as many as its frequency, so merging equal rows is harmless."""

    dataset: Dataset
    by: str
    counts: Whole
    """The units that each row or group holds."""
    unit_weights: Reals | None
    """What one unit weighs in each row."""

    @classmethod
    def of(cls, dataset: Dataset, by: object) -> Self:
        sample_size(dataset)  # checks the weights
        groups, weights = dataset.groups, dataset.weights
        if by is None:
            by = "row" if groups is None else "group"
        if by == "row":
            counts = np.ones(len(dataset), np.int64) if weights is None else _frequencies(weights)
            unit_weights = None if weights is None else weights / np.maximum(counts, 1)
            units = cls(dataset, "row", counts, unit_weights)
        elif by != "group":
            raise OptionError(f"by must be 'row' or 'group'; got {by!r:.60}")
        elif groups is None:
            raise OptionError(
                "by='group' needs the rows' groups: read the data with groups= naming their column"
            )
        else:
            has_weight = np.bincount(groups, weights) > 0
            units = cls(dataset, "group", has_weight.astype(np.int64), weights)
        if units.total < 2:
            advice = " To resample its rows, pass by='row'." if by == "group" else ""
            raise DataError(f"The data has only one {by}, so there is nothing to resample.{advice}")
        return units

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def _holders(self) -> Whole:
        """Each unit's row or group."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def merged(self) -> Self:
        """The same units, with equal rows as one, if they are plain rows of categories.

        Every replicate then has fewer rows to count, and the order of the rows plays no part.
        """
        dataset, weights = self.dataset, self.dataset.weights
        is_plain = self.by == "row" and (weights is None or (weights == self.counts).all())
        if not is_plain or len(dataset.states) < len(dataset.names):
            return self
        kinds = _kinds_of_rows(dataset)
        counts = np.zeros(kinds.max() + 1, np.int64)
        np.add.at(counts, kinds, self.counts)
        examples = np.empty_like(counts)
        examples[kinds] = np.arange(len(kinds))
        examples, counts = examples[counts > 0], counts[counts > 0]
        rows = take_rows(dataset, examples, counts.astype(np.float64), None)
        return replace(self, dataset=rows, counts=counts, unit_weights=None)

    def draw(self, random: np.random.Generator) -> Whole:
        """How often each row or group comes up, when `total` units are drawn with replacement."""
        size, total = len(self.counts), self.total
        if total <= _UNITS_WORTH_A_BINOMIAL * size:
            return np.bincount(self._holders[random.integers(total, size=total)], minlength=size)
        # NumPy gives its rounding errors to the last entry, which must therefore hold a unit.
        holders = np.flatnonzero(self.counts)
        drawn = np.zeros(size, np.int64)
        drawn[holders] = random.multinomial(total, self.counts[holders] / total)
        return drawn

    def draw_distinct(self, random: np.random.Generator) -> Whole:
        """As `draw`, but each unit counts once however often it comes up."""
        drawn: Whole = random.binomial(self.counts, _SHARE_DRAWN)
        return drawn if drawn.sum() > 1 else self.draw_distinct(random)

    def deal(self, folds: int, random: np.random.Generator) -> list[Share]:
        """Split the units at random into parts of equal size."""
        if folds > self.total:
            raise OptionError(
                f"folds={folds} is more than the data's {counted(self.total, self.by)}"
            )
        if self.counts.max() == 1:
            parts = np.array_split(random.permutation(np.flatnonzero(self.counts)), folds)
            return [Share(np.sort(part), self.counts[part]) for part in parts]
        shares, left = [], self.counts
        for remaining in range(folds, 0, -1):
            if (total := int(left.sum())) < _MAX_TO_DEAL_EVENLY:
                taken = random.multivariate_hypergeometric(left, total // remaining)
            else:
                taken = random.binomial(left, 1 / remaining)
            shares.append(Share(np.flatnonzero(taken), taken[taken > 0]))
            left = left - taken
        return shares

    def split(self, share: Share) -> tuple[Reals, Reals]:
        """The rows' weights without the share, and within it."""
        taken = np.zeros_like(self.counts)
        taken[share.holders] = share.counts
        return self.weights(self.counts - taken), self.weights(taken)

    def weights(self, counts: Whole) -> Reals:
        """Each row's weight, given how many units each row or group is to give."""
        by_row = counts[self.dataset.groups] if self.by == "group" else counts
        return (
            by_row.astype(np.float64) if self.unit_weights is None else by_row * self.unit_weights
        )

    def replicate(
        self, random: np.random.Generator, *, copies_groups: bool, repeats: bool = True
    ) -> Dataset:
        """A bootstrap sample. With `copies_groups`, a group drawn twice becomes two groups."""
        dataset, drawn = self.dataset, (self.draw if repeats else self.draw_distinct)(random)
        if copies_groups and self.by == "group":
            return _copied_groups(dataset, drawn)
        weights = self.weights(drawn)
        if dataset.states.keys() == dataset.types.keys() and not copies_groups:
            # Counting drops rows of no weight itself, faster than they could be dropped here.
            return Dataset._from_parts(replace(dataset._parts, weights=weights))
        return weighted_part(dataset, weights)


def weighted_part(dataset: Dataset, weights: Reals) -> Dataset:
    """Only the rows that have weight, and only their groups."""
    rows = np.flatnonzero(weights)
    groups = dataset._parts.groups
    if groups is not None:
        present, codes = np.unique(groups.codes[rows], return_inverse=True)
        labels = tuple(groups.labels[code] for code in present)
        groups = Groups(codes.astype(np.uint32), labels, None)
    kept = weights[rows]
    return take_rows(dataset, rows, None if (kept == 1).all() else kept, groups)


def _kinds_of_rows(dataset: Dataset) -> Whole:
    """Each row's rank among the distinct rows, with the columns in order of name."""
    states, masks = dataset.states, dataset.interventions
    digits = [(dataset.codes(name), len(states[name])) for name in sorted(states)]
    digits += [(masks[name].view(np.uint8), 1) for name in sorted(masks)]
    keys, bound = np.zeros(len(dataset), np.int64), 1
    for codes, most in digits:  # a missing value takes the digit after the last state
        if bound * (most + 1) >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            if (bound := len(distinct)) == len(keys):
                return keys
        keys *= most + 1
        keys += np.minimum(codes, most)
        bound *= most + 1
    return np.unique(keys, return_inverse=True)[1]


def _frequencies(weights: Reals) -> Whole:
    # Only survey weights, scaled to their effective size, sum to their squares. Each is one row.
    if weights.max() < 1e100 and math.isclose(weights.sum(), np.square(weights).sum()):
        return (weights > 0).astype(np.int64)
    return np.where(weights > 0, weights.clip(1, 2**62 // len(weights)), 0).astype(np.int64)


def _copied_groups(dataset: Dataset, drawn: Whole) -> Dataset:
    codes = dataset.groups
    assert codes is not None
    copies = drawn[codes]
    rows = np.repeat(np.arange(len(codes)), copies)
    copy_of_row = np.arange(len(rows)) - np.repeat(copies.cumsum() - copies, copies)
    new_codes = (drawn.cumsum() - drawn)[codes[rows]] + copy_of_row
    groups = Groups(new_codes.astype(np.uint32), tuple(range(drawn.sum())), None)
    weights = dataset.weights
    return take_rows(dataset, rows, None if weights is None else weights[rows], groups)
