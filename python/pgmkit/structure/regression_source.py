"""Describes the scores of regression nodes to the core."""

from collections.abc import Sequence

from pgmkit import scores
from pgmkit._core.scoring import ScorerSource
from pgmkit.data import Dataset


def regression_source(
    dataset: Dataset, names: Sequence[str], score: scores.Score, *, random_intercept: bool
) -> ScorerSource:
    """Scores any family of the columns `names` as a regression, by likelihood or Laplace."""
    raise NotImplementedError
