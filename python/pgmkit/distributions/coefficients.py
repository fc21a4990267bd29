"""The table of a regression node's coefficients, with their uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from pgmkit.base.docstrings import documented
from pgmkit.base.options import optional_count
from pgmkit.base.wording import listing
from pgmkit.data.export import optional_library
from pgmkit.distributions.conditional import Conditional
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene


class Coefficient(NamedTuple):
    """The last three are None in a network that was not fitted to data."""

    equation: str  # such as "sex=m" where a node has several; otherwise empty
    term: str
    estimate: float
    standard_error: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True, repr=False)
class Coefficients(Drawable):
    """A regression node's coefficients. Iterate, or look up `[term]` or `[equation, term]`.

    Attributes:
        rows: Named tuples (equation, term, estimate, standard_error, lower, upper). The last three
            are None in a network that was not fitted to data.
        level: The probability of each interval.
        title: What kind of regression it is, and of which node.
        remarks: The lines that are printed below the table.

    Examples:
        >>> import pgmkit as pk
        >>> coefficients = pk.examples.random_gaussian_network(1).coefficients("x0")
        >>> [row.term for row in coefficients]
        ['(intercept)']
    """

    rows: tuple[Coefficient, ...]
    level: float
    title: str
    remarks: tuple[str, ...]

    def __iter__(self) -> Iterator[Coefficient]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: str | tuple[str, str]) -> Coefficient:
        keys = [(row.equation, row.term) if row.equation else row.term for row in self.rows]
        if key not in keys:
            raise KeyError(f"{key!r} is not one of the coefficients: {listing(keys)}")
        return self.rows[keys.index(key)]

    @documented
    def to_pandas(self) -> Any:
        """List the coefficients.

        Returns:
            A pandas frame of equation, term, estimate, standard_error, lower and upper.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> coefficients = pk.examples.random_gaussian_network(1).coefficients("x0")
            >>> coefficients.to_pandas()["estimate"].tolist()
            [0.0]
        """
        return optional_library("pandas").DataFrame(self.rows, columns=Coefficient._fields)

    def describe(self, max_rows: int | None = None) -> str:
        """The table as text. Printing shows only its first rows.

        Args:
            max_rows: The most coefficients to list. By default, all.

        Returns:
            The title, the table and the remarks.

        Examples:
            >>> import pgmkit as pk
            >>> coefficients = pk.examples.random_gaussian_network(1).coefficients("x0")
            >>> coefficients.describe().startswith(coefficients.title)
            True
        """
        tail = 50 * (1 - self.level)
        grid = [["", "term", "estimate", "std. error", f"{tail:.4g}%", f"{100 - tail:.4g}%"]]
        for row in self.rows[: optional_count("max_rows", max_rows)]:
            numbers = ["" if number is None else f"{number:.5g}" for number in row[2:]]
            grid.append([row.equation, row.term, *numbers])
        columns = [
            _padded(cells, is_text=position < 2)
            for position, cells in enumerate(zip(*grid, strict=True))
            if any(cells[1:])
        ]
        lines = ["  ".join(cells) for cells in zip(*columns, strict=True)]
        if hidden := len(self.rows) - (len(grid) - 1):
            lines.append(f"and {hidden:,} more")
        return "\n  ".join([self.title, *lines, *self.remarks[:max_rows]])

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.estimates import coefficients

        return coefficients(self.rows, self.level, checked_title(title, self.title), self.remarks)

    def __repr__(self) -> str:
        return self.describe(max_rows=60)


class HasCoefficients(Conditional):
    """A node that is printed and drawn as its `_coefficients`."""

    @property
    def _has_coefficients(self) -> bool:
        return True

    def describe(self, max_rows: int | None = None) -> str:
        return self._coefficients().describe(max_rows)

    def _scene(self, title: str | None) -> "Scene":
        return self._coefficients()._scene(title)


def _padded(cells: Sequence[str], *, is_text: bool) -> list[str]:
    width = max(map(len, cells))
    return [cell.ljust(width) if is_text else cell.rjust(width) for cell in cells]
