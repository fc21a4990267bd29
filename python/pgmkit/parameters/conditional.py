"""What a network needs from each of its nodes, whatever kind of distribution that is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from pgmkit import _core
from pgmkit.data import State


@dataclass(frozen=True, eq=False, repr=False)
class Conditional(ABC):
    """The distribution of one variable, given its parents."""

    name: str
    states: tuple[State, ...]
    parents: tuple[str, ...]  # sorted by name

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """The number of free parameters."""

    @abstractmethod
    def compile(self) -> _core.models.Conditional:
        """The native form, which samples and scores blocks of rows."""

    @abstractmethod
    def describe(self) -> str:
        """The whole distribution as text, for people."""
