"""Encoding new rows as a model's training rows were encoded."""

import contextlib
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import numeric
from pgmkit.data.advice import advising_dataset
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.dataset import Dataset, open_table
from pgmkit.data.design import side_column
from pgmkit.data.encoding import Encoding
from pgmkit.data.interpret import Spelling, labels
from pgmkit.data.matching import StateIndex, match_states
from pgmkit.data.sources import Source, require_same_index
from pgmkit.data.table import (
    Codes,
    Numbers,
    RawColumn,
    Reals,
    Table,
    Unreadable,
    code_type,
    listed,
    missing_code,
)
from pgmkit.data.values import State

NEW_GROUP = 2**32 - 1


class NewRows:
    """A source that is opened once, and read against what a model knows."""

    def __init__(self, source: Source) -> None:
        self.source = source
        is_file = isinstance(source, str | os.PathLike)
        with advising_dataset() if is_file else contextlib.nullcontext():
            self._table: Table = open_table(source, FileOptions(keeps_empty_rows=True))
        if is_file:
            warn(self._table.warnings)
        self.count, self.names = self._table.rows, self._table.names

    def among(self, nodes: Collection[str]) -> list[str]:
        """The nodes that have a column. The others are missing, unless that seems a mistake."""
        present = set(self.names)
        found = [name for name in nodes if name in present]
        if not found:
            raise DataError(
                f"The data has no column for any of the nodes {listing(nodes)}. "
                f"Its columns are {listing(self.names)}."
            )
        if len(found) < min(len(nodes), len(present)):
            unused = {_outline(name): name for name in self.names if name not in nodes}
            warn(
                f"The data has no column {name!r}, so that node is unobserved. If "
                f"{unused[_outline(name)]!r} is meant, rename it; if not, leave it out."
                for name in nodes
                if name not in present and _outline(name) in unused
            )
        return found

    def _advising(self) -> contextlib.AbstractContextManager[None]:
        """Whoever made a Table, as the command does, has options of their own."""
        return contextlib.nullcontext() if isinstance(self.source, Table) else advising_dataset()

    def columns(
        self,
        types: Mapping[str, str],
        states: Mapping[str, Sequence[State]],
        encoding: Encoding,
        *,
        skips_unseen: bool | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Codes or floats for each column in `types`, in the order of the rows, missing or not.

        `skips_unseen` is None for a call that has no such option.
        """
        self._table.require(list(types))
        result: dict[str, NDArray[Any]] = {}
        borrowed = {}
        remedy = "" if skips_unseen is None else "take it for missing with unseen='missing'"
        ready = self.source if isinstance(self.source, Dataset) else None
        for name in types:
            if ready is not None and _are_same(ready.states.get(name), states.get(name)):
                result[name] = ready.codes(name)
                continue
            try:
                spelling = encoding.spelling(name)
                column = numeric.as_spelt(self._table.column(name), spelling)
                if name not in states or (name in encoding.cut_points and _is_raw(column)):
                    borrowed[name] = numeric.read_numbers(
                        column, spelling, encoding.times.get(name)
                    )
                else:
                    index = encoding.state_index(name, states[name])
                    result[name] = match_states(
                        listed(column),
                        index,
                        spelling,
                        skips_unseen=bool(skips_unseen),
                        remedy=remedy,
                    )
            except Unreadable as problem:
                with self._advising():
                    raise problem.about(name) from None
        with self._advising():
            gathered = numeric.gather(borrowed, types)
        for name, numbers in gathered.values.items():
            result[name] = cut(numbers, encoding.cut_points[name]) if name in states else numbers
        return {name: result[name] for name in types}

    def groups(self, given: Any, encoding: Encoding) -> NDArray[np.uint32] | None:
        """Each row's index among the known groups, or NEW_GROUP. None if no group is told."""
        if given is None and isinstance(self.source, Dataset) and self.source.groups is not None:
            column = RawColumn(self.source.groups, list(self.source.group_labels))
            return _match_groups(column, encoding.group_labels)
        if given is None and encoding.group_column in self._table.names:
            given = encoding.group_column
        if given is None:
            return None
        require_same_index([self.source, given], "The rows and groups")
        with side_column("groups", given, self._table) as found:
            return _match_groups(listed(found), encoding.group_labels)


def encode_rows(source: Source, states: Mapping[str, Sequence[State]]) -> dict[str, Codes]:
    """Encode the columns named in `states` against those states, keeping the order of the rows."""
    return NewRows(source).columns(dict.fromkeys(states, "categorical"), states, Encoding())


def cut(values: Reals, points: Sequence[float]) -> Codes:
    """Each value's bin. A value on a cut point is in the lower one."""
    codes: Codes = np.searchsorted(points, values).astype(code_type(len(points) + 1))
    codes[np.isnan(values)] = missing_code(len(points) + 1)
    return codes


def _outline(name: str) -> str:
    """What is left of a name when another program changes its case or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _are_same(first: Sequence[State] | None, second: Sequence[State] | None) -> bool:
    """Unlike ==, this tells True from 1."""
    return bool(first and second and first == second and type(first[0]) is type(second[0]))


def _is_raw(column: RawColumn | Numbers) -> bool:
    """Whether a column that the model knows in bins has yet to be cut."""
    return isinstance(column, Numbers) or not any(
        isinstance(value, str) and value.startswith("(") for value in column.values
    )


def _match_groups(column: RawColumn, known: Sequence[State]) -> NDArray[np.uint32]:
    index = StateIndex(known)
    told = labels(column, column.values, Spelling())
    found = [index.find(label) for label in told]
    pairs = zip(told, found, strict=True)
    if new := [label for label, code in pairs if code is None and label is not None]:
        warn([f"The model has no offsets for these groups, so they count as new: {listing(new)}."])
    table = [NEW_GROUP if code is None else code for code in found]
    return np.array(table, dtype=np.uint32)[column.codes]
