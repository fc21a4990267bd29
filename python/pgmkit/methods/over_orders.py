"""The methods that search for an order of the columns, in which parents come first."""

from dataclasses import dataclass
from typing import ClassVar

from pgmkit._core import search as core
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import KnowledgeError
from pgmkit.base.options import whole_number
from pgmkit.base.wording import listing
from pgmkit.graph.knowledge import require_columns
from pgmkit.methods.method import ScoreMethod, Task, or_no_limit

_MAX_INDIVIDUALS = 100_000


@dataclass(frozen=True, kw_only=True)
class Order(ScoreMethod):
    """Iterated local search over orders of the variables (Wienöbst, Henckel & Weichwald 2025).

    It starts from a hill-climbed graph. It also recombines the parent sets that it has scored, or
    those of a score cache, by a memetic algorithm (Lee & van Beek 2017).

    Args:
        restarts: The number of further runs after the first. By default the search uses its whole
            time limit, or without one stops when it no longer finds improvements.
        max_steps: The largest number of steps in one run. A step is an arc change in the first
            climb, and a perturbation after that. On a score cache, it is one offspring.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Order(restarts=2)).cpdag.edges
        (('a', 'b'),)
    """

    restarts: int | None = None
    max_steps: int | None = None

    def _native(self, task: Task) -> "core.Options":
        return core.OrderOptions(self.restarts, or_no_limit(self.max_steps), task.guide)


@dataclass(frozen=True, kw_only=True)
class Auto(ScoreMethod):
    """The default method: exact search if the problem is small enough, and otherwise `Order`.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Auto()).cpdag.edges
        (('a', 'b'),)
    """

    def _native(self, task: Task) -> "core.Options":
        return Order()._native(task)


@dataclass(frozen=True, kw_only=True)
class Exact(ScoreMethod):
    """Exact search, by dynamic programming over subsets or by branch and cut.

    It proves that its graph has the highest score. If it is stopped early, the result's `bound`
    says how much higher a score could be.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Exact()).optimal
        True
    """

    def _native(self, task: Task) -> "core.Options":
        return core.ExactOptions()


@dataclass(frozen=True, kw_only=True)
class OBS(ScoreMethod):
    """Ordering-based search: tabu search over adjacent swaps (Teyssier & Koller 2005).

    Args:
        restarts: The number of further runs from random orders. The default is 9, or as many as the
            time limit allows.
        candidates: The number of candidate parents of each node. It does not apply to a score
            cache.
        memory: The number of steps for which a swap may not be undone. The default is twice the
            number of columns.
        patience: The number of steps without improvement after which a run ends. The default is ten
            times the number of columns.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.OBS(restarts=2)).cpdag.edges
        (('a', 'b'),)
    """

    restarts: int | None = None
    candidates: int = 16
    memory: int | None = None
    patience: int | None = None

    def _native(self, task: Task) -> "core.Options":
        return core.ObsOptions(self.restarts, self.candidates, self.memory, self.patience)


@dataclass(frozen=True, kw_only=True)
class K2(ScoreMethod):
    """K2: each node greedily adds parents from its predecessors (Cooper & Herskovits 1992).

    Args:
        order: All the columns, earliest first. The default is the order of a hill-climbed graph.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.K2(order=["b", "a", "c"])).dag.arcs
        (('b', 'a'),)
    """

    order: tuple[str, ...] | None = None
    _takes_start = False

    def _native(self, task: Task) -> "core.Options":
        if self.order is None:
            return core.K2Options([])
        index, knowledge = task.index, task.knowledge
        place = {name: position for position, name in enumerate(self.order)}
        require_columns("order", place, index)
        if absent := sorted(index.keys() - place.keys()):
            raise KnowledgeError(f"order must list every column; it lacks {listing(absent)}")
        if backwards := [(a, b) for a, b in sorted(knowledge.required) if place[a] > place[b]]:
            raise KnowledgeError(f"The required arc {backwards[0]} goes against the order")
        return core.K2Options([index[name] for name in self.order])


@dataclass(frozen=True, kw_only=True)
class Population(ScoreMethod):
    """A search that renews a population of orders or graphs."""

    restarts: int | None = None
    population: int = 40
    generations: int = 200
    _takes_start = False
    _options: ClassVar[type]

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("population", self.population, least=1, most=_MAX_INDIVIDUALS)
        whole_number("generations", self.generations, least=1)

    def _native(self, task: Task) -> "core.Options":
        native: core.Options = self._options(self.restarts, self.population, self.generations)
        return native


@dataclass(frozen=True, kw_only=True)
@documented
class Genetic(Population):
    """K2GA: a genetic algorithm over orders (Larrañaga et al. 1996).

    Args:
        {population.restarts, population, generations}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Genetic(generations=5)).cpdag.edges
        (('a', 'b'),)
    """

    _options = core.GeneticOptions


@dataclass(frozen=True, kw_only=True)
@documented
class AntColony(Population):
    """ChainACO: ant colony optimisation over orders (Wu, McCall & Corne 2010).

    Args:
        {population.restarts, population, generations}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.AntColony(generations=5)).cpdag.edges
        (('a', 'b'),)
    """

    _options = core.AntColonyOptions


@dataclass(frozen=True, kw_only=True)
@documented
class Swarm(Population):
    """Particle swarm optimisation over orders (Kennedy & Eberhart 1995).

    Args:
        {population.restarts, population, generations}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Swarm(generations=5)).cpdag.edges
        (('a', 'b'),)
    """

    _options = core.SwarmOptions
