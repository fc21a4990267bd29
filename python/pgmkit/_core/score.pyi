import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

class TableScoreKind(enum.Enum):
    likelihood = 0
    k2 = 1
    bdeu = 2
    bds = 3
    qnml = 4
    fnml = 5
    mixture = 6

class TableScore:
    def __init__(
        self, kind: TableScoreKind, penalty_per_parameter: float, equivalent_sample_size: float, /
    ) -> None: ...

class ScorerSource: ...

class TableSource(ScorerSource):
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

class FunctionSource(ScorerSource):
    def __init__(
        self, function: Callable[[int, tuple[int, ...]], float], nodes: int, /
    ) -> None: ...

class RoutingSource(ScorerSource):
    def __init__(
        self,
        parts: Sequence[tuple[ScorerSource | None, Sequence[int]]],
        routes: Sequence[Sequence[int]],
        /,
    ) -> None: ...

class StructurePrior:
    def __init__(
        self, by_parent_count: Sequence[float], by_arc: Sequence[Sequence[tuple[int, float]]], /
    ) -> None: ...

def supported_kernels() -> list[str]: ...
def score_families(
    source: ScorerSource,
    families: Sequence[tuple[int, Sequence[int]]],
    prior: StructurePrior,
    context: Context,
    /,
) -> list[float]: ...
def score_neighbours(
    source: ScorerSource,
    child: int,
    parents: Sequence[int],
    min_gain: float,
    threads: int,
    /,
) -> tuple[float, list[float]]: ...
