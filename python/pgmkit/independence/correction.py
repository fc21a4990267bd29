"""Correcting a test for the rows that it leaves out, as in MVPC (Tu et al. 2019).

We test whether the residuals of x and y are correlated in all the rows, by a doubly robust estimate
of their products' means. Products of degree 2 show a linear dependence, and those of degree 3 a
curve, or a dependence that changes with the given columns.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.base.blas import one_blas_thread
from pgmkit.data import Dataset
from pgmkit.data.subsets import missing_masks, take_columns
from pgmkit.data.table import Reals
from pgmkit.distributions.glm import Family, fit_glm
from pgmkit.distributions.terms import Terms
from pgmkit.independence.incomplete_moments import (
    Augmentation,
    Calibration,
    inverse_and_rank,
    outer,
    residuals,
)
from pgmkit.independence.missingness import leading_terms

_MIN_PROPENSITY = 0.05  # a regression makes up for the rest, with less noise
_MAX_SHARE_WITHOUT_OVERLAP = 0.01  # of the rows, with a propensity below that
_ORDER = 3  # of the polynomial in the given columns
_ROWS_PER_TERM, _MAX_TERMS = 20, 60  # of a regression, or of a test; rules of thumb
_MAX_TESTED = 5  # of a label's terms, as a sandwich estimate for many is too small
_SHARES = {2: 0.75, 3: 0.25}  # of the level, by degree, as in the basis test
_DEPENDENT = math.log(0.01)  # a log p-value below it shows dependence
_NORMALITY_LEVEL = 0.001  # of each of six tests, so that normal data seldom fail one
_REMEMBERED_TESTS, _REMEMBERED_CELLS, _MIN_REMEMBERED_COLUMNS = 4096, 5_000_000, 16

Names = tuple[str, ...]
Estimator = Augmentation | Calibration


class _Test(NamedTuple):
    """Of the products of one degree."""

    means: Reals
    precision: Reals
    df: int
    rows: float

    def distance(self, point: Reals | float = 0) -> float:
        """Wald's statistic."""
        return float((self.means - point) @ self.precision @ (self.means - point))

    @property
    def log_p(self) -> float:
        from scipy.special import chdtrc, log_ndtr

        if p := chdtrc(self.df, self.distance()):
            return math.log(p)
        # Where the tail underflows, the root of a chi-square is nearly normal.
        return float(log_ndtr(math.sqrt(self.df) - math.sqrt(self.distance())))


class Correction:
    """Tests among the columns `names`, by number, that allow for the `causes` of missingness.

    Attributes:
        used: The causes that have changed an answer.
        undecidable: Those for which a test could not be corrected, so that deletion stood.
    """

    def __init__(self, dataset: Dataset, names: Sequence[str], causes: dict[str, Names]) -> None:
        self._dataset, self._names, self._causes = dataset, names, causes
        self._weights = dataset._row_weights
        self._missing = missing_masks(dataset, names)
        columns = max(_REMEMBERED_CELLS // len(dataset), _MIN_REMEMBERED_COLUMNS)
        self._both_terms = functools.lru_cache(columns)(self._terms_of)
        self._propensity = functools.lru_cache(columns)(self._propensity_of)
        self._tests = functools.lru_cache(_REMEMBERED_TESTS)(self._tests_of)
        self.used: set[str] = set()
        self.undecidable: set[str] = set()

    @one_blas_thread()
    def __call__(
        self, x: int, y: int, given: list[int], by_deletion: float
    ) -> tuple[float, float, float, float] | None:
        """The statistic, df, log p-value and rows; None if the log p-value by deletion stands."""
        ends = sorted((self._names[x], self._names[y]))
        ends.sort(key=lambda name: (not self._lacks_overlap([name]), name not in self._causes))
        names = (*ends, *sorted(self._names[z] for z in given))
        if (causes := self._beyond_reach(names)) and not self._is_normal_given(names, causes):
            self.undecidable.update(causes)
            return None
        if not (tests := self._tests(names, True)):
            return None
        total = sum(_SHARES[degree] for degree in tests)
        log_p, degree = min((t.log_p - math.log(_SHARES[d] / total), d) for d, t in tests.items())
        if log_p < min(by_deletion, _DEPENDENT):
            # Deletion may hide a dependence. But if that shows in the complete rows too, then it
            # comes from our simpler regression on the given columns.
            plain = self._tests(names, False).get(degree)
            if plain is None or min(by_deletion, plain.log_p) < _DEPENDENT:
                return None
        elif log_p > _DEPENDENT > by_deletion and self._lacks_overlap(names[2:]):
            # This test has little power, so it must also come nearer to no dependence than to that
            # of the complete rows.
            own, plain = tests.get(2), self._tests(names, False).get(2)
            if own and plain and own.distance(plain.means) < own.distance():
                return None
        self.used.update(self._causes_of(names))
        return tests[degree].distance(), tests[degree].df, min(log_p, 0), tests[degree].rows

    @one_blas_thread()
    def distortion(self, name: str) -> float:
        """From 0 to 1: how far the moments of the column's causes change in the rows that have it.

        Deletion biases a test in proportion. It is 1 if some mean square changes by half.
        """
        if not (causes := self._causes_of([name])):
            return 0.0
        whole = self._weights * ~self._missing.in_any(causes)
        if not (kept := whole * ~self._missing[name]).any():
            return 1.0
        terms = _monomials([self._terms(cause, as_cause=True) for cause in causes], 2, whole.sum())
        before, after = (terms * (rows / rows.sum()) @ terms.T for rows in (whole, kept))
        changes = np.linalg.eigvals(inverse_and_rank(before)[0] @ (after - before))
        return min(2 * float(np.abs(changes).max()), 1.0)

    def _causes_of(self, names: Iterable[str]) -> list[str]:
        return sorted({cause for name in names for cause in self._causes.get(name, ())})

    def _terms_of(self, name: str, as_cause: bool) -> tuple[Reals, Reals]:
        """An ordinal cause is a number, so a regression reaches states with no complete row."""
        terms = Terms(take_columns(self._dataset, {name}))
        if as_cause and self._dataset.types[name] == "ordinal":
            terms.labels.clear()
        return leading_terms(terms, name)

    def _terms(self, name: str, *, as_cause: bool = False) -> Reals:
        return self._both_terms(name, as_cause)[0]

    def _propensity_of(self, names: Names, among: Names) -> Reals:
        """Each row's probability of having all the `names`, if it has all those `among`."""
        weights = self._weights * ~self._missing.in_any(among)
        blocks = [self._terms(cause, as_cause=True) for cause in self._causes_of(names + among)]
        design = _monomials(blocks, 2, weights.sum())
        is_complete = (~self._missing.in_any(names)).astype(float)
        fit = fit_glm(design, is_complete, weights, Family.LOGISTIC)
        return np.maximum(Family.LOGISTIC.mean(fit @ design), _MIN_PROPENSITY)

    def _selective(self, names: Iterable[str]) -> Names:
        """Those that are not missing completely at random."""
        return tuple(sorted(self._causes.keys() & names))

    def _inverse_weights(self, names: Sequence[str], counts: Reals) -> Reals:
        """Zero where one of the columns is missing."""
        weights, selective = counts * ~self._missing.in_any(names), self._selective(names)
        return weights / self._propensity(selective, ()) if selective else weights

    def _lacks_overlap(self, names: Iterable[str]) -> bool:
        if not (selective := self._selective(names)):
            return False
        is_rare = self._propensity(selective, ()) <= _MIN_PROPENSITY
        return bool(np.average(is_rare, weights=self._weights) > _MAX_SHARE_WITHOUT_OVERLAP)

    def _beyond_reach(self, names: Names) -> list[str]:
        """The numeric causes, if the first two columns are both always missing for some values."""
        if not all(self._lacks_overlap([name]) for name in names[:2]):
            return []
        causes = [name for name in self._causes_of(names[:2]) if name not in names]
        return [name for name in causes if self._dataset.types[name] != "categorical"]

    def _is_normal_given(self, names: Names, causes: list[str]) -> bool:
        """Whether the first two columns are. Only then do their products' means extrapolate."""
        from scipy.special import chdtrc

        weights = self._weights * ~self._missing.in_any([*names, *causes])
        if (size := weights.sum()) < 2 * _ROWS_PER_TERM:
            return True
        blocks = [self._terms(name, as_cause=name in causes) for name in (*names[2:], *causes)]
        ends, shares = np.vstack(list(map(self._terms, names[:2]))), weights / size
        left = residuals(_monomials(blocks, 1, size), ends, shares)
        left /= np.sqrt(left**2 @ shares).clip(1e-9)[:, None]
        jarque_bera = size * ((left**3 @ shares) ** 2 / 6 + (left**4 @ shares - 3) ** 2 / 24)
        # Score tests of a curve in the mean, and of a variance that changes (White 1980).
        curves, misfits = _monomials(blocks, 2, size), np.vstack([left, left**2 - 1])
        unexplained = residuals(curves, misfits, shares) ** 2 @ shares
        scores = size * (1 - unexplained / (misfits**2 @ shares).clip(1e-9))
        least = min(chdtrc(2, jarque_bera.max()), chdtrc(len(curves) - 1, scores.max()))
        return bool(least > _NORMALITY_LEVEL)

    def _tests_of(self, names: Names, corrects: bool) -> dict[int, _Test]:
        """Of the first two columns given the rest, by degree."""
        counts, interventions = self._weights, self._dataset.interventions
        for name in interventions.keys() & names[:2]:
            counts = counts * ~interventions[name]
        size = float(counts @ ~self._missing.in_any([*names, *self._causes_of(names)]))
        if size < 2 * _ROWS_PER_TERM or not all(len(self._terms(name)) for name in names[:2]):
            return {}
        augmentation = self._augmentation(names, counts) if corrects else None
        # Calibration can extrapolate only moments of low degree.
        order = 1 if augmentation is None and self._lacks_overlap(names) else _ORDER
        tests = {}
        for degree in (2,) if self._beyond_reach(names) else _SHARES:
            estimator = augmentation or self._calibration(names, counts, size, degree * corrects)
            if tested := self._products(estimator, names, order, degree, size):
                means, influences = map(np.concatenate, zip(*tested, strict=True))
                if (groups := self._dataset.groups) is None:
                    influences /= np.sqrt(np.where(counts > 0, counts, 1))
                else:
                    influences = np.array([np.bincount(groups, row) for row in influences])
                precision, df = inverse_and_rank(influences @ influences.T)
                if df:
                    tests[degree] = _Test(means, precision, df, size)
        return tests

    def _augmentation(self, names: Names, counts: Reals) -> Augmentation | None:
        """If the first column is incomplete, and weights alone can make up for the others."""
        x = names[0]
        others = [name for name in dict.fromkeys([*names, *self._causes_of(names)]) if name != x]
        if x not in self._causes or x in self._causes_of(others) or self._lacks_overlap(others):
            return None
        if self._selective(others) and not self._lacks_overlap([x]):
            return None  # calibration is doubly robust for all of them
        blocks = [block for name in others for block in self._both_terms(name, name not in names)]
        return Augmentation(
            np.vstack(self._both_terms(x, False))[:_MAX_TESTED],
            min(len(self._terms(x)), _MAX_TESTED),
            np.vstack(blocks)[:_MAX_TERMS],
            ~self._missing[x] / self._propensity((x,), self._selective(others)),
            self._inverse_weights(others, counts),
        )

    def _calibration(self, names: Names, counts: Reals, size: float, degree: int) -> Calibration:
        """To the causes' moments up to this degree. With none, the complete rows as they are."""
        causes = self._causes_of(names)
        if degree:
            complete, whole = (
                self._inverse_weights(n, counts) for n in ([*names, *causes], causes)
            )
        else:
            complete = whole = counts * ~self._missing.in_any([*names, *causes])
        moments = _monomials([self._terms(name, as_cause=True) for name in causes], degree, size)
        terms = self._terms(names[0])[:_MAX_TESTED]
        return Calibration(terms, moments, counts, complete / complete.sum(), whole / whole.sum())

    def _products(
        self, estimator: Estimator, names: Names, order: int, degree: int, size: float
    ) -> list[tuple[Reals, Reals]]:
        """The means of those of this degree, with the rows' influences on them."""
        rows, weights = estimator.rows, estimator.weights
        y, *given = (self._terms(name)[:, rows] for name in names[1:])
        y, design = y[:_MAX_TESTED], _monomials(given, order, size, len(rows))
        left = residuals(design, y, weights)
        if degree == 2:
            return [estimator.products(1, design, left)]
        found = [estimator.products(2, design, left)] if self._is_number(names[0]) else []
        factors = [residuals(design, y**2, weights)] if self._is_number(names[1]) else []
        factors += [outer(left, block) for block in given]
        room = int(min(_MAX_TERMS, size / _ROWS_PER_TERM) // len(self._terms(names[0])))
        if room and sum(map(len, factors)):
            found.append(estimator.products(1, design, np.vstack(factors)[:room]))
        return found

    def _is_number(self, name: str) -> bool:
        return len(self._terms(name)) == 1 and len(self._dataset.states.get(name, ())) != 2


def _monomials(blocks: Sequence[Reals], degree: int, size: float, rows: int = 0) -> Reals:
    """The constant and the products of the blocks' rows, by rising degree, as `size` allows."""
    factors = [row for block in blocks for row in block]
    owners = [number for number, block in enumerate(blocks) for _ in block]
    # A label's products with itself add nothing to its own terms.
    is_number = [len(block) == 1 and _has_three_values(block[0]) for block in blocks]
    chosen = (
        places
        for power in range(degree + 1)
        for places in itertools.combinations_with_replacement(range(len(factors)), power)
        if all(
            owners[a] != owners[b] or is_number[owners[a]] for a, b in itertools.pairwise(places)
        )
    )
    most = max(int(min(_MAX_TERMS, size / _ROWS_PER_TERM)), 1 + len(factors))
    constant = np.ones(blocks[0].shape[1] if blocks else rows)
    return np.array(
        [
            math.prod((factors[place] for place in places), start=constant)
            for places in itertools.islice(chosen, most)
        ]
    )


def _has_three_values(values: Reals) -> bool:
    return bool(((values > values.min()) & (values < values.max())).any())
