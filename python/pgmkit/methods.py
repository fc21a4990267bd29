"""The ways to search for a graph, each with its options."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields

from pgmkit._core.structure import AnnealOptions, OrderOptions, TabuOptions
from pgmkit.errors import OptionError
from pgmkit.options import real_number, whole_number

__all__ = ["BY_NAME", "Anneal", "HillClimb", "Method", "Order", "Tabu"]

_NativeOptions = AnnealOptions | OrderOptions | TabuOptions
_NO_LIMIT = 2**63


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A search method. Each start or restart of it is one of the result's `runs`."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                check = real_number if field.type == float | None else whole_number
                object.__setattr__(self, field.name, check(field.name, value))

    @abstractmethod
    def _native(self, nodes: int) -> _NativeOptions: ...


@dataclass(frozen=True, kw_only=True)
class Order(Method):
    """Iterated local search over orders of the columns, from a hill-climbed graph. The default.

    Args:
        restarts: How many more runs to make once the first stops improving. By default the search
            uses its whole time limit, or without one an effort that suits the data.
        max_steps: The most steps in a run: arc changes of the first climb, then perturbations.
    """

    restarts: int | None = None
    max_steps: int | None = None

    def _native(self, nodes: int) -> _NativeOptions:
        return OrderOptions(self.restarts, _or_no_limit(self.max_steps))


@dataclass(frozen=True, kw_only=True)
class HillClimb(Method):
    """Add, remove or reverse the arc that gains most, until none gains.

    Args:
        restarts: How many more runs to make, each from the best graph so far, perturbed.
        perturb: The random removals and reversals before a restart; by default half the columns.
        max_steps: The most arc changes in a run.
    """

    restarts: int = 0
    perturb: int | None = None
    max_steps: int | None = None

    def _native(self, nodes: int) -> _NativeOptions:
        return self._with_memory(nodes, memory=0, patience=0)

    def _with_memory(self, nodes: int, *, memory: int, patience: int) -> TabuOptions:
        perturb = (nodes + 1) // 2 if self.perturb is None else self.perturb
        return TabuOptions(self.restarts, perturb, _or_no_limit(self.max_steps), memory, patience)


@dataclass(frozen=True, kw_only=True)
class Tabu(HillClimb):
    """Hill climbing that walks on from the top by the changes that lose least.

    Args:
        memory: For how many steps a pair of columns is left alone after its arc has changed.
        patience: How many steps in a row may fail to give a better graph.
    """

    memory: int = 50
    patience: int = 150

    def _native(self, nodes: int) -> _NativeOptions:
        return self._with_memory(nodes, memory=self.memory, patience=self.patience)


@dataclass(frozen=True, kw_only=True)
class Anneal(Method):
    """Simulated annealing from a hill-climbed graph, with Metropolis moves on single arcs.

    Args:
        restarts: How many times to heat the best graph again: by default none, or as many as the
            time limit allows.
        max_steps: The proposals over which a run cools; by default 1,000 for each column.
        temperature: The first temperature, in units of the score.
        acceptance_rate: Sets the first temperature to that at which this share of the losing
            proposals is accepted. Give this or `temperature`, or leave both to the data.
    """

    restarts: int | None = None
    max_steps: int | None = None
    temperature: float | None = None
    acceptance_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.acceptance_rate is not None and self.temperature is not None:
            raise OptionError("give temperature or acceptance_rate, not both")
        if self.acceptance_rate is not None and self.acceptance_rate >= 1:
            raise OptionError(f"acceptance_rate must be below 1; got {self.acceptance_rate}")

    def _native(self, nodes: int) -> _NativeOptions:
        return AnnealOptions(self.restarts, self.max_steps, self.temperature, self.acceptance_rate)


def _or_no_limit(limit: int | None) -> int:
    return _NO_LIMIT if limit is None else limit


BY_NAME: dict[str, type[Method]] = {
    "order": Order,
    "hill_climb": HillClimb,
    "tabu": Tabu,
    "anneal": Anneal,
}
