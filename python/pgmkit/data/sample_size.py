"""The number of observations that scores and tests take a table to hold."""

from pgmkit.base.errors import DataError, TooLarge
from pgmkit.data.dataset import Dataset

MAX_ROWS = 2**31 - 1
MIN_TOTAL_WEIGHT = 1.5  # weights that add up to less are shares, not frequencies


def sample_size(dataset: Dataset) -> float:
    """The rows, or the sum of their weights. Raises an error if that is too few or many."""
    rows, weights = len(dataset), dataset.weights
    if rows == 0:
        raise DataError("The data has no rows.")
    if rows > MAX_ROWS:
        raise TooLarge(f"The data has {rows:,} rows; the most is {MAX_ROWS:,}. Use row weights.")
    size = rows if weights is None else float(weights.sum())
    if weights is not None and size < MIN_TOTAL_WEIGHT and not weights.max() == size == 1:
        raise DataError(
            f"The weights add up to {size:.6g}, but they count rows: their sum is the "
            "sample size. For shares or survey weights, pass sampling_weights instead."
        )
    return size
