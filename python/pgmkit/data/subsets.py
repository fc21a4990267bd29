"""Parts of a dataset: the incomplete rows, or any rows or columns that are chosen."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.dataset import Dataset
from pgmkit.data.design import Groups
from pgmkit.data.matching import describe_mask
from pgmkit.data.table import Reals, missing_mask


class MissingMasks(Mapping[str, NDArray[np.bool_]]):
    """Each is made when it is asked for, since together they are as large as the table."""

    def __init__(self, columns: dict[str, NDArray[Any]], rows: int) -> None:
        self._columns, self._rows = columns, rows

    def __getitem__(self, name: str) -> NDArray[np.bool_]:
        column = self._columns[name]
        is_real = column.dtype.kind == "f"
        return np.asarray(np.isnan(column) if is_real else column == np.iinfo(column.dtype).max)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def in_any(self, names: Iterable[str]) -> NDArray[np.bool_]:
        """The rows with a missing value in any of these columns."""
        rows = np.zeros(self._rows, np.bool_)
        for name in filter(self.__contains__, names):
            rows |= self[name]
        return rows

    def cells_in(self, names: Iterable[str]) -> int:
        return sum(int(np.count_nonzero(self[name])) for name in names if name in self)


def missing_masks(dataset: Dataset, names: Iterable[str]) -> MissingMasks:
    """For those of these columns that have missing values, the rows where they are."""
    parts = dataset._parts
    columns: dict[str, NDArray[Any]] = {**parts.codes, **parts.values}
    marked = (name for name in names if name in parts.missing)
    return MissingMasks(
        {n: columns[n] for n in marked if missing_mask(columns[n]) is not None}, len(dataset)
    )


def take_columns(dataset: Dataset, names: set[str]) -> Dataset:
    parts = dataset._parts
    fields = ("types", "states", "codes", "values", "interventions", "missing")
    kept: dict[str, Any] = {
        field: {name: item for name, item in getattr(parts, field).items() if name in names}
        for field in fields
    }
    return Dataset._from_parts(replace(parts, **kept))


def take_rows(
    dataset: Dataset, rows: NDArray[np.int64], weights: Reals | None, groups: Groups | None
) -> Dataset:
    """These rows, missing values and interventions included, with the same types and states."""

    def taken(columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return {name: column.take(rows) for name, column in columns.items()}

    parts = dataset._parts
    codes, values = taken(parts.codes), taken(parts.values)
    masks = {
        name: missing_mask(codes[name] if name in codes else values[name]) for name in parts.missing
    }
    return Dataset._from_parts(
        replace(
            parts,
            codes=codes,
            values=values,
            interventions=taken(parts.interventions),
            weights=weights,
            groups=groups,
            missing={name: describe_mask(mask) for name, mask in masks.items() if mask is not None},
        )
    )


def some_rows(dataset: Dataset, rows: NDArray[np.intp]) -> Dataset:
    """These rows, with their own weights and groups."""
    weights, groups = None if dataset.weights is None else dataset.weights[rows], dataset._groups
    return take_rows(dataset, rows, weights, groups and groups._replace(codes=groups.codes[rows]))
