"""A dynamic network laid over rows of evidence, and what inference finds there.

A cell is one variable in one row, and is numbered by row and then by variable. Each cell has a
factor, its distribution given its parents, unless it was set from outside.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pgmkit.base.sharing import cached_property
from pgmkit.data.sequences import Sequences
from pgmkit.data.table import Reals
from pgmkit.data.time_grid import Mask, Whole
from pgmkit.inference.dynamic.template import Stage, Template


class Factors(NamedTuple):
    """Those of one stage."""

    stage: Stage
    cells: Whole  # factors by members of the family
    unknown: Mask  # of the same shape


@dataclass(frozen=True, eq=False)
class Unrolled:
    template: Template
    values: Reals  # rows by variables; NaN where unobserved
    is_set: Mask  # of the same shape
    positions: Whole
    previous: Whole  # the row that is a step before each

    @classmethod
    def of(cls, template: Template, values: Reals, is_set: Mask, positions: Whole) -> "Unrolled":
        return cls(
            template, values, is_set & ~np.isnan(values), positions, np.arange(len(values)) - 1
        )

    @classmethod
    def over(cls, template: Template, sequences: Sequences) -> "Unrolled":
        values = template.values(sequences.data, sequences.steps)
        is_set = np.zeros(values.shape, np.bool_)
        for name, mask in sequences.data.interventions.items():
            is_set[:, template.index[name]] = mask
        return cls.of(template, values, is_set, sequences.positions)

    def with_predictions(self) -> "Unrolled":
        """Before each row, an unobserved copy of it on which no later row depends."""
        template = self.template
        values, is_set = self.values.repeat(2, axis=0), self.is_set.repeat(2, axis=0)
        is_kept = np.array(
            [n in template.static or n not in template.usual for n in template.names]
        )
        values[::2][~(self.is_set | is_kept)] = np.nan
        is_set[::2] = ~np.isnan(values[::2])
        previous = (2 * self.previous + 1).repeat(2)
        return Unrolled(template, values, is_set, self.positions.repeat(2), previous)

    def without_barren(self, wanted: Mask) -> "Unrolled":
        """With no factor for an unobserved cell that is not wanted, and that no other one needs."""
        values = self.values
        is_idle, is_barren = (np.isnan(values) & ~wanted).ravel(), np.zeros(values.size, np.bool_)
        children = np.zeros(values.size, np.int32)
        for own in self.factors:
            np.add.at(children, own.cells[:, :-1], 1)
        for own in sorted(self.factors, key=lambda own: -own.stage.variable):
            last = own.cells[:, -1]
            dropped = own.cells[is_idle[last] & (children[last] == 0)]
            is_barren[dropped[:, -1]] = True
            np.subtract.at(children, dropped[:, :-1], 1)
        return replace(self, is_set=self.is_set | is_barren.reshape(values.shape))

    def cells(self, stage: Stage) -> Whole:
        """The family of each of the stage's factors."""
        applies = (self.positions >= stage.first) & (self.positions < stage.end)
        rows = [np.flatnonzero(applies & ~self.is_set[:, stage.variable])]
        while len(rows) <= stage.first:
            rows.append(self.previous[rows[-1]])
        width = self.values.shape[1]
        return np.stack([rows[lag] * width + variable for variable, lag in stage.family], axis=1)

    @cached_property
    def _split(self) -> tuple[list[Factors], list[tuple[Stage, Whole]]]:
        template, is_unknown = self.template, np.isnan(self.values)
        flat, incomplete, complete = is_unknown.ravel(), [], []
        absent = [name for name in template.static if is_unknown[:, template.index[name]].any()]
        copies = [template.copying(name) for name in absent]
        for stage in (*template.stages, *copies):
            cells = self.cells(stage)
            unknown = flat[cells]
            is_open = unknown @ np.ones(unknown.shape[1], np.bool_)  # quicker than any(axis=1)
            if len(cells) and is_open.all():
                incomplete.append(Factors(stage, cells, unknown))
                continue
            if is_open.any():
                incomplete.append(Factors(stage, cells[is_open], unknown[is_open]))
            if len(cells) and stage not in copies:
                complete.append((stage, cells[~is_open]))
        return incomplete, complete

    @property
    def factors(self) -> list[Factors]:
        """Those with an unobserved cell."""
        return self._split[0]

    def complete_logs(self) -> Reals:
        """The sum in each row of the other factors' logarithms."""
        logs, flat = np.zeros(len(self.values)), self.values.ravel()
        for stage, cells in self._split[1]:
            logs[cells[:, -1] // self.values.shape[1]] += stage.log_probabilities(flat[cells.T])
        return logs


def in_turn(factors: list[Factors]) -> Whole:
    """A row for each factor, by rising child: its group, its place in that, and its child."""
    counts = [len(group.cells) for group in factors]
    children = np.concatenate([np.empty(0, np.int64), *(group.cells[:, -1] for group in factors)])
    order = children.argsort(kind="stable")
    groups = np.arange(len(factors)).repeat(counts)[order]
    return np.stack([groups, order - np.cumsum([0, *counts])[groups], children[order]], axis=1)


@dataclass
class Marginals:
    """The distributions of the cells. An engine fills in the unobserved ones."""

    logs: Reals  # by row: the log-probability of its incomplete factors, given the earlier rows
    means: Reals  # rows by variables
    sds: Reals
    probabilities: Reals  # rows by the states of one variable after another
    method: str = "exact"
    exact: bool = True
    effective_samples: float = np.inf  # the fewest at any step
    quantiles: dict[int, Reals] = field(default_factory=dict)  # by cell, at even levels

    @classmethod
    def empty(cls, unrolled: Unrolled) -> "Marginals":
        values = unrolled.values
        states = np.zeros((len(values), unrolled.template.offsets[-1]))
        return cls(np.zeros(len(values)), values.copy(), np.zeros(values.shape), states)

    def of(self, unrolled: Unrolled, name: str, rows: Whole) -> Reals:
        """With a last axis for the variable's states, or for its mean and sd."""
        template = unrolled.template
        variable = template.index[name]
        if not (size := template.sizes[variable]):
            return np.stack([self.means[rows, variable], self.sds[rows, variable]], axis=-1)
        first = template.offsets[variable]
        is_observed = unrolled.values[rows, variable][..., None] == np.arange(size)
        found: Reals = self.probabilities[rows, first : first + size] + is_observed
        return found

    def quantiles_of(self, cells: Whole) -> Reals:
        """With a last axis for the levels."""
        levels = np.ones(len(next(iter(self.quantiles.values()))))
        own = [
            self.quantiles.get(cell, self.means.flat[cell]) * levels
            for cell in cells.ravel().tolist()
        ]
        return np.reshape(own, (*cells.shape, -1))
