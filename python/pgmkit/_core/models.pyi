from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def count_tables(
    codes: Sequence[NDArray[Any]],
    states: Sequence[int],
    rows: int,
    weights: NDArray[np.float64] | None,
    families: Sequence[Sequence[int]],
    threads: int,
    /,
) -> list[NDArray[np.float64]]: ...

class Conditional: ...

class Table(Conditional):
    def __init__(self, probabilities: NDArray[np.float64], /) -> None: ...

class Network:
    def add(self, distribution: Conditional, parents: Sequence[int], /) -> None: ...
    def sample(
        self, states: Sequence[int], rows: int, seed: int, threads: int, /
    ) -> list[NDArray[Any]]: ...
    def log_likelihood(
        self, codes: Sequence[NDArray[Any]], states: Sequence[int], rows: int, threads: int, /
    ) -> NDArray[np.float64]: ...
