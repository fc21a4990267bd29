import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .score import ScorerSource

MAX_COEFFICIENTS: int

class Link(enum.Enum):
    identity = 0
    logit = 1
    log = 2

class Criterion(enum.Enum):
    likelihood = 0
    laplace = 1

class RegressionData:
    def __init__(
        self,
        variables: Sequence[tuple[Link, NDArray[Any], int, NDArray[np.bool_] | None]],
        rows: int,
        weights: NDArray[np.float64] | None,
        groups: NDArray[np.uint32] | None,
        group_count: int,
        kernels: str,
        /,
    ) -> None: ...

class RegressionSource(ScorerSource):
    def __init__(
        self,
        data: RegressionData,
        criterion: Criterion,
        penalty_per_parameter: Sequence[float],
        on_failure: Callable[[int, list[int], bool, bool], None],
        /,
    ) -> None: ...

class Fit:
    integration_error: float
    converged: bool
    is_at_infinity: bool
    point: list[float]
    offsets: list[float]
    centres: list[float]
    scales: list[float]
    kept_terms: list[int]
    covariance: NDArray[np.float64]
    products: NDArray[np.float64]

def fit_last(data: RegressionData, criterion: Criterion, /) -> Fit: ...
