"""pgmkit learn --model markov."""

import dataclasses
from typing import Any

import click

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
from pgmkit.formats import markov_files
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning.markov import learning
from pgmkit.learning.markov.training import OBJECTIVES

_EDGES: dict[str, Any] = {"nargs": 2, "multiple": True, "metavar": "NODE NODE"}
_PASSED = ("objective", "l1", "l2", "seed", "threads", "time_limit", "memory_limit", "progress")


@click.command(cls=Command)
@learning_options
@click.option(
    "--method",
    type=click.Choice(learning.METHODS),
    default="auto",
    show_default=True,
    help="Where the features come from, or copula for a Gaussian copula.",
)
@click.option(
    "--validation", metavar="DATA", help="Rows to choose penalties on; by default some of DATA."
)
@click.option(
    "--objective",
    type=click.Choice(["auto", *OBJECTIVES]),
    default="auto",
    show_default=True,
    help="What the weights maximise; auto is likelihood, exact only where that is quick.",
)
@click.option("--l1", type=float, help="Fixes the penalty on each weight's size.")
@click.option("--l2", type=float, help="Fixes the penalty on half of each weight's square.")
@click.option("--required", **_EDGES, help="An edge that must be present.")
@click.option("--forbidden", **_EDGES, help="An edge that must be absent.")
@click.option("--allowed", **_EDGES, help="One of the only edges that may be present.")
@reading_options
@discretising_options
@running_options
@json_option
def learn_markov(data: str, output: str, as_json: bool, **options: Any) -> None:
    """Learn a Markov network from a table, and save it.

    DATA is a CSV, TSV or Parquet file. Continuous columns give a Gaussian network, and mixed ones
    or ratings a Gaussian copula. Ctrl-C ends the learning and saves the best network so far.
    """
    validation = options["validation"]
    for source in filter(None, (data, validation)):
        require_different(output, source, "data")
    markov_files.require_writable(output)
    knowledge = Knowledge(
        required=options["required"],
        forbidden=options["forbidden"],
        allowed=options["allowed"] or None,
    )
    dataset = discretised(read_dataset(data, options), options)
    try:
        network = learning.learn_markov(
            dataset,
            options["method"],
            validation=validation and read_dataset(validation, options),
            knowledge=knowledge,
            **{name: options[name] for name in _PASSED},
        )
    except Interrupted as interruption:
        if (network := interruption.result) is None:
            raise
    network.save(output)

    if as_json:
        outcome = dataclasses.asdict(network.learning)
        echo_json({"model": output, "rows": len(dataset), **outcome, **summary(network)})
    else:
        click.echo("\n".join([describe_dataset(dataset), repr(network), f"Saved to {output}"]))
    exit_if_interrupted(network.learning.stopped, output)
