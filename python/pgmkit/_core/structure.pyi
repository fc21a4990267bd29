import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

class TableScoreKind(enum.Enum):
    likelihood = 0
    k2 = 1
    bdeu = 2
    bds = 3

class TableScore:
    def __init__(
        self, kind: TableScoreKind, penalty_per_parameter: float, equivalent_sample_size: float, /
    ) -> None: ...

class TableSource:
    def __init__(
        self,
        codes: Sequence[NDArray[Any]],
        states: Sequence[int],
        rows: int,
        weights: NDArray[np.float64] | None,
        score: TableScore,
        kernels: str,
        /,
    ) -> None: ...

class FunctionSource:
    def __init__(
        self, function: Callable[[int, tuple[int, ...]], float], nodes: int, /
    ) -> None: ...

class StructurePrior:
    def __init__(
        self, by_parent_count: Sequence[float], by_arc: Sequence[Sequence[tuple[int, float]]], /
    ) -> None: ...

class Problem:
    def __init__(
        self,
        allowed: NDArray[np.bool_] | None,
        required: Sequence[Sequence[int]],
        max_parents: Sequence[int],
        prior: StructurePrior,
        start: Sequence[Sequence[int]],
        start_scores: Sequence[float],
        /,
    ) -> None: ...

class TabuOptions:
    def __init__(
        self, restarts: int, perturbations: int, max_steps: int, memory: int, patience: int, /
    ) -> None: ...

class AnnealOptions:
    def __init__(
        self,
        restarts: int | None,
        max_steps: int | None,
        temperature: float | None,
        acceptance_rate: float | None,
        /,
    ) -> None: ...

class OrderOptions:
    def __init__(self, restarts: int | None, max_steps: int, /) -> None: ...

class Trace:
    scores: list[float]
    seconds: list[float]

class RunRecord:
    trace: Trace
    best_score: float
    steps: int
    temperature: float | None
    acceptance_rate: float | None

class Outcome:
    graph: list[list[int]]
    scores: list[float]
    improvements: Trace
    runs: list[RunRecord]
    stopped: str

def supported_kernels() -> list[str]: ...
def score_families(
    source: TableSource | FunctionSource,
    families: Sequence[tuple[int, Sequence[int]]],
    prior: StructurePrior,
    threads: int,
    /,
) -> list[float]: ...
def score_neighbours(
    source: TableSource | FunctionSource,
    child: int,
    parents: Sequence[int],
    least_gain: float,
    threads: int,
    /,
) -> tuple[float, list[float]]: ...
def search_bytes(states: Sequence[int], rows: int, weighted: bool, threads: int, /) -> int: ...
def search(
    source: TableSource | FunctionSource,
    problem: Problem,
    method: TabuOptions | AnnealOptions | OrderOptions,
    seed: int,
    threads: int,
    time_limit: float | None,
    cache_bytes: int,
    report: Callable[[float, float | None], object] | None,
    /,
) -> Outcome: ...
