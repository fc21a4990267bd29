"""Sequences in long format, put in order of time with a row for every step."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import counted, listing
from pgmkit.data.advice import advising_dataset
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.dataset import Dataset, open_table
from pgmkit.data.design import Groups, read_groups
from pgmkit.data.interpret import Spelling
from pgmkit.data.lags import lagged, require_free_names
from pgmkit.data.sources import Source
from pgmkit.data.subsets import take_columns
from pgmkit.data.table import Reals, Table, missing_mask, require_columns
from pgmkit.data.time_grid import Mask, TimeGrid, Whole
from pgmkit.data.times import Time
from pgmkit.data.values import State

# More steps than both of these, most of them skipped, come from a mistyped time.
_MAX_STEPS_PER_ROW, _MAX_STEPS_REGARDLESS = 100, 100_000
_DATE_DIGITS = re.compile(r"[12][0-9]{3}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])?")
_MIN_JUMP_OF_DIGITS = 70  # from the 31st to the 1st
_MIN_SEQUENCES = 10  # in which a column must repeat its value to pass for static; a rule of thumb
_TAKEN_AS_STATIC = (
    "Taken as static, as they never change within a sequence: {}. To confirm that, list them in "
    "static=."
)


@dataclass(frozen=True, eq=False)
class Sequences:
    """One after another. A skipped step is a row of missing values."""

    data: Dataset
    positions: Whole  # of each row in its sequence, from zero
    steps: Whole  # on the grid that all sequences share
    rows: Whole  # where each row of the source went
    labels: tuple[State, ...] = ()  # of the sequences, if they have any

    @property
    def starts(self) -> Whole:
        return np.flatnonzero(self.positions == 0)

    @property
    def numbers(self) -> Whole:
        """Each row's sequence."""
        return np.cumsum(self.positions == 0, dtype=np.int64) - 1

    def window(self, members: Iterable[tuple[str, int]], rows: Whole) -> Dataset:
        """A column for each series and lag, in these rows. Before a sequence starts, it is missing.

        A node's own column keeps its interventions.
        """
        data, positions = self.data, self.positions[rows]
        types, states, columns = {}, {}, {}
        known_types, known_states = data.types, data.states
        earliest = positions.min(initial=2**62)
        for name, lag in members:
            own = lagged(name, lag)
            types[own], columns[own] = (
                known_types[name],
                data._column(name).take(rows - lag, mode="clip"),
            )
            if lag > earliest:
                columns[own][positions < lag] = missing_value(columns[own])
            if name in known_states:
                states[own] = known_states[name]
        was_set = {name: mask[rows] for name, mask in data.interventions.items() if name in types}
        return Dataset._of(types, states, columns, interventions=was_set)


def missing_value(column: NDArray[Any]) -> float:
    return np.nan if column.dtype.kind == "f" else np.iinfo(column.dtype).max


def arranged(
    data: Dataset,
    static: Sequence[str],
    groups: Groups | None,
    times: Reals | None,
    grid: TimeGrid | tuple[str, Time | None] | None,
) -> tuple[Sequences, TimeGrid | None]:
    """`grid` is that of the `times`, or the name and kind of their column if it is to be found."""
    count = len(data)
    owners = np.zeros(count, np.uint32) if groups is None else groups.codes
    order = np.lexsort((owners,) if times is None else (times, owners))
    owners = owners[order]
    follows = np.r_[False, owners[1:] == owners[:-1]]
    numbers, firsts = (~follows).cumsum() - 1, np.flatnonzero(~follows)
    labels = () if groups is None else tuple(groups.labels[code] for code in owners[firsts])
    if times is None or grid is None:
        steps, found = np.arange(count) - firsts[numbers], None
    else:
        _require_times(grid.column if isinstance(grid, TimeGrid) else grid[0], times)
        times = times[order]
        found = grid if isinstance(grid, TimeGrid) else TimeGrid.of(*grid, times, follows)
        _require_distinct(found, times, follows, numbers, labels)
        steps = found.steps(times, follows)
        _require_no_digits(found, times, np.diff(steps) * follows[1:])
        _require_few_skipped(found, times, np.diff(steps) * follows[1:])

    lengths = np.maximum.reduceat(steps, firsts) - steps[firsts] + 1
    starts = lengths.cumsum() - lengths
    positions = np.arange(lengths.sum()) - starts.repeat(lengths)
    rows = np.empty(count, np.int64)
    rows[order] = (starts - steps[firsts])[numbers] + steps
    if static or len(positions) > count or (rows[1:] < rows[:-1]).any():
        data = _spread(data, rows, starts, lengths, static, labels)
    return Sequences(
        data, positions, positions + steps[firsts].repeat(lengths), rows, labels
    ), found


def _spread(
    data: Dataset,
    rows: Whole,
    starts: Whole,
    lengths: Whole,
    static: Sequence[str],
    labels: Sequence[State],
) -> Dataset:
    def spread(column: NDArray[Any], filler: float) -> NDArray[Any]:
        wide = np.full(lengths.sum(), filler, column.dtype)
        wide[rows] = column
        return wide

    given = {name: data._column(name) for name in data.names}
    columns = {name: spread(column, missing_value(column)) for name, column in given.items()}
    for name in static:
        # A missing code is the greatest, and fmin passes over NaN.
        filled = np.fmin.reduceat(columns[name], starts).repeat(lengths)
        differs, missing = filled != columns[name], missing_mask(columns[name])
        if (differs := differs if missing is None else differs & ~missing).any():
            number = np.searchsorted(starts, differs.argmax(), "right") - 1
            where = f"the sequence {labels[number]!r}" if labels else "the one sequence"
            raise DataError(f"{name!r} is static, but it changes within {where}.")
        columns[name] = filled
    was_set: Mapping[str, Mask] = data.interventions
    return Dataset._of(
        data.types,
        data.states,
        columns,
        interventions={name: spread(mask, False) for name, mask in was_set.items()},
    )._with(**data._reading)


def _require_times(column: str, times: Reals) -> None:
    if (missing := missing_mask(times)) is not None:
        rows = listing((np.flatnonzero(missing) + 1).tolist())
        raise DataError(f"Every row needs a time, but {column!r} is missing in these rows: {rows}.")


def _require_distinct(
    grid: TimeGrid, times: Reals, follows: Mask, numbers: Whole, labels: Sequence[State]
) -> None:
    if len(repeats := np.flatnonzero(follows[1:] & (times[1:] == times[:-1]))):
        places = dict.fromkeys(
            grid.show(times[row]) + (f" in the sequence {labels[numbers[row]]!r}" if labels else "")
            for row in repeats[:1000].tolist()
        )
        advice = "" if labels else ", or name the column that tells sequences apart in sequence="
        raise DataError(
            f"These times in {grid.column!r} are repeated: {listing(places, show=str, most=4)}. "
            f"Keep one row for each{advice}."
        )


def _require_no_digits(grid: TimeGrid, times: Reals, advances: Whole) -> None:
    """As numbers, 202012 and 202101 are 89 steps apart."""
    if grid.time is not None or advances.max(initial=0) < _MIN_JUMP_OF_DIGITS / grid.spacing:
        return
    if grid.spacing < _MIN_JUMP_OF_DIGITS and all(
        _DATE_DIGITS.fullmatch(grid.show(time)) for time in np.unique(times)
    ):
        raise DataError(
            f"{grid.column!r} seems to hold dates as digits, such as {grid.show(times[0])}, so "
            "that steps would be skipped between months or years. Convert it to dates."
        )


def _require_few_skipped(grid: TimeGrid, times: Reals, advances: Whole) -> None:
    if advances.sum(dtype=float) > max(_MAX_STEPS_PER_ROW * len(times), _MAX_STEPS_REGARDLESS):
        row = int(advances.argmax())
        raise DataError(
            f"With {grid}, {grid.column!r} skips {counted(int(advances[row]) - 1, 'step')} from "
            f"{grid.show(times[row])} to {grid.show(times[row + 1])}, and nearly all its steps "
            "have no row. Correct the time, or start a new sequence there."
        )


def with_index(source: Any, *columns: str | None) -> Any:
    """With those levels of a pandas index as columns that are named, and are not columns yet."""
    levels = getattr(getattr(source, "index", None), "names", ())
    wanted = [name for name in columns if name and name in levels and name not in source.columns]
    return source.reset_index(wanted) if wanted else source


def require_ordered_index(source: Any, sequences: Sequences) -> None:
    """For rows that were taken in the order given, although a pandas index has their times."""
    index = getattr(source, "index", None)
    if (times := getattr(index, "asi8", None)) is not None:
        order = sequences.rows.argsort()
        if ((np.diff(times[order]) < 0) & (sequences.positions[1:] > 0)).any():
            raise DataError(
                "The index holds times, but the rows are not in their order. Sort the rows, or "
                "give the index a name and pass that in time=."
            )


def read_times(table: Table, column: str) -> tuple[Reals, Time | None]:
    table.require([column], "time=")
    try:
        with collected():  # such as that 999 may be a code for a missing value
            read = Dataset(table, columns=[column], types={column: "continuous"})  # type: ignore[arg-type]
    except DataError as error:
        raise DataError(f"time= needs a column of numbers, dates or times. {error}") from None
    return read.values(column), read._parts.times.get(column)


def read_owners(source: Source, table: Table, column: str | None) -> Groups | None:
    """Each row's sequence: by a column, or else by a Dataset's groups."""
    groups = source._groups if isinstance(source, Dataset) else None
    if column is None or (groups is not None and groups.column == column):
        return groups
    table.require([column], "sequence=")
    return read_groups(column, table, Spelling())


def checked_column(option: str, name: object) -> str | None:
    if name is not None and not isinstance(name, str):
        raise OptionError(f"{option} must be a column's name; got {name!r:.60}")
    return name


def read_sequences(
    source: Source,
    time: str | None,
    sequence: str | None,
    static: Sequence[str],
    memory_limit: float | None,
) -> tuple[Sequences, TimeGrid | None, tuple[str, ...]]:
    """For learning, with the static columns. All but the time and the sequence are variables."""
    roles = [name for name in (time, sequence, *static) if name is not None]
    if len(set(roles)) < len(roles):
        raise OptionError("time, sequence and static must name different columns")
    source = with_index(source, time, sequence)
    with advising_dataset():
        table = open_table(source, FileOptions(memory_limit=memory_limit))
        table.require(static, "static=")
        owners = read_owners(source, table, sequence)
        times, kind = (None, None) if time is None else read_times(table, time)
        sequence = owners and owners.column
        names = [name for name in table.names if name not in (time, sequence)]
        if isinstance(source, Dataset):
            data = take_columns(source, set(names))._with(groups=None)
        else:
            table.require(names)
            places = [
                place for place, name in enumerate(table.names) if name not in (time, sequence)
            ]
            data = Dataset(replace(table, names=names, reader=lambda n: table.reader(places[n])))  # type: ignore[arg-type]
    require_columns(static, data.names, "static=")
    require_free_names(data.names)
    if set(data.names) <= set(static):
        raise DataError("The data has no column that changes over time.")
    if data.weights is not None:
        raise DataError("The steps of a sequence cannot have weights.")
    dated = [name for name, own in data._parts.times.items() if own.is_dated and name not in static]
    if time is None and dated and dated[0] in data.names:
        raise DataError(f"{dated[0]!r} holds dates. Pass time={dated[0]!r}, or leave it out.")
    constant = _constant_within(data, owners, static) if owners else []
    if constant and len(constant) + len(static) < len(data.names):
        warn([_TAKEN_AS_STATIC.format(listing(constant))])
        static = [*static, *constant]
    found, grid = arranged(data, static, owners, times, None if time is None else (time, kind))
    if time is None:
        require_ordered_index(source, found)
    return found, grid, tuple(static)


def _constant_within(data: Dataset, owners: Groups, static: Sequence[str]) -> list[str]:
    """The other columns that differ between sequences, and never change within one."""
    order = owners.codes.argsort(kind="stable")

    def is_constant(name: str) -> bool:
        column, missing = data._column(name), missing_mask(data._column(name))
        rows = order if missing is None else order[~missing[order]]
        follows, changes = np.diff(owners.codes[rows]) == 0, np.diff(column[rows]) != 0
        is_shown = len(np.unique(owners.codes[rows[1:][follows]])) >= _MIN_SEQUENCES
        return bool(is_shown and changes.any() and not changes[follows].any())

    return [n for n in data.names if n not in (*static, *data.interventions) and is_constant(n)]
