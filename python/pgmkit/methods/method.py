"""What all search methods share."""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from types import NoneType
from typing import Any, ClassVar, Self, get_args

from pgmkit._core import search as core
from pgmkit.base.context import Context
from pgmkit.base.options import real_number, true_or_false, whole_number
from pgmkit.data import Dataset
from pgmkit.graph.knowledge import Knowledge
from pgmkit.graph.names import distinct_names
from pgmkit.options.local_models import LocalModel

Index = Mapping[str, int]

_NO_LIMIT = 2**63
_CHECKS: dict[object, Callable[[str, Any], object]] = {
    bool: true_or_false,
    int: whole_number,
    int | None: whole_number,
    float: real_number,
    float | None: real_number,
    tuple[str, ...] | None: functools.partial(distinct_names, ordered=True),
}


@dataclass(frozen=True, kw_only=True)
class Task:
    """What a method may know of the call that it serves."""

    index: Index
    """Each column's number in the core, in order of those numbers."""
    dataset: Dataset | None
    """None for a score cache."""
    is_pruned: bool
    """Whether it is a cache that was pruned or imported."""
    score: object
    """One of `pgmkit.scores`, a function, or the words by which a cache records another."""
    model: LocalModel
    types: Mapping[str, str]
    experiments: Mapping[str, int]
    """For each column that was set in some rows, a number that stands for those rows."""
    knowledge: Knowledge
    context: Context
    guide: Sequence[Sequence[int]] = ()
    """For the order search: each node's parents in a graph that part of the rows gave."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """The base class of the search methods. Pass one as the `method` of `search` or `learn`.

    An invalid option raises `OptionError` when the method is created.

    Examples:
        >>> import pgmkit as pk
        >>> isinstance(pk.methods.Tabu(), pk.methods.Method)
        True
    """

    _takes_start: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type in _CHECKS and not (value is None and NoneType in get_args(field.type)):
                object.__setattr__(self, field.name, _CHECKS[field.type](field.name, value))

    def _check(self, task: Task) -> None:
        """Raise an error if the method cannot serve this call. Runs before any work."""

    def _without_functions(self) -> Self:
        """For a result, which must survive pickling."""
        plain = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, Method):
                object.__setattr__(plain, name, value._without_functions())
            elif callable(value):
                object.__setattr__(plain, name, "a function")
        return plain


@dataclass(frozen=True, kw_only=True)
class ScoreMethod(Method, ABC):
    """A search for a high score. Each start or restart of it is one of the result's `runs`."""

    @abstractmethod
    def _native(self, task: Task) -> "core.Options": ...


def or_no_limit(limit: int | None) -> int:
    return _NO_LIMIT if limit is None else limit
