from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

from .score import ScorerSource

class WishartPrior:
    def __init__(self, mean_weight: float, precision_weight: float, /) -> None: ...

class Collinearity:
    def take(self) -> tuple[list[tuple[int, list[int]]], bool]: ...

class GaussianSource(ScorerSource):
    def __init__(
        self,
        columns: Sequence[tuple[NDArray[Any], int | None]],
        rows: int,
        weights: NDArray[np.float64] | None,
        subsamples: Sequence[tuple[NDArray[np.bool_] | None, float]],
        subsample_of: Sequence[int],
        may_be_parent: list[bool],
        bge: WishartPrior | None,
        is_conditional: bool,
        kernels: str,
        collinearity: Collinearity,
        warn: Callable[[], None],
        /,
    ) -> None: ...

class CollinearitySource(ScorerSource):
    def __init__(
        self,
        source: ScorerSource,
        gaussians: GaussianSource,
        continuous: Sequence[int],
        examines_searches: bool,
        /,
    ) -> None: ...

def is_jointly_normal(
    columns: Sequence[NDArray[np.float64]],
    rows: int,
    weights: NDArray[np.float64] | None,
    chosen: NDArray[np.intp],
    shares: NDArray[np.float64],
    max_paired_columns: int,
    kernels: str,
    context: Context,
    /,
) -> bool: ...
