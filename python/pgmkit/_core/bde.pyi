from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core.exact import FactorGraph
from pgmkit._core.score import ScorerSource

class BdeSource(ScorerSource):
    def __init__(
        self,
        codes: Sequence[NDArray[Any]],
        states: Sequence[int],
        rows: int,
        weights: NDArray[np.float64] | None,
        graph: FactorGraph,
        variables: Sequence[int],
        equivalent_sample_size: float,
        constants: Sequence[float],
        max_bytes: float,
        kernels: str,
        /,
    ) -> None: ...
