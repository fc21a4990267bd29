from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

from .model import Conditional

_Reals = NDArray[np.float64]
_Column = tuple[_Reals, int, bool]

def fit(
    samples: Sequence[tuple[_Column, Sequence[_Column], _Column | None, _Reals]],
    with_trees: bool,
    kernels: str,
    context: Context,
    /,
) -> list[tuple[dict[str, Any], float, float, list[bool]]]: ...
def compile(
    parameters: Mapping[str, Any], states: int, parent_states: Sequence[int], kernels: str, /
) -> Conditional: ...
def log_probabilities(
    node: Conditional,
    columns: Sequence[NDArray[Any]],
    states: Sequence[int],
    groups: NDArray[np.uint32] | None,
    count: int,
    /,
) -> _Reals: ...
