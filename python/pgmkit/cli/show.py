"""pgmkit show: what a saved model holds."""

from typing import Any

import click

from pgmkit.cli.reporting import Command, echo_json, json_option
from pgmkit.cli.running import memory_limit_option
from pgmkit.loading import load
from pgmkit.models import BayesianNetwork
from pgmkit.parameters import Conditional, Regression


@click.command(cls=Command)
@click.argument("model")
@click.argument("nodes", nargs=-1)
@click.option("--tables", is_flag=True, help="Also print every node's table or coefficients.")
@memory_limit_option
@json_option
def show(
    model: str, nodes: tuple[str, ...], tables: bool, memory_limit: float | None, as_json: bool
) -> None:
    """Print a model's graph, or the tables and coefficients of some NODES.

    MODEL is a .json, .bif, .xmlbif, .net, .xdsl or .uai file, which may be gzipped.
    """
    network = load(model, memory_limit=memory_limit)
    chosen = [network.node(name) for name in nodes or (network.dag.nodes if tables else ())]
    if as_json:
        shown: dict[str, Any] = {"tables": {}, "regressions": {}}
        for node in chosen:
            if node.kind == "table":
                shown["tables"][node.name] = network.table(node.name).tolist()
            else:
                shown["regressions"][node.name] = _regression(network, node)
        echo_json(summary(network) | {key: found for key, found in shown.items() if found})
    else:
        graph = [] if nodes else [network.describe()]
        click.echo("\n\n".join(graph + [node.describe() for node in chosen]))


def _regression(network: BayesianNetwork, node: Conditional) -> dict[str, Any]:
    rows = [row._asdict() for row in network.coefficients(node.name)]
    fields = {"kind": node.kind, "coefficients": rows}
    if isinstance(node, Regression):
        return fields | {"residual_sd": node.residual_sd, "group_sd": node.group_sd}
    return fields


def summary(network: BayesianNetwork) -> dict[str, Any]:
    """The graph as plain values, for JSON."""
    return {
        "types": network.types,
        "cut_points": network.cut_points,
        "states": network.states,
        "arcs": network.dag.arcs,
        "undecided": network.cpdag.edges,
        "parameter_count": network.parameter_count,
    }
