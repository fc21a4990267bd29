from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core.exact import FactorGraph
from pgmkit._core.model import Conditional
from pgmkit._core.score import ScorerSource, TableScore
from pgmkit.base.context import Context

_Reals = NDArray[np.float64]
_Tests = NDArray[np.int32]

class TreeNode(Conditional):
    def __init__(
        self, tests: _Tests, parent_states: Sequence[int], probabilities: _Reals, /
    ) -> None: ...
    def tabulate(self) -> _Reals: ...
    def locate_cells(self, family: Sequence[NDArray[Any]], rows: int, /) -> NDArray[np.uint32]: ...

class TreeSource(ScorerSource):
    def __init__(
        self,
        codes: Sequence[NDArray[Any]],
        states: Sequence[int],
        rows: int,
        samples: Sequence[tuple[_Reals | None, TableScore | None]],
        sample_of: Sequence[int],
        column_of: Sequence[int],
        gives_likelihood: bool,
        guide: ScorerSource | None,
        kernels: str,
        /,
    ) -> None: ...
    def bytes(self, threads: int, /) -> int: ...
    def grow(
        self, families: Sequence[tuple[int, Sequence[int]]], context: Context, /
    ) -> list[tuple[_Tests, _Reals]]: ...

def flatten(*arrays: NDArray[Any]) -> tuple[_Tests, _Reals]: ...
def log_shares(tests: _Tests, parent_states: Sequence[int], by_leaf: _Reals, /) -> _Reals: ...
def shrunk(tests: _Tests, counts: _Reals, strength: float, /) -> _Reals: ...
def factor_graph(
    states: Sequence[int], scopes: Sequence[Sequence[int]], nodes: list[Any], /
) -> FactorGraph: ...
