"""Adding rows to a fitted network, from what it remembers of its earlier ones."""

from pgmkit.base.errors import DataError, InferenceWarning, OptionError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Source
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
    threads: int,
    memory_limit: float | None,
) -> list[Conditional]:
    if contents.encoding.group_labels:
        raise OptionError(
            "Random intercepts cannot be updated, as the network keeps too little of each group. "
            "Fit all the rows at once."
        )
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
    updating = Updating(data, network, contents.em is not None, ess, threads, memory_limit)
    updated = update_nodes(contents.nodes, updating)
    if updating.was_incomplete:
        message = (
            "This update is approximate: the earlier rows' missing values keep the expected values "
            "that EM gave them, and any normal nodes lose their standard errors. To avoid that, "
            "fit all the rows at once."
        )
        warn([message], InferenceWarning)
    return updated
