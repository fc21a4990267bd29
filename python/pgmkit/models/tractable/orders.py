"""Orders in which to compile a given network. Variables are numbered with parents first."""

from collections.abc import Iterable, Sequence

from pgmkit._core.tractable_inference import narrow_order
from pgmkit.base.context import Context

Parents = Sequence[Sequence[int]]


def promising_orders(
    sizes: Sequence[int], parents: Parents, listed: Iterable[int], context: Context
) -> list[list[int]]:
    """A beam search's, a walk's, and that of the network's own list of nodes, without repeats."""
    walk = _after_ancestors(_light_branches_first(parents), parents)
    # The search breaks ties by number, so that with these numbers it follows the walk.
    number = {variable: place for place, variable in enumerate(walk)}
    renumbered = [[number[parent] for parent in parents[variable]] for variable in walk]
    found = narrow_order([sizes[variable] for variable in walk], renumbered, context)
    orders = [walk[place] for place in found], walk, _after_ancestors(listed, parents)
    return list(map(list, dict.fromkeys(map(tuple, orders))))


def _light_branches_first(parents: Parents) -> list[int]:
    """Down the forest of each node's last parent. In a tree of n nodes, at most log2 n wait."""
    weights = [1] * len(parents)
    branches: dict[int, list[int]] = {}
    for variable in reversed(range(len(parents))):
        parent = max(parents[variable], default=-1)
        branches.setdefault(parent, []).append(variable)
        if parent >= 0:
            weights[parent] += weights[variable]
    walk, waiting = [], sorted(branches[-1], key=weights.__getitem__)
    while waiting:
        walk.append(waiting.pop())
        waiting += sorted(branches.get(walk[-1], ()), key=weights.__getitem__, reverse=True)
    return walk


def _after_ancestors(variables: Iterable[int], parents: Parents) -> list[int]:
    """In the same order, except that an ancestor moves up to just before it is needed."""
    placed: dict[int, None] = {}
    waiting = list(variables)[::-1]
    while waiting:
        if absent := [parent for parent in parents[waiting[-1]] if parent not in placed]:
            waiting += sorted(absent)
        else:
            placed[waiting.pop()] = None
    return list(placed)
