"""Dirichlet priors over a node's table. `fit` adds their pseudo-counts to the data's counts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields

from pgmkit.errors import OptionError
from pgmkit.options import real_number

__all__ = ["BY_NAME", "BDeu", "Dirichlet", "Prior"]

_MOST_IMAGINARY_ROWS = 1e100  # far from overflow, however many cells are summed


@dataclass(frozen=True)
class Prior(ABC):
    """A prior that gives each cell of a table the same pseudo-count."""

    def __post_init__(self) -> None:
        for field in fields(self):
            rows = real_number(field.name, getattr(self, field.name))
            if rows > _MOST_IMAGINARY_ROWS:
                raise OptionError(
                    f"{field.name} must be at most {_MOST_IMAGINARY_ROWS}; got {rows}"
                )
            object.__setattr__(self, field.name, rows)

    @abstractmethod
    def per_cell(self, cells: int) -> float:
        """The pseudo-count of each cell, in a table of this many."""


@dataclass(frozen=True)
class BDeu(Prior):
    """`ess` imaginary rows, spread evenly over each table (Buntine 1991).

    Equivalent graphs fitted with it give the same joint distribution.
    """

    ess: float = 1.0

    def per_cell(self, cells: int) -> float:
        return self.ess / cells


@dataclass(frozen=True)
class Dirichlet(Prior):
    """`pseudo_count` imaginary rows in every cell: 1 is Laplace's rule and 0.5 is Jeffreys'."""

    pseudo_count: float = 1.0

    def per_cell(self, cells: int) -> float:
        return self.pseudo_count


BY_NAME: dict[str, type[Prior]] = {"bdeu": BDeu, "dirichlet": Dirichlet}
