from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

def count_tables(
    codes: Sequence[NDArray[Any]],
    states: Sequence[int],
    rows: int,
    weights: NDArray[np.float64] | None,
    families: Sequence[Sequence[int]],
    context: Context,
    /,
) -> list[NDArray[np.float64]]: ...
def hierarchical_pseudo_counts(
    tables: Sequence[NDArray[np.float64]], context: Context, /
) -> list[NDArray[np.float64]]: ...

class Conditional:
    def cdf(
        self,
        family: Sequence[NDArray[Any]],
        states: Sequence[int],
        groups: NDArray[np.uint32] | None,
        rows: int,
        /,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
    def quantile(
        self,
        parents_and_levels: Sequence[NDArray[Any]],
        states: Sequence[int],
        groups: NDArray[np.uint32] | None,
        rows: int,
        /,
    ) -> NDArray[np.float64]: ...

class TableNode(Conditional):
    def __init__(self, probabilities: NDArray[np.float64], /) -> None: ...

class NoisyMaxNode(Conditional):
    def __init__(
        self, order: Sequence[int], leak: Sequence[float], links: Sequence[Sequence[float]], /
    ) -> None: ...
    def table(self) -> NDArray[np.float64]: ...

class Predictor:
    def __init__(
        self,
        parent_states: Sequence[int],
        coefficients: Sequence[float],
        split: bool,
        group_sd: float,
        group_offsets: Sequence[float],
        /,
    ) -> None: ...

class NormalNode(Conditional):
    def __init__(self, predictor: Predictor, sds: Sequence[float], /) -> None: ...

class SoftmaxNode(Conditional):
    def __init__(self, predictor: Predictor, kernels: str, /) -> None: ...

class PoissonNode(Conditional):
    def __init__(self, predictor: Predictor, /) -> None: ...

class Network:
    def add(self, distribution: Conditional, parents: Sequence[int], /) -> None: ...
    def sample(
        self,
        states: Sequence[int],
        groups: NDArray[np.uint32] | None,
        rows: int,
        seed: int,
        context: Context,
        /,
    ) -> list[NDArray[Any]]: ...
    def redraw_missing(
        self,
        columns: Sequence[NDArray[Any]],
        states: Sequence[int],
        groups: NDArray[np.uint32] | None,
        rows: int,
        missing: Sequence[NDArray[np.bool_] | None],
        set_rows: Sequence[NDArray[np.bool_] | None],
        spreads: Sequence[float],
        sweeps: int,
        seed: int,
        context: Context,
        /,
    ) -> None: ...
    def log_likelihood(
        self,
        columns: Sequence[NDArray[Any]],
        states: Sequence[int],
        groups: NDArray[np.uint32] | None,
        rows: int,
        context: Context,
        /,
    ) -> NDArray[np.float64]: ...

class Blanket:
    def __init__(self, network: Network, states: Sequence[int], target: int, /) -> None: ...
    def weigh(
        self,
        columns: Sequence[NDArray[Any] | None],
        states: Sequence[int],
        groups: NDArray[np.uint32] | None,
        rows: int,
        as_logs: bool,
        context: Context,
        /,
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]: ...
