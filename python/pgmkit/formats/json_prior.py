"""Stated tables, priors and prior networks, in pgmkit's own formats."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pgmkit import priors
from pgmkit.base.errors import FormatError
from pgmkit.data import State
from pgmkit.data.declarations import checked_states
from pgmkit.data.table import Reals
from pgmkit.distributions import Table
from pgmkit.distributions.given import given_table, shape_of
from pgmkit.distributions.table import MAX_PARENTS
from pgmkit.formats.strict_json import Record
from pgmkit.options.prior_network import Belief, PriorNetwork

_PRIOR_NAMES = {kind: name for name, kind in priors.BY_NAME.items()}


def prior_fields(prior: priors.Prior, networks: Sequence[PriorNetwork]) -> dict[str, object]:
    if type(prior) not in _PRIOR_NAMES:
        raise FormatError(f"{prior} is not one of pgmkit.priors, so it cannot be saved")
    fields = {"kind": _PRIOR_NAMES[type(prior)], **vars(prior)}
    if isinstance(prior, priors.BDe) and prior.network is not None:
        fields["network"] = networks.index(prior.network)
    return fields


def read_prior(fields: dict[str, Any], name: str, networks: Sequence[PriorNetwork]) -> priors.Prior:
    record = Record(fields, f"the prior of {name!r}")
    kind = priors.BY_NAME[record.take_choice("kind", list(priors.BY_NAME))]
    numbers = [field.name for field in dataclasses.fields(kind) if field.type is float]
    options = {key: record.take(key, float, int) for key in numbers}
    if kind is priors.BDe and not record.take_null("network"):
        if (number := record.take("network", int)) not in range(len(networks)):
            raise record.error("network", 'must be a position in "prior_networks"')
        options["network"] = networks[number]
    record.finish()
    try:
        return kind(**options)
    except (ValueError, OverflowError) as error:
        raise FormatError(f"{record.label}: {error}") from None


def read_fit(
    record: Record, name: str, shape: tuple[int, ...], networks: Sequence[PriorNetwork]
) -> tuple[Reals | None, priors.Prior | None]:
    """The counts and the prior, which are the last fields of a table or tree."""
    counts = None if record.take_null("counts") else read_cells(record, "counts", shape)
    prior = None
    if not record.take_null("prior"):
        prior = read_prior(record.take("prior", dict), name, networks)
    record.finish()
    if counts is None and prior is not None:
        raise record.error("prior", 'needs "counts"')
    return counts, prior


def network_fields(network: PriorNetwork) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "states": states,
            "parents": parents,
            "probabilities": table.ravel().tolist(),
        }
        for name, (states, parents, table) in network.nodes.items()
    ]


def read_network(listed: object) -> PriorNetwork:
    if not isinstance(listed, list) or not listed or set(map(type, listed)) != {dict}:
        raise FormatError("a prior network must be a list of nodes")
    nodes: dict[str, Belief] = {}
    states: dict[str, tuple[State, ...]] = {}
    for fields in listed:
        record = Record(fields, "a node of a prior network")
        if (name := record.take("name", str)) in nodes:
            raise record.error("name", f"repeats {name!r:.60}")
        record.label = f"node {name!r} of a prior network"
        parents = tuple(record.take_list("parents", str))
        if list(parents) != sorted(states.keys() & parents):
            raise record.error("parents", "must be earlier nodes, sorted by name")
        states[name] = checked_states(name, record.take_list("states", str, int, bool, float))
        table = read_probabilities(record, name, parents, states).probabilities
        nodes[name] = Belief(states[name], parents, table)
        record.finish()
    return PriorNetwork(nodes)


def read_probabilities(
    record: Record, name: str, parents: tuple[str, ...], states: Mapping[str, tuple[State, ...]]
) -> Table:
    if len(parents) > MAX_PARENTS:
        raise record.error("parents", f"must hold at most {MAX_PARENTS} names")
    probabilities = read_cells(record, "probabilities", shape_of(name, parents, states))
    table = given_table(name, parents, states, probabilities)
    # We write every digit, so a row that needed scaling was altered, not rounded.
    if not np.array_equal(table.probabilities, probabilities):
        raise record.error("probabilities", "has a row that does not sum to 1")
    return table


def read_cells(record: Record, key: str, shape: tuple[int, ...]) -> Reals:
    cells = record.take_reals(key, shape)
    if cells.min() < 0:
        raise record.error(key, "must hold finite numbers, zero or more")
    return cells
