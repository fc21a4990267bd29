"""What the commands on time series share."""

from collections.abc import Mapping
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import OptionError
from pgmkit.base.warn import warn
from pgmkit.cli.reading import file_options, missing_codes
from pgmkit.cli.rows import declared, file_layout, unseen_option
from pgmkit.cli.running import running_options
from pgmkit.cli.values import combined
from pgmkit.data.column_types import without_order
from pgmkit.data.export import arrow_categories, arrow_numbers
from pgmkit.data.table import Table
from pgmkit.inference.dynamic.choice import METHODS
from pgmkit.models.dynamic.network import DynamicNetwork
from pgmkit.models.loading import load

order_options = combined(
    click.option("--time", metavar="NAME", help="The column that orders the rows."),
    click.option("--sequence", metavar="NAME", help="The column that tells sequences apart."),
)

question_options = combined(
    order_options,
    unseen_option,
    file_options,
    click.option(
        "--method", type=click.Choice(METHODS), default="auto", help="The method of inference."
    ),
    click.option("--samples", type=int, help="How many particles, if any are needed."),
    running_options,
)


def question_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    running = ("seed", "threads", "time_limit", "memory_limit", "progress")
    return {
        name: options[name]
        for name in ("time", "sequence", "unseen", "method", "samples", *running)
    }


def load_dynamic(path: str, options: Mapping[str, Any]) -> DynamicNetwork:
    if not isinstance(model := load(path, memory_limit=options["memory_limit"]), DynamicNetwork):
        raise OptionError(f"{path} holds no dynamic network. Learn one with --model dynamic")
    return model


def open_file(path: str, options: Mapping[str, Any]) -> Table:
    from pgmkit.data.files import read_file

    return read_file(path, file_layout(options))


def read_history(path: str, network: DynamicNetwork, options: Mapping[str, Any]) -> Any:
    table, missing = open_file(path, options), missing_codes(options)
    if missing is None and options["decimal"] is None:
        warn(table.warnings)
        return table
    contents = network._contents
    time = options["time"] or (contents.grid and contents.grid.column)
    known = without_order(network.types) | {time: "continuous"}
    types = {name: known[name] for name in table.names if name in known}
    sequence = options["sequence"] or (
        contents.sequence if contents.sequence in table.names else None
    )
    return declared(table, types, contents.encoding, missing, options, groups=sequence)


def as_table(columns: Mapping[str, NDArray[Any]]) -> Any:
    """Of numbers, or of labels."""
    import pyarrow as pa

    def converted(column: NDArray[Any]) -> Any:
        if column.dtype.kind in "if":
            return arrow_numbers(column)
        labels, codes = np.unique(column, return_inverse=True)
        return arrow_categories(labels.tolist(), codes)

    return pa.table({name: converted(column) for name, column in columns.items()})
