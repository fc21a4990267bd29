"""pgmkit predict: one node's value for each row of a table."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

import click
import numpy as np

from pgmkit.base.errors import DataError, ImpossibleEvidence
from pgmkit.base.progress import Reporter
from pgmkit.base.warn import warn
from pgmkit.cli.evidence import method_arguments, method_options
from pgmkit.cli.reading import file_options, missing_codes
from pgmkit.cli.reporting import Command
from pgmkit.cli.tables import TableOutput, table_options
from pgmkit.data import Dataset
from pgmkit.data.column_types import without_order
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.export import arrow_categories, arrow_numbers, arrow_times
from pgmkit.data.sources import read_column
from pgmkit.data.table import Numbers, RawColumn, Reals, Table
from pgmkit.graph.names import known_name
from pgmkit.models.loading import load
from pgmkit.models.model import Model

_CELLS_AT_ONCE = 1 << 23


@click.command(cls=Command)
@click.argument("model")
@click.argument("data")
@click.argument("target")
@click.option("--probabilities", is_flag=True, help="Add each state's probability, or the sd.")
@click.option(
    "--unseen",
    type=click.Choice(["error", "missing"]),
    default="error",
    show_default=True,
    help="What a state that the model does not know is.",
)
@click.option("--groups", metavar="NAME", help="With random intercepts, the column of groups.")
@file_options
@method_options
@table_options
def predict(model: str, data: str, target: str, probabilities: bool, **options: Any) -> None:
    """Print TARGET's most probable state, or its mean, for each row of DATA.

    A row's filled cells are its evidence. TARGET's own column is ignored.
    """
    from pgmkit.data.files import read_file_in_parts

    output = TableOutput(options, model=model, data=data)
    network = load(model, memory_limit=options["memory_limit"])
    known_name(target, network.types)
    warnings.simplefilter("default", UserWarning)  # each part of the file would repeat them
    layout = {n: options[n] for n in ("header", "separator", "encoding", "skip_rows", "sheet")}
    parts = read_file_in_parts(data, FileOptions(**layout, keeps_empty_rows=True), _CELLS_AT_ONCE)
    output.write(_predictions(network, parts, target, probabilities, options))


def _predictions(
    network: Model,
    parts: Iterable[Table],
    target: str,
    probabilities: bool,
    options: Mapping[str, Any],
) -> Iterator[Any]:
    arguments = method_arguments(options) | {"unseen": options["unseen"]}
    clock, done = Reporter(False, arguments.get("time_limit")), 0
    for part in parts:
        arguments["time_limit"] = clock.seconds_left
        try:
            rows = _evidence_rows(part, network, target, options)
            groups = None if isinstance(rows, Dataset) else options["groups"]
            values = network.marginals(rows, targets=target, groups=groups, **arguments)[target]
        except (DataError, ImpossibleEvidence) as error:
            if not done:
                raise
            raise type(error)(f"Counting from the row after row {done:,}: {error}") from None
        yield _as_table(network, target, values, probabilities)
        done += part.rows


def _as_table(network: Model, target: str, values: Reals, probabilities: bool) -> Any:
    import pyarrow as pa

    if states := network.states.get(target):
        columns = {target: arrow_categories(states, values.argmax(axis=1))}
        details = dict(zip((f"{target}={state}" for state in states), values.T, strict=True))
    else:
        time, means = network._encoding.times.get(target), values[:, 0]
        columns = {target: arrow_times(time, means) if time else arrow_numbers(means)}
        details = {f"sd({target})": values[:, 1]}
    if probabilities:
        columns |= {name: arrow_numbers(column) for name, column in details.items()}
    return pa.table(columns)


def _evidence_rows(part: Table, network: Model, target: str, options: Mapping[str, Any]) -> Any:
    warn(part.warnings)
    missing = missing_codes(options)
    if missing is None and options["decimal"] is None:

        def read(position: int) -> RawColumn | Numbers:
            hidden = part.names[position] == target
            return read_column(np.full(part.rows, np.nan)) if hidden else part.reader(position)

        return Table(part.names, part.rows, read)
    present = set(part.names) - {target}
    types = {name: kind for name, kind in without_order(network.types).items() if name in present}
    groups = options["groups"]
    if groups is None and network._encoding.group_column in part.names:
        groups = network._encoding.group_column
    return Dataset(
        cast(Any, part),
        columns=types,
        # A column that the model knows in bins may hold those, or numbers.
        types={
            name: kind for name, kind in types.items() if name not in network._encoding.cut_points
        },
        missing=missing,
        decimal=options["decimal"],
        groups=groups,
    )
