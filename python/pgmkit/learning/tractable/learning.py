"""Learning the best network whose circuit fits a budget of edges."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from pgmkit._core import tractable_learning as native
from pgmkit._core.enumeration import Rules
from pgmkit._core.score import StructurePrior
from pgmkit._core.tree import flatten
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import (
    DataError,
    Interrupted,
    KnowledgeError,
    OptionError,
    TooLarge,
    nothing_found_yet,
)
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import require_memory
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source, State, as_dataset
from pgmkit.data.column_types import without_order
from pgmkit.data.encoding import Encoding
from pgmkit.data.sample_size import sample_size
from pgmkit.data.table import Codes, Reals
from pgmkit.distributions.tree import Tree, renumbered
from pgmkit.graph.knowledge import Knowledge, checked_knowledge
from pgmkit.learning.structure.constraints import rules
from pgmkit.learning.structure.problem import numbered
from pgmkit.learning.structure.settings import Settings
from pgmkit.learning.validation_rows import (
    encoded_like,
    held_out,
    require_complete_rows,
    require_observed,
)
from pgmkit.models.bayesian import BayesianNetwork
from pgmkit.models.tractable.circuit import MAX_EDGES
from pgmkit.models.tractable.network import TractableNetwork
from pgmkit.models.tractable.record import LearningRecord

_MAX_COLUMNS = 10_000  # time and memory grow with their square


@documented
def learn_tractable(
    data: Source,
    *,
    max_edges: int = 100_000,
    validation: Source | None = None,
    knowledge: Knowledge | None = None,
    restarts: int = 0,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> TractableNetwork:
    """Learn a network of decision trees whose every query is exact and takes bounded time.

    Args:
        data: Categorical columns without missing values.
        max_edges: The most edges that the circuit may have. A query's time is in proportion.
        validation: Other rows, which choose among the last networks and tune their pruning and
            smoothing, but are not fitted. By default a rehearsal on part of `data` does the tuning.
        knowledge: Its `forbidden`, `allowed` and `tiers` are obeyed; anything else is refused.
        restarts: How many more whole searches to run, each from new first orders.
        {seed, threads, time_limit, progress, memory_limit}

    Returns:
        A `TractableNetwork` whose `size` is at most `max_edges`.

    Raises:
        OptionError: If `max_edges` is less than the number of states of all the columns.
        DataError: If a column is not categorical, or has missing values.
        {KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> pk.learn_tractable(pk.examples.asia().sample(1000), max_edges=40).size <= 40
        True
    """
    max_edges = whole_number("max_edges", max_edges, most=MAX_EDGES)
    restarts = whole_number("restarts", restarts, most=2**32)
    context = Context.checked(
        seed=seed,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )
    seed = context.seed
    with nothing_found_yet(), context:
        dataset = as_dataset(data, allow_missing=True, memory_limit=memory_limit)
        _require_learnable(dataset)
        index = numbered(dataset.names, seed)
        names = list(index)
        sizes = [len(dataset.states[name]) for name in names]
        budget = _usable_budget(max_edges, sizes)
        arc_rules = _arc_rules(knowledge, dataset, index)
        _require_room(len(dataset), sizes, budget, memory_limit)
        encoding = Encoding.of(dataset, dataset.names, grouped=False)
        rehearsal, tuning = _tuning_rows(dataset, validation, encoding, seed)
        order, trees, stopped = native.learn(
            sizes,
            _coded(dataset, names),
            None if tuning is None else _coded(tuning, names),
            None if rehearsal is None else _coded(rehearsal, names),
            arc_rules,
            budget,
            restarts,
            seed,
            chosen_kernels(),
            context,
        )
        nodes = [_tree(name, names, dataset.states, trees[index[name]]) for name in dataset.names]
        result = TractableNetwork(
            BayesianNetwork(nodes, encoding=encoding),
            [names[variable] for variable in order],
            LearningRecord(max_edges, stopped),
        )
    if stopped == "interrupted":
        raise Interrupted(result)
    return result


def _require_learnable(dataset: Dataset) -> None:
    sample_size(dataset)
    if others := [name for name in dataset.names if name not in dataset.states]:
        raise DataError(
            f"A tractable network's columns must be categorical, and these are not: "
            f"{listing(others)}. Cut them into bins with pgmkit.discretise, change their types "
            "with Dataset(types=...), or use pgmkit.learn."
        )
    require_observed(dataset)
    if len(dataset.names) > _MAX_COLUMNS:
        raise TooLarge(
            f"The data has {len(dataset.names):,} columns, and a tractable network can be learned "
            f"for at most {_MAX_COLUMNS:,}. Leave some out."
        )
    require_complete_rows(dataset)


def _usable_budget(max_edges: int, sizes: Sequence[int]) -> int:
    if max_edges < sum(sizes):
        raise OptionError(
            f"max_edges={max_edges} is too small: even independent columns need an edge for each "
            f"of their states. The minimum for this data is {sum(sizes)}."
        )
    # No circuit is larger than the tree of all rows, which has fewer edges than this.
    return min(max_edges, len(sizes) * math.prod(sizes) + sum(sizes))


def _arc_rules(knowledge: Knowledge | None, dataset: Dataset, index: Mapping[str, int]) -> Rules:
    known = checked_knowledge(knowledge, dataset.names)
    if known.required or known.arc_priors:
        raise KnowledgeError(
            "A tractable network spends its edges where they fit the data best, so it cannot obey "
            "required arcs, covariates or arc_priors. Use forbidden, allowed or tiers; or compile "
            "a network from pgmkit.learn with TractableNetwork.from_network."
        )
    return rules(
        Settings(knowledge=known, types=without_order(dataset.types)), index, StructurePrior([], [])
    )


def _require_room(rows: int, sizes: Sequence[int], budget: int, memory_limit: float | None) -> None:
    states = sum(sizes)
    for_rows = rows * (3 * len(sizes) + states // 4 + 64)
    needed = for_rows + 40 * len(sizes) * states + 150 * budget
    job = f"Learning a circuit of up to {budget:,} edges over {len(sizes):,} columns"
    require_memory(needed, memory_limit, job=job, advice="Lower max_edges, leave out columns")


def _tuning_rows(
    dataset: Dataset, validation: Source | None, encoding: Encoding, seed: int
) -> tuple[Dataset | None, Dataset | None]:
    """The rows to rehearse on, if that is needed, and the rows to tune on, if there are any."""
    if validation is None:
        rehearsal, tuning = held_out(dataset, seed)
        return None if tuning is None else rehearsal, tuning
    tuning = encoded_like(validation, dataset.states, encoding)
    require_complete_rows(tuning, "Validation")
    return None, tuning


def _coded(dataset: Dataset, names: Sequence[str]) -> tuple[list[Codes], Reals | None]:
    return [dataset.codes(name) for name in names], dataset.weights


def _tree(
    name: str,
    names: Sequence[str],
    states: Mapping[str, tuple[State, ...]],
    arrays: Sequence[NDArray[Any]],
) -> Tree:
    tests, probabilities = flatten(*arrays)
    parents = tuple(sorted(names[variable] for variable in set(tests[:, 0].tolist()) - {-1}))
    family = name, states[name], parents, tuple(states[parent] for parent in parents)
    return Tree(*family, renumbered(tests, names, parents), probabilities)
