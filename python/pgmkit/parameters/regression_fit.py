"""Fitting one node as a regression on its parents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pgmkit.data import Dataset

Kind = Literal["normal", "logistic", "softmax", "poisson"]

INTERCEPT = "(intercept)"


@dataclass(frozen=True, eq=False)
class RegressionFit:
    """A posterior mode and the curvature there, in the data's own units."""

    child: str
    parents: tuple[str, ...]
    kind: Kind
    terms: tuple[str, ...]
    """The intercept, then each parent in order: its name if it is a number, otherwise
    "name=state" for each state but the first."""
    coefficients: NDArray[np.float64]
    """Equations by terms. A categorical child has an equation for each state but the first, which
    gives its log odds against the first. Other children have one equation."""
    covariance: NDArray[np.float64]
    """Of `coefficients.ravel()`."""
    sample_size: float
    """The weight of the rows that were fitted: those where the child was not set."""
    residual_sd: float | None = None
    """For a normal child."""
    group_sd: float | None = None
    """With random intercepts."""
    group_offsets: NDArray[np.float64] | None = None
    """With random intercepts: one for each of the data's group labels, added to every equation."""


def fit_regression(
    dataset: Dataset, child: str, parents: Sequence[str], *, random_intercept: bool = False
) -> RegressionFit:
    """Fit `child` on `parents`, leaving out the rows where it was set."""
    raise NotImplementedError
