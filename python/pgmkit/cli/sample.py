"""pgmkit sample: rows drawn from a model."""

from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from pgmkit.base.options import checked_seed
from pgmkit.cli.directions import direction_options, load_oriented
from pgmkit.cli.evidence import (
    evidence_arguments,
    evidence_options,
    method_arguments,
    method_options,
)
from pgmkit.cli.reporting import Command
from pgmkit.cli.tables import TableOutput, table_options
from pgmkit.models.dynamic.network import DynamicNetwork

_CELLS_AT_ONCE = 1 << 25


@click.command(cls=Command)
@click.argument("model")
@click.option("-n", "rows", type=click.IntRange(min=1), required=True, help="How many rows.")
@click.option(
    "--sequences",
    type=click.IntRange(min=1),
    help="How many sequences of -n steps to draw from a dynamic network.",
)
@evidence_options
@direction_options
@method_options
@table_options
def sample(model: str, rows: int, sequences: int | None, **options: Any) -> None:
    """Draw rows from a model, and print them as CSV."""
    output = TableOutput(options, model=model)
    network = load_oriented(model, options, also=(DynamicNetwork,))
    seed, step = checked_seed(options["seed"]), max(1, _CELLS_AT_ONCE // len(network.types))
    arguments = evidence_arguments(options, network.types) | method_arguments(options)

    if isinstance(network, DynamicNetwork):
        told = [arguments.pop(name) for name in ("given", "do", "group", "samples")]
        if any(told) or arguments.pop("method") != "auto":
            raise click.UsageError("a dynamic network is sampled without evidence or --method")
        return output.write(
            [network.sample(rows, sequences=sequences or 1, **arguments).to_arrow()]
        )
    if sequences is not None:
        raise click.UsageError("--sequences applies only to a dynamic network")

    def parts() -> Iterator[Any]:
        for start in range(0, rows, step):
            if start:
                arguments["seed"] = int(np.random.default_rng([seed, start]).integers(2**63))
            yield network.sample(min(step, rows - start), **arguments).to_arrow()

    output.write(parts())
