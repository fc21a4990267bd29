"""The default method: the order search's DAG, without the edges that hidden causes explain.

A search that knows nothing of hidden causes imitates c <-> y with an arc c -> y, and with arcs
from c's parents to y. As in GFCI (Ogarrio, Spirtes & Ramsey 2016), the remedy is to remove those
extra edges, and to keep of the directions only the unshielded colliders and what follows from them.
"""

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from pgmkit._core import confounding
from pgmkit.base.kernels import chosen_kernels
from pgmkit.data import Dataset
from pgmkit.data.sample_size import sample_size
from pgmkit.distributions.table_checks import is_linear_gaussian
from pgmkit.graph import DAG, PDAG
from pgmkit.graph.ancestral import Separators, maximal_ancestral_graph
from pgmkit.graph.knowledge import Knowledge
from pgmkit.graph.marks import Marks, circles, edges_of, unshielded_triples
from pgmkit.graph.orientation import Orientation
from pgmkit.independence.tester import Tester
from pgmkit.learning.pag.task import Findings, Pair, Task, log_p_of
from pgmkit.learning.structure.constraints import parent_lists
from pgmkit.learning.structure.result import SearchResult
from pgmkit.learning.structure.searching import run_search

# The next three were chosen on simulated linear models with 50 columns and 8 hidden nodes.
_SPOUSE_COST = 1.0  # of deviance, beyond a parent's; where the two fit alike, the parent wins
# Powers of alpha. A p-value above the first is weak, and one below the second may give a tail.
_WEAK_POWER, _NON_COLLIDER_POWER = 4, 2
_MAX_SETS = 256  # for one arc: all the subsets of eight parents


def by_order_search(task: Task) -> Findings:
    found = _searched(task)
    if not _is_linear_gaussian(task.dataset):
        parents = parent_lists(found.dag.arcs, task.index)
        evidence = _Evidence(task, task.tester(), _mag(parents, []))
        evidence.remove_imitations(parents, parent_lists(found.cpdag.arcs, task.index))
        return evidence.findings()
    # There "auto" means Fisher's z, which saves a second look at the columns.
    tester = (replace(task, test="fisher_z") if task.test == "auto" else task).tester()
    start = _promising_member(task, tester, found.cpdag)
    evidence = _Evidence(task, tester, _mag(*_with_correlated_errors(task, start)))
    evidence.remove_unsupported()
    return evidence.findings()


def _is_linear_gaussian(dataset: Dataset) -> bool:
    """Whether one matrix of correlations holds all that the rows have to say."""
    is_plain = not (dataset._incomplete or dataset.interventions or dataset.groups is not None)
    is_continuous = set(dataset.types.values()) == {"continuous"}
    return is_plain and is_continuous and is_linear_gaussian(dataset, dataset.names)


def _searched(task: Task) -> SearchResult:
    """Only the knowledge that holds of ancestors may constrain it."""
    context, known = task.context, task.knowledge
    return run_search(
        task.dataset,
        "auto",
        needs_score=False,
        knowledge=Knowledge(
            required=known.required, tiers=known.tiers, arc_priors=known.arc_priors
        ),
        seed=context.seed,
        threads=context.threads,
        # Given a time limit, it would use it all, and could return a graph that is half done.
        progress=lambda _: context.check(),
        memory_limit=context.memory_limit,
    )


def _promising_member(task: Task, tester: Tester, cpdag: PDAG) -> list[list[int]]:
    """A DAG of the class, with x -> c wherever only c links x to a child that the two share.

    The local search would not walk through equivalent DAGs to find it.
    """
    graph, index = Orientation(cpdag.nodes, cpdag.arcs, cpdag.edges), task.index
    for x, c in [*cpdag.edges, *(edge[::-1] for edge in cpdag.edges)]:
        for y in sorted(graph.children[x] & graph.children[c]):
            given = [index[name] for name in graph.parents[y] - {x, c}]
            is_open = c in graph.undirected[x]
            if is_open and log_p_of(tester, index[x], index[y], given) > math.log(task.alpha):
                graph.orient(x, c)
                graph.apply_meek_rules(avoid_cycles=True)
    return parent_lists(graph.extension(force=True), index)


def _with_correlated_errors(
    task: Task, start: list[list[int]]
) -> tuple[list[list[int]], list[Pair]]:
    """The parents of each node, and the pairs whose errors are correlated."""
    dataset, weights = task.dataset, task.dataset.weights
    rows = dataset._counted
    # That of the default score: BIC's, and a prior that counts the columns.
    penalty = math.log(sample_size(dataset)) + 2 * math.log(len(start))
    parents, spouses = confounding.with_correlated_errors(
        columns=[dataset.values(name)[rows] for name in task.names],
        weights=None if weights is None else weights[rows],
        start=start,
        allowed=task.in_time(),
        required=parent_lists(task.knowledge.required, task.index),
        parent_penalty=penalty,
        spouse_penalty=penalty + _SPOUSE_COST,
        kernels=chosen_kernels(),
        context=task.context,
    )
    return parents, [(a, b) for b, own in enumerate(spouses) for a in own]


def _mag(parents: list[list[int]], spouses: list[Pair]) -> Marks:
    """Each pair of spouses gets a hidden parent."""
    observed = {str(node): node for node in range(len(parents))}
    arcs = [(str(parent), str(child)) for child, own in enumerate(parents) for parent in own]
    arcs += [(str(pair), str(end)) for pair in spouses for end in pair]
    dag = DAG([*observed, *map(str, spouses)], arcs)
    return maximal_ancestral_graph(dag._parents, dag.topological_order(), observed)


class _Evidence:
    """A MAG that a score chose, and what tests say of it."""

    def __init__(self, task: Task, tester: Tester, mag: Marks) -> None:
        self._task, self._mag, self._tester = task, mag, tester
        self._log_alpha = math.log(task.alpha)
        self._separators = Separators(mag)
        self._removed: dict[Pair, set[int]] = {}
        """Each pair with the set that separated it."""

    def remove_unsupported(self) -> None:
        """Remove the edges that the data do not show directly.

        One pair of spouses can imply many edges, so one wrong pair would bring as many false ones.
        """
        for x, y in edges_of(self._mag):
            given = self._separators.of(x, y)
            log_p = self._log_p(x, y, given)
            is_weak = log_p > _WEAK_POWER * self._log_alpha
            if log_p > self._log_alpha or (is_weak and self._is_separated(x, y, ())):
                self._remove(x, y, given)

    def remove_imitations(self, parents: list[list[int]], decided: list[list[int]]) -> None:
        """Remove x -> y if the two are independent given y's other parents, less some.

        Those that are left out must then be colliders, and no causes of y. So they are only the
        parents that no `decided` arc into them shows to be causes.
        """
        mag = self._mag
        for y, own in enumerate(parents):
            doubtful = {c for c in own if not self._passes_on(decided[c], c, y)}
            for x in own:
                others, colliders = set(own) - {x}, doubtful & mag[x].keys()
                # A test that cannot see what the score saw has no say.
                if not colliders or self._is_separated(x, y, others):
                    continue
                for left_out in itertools.islice(_subsets(sorted(doubtful - {x})), _MAX_SETS):
                    given = others.difference(left_out)
                    if colliders.intersection(left_out) and self._is_separated(x, y, given):
                        self._remove(x, y, given)
                        break

    def _passes_on(self, sources: list[int], middle: int, y: int) -> bool:
        """Whether one of the sources is linked with y only through the middle."""
        return any(
            not self._is_separated(source, y, self._separators.of(source, y) - {middle})
            for source in sources
            if source not in self._mag[y]
        )

    def findings(self) -> Findings:
        edges = [edge for edge in edges_of(self._mag) if edge not in self._removed]
        triples = unshielded_triples(circles(len(self._mag), edges))
        colliders = [(x, middle, y) for x, middle, y in triples if middle not in self._set_of(x, y)]
        colliders.sort(key=lambda triple: triple[::2] in self._removed)
        return Findings(self._tester, edges, colliders, self._is_collider)

    def _is_collider(self, x: int, middle: int, y: int) -> bool | None:
        """A non-collider leads to tails, which claim causes. So it needs a test of its own."""
        if middle not in (given := self._set_of(x, y)):
            return True
        if (x, y) in self._removed:
            return None
        is_clear = self._log_p(x, y, given - {middle}) <= _NON_COLLIDER_POWER * self._log_alpha
        return False if is_clear else None

    def _set_of(self, x: int, y: int) -> set[int]:
        return self._removed[x, y] if (x, y) in self._removed else self._separators.of(x, y)

    def _is_separated(self, x: int, y: int, given: Collection[int]) -> bool:
        return self._log_p(x, y, given) > self._log_alpha

    def _remove(self, x: int, y: int, given: set[int]) -> None:
        limit, required = self._task.max_order, self._task.knowledge.required
        a, b = self._task.names[x], self._task.names[y]
        if (limit is None or len(given) <= limit) and required.isdisjoint([(a, b), (b, a)]):
            self._removed[min(x, y), max(x, y)] = given

    def _log_p(self, x: int, y: int, given: Collection[int]) -> float:
        return log_p_of(self._tester, x, y, given)


def _subsets(items: list[int]) -> Iterator[tuple[int, ...]]:
    """Those with members, the smallest first."""
    for size in range(1, len(items) + 1):
        yield from itertools.combinations(items, size)
