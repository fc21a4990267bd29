from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

_Reals = NDArray[np.float64]

class _Expectation:
    def __init__(
        self,
        columns: Sequence[NDArray[Any]],
        states: Sequence[int],
        scopes: Sequence[Sequence[int]],
        weights: _Reals | None,
        was_set: Sequence[NDArray[np.bool_] | None],
        context: Context,
        /,
    ) -> None: ...
    def observed(self) -> _Reals: ...

class TableExpectation(_Expectation):
    def is_exact(self) -> bool: ...
    def run(self, logs: _Reals, draws: bool, seed: int, context: Context, /) -> _Reals: ...

class GaussianExpectation(_Expectation):
    def run(self, residuals: _Reals, context: Context, /) -> _Reals: ...
