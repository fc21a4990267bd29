"""Warnings about numeric columns that a regression fits exactly."""

from collections.abc import Sequence

from pgmkit._core import gaussian as core
from pgmkit.data.warn import warn
from pgmkit.wording import listing


class ExactFits:
    """Words what scorers on the columns `names` find, each finding once."""

    def __init__(self, names: Sequence[str], *, rewards_saturation: bool) -> None:
        self.found = core.ExactFits()
        self._names = names
        self._warns_of_few_rows = rewards_saturation
        self._told: set[frozenset[int]] = set()

    def warn(self) -> None:
        functions, has_too_few_rows = self.found.take()
        constant, determined = [], []
        for column, others in functions:
            if (members := frozenset([column, *others])) in self._told:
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
            messages.append(
                f"Some columns are collinear, so that one follows exactly from others: {cases}. "
                "An exact fit is scored as if it left 1e-11 of the variance, which outweighs "
                "other evidence. Leave out the redundant columns."
            )
        if has_too_few_rows and self._warns_of_few_rows:
            self._warns_of_few_rows = False
            messages.append(
                "There are no more rows than columns, so enough parents fit any continuous column "
                "exactly, and a likelihood score rewards that. Keep max_parents well below the "
                "number of rows."
            )
        warn(messages)
