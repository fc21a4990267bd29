"""The options of the commands that can also write a picture."""

from collections.abc import Mapping
from typing import Any

import click

from pgmkit import plot
from pgmkit.cli.values import combined, joined_lists, lists_by_name, split
from pgmkit.graph.pictures import LAYOUTS

_VIEW = ("around", "steps", "max_nodes", "tiers", "layout", "labels", "title", "node_groups")

draw_option = click.option("--draw", metavar="PICTURE", help="Also draw it, as .svg, .png or .pdf.")


style_options = combined(
    click.option(
        "--node-group",
        "node_groups",
        metavar="NAME=LIST",
        multiple=True,
        callback=lambda *arguments: lists_by_name(*arguments) or None,
        help="Give these nodes a colour, under this name. Repeat it for each group.",
    ),
    click.option(
        "--layout",
        type=click.Choice(LAYOUTS),
        help="By default force for a dense or undirected graph, and otherwise layers.",
    ),
    click.option("--title", help="Shown above the graph."),
)

view_options = combined(
    draw_option,
    click.option(
        "--around",
        metavar="LIST",
        multiple=True,
        callback=joined_lists,
        help="Draw only the neighbourhood of these nodes.",
    ),
    click.option("--steps", type=int, help="How far a neighbourhood reaches; 2 by default."),
    click.option("--max-nodes", type=int, help="The most nodes to draw."),
    style_options,
    click.option(
        "--labels/--no-labels", default=None, help="Write numbers on the links that have room."
    ),
)

tiers_option = click.option(
    "--tiers",
    metavar="LIST",
    multiple=True,
    callback=lambda _, __, texts: [*map(split, texts)] or None,
    help="Draw these nodes in a band. Repeat it for each tier, earliest first.",
)


def checked_view(options: Mapping[str, Any], *own: str, is_wanted: bool = False) -> dict[str, Any]:
    """The arguments of `draw` that were given, once it is known that the file can be written.

    They are a mistake without --draw, unless the view `is_wanted` for something else.
    """
    view = {name: options[name] for name in (*_VIEW, *own) if options.get(name) is not None}
    if "node_groups" in view:  # since --groups names the column of the rows' groups
        view["groups"] = view.pop("node_groups")
    if options["draw"] is not None:
        plot.require_writable(options["draw"])
    elif view and not is_wanted:
        raise click.UsageError("the options of a picture need --draw PICTURE")
    return view
