"""The graphs that Markov chains start from."""

import random

from pgmkit import methods
from pgmkit.base.context import Context
from pgmkit.graph import DAG
from pgmkit.learning.averaging.target import Setup, Target
from pgmkit.learning.structure import SearchResult, constraints, search
from pgmkit.learning.structure.problem import Problem

Graph = list[list[int]]

_SHARE_OF_TIME = 0.1
_HOPELESS_LOSS = 10.0


def starting_graphs(
    target: Target,
    problem: Problem,
    start: str | DAG,
    count: int,
    context: Context,
) -> list[DAG]:
    """Each chain has its own search, so that agreement between them means something."""
    if isinstance(start, DAG):
        target.require_possible(start)
        return [start] * count
    chance, is_random, left = random.Random(context.seed), start == "random", context.seconds_left
    results = [
        search(
            target.data,
            methods.K2(order=_random_order(problem, chance)) if is_random else methods.Order(),
            **target.options,
            seed=chance.getrandbits(64),
            threads=problem.threads,
            time_limit=None if left is None else left * _SHARE_OF_TIME / count,
            progress=lambda _: context.report(),
            memory_limit=context.memory_limit,
        )
        for _ in range(count)
    ]
    return [found.dag for found in results] if is_random else _without_hopeless(results)


def as_graph(start: DAG, setup: Setup) -> Graph:
    problem, constants = setup.problem, setup.constants
    arcs = [(a, b) for a, b in start.arcs if a not in constants and b not in constants]
    return constraints.start_graph(DAG(start.nodes, arcs), problem.settings, problem.index)


def _without_hopeless(results: list[SearchResult]) -> list[DAG]:
    """Chains count equally, so one that is stuck on a peak of no weight would spoil the average.

    The runner-up always stays. A peak that only one search found may well not be the highest, and
    chains that all began there would agree and hide that.
    """
    best, second = sorted(results, key=lambda found: -found.score)[:2]
    least = min(best.score - _HOPELESS_LOSS, second.score)
    return [found.dag if found.score >= least else best.dag for found in results]


def _random_order(problem: Problem, chance: random.Random) -> tuple[str, ...]:
    """Shuffled, but with each node no earlier than its required parents."""
    required = DAG(sorted(problem.index), problem.settings.knowledge.required)
    keys: dict[str, float] = {}
    for name in required.topological_order():
        keys[name] = max([chance.random(), *(keys[parent] for parent in required.parents(name))])
    return tuple(sorted(keys, key=keys.__getitem__))
