"""pgmkit learn: from a table to a saved network."""

import os
from collections.abc import Mapping
from typing import Any

import click

from pgmkit import formats, local_models, methods, priors, scores
from pgmkit.cli.choices import Choices
from pgmkit.cli.reading import (
    describe_dataset,
    discretised,
    discretising_options,
    read_dataset,
    reading_options,
)
from pgmkit.cli.reporting import INTERRUPTED, Command, echo_json, json_option
from pgmkit.cli.show import summary
from pgmkit.cli.values import combined, joined_lists, one_or_by_name, split
from pgmkit.errors import Interrupted, OptionError
from pgmkit.knowledge import Knowledge
from pgmkit.models import fit, load
from pgmkit.structure import search

_METHODS = Choices("method", methods.BY_NAME)
_SCORES = Choices("score", scores.BY_NAME)
_PRIORS = Choices("prior", {**priors.BY_NAME, "none": None}, prefix="prior_")

_ARCS: dict[str, Any] = {"nargs": 2, "multiple": True, "metavar": "PARENT CHILD"}

_knowledge_options = combined(
    click.option("--required", **_ARCS, help="An arc that must be present."),
    click.option("--forbidden", **_ARCS, help="An arc that must be absent."),
    click.option("--allowed", **_ARCS, help="One of the only arcs that may be present."),
    click.option(
        "--tiers",
        metavar="LIST",
        multiple=True,
        type=split,
        help="One tier's columns, as a,b,c. Repeat it, earliest tier first.",
    ),
    click.option(
        "--covariates",
        metavar="LIST",
        multiple=True,
        callback=joined_lists,
        help="Columns that every other node adjusts for.",
    ),
    click.option(
        "--arc-priors",
        metavar="PARENT CHILD P",
        multiple=True,
        type=(str, str, float),
        help="The prior probability of an arc.",
    ),
)


@click.command(cls=Command)
@click.argument("data")
@click.option("-o", "--output", metavar="MODEL", required=True, help="A .json or .json.gz file.")
@_METHODS.options(default="auto", help="How to search; auto picks exact or order.")
@_SCORES.options(default="bic", help="What the search maximises.")
@click.option("--structure-prior", metavar="NAME", help="uniform, the default, or size.")
@click.option(
    "--local-model",
    type=click.Choice(local_models.NAMES),
    default="auto",
    show_default=True,
    help="auto has tables among categorical columns, and regressions elsewhere.",
)
@click.option("--random-intercept", is_flag=True, help="Give regressions an offset for each group.")
@_PRIORS.options(default="bdeu", help="For the tables; none is maximum likelihood.")
@_knowledge_options
@click.option(
    "--max-parents",
    metavar="[NAME=]N",
    multiple=True,
    callback=one_or_by_name(click.INT),
    help="The most parents of all nodes, or of one.",
)
@click.option("--start", metavar="MODEL", help="A model whose graph the search starts from.")
@reading_options
@discretising_options
@click.option("--seed", default=0, show_default=True, help="Of the search's random choices.")
@click.option("--threads", type=int, help="By default, all available cores.")
@click.option("--time-limit", metavar="SECONDS", type=float, help="For the search.")
@click.option("--memory-limit", metavar="BYTES", type=float, help="Such as 8e9.")
@click.option("--progress/--no-progress", default=None, help="By default, a bar in a terminal.")
@json_option
def learn(data: str, output: str, as_json: bool, **options: Any) -> None:
    """Learn a Bayesian network from a table, and save it.

    DATA is a CSV, TSV or Parquet file. Ctrl-C ends the search and saves the best network so far.
    """
    # Whatever can be checked without the data comes first, as reading and searching take time.
    _require_different(data, output)
    formats.require_writable(output)
    method, prior = _METHODS.build(options), _PRIORS.build(options)
    in_both = ("local_model", "random_intercept", "threads", "memory_limit")
    shared = {name: options[name] for name in in_both}
    search_options = _search_options(options) | shared

    dataset = discretised(read_dataset(data, options), options)
    try:
        found = search(dataset, method, **search_options)
    except Interrupted as interruption:
        if (found := interruption.result) is None:
            raise
    network = fit(found.dag, dataset, prior=prior, cpdag=found.cpdag, **shared)
    network.save(output)

    if as_json:
        outcome = {name: getattr(found, name) for name in ("score", "optimal", "stopped")}
        echo_json({"model": output, "rows": len(dataset), **outcome, **summary(network)})
    else:
        click.echo(f"{describe_dataset(dataset)}\n{found!r}\nSaved to {output}")
    if found.stopped == "interrupted":
        click.echo(f"Interrupted. {output} holds the best network so far.", err=True)
        click.get_current_context().exit(INTERRUPTED)


def _require_different(data: str, output: str) -> None:
    paths = [os.path.expanduser(path) for path in (data, output)]
    if all(map(os.path.exists, paths)) and os.path.samefile(*paths):
        raise OptionError(f"{output} is the data itself; choose another name for the model")


def _search_options(options: Mapping[str, Any]) -> dict[str, Any]:
    knowledge = Knowledge(
        required=options["required"],
        forbidden=options["forbidden"],
        allowed=options["allowed"] or None,
        tiers=options["tiers"],
        covariates=options["covariates"] or (),
        arc_priors={(parent, child): p for parent, child, p in options["arc_priors"]},
    )
    as_given = ("max_parents", "structure_prior", "seed", "time_limit", "progress")
    return {
        "score": _SCORES.build(options),
        "knowledge": knowledge,
        "start": None if options["start"] is None else load(options["start"]).dag,
        **{name: options[name] for name in as_given},
    }
