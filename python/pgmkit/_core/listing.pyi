from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .scoring import ScorerSource, StructurePrior

class Refusal(Exception): ...

class Rules:
    def __init__(
        self,
        allowed: NDArray[np.bool_] | None,
        required: Sequence[Sequence[int]],
        max_parents: Sequence[int],
        prior: StructurePrior,
        /,
    ) -> None: ...

class Resources:
    def __init__(
        self,
        threads: int,
        time_limit: float | None,
        cache_bytes: int,
        max_bytes: float,
        report: Callable[[float | None, float | None], object],
        /,
    ) -> None: ...

class ListedSource(ScorerSource):
    def __init__(
        self,
        counts: NDArray[Any],
        scores: NDArray[Any],
        sizes: NDArray[Any],
        parents: NDArray[Any],
        renumbered: Sequence[int],
        are_pruned: bool,
        threads: int,
        /,
    ) -> None: ...
    def any_graph(self) -> list[list[int]] | None: ...

def list_sets(
    source: ScorerSource, rules: Rules, prune: bool, resources: Resources, /
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]] | None: ...
