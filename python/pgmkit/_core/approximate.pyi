from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .exact import FactorGraph
from .model import Network

_Reals = NDArray[np.float64]

class Model:
    def estimate(
        self,
        request: object,
        joints: Sequence[Sequence[int]],
        levels: Sequence[float],
        keeps_distributions: bool,
        /,
    ) -> tuple[_Reals, list[_Reals], list[_Reals], list[_Reals]]: ...
    def fill(self, request: object, copies: int | None, /) -> tuple[_Reals, list[NDArray[Any]]]: ...

def table_model(graph: FactorGraph, method: int, max_bytes: float, /) -> Model: ...
def network_model(
    network: Network,
    states: Sequence[int],
    has_zeros: Sequence[bool],
    always_moves: bool,
    may_be_exact: bool,
    /,
) -> Model: ...
def gaussian_model(
    nodes: Sequence[tuple[Sequence[int], Sequence[float], float, float, Sequence[float]]], /
) -> Model: ...
def mixture_quantiles(terms: _Reals, levels: Sequence[float], /) -> list[float]: ...
def mixture_probability(terms: _Reals, low: float, high: float, /) -> float: ...
