"""The methods that change or choose arcs and parent sets directly."""

from dataclasses import dataclass

from pgmkit._core import search as core
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.methods.method import ScoreMethod, Task, or_no_limit


@dataclass(frozen=True, kw_only=True)
@documented
class HillClimb(ScoreMethod):
    """Add, remove or reverse the arc that gains most, until none gains.

    Args:
        {climb.restarts, climb.perturb, climb.max_steps}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.HillClimb(restarts=3)).cpdag.edges
        (('a', 'b'),)
    """

    restarts: int = 0
    perturb: int | None = None
    max_steps: int | None = None

    def _native(self, task: Task) -> "core.Options":
        return self._with_memory(len(task.index), memory=0, patience=0)

    def _with_memory(self, nodes: int, *, memory: int, patience: int) -> "core.Options":
        perturb = (nodes + 1) // 2 if self.perturb is None else self.perturb
        steps = or_no_limit(self.max_steps)
        return core.TabuOptions(self.restarts, perturb, steps, memory, patience)


@dataclass(frozen=True, kw_only=True)
@documented
class Tabu(HillClimb):
    """Hill climbing that walks on from the top by the changes that lose least.

    Args:
        {climb.restarts, climb.perturb, climb.max_steps}
        memory: For how many steps a pair of columns is left alone after its arc has changed.
        patience: How many steps in a row may fail to give a better graph.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Tabu(memory=10)).cpdag.edges
        (('a', 'b'),)
    """

    memory: int = 50
    patience: int = 150

    def _native(self, task: Task) -> "core.Options":
        return self._with_memory(len(task.index), memory=self.memory, patience=self.patience)


@dataclass(frozen=True, kw_only=True)
class Anneal(ScoreMethod):
    """Simulated annealing from a hill-climbed graph, with Metropolis moves on single arcs.

    Args:
        restarts: How many times to heat the best graph again: by default none, or as many as the
            time limit allows.
        max_steps: The proposals over which a run cools; by default 1,000 for each column.
        temperature: The first temperature, in units of the score.
        acceptance_rate: Sets the first temperature to that at which this share of the losing
            proposals is accepted. Give this or `temperature`, or leave both to the data.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Anneal(max_steps=500)).cpdag.edges
        (('a', 'b'),)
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

    def _native(self, task: Task) -> "core.Options":
        return core.AnnealOptions(
            self.restarts, self.max_steps, self.temperature, self.acceptance_rate
        )


@dataclass(frozen=True, kw_only=True)
class ParentSetClimb(ScoreMethod):
    """Hill climbing from random graphs, by replacing one node's whole parent set at a time.

    Args:
        restarts: How many more climbs to make: by default 99, or as many as the time limit allows.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.ParentSetClimb(restarts=5)).cpdag.edges
        (('a', 'b'),)
    """

    restarts: int | None = None

    def _native(self, task: Task) -> "core.Options":
        return core.ParentSetClimbOptions(self.restarts)


@dataclass(frozen=True, kw_only=True)
class ChowLiu(ScoreMethod):
    """The best forest, in which a node has at most one parent (Chow & Liu 1968).

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.ChowLiu()).cpdag.edges
        (('a', 'b'),)
    """

    _takes_start = False

    def _native(self, task: Task) -> "core.Options":
        return core.ChowLiuOptions(sorted(task.index[name] for name in task.knowledge.covariates))
