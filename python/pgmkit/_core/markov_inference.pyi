from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

from .approximate import Model

_Reals: TypeAlias = NDArray[np.float64]
_Columns: TypeAlias = Sequence[NDArray[Any] | None]

class Likelihood:
    def evaluate(self, weights: _Reals, context: Context, /) -> tuple[float, _Reals]: ...
    def counts(self) -> _Reals: ...

class MarkovNetwork:
    def __init__(
        self,
        sizes: Sequence[int],
        starts: NDArray[np.int64],
        variables: NDArray[np.int32],
        states: NDArray[np.int32],
        weights: _Reals,
        kernels: str,
        /,
    ) -> None: ...
    def weigh_rows(
        self, columns: _Columns, rows: int, target: int | None, context: Context, /
    ) -> _Reals: ...
    def model(
        self,
        max_listed: float,
        max_eliminated: float,
        max_bytes: float,
        samples: int,
        work: float,
        /,
    ) -> Model: ...
    def tables(
        self, max_cells: float, max_listed: float, context: Context, /
    ) -> tuple[list[int], list[list[int]], list[_Reals], float] | None: ...
    def log_tables(
        self, max_bytes: float, context: Context, /
    ) -> list[tuple[list[int], _Reals]]: ...
    def likelihood(
        self,
        columns: _Columns,
        row_weights: _Reals,
        max_terms: float,
        max_bytes: float,
        context: Context,
        /,
    ) -> Likelihood: ...
