"""The pseudo-log-likelihood of rows under weighted features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import markov_learning as core
from pgmkit.base.context import Context
from pgmkit.base.kernels import chosen_kernels
from pgmkit.data.table import Codes, Reals
from pgmkit.inference.features import FeatureArrays, Indices


def literals(arrays: FeatureArrays) -> tuple[Indices, NDArray[np.int32], NDArray[np.int32]]:
    return arrays.starts, arrays.variables, arrays.states


def pseudo_log_likelihoods(
    sizes: Sequence[int], arrays: FeatureArrays, columns: Sequence[Codes], context: Context
) -> Reals:
    """Each complete row's sum over the variables of ln P(variable | the others)."""
    return core.pseudo_log_likelihoods(
        columns, sizes, literals(arrays), arrays.weights, chosen_kernels(), context
    )
