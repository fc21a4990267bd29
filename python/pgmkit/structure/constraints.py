"""Turns knowledge, parent limits and a start graph into the indices that the core works with."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from pgmkit.errors import KnowledgeError, OptionError
from pgmkit.graph import DAG, Arc
from pgmkit.options import whole_number
from pgmkit.structure.knowledge import Knowledge, require_columns
from pgmkit.wording import counted

MaxParents = int | Mapping[str, int] | None
Index = Mapping[str, int]


def allowed_matrix(knowledge: Knowledge, index: Index) -> NDArray[np.bool_] | None:
    """Entry [child, parent] says whether that arc is permitted. None if all are."""
    if knowledge.allowed is None and not knowledge.forbidden and not knowledge.tiers:
        return None
    matrix = np.full((len(index), len(index)), knowledge.allowed is None)
    for arcs, value in ((knowledge.allowed or (), True), (knowledge.forbidden, False)):
        matrix[[index[child] for _, child in arcs], [index[parent] for parent, _ in arcs]] = value
    earlier: list[int] = []
    for tier in knowledge.tiers:
        members = [index[name] for name in tier]
        matrix[np.ix_(earlier, members)] = False
        earlier += members
    return matrix


def parent_lists(arcs: Iterable[Arc], index: Index) -> list[list[int]]:
    parents: list[list[int]] = [[] for _ in index]
    for parent, child in sorted((index[parent], index[child]) for parent, child in arcs):
        parents[child].append(parent)
    return parents


def checked_max_parents(max_parents: MaxParents, index: Index) -> MaxParents:
    if not isinstance(max_parents, Mapping):
        return None if max_parents is None else whole_number("max_parents", max_parents)
    require_columns("max_parents", max_parents, index)
    return {
        name: whole_number(f"max_parents[{name!r}]", limit) for name, limit in max_parents.items()
    }


def parent_limits(max_parents: MaxParents, index: Index) -> list[int]:
    most = len(index)
    if isinstance(max_parents, Mapping):
        return [min(max_parents.get(name, most), most) for name in index]
    return [most if max_parents is None else min(max_parents, most)] * most


def start_graph(
    start: DAG | None, knowledge: Knowledge, limits: list[int], index: Index
) -> list[list[int]]:
    """The user's start graph, or the empty one, with the required arcs."""
    arcs = knowledge.required
    if start is not None:
        if not isinstance(start, DAG):
            raise OptionError(f"start must be a pgmkit.DAG; got {start!r:.60}")
        require_columns("The start graph", start.nodes, index)
        for parent, child in start.arcs:
            if reason := knowledge.objection(parent, child):
                raise KnowledgeError(f"The start graph has {parent!r} -> {child!r}, but {reason}")
        arcs = arcs.union(start.arcs)
        try:
            DAG(index, arcs)
        except OptionError as error:
            raise KnowledgeError(f"With the required arcs in the start graph, {error}") from None
    graph = parent_lists(arcs, index)
    for name, parents, limit in zip(index, graph, limits, strict=True):
        if len(parents) > limit:
            source = "required arcs" if start is None else "start graph and required arcs"
            raise KnowledgeError(
                f"The {source} give {name!r} {counted(len(parents), 'parent')}, "
                f"but max_parents allows it {limit}"
            )
    return graph
