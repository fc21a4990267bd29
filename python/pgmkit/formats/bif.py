"""BIF files: from their blocks to tables, and back."""

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from pgmkit.base.wording import counted, listing
from pgmkit.data.table import Reals
from pgmkit.distributions.given import describe_row, shape_of
from pgmkit.formats.bif_syntax import WORD, Distribution, Entry, Parser
from pgmkit.formats.contents import Contents
from pgmkit.formats.declared import Family, Fault, Rows, States, Variable, assemble
from pgmkit.formats.writing import row_texts, spellable_tables

_BARE = re.compile(WORD)


def write_bif(contents: Contents) -> Iterator[str]:
    tables = spellable_tables(contents, "BIF", names='[^"]+', states='[^"]+')
    yield "network unknown {\n}\n"
    for node in tables:
        yield (
            f"variable {_spell(node.name)} {{\n  type discrete [ {len(node.states)} ] "
            f"{{ {', '.join(map(_spell, node.states))} }};\n}}\n"
        )
    for node in tables:
        given = f" | {', '.join(map(_spell, node.parents))}" if node.parents else ""
        yield f"probability ( {_spell(node.name)}{given} ) {{\n"
        labels = itertools.product(*(map(_spell, states) for states in node.parent_states))
        for row, numbers in zip(labels, row_texts(node.probabilities, ", "), strict=True):
            yield f"  ({', '.join(row)}) {numbers};\n" if row else f"  table {numbers};\n"
        yield "}\n"


def _spell(label: object) -> str:
    """Quotes only where they are needed, as not every reader takes them."""
    return str(label) if _BARE.fullmatch(str(label)) else f'"{label}"'


def read_bif(text: str, memory_limit: float | None) -> Contents:
    parser = Parser(text)

    def fill(block: Distribution, states: States) -> Rows:
        def carefully() -> Rows:
            return Filling(
                parser.error, block.position, block.family, parser.entries(block), states
            ).rows()

        cells = _regular_rows(text[block.body], block.family, states)
        return carefully() if cells is None else Rows(cells, lambda row: carefully().locate(row))

    variables, families = [], []
    for block in parser.blocks():
        if isinstance(block, Variable):
            variables.append(block)
        else:
            families.append(Family(block.position, block.family, functools.partial(fill, block)))
    return assemble(variables, families, parser.error, "probability block", memory_limit)


def _regular_rows(body: str, family: Sequence[str], states: States) -> Reals | None:
    """The table, if its block is just one labelled row for each configuration of the parents.

    Nearly every block is, and can then be cut into columns with no work for each row.
    """
    *sizes, own = shape_of(family[0], family[1:], states)
    if '"' in body or "//" in body or "/*" in body:
        return None
    words = (
        body.replace("(", "( ").replace(")", " ) ").replace(";", " ; ").replace(",", " ").split()
    )
    count, width = math.prod(sizes), len(sizes) + own + 3
    marks = {0: "(", len(sizes) + 1: ")", width - 1: ";"}
    if len(words) != count * width or any(
        words[column::width].count(mark) < count for column, mark in marks.items()
    ):
        return None
    indices, cells = np.zeros(count, np.int64), np.empty((count, own))
    try:
        for column, parent in enumerate(family[1:], 1):
            codes = {state: code for code, state in enumerate(states[parent])}
            indices *= len(codes)
            indices += np.fromiter(map(codes.__getitem__, words[column::width]), np.int64, count)
        columns = (words[column::width] for column in range(len(sizes) + 2, width - 1))
        numbers = np.fromiter(map(float, itertools.chain(*columns)), np.float64, cells.size)
    except (KeyError, ValueError):
        return None
    cells[indices] = numbers.reshape(own, count).T
    return cells if np.bincount(indices).max() == 1 else None


class Filling:
    """One table, as its block's entries fill its rows."""

    def __init__(
        self,
        fault: Fault,
        position: int,
        family: Sequence[str],
        entries: list[Entry],
        states: States,
    ) -> None:
        self._fault, self._position, self._entries, self._states = fault, position, entries, states
        self._name, *self._parents = family
        self._shape = shape_of(self._name, self._parents, states)
        # A table that is mostly absent is refused unseen, so that a short text takes little memory.
        needed, found = math.prod(self._shape), sum(len(entry.numbers) for entry in self._entries)
        if needed > 16 * found and all(entry.keyword != "default" for entry in self._entries):
            raise fault(
                position,
                f"expected {needed:,} probabilities for {self._name!r} but found {found:,}",
            )
        self._rows = np.empty((math.prod(self._shape[:-1]), self._shape[-1]))
        self._origins = np.zeros(len(self._rows), np.int64)  # each row's place in the text, or 0

    def rows(self) -> Rows:
        entries = self._entries
        wholesale = [entry for entry in entries if entry.keyword]
        for entry in wholesale:
            if len(wholesale) > 1 or (entry.keyword == "table" and len(entries) > 1):
                raise self._fault(
                    wholesale[-1].position,
                    f"{self._name!r} may have one table entry, or else rows and one default entry",
                )
            self._fill_all(entry)
        if labelled := [entry for entry in entries if not entry.keyword]:
            self._fill_labelled(labelled)
        if not self._origins.all():
            row = self._describe(int(self._origins.argmin()))
            raise self._fault(self._position, f"there are no probabilities for {row}")
        return Rows(self._rows, self._origins.item)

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
                raise self._fault(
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
                raise self._fault(
                    entry.position,
                    f"{entry.labels[axis]!r:.60} is not a state of {parent!r}: {listing(codes)}",
                )
            indices = indices * len(codes) + column
        positions = np.array([entry.position for entry in entries])
        self._origins[indices] = positions
        # Of two entries for one row, only one can have left its position there.
        if (lost := self._origins[indices] != positions).any():
            row = indices[lost.argmax()]
            raise self._fault(self._origins[row], f"{self._describe(row)} appears twice")
        self._rows[indices] = self._numbers(entries, self._shape[-1])

    def _numbers(self, entries: Sequence[Entry], each: int) -> Reals:
        """The entries' probabilities, a row for each."""
        for entry in entries:
            if len(entry.numbers) != each:
                raise self._fault(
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
            raise self._fault(culprit.position, f"{error!s:.100}") from None

    def _describe(self, row: int) -> str:
        return describe_row(self._name, self._parents, self._states, row)
