"""The lists and dicts of the Python interface, as they are spelt on a command line."""

import csv
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])


def split(text: str) -> list[str]:
    """A list is a line of CSV, so that an item with a comma goes in double quotes."""
    try:
        return next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise click.BadParameter(f"{text!r} is not a list such as a,b,c: {error}") from None


def joined_lists(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> list[str] | None:
    """The callback of an option that takes a list, in one piece or several."""
    return [item for text in texts for item in split(text)] if texts else None


def one_or_by_name(
    kind: "click.ParamType[Any]",  # generic only in later versions of click
) -> Callable[[click.Context, click.Parameter, Sequence[str]], Any]:
    """The callback of an option given once as VALUE, or any number of times as NAME=VALUE."""

    def parse(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> Any:
        if len(texts) == 1 and "=" not in texts[0]:
            return kind(texts[0], option, context)
        if not all("=" in text for text in texts):
            raise click.BadParameter("give one value for all columns, or only NAME=VALUE pairs")
        pairs = (text.rpartition("=") for text in texts)
        return {name: kind(value, option, context) for name, _, value in pairs} or None

    return parse


def combined(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """One decorator for several options, which the help lists in this order."""

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def lists_by_name(
    _: click.Context, __: click.Parameter, texts: Sequence[str]
) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for text in texts:
        name, equals, listed = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not of the form NAME=a,b,c")
        lists.setdefault(name, []).extend(split(listed))
    return lists
