from collections.abc import Sequence

_Pairs = Sequence[tuple[int, int]]
_Parents = Sequence[Sequence[int]]

def compelled(
    nodes: int,
    arcs: _Pairs,
    edges: _Pairs,
    ambiguous: set[tuple[int, int, int]],
    avoids_cycles: bool,
    /,
) -> list[tuple[int, int]]: ...
def decided_parents(dag: _Parents, pinned: _Parents, /) -> list[list[int]]: ...
def extension(
    nodes: int, arcs: _Pairs, edges: _Pairs, forces: bool, /
) -> tuple[list[list[int]], list[int]]: ...
