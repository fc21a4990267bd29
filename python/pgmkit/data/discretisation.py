"""Cutting continuous and count columns into bins."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.options import items_of, thread_count, whole_number
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing, suggestion
from pgmkit.data.bins import Distribution, bin_labels
from pgmkit.data.dataset import Dataset, as_dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.hartemink import merge_bins
from pgmkit.data.rows import cut
from pgmkit.data.sources import Source
from pgmkit.data.table import MAX_STATES, Reals, require_columns

METHODS = ("quantile", "uniform", "hartemink")


@documented
def discretise(
    data: Source,
    method: str = "quantile",
    *,
    bins: int | Mapping[str, int] | None = None,
    cut_points: Mapping[str, Iterable[Any]] | None = None,
    initial_bins: int | None = None,
    threads: int | None = None,
    memory_limit: float | None = None,
) -> Dataset:
    """Cut numeric columns into bins, which makes them categorical.

    A network that is fitted to the result applies the same cut points to new rows. Missing values
    stay missing. A column with too few distinct values gets fewer bins, with a warning.

    Args:
        {data}
        method: "quantile" gives bins with equal numbers of rows, and "uniform" gives bins of equal
            width. "hartemink" merges many quantile bins so as to keep the most mutual information
            between the columns.
        bins: The number of bins for every numeric column, or a dict that names the columns to cut.
            The default is 3. If you give `cut_points`, the default is to cut no other column.
        cut_points: Your own cut points, as a dict of increasing lists by column. A value that
            equals a cut point is in the lower bin.
        initial_bins: The number of quantile bins from which "hartemink" starts. The default is 20,
            or three times `bins` if that is more.
        {threads, memory_limit}

    Returns:
        A `Dataset` with those columns cut into bins. Its `cut_points` gives their boundaries.

    Raises:
        {OptionError, DataError, TooLarge}

    Examples:
        >>> import pgmkit as pk
        >>> pk.discretise({"dose": [0.5, 1.5, 2.5, 3.5]}, bins=2).states["dose"]
        ('(-inf, 2]', '(2, inf)')
    """
    if method not in METHODS:
        raise OptionError(
            f"method must be one of {listing(METHODS)}; "
            f"got {method!r:.60}{suggestion(method, METHODS)}"
        )
    if initial_bins is not None and method != "hartemink":
        raise OptionError("initial_bins applies only to the method 'hartemink'")
    threads = thread_count(threads)
    dataset = as_dataset(data, allow_missing=True, memory_limit=memory_limit)
    if cut_points is not None:
        dataset = _with_bins(dataset, _checked_points(cut_points, dataset), "at the given points")
        if (
            both := [name for name in bins if name in cut_points]
            if isinstance(bins, Mapping)
            else []
        ):
            raise OptionError(f"Give either bins or cut_points for {listing(both)}, not both")
    if bins is None:
        bins = 3 if cut_points is None else {}
    wanted, how = _wanted_bins(bins, dataset), f"by the {method} method"
    points = {}
    for name, count in wanted.items():
        if method == "hartemink":
            first = min(max(20, 3 * count), MAX_STATES) if initial_bins is None else initial_bins
            count = whole_number("initial_bins", first, least=count, most=MAX_STATES)
        column = Distribution(_numbers(dataset, name), dataset.weights)
        if not len(column.values):
            raise DataError(
                f"Column {name!r} has only missing values, so it has no bins. Leave it out."
            )
        points[name] = (column.uniform_points if method == "uniform" else column.quantile_points)(
            count
        )
    if method == "hartemink" and wanted:
        fine = _with_bins(dataset, points, how)
        points = merge_bins(fine, wanted, threads=threads, memory_limit=memory_limit)
    if short := [name for name, count in wanted.items() if len(points[name]) + 1 < count]:
        warn([f"These have too few distinct values for the bins asked for: {listing(short)}."])
    return _with_bins(dataset, points, how)


def _wanted_bins(bins: object, dataset: Dataset) -> dict[str, int]:
    def checked(count: object) -> int:
        return whole_number("bins", count, least=2, most=MAX_STATES)

    if not isinstance(bins, Mapping):
        numeric = (name for name in dataset.names if name not in dataset.states)
        return dict.fromkeys(numeric, checked(bins))
    wanted = {str(name): checked(count) for name, count in bins.items()}
    _require_numbers(wanted, dataset, "bins=")
    return wanted


def _checked_points(given: object, dataset: Dataset) -> dict[str, list[float]]:
    if not isinstance(given, Mapping):
        raise OptionError(f"cut_points must be a dict of lists by column name; got {given!r:.60}")
    by_name = {str(name): listed for name, listed in given.items()}
    _require_numbers(by_name, dataset, "cut_points=")
    encoding, checked = Encoding(times=dataset._parts.times), {}
    for name, listed in by_name.items():
        option = f"cut_points[{name!r}]"
        found = [encoding.number(name, point) for point in items_of(option, listed, ordered=True)]
        points = [point for point in found if point is not None]
        if not 0 < len(found) < MAX_STATES or found != sorted(set(points)):
            raise OptionError(
                f"{option} must be finite and rising, without the outer ends; got {listed!r:.60}"
            )
        checked[name] = points
    return checked


def _require_numbers(names: Iterable[str], dataset: Dataset, option: str) -> None:
    require_columns(names, dataset.types, option)
    states = dataset.states
    if labels := [n for n in names if n in states and isinstance(states[n][0], str | bool)]:
        raise OptionError(
            f"Cannot cut the categorical {listing(labels)} into bins. "
            "If it holds numbers, declare it continuous in types=."
        )


def _numbers(dataset: Dataset, name: str) -> Reals:
    if name not in dataset.states:
        return dataset.values(name)
    numbers = np.array([*dataset.states[name], np.nan], dtype=np.float64)
    return numbers.take(dataset.codes(name), mode="clip")


def _with_bins(dataset: Dataset, points: Mapping[str, Sequence[float]], how: str) -> Dataset:
    if not points:
        return dataset
    parts = dataset._parts
    types = parts.types | dict.fromkeys(points, "categorical")
    states = parts.states | {n: bin_labels(cuts, parts.times.get(n)) for n, cuts in points.items()}
    return Dataset._from_parts(
        dataclasses.replace(
            parts,
            types=types,
            states={name: states[name] for name in types if name in states},
            codes=parts.codes | {n: cut(_numbers(dataset, n), cuts) for n, cuts in points.items()},
            values={name: values for name, values in parts.values.items() if name not in points},
            cut_points=parts.cut_points | {name: tuple(cuts) for name, cuts in points.items()},
            notes=(*parts.notes, f"Cut into bins {how}: {listing(points)}."),
        )
    )
