from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .scoring import ScorerSource, StructurePrior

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

def search_bytes(source: ScorerSource, nodes: int, threads: int, /) -> int: ...
def search(
    source: ScorerSource,
    problem: Problem,
    method: TabuOptions | AnnealOptions | OrderOptions,
    seed: int,
    threads: int,
    time_limit: float | None,
    cache_bytes: int,
    report: Callable[[float, float | None], object] | None,
    /,
) -> Outcome: ...
