"""Bayesian networks in pgmkit's own lossless format. docs/model-format.md specifies it."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import cast, get_args

import numpy as np

from pgmkit import priors
from pgmkit.base.errors import FormatError
from pgmkit.data import State
from pgmkit.data.declarations import checked_states
from pgmkit.distributions import Conditional, ConditionalGaussian, Regression, Table, Tree
from pgmkit.distributions.estimation import estimate
from pgmkit.formats.contents import Contents
from pgmkit.formats.json_document import spell, write_document
from pgmkit.formats.json_em import read_em
from pgmkit.formats.json_encoding import encoding_fields, read_encoding
from pgmkit.formats.json_prior import (
    network_fields,
    prior_fields,
    read_fit,
    read_network,
    read_probabilities,
)
from pgmkit.formats.json_regression import (
    read_regression,
    read_split,
    regression_fields,
    split_fields,
)
from pgmkit.formats.json_tree import listed_tests, read_tree
from pgmkit.formats.strict_json import Record
from pgmkit.graph.names import distinct_names
from pgmkit.options.local_models import Kind
from pgmkit.options.prior_network import PriorNetwork

_CATEGORICAL_KINDS = ("table", "tree", "logistic", "softmax")


def write_json(contents: Contents) -> Iterator[str]:
    return write_network("bayesian_network", {}, contents)


def write_network(kind: str, own_fields: dict[str, object], contents: Contents) -> Iterator[str]:
    """The text in pieces, with a line for each field of each node."""
    fields = own_fields | encoding_fields(contents.encoding)
    if contents.em is not None:
        fields["em"] = dataclasses.asdict(contents.em)
    if networks := _prior_networks(contents.nodes):
        fields["prior_networks"] = list(map(network_fields, networks))
    fields["undecided"] = contents.undecided
    nodes = (_spell_node(_node_fields(node, networks)) for node in contents.nodes)
    return write_document(kind, fields, {"nodes": nodes})


def _spell_node(fields: Mapping[str, object]) -> str:
    lines = [f'      "{key}": {spell(value)}' for key, value in fields.items()]
    return "{\n" + ",\n".join(lines) + "\n    }"


def _prior_networks(nodes: Sequence[Conditional]) -> list[PriorNetwork]:
    used = [node.prior for node in nodes if isinstance(node, Table)]
    networks = [prior.network for prior in used if isinstance(prior, priors.BDe)]
    return [network._as_prior() for network in dict.fromkeys(networks) if network is not None]


def _node_fields(node: Conditional, networks: Sequence[PriorNetwork]) -> dict[str, object]:
    states = {"states": node.states} if node.states else {}
    fields: dict[str, object] = {
        "name": node.name,
        "kind": node.kind,
        **states,
        "parents": node.parents,
    }
    if isinstance(node, Regression):
        return fields | regression_fields(node)
    if isinstance(node, ConditionalGaussian):
        return fields | split_fields(node)
    if isinstance(node, Tree):
        fields["tests"] = listed_tests(node)
    elif not isinstance(node, Table):
        raise FormatError(f"{node.name!r} is a {type(node).__name__}, which cannot be saved")
    return {
        **fields,
        "probabilities": node.probabilities.ravel().tolist(),
        "counts": None if node.counts is None else node.counts.ravel().tolist(),
        "prior": None if node.prior is None else prior_fields(node.prior, networks),
    }


def read_bayesian(model: Record) -> Contents:
    undecided = model.take_list("undecided", list)
    listed = model.take_list("nodes", dict)

    records = [Record(fields, f"node {number}") for number, fields in enumerate(listed, 1)]
    names = distinct_names('"nodes"', [record.take("name", str) for record in records])
    kinds, states = {}, {}
    for name, record in zip(names, records, strict=True):
        record.label = f"node {name!r}"
        kinds[name] = cast(Kind, record.take_choice("kind", get_args(Kind)))
        states[name] = (
            checked_states(name, record.take_list("states", str, int, bool, float))
            if kinds[name] in _CATEGORICAL_KINDS
            else ()
        )
    encoding = read_encoding(model, states)
    em = read_em(model.take("em", dict), names) if "em" in model else None
    beliefs = model.take_list("prior_networks", list) if "prior_networks" in model else []
    networks = list(map(read_network, beliefs))
    model.finish()
    nodes = [
        _read_node(record, name, kinds[name], states, len(encoding.group_labels), networks)
        for name, record in zip(names, records, strict=True)
    ]
    return Contents(nodes, undecided, encoding, em)


def _read_node(
    record: Record,
    name: str,
    kind: Kind,
    states: Mapping[str, tuple[State, ...]],
    groups: int,
    networks: Sequence[PriorNetwork],
) -> Conditional:
    parents = distinct_names(f"the parents of {name!r}", record.take_list("parents", str))
    if unknown := [parent for parent in parents if parent not in states]:
        raise record.error("parents", f"names {unknown[0]!r:.60}, which is not a node")
    if list(parents) != sorted(parents):
        raise record.error("parents", "must be sorted by name")
    if kind == "table":
        return _read_table(record, name, parents, states, networks)
    if kind == "tree":
        return read_tree(record, name, parents, states, networks)
    family = name, states[name], parents, tuple(states[parent] for parent in parents)
    if kind == "conditional_gaussian":
        return read_split(record, family)
    return read_regression(record, family, kind, groups)


def _read_table(
    record: Record,
    name: str,
    parents: tuple[str, ...],
    states: Mapping[str, tuple[State, ...]],
    networks: Sequence[PriorNetwork],
) -> Table:
    if not all(states[parent] for parent in parents):
        raise record.error("parents", "of a table must be categorical")
    table = read_probabilities(record, name, parents, states)
    counts, prior = read_fit(record, name, table.probabilities.shape, networks)
    if counts is None:
        return table
    if isinstance(prior, priors.Shrinkage):
        raise record.error("prior", "is one for trees")
    table = dataclasses.replace(table, counts=counts, prior=prior)
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.abs(estimate(counts, table.pseudo_counts) - table.probabilities).max() <= 1e-12:
            raise record.error("probabilities", 'does not follow from "counts" and "prior"')
    return table
