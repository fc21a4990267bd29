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
        most_listed: float,
        most_eliminated: float,
        most_bytes: float,
        samples: int,
        work: float,
        /,
    ) -> Model: ...
    def tables(
        self, most_cells: float, most_listed: float, context: Context, /
    ) -> tuple[list[int], list[list[int]], list[_Reals], float] | None: ...
    def log_tables(
        self, most_bytes: float, context: Context, /
    ) -> list[tuple[list[int], _Reals]]: ...
    def likelihood(
        self,
        columns: _Columns,
        row_weights: _Reals,
        most_terms: float,
        most_bytes: float,
        context: Context,
        /,
    ) -> Likelihood: ...
