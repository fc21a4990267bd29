"""Options that pick one of several dataclasses by name, and set its fields."""

import dataclasses
import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

import click

from pgmkit.cli.values import Function, combined, split
from pgmkit.models.loading import load_bayesian
from pgmkit.options.prior_network import Network


class Choices:
    """Gives a command --NAME, and an option for each field of any of `classes`.

    A new method, score or prior thus reaches the command line by joining its module's BY_NAME.
    A class of None is a choice without fields, which builds None.
    """

    def __init__(self, name: str, classes: Mapping[str, type | None], *, prefix: str = "") -> None:
        self._name, self._classes, self._prefix = name, classes, prefix
        self._takers: dict[str, dict[str, type]] = {}  # for each field, the choices that have it
        for choice, kind in classes.items():
            if kind is not None:
                for field in dataclasses.fields(kind):
                    self._takers.setdefault(field.name, {})[choice] = kind

    def options(self, *, default: str, help: str) -> Callable[[Function], Function]:
        names = click.Choice(list(self._classes))
        choice = click.option(
            f"--{self._name}", type=names, default=default, show_default=True, help=help
        )
        return combined(choice, *map(self._field_option, self._takers))

    def build(self, options: Mapping[str, Any]) -> Any:
        choice = options[self._name]
        given = {}
        for field, takers in self._takers.items():
            if (value := options[self._prefix + field]) is None:
                continue
            if choice not in takers:
                raise click.UsageError(
                    f"{self._flag(field)} does not apply to --{self._name} {choice}, "
                    f"only to {', '.join(takers)}"
                )
            given[field] = value
        kind = self._classes[choice]
        return None if kind is None else kind(**given)

    def _flag(self, field: str) -> str:
        return f"--{self._prefix}{field}".replace("_", "-")

    def _field_option(self, field: str) -> Callable[[Any], Any]:
        takers = self._takers[field]
        hints = {each.name: each.type for each in dataclasses.fields(next(iter(takers.values())))}
        by_description: dict[str, list[str]] = {}
        for choice, kind in takers.items():
            by_description.setdefault(_describe(kind, field), []).append(choice)
        flag = self._flag(field)
        return click.option(
            f"{flag}/--no-{flag[2:]}" if hints[field] is bool else flag,
            **_parsing(hints[field]),
            help=" ".join(f"[{', '.join(names)}] {text}" for text, names in by_description.items()),
        )


def _parsing(hint: Any) -> dict[str, Any]:
    """How click reads a field of this type."""
    if isinstance(hint, types.UnionType):
        hint = typing.get_args(hint)[0]  # int, for int | None
    if hint is Network:
        return {"type": load_bayesian, "metavar": "MODEL"}
    if hint is bool:
        return {"is_flag": True, "default": None}
    return {"type": split, "metavar": "LIST"} if typing.get_origin(hint) else {"type": hint}


def _describe(kind: type, field: str) -> str:
    """The field's entry under Args in a docstring, or else the class's first line."""
    docstrings = [inspect.getdoc(ancestor) or "" for ancestor in kind.__mro__]
    entry = re.search(rf"^    {field}: (.*(?:\n {{8}}.*)*)", "\n".join(docstrings), re.MULTILINE)
    text = " ".join((entry[1] if entry else docstrings[0].partition("\n")[0]).split())
    default = getattr(kind, field, None)
    return text if default is None else f"{text} Default {default}."
