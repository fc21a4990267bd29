"""The options of `search`, as types for the calls that pass them on."""

from typing import TypedDict

from pgmkit.base.progress import ProgressOption
from pgmkit.graph import DAG, PDAG
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning.structure.objective import ScoreOption, StructurePriorOption
from pgmkit.learning.structure.settings import MaxParents
from pgmkit.parallel import ExecutorOption


class SearchOptions(TypedDict, total=False):
    """Those that a resampling call gives unchanged to each of its searches."""

    score: ScoreOption | None
    local_model: str | None
    random_intercept: bool | None
    knowledge: Knowledge | None
    max_parents: MaxParents
    structure_prior: StructurePriorOption
    start: DAG | None
    starts: int
    memory_limit: float | None


class RefitOptions(SearchOptions, total=False):
    """For the resampling calls that may fit a given DAG instead."""

    cpdag: PDAG | None


class LearnOptions(SearchOptions, total=False):
    """All of them."""

    seed: int
    executor: ExecutorOption
    threads: int | None
    time_limit: float | None
    progress: ProgressOption
