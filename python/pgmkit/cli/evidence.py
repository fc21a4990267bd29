"""The options of the commands that ask a model something."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import click

from pgmkit.base.errors import OptionError
from pgmkit.cli.running import running_options
from pgmkit.cli.values import combined, split
from pgmkit.graph.names import known_name
from pgmkit.inference import METHODS, Between
from pgmkit.inference.approximate.gaussian import GaussianEngine
from pgmkit.models.tractable.engine import CircuitEngine

_PAIRS: dict[str, Any] = {"metavar": "NAME=VALUE", "multiple": True}

given_options = combined(
    click.option("--given", **_PAIRS, help="An observation. Repeat it for several."),
    click.option(
        "--likelihood",
        metavar="NAME STATE WEIGHT",
        multiple=True,
        type=(str, str, float),
        help="Soft evidence: one state's weight. The states not listed have none.",
    ),
    click.option(
        "--between",
        metavar="NAME LOW HIGH",
        multiple=True,
        type=(str, str, str),
        help="Evidence on a range, with both ends. A - leaves one open.",
    ),
    click.option("--group", help="With random intercepts, the known group that is meant."),
)
evidence_options = combined(
    given_options,
    click.option("--do", **_PAIRS, help="A value set from outside. Repeat it for several."),
    click.option(
        "--randomise",
        metavar="NAME STATE PROBABILITY",
        multiple=True,
        type=(str, str, float),
        help="Set a node at random. Repeat it for each state that it can get.",
    ),
)

quantiles_option = click.option(
    "--quantiles",
    metavar="LIST",
    callback=lambda context, option, text: (
        text and [click.FLOAT(item, option, context) for item in split(text)]
    ),
    help="Add the quantiles at these levels, such as 0.05,0.95.",
)

method_options = combined(
    click.option(
        "--method",
        type=click.Choice([*METHODS, GaussianEngine.method, CircuitEngine.method]),
        default="auto",
        show_default=True,
        help="The method of inference.",
    ),
    click.option("--samples", type=int, help="How many draws a sampling method makes."),
    running_options,
)


def method_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    names = ("method", "samples", "seed", "threads", "time_limit", "memory_limit", "progress")
    return {name: options[name] for name in names}


def evidence_arguments(options: Mapping[str, Any], nodes: Collection[str]) -> dict[str, Any]:
    do: dict[str, Any] = assignments("--do", options["do"], nodes)
    _add_weights("--randomise", options["randomise"], do, nodes)
    return given_arguments(options, nodes) | {"do": do}


def given_arguments(options: Mapping[str, Any], nodes: Collection[str]) -> dict[str, Any]:
    """Values stay text, which the model interprets."""
    given: dict[str, Any] = assignments("--given", options["given"], nodes)
    _add_weights("--likelihood", options["likelihood"], given, nodes)
    for name, low, high in options["between"]:
        if known_name(name, nodes) in given:
            raise OptionError(f"--between repeats what is already given for {name!r}")
        given[name] = Between(*range_ends(low, high))
    return {"given": given, "group": options["group"]}


def _add_weights(
    flag: str,
    triples: Sequence[tuple[str, str, float]],
    values: dict[str, Any],
    nodes: Collection[str],
) -> None:
    for name, state, weight in triples:
        weights = values.setdefault(known_name(name, nodes), {})
        if not isinstance(weights, dict) or state in weights:
            raise OptionError(f"{flag} repeats what is already given for {name!r}")
        weights[state] = weight


def range_ends(*texts: str) -> list[str | None]:
    return [None if text == "-" else text for text in texts]


def assignments(flag: str, texts: Sequence[str], nodes: Collection[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in texts:
        # Both a name and a state, such as >=7.5, may hold the sign.
        starts = [text[:index] for index, sign in enumerate(text) if sign == "="]
        if not starts:
            raise click.BadParameter(f"{text!r} is not of the form NAME=VALUE", param_hint=flag)
        named = [start for start in starts if start in nodes]
        name = named[-1] if named else known_name(starts[0], nodes)
        if name in values:
            raise OptionError(f"{flag} names {name!r} twice")
        values[name] = text[len(name) + 1 :]
    return values
