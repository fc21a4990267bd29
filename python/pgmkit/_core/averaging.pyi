from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

from .enumeration import Rules
from .score import ScorerSource

_Draws = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint32]]
_MaskedSets = Sequence[tuple[NDArray[Any], NDArray[Any]]]

class ChainOptions:
    def __init__(
        self,
        is_collective: bool,
        warm_up_sweeps: int,
        sweeps: int,
        max_draws: int,
        seed: int,
        kernels: str,
        max_independence_sampler_work: float,
        /,
    ) -> None: ...

def sum_graphs(
    source: ScorerSource,
    rules: Rules,
    order_modular: bool,
    max_work: float,
    context: Context,
    /,
) -> tuple[float, NDArray[np.float64], _MaskedSets] | None: ...
def draw_graphs(
    likely: _MaskedSets, order_modular: bool, count: int, seed: int, context: Context, /
) -> _Draws: ...
def sample_graphs(
    source: ScorerSource,
    rules: Rules,
    numbered_starts: Sequence[tuple[int, Sequence[Sequence[int]]]],
    options: ChainOptions,
    cache_bytes: int,
    context: Context,
    /,
) -> tuple[list[_Draws], str]: ...
