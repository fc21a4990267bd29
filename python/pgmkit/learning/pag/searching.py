"""The public call, and the last phase that its methods share: marking the ends of the edges."""

import functools

import numpy as np

from pgmkit.base.context import Context, all_or_nothing
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import nothing_found_yet
from pgmkit.base.options import one_of, optional_count
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import warn
from pgmkit.data import Source, as_dataset
from pgmkit.data.sample_size import sample_size
from pgmkit.graph.knowledge import Knowledge, checked_knowledge
from pgmkit.graph.marks import Marks, circles, edges_of
from pgmkit.graph.pag import PAG, pag_of
from pgmkit.graph.zhang_rules import Orienter
from pgmkit.independence.experiments import responses, share_set
from pgmkit.independence.questions import AVAILABLE_ROWS
from pgmkit.independence.tester import Tester, TestOption, checked_alpha, checked_test
from pgmkit.learning.pag.fci import by_fci
from pgmkit.learning.pag.from_order import by_order_search
from pgmkit.learning.pag.task import Findings, Task, log_p_of
from pgmkit.learning.structure.incomplete_data import require_values

METHODS = {"auto": by_order_search, "fci": by_fci}


@documented
def search_pag(
    data: Source,
    method: str = "auto",
    *,
    knowledge: Knowledge | None = None,
    alpha: float = 0.01,
    test: TestOption = "auto",
    max_order: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> PAG:
    """Learn a partial ancestral graph, which allows for unmeasured common causes.

    Args:
        {data}
        method: "auto" starts from the graph of the default search, and removes the edges that
            hidden causes explain. "fci" uses tests alone, and also allows for selection bias.
        knowledge: A `Knowledge`. A required arc a -> b appears in the PAG as a --> b. If that arc
            is ruled out, as by tiers, any edge between the two gets an arrowhead at a.
        {alpha, test}
        max_order: The largest conditioning set in a test for removing an edge.
        {seed, threads, strict.time_limit, progress, memory_limit}

    Returns:
        A `PAG` on the data's columns.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge}

    Examples:
        >>> import numpy as np
        >>> import pgmkit as pk
        >>> a, d, hidden, b, c = np.random.default_rng(0).normal(size=(5, 2000))
        >>> pk.search_pag({"a": a, "b": a + hidden + b, "c": d + hidden + c, "d": d})
        <PAG of 4 nodes, 3 edges: a o-> b, b <-> c, d o-> c>
    """
    context = Context.checked(
        seed=seed,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )
    find = METHODS[one_of("method", method, METHODS)]
    options = checked_alpha(alpha), checked_test(test), optional_count("max_order", max_order)
    advice = "Allow more time, set max_order, or leave out some columns"
    with nothing_found_yet(), context, all_or_nothing("The search for a PAG", advice):
        dataset = as_dataset(data, allow_missing=True, memory_limit=memory_limit)
        sample_size(dataset)
        known = checked_knowledge(knowledge, dataset.names)
        if dataset._incomplete:
            require_values(dataset)
            warn([f"The data has missing values: {AVAILABLE_ROWS}."])
        task = Task(dataset, known, *options, context)
        marks = _marked(task, find(task), allows_selection=method == "fci")
        context.report(None, 1.0)
    return pag_of(dataset.names, task.names, marks)


def _marked(task: Task, findings: Findings, *, allows_selection: bool) -> Marks:
    """Knowledge comes first, then experiments, then colliders, and last what follows from them."""
    names, knowledge = task.names, task.knowledge
    marks = circles(len(names), findings.edges)
    orienter = Orienter(marks, functools.cache(findings.is_collider), task.context.check)
    for parent, child in task.required:
        orienter.arc(parent, child)
    always_set = {name for name in task.dataset.interventions if share_set(task.dataset, name) == 1}
    for a, b in findings.edges:
        for end, other in ((a, b), (b, a)):
            if not knowledge.permits(names[end], names[other]):
                orienter.arrow(other, end)
            if names[end] in always_set:
                orienter.arc(end, other)
    for node, other, has_changed in _responses(task, findings.tester, marks):
        if has_changed:
            orienter.arc(node, other)
        else:
            orienter.arrow(other, node)
    orienter.add_colliders(findings.colliders)
    orienter.complete(allows_selection=allows_selection)
    return marks


def _responses(task: Task, tester: Tester, marks: Marks) -> list[tuple[int, int, bool]]:
    """Whether setting a column changed each of its neighbours, for the strongest edges first."""
    if not task.dataset.interventions or callable(task.test):
        return []
    shape = len(marks), len(marks)
    adjacent, log_p = np.zeros(shape, bool), np.zeros(shape)
    for a, b in edges_of(marks):
        adjacent[a, b] = adjacent[b, a] = True
        log_p[a, b] = log_p[b, a] = log_p_of(tester, a, b, ())
    found = responses(task.dataset, tester, adjacent, adjacent, log_p, task.alpha, task.tester)
    return sorted(found, key=lambda response: log_p[response[:2]])
