"""The hybrid of low-order tests and evolutionary programming."""

from dataclasses import dataclass

import numpy as np

from pgmkit._core import search as core
from pgmkit.base.docstrings import documented
from pgmkit.methods.by_tests import ByTests, tester_for
from pgmkit.methods.method import Task
from pgmkit.methods.over_orders import Population


@dataclass(frozen=True, kw_only=True)
@documented
class Evolutionary(ByTests, Population):
    """The hybrid evolutionary algorithm, HEA (Wong & Leung 2004).

    It mutates and merges DAGs, using only the pairs that low-order tests find dependent.

    Args:
        {population.restarts, population, generations}
        patience: The number of generations without improvement after which a run ends.
        alpha: The significance level. A pair is never joined if a test with at most one
            conditioning variable has a larger p-value. Each individual has its own level below this
            one.
        {test}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.Evolutionary(population=10, patience=5)).cpdag.edges
        (('a', 'b'),)
    """

    population: int = 50
    generations: int = 5000
    patience: int = 150
    alpha: float = 0.3

    def _native(self, task: Task) -> "core.Options":
        p_values = tester_for(task, self.test).largest_p_values(self.alpha).astype(np.float32)
        sizes = self.population, self.generations, self.patience
        return core.EvolutionaryOptions(self.restarts, *sizes, self.alpha, p_values)
