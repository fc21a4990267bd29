"""A choice of test on some data, ready for batches of questions."""

import contextlib
import functools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import independence as core
from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.errors import OptionError
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import require_memory
from pgmkit.base.options import by_name, real_number
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.column_types import without_order
from pgmkit.distributions.regression_data import described_columns
from pgmkit.independence.correction import Correction
from pgmkit.independence.expansion import Column, expand, expansion_bytes, needs_expansion
from pgmkit.independence.missingness import causes_of_missingness

TestOption = str | Callable[[str, str, tuple[str, ...]], Any]
Flags = NDArray[np.bool_]
Nodes = NDArray[np.uint32]
Reals = NDArray[np.float64]

NO_TRIPLES: Nodes = np.empty((0, 3), np.uint32)

_TABLES = core.TableStatistic
_ANY, _CATEGORICAL = ("categorical", "continuous", "count"), ("categorical",)
# The statistic of tables, whether numbers get Fisher's z, and the types that the test takes.
_BY_NAME = {
    "auto": (_TABLES.g2_calibrated, True, _ANY),
    "g2": (_TABLES.g2, False, _CATEGORICAL),
    "g2_adjusted": (_TABLES.g2_adjusted, False, _CATEGORICAL),
    "g2_calibrated": (_TABLES.g2_calibrated, False, _CATEGORICAL),
    "chi2": (_TABLES.chi2, False, _CATEGORICAL),
    "chi2_adjusted": (_TABLES.chi2_adjusted, False, _CATEGORICAL),
    "fisher_z": (_TABLES.g2, True, ("continuous", "count")),
    "likelihood_ratio": (_TABLES.g2, False, _ANY),
}
_REMEMBERED_FUNCTION_VALUES = 200_000  # memory against repeated calls; a rule of thumb
# For Markov blankets: the level of one test, and Bonferroni's bound for all of a column's tests.
# Lower ones miss more true members. Both are conventional levels.
_BLANKET_LEVEL, _BLANKET_FAMILYWISE_LEVEL = 0.01, 0.05


def checked_test(test: Any) -> TestOption:
    if not callable(test):
        by_name("test", test, _BY_NAME, besides="a function (x, y, given) -> p-value")
    checked: TestOption = test
    return checked


def checked_alpha(alpha: object) -> float:
    if (level := real_number("alpha", alpha)) >= 1:
        raise OptionError(f"alpha is the level of each test, below 1; got {alpha!r}")
    return level


def blanket_level(columns: int) -> float:
    """A level at which a wide table brings a blanket no more false members than a narrow one."""
    return min(_BLANKET_LEVEL, _BLANKET_FAMILYWISE_LEVEL / max(columns - 1, 1))


class Tester:
    """Tests among the columns `names`, which it numbers in that order.

    A test leaves out the rows that lack one of its columns, and corrects for that if others of
    `names` tell which rows those are. Past the context's time limit, a call raises `OutOfTime`.

    Args:
        dataset: Not needed if the test is a function.
        shares_work: Whether to prepare all columns at once, which pays for many questions.
        extra: Columns that are not the data's, to number after those.
    """

    def __init__(
        self,
        dataset: Dataset | None,
        names: Sequence[str],
        test: TestOption,
        context: Context,
        *,
        shares_work: bool = True,
        extra: Sequence[Column] = (),
    ) -> None:
        self.names = names
        self.correction: Correction | None = None
        # A function need not be thread-safe.
        self.context = replace(context, threads=1) if callable(test) else context
        is_expanded = (
            test == "auto"
            and dataset is not None
            and needs_expansion(dataset, names, is_batch=shares_work)
        )
        if shares_work:
            require_memory(
                _bytes_needed(
                    None if callable(test) else dataset, names, context.threads * is_expanded
                ),
                context.memory_limit,
                job=f"Testing the pairs of {len(names):,} columns",
                advice="Leave out some columns",
            )
        if callable(test):
            self.native = core.Tester(_log_p_by_number(test, names), len(names))
            return
        if dataset is None:
            raise OptionError("Independence tests need the rows: pass the data, not a score cache")
        for_tables, fisher_z, takes = _BY_NAME[test]
        _require_types(test, takes, without_order({name: dataset.types[name] for name in names}))
        columns = [*described_columns(dataset, names), *extra]
        weights, expanded = dataset.weights, None
        if is_expanded:
            expanded, weights = expand(dataset, names, columns, context)
        self.native = core.Tester(
            columns=columns,
            rows=len(dataset),
            weights=weights,
            for_tables=for_tables,
            has_fisher_z=fisher_z,
            expanded=expanded,
            groups=dataset.groups,
            shares_work=shares_work,
            kernels=chosen_kernels(),
            context=self.context,
        )
        if causes := causes_of_missingness(dataset, names, names, context):
            index = {name: number for number, name in enumerate(names)}
            self.correction = Correction(dataset, names, causes)
            numbers = [[index[cause] for cause in causes.get(name, ())] for name in names]
            distortions = [self.correction.distortion(name) for name in names]
            self.native.correct_for(numbers, distortions, self.correction)

    def largest_p_values(self, alpha: float) -> Reals:
        """Each pair's largest p-value, given nothing or any one column, until it passes alpha.

        The tests given a column are dropped if they would take over half the time that is left.
        """
        log_p = self.native.test_pairs(alpha, self.context)
        pairs = pairs_of(log_p <= math.log(alpha))
        graph = (~np.eye(len(log_p), dtype=bool), None, log_p, NO_TRIPLES)
        (x, y), left = pairs.T, self.context.seconds_left
        with contextlib.suppress(OutOfTime):
            given_one, _, _ = self.native.separate(
                graph, pairs, 1, alpha, self.context.part(left and left / 2)
            )
            log_p[x, y] = log_p[y, x] = np.maximum(log_p[x, y], given_one)
        return np.exp(log_p)


def pairs_of(symmetric: Flags) -> Nodes:
    """The rows (x, y) with x < y that the matrix marks, in order."""
    x, y = np.divmod(np.flatnonzero(symmetric), len(symmetric))
    return np.column_stack([x[x < y], y[x < y]]).astype(np.uint32)


def p_value_of(test: Callable[..., Any], x: str, y: str, given: tuple[str, ...]) -> float:
    """What a user's test says. True stands for independence, and NaN shows no dependence."""
    answer = test(x, y, given)
    value = getattr(answer, "p_value", answer)
    if not isinstance(value, (numbers.Real, np.bool_)) or float(value) < 0 or float(value) > 1:
        raise OptionError(
            f"The test function returned {answer!r:.60} for {(x, y, given)}. It must return a "
            "p-value from 0 to 1, or whether the two are independent."
        )
    return 1.0 if math.isnan(value) else float(value)


def _log_p_by_number(
    test: Callable[..., Any], names: Sequence[str]
) -> Callable[[int, int, list[int]], float]:
    remembered = functools.lru_cache(_REMEMBERED_FUNCTION_VALUES)(
        functools.partial(p_value_of, test)
    )

    def log_p(x: int, y: int, given: list[int]) -> float:
        p = remembered(*sorted((names[x], names[y])), tuple(sorted(names[z] for z in given)))
        return math.log(max(p, math.ulp(0)))

    return log_p


def _require_types(test: str, takes: tuple[str, ...], types: Mapping[str, str]) -> None:
    if others := sorted(name for name, kind in types.items() if kind not in takes):
        raise OptionError(
            f"test={test!r} takes {' and '.join(takes)} columns only, not {listing(others)}. "
            "Use test='auto', or change the types with Dataset(types=...)."
        )


def _bytes_needed(dataset: Dataset | None, names: Sequence[str], expanding_threads: int) -> int:
    """A few matrices over the pairs; the rows as bits; and the terms of regressions."""
    pairs = 40 * len(names) ** 2
    if dataset is None:
        return pairs
    bits = len(dataset) * sum(min(len(states), 32) for states in dataset.states.values())
    if expanding_threads:
        return pairs + bits // 8 + expansion_bytes(dataset, names, expanding_threads)
    is_mixed = len(set(without_order(dataset.types).values())) > 1
    return pairs + bits // 8 + is_mixed * 8 * len(dataset) * len(names)
