"""pgmkit show: what a saved model holds."""

from typing import Any

import click

from pgmkit.cli.reporting import Command, echo_json, json_option
from pgmkit.models import BayesianNetwork, load


@click.command(cls=Command)
@click.argument("model")
@click.argument("nodes", nargs=-1)
@click.option("--tables", is_flag=True, help="Also print every node's table.")
@click.option("--memory-limit", metavar="BYTES", type=float, help="Such as 8e9.")
@json_option
def show(
    model: str, nodes: tuple[str, ...], tables: bool, memory_limit: float | None, as_json: bool
) -> None:
    """Print a model's graph, or the tables of some NODES.

    MODEL is a .json or .bif file, which may be gzipped.
    """
    network = load(model, memory_limit=memory_limit)
    chosen = [network.node(name) for name in nodes or (network.dag.nodes if tables else ())]
    if as_json:
        shown = {node.name: network.table(node.name).tolist() for node in chosen}
        echo_json(summary(network) | ({"tables": shown} if shown else {}))
    else:
        graph = [] if nodes else [network.describe()]
        click.echo("\n\n".join(graph + [node.describe() for node in chosen]))


def summary(network: BayesianNetwork) -> dict[str, Any]:
    """The graph as plain values, for JSON."""
    return {
        "states": network.states,
        "arcs": network.dag.arcs,
        "undecided": network.cpdag.edges,
        "parameter_count": network.parameter_count,
    }
