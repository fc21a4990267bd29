"""What a network needs from each of its nodes, whatever kind of distribution that is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from pgmkit import _core
from pgmkit.data import State
from pgmkit.options.local_models import Kind
from pgmkit.plot import Drawable


@dataclass(frozen=True, eq=False, repr=False)
class Conditional(Drawable, ABC):
    """The distribution of one variable, given its parents."""

    name: str
    states: tuple[State, ...]  # empty for a number
    parents: tuple[str, ...]  # sorted by name
    parent_states: tuple[tuple[State, ...], ...]

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray):
                # An array over bytes can never be made writable again, nor go stale.
                frozen = np.frombuffer(array.tobytes(), dtype=array.dtype).reshape(array.shape)
                object.__setattr__(self, name, frozen)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    @abstractmethod
    def kind(self) -> Kind:
        """The family of the distribution."""

    @property
    def type(self) -> str:
        """The type of the variable's column."""
        if self.states:
            return "categorical"
        return "count" if self.kind == "poisson" else "continuous"

    @property
    def is_whole(self) -> bool:
        """Whether its values are numbers, and all whole."""
        return self.type == "count"

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """The number of free parameters."""

    @property
    @abstractmethod
    def is_fitted(self) -> bool:
        """Whether it was estimated from data, rather than stated."""

    @abstractmethod
    def _compile(self) -> _core.models.Conditional:
        """The native form, which samples and scores blocks of rows."""

    @abstractmethod
    def describe(self, max_rows: int | None = None) -> str:
        """The distribution as text, for people."""

    def __repr__(self) -> str:
        return self.describe(max_rows=30)

    def _heading(self) -> str:
        return f"{self.name} | {', '.join(self.parents)}" if self.parents else self.name
