"""Reading an array whose axes carry labels, as those of pandas and xarray do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import listing
from pgmkit.data.matching import StateIndex
from pgmkit.data.values import State

Axis = tuple[str, Sequence[State]]  # its name, and its labels in order


def by_label(what: str, values: Any, axes: Sequence[Axis]) -> Any:
    """The values in the order of `axes`, if they are labelled; otherwise as they are.

    The levels of the index, and then of the columns, are the axes. One that is named as an axis is
    that axis, and the others are the rest in order.
    """
    if hasattr(values, "dims") and hasattr(values, "to_series"):
        values = values.to_series()
    if not hasattr(values, "iloc"):
        if hasattr(values, "columns"):
            raise OptionError(f"{what} has labels only for its columns. Pass an array, or pandas")
        return values
    sides = values.axes
    levels = [
        (at, side.get_level_values(n)) for at, side in enumerate(sides) for n in range(side.nlevels)
    ]
    if len(sides[0]) == 1 and len(levels) == len(axes) + 1:  # a frame of one row
        levels = levels[1:]
    names = [name for name, _ in axes]
    if len(levels) != len(axes):
        raise OptionError(
            f"{what} needs a level of labels for each of {listing(names, show=str)}, but has "
            f"{len(levels)}. Add them, or pass an array"
        )
    named = {level.name: (side, level) for side, level in levels if names.count(level.name) == 1}
    others = (pair for pair in levels if named.get(pair[1].name, (0, None))[1] is not pair[1])
    shape = [len(labels) for _, labels in axes]
    cells = np.zeros(values.shape, np.intp)
    for name, labels in axes:
        side, level = named.get(name) or next(others)
        places = _places(f"{what}, along {name},", level, labels)
        cells = cells * len(labels) + (places[:, None] if side < len(sides) - 1 else places)
    if cells.size != np.prod(shape) or len(np.unique(cells)) < cells.size:
        raise OptionError(
            f"{what} needs one cell for each combination of the labels of "
            f"{listing(names, show=str)}, {np.prod(shape):,} in all; it has "
            f"{len(np.unique(cells)):,} different ones among {cells.size:,}"
        )
    return values.to_numpy().ravel()[cells.ravel().argsort()].reshape(shape)


def _places(what: str, level: Any, labels: Sequence[State]) -> Any:
    index, given = StateIndex(labels), level.tolist()
    places = [index.find(label) for label in given]
    if None not in places:
        return np.array(places)
    if type(level).__name__ == "RangeIndex" and given == list(range(len(labels))):
        return np.array(given)  # pandas numbered them, as it was given no labels
    stranger = given[places.index(None)]
    raise OptionError(
        f"{what} has the label {stranger!r:.60}, which is not one of {listing(labels)}"
    )
