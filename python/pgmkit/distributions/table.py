"""The conditional distribution that lists a probability for every state of its family."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pgmkit import _core
from pgmkit.base.errors import TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.data.table import Reals
from pgmkit.distributions.conditional import Conditional
from pgmkit.options.local_models import Kind
from pgmkit.options.prior_network import Family
from pgmkit.plot import checked_title
from pgmkit.priors import Prior

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

BYTES_PER_CELL = 32  # a count and a probability, then a running sum and a logarithm once in use
_MAX_CELLS = 2**32 - 1  # native code numbers cells with 32 bits
MAX_PARENTS = 31  # an array has at most 32 axes in NumPy 1


@dataclass(frozen=True, eq=False, repr=False)
class Table(Conditional):
    """A conditional probability table. Its arrays' axes are the parents, then the node."""

    probabilities: Reals
    counts: Reals | None = None  # the weight of the rows in each cell; None unless fitted
    prior: Prior | None = None  # None with counts means maximum likelihood

    @property
    def kind(self) -> Kind:
        return "table"

    @property
    def parameter_count(self) -> int:
        return self.probabilities.size // len(self.states) * (len(self.states) - 1)

    @property
    def is_fitted(self) -> bool:
        return self.counts is not None

    @property
    def family(self) -> Family:
        return dict(
            zip((*self.parents, self.name), (*self.parent_states, self.states), strict=True)
        )

    @property
    def pseudo_counts(self) -> Reals:
        """The prior's pseudo-counts in each cell."""
        if self.prior is None:
            return np.zeros(self.probabilities.shape)
        return self.prior._pseudo_counts(self.family)

    def _compile(self) -> _core.models.Conditional:
        return _core.models.TableNode(self.probabilities)

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.tables import table_scene

        title = checked_title(title, f"P({self._heading()})")
        return table_scene(list(self.family.items()), self.probabilities, title)

    def describe(self, max_rows: int | None = None) -> str:
        """The table as text, with a line for each configuration of the parents."""
        rows = self.probabilities.reshape(-1, len(self.states))
        shown = zip(itertools.product(*self.parent_states), rows[:max_rows], strict=False)
        grid = [[*self.parents, *map(str, self.states)]]
        grid += [[*map(str, labels), *(f"{p:.4g}" for p in row)] for labels, row in shown]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = [f"P({self._heading()})"]
        for cells in grid:
            padded = list(map(str.ljust, cells, widths))
            if self.parents:
                padded.insert(len(self.parents), "|")
            lines.append("  " + "  ".join(padded).rstrip())
        if hidden := len(rows) - (len(grid) - 1):
            lines.append(f"  and {hidden:,} more")
        return "\n".join(lines)


def require_room(shapes: Mapping[str, Sequence[int]], memory_limit: float | None) -> None:
    """Raise `TooLarge`, naming a node, unless tables of these shapes can all be held."""
    cells = {name: math.prod(shape) for name, shape in shapes.items()}
    if not cells:
        return
    largest = max(sorted(cells), key=cells.__getitem__)
    advice = "Give that node fewer parents (max_parents limits them in a search)"
    require_memory(
        sum(cells.values()) * BYTES_PER_CELL,
        memory_limit,
        job=f"a network with a table for {largest!r} given {len(shapes[largest]) - 1} parents",
        advice=advice,
    )
    for name, shape in shapes.items():
        if cells[name] > _MAX_CELLS or len(shape) - 1 > MAX_PARENTS:
            raise TooLarge(
                f"the table of {name!r} given {len(shape) - 1} parents passes the limit of "
                f"{MAX_PARENTS} parents and {_MAX_CELLS:,} cells. {advice}."
            )
