"""Learning the best network whose circuit fits a budget of edges, or a mixture of such networks."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, overload

import numpy as np
from numpy.typing import NDArray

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
from pgmkit.base.memory import require_memory
from pgmkit.base.options import one_of, whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.data.column_types import without_order
from pgmkit.data.encoding import Encoding
from pgmkit.data.sample_size import sample_size
from pgmkit.formats.json_tractable import MAX_MEMBERS
from pgmkit.graph.knowledge import Knowledge, checked_knowledge
from pgmkit.learning.structure.constraints import allowed_matrix
from pgmkit.learning.structure.problem import numbered
from pgmkit.learning.structure.settings import Settings
from pgmkit.learning.tractable.mixing import learn_mixture
from pgmkit.learning.tractable.problem import Problem
from pgmkit.learning.validation_rows import (
    encoded_like,
    held_out,
    require_complete_rows,
    require_observed,
)
from pgmkit.models.tractable.circuit import MAX_EDGES
from pgmkit.models.tractable.mixture import TractableMixture
from pgmkit.models.tractable.network import TractableNetwork
from pgmkit.parallel import ExecutorOption, checked_executor

_MAX_COLUMNS = 10_000  # time and memory grow with their square


@overload
def learn_tractable(
    data: Source,
    *,
    max_edges: int = 100_000,
    members: Literal[1] = 1,
    validation: Source | None = None,
    knowledge: Knowledge | None = None,
    restarts: int = 0,
    executor: ExecutorOption = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> TractableNetwork: ...
@overload
def learn_tractable(
    data: Source,
    *,
    max_edges: int = 100_000,
    members: int | Literal["auto"],
    validation: Source | None = None,
    knowledge: Knowledge | None = None,
    restarts: int = 0,
    executor: ExecutorOption = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> TractableNetwork | TractableMixture: ...
@documented
def learn_tractable(
    data: Source,
    *,
    max_edges: int = 100_000,
    members: int | Literal["auto"] = 1,
    validation: Source | None = None,
    knowledge: Knowledge | None = None,
    restarts: int = 0,
    executor: ExecutorOption = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> TractableNetwork | TractableMixture:
    """Learn a network of decision trees, or a mixture of them, with exact queries in bounded time.

    Args:
        data: Categorical columns without missing values.
        max_edges: The largest number of edges that the circuit may have. The time of a query is
            proportional to that number. In a mixture, the limit applies to each member.
        members: The number of networks. More than 1 gives a mixture, which usually fits better.
            With "auto", the number is chosen on the validation rows, up to 512.
        validation: Rows that are used to choose among the final networks, to tune their pruning and
            smoothing, and to weight the members of a mixture. They are not trained on. By default
            the tuning uses a second network, learned with part of `data` held out.
        knowledge: Its `forbidden`, `allowed` and `tiers` are obeyed; anything else is refused.
        restarts: The number of further searches, each from new initial orders of the variables.
        executor: A `concurrent.futures.Executor` or a Dask client, on which a mixture's members
            are grown. It never changes the result.
        {seed, threads, time_limit, progress, memory_limit}

    Returns:
        A `TractableNetwork` whose `size` is at most `max_edges`; or, unless `members` is 1, a
        `TractableMixture`.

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
    count, executor = _member_count(members), checked_executor(executor)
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
        allowed = _allowed_arcs(knowledge, dataset, index)
        _require_room(len(dataset), sizes, budget, memory_limit)
        encoding = Encoding.of(dataset, dataset.names, grouped=False)
        rows = _tuning_rows(dataset, validation, encoding, seed)
        problem = Problem(
            dataset, *rows, encoding, names, sizes, allowed, max_edges, budget, restarts
        )
        model = (
            problem.search(context, is_final=True)
            if count == 1
            else learn_mixture(problem, count, executor, context)
        )
    if model.learning is not None and model.learning.stopped == "interrupted":
        raise Interrupted(model)
    return model


def _member_count(members: object) -> int | None:
    if isinstance(members, str):
        one_of("members", members, ("auto",))
        return None
    return whole_number("members", members, least=1, most=MAX_MEMBERS)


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


def _allowed_arcs(
    knowledge: Knowledge | None, dataset: Dataset, index: Mapping[str, int]
) -> NDArray[np.bool_] | None:
    known = checked_knowledge(knowledge, dataset.names)
    if known.required or known.arc_priors:
        raise KnowledgeError(
            "A tractable network spends its edges where they fit the data best, so it cannot obey "
            "required arcs, covariates or arc_priors. Use forbidden, allowed or tiers; or compile "
            "a network from pgmkit.learn with TractableNetwork.from_network."
        )
    return allowed_matrix(Settings(knowledge=known, types=without_order(dataset.types)), index)


def _require_room(rows: int, sizes: Sequence[int], budget: int, memory_limit: float | None) -> None:
    states = sum(sizes)
    for_rows = rows * (3 * len(sizes) + states // 4 + 64)
    needed = for_rows + 40 * len(sizes) * states + 150 * budget
    job = f"Learning a circuit of up to {budget:,} edges over {len(sizes):,} columns"
    require_memory(needed, memory_limit, job=job, advice="Lower max_edges, leave out columns")


def _tuning_rows(
    dataset: Dataset, validation: Source | None, encoding: Encoding, seed: int
) -> tuple[Dataset, Dataset | None, bool]:
    """The rows to train on and to tune on, and whether the latter were held out of `dataset`."""
    if validation is None:
        training, tuning = held_out(dataset, seed)
        return training, tuning, tuning is not None
    tuning = encoded_like(validation, dataset.states, encoding)
    require_complete_rows(tuning, "Validation")
    return dataset, tuning, False
