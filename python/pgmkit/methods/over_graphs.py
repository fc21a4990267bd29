"""The methods that change or choose arcs and parent sets directly."""

from dataclasses import dataclass

from pgmkit._core import search as core
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.methods.method import ScoreMethod, Task, or_no_limit


@dataclass(frozen=True, kw_only=True)
@documented
class HillClimb(ScoreMethod):
    """Hill climbing: add, remove or reverse the best arc until no change improves the score.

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
    """Tabu search: hill climbing that continues past a local optimum (Glover 1989).

    Args:
        {climb.restarts, climb.perturb, climb.max_steps}
        memory: The number of steps for which the arc between two nodes may not change again.
        patience: The number of steps without improvement after which a run ends.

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
        restarts: The number of further runs from the best graph so far. The default is none, or as
            many as the time limit allows.
        max_steps: The number of proposals over which a run cools. The default is 1,000 for each
            column.
        temperature: The initial temperature, in units of the score.
        acceptance_rate: The fraction of the worsening proposals to accept at first, which sets the
            initial temperature. Give either this or `temperature`, or neither.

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
        restarts: The number of further climbs. The default is 99, or as many as the time limit
            allows.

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
    """The best forest, in which each node has at most one parent (Chow & Liu 1968).

    A node with required parents gets no others, unless those parents are `covariates`. With
    covariates, the result is a tree-augmented network.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.ChowLiu()).cpdag.edges
        (('a', 'b'),)
    """

    _takes_start = False

    def _native(self, task: Task) -> "core.Options":
        return core.ChowLiuOptions(sorted(task.index[name] for name in task.knowledge.covariates))
