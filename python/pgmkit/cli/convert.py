"""pgmkit convert: a model in another format."""

from typing import Any

import click

from pgmkit import formats
from pgmkit.cli.contents import summary
from pgmkit.cli.directions import direction_options, load_oriented
from pgmkit.cli.reporting import Command, echo_json, json_option
from pgmkit.cli.running import memory_limit_option, require_different
from pgmkit.graph import PAG
from pgmkit.models.dynamic.network import DynamicNetwork


@click.command(cls=Command)
@click.argument("model")
@click.argument("destination", metavar="[OUTPUT]", required=False)
@click.option("-o", "--output", metavar="OUTPUT", help="The same as the second argument.")
@click.option(
    "--unroll",
    metavar="STEPS",
    type=int,
    help="Write the first steps of a dynamic network as an ordinary network.",
)
@direction_options
@memory_limit_option
@json_option
def convert(
    model: str,
    destination: str | None,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Write a model in the format that OUTPUT's extension names.

    Networks are .json, .bif, .xmlbif, .net, .xdsl or .uai. For the graph alone, write .dot or
    .graphml. Add .gz to compress.
    """
    path = destination or output
    if not path or (destination and output):
        raise click.UsageError("name one file to write, as in: pgmkit convert a.bif b.json")
    require_different(path, model, "model")
    formats.require_writable(path)
    network = load_oriented(model, options, also=(PAG, DynamicNetwork))
    if options["unroll"] is not None:
        if not isinstance(network, DynamicNetwork):
            raise click.UsageError("--unroll applies only to a dynamic network")
        network = network.unroll(options["unroll"], memory_limit=options["memory_limit"])
    network.save(path)
    if as_json:
        echo_json({"model": path, **summary(network)})
    else:
        click.echo(f"Saved to {path}")
