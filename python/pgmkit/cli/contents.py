"""What each kind of model holds, as text and as plain values for JSON."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from pgmkit.base.wording import counted
from pgmkit.graph import PAG
from pgmkit.models.bayesian.directed import DirectedModel
from pgmkit.models.dynamic.network import DynamicNetwork
from pgmkit.models.markov.copula import CopulaMarkovNetwork
from pgmkit.models.markov.network import MarkovNetwork
from pgmkit.models.markov.partial_correlations import PartialCorrelations
from pgmkit.models.markov.undirected import UndirectedModel
from pgmkit.models.tractable.mixture import TractableMixture
from pgmkit.models.tractable.network import TractableNetwork


def summary(model: Any) -> dict[str, Any]:
    """The graph and the sizes."""
    if isinstance(model, DynamicNetwork):
        held = ("types", "states", "lags", "static", "latent", "periods", "undecided")
        return {"links": sorted(model.links), **{name: getattr(model, name) for name in held}}
    if isinstance(model, TractableMixture):
        facts = {name: getattr(model, name) for name in ("types", "cut_points", "states", "size")}
        sizes = [member.size for member in model._contents.members]
        return facts | {
            "edges": list(model._shares),
            "weights": model.weights.tolist(),
            "sizes": sizes,
        }
    if isinstance(model, PAG):
        return {"nodes": model.nodes, "edges": model._spelt()}
    network = model.network if isinstance(model, TractableNetwork) else model
    names = ("types", "cut_points", "states", "parameter_count")
    facts = {name: getattr(network, name) for name in names}
    if isinstance(model, UndirectedModel):
        facts["edges"] = model.graph.edges
        if isinstance(model, PartialCorrelations):
            facts["partial_correlations"] = list(
                map(model.partial_correlations.get, facts["edges"])
            )
        return facts
    facts |= {"arcs": network.dag.arcs, "undecided": network._causal_graph.edges}
    return facts if network is model else facts | {"size": model.size}


def parameters(model: Any, names: Sequence[str]) -> dict[str, Any]:
    """Those of the nodes `names`, under a key for each kind of parameter."""
    found: dict[str, Any] = {}
    if isinstance(model, CopulaMarkovNetwork):
        return found  # the summary has its partial correlations
    if isinstance(model, DirectedModel | DynamicNetwork):
        for name in names:
            key, fields = model._nodes[name]._summary()
            found.setdefault(key, {})[name] = fields
    elif isinstance(model, TractableMixture):
        if names:
            found["members"] = [parameters(member, names) for member in model.members]
    elif isinstance(model, MarkovNetwork) and names:
        chosen = set(names)
        found["features"] = [
            # JSON has no -inf, which is the weight of what is impossible.
            {"conditions": dict(f.conditions), "weight": f.weight if f.weight > -math.inf else None}
            for f in model.features
            if not chosen.isdisjoint(f.conditions)
        ]
    elif names:
        row = _gaussian_rows(model)
        found["mean"] = {name: row(name)[0] for name in names}
        found["precision"] = {name: row(name)[1] for name in names}
    return found


def node_describer(model: Any, max_lines: int | None = None) -> Callable[[str], str]:
    """What gives a node's parameters as text."""
    if isinstance(model, CopulaMarkovNetwork):
        return lambda name: _listed(
            f"{name}: its partial correlations", model._neighbours_in_words(name), max_lines
        )
    if isinstance(model, DirectedModel | DynamicNetwork):
        return lambda name: model._nodes[name].describe(max_lines)
    if isinstance(model, TractableMixture):
        states = model.states
        shares = model.marginals({name: [None] for name in states})
        return lambda name: _listed(
            model._about(name),
            [f"{p:<10.4g}{state}" for state, p in zip(states[name], shares[name][0], strict=True)],
            max_lines,
        )
    if isinstance(model, MarkovNetwork):
        touching: dict[str, list[object]] = {name: [] for name in model.types}
        for feature in sorted(model.features, key=lambda feature: -abs(feature.weight)):
            for name in feature.conditions:
                touching[name].append(feature)
        return lambda name: _listed(
            f"{name}: {counted(len(touching[name]), 'feature')}", touching[name], max_lines
        )
    row = _gaussian_rows(model)

    def describe(name: str) -> str:
        mean, precisions = row(name)
        lines = [f"{value:+10.5g}  {other}" for other, value in precisions.items()]
        return _listed(
            f"{name}: mean {mean:.5g}; its row of the precision matrix", lines, max_lines
        )

    return describe


def _gaussian_rows(model: Any) -> Callable[[str], tuple[float, dict[str, float]]]:
    """What gives a node's mean, and the entries of its row of the precision that are not zero."""
    names, means, precision = model.graph.nodes, model.mean, model.precision
    index = {name: place for place, name in enumerate(names)}

    def row(name: str) -> tuple[float, dict[str, float]]:
        entries = precision[index[name]]
        return float(means[index[name]]), {
            names[i]: float(entries[i]) for i in entries.nonzero()[0]
        }

    return row


def _listed(heading: str, items: Sequence[object], most: int | None) -> str:
    shown = [str(item) for item in items[:most]]
    hidden = len(items) - len(shown)
    return "\n  ".join([heading, *shown, *[f"and {hidden:,} more"] * (hidden > 0)])
