from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context

from .basis import Column
from .regression import Link

_Flags: TypeAlias = NDArray[np.bool_]
_Nodes: TypeAlias = NDArray[np.uint32]
_Reals: TypeAlias = NDArray[np.float64]
_Graph: TypeAlias = tuple[_Flags, _Flags | None, _Reals, _Nodes]

class TableStatistic:
    g2: ClassVar[TableStatistic]
    g2_adjusted: ClassVar[TableStatistic]
    g2_calibrated: ClassVar[TableStatistic]
    chi2: ClassVar[TableStatistic]
    chi2_adjusted: ClassVar[TableStatistic]

class Tester:
    questions: int
    has_met_untestable: bool
    skips_power_rule: bool
    @overload
    def __init__(self, log_p: Callable[[int, int, list[int]], float], nodes: int, /) -> None: ...
    @overload
    def __init__(
        self,
        *,
        columns: Sequence[tuple[Link, NDArray[Any], int, _Flags | None]],
        rows: int,
        weights: _Reals | None,
        for_tables: TableStatistic,
        has_fisher_z: bool,
        expanded: Sequence[Column] | None,
        groups: _Nodes | None,
        shares_work: bool,
        kernels: str,
        context: Context,
    ) -> None: ...
    def correct_for(
        self,
        causes: Sequence[Sequence[int]],
        distortions: Sequence[float],
        correct: Callable[[int, int, list[int], float], tuple[float, float, float, float] | None],
        /,
    ) -> None: ...
    def ask(
        self, x: int, y: int, given: Sequence[int], context: Context, /
    ) -> tuple[float, float, float, bool]: ...
    def test_pairs(self, alpha: float, context: Context, /) -> _Reals: ...
    def separate(
        self, graph: _Graph, pairs: _Nodes, order: int, alpha: float, context: Context, /
    ) -> tuple[_Reals, _Nodes, _Flags]: ...
    def find_substitutes(
        self, graph: _Graph, pairs: _Nodes, order: int, ranks: _Nodes, context: Context, /
    ) -> tuple[_Nodes, _Flags]: ...
    def find_distant_sets(
        self, graph: _Graph, pairs: _Nodes, max_order: int, alpha: float, context: Context, /
    ) -> list[list[int] | None]: ...
    def vote(
        self,
        graph: _Graph,
        triples: _Nodes,
        max_orders: _Nodes,
        max_sets: int,
        known_sets: _Nodes,
        alpha: float,
        context: Context,
        /,
    ) -> _Reals: ...
    def neighbourhoods(
        self, targets: Sequence[int], max_order: int | None, alpha: float, context: Context, /
    ) -> list[list[int]]: ...
