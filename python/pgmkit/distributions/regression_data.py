"""What fits and scores of regressions share: their columns for the core, and their failures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import regression as core
from pgmkit.base.errors import DataError, OptionError, TooLarge
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.wording import listing
from pgmkit.data import Dataset

_LINKS = {
    "continuous": core.Link.identity,
    "categorical": core.Link.logit,
    "ordinal": core.Link.logit,
    "count": core.Link.log,
}


def regression_data(
    dataset: Dataset, names: Sequence[str], *, random_intercept: bool
) -> core.RegressionData:
    if len(dataset) == 0:
        raise DataError("The data has no rows.")
    if random_intercept and dataset.groups is None:
        raise OptionError("Random intercepts need groups: pass Dataset(..., groups=) as the data.")
    groups = dataset.groups if random_intercept else None
    return core.RegressionData(
        described_columns(dataset, names),
        len(dataset),
        dataset.weights,
        groups,
        0 if groups is None else len(dataset.group_labels),
        chosen_kernels(),
    )


def described_columns(
    dataset: Dataset, names: Sequence[str]
) -> list[tuple[core.Link, NDArray[Any], int, NDArray[np.bool_] | None]]:
    """Each column's link, values, number of states, and the rows where it was set."""
    states = dataset.states
    return [
        (
            _LINKS[dataset.types[name]],
            dataset.codes(name) if name in states else dataset.values(name),
            len(states.get(name, ())),
            dataset.interventions.get(name),
        )
        for name in names
    ]


def fitted_weight(dataset: Dataset, child: str) -> float:
    """The weight of the rows where the child was not set."""
    was_set, weights = dataset.interventions.get(child), dataset.weights
    if weights is None:
        return float(len(dataset) - (0 if was_set is None else was_set.sum()))
    return float((weights if was_set is None else weights[~was_set]).sum())


def term_count(dataset: Dataset, name: str) -> int:
    """A column's terms as a parent, which is also its equations as a child."""
    return len(dataset.states[name]) - 1 if name in dataset.states else 1


def coefficient_count(dataset: Dataset, child: str, parents: Sequence[str]) -> int:
    return term_count(dataset, child) * (1 + sum(term_count(dataset, name) for name in parents))


def too_large(dataset: Dataset, child: str, parents: Sequence[str]) -> TooLarge:
    widest = max([child, *parents], key=lambda name: term_count(dataset, name))
    advice = "Give it fewer parents"
    if term_count(dataset, widest) > 1:
        advice += f", or merge some of the {len(dataset.states[widest]):,} states of {widest!r}"
    return TooLarge(
        f"{_regression(child, parents)} has {coefficient_count(dataset, child, parents):,} "
        f"coefficients; the most is {core.MAX_COEFFICIENTS}. {advice}."
    )


def not_converged(child: str, parents: Sequence[str]) -> DataError:
    return DataError(
        f"{_regression(child, parents)} did not converge. Look for extreme values or weights, "
        "and for parents that nearly repeat each other."
    )


def _regression(child: str, parents: Sequence[str]) -> str:
    return f"The regression of {child!r} on {listing(parents) or 'no parents'}"


def design_rows(
    data: Dataset, names: Sequence[str], rows: slice | NDArray[np.intp] = slice(None)
) -> NDArray[np.float64]:
    """A row for each number, and for each state but the first."""
    columns = [
        data.codes(name)[rows] == np.arange(1, len(data.states[name]))[:, None]
        if name in data.states
        else data.values(name)[rows]
        for name in names
    ]
    return np.vstack(columns, dtype=np.float64)


def too_large_to_square(names: Sequence[str]) -> DataError:
    return DataError(
        f"The numbers in {listing(names)} are too large to square. Change their units."
    )
