"""The options of a search, for every command that runs one."""

from collections.abc import Mapping
from typing import Any

import click

from pgmkit import methods, scores
from pgmkit.cli.choices import Choices
from pgmkit.cli.values import combined, joined_lists, one_or_by_name, split
from pgmkit.graph.knowledge import Knowledge
from pgmkit.models.loading import load_bayesian
from pgmkit.options import local_models

METHODS = Choices("method", methods.BY_NAME)
SCORES = Choices("score", scores.BY_NAME)

_ARCS: dict[str, Any] = {"nargs": 2, "multiple": True, "metavar": "PARENT CHILD"}

required_option = click.option("--required", **_ARCS, help="An arc that must be present.")

barring_options = combined(
    click.option("--forbidden", **_ARCS, help="An arc that must be absent."),
    click.option("--allowed", **_ARCS, help="One of the only arcs that may be present."),
    click.option(
        "--allowed-parents",
        metavar="LIST",
        multiple=True,
        callback=joined_lists,
        help="The only columns that may be parents, as a,b,c.",
    ),
    click.option(
        "--tiers",
        metavar="LIST",
        multiple=True,
        type=split,
        help="One tier's columns, as a,b,c. Repeat it, earliest tier first.",
    ),
)

model_options = combined(
    click.option(
        "--structure-prior",
        metavar="NAME",
        help="The prior over graphs: uniform, the default, or size.",
    ),
    click.option(
        "--local-model",
        type=click.Choice(local_models.NAMES),
        default="auto",
        show_default=True,
        help="The form of the nodes; auto chooses it from the data.",
    ),
    click.option(
        "--random-intercept/--no-random-intercept",
        default=None,
        help="Give regressions an offset for each group. By default, with --score auto.",
    ),
    required_option,
    barring_options,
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
    click.option(
        "--max-parents",
        metavar="[NAME=]N",
        multiple=True,
        callback=one_or_by_name(click.INT),
        help="The most parents of all nodes, or of one.",
    ),
)

search_options = combined(
    METHODS.options(default="auto", help="How to search; auto picks exact or order."),
    SCORES.options(default="auto", help="What the search maximises."),
    model_options,
    click.option("--start", metavar="MODEL", help="A model whose graph the search starts from."),
    click.option("--starts", default=1, help="How many whole searches to take the best of."),
)


def common_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments that `model_options` and `running_options` stand for."""
    knowledge = Knowledge(
        required=options["required"],
        forbidden=options["forbidden"],
        allowed=options["allowed"] or None,
        allowed_parents=options["allowed_parents"],
        tiers=options["tiers"],
        covariates=options["covariates"] or (),
        arc_priors={(parent, child): p for parent, child, p in options["arc_priors"]},
    )
    of_model = ("structure_prior", "local_model", "random_intercept", "max_parents")
    of_running = ("seed", "threads", "time_limit", "memory_limit", "progress")
    return {"knowledge": knowledge, **{name: options[name] for name in of_model + of_running}}


def search_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `search_options` and `running_options` stand for."""
    return {
        "method": METHODS.build(options),
        "score": SCORES.build(options),
        "start": None if options["start"] is None else load_bayesian(options["start"]).dag,
        "starts": options["starts"],
        **common_arguments(options),
    }
