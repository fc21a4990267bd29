"""Cutting continuous and count columns into bins."""

import dataclasses
from collections.abc import Mapping, Sequence

from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.options import thread_count, whole_number
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing, suggestion
from pgmkit.data.bins import Distribution, bin_labels
from pgmkit.data.dataset import Dataset, as_dataset
from pgmkit.data.hartemink import merge_bins
from pgmkit.data.rows import cut
from pgmkit.data.sources import Source
from pgmkit.data.table import MAX_STATES, require_columns

METHODS = ("quantile", "uniform", "hartemink")


def discretise(
    data: Source,
    method: str = "quantile",
    *,
    bins: int | Mapping[str, int] = 3,
    initial_bins: int | None = None,
    threads: int | None = None,
    memory_limit: float | None = None,
) -> Dataset:
    """Make numeric columns categorical. A network fitted to the result cuts new rows alike.

    Missing values stay missing.

    Args:
        method: "quantile" gives bins equal weights and "uniform" equal widths. "hartemink" merges
            many quantile bins so as to keep the most mutual information between the columns.
        bins: How many for every continuous and count column, or a dict for only some of them.
        initial_bins: How many "hartemink" starts from: by default 20, or thrice `bins` if more.

    >>> discretise({"dose": [0.5, 1.5, 2.5, 3.5]}, bins=2).states["dose"]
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
    dataset = as_dataset(data, allow_missing=True)
    wanted = _wanted_bins(bins, dataset)
    points = {}
    for name, count in wanted.items():
        if method == "hartemink":
            first = min(max(20, 3 * count), MAX_STATES) if initial_bins is None else initial_bins
            count = whole_number("initial_bins", first, least=count, most=MAX_STATES)
        column = Distribution(dataset.values(name), dataset.weights)
        if not len(column.values):
            raise DataError(
                f"Column {name!r} has only missing values, so it has no bins. Leave it out."
            )
        points[name] = (column.uniform_points if method == "uniform" else column.quantile_points)(
            count
        )
    if method == "hartemink" and wanted:
        fine = _with_bins(dataset, points, method)
        points = merge_bins(fine, wanted, threads=threads, memory_limit=memory_limit)
    if short := [name for name, count in wanted.items() if len(points[name]) + 1 < count]:
        warn([f"These have too few distinct values for the bins asked for: {listing(short)}."])
    return _with_bins(dataset, points, method) if wanted else dataset


def _wanted_bins(bins: object, dataset: Dataset) -> dict[str, int]:
    def checked(count: object) -> int:
        return whole_number("bins", count, least=2, most=MAX_STATES)

    if not isinstance(bins, Mapping):
        numeric = (name for name in dataset.names if name not in dataset.states)
        return dict.fromkeys(numeric, checked(bins))
    wanted = {str(name): checked(count) for name, count in bins.items()}
    require_columns(wanted, dataset.types, "bins=")
    if categorical := [name for name in wanted if name in dataset.states]:
        raise OptionError(
            f"Cannot cut {listing(categorical)} into bins, as it has states. "
            "If it holds numbers, declare it continuous in types=."
        )
    return wanted


def _with_bins(dataset: Dataset, points: Mapping[str, Sequence[float]], method: str) -> Dataset:
    parts = dataset._parts
    types = parts.types | dict.fromkeys(points, "categorical")
    states = parts.states | {name: bin_labels(cuts) for name, cuts in points.items()}
    return Dataset._from_parts(
        dataclasses.replace(
            parts,
            types=types,
            states={name: states[name] for name in types if name in states},
            codes=parts.codes | {name: cut(parts.values[name], points[name]) for name in points},
            values={name: values for name, values in parts.values.items() if name not in points},
            cut_points=parts.cut_points | {name: tuple(cuts) for name, cuts in points.items()},
            notes=(*parts.notes, f"Cut into bins by the {method} method: {listing(points)}."),
        )
    )
