"""The options of Dataset, for every command that reads a table."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import click

from pgmkit.cli.values import combined, joined_lists, lists_by_name, one_or_by_name
from pgmkit.data import Dataset, State, discretise
from pgmkit.data.columns import TYPE_ADVICE
from pgmkit.data.discretisation import METHODS
from pgmkit.data.values import meaning


def _states(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, list[State]]:
    states: dict[str, list[State]] = {}
    for name, labels in lists_by_name(context, option, texts).items():
        # As in a file, a list that is all numbers or all truth values is not text.
        typed = [meaning(label) for label in labels]
        kinds = set(map(type, typed))
        states[name] = typed if kinds == {bool} or kinds <= {int, float} else list(labels)
    return states


def _interventions(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter(
            "give NAME=COLUMN, where COLUMN marks the rows in which NAME was set"
        )
    return {name: column for name, _, column in (text.partition("=") for text in texts)}


def _separator(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    return "\t" if text in (r"\t", "tab") else text


file_options = combined(
    click.option(
        "--missing",
        metavar="LIST",
        multiple=True,
        callback=joined_lists,
        help="The codes for a missing value in all columns, in place of the usual; '' for none.",
    ),
    click.option(
        "--missing-in",
        metavar="NAME=LIST",
        multiple=True,
        callback=lists_by_name,
        help="One column's codes for a missing value, beside the usual.",
    ),
    click.option("--header/--no-header", default=True, help="Whether there is a line of names."),
    click.option(
        "--separator", callback=_separator, help="What separates cells, such as ';' or tab."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", help="The encoding of the text, such as cp1252."),
    click.option("--skip-rows", type=int, help="The number of lines above the table."),
    click.option(
        "--sheet", metavar="NAME", help="The sheet of a workbook; by default its first table."
    ),
)


reading_options = combined(
    click.option(
        "--columns",
        metavar="LIST",
        multiple=True,
        callback=joined_lists,
        help="The columns to use, as a,b,c.",
    ),
    click.option(
        "--types",
        metavar="[NAME=]TYPE",
        multiple=True,
        callback=one_or_by_name(click.STRING),
        help="The type of all columns or of one: categorical, ordinal, continuous or count.",
    ),
    click.option(
        "--states",
        metavar="NAME=LIST",
        multiple=True,
        callback=_states,
        help="A column's states in order, unseen ones included.",
    ),
    click.option("--weights", metavar="NAME", help="The column of each row's frequency."),
    click.option("--sampling-weights", metavar="NAME", help="The column of survey weights."),
    click.option(
        "--groups", metavar="NAME", help="The column of each row's farm, patient or site."
    ),
    click.option(
        "--interventions",
        metavar="NAME=COLUMN",
        multiple=True,
        callback=_interventions,
        help="A column that says, with true and false or 1 and 0, in which rows NAME was set.",
    ),
    file_options,
)


discretising_options = combined(
    click.option(
        "--discretise",
        type=click.Choice(METHODS),
        help="Cut continuous and count columns into bins, which the model remembers.",
    ),
    click.option(
        "--bins",
        metavar="[NAME=]N",
        multiple=True,
        callback=one_or_by_name(click.INT),
        help="The number of bins, 3 by default. With NAME=, only the named columns are cut.",
    ),
    click.option(
        "--cut-points",
        metavar="NAME=LIST",
        multiple=True,
        callback=lists_by_name,
        help="Your own bins for a column: the upper ends of all but the last.",
    ),
    click.option(
        "--initial-bins", type=int, help="[hartemink] How many bins to start merging from."
    ),
)


def discretised(dataset: Dataset, options: Mapping[str, Any]) -> Dataset:
    given = {name: options[name] for name in ("bins", "initial_bins") if options[name] is not None}
    if options["cut_points"]:
        given["cut_points"] = options["cut_points"]
    if options["discretise"] is None and not given:
        return dataset
    resources = {name: options[name] for name in ("threads", "memory_limit")}
    return discretise(dataset, options["discretise"] or "quantile", **given, **resources)


def describe_dataset(dataset: Dataset) -> str:
    """The summary, which always ends by saying how a command overrides a type."""
    lines = [line for line in repr(dataset).splitlines() if line != TYPE_ADVICE]
    return "\n".join(
        [*lines, "To change a type, pass --types NAME=categorical, ordinal, continuous or count."]
    )


def missing_codes(options: Mapping[str, Any]) -> Any:
    """Dataset's `missing`."""
    if options["missing"] is not None and options["missing_in"]:
        raise click.UsageError("Pass --missing or --missing-in, not both")
    return options["missing_in"] or options["missing"]


def read_dataset(path: str, options: Mapping[str, Any]) -> Dataset:
    """Read a table with those of a command's `options` that Dataset takes."""
    accepted = inspect.signature(Dataset).parameters
    given = {name: value for name, value in options.items() if name in accepted}
    return Dataset(path, **given | {"missing": missing_codes(options)})
