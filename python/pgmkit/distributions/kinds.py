"""The registry of the kinds of node: how each is chosen, fitted, updated and read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from pgmkit.base.errors import DataError
from pgmkit.data import Dataset
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.estimation import fit_tables, update_tables
from pgmkit.distributions.noisy_max import read_noisy_max
from pgmkit.distributions.redrawing import update_by_draws
from pgmkit.distributions.regression_estimator import fit_regressions
from pgmkit.distributions.regression_json import read_regression, read_split
from pgmkit.distributions.regression_updater import update_regressions
from pgmkit.distributions.requests import Fitting, Parents, Saved, Updating
from pgmkit.distributions.semiparametric import read_semiparametric
from pgmkit.distributions.semiparametric_fit import fit_semiparametric
from pgmkit.distributions.table_json import read_table
from pgmkit.distributions.tree_growth import fit_trees, update_trees
from pgmkit.distributions.tree_json import read_tree
from pgmkit.options.local_models import LocalModel


class Kind(NamedTuple):
    """`fit` and `update` get all their nodes at once, to share passes over rows and warnings."""

    fit: Callable[[Parents, Fitting], Iterable[Conditional]] | None
    """It may give a family a node of another kind that fits as well. None if it is only stated."""
    update: Callable[[Sequence[Any], Updating], Iterable[Conditional]] | None
    """None refits to draws from the old network, as is done for any node with groups too."""
    read: Callable[[Saved], Conditional]
    has_states: bool | None = None
    """None if that differs from node to node."""
    scorer: str = "regression"
    """Which of the scorers in `learning/structure/sources.py` a search uses for it."""
    claims: Callable[[str, tuple[str, ...], Dataset, LocalModel], bool] | None = None
    """Whether it takes a child with these parents from the kind that their types call for.

    The data may have missing values, as EM chooses the kinds once, before it starts.
    """
    exact_em: Literal["counts", "moments"] | None = None
    """The sufficient statistics that EM expects exactly, if all nodes have the same."""
    with_new_states: str | None = None
    """If `update` has no parameters for new states: its kind after a refit with more of its own."""


_REGRESSION = fit_regressions, update_regressions

KINDS = {
    "table": Kind(fit_tables, update_tables, read_table, True, "table", exact_em="counts"),
    "tree": Kind(fit_trees, update_trees, read_tree, True, "tree"),
    "normal": Kind(*_REGRESSION, read_regression, False, "normal", exact_em="moments"),
    "conditional_gaussian": Kind(*_REGRESSION, read_split, False, "conditional_gaussian"),
    "logistic": Kind(*_REGRESSION, read_regression, True, with_new_states="softmax"),
    "softmax": Kind(*_REGRESSION, read_regression, True, with_new_states="softmax"),
    "poisson": Kind(*_REGRESSION, read_regression, False, with_new_states="poisson"),
    "semiparametric": Kind(fit_semiparametric, None, read_semiparametric),
    "noisy_max": Kind(None, None, read_noisy_max, True),
}


def choose_kinds(parents: Parents, data: Dataset, model: LocalModel) -> dict[str, str]:
    """For each child, the first kind that claims it, or else the one for its family's types."""
    types, states = data.types, data.states
    claimants = {name: kind.claims for name, kind in KINDS.items() if kind.claims}

    def choose(child: str, given: tuple[str, ...]) -> str:
        usual = model.kind_of(child, given, types, states)
        willing = (name for name, claims in claimants.items() if claims(child, given, data, model))
        return next(willing, usual)

    return {child: choose(child, given) for child, given in parents.items()}


def fit_nodes(parents: Parents, fitting: Fitting) -> list[Conditional]:
    """A node for each child, in order. Their kinds are chosen here unless `fitting` has them."""
    free, nodes = fitting.free(parents), dict(fitting.fixed)
    kinds = fitting.kinds or choose_kinds(free, fitting.data, fitting.model)
    fitting = replace(fitting, kinds=kinds)
    for fit in filter(None, dict.fromkeys(kind.fit for kind in KINDS.values())):
        if own := {n: given for n, given in free.items() if KINDS[kinds[n]].fit is fit}:
            nodes |= {node.name: node for node in fit(own, fitting)}
    return [nodes[name] for name in parents]


def update_nodes(nodes: Sequence[Conditional], updating: Updating) -> list[Conditional]:
    """The nodes, in order, once they have seen the new rows too."""
    updated = {node.name: node for node in _kept(nodes, updating)}
    others = [node for node in nodes if node.name not in updated]
    redrawn = [node for node in others if is_redrawn(node, updating.data)]
    for fit in filter(None, dict.fromkeys(KINDS[node.kind].fit for node in redrawn)):
        own = [node for node in redrawn if KINDS[node.kind].fit is fit]
        kinds = {node.name: _kind_after(node, updating.data) for node in own}
        updated |= {node.name: node for node in update_by_draws(own, updating, fit, kinds)}
    others = [node for node in nodes if node.name not in updated]
    for update in filter(None, dict.fromkeys(kind.update for kind in KINDS.values())):
        if own := [node for node in others if KINDS[node.kind].update is update]:
            updated |= {node.name: node for node in update(own, updating)}
    return [updated[node.name] for node in nodes]


def is_redrawn(node: Conditional, data: Dataset) -> bool:
    """Whether an update with these rows refits the node to draws from the old network."""
    kind = KINDS[node.kind]
    lacks_parameters = kind.with_new_states and _grown(node, data)
    return bool(node._has_groups or kind.update is None or lacks_parameters)


def _kind_after(node: Conditional, data: Dataset) -> str:
    is_binary = len(data.states.get(node.name, ())) <= 2
    return node.kind if is_binary else KINDS[node.kind].with_new_states or node.kind


def _grown(node: Conditional, data: Dataset) -> list[str]:
    """The members of its family that have new states."""
    return [name for name, own in node._family.items() if data.states.get(name, ()) != own]


def _kept(nodes: Sequence[Conditional], updating: Updating) -> list[Conditional]:
    """A table that was stated among fitted nodes stays, unless `ess` says what it is worth."""
    keeps_tables = updating.ess is None and any(node.is_fitted for node in nodes)
    kept = [
        node
        for node in nodes
        if KINDS[node.kind].fit is None
        or (keeps_tables and node._is_discrete and not node.is_fitted)
    ]
    for node in kept:
        if new := _grown(node, updating.data):
            raise DataError(
                f"The rows bring a new state of {new[0]!r}, for which the stated distribution of "
                f"{node.name!r} has no probability. Fit again, with that node in fixed=."
            )
    return kept
