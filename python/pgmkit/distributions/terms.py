"""Functions of a table's columns as terms of a regression, and forward selection among them."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions import basis
from pgmkit.distributions.glm import residuals

_MAX_STATES_AS_LABEL = 5  # an ordinal column with more is a number, with its states as curves
_HINGES = (0.1, 0.3, 0.5, 0.7, 0.9)  # the quantiles at which a linear spline may bend
_HEAP = 0.1  # such a share of the rows at one value, as at zero earnings, may differ from the rest
_COLLINEAR = 1e-7  # a term with less than this share of its squares left adds nothing

Values = Mapping[str, Reals]
"""By column: its numbers, or the codes of its states, with NaN for a missing value."""


@dataclass(frozen=True, eq=False)
class Factor:
    """A function of one column, centred and scaled."""

    name: str
    function: Callable[[Reals], Reals]
    centre: float
    scale: float

    def __call__(self, values: Reals) -> Reals:
        return (self.function(values) - self.centre) / self.scale


Term = tuple[Factor, ...]
"""A product. The empty one is the constant."""


class Terms:
    """The terms that each column offers. They are made when they are first asked for."""

    def __init__(self, dataset: Dataset) -> None:
        self.weights = dataset._row_weights
        self.values = {name: _as_reals(dataset, name) for name in dataset.names}
        self.states = {name: len(states) for name, states in dataset.states.items()}
        self.labels = {
            name
            for name, states in self.states.items()
            if dataset.types[name] == "categorical" or states <= _MAX_STATES_AS_LABEL
        }
        self._main: dict[str, list[Term]] = {}
        self._curves: dict[str, list[Term]] = {}

    def main(self, name: str) -> list[Term]:
        """A number itself, or an indicator for each of a label's states but the most frequent."""
        if name not in self._main:
            values, masses = self._distribution(name)
            if name in self.labels:
                found = _indicators(name, values, masses)[1:]
            else:
                found = _standardised(name, [_line(values, masses)], values, masses)
            self._main.setdefault(name, found)
        return self._main[name]

    def curves(self, name: str) -> list[Term]:
        """Further functions, beginning with a number's square."""
        if name not in self._curves:
            values, masses = self._distribution(name)
            indicators = [] if len(values) < 3 else _indicators(name, values, masses, 1)
            if name in self.labels or len(values) < 3:
                found = indicators
            else:
                found = _standardised(name, _curves(values, masses), values, masses)
                if name in self.states:
                    found += _indicators(name, values, masses)
                elif masses.max() > _HEAP:
                    found += indicators
            self._curves.setdefault(name, found)
        return self._curves[name]

    def normal_score(self, name: str) -> list[Term]:
        """Of a number's rank."""
        values, masses = self._distribution(name)
        return _standardised(name, _of_rank(values, masses)[:1], values, masses)

    def _distribution(self, name: str) -> tuple[Reals, Reals]:
        """The distinct values, and the share of each."""
        is_seen = ~np.isnan(self.values[name]) & (self.weights > 0)
        if not is_seen.any():
            return np.zeros(1), np.ones(1)
        values, masses, unit = basis.distribution_of(
            self.values[name][is_seen], self.weights[is_seen]
        )
        return values / unit, masses / masses.sum()


def design_of(terms: Sequence[Term], values: Mapping[str, Any], rows: int) -> Reals:
    """A row for each term. A column may be one number, which then holds for all rows."""
    design, known = np.ones((len(terms), rows)), {}
    for row, term in zip(design, terms, strict=True):
        for factor in term:
            if factor not in known:
                known[factor] = factor(values[factor.name])
            row *= known[factor]
    return design


def names_in(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(factor.name for term in terms for factor in term))


def forward_selection(
    design: Reals,
    candidates: Reals,
    scores: Reals,
    weights: Reals,
    level: float,
    most: int,
    check: Callable[[], object] = lambda: None,
) -> list[int]:
    """The candidates that join the design one at a time, while a score test at `level` says so.

    `scores` has a row of residuals for each equation. The test takes the larger of the model's
    variance and the sandwich estimate, so neither skew nor a rare state makes it lenient.
    """
    from scipy.special import chdtri

    chosen: list[int] = []
    if not (len(candidates) and len(scores)):
        return chosen
    threshold, least = chdtri(len(scores), level), _COLLINEAR * (candidates**2 @ weights)
    candidates, total = residuals(design, candidates, weights), weights.sum()
    while len(chosen) < most:
        squares, spread = candidates**2, scores**2 * weights
        lengths = squares @ weights
        variances = np.maximum(squares @ spread.T, np.outer(lengths, spread.sum(axis=1) / total))
        products = candidates @ (scores * weights).T
        statistics = (products**2 / np.maximum(variances, 1e-300)).sum(axis=1) * (lengths > least)
        if not statistics[best := int(statistics.argmax())] > threshold:
            break
        check()
        chosen.append(best)
        own = candidates[best] / lengths[best]
        scores = scores - np.outer(products[best], own)
        candidates -= np.outer(candidates @ (candidates[best] * weights), own)
    return chosen


def _as_reals(dataset: Dataset, name: str) -> Reals:
    if name not in dataset.states:
        return dataset.values(name)
    codes = dataset.codes(name)
    return np.where(codes < len(dataset.states[name]), codes, np.nan)


def indicator(name: str, value: float, share: float = 0) -> Term:
    return (Factor(name, functools.partial(np.equal, value), share, 1),)


def _indicators(name: str, values: Reals, masses: Reals, most: int | None = None) -> list[Term]:
    """The most frequent value first."""
    return [
        indicator(name, values[place], masses[place])
        for place in np.argsort(-masses, kind="stable")[:most]
    ]


def _standardised(
    name: str, functions: Iterable[Callable[[Reals], Reals]], values: Reals, masses: Reals
) -> list[Term]:
    terms: list[Term] = []
    for function in functions:
        found = function(values)
        if np.ptp(found) > 0:
            centre = float(found @ masses)
            scale = math.sqrt((found - centre) ** 2 @ masses)
            terms.append((Factor(name, function, centre, scale),))
    return terms


def _line(values: Reals, masses: Reals, power: int = 1) -> Callable[[Reals], Reals]:
    return functools.partial(_power, float(values @ masses), np.ptp(values) or 1, power)


def _power(centre: float, unit: float, power: int, values: Reals) -> Reals:
    line = (values - centre) / unit
    return math.prod([line] * (power - 1), start=line)  # NumPy's cube is many times slower


def _curves(values: Reals, masses: Reals) -> list[Callable[[Reals], Reals]]:
    """Powers, functions of the rank, and the hinges of a linear spline."""
    knots = np.unique(values[np.searchsorted(np.cumsum(masses), _HINGES)])
    return [
        *(_line(values, masses, power) for power in (2, 3)),
        *_of_rank(values, masses),
        *(functools.partial(_hinge, knot, np.ptp(values)) for knot in knots),
    ]


def _of_rank(values: Reals, masses: Reals) -> list[Callable[[Reals], Reals]]:
    """Its normal score, and cosines."""
    places, ranks, _ = basis.knots_of(masses)
    smooth = [basis.normal_scores(ranks), *(np.cos(np.pi * wave * ranks) for wave in (1, 3, 4))]
    return [functools.partial(_interpolated, values[places], curve) for curve in smooth]


def _interpolated(knots: Reals, heights: Reals, values: Reals) -> Reals:
    return np.interp(values, knots, heights)


def _hinge(knot: float, unit: float, values: Reals) -> Reals:
    return np.maximum(values - knot, 0) / unit
