"""Answering rows in which some nodes were set from outside, a set of such nodes at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.warn import collected, warn_of_some
from pgmkit.inference.engine import Batch, Impossible

Model = TypeVar("Model")
Answers = Sequence[NDArray[Any]]
"""Arrays whose first axis is the row."""


class Regime(NamedTuple):
    set_variables: list[int]
    rows: NDArray[np.intp]


def regimes_of(masks: Mapping[int, NDArray[np.bool_]]) -> list[Regime]:
    variables, table = list(masks), np.column_stack(list(masks.values()))
    packed = np.packbits(table, axis=1)
    _, number = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
    return [
        Regime([variables[column] for column in np.flatnonzero(table[rows[0]])], rows)
        for rows in np.split(number.argsort(kind="stable"), np.bincount(number).cumsum()[:-1])
    ]


def answer_each(
    regimes: Sequence[Regime],
    models: Iterable[Model],
    batch: Batch,
    answer: Callable[[Model, Batch], Answers],
) -> Answers:
    """Ask each regime's model about its rows, and put the answers back in the rows' order."""
    whole: Answers = []
    impossible: list[int] = []
    with collected() as cautions:
        for (_, rows), model in zip(regimes, models, strict=True):
            columns = [None if column is None else column[rows] for column in batch.columns]
            groups = None if batch.groups is None else batch.groups[rows]
            try:
                parts = answer(model, Batch(len(rows), columns, groups))
            except Impossible as error:
                if not len(error.rows):
                    raise
                impossible += rows[list(error.rows)].tolist()
                continue
            whole = whole or [np.empty((batch.count, *p.shape[1:]), p.dtype) for p in parts]
            for array, part in zip(whole, parts, strict=True):
                array[rows] = part
    if impossible:
        raise Impossible(sorted(impossible))
    warn_of_some(cautions)
    return whole
