"""What the writers of other tools' formats share."""

import math
from collections.abc import Iterable, Iterator, Sequence

from pgmkit.base.errors import FormatError
from pgmkit.base.spelling import require_spellable
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional, Table
from pgmkit.distributions.table import as_tables
from pgmkit.formats.contents import Contents

_CELLS_AT_ONCE = 1 << 16
_MAX_CELLS = 1 << 24  # of trees that are written out, which makes some hundreds of megabytes


def only_tables(contents: Contents, format_name: str) -> list[Table]:
    for node in contents.nodes:
        if not node._is_discrete:
            raise FormatError(
                f"{format_name} holds only tables, but {node.name!r} is a {node.kind} node. "
                "Save the network as .json, or learn it from discretised data"
            )
    return as_tables(contents.nodes, format_name, "Save it as .json", max_cells=_MAX_CELLS)


def spellable_tables(
    contents: Contents, format_name: str, *, names: str, states: str
) -> list[Table]:
    """The tables, if their names and states match these patterns."""
    tables = only_tables(contents, format_name)
    require_spellable_nodes(tables, format_name, names=names, states=states)
    return tables


def require_spellable_nodes(
    nodes: Iterable[Conditional], format_name: str, *, names: str, states: str
) -> None:
    for node in nodes:
        require_spellable(node.name, names, format_name)
        for state in node.states:
            require_spellable(str(state), states, format_name, node.name)


def nested(entries: Iterable[str], shape: Sequence[int], separator: str = "") -> Iterator[str]:
    """A line for each entry, with a pair of brackets round each run of a parent's states."""
    runs = [math.prod(shape[axis:]) for axis in range(len(shape))]
    opened = len(runs)
    for count, entry in enumerate(entries, 1):
        closed = sum(count % run == 0 for run in runs)
        before = separator if count > 1 else ""
        yield f"{before}\n    {'(' * opened:>{len(runs)}}{entry}{')' * closed}"
        opened = closed


def row_texts(cells: Reals, separator: str = " ") -> Iterator[str]:
    """Each run along the last axis, with the digits that read back as the same bits."""
    rows = cells.reshape(-1, cells.shape[-1] if cells.ndim else 1)
    step = max(1, _CELLS_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), step):
        for row in rows[start : start + step].tolist():
            yield separator.join(map(repr, row))
