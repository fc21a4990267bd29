"""Warnings about numeric columns that a regression fits exactly."""

from collections.abc import Sequence

from pgmkit._core import gaussian as core
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing

TOO_FEW_ROWS: frozenset[str] = frozenset()  # the finding that names no column


class Collinearity:
    """Words what scorers on the columns `names` find, each finding once.

    Those that share `told` do not repeat each other.
    """

    def __init__(
        self,
        names: Sequence[str],
        told: set[frozenset[str]],
        *,
        is_likelihood: bool,
        is_conditional: bool,
    ) -> None:
        self.found = core.Collinearity()
        self._names, self._told = names, told
        self._is_likelihood, self._is_conditional = is_likelihood, is_conditional

    def warn(self) -> None:
        functions, has_too_few_rows = self.found.take()
        constant, determined = [], []
        for column, others in functions:
            members = frozenset(self._names[member] for member in (column, *others))
            if members in self._told:
                continue
            self._told.add(members)
            if others:
                causes = listing(sorted(self._names[other] for other in others))
                determined.append(f"{self._names[column]!r} from {causes}")
            else:
                constant.append(self._names[column])
        messages = []
        if constant:
            messages.append(
                f"No parent can explain a constant column: {listing(sorted(constant))} "
                "has one value in all the rows that it learns from."
            )
        if determined:
            cases = listing((f"({case})" for case in sorted(determined)), most=6, show=str)
            messages.append(self._of_determined(cases))
        if has_too_few_rows and self._is_likelihood and TOO_FEW_ROWS not in self._told:
            self._told.add(TOO_FEW_ROWS)
            messages.append(
                "There are no more rows than columns, so enough parents fit any continuous column "
                "exactly, and a likelihood score rewards that. Keep max_parents well below the "
                "number of rows."
            )
        warn(messages)

    def _of_determined(self, cases: str) -> str:
        effect = (
            "An exact fit is scored as if it left a trace of the variance, which outweighs "
            "other evidence."
            if self._is_likelihood
            else "The score of an exact fit depends on the prior, and can outweigh other evidence."
        )
        if self._is_conditional:
            return (
                "Some columns are constant or collinear within a configuration of categorical "
                f"parents, and so are fitted exactly there: {cases}. {effect} "
                "Use local_model='auto', which has one variance for all configurations."
            )
        return (
            f"Some columns are collinear, so that one follows exactly from others: {cases}. "
            f"{effect} Leave out the redundant columns."
        )
