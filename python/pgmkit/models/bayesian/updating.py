"""Adding rows to a fitted network, from what it remembers of its earlier ones."""

from dataclasses import replace

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.errors import DataError, InferenceWarning, OptionError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source, StateIndex
from pgmkit.data.design import Groups, read_groups
from pgmkit.data.encoding import Encoding
from pgmkit.data.interpret import Spelling
from pgmkit.data.rows import NewRows
from pgmkit.distributions import Conditional
from pgmkit.distributions.kinds import update_nodes
from pgmkit.distributions.requests import OldNetwork, Updating
from pgmkit.formats import Contents
from pgmkit.models.bayesian.training_rows import read_rows


def updated_nodes(
    network: OldNetwork,
    contents: Contents,
    rows: Source,
    ess: float | None,
    context: Context,
) -> tuple[list[Conditional], Encoding]:
    nodes = {node.name: node for node in contents.nodes}
    if ess is not None and all(node.is_fitted for node in contents.nodes if node._is_discrete):
        raise OptionError(
            "ess is for tables without counts, but this network was fitted and knows what it "
            "is worth. To weigh it otherwise: fit(net.dag, rows, prior=priors.BDe(net, ess))."
        )
    data = read_rows(rows, nodes, contents.encoding, adds_states=True)
    if missing := data._incomplete:
        raise DataError(
            f"update needs complete rows, but there are missing values in {listing(missing)}. Fit "
            "all the rows at once, or take a network of tables as a prior that is worth N rows: "
            "fit(net.dag, rows, prior=priors.BDe(net, ess=N))."
        )
    encoding = contents.encoding
    if encoding.group_labels:
        groups = _groups_with_new(rows, encoding)
        data, encoding = data._with(groups=groups), replace(encoding, group_labels=groups.labels)
    updating = Updating(data, network, contents.em is not None, ess, context)
    updated = update_nodes(contents.nodes, updating)
    if updating.was_incomplete:
        message = (
            "This update is approximate: the earlier rows' missing values keep the expected values "
            "that EM gave them, and any normal nodes lose their standard errors. To avoid that, "
            "fit all the rows at once."
        )
        warn([message], InferenceWarning)
    return updated, encoding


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
