from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

from .score import ScorerSource, StructurePrior

class SearchTooLarge(Exception): ...

class Rules:
    def __init__(
        self,
        allowed: NDArray[np.bool_] | None,
        required: Sequence[Sequence[int]],
        max_parents: Sequence[int],
        prior: StructurePrior,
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
        context: Context,
        /,
    ) -> None: ...
    def any_graph(self) -> list[list[int]] | None: ...

def list_sets(
    source: ScorerSource, rules: Rules, prune: bool, context: Context, /
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]: ...
