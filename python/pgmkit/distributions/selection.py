"""Choosing each node's form from the data.

A node is the table or the linear regression that its types call for, unless a semiparametric one
is expected to predict new rows clearly better, or the simple one would give impossible values.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pgmkit import _core
from pgmkit.base.errors import DataError, TooLarge
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.diagnostics import looks_normal, table_likelihoods
from pgmkit.distributions.estimation import count_families
from pgmkit.distributions.kinds import choose_kinds, fit_nodes
from pgmkit.distributions.regression_data import coefficient_count
from pgmkit.distributions.requests import Fitting, Parents
from pgmkit.distributions.semiparametric import Semiparametric
from pgmkit.distributions.semiparametric_fit import (
    Candidate,
    candidates,
    family_rows,
    sampled,
    summarised,
    varies,
)

# What a semiparametric node must gain, in log-likelihood. Tables and normal nodes allow exact
# queries, so they yield only to a gain that chance gives about once in 10,000 nodes.
_MARGINS = {"table": 8.0, "normal": 8.0, "poisson": 5.0, "logistic": 2.0, "softmax": 2.0}
# A table also stays unless the gain is so much for each row, however many the rows are.
_TABLE_MARGIN_PER_ROW = 0.005
_MAX_RIVAL_CELLS, _MAX_RIVAL_COEFFICIENTS = 1_000_000, 60
# A column with fewer values, as a share of its rows or in all, is too coarse for a normal node.
_MIN_DISTINCT_SHARE, _MIN_DISTINCT = 0.3, 50
_MAX_TIED_SHARE = 0.1
# A normal node for a column without negative values must keep this many sd clear of zero.
_CLEAR_OF_ZERO = 4.5


def select_nodes(parents: Parents, fitting: Fitting) -> list[Conditional]:
    """A node for each child, in order."""
    chosen = {n: summarised(found) for n, found in choose_semiparametric(parents, fitting).items()}
    simple = {name: given for name, given in parents.items() if name not in chosen}
    nodes: dict[str, Conditional] = {**chosen}
    is_grouped = fitting.data.groups is not None
    kinds = choose_kinds(simple, fitting.data, fitting.model)
    grouped = {n: p for n, p in simple.items() if is_grouped and kinds[n] == "normal"}
    ungrouped = {name: given for name, given in simple.items() if name not in grouped}
    for own, how in ((ungrouped, fitting), (grouped, _with_intercepts(fitting))):
        nodes |= {node.name: node for node in fit_nodes(own, how)}
    return [nodes[name] for name in parents]


def _with_intercepts(fitting: Fitting) -> Fitting:
    return replace(fitting, model=replace(fitting.model, random_intercept=True))


def choose_semiparametric(parents: Parents, fitting: Fitting) -> dict[str, Candidate]:
    """The nodes that no simple form would serve."""
    kinds = choose_kinds(parents, fitting.data, fitting.model)
    is_grouped = fitting.data.groups is not None
    has_only_labels = all(fitting.data.types[name] == "categorical" for name in parents)
    if not is_grouped and has_only_labels and set(kinds.values()) <= {"table"}:
        return {}
    data = sampled(fitting.data, fitting.seed)
    rivals = _table_rivals({n: p for n, p in parents.items() if kinds[n] == "table"}, fitting, data)
    open_names = [n for n, kind in kinds.items() if kind in _MARGINS and rivals.get(n) != math.inf]
    rows = {name: family_rows(data, name, parents[name]) for name in open_names}
    rows = {name: own for name, own in rows.items() if varies(own, name)}
    normal = [
        name for name in rows if kinds[name] == "normal" and could_be_normal(rows[name], name)
    ]
    plain = {n for n in normal if not is_grouped and looks_normal(rows[n], n, parents[n])}

    def contest(names: list[str], barred: list[str]) -> dict[str, Candidate]:
        winners = {}
        for found in candidates({name: parents[name] for name in names}, rows, fitting):
            name, kind = found.node.name, kinds[found.node.name]
            if kind == "table":
                rival = rivals[name]
            elif name in barred or (kind == "normal" and name not in normal):
                rival = -math.inf
            else:
                rival = _regression_rival(found, kind, fitting)
            if found.log_likelihood > rival:
                winners[name] = found
        return winners

    winners = contest([name for name in rows if name not in plain], [])
    if winners or set(kinds.values()) != {"normal"}:
        # Only a wholly Gaussian network, whose queries are exact, is worth these faults.
        unfit = [n for n in normal if n not in winners and _reaches_below_zero(rows[n], n)]
        winners |= contest(unfit, unfit)
    return winners


def could_be_normal(rows: Dataset, name: str) -> bool:
    """Not if the column is whole, coarse or heaped. Missing values are passed over."""
    values = rows.values(name)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    size = counts.sum()
    return bool(
        (distinct % 1).any()
        and len(distinct) >= min(_MIN_DISTINCT_SHARE * size, _MIN_DISTINCT)
        and counts.max() <= max(_MAX_TIED_SHARE * size, 5)
    )


def _reaches_below_zero(rows: Dataset, name: str) -> bool:
    values = rows.values(name)
    return bool(values.min() >= 0 and values.mean() < _CLEAR_OF_ZERO * values.std())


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
    tables = count_families(
        small, sample, threads=fitting.threads, memory_limit=fitting.memory_limit
    )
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


def _regression_rival(found: Candidate, kind: str, fitting: Fitting) -> float:
    """Akaike's estimate of the linear regression's log-likelihood on new rows, plus its margin."""
    node, rows = found.node, found.rows
    is_grouped = rows.groups is not None and kind == "normal"
    count = coefficient_count(rows, node.name, node.parents)
    if count > _MAX_RIVAL_COEFFICIENTS and kind != "normal":
        return -math.inf
    if kind == "normal" and _has_common_mass(node, rows):
        return -math.inf
    own = replace(_with_intercepts(fitting) if is_grouped else fitting, data=rows, kinds={})
    try:
        with collected() as faults:
            [rival] = fit_nodes({node.name: node.parents}, own)
    except (DataError, TooLarge):
        return -math.inf
    if faults and kind != "normal":  # separation, which shrinkage mends
        return -math.inf
    members = (*node.parents, node.name)
    logs = _core.nodes.log_probabilities(
        rival._compile(),
        [rows._column(name) for name in members],
        [len(rows.states.get(name, ())) for name in members],
        rows.groups,
        len(rows),
    )
    total = float(logs.sum() if rows.weights is None else logs @ rows.weights)
    freedom = rival.parameter_count + (len(rows.group_labels) if is_grouped else 0)
    return -math.inf if math.isnan(total) else total - freedom + _MARGINS[kind]


def _has_common_mass(node: Semiparametric, rows: Dataset) -> bool:
    """Whether unrounded values are heaped. A mass cannot be held against a density."""
    transformation: Mapping[str, list[float]] = node._parameters["transformation"]
    knots = np.array(transformation["knots"])
    return bool(np.isin(rows.values(node.name), knots[1:][np.diff(knots) == 0]).mean() > 0.01)
