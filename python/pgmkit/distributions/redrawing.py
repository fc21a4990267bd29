"""Updating the nodes that keep no sufficient statistics, by a refit to the new rows and to draws.

The draws come from the old network, and together they weigh as much as its own rows did. A refit
recovers boosted trees only in part, so a node stays as it is if that loses more than the rows add.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgmkit.base.errors import InferenceWarning, OptionError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.subsets import some_rows
from pgmkit.data.table import code_type
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.diagnostics import log_likelihood
from pgmkit.distributions.requests import Fitting, Parents, Updating

# Five draws for each old row add a tenth to the estimates' standard errors.
_DRAWS_PER_ROW, _MIN_DRAWS, _MAX_DRAWS = 5, 5_000, 50_000
# Further draws judge the refit. It may lose about their standard error, in log-likelihood.
_HELD_OUT_DRAWS, _MAX_LOSS_PER_ROW = 2_000, 0.003


def update_by_draws(
    nodes: Sequence[Any],
    updating: Updating,
    fit: Callable[[Parents, Fitting], Iterable[Conditional]],
    kinds: Mapping[str, str],
) -> list[Conditional]:
    """The nodes must know their `sample_size`, and `fit` fits their `kinds`."""
    if unsized := [node for node in nodes if node.sample_size is None]:
        raise no_memory(unsized[0])
    new, size = updating.data, max(node.sample_size for node in nodes)
    count = int(np.clip(_DRAWS_PER_ROW * size, _MIN_DRAWS, _MAX_DRAWS))
    drawn = _with_draws(updating, _HELD_OUT_DRAWS + count)
    pooled = some_rows(drawn, np.arange(_HELD_OUT_DRAWS, len(drawn)))
    held_out = some_rows(drawn, np.r_[:_HELD_OUT_DRAWS, _HELD_OUT_DRAWS + count : len(drawn)])
    updated: list[Conditional] = []
    kept = []
    for node in nodes:
        fitting = Fitting(_weighted(pooled, new, node), None, updating.context)
        fitting = replace(fitting, kinds=kinds).grouped(node._has_groups)
        [refit] = fit({node.name: node.parents}, fitting)
        old = node._in_place_of(refit)
        if old is not None and _is_better(old, refit, _weighted(held_out, new, node)):
            kept.append(node.name)
            updated.append(old)
        else:
            updated.append(refit)
    messages = []
    if refitted := [node.name for node in nodes if node.name not in kept]:
        messages.append(
            f"The update of {listing(refitted)} is approximate: draws from the network stand for "
            "its earlier rows. To avoid that, fit all the rows at once."
        )
    if kept:
        messages.append(
            f"The update leaves {listing(kept)} unchanged, because the new rows are too few to "
            "make up for what a refit without the earlier rows would lose. Add more rows at a "
            "time, or fit all the rows at once."
        )
    warn(messages, InferenceWarning)
    return updated


def _weighted(rows: Dataset, new: Dataset, node: Any) -> Dataset:
    """`rows` has draws and then the `new` rows."""
    count = len(rows) - len(new)
    own = new._row_weights * ~new.interventions.get(node.name, np.False_)
    return rows._with(
        weights=np.r_[np.full(count, node.sample_size / count), own],
        groups=rows._groups if node._has_groups else None,
    )


def _is_better(old: Conditional, refit: Conditional, rows: Dataset) -> bool:
    loss = log_likelihood(old, rows) - log_likelihood(refit, rows)
    return bool(loss > _MAX_LOSS_PER_ROW * rows._row_weights.sum())


def _with_draws(updating: Updating, count: int) -> Dataset:
    """The network does not know how large its groups were, so each gets as many draws."""
    new, groups = updating.data, updating.data._groups
    known = len(updating.network.group_labels)
    codes = np.arange(count, dtype=np.uint32) % known if known else None
    columns = {}
    for name, column in updating.network._forward_sample(count, codes, updating.context).items():
        if name in new.states:
            places = updating.positions(name, updating.network.node(name).states)
            column = np.array(places, code_type(len(new.states[name])))[column]
        columns[name] = np.concatenate([column, new._column(name)])
    if groups and codes is not None:
        groups = groups._replace(codes=np.concatenate([codes, groups.codes]))
    return Dataset._of(new.types, new.states, columns, is_complete=True, groups=groups)


def no_memory(node: Conditional) -> OptionError:
    return OptionError(
        f"The regression of {node.name!r} keeps no summary of rows in which it was observed, so "
        "it cannot be updated. Fit all the rows at once."
    )
