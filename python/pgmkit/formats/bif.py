"""The meaning of a BIF file: from its blocks to checked tables."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from pgmkit.data import State
from pgmkit.data.declarations import checked_states
from pgmkit.data.table import Reals
from pgmkit.errors import FormatError, OptionError
from pgmkit.formats.bif_syntax import Distribution, Entry, Parser, Variable
from pgmkit.formats.contents import Contents
from pgmkit.graph.names import distinct_names, known_names
from pgmkit.parameters import Table
from pgmkit.parameters.given import BadRow, describe_row, given_table, shape_of
from pgmkit.parameters.table import require_room
from pgmkit.wording import counted, listing

States = Mapping[str, tuple[State, ...]]


def read_bif(text: str, memory_limit: float | None) -> Contents:
    parser = Parser(text)
    variables: dict[str, Variable] = {}
    distributions: dict[str, Distribution] = {}
    for block in parser.blocks():
        if isinstance(block, Variable):
            if variables.setdefault(block.name, block) is not block:
                raise parser.error(block.position, f"{block.name!r} is declared twice")
        elif not block.family:
            raise parser.error(block.position, "this probability block names no variable")
        elif distributions.setdefault(block.family[0], block) is not block:
            raise parser.error(block.position, f"{block.family[0]!r} has two probability blocks")
    if not variables:
        raise FormatError("line 1: this is not a BIF file: it declares no variables")

    states = {}
    try:
        for name, block in variables.items():
            states[name] = checked_states(name, block.states)
        for name, block in distributions.items():
            known_names(distinct_names(f"the family of {name!r}", block.family), states)
    except OptionError as error:
        raise parser.error(block.position, str(error)) from None
    for name, variable in variables.items():
        if name not in distributions:
            raise parser.error(variable.position, f"{name!r} has no probability block")

    shapes = {name: shape_of(name, distributions[name].family[1:], states) for name in states}
    require_room(shapes, memory_limit)  # one default entry can fill a table of any size
    tables = [_Filling(parser, distributions[name], states).table() for name in states]
    return Contents(tables, undecided=None)


class _Filling:
    """One table, as its block's entries fill its rows."""

    def __init__(self, parser: Parser, block: Distribution, states: States) -> None:
        self._parser, self._block, self._states = parser, block, states
        self._name, *self._parents = block.family
        self._shape = shape_of(self._name, self._parents, states)
        self._rows = np.empty((math.prod(self._shape[:-1]), self._shape[-1]))
        self._origins = np.zeros(len(self._rows), np.int64)  # each row's place in the text, or 0

    def table(self) -> Table:
        entries = self._block.entries
        wholesale = [entry for entry in entries if entry.keyword]
        for entry in wholesale:
            if len(wholesale) > 1 or (entry.keyword == "table" and len(entries) > 1):
                raise self._parser.error(
                    wholesale[-1].position,
                    f"{self._name!r} may have one table entry, or else rows and one default entry",
                )
            self._fill_all(entry)
        if labelled := [entry for entry in entries if not entry.keyword]:
            self._fill_labelled(labelled)
        if not self._origins.all():
            row = self._describe(int(self._origins.argmin()))
            raise self._parser.error(self._block.position, f"there are no probabilities for {row}")
        try:
            return given_table(
                self._name, self._parents, self._states, self._rows.reshape(self._shape)
            )
        except BadRow as error:
            raise self._parser.error(self._origins[error.row], str(error)) from None

    def _fill_all(self, entry: Entry) -> None:
        if entry.keyword == "default":
            self._rows[:] = self._numbers([entry], self._shape[-1])
        else:
            # In a table entry the variable's own state changes slowest.
            self._rows.T[:] = self._numbers([entry], self._rows.size).reshape(self._shape[-1], -1)
        self._origins[:] = entry.position

    def _fill_labelled(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if len(entry.labels) != len(self._parents):
                raise self._parser.error(
                    entry.position,
                    f"this row names {counted(len(entry.labels), 'state')}, but {self._name!r} "
                    f"has {counted(len(self._parents), 'parent')}",
                )
        indices = np.zeros(len(entries), dtype=np.int64)
        for axis, parent in enumerate(self._parents):
            codes = {state: code for code, state in enumerate(self._states[parent])}
            column = [codes.get(entry.labels[axis], -1) for entry in entries]
            if -1 in column:
                entry = entries[column.index(-1)]
                raise self._parser.error(
                    entry.position,
                    f"{entry.labels[axis]!r:.60} is not a state of {parent!r}: {listing(codes)}",
                )
            indices = indices * len(codes) + column
        positions = np.array([entry.position for entry in entries])
        self._origins[indices] = positions
        # Of two entries for one row, only one can have left its position there.
        if (lost := self._origins[indices] != positions).any():
            row = indices[lost.argmax()]
            raise self._parser.error(self._origins[row], f"{self._describe(row)} appears twice")
        self._rows[indices] = self._numbers(entries, self._shape[-1])

    def _numbers(self, entries: Sequence[Entry], each: int) -> Reals:
        """The entries' probabilities, a row for each."""
        for entry in entries:
            if len(entry.numbers) != each:
                raise self._parser.error(
                    entry.position,
                    f"expected {each} probabilities for {self._name!r} but found "
                    f"{len(entry.numbers)}",
                )
        words = itertools.chain.from_iterable(entry.numbers for entry in entries)
        try:
            return np.fromiter(map(float, words), dtype=np.float64).reshape(-1, each)
        except ValueError as error:
            # What is left of the iterator tells which entry it stopped in.
            culprit = entries[-1 - sum(1 for _ in words) // each]
            raise self._parser.error(culprit.position, f"{error!s:.100}") from None

    def _describe(self, row: int) -> str:
        return describe_row(self._name, self._parents, self._states, row)
