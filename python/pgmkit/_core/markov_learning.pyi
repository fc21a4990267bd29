from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

_Reals: TypeAlias = NDArray[np.float64]
_Nodes: TypeAlias = NDArray[np.uint32]
_Literals: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]

def pseudo_log_likelihoods(
    codes: Sequence[NDArray[Any]],
    sizes: Sequence[int],
    features: _Literals,
    weights: _Reals,
    kernels: str,
    context: Context,
    /,
) -> _Reals: ...

class ProjectedLbfgs:
    def __init__(self, l1: list[float], tolerance: float, /) -> None: ...
    def restart_at(
        self,
        point: list[float],
        value: float,
        gradient: list[float],
        hessian_diagonal: list[float],
        /,
    ) -> None: ...
    def update(self, value: float, gradient: list[float], /) -> None: ...
    def is_done(self) -> bool: ...
    def best(self) -> _Reals: ...
    def trial(self) -> _Reals: ...

class Sample:
    def __init__(
        self,
        codes: Sequence[NDArray[Any]],
        sizes: Sequence[int],
        weights: _Reals,
        kernels: str,
        context: Context,
        /,
    ) -> None: ...
    def counts(self) -> _Reals: ...
    def probability_count(self) -> int: ...
    def fit(
        self,
        features: _Literals,
        targets: _Nodes,
        l1: _Reals,
        l2: _Reals,
        tolerance: float,
        max_passes: int,
        weights: _Reals,
        probabilities: NDArray[np.float32],
        context: Context,
        /,
    ) -> tuple[float, _Reals, _Reals]: ...
    def rank(
        self,
        given: _Literals,
        max_per_parent: int | None,
        model: _Literals,
        targets: _Nodes,
        probabilities: NDArray[np.float32],
        joinable: NDArray[np.bool_],
        l1: Sequence[float],
        l2: Sequence[float],
        min_gain: float,
        most: int,
        context: Context,
        /,
    ) -> tuple[_Literals, _Nodes]: ...
    def tree_features(
        self,
        codes: Sequence[NDArray[Any]],
        sizes: Sequence[int],
        weights: _Reals,
        joinable: NDArray[np.bool_],
        split_penalty: float,
        max_conditions: int,
        context: Context,
        /,
    ) -> _Literals: ...
