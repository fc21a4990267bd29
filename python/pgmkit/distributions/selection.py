"""Choosing each node's form from the data.

A node is the table or the linear regression that its types call for, unless a semiparametric one
is expected to predict new rows clearly better, or the simple one would give impossible values.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pgmkit.base.blas import one_blas_thread
from pgmkit.base.errors import DataError, TooLarge
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.diagnostics import log_likelihood, looks_normal, table_likelihoods
from pgmkit.distributions.estimation import count_families
from pgmkit.distributions.kinds import choose_kinds, fit_nodes
from pgmkit.distributions.regression_data import coefficient_count
from pgmkit.distributions.requests import Fitting, Parents
from pgmkit.distributions.semiparametric_fit import (
    Candidate,
    candidates,
    family_rows,
    sampled,
    summarised,
    varies,
    without_copies,
)

# What a semiparametric node must gain, in log-likelihood. Tables and normal nodes allow exact
# queries, so they yield only to a gain that chance very seldom gives. All were set by trial.
_MARGINS = {"table": 8.0, "normal": 8.0, "poisson": 5.0, "logistic": 2.0, "softmax": 2.0}
# A table also stays unless the gain is so much for each row, however many the rows are.
_TABLE_MARGIN_PER_ROW = 0.005
_GROUP_MARGIN = 4.0  # that random intercepts must gain
_MAX_RIVAL_CELLS, _MAX_RIVAL_COEFFICIENTS = 1_000_000, 60
# A column with fewer values, as a share of its rows or in all, is too coarse for a normal node.
_MIN_DISTINCT_SHARE, _MIN_DISTINCT = 0.3, 50
_MAX_TIED_SHARE, _MAX_HEAPED_SHARE = 0.1, 0.01
# A normal node for a column without negative values must keep so many sd clear of zero, which
# it then passes in 1 draw of 10,000. Fewer rows than this cannot show that zero is a bound.
_CLEAR_OF_ZERO, _MIN_ROWS_FOR_BOUND = 3.7, 20


class Selection:
    """Decides for all nodes at once, so that their fits share the threads."""

    def __init__(self, parents: Parents, fitting: Fitting) -> None:
        self._parents, self._fitting = parents, fitting
        self._kinds = choose_kinds(fitting.free(parents), fitting.data, fitting.model)
        self._is_grouped = fitting.data.groups is not None
        self.semiparametric: dict[str, Candidate] = {}
        self.is_hasty = False  # whether the time ran out before every node had its full fit
        self.grouped: set[str] = set()  # the linear regressions that get random intercepts
        types, kinds = fitting.data.types, set(self._kinds.values())
        has_only_labels = all(types[name] == "categorical" for name in parents)
        if self._is_grouped or not (has_only_labels and kinds <= {"table"}):
            self._choose(without_copies(sampled(fitting.data, fitting.context.seed)))

    def nodes(self, share: float = 1.0) -> list[Conditional]:
        """A node for each child, in order. The simple ones are fitted to all the rows.

        Rows that have no weights may be counted as a `share` of their number.
        """
        fitting, flexible = self._fitting, [summarised(c) for c in self.semiparametric.values()]
        if share != 1:
            data = fitting.data._with(weights=np.full(len(fitting.data), share))
            fitting = replace(fitting, data=data)
            flexible = [replace(n._widened(share), sample_size=share * len(data)) for n in flexible]
        nodes: dict[str, Conditional] = {node.name: node for node in flexible}
        for is_grouped in (False, True):
            own = {
                name: given
                for name, given in self._parents.items()
                if name not in nodes and (name in self.grouped) == is_grouped
            }
            nodes |= {node.name: node for node in fit_nodes(own, fitting.grouped(is_grouped))}
        return [nodes[name] for name in self._parents]

    @one_blas_thread()
    def _choose(self, data: Dataset) -> None:
        parents, kinds = self._fitting.free(self._parents), self._kinds
        tables = {name: given for name, given in parents.items() if kinds[name] == "table"}
        rivals = _table_rivals(tables, self._fitting, data)
        names = [n for n in parents if kinds[n] in _MARGINS and rivals.get(n) != math.inf]
        rows = {name: family_rows(data, name, parents[name]) for name in names}
        rows = {name: own for name, own in rows.items() if varies(own, name)}
        normal = []
        for name, own in rows.items():
            if kinds[name] == "normal" and not could_be_normal(own, name):
                rivals[name] = -math.inf
            elif kinds[name] == "normal":
                normal.append(name)
                if not self._is_grouped and looks_normal(own, name, parents[name]):
                    rivals[name] = math.inf
        self._compare(rows, rivals)
        if self.semiparametric or set(kinds.values()) != {"normal"}:
            # Only a wholly Gaussian network, whose queries are exact, may draw the odd negative.
            left = [name for name in normal if name not in self.semiparametric]
            unfit = {name: rows[name] for name in left if _reaches_below_zero(rows[name], name)}
            self._compare(unfit, dict.fromkeys(unfit, -math.inf))

    def _compare(self, rows: Mapping[str, Dataset], rivals: Mapping[str, float]) -> None:
        """`rivals` has the log-likelihoods to pass, where they are known already."""
        parents = {name: self._parents[name] for name in rows if rivals.get(name) != math.inf}
        for found in candidates(parents, rows, self._fitting):
            name = found.node.name
            self.is_hasty |= found.is_hasty
            share = len(found.rows) / len(rows[name])
            rival = share * rivals[name] if name in rivals else self._rival(found)
            if found.has_strays or found.log_likelihood > rival:
                self.semiparametric[name] = found

    def _rival(self, found: Candidate) -> float:
        """The log-likelihood that the linear regression is expected to reach, plus its margin."""
        name, rows = found.node.name, found.rows
        kind, parents = self._kinds[name], self._parents[name]
        is_large = coefficient_count(rows, name, parents) > _MAX_RIVAL_COEFFICIENTS
        if _has_common_mass(found) if kind == "normal" else is_large:
            return -math.inf
        fitting = replace(self._fitting, data=rows, kinds={})
        best = _linear_likelihood(name, parents, fitting)
        if self._is_grouped:
            grouped = _linear_likelihood(name, parents, fitting.grouped(True))
            if grouped > best + _GROUP_MARGIN:
                self.grouped.add(name)
                best = grouped
        return best + _MARGINS[kind]


def could_be_normal(rows: Dataset, name: str) -> bool:
    """Not if the column is whole, coarse or heaped. No other form would fit a constant better."""
    values = rows.values(name)
    is_seen = ~np.isnan(values)
    distinct, places = np.unique(values[is_seen], return_inverse=True)
    # A heavy row stands for several equal ones.
    counts = np.bincount(places, np.maximum(rows._row_weights[is_seen], 1))
    size = counts.sum()
    return len(distinct) == 1 or bool(
        (distinct % 1).any()
        and len(distinct) >= min(_MIN_DISTINCT_SHARE * size, _MIN_DISTINCT)
        and counts.max() <= max(_MAX_TIED_SHARE * size, 5)
    )


def _reaches_below_zero(rows: Dataset, name: str) -> bool:
    values = rows.values(name)
    is_bounded = len(values) >= _MIN_ROWS_FOR_BOUND and values.min() >= 0
    return bool(is_bounded and values.mean() < _CLEAR_OF_ZERO * values.std())


def _table_rivals(parents: Parents, fitting: Fitting, sample: Dataset) -> dict[str, float]:
    """The log-likelihood on the sample that another form must pass to take each table's place."""
    if not fitting.model.replaces_tables:
        return dict.fromkeys(parents, math.inf)
    states, is_grouped = sample.states, sample.groups is not None
    small = {
        name: given
        for name, given in parents.items()
        if math.prod(len(states[member]) for member in (*given, name)) <= _MAX_RIVAL_CELLS
    }
    rivals = dict.fromkeys(parents, -math.inf)
    tables = count_families(small, sample, fitting.context)
    for name, counts in tables.items():
        if not counts.any():
            rivals[name] = math.inf
            continue
        maximised, held_out = table_likelihoods(counts)
        margin = max(_MARGINS["table"], 0 if is_grouped else _TABLE_MARGIN_PER_ROW * counts.sum())
        # The true distribution lies about halfway between the two, and no form can do better.
        is_safe = not is_grouped and (not parents[name] or (maximised - held_out) / 2 < margin)
        rivals[name] = math.inf if is_safe else held_out + margin
    return rivals


def _linear_likelihood(name: str, parents: tuple[str, ...], fitting: Fitting) -> float:
    """Akaike's estimate for a linear regression, on as many new rows."""
    try:
        with collected() as faults:
            [node] = fit_nodes({name: parents}, fitting)
    except (DataError, TooLarge):
        return -math.inf
    if faults and node.states:  # separation, which shrinkage mends
        return -math.inf
    return expected_likelihood(node, fitting.data)


def expected_likelihood(node: Conditional, rows: Dataset) -> float:
    """Akaike's estimate for a node that was fitted to these rows, on as many new ones."""
    total = log_likelihood(node, rows)
    return -math.inf if math.isnan(total) else total - node._effective_parameters


def _has_common_mass(found: Candidate) -> bool:
    """Whether unrounded values are heaped. A mass cannot be held against a density."""
    knots = np.array(found.node._parameters["transformation"]["knots"])
    is_heaped = np.isin(found.rows.values(found.node.name), knots[1:][np.diff(knots) == 0])
    return bool(np.average(is_heaped, weights=found.rows.weights) > _MAX_HEAPED_SHARE)
