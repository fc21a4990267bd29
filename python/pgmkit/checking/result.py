"""What `check` returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pgmkit.base.docstrings import documented
from pgmkit.base.wording import counted
from pgmkit.checking.statistics import Test
from pgmkit.data.export import optional_library
from pgmkit.data.table import Reals
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

# The chance of any false alarm, which the three kinds of check share equally.
_LEVEL = 0.01
# On a long table every model fails some test. Smaller distances than these are no problem.
_MIN_DISTANCES = {"distribution": 0.02, "calibration": 0.02, "dependence": 0.05}
_MAX_SHOWN, _MAX_COLUMNS_DRAWN, _MAX_PAIRS_DRAWN = 15, 24, 10


class Comparison(NamedTuple):
    check: str
    column: str
    other: str | None
    statistic: str
    rows: float
    model: float
    distance: float
    p_value: float
    problem: bool

    @property
    def subject(self) -> str:
        return self.column if self.other is None else f"{self.column} and {self.other}"

    def __str__(self) -> str:
        text = (
            f"{self.check} of {self.subject}: the {self.statistic} is {self.rows:z.2f} in the rows "
            f"and {self.model:z.2f} in the model"
        )
        if self.check == "calibration":
            text += f", and the predicted probabilities are out by up to {self.distance:.2f}"
        return text


class ModelCheck(Drawable):
    """How a network's distributions, dependences and predictions compare with some rows.

    Get one from a network's `check`.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.examples.asia()
        >>> len(net.check({"smoke": ["yes"] * 200}).problems) > 0
        True
    """

    def __init__(
        self,
        tests: Sequence[tuple[str, str, str | None, Test]],
        curves: Mapping[tuple[str, str], Reals],
        size: float,
        notes: Sequence[str],
    ) -> None:
        counts = Counter(check for check, *_ in tests)
        found = []
        for check, column, other, test in tests:
            is_clear = test.p_value * counts[check] * len(_MIN_DISTANCES) < _LEVEL
            is_large = test.distance >= _MIN_DISTANCES[check]
            found.append(Comparison(check, column, other, *test, is_clear and is_large))
        found.sort(
            key=lambda c: (
                not c.problem,
                -c.distance / _MIN_DISTANCES[c.check] * c.problem,
                c.p_value,
            )
        )
        self._comparisons, self._curves = tuple(found), dict(curves)
        self._size, self._notes = size, tuple(notes)

    @property
    def problems(self) -> list[str]:
        """A sentence for each clear difference, the largest first. Empty if the model fits."""
        return [str(found) for found in self._comparisons if found.problem]

    @documented
    def to_pandas(self) -> Any:
        """List every comparison, with the problems first.

        Returns:
            A pandas data frame with a row for each comparison. `check` is "distribution",
            "dependence" or "calibration", and `column` and `other` name the variables. `statistic`
            says what was compared, and `rows` and `model` give its two values. The last columns are
            `distance`, the uncorrected `p_value`, and whether the comparison is a `problem`.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> sorted(set(net.check(net.sample(500, seed=1)).to_pandas()["check"]))
            ['calibration', 'dependence', 'distribution']
        """
        return optional_library("pandas").DataFrame(self._comparisons, columns=Comparison._fields)

    def __repr__(self) -> str:
        problems = self.problems
        lines = [self._heading(), *(f"  {problem}" for problem in problems[:_MAX_SHOWN])]
        if len(problems) > _MAX_SHOWN:
            lines.append(f"  and {len(problems) - _MAX_SHOWN:,} more")
        return "\n".join([*lines, *self._notes])

    def _heading(self) -> str:
        found = counted(len(self.problems), "problem") if self.problems else "No problems"
        made = counted(len(self._comparisons), "comparison")
        return f"{found} in {made} with {self._size:,.0f} rows"

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.checks import Curve, Pair, check_scene

        columns: dict[str, list[Curve]] = {}
        pairs = []
        for found in self._comparisons:
            if found.other is not None:
                pairs.append(Pair(found.subject, found.rows, found.model, found.problem))
            else:
                curve = Curve(found.check, self._curves[found.check, found.column], found.problem)
                columns.setdefault(found.column, []).append(curve)
        notes = [
            f"The {_MAX_COLUMNS_DRAWN} worst of {len(columns):,} columns."
            * (len(columns) > _MAX_COLUMNS_DRAWN),
            f"The {_MAX_PAIRS_DRAWN} worst of {len(pairs):,} pairs."
            * (len(pairs) > _MAX_PAIRS_DRAWN),
            *self._notes,
        ]
        shown = dict(list(columns.items())[:_MAX_COLUMNS_DRAWN])
        return check_scene(
            shown, pairs[:_MAX_PAIRS_DRAWN], checked_title(title, self._heading()), notes
        )
