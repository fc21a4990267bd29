"""pgmkit learn --model tractable: from a table to a saved network with a bounded circuit."""

from typing import Any

import click

from pgmkit import formats
from pgmkit.base.errors import Interrupted
from pgmkit.cli.contents import summary
from pgmkit.cli.learning import exit_if_interrupted, learning_options
from pgmkit.cli.reading import (
    describe_dataset,
    discretised,
    discretising_options,
    read_dataset,
    reading_options,
)
from pgmkit.cli.reporting import Command, echo_json, json_option
from pgmkit.cli.running import require_different, running_options
from pgmkit.cli.scheduler import executor_at, scheduler_option
from pgmkit.cli.searching import barring_options
from pgmkit.formats.json_tractable import require_writable_mixture
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning.tractable.learning import learn_tractable


@click.command("learn", cls=Command)
@learning_options
@click.option(
    "--max-edges",
    default=100_000,
    show_default=True,
    help="The most edges that the circuit may have.",
)
@click.option(
    "--members",
    metavar="N",
    default="1",
    callback=lambda context, option, text: (
        text if text == "auto" else click.INT(text, option, context)
    ),
    help="Learn a mixture of so many networks; auto chooses the number.",
)
@click.option("--validation", metavar="FILE", help="Rows to tune on; by default, part of DATA.")
@click.option("--restarts", default=0, help="How many more whole searches to run.")
@barring_options
@reading_options
@discretising_options
@running_options
@scheduler_option
@json_option
def tractable_command(data: str, output: str, as_json: bool, **options: Any) -> None:
    """Learn a network or mixture whose queries are exact and take bounded time, and save it.

    DATA is a CSV, TSV or Parquet file. Ctrl-C ends the search and saves the best model so far.
    """
    validation = options["validation"]
    require_different(output, data, "data")
    if validation is not None:
        require_different(output, validation, "validation data")
    (formats.require_writable if options["members"] == 1 else require_writable_mixture)(output)
    knowledge = Knowledge(
        forbidden=options["forbidden"],
        allowed=options["allowed"] or None,
        allowed_parents=options["allowed_parents"],
        tiers=options["tiers"],
    )
    passed = ("max_edges", "restarts", "seed", "threads", "time_limit", "memory_limit", "progress")

    dataset = discretised(read_dataset(data, options), options)
    try:
        network = learn_tractable(
            dataset,
            validation=None if validation is None else read_dataset(validation, options),
            knowledge=knowledge,
            members=options["members"],
            executor=executor_at(options["scheduler"]),
            **{name: options[name] for name in passed},
        )
    except Interrupted as interruption:
        if (network := interruption.result) is None:
            raise
    network.save(output)

    assert network.learning is not None
    stopped = network.learning.stopped
    if as_json:
        echo_json({"model": output, "rows": len(dataset), "stopped": stopped, **summary(network)})
    else:
        click.echo("\n".join([describe_dataset(dataset), repr(network), f"Saved to {output}"]))
    exit_if_interrupted(stopped, output)
