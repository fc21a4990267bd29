"""pgmkit forecast: the next steps of some sequences."""

from collections.abc import Collection, Sequence
from typing import Any

import click

from pgmkit.cli.evidence import assignments
from pgmkit.cli.pictures import checked_view, draw_option
from pgmkit.cli.reporting import Command
from pgmkit.cli.sequences import (
    as_table,
    load_dynamic,
    question_arguments,
    question_options,
    read_history,
)
from pgmkit.cli.tables import TableOutput, table_options
from pgmkit.cli.values import split

_FUTURE: dict[str, Any] = {"metavar": "NAME=LIST", "multiple": True}


@click.command(cls=Command)
@click.argument("model")
@click.argument("history")
@click.option(
    "-n", "--steps", type=click.IntRange(min=1), required=True, help="How many steps to forecast."
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.9,
    show_default=True,
    help="The probability of each interval.",
)
@click.option("--given", **_FUTURE, help="A series' coming values, or one for all steps.")
@click.option("--do", **_FUTURE, help="The values that a series will be set to from outside.")
@draw_option
@question_options
@table_options
def forecast(model: str, history: str, steps: int, level: float, **options: Any) -> None:
    """Print each series' mean and interval, or its states' probabilities, at the next steps.

    MODEL is a dynamic network, and HISTORY has the rows so far.
    """
    output = TableOutput(options, model=model, history=history)
    checked_view({"draw": options["draw"]})
    network = load_dynamic(model, options)
    given, do = (_lists(f"--{name}", options[name], network.types) for name in ("given", "do"))
    rows = read_history(history, network, options)
    found = network.forecast(rows, steps, given=given, do=do, **question_arguments(options))
    if not found.exact:
        click.echo("This is an estimate by a particle filter.", err=True)
    output.write([as_table(found._columns(level))])
    if options["draw"] is not None:
        found.draw(options["draw"])


def _lists(flag: str, texts: Sequence[str], names: Collection[str]) -> dict[str, Any]:
    """An empty item says nothing of its step."""
    lists = {name: split(text) for name, text in assignments(flag, texts, names).items()}
    return {
        name: own[0] if len(own) == 1 else [item or None for item in own]
        for name, own in lists.items()
    }
