"""Single questions about a table: one independence, or a column's Markov blanket."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, TooLarge, nothing_found_yet
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import counted, listing
from pgmkit.data import Dataset, Source, as_dataset
from pgmkit.data.sample_size import sample_size
from pgmkit.data.subsets import missing_masks, take_rows
from pgmkit.data.table import require_columns
from pgmkit.graph.names import Names, distinct_names, one_or_more
from pgmkit.independence.missingness import causes_of_missingness
from pgmkit.independence.tester import (
    Tester,
    TestOption,
    blanket_level,
    checked_alpha,
    checked_test,
    p_value_of,
)

# Past this, one target's tests cost less than the matrices over all pairs of numeric columns.
_MAX_COLUMNS_TO_PREPARE = 3000

AVAILABLE_ROWS = (
    "each test used the rows that have all its columns, weighted where other columns tell which "
    "those are, and assumes values missing at random"
)


@dataclass(frozen=True, repr=False)
class IndependenceResult:
    """The result of `test_independence`.

    Attributes:
        x: The first column.
        y: The second column.
        given: The conditioning set, sorted by name.
        statistic: The test statistic, or None if the test was your own function.
        df: The degrees of freedom. This is None for Fisher's z, and zero if the test cannot be
            made.
        p_value: The p-value. A small one is evidence that x and y are dependent, given the others.
        rows_with_gaps: The number of rows that were left out because one of these columns is
            missing.
        corrected_for: The columns that predict which rows were left out, if the test was corrected
            for the resulting bias.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> result = pk.test_independence(data, "a", "b", test="g2")
        >>> result.df, result.p_value < 0.001
        (1.0, True)
    """

    x: str
    y: str
    given: tuple[str, ...]
    statistic: float | None
    df: float | None
    p_value: float
    rows_with_gaps: int = 0
    corrected_for: tuple[str, ...] = ()

    def __repr__(self) -> str:
        given = f" given {listing(self.given, show=str)}" if self.given else ""
        figures = {"statistic": self.statistic, "df": self.df, "p-value": self.p_value}
        shown = ", ".join(f"{k} {value:.4g}" for k, value in figures.items() if value is not None)
        if self.rows_with_gaps:
            left_out = counted(self.rows_with_gaps, "row")
            weighted = f" and weighted by {listing(self.corrected_for, show=str)}"
            shown += f"; without {left_out}{weighted * bool(self.corrected_for)}"
            shown += ", which assumes values missing at random"
        return f"<Independence of {self.x} and {self.y}{given}: {shown}>"


@documented
def test_independence(
    data: Source,
    x: str,
    y: str,
    given: Names = (),  # noqa: PT028
    test: TestOption = "auto",  # noqa: PT028
) -> IndependenceResult:
    """Test whether the columns `x` and `y` are independent, given any others.

    Rows with a missing value in one of these columns are left out. If other columns predict which
    rows those are, the test is corrected for the bias that leaving them out can cause.

    Args:
        {data}
        x: A column's name.
        y: Another column's name.
        given: The columns to condition on: one name or several.
        {test}

    Returns:
        An `IndependenceResult`, with the statistic, its degrees of freedom and the p-value.

    Raises:
        {OptionError, DataError}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": list("xy" * 20), "b": list("pq" * 20)}
        >>> pk.test_independence(data, "a", "b", test="chi2")
        <Independence of a and b: statistic 40, df 1, p-value 2.54e-10>
    """
    test = checked_test(test)
    others = one_or_more("given", given)
    names = distinct_names("x, y and given", (x, y, *others))
    dataset, given = (
        _checked_data(as_dataset(data, columns=names, allow_missing=True)),
        tuple(sorted(names[2:])),
    )
    if callable(test):
        return IndependenceResult(x, y, given, None, None, p_value_of(test, x, y, given))
    incomplete = np.logical_or.reduce(list(missing_masks(dataset, names).values()))
    if 0 < (left_out := int(incomplete.sum())) < len(dataset):
        # So that the other rows have no say in the ranks, or in the choice of test.
        rows, weights, groups = np.flatnonzero(~incomplete), dataset.weights, dataset._groups
        dataset = take_rows(
            dataset,
            rows,
            None if weights is None else weights[rows],
            groups and groups._replace(codes=groups.codes[rows]),
        )
    tester = Tester(dataset, (x, y, *given), test, Context(), shares_work=False)
    df: float | None
    statistic, df, log_p, is_z = tester.native.ask(0, 1, range(2, len(names)), tester.context)
    if df == 0:
        rest = f" given {listing(given)}" if given else ""
        warn(
            [
                f"{x!r} and {y!r} cannot be tested{rest}, so the p-value is 1. One of the two is "
                "constant or follows from the given columns, or the rows are too few for the model."
            ]
        )
    df = None if is_z and df else df
    found = IndependenceResult(x, y, given, statistic, df, math.exp(log_p), left_out)
    return _corrected(found, data) if left_out and df != 0 else found


def _corrected(found: IndependenceResult, data: Source) -> IndependenceResult:
    """Any other column may tell which rows were left out, so only now are they all read."""
    names, context = [found.x, found.y, *found.given], Context()
    try:
        with collected():  # they concern columns that were not asked about
            dataset = as_dataset(data, allow_missing=True)
            if unread := [name for name in names if name not in dataset.types]:
                dataset = as_dataset(data, columns=[*dataset.names, *unread], allow_missing=True)
    except DataError as error:
        warn([f"The test could not be corrected for the rows that it left out. {error}"])
        return found
    causes = causes_of_missingness(dataset, names, dataset.names, context)
    if not causes:
        return found
    names += sorted(set().union(*causes.values()).difference(names))
    tester = Tester(dataset, names, "auto", context, shares_work=False)
    statistic, df, log_p, _ = tester.native.ask(0, 1, range(2, 2 + len(found.given)), context)
    if tester.correction is not None and (unseen := sorted(tester.correction.undecidable)):
        raise DataError(
            f"{found.x!r} and {found.y!r} are always missing for some values of {listing(unseen)}, "
            "which could make or hide a dependence, and they are too far from normal to "
            "extrapolate. To test the complete rows as they are, pass only those rows."
        )
    if tester.correction is None or not tester.correction.used:
        return found
    weighted_by = tuple(sorted(tester.correction.used))
    return replace(
        found, statistic=statistic, df=df, p_value=math.exp(log_p), corrected_for=weighted_by
    )


test_independence.__test__ = False  # type: ignore[attr-defined]  # so that pytest leaves it alone


@documented
def markov_blanket(
    data: Source,
    target: str,
    *,
    test: TestOption = "auto",
    alpha: float | None = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> tuple[str, ...]:
    """Find the columns given which `target` is independent of all others, by IAMB.

    Args:
        {data}
        target: A column's name.
        {test, blanket.alpha, threads, strict.time_limit, progress, memory_limit}

    Returns:
        A sorted tuple of names.

    Raises:
        {OptionError, DataError, TooLarge}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.markov_blanket(data, "a")
        ('b',)
    """
    return markov_blankets(
        data,
        [target],
        test=test,
        alpha=alpha,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )[target]


@documented
def markov_blankets(
    data: Source,
    targets: Sequence[str] | None = None,
    *,
    test: TestOption = "auto",
    alpha: float | None = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> dict[str, tuple[str, ...]]:
    """Find the `markov_blanket` of several columns, which is faster than one call for each.

    Args:
        {data}
        targets: The columns' names. By default, all.
        {test, blanket.alpha, threads, strict.time_limit, progress, memory_limit}

    Returns:
        A dict with a sorted tuple of names for each target.

    Raises:
        {OptionError, DataError, TooLarge}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.markov_blankets(data)
        {'a': ('b',), 'b': ('a',), 'c': ()}
    """
    context = Context.checked(
        threads=threads, time_limit=time_limit, progress=progress, memory_limit=memory_limit
    )
    test = checked_test(test)
    with nothing_found_yet(), context:
        dataset = _checked_data(as_dataset(data, allow_missing=True, memory_limit=memory_limit))
        if dataset._incomplete:
            warn([f"The data has missing values: {AVAILABLE_ROWS}."])
        names = sorted(dataset.names)
        index = {name: number for number, name in enumerate(names)}
        targets = dataset.names if targets is None else distinct_names("targets", targets)
        require_columns(targets, dataset.types)
        level = blanket_level(len(names)) if alpha is None else checked_alpha(alpha)
        try:
            tester = Tester(
                dataset,
                names,
                test,
                context,
                shares_work=len(names) <= _MAX_COLUMNS_TO_PREPARE * len(targets),
            )
            numbers = [index[name] for name in targets]
            found = tester.native.neighbourhoods(numbers, None, level, tester.context)
        except OutOfTime:
            raise TooLarge(
                f"The tests did not end within time_limit={time_limit}. Allow more time, lower "
                "alpha, or leave out some columns."
            ) from None
    return {
        target: tuple(names[member] for member in members)
        for target, members in zip(targets, found, strict=True)
    }


def _checked_data(dataset: Dataset) -> Dataset:
    sample_size(dataset)
    return dataset
