"""Adding rows to a fitted network, from what it remembers of its earlier ones."""

import dataclasses
from collections.abc import Callable

import numpy as np

from pgmkit import priors
from pgmkit.base.errors import DataError, InferenceWarning, OptionError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Source
from pgmkit.distributions import Conditional, ConditionalGaussian, Regression, Table, Tree
from pgmkit.distributions.estimation import count_families, fitted_table
from pgmkit.distributions.regression_updater import RegressionUpdater
from pgmkit.distributions.tree_growth import updated_tree
from pgmkit.formats import Contents
from pgmkit.models.bayesian.training_rows import read_rows
from pgmkit.options.prior_network import PriorNetwork


def updated_nodes(
    contents: Contents,
    rows: Source,
    *,
    ess: float | None,
    as_prior: Callable[[], PriorNetwork],
    threads: int,
    memory_limit: float | None,
) -> list[Conditional]:
    if contents.encoding.group_labels:
        raise OptionError(
            "Random intercepts cannot be updated, as the network keeps too little of each group. "
            "Fit all the rows at once."
        )
    nodes = _with_counts({node.name: node for node in contents.nodes}, ess, as_prior)
    data = read_rows(rows, nodes, contents.encoding, adds_states=True)
    if missing := data._incomplete:
        raise DataError(
            f"update needs complete rows, but there are missing values in {listing(missing)}. Fit "
            "all the rows at once, or take a network of tables as a prior that is worth N rows: "
            "fit(net.dag, rows, prior=priors.BDe(net, ess=N))."
        )
    tables = {name: node for name, node in nodes.items() if isinstance(node, Table)}
    parents = {name: table.parents for name, table in tables.items()}
    counts = count_families(parents, data, threads=threads, memory_limit=memory_limit)
    updater = RegressionUpdater(data, memory_limit=memory_limit)
    for name, node in nodes.items():
        if isinstance(node, Tree):
            nodes[name] = updated_tree(node, data)
            continue
        if isinstance(node, Regression | ConditionalGaussian):
            updated = updater.update(node)
            nodes[name] = updated if contents.em is None else _without_errors(updated)
            continue
        table, total = tables[name], counts[name]
        assert table.counts is not None
        family = {member: data.states[member] for member in table.family}
        if family == table.family:
            total += table.counts
        else:
            total[np.ix_(*map(updater.positions, family, table.family.values()))] += table.counts
        nodes[name] = fitted_table(family, total, table.prior)
    warn(updater.warnings())
    warn(_approximations(contents, updater.approximated), InferenceWarning)
    return list(nodes.values())


def _with_counts(
    nodes: dict[str, Conditional], ess: float | None, as_prior: Callable[[], PriorNetwork]
) -> dict[str, Conditional]:
    """A stated table becomes one that has seen no rows, under the network as its prior."""
    stated = [node for node in nodes.values() if isinstance(node, Table) and not node.is_fitted]
    if not stated:
        # A tree without counts has its own refusal, which no ess changes.
        if ess is not None and all(n.is_fitted for n in nodes.values() if isinstance(n, Tree)):
            raise OptionError(
                "ess is for tables without counts, but this network was fitted and knows what it "
                "is worth. To weigh it otherwise: fit(net.dag, rows, prior=priors.BDe(net, ess))."
            )
        return nodes
    if ess is None:
        raise OptionError(
            f"The tables of {listing((table.name for table in stated), most=4)} have no counts, as "
            "they were built by hand or read from another tool's file. Say how many rows the "
            "network is worth, such as update(rows, ess=1000)."
        )
    prior = priors.BDe(as_prior(), ess)
    return nodes | {
        table.name: dataclasses.replace(
            table, counts=np.zeros(table.probabilities.shape), prior=prior
        )
        for table in stated
    }


def _without_errors(node: Conditional) -> Conditional:
    """Moments take imputed values for data, so their standard errors would be too small."""

    def plain(part: Regression) -> Regression:
        return dataclasses.replace(part, covariance=None, degrees_of_freedom=None)

    if isinstance(node, ConditionalGaussian):
        components = tuple(part and plain(part) for part in node.components)
        pooled = node.pooled and plain(node.pooled)
        return dataclasses.replace(node, components=components, pooled=pooled)
    return plain(node) if isinstance(node, Regression) and node.kind == "normal" else node


def _approximations(contents: Contents, approximated: list[str]) -> list[str]:
    messages = []
    if contents.em is not None:
        messages.append(
            "This update is approximate: the earlier rows' missing values keep the expected values "
            "that EM gave them, and any normal nodes lose their standard errors. To avoid that, "
            "fit all the rows at once."
        )
    if approximated:
        messages.append(
            f"The update of {listing(approximated)} is approximate: a normal distribution over the "
            "coefficients stands in for the earlier rows, which is good if they were many. For "
            "the exact result, fit all the rows at once."
        )
    return messages
