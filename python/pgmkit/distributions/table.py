"""The conditional distribution that lists a probability for every state of its family."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pgmkit import _core
from pgmkit.base.errors import TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.base.wording import aligned
from pgmkit.data.table import Reals
from pgmkit.distributions.conditional import MAX_PARENTS, Conditional
from pgmkit.distributions.multinomial import Multinomial
from pgmkit.options.prior_network import Family, PriorNetwork
from pgmkit.plot import checked_title
from pgmkit.priors import BDe, Prior

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

BYTES_PER_CELL = 32  # a count and a probability, then a running sum and a logarithm once in use
_MAX_CELLS = 2**32 - 1  # native code numbers cells with 32 bits
_MAX_WRITTEN_OUT = 2**28  # cells, which take some seconds to fill


@dataclass(frozen=True, eq=False, repr=False)
class Table(Multinomial):
    """A conditional probability table. Its arrays' axes are the parents, then the node."""

    probabilities: Reals
    counts: Reals | None = None  # the weight of the rows in each cell; None unless fitted
    prior: Prior | None = None  # None with counts means maximum likelihood
    _concentrations: Reals | None = None  # each row's pseudo-counts, if the prior was estimated

    @property
    def kind(self) -> str:
        return "table"

    @property
    def family(self) -> Family:
        return self._family

    @property
    def pseudo_counts(self) -> Reals:
        """The prior's pseudo-counts in each cell."""
        if self.prior is None:
            return np.zeros(self.probabilities.shape)
        if self._concentrations is None:
            return self.prior._pseudo_counts(self.family)
        return self._implied_pseudo_counts().clip(0)

    def _implied_pseudo_counts(self) -> Reals:
        assert self.counts is not None
        assert self._concentrations is not None
        totals = self.counts.sum(axis=-1, keepdims=True) + self._concentrations
        implied: Reals = self.probabilities * totals - self.counts
        return implied

    @property
    def _form(self) -> str:
        return ""

    @property
    def _prior_network(self) -> PriorNetwork | None:
        network = self.prior.network if isinstance(self.prior, BDe) else None
        return None if network is None else network._as_prior()

    @property
    def _cells_as_table(self) -> float:
        return 0

    def _cpt(self) -> Reals:
        return self.probabilities

    def _summary(self) -> tuple[str, Any]:
        return "tables", self.probabilities.tolist()

    def _log_prior(self) -> float:
        if self.prior is None or self.prior._is_estimated:  # which would differ at every refit
            return 0.0
        return float((self.pseudo_counts * np.log(self.probabilities.clip(1e-300))).sum())

    def _table_for_posterior(self) -> "Table":
        return self

    def _fields(self, networks: Sequence[PriorNetwork]) -> dict[str, object]:
        fields = super()._fields(networks)
        if self._concentrations is not None:
            fields["concentrations"] = self._concentrations.ravel().tolist()
        return fields

    def _compile(self) -> _core.model.Conditional:
        return _core.model.TableNode(self.probabilities)

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.tables import table_scene

        title = checked_title(title, f"P({self._heading()})")
        return table_scene(list(self.family.items()), self.probabilities, title)

    def describe(self, max_rows: int | None = None) -> str:
        """The table as text, with a line for each configuration of the parents."""
        return f"P({self._heading()})\n{grid_text(self, max_rows)}"


def grid_text(table: Table, max_rows: int | None) -> str:
    rows = table.probabilities.reshape(-1, len(table.states))
    shown = zip(itertools.product(*table.parent_states), rows[:max_rows], strict=False)
    bar = ["|"] if table.parents else []
    grid = [[*table.parents, *bar, *map(str, table.states)]]
    grid += [[*map(str, labels), *bar, *(f"{p:.4g}" for p in row)] for labels, row in shown]
    lines = aligned(grid)
    if hidden := len(rows) - (len(grid) - 1):
        lines.append(f"  and {hidden:,} more")
    return "\n".join(lines)


def as_tables(
    nodes: Sequence[Conditional], purpose: str, advice: str, *, max_cells: int = _MAX_WRITTEN_OUT
) -> list[Table]:
    """Discrete nodes, each written out as a table, or `TooLarge` before any is."""
    if cells := sum(node._cells_as_table for node in nodes):
        widest = max(nodes, key=lambda node: node._cells_as_table)
        job = (
            f"{purpose}, with the {widest._form} of {widest.name!r} over "
            f"{len(widest.parents):,} parents,"
        )
        if cells > max_cells:
            raise TooLarge(
                f"{job} passes the limit of {max_cells:,} cells in all and {MAX_PARENTS} parents "
                f"for nodes that are written out as tables. {advice}."
            )
        require_memory(int(cells) * BYTES_PER_CELL, None, job=job, advice=advice)
    return [
        node
        if isinstance(node, Table)
        else Table(node.name, node.states, node.parents, node.parent_states, node._cpt())
        for node in nodes
    ]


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
