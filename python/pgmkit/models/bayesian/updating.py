"""Adding rows to a fitted network, from what it remembers of its earlier ones."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.errors import DataError, InferenceWarning, OptionError
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source, State, StateIndex
from pgmkit.data.design import Groups, read_groups
from pgmkit.data.encoding import Encoding
from pgmkit.data.interpret import Spelling
from pgmkit.data.rows import NewRows
from pgmkit.data.subsets import missing_masks, some_rows
from pgmkit.data.table import missing_code
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import is_redrawn, update_nodes
from pgmkit.distributions.requests import OldNetwork, Updating
from pgmkit.em.record import MONTE_CARLO, EMRecord
from pgmkit.em.stochastic import needed_iterations
from pgmkit.formats import Contents
from pgmkit.models.batches import BatchQueries
from pgmkit.models.bayesian.training_rows import read_rows

# Incomplete rows are drawn so many times, or as often as gives so many rows. Where nodes are
# refitted they are drawn once, as copies would mislead the cross-validation of trees.
_MAX_COPIES, _MAX_COPIED_ROWS = 20, 200_000
# Of EM on the new rows; the second is for networks that each iteration refits. Rules of thumb.
_MAX_ITERATIONS, _MAX_REFITS = 20, 2

_APPROXIMATE = (
    "This update is approximate: {}, and any normal nodes lose their standard errors. To avoid "
    "that, fit all the rows at once."
)
_WAS_INCOMPLETE = "the earlier rows' missing values keep the expected values that EM gave them"
_IS_INCOMPLETE = "the missing values in {} were drawn from the network, as missing at random"


def updated_contents(
    network: OldNetwork,
    contents: Contents,
    rows: Source,
    ess: float | None,
    context: Context,
    build: Callable[..., BatchQueries],
) -> Contents:
    """Incomplete rows are added by Monte Carlo EM, in which the earlier rows act as the prior.

    `build` makes a network from the fields of `Contents`.
    """
    nodes = {node.name: node for node in contents.nodes}
    if ess is not None and all(node.is_fitted for node in contents.nodes if node._is_discrete):
        raise OptionError(
            "ess is for tables without counts, but this network was fitted and knows what it "
            "is worth. To weigh it otherwise: fit(net.dag, rows, prior=priors.BDe(net, ess))."
        )
    data, encoding = read_rows(rows, nodes, contents.encoding, adds_states=True), contents.encoding
    if encoding.group_labels:
        groups = _groups_with_new(rows, encoding)
        data, encoding = data._with(groups=groups), replace(encoding, group_labels=groups.labels)
    em = _record(contents.em, data)

    def with_rows(complete: Dataset) -> Contents:
        updated = update_nodes(contents.nodes, Updating(complete, network, bool(em), ess, context))
        return Contents(
            updated, contents.left_open, encoding, em, contents.stopped, False, contents.tiers
        )

    if not data._incomplete:
        found = with_rows(data)
        warn([_APPROXIMATE.format(_WAS_INCOMPLETE)] * bool(em), InferenceWarning)
        return found
    refits = any(is_redrawn(node, data) for node in contents.nodes)
    copies = 1 if refits else int(np.clip(_MAX_COPIED_ROWS // len(data), 1, _MAX_COPIES))
    iterations = min(needed_iterations(data) + 1, _MAX_REFITS if refits else _MAX_ITERATIONS)

    def improved(last: Contents) -> Contents:
        # As in a fit, rows with interventions take the arcs and the latent nodes as they are.
        current = build(*last._replace(undecided=(), em=None))
        return with_rows(_completed(current, data, copies, context))

    found = contents
    for _ in range(iterations - 1):
        with collected():  # the last iteration warns of the same
            found = improved(found)
    found = improved(found)
    reason = _IS_INCOMPLETE.format(listing(data._incomplete, most=4))
    warn([_APPROXIMATE.format(reason)], InferenceWarning)
    widened = [n if n is nodes[n.name] else _widened(n, data) for n in found.nodes]
    return found._replace(nodes=widened)


def _completed(network: BatchQueries, data: Dataset, copies: int, context: Context) -> Dataset:
    """Copies of the rows, which share their weights, with the missing values drawn."""
    with collected():  # of the approximation, and of groups that the network has yet to learn
        drawn = network.imputations(
            _without_unknown_columns(data, network.states),
            copies,
            unseen="missing",
            threads=context.threads,
            memory_limit=context.memory_limit,
            progress=False,
        )
    weights = data._row_weights
    repeated = some_rows(data._with(weights=weights / copies), np.tile(range(len(data)), copies))
    columns = {}
    for name, missing in missing_masks(repeated, data.names).items():
        draws = np.concatenate([copy._column(name) for copy in drawn])
        if name in data.states:
            draws = np.array(list(map(data.states[name].index, drawn[0].states[name])))[draws]
        columns[name] = repeated._column(name).copy()
        columns[name][missing] = draws[missing]
    return repeated._with_columns(columns)


def _without_unknown_columns(data: Dataset, known: Mapping[str, Sequence[State]]) -> Dataset:
    """Blanks each column that has only new states, which a query would refuse as misspelt."""
    blanks = {}
    for name, states in data.states.items():
        codes = data.codes(name)
        if not np.isin(codes, list(map(states.index, known[name]))).any():
            blanks[name] = np.full_like(codes, missing_code(len(states)))
    return data._with_columns(blanks)


def _widened(node: Conditional, data: Dataset) -> Conditional:
    """Drawn values are not evidence, so their rows do not add to a regression's precision."""
    masks = missing_masks(data, (*node.parents, node.name))
    if not masks or not (size := getattr(node, "sample_size", None)):
        return node
    drawn = data._row_weights[masks.in_any(masks)].sum()
    return node._widened(max(1 - float(drawn) / size, 1 / size))


def _record(em: EMRecord | None, data: Dataset) -> EMRecord | None:
    """It tells later calls that the counts are expected ones."""
    masks = missing_masks(data, data.names)
    if not (em or masks):
        return None
    em = em or EMRecord(MONTE_CARLO, (), math.nan, True, 0, 0, 0)
    return replace(
        em,
        rows=em.rows + len(data),
        rows_with_gaps=em.rows_with_gaps + (int(masks.in_any(masks).sum()) if masks else 0),
        gaps=em.gaps + sum(int(mask.sum()) for mask in masks.values()),
        updated=True,
    )


def _groups_with_new(rows: Source, encoding: Encoding) -> Groups:
    """The rows' groups, numbered as the network's, with any new ones after those."""
    own, column = rows._groups if isinstance(rows, Dataset) else None, encoding.group_column
    if own is None and column is not None and column in (opened := NewRows(rows)).names:
        own = read_groups(column, opened._table, Spelling())
    if own is None:
        raise DataError(
            "The network has random intercepts, so the new rows need their groups: pass "
            "Dataset(rows, groups=...)."
        )
    index, labels = StateIndex(encoding.group_labels), list(encoding.group_labels)
    places = []
    for label in own.labels:
        place = index.find(label)
        places.append(len(labels) if place is None else place)
        labels += [label] * (place is None)
    if len({type(label) is str for label in labels}) > 1:
        raise DataError(
            f"The groups must be all text or all numbers, but there are {listing(labels)}."
        )
    return Groups(np.array(places, np.uint32)[own.codes], tuple(labels), column)
