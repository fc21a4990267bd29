"""Features from tables: typed by a user, or those of a Bayesian network."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import listing
from pgmkit.data.labelled_arrays import by_label
from pgmkit.distributions.table import as_tables
from pgmkit.formats.contents import MarkovContents
from pgmkit.graph.names import distinct_names, known_name
from pgmkit.inference.features import FeatureArrays
from pgmkit.models.bayesian import BayesianNetwork
from pgmkit.models.markov.feature import States

Scope = str | Sequence[str]
GivenFactors = Mapping[Scope, ArrayLike] | Iterable[tuple[Scope, ArrayLike]]


def features_of_factors(factors: GivenFactors, states: States) -> FeatureArrays:
    number = {name: index for index, name in enumerate(states)}
    parts = []
    for scope, values in _pairs(factors):
        names = distinct_names("a factor's nodes", [scope] if isinstance(scope, str) else scope)
        if not names or isinstance(scope, set | frozenset):
            raise OptionError(f"a factor's nodes must be a list of one or more; got {scope!r:.60}")
        shape = tuple(len(states[known_name(name, number)]) for name in names)
        label = f"the factor over {listing(names)}"
        values = by_label(label, values, [(name, states[name]) for name in names])
        try:
            table = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            raise OptionError(f"{label} must be an array of numbers with shape {shape}") from None
        if table.shape != shape:
            raise OptionError(
                f"{label} must have shape {shape}, with an axis for each; got {table.shape}"
            )
        if not (np.isfinite(table).all() and table.min() >= 0 and table.any()):
            raise OptionError(f"{label} must hold finite numbers, none negative and not all zero")
        parts.append(FeatureArrays.of_table([number[name] for name in names], table))
    return FeatureArrays.joined(parts)


def moralised(network: BayesianNetwork) -> MarkovContents:
    if not isinstance(network, BayesianNetwork):
        raise OptionError(f"network must be a BayesianNetwork; got a {type(network).__name__}")
    nodes = list(map(network.node, network.dag.nodes))
    for node in nodes:
        if not node._is_discrete:
            raise OptionError(
                f"Only a network of tables can be moralised, but {node.name!r} is a {node.kind} "
                "node. For the graph alone, use network.dag.moral()."
            )
    tables = as_tables(nodes, "Moralising", "For the graph alone, use network.dag.moral()")
    factors = [(tuple(table.family), table.probabilities) for table in tables]
    states = network.states
    return MarkovContents(states, features_of_factors(factors, states), network._encoding)


def _pairs(factors: GivenFactors) -> list[tuple[Scope, ArrayLike]]:
    try:
        listed = factors.items() if isinstance(factors, Mapping) else factors
        return [(scope, values) for scope, values in listed]
    except (TypeError, ValueError):
        raise OptionError(
            f"factors must be a dict or a list of (nodes, table) pairs; got {factors!r:.60}"
        ) from None
