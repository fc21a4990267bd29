"""What all search methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from pgmkit._core import structure as core
from pgmkit.graph.names import distinct_names
from pgmkit.knowledge import Knowledge
from pgmkit.options import real_number, whole_number

Index = Mapping[str, int]

_NO_LIMIT = 2**63


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A search method. Each start or restart of it is one of the result's `runs`."""

    _takes_start: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checks: dict[object, Callable[[str, Any], object]] = {
            float | None: real_number,
            tuple[str, ...] | None: distinct_names,
        }
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                check = checks.get(field.type, whole_number)
                object.__setattr__(self, field.name, check(field.name, value))

    @abstractmethod
    def _native(self, index: Index, knowledge: Knowledge) -> "core.Options": ...


def or_no_limit(limit: int | None) -> int:
    return _NO_LIMIT if limit is None else limit
