"""The rows that each node learns from: all but those where an intervention set it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.dataset import Dataset
from pgmkit.data.sample_size import sample_size


@dataclass(frozen=True, eq=False)
class Sample:
    """Nodes that were set in the same rows share one of these."""

    left_out: NDArray[np.bool_] | None
    size: float
    """The weight of the other rows."""


def whole_sample(dataset: Dataset) -> Sample:
    return Sample(None, sample_size(dataset))


def weights_of(dataset: Dataset, sample: Sample) -> NDArray[np.float64] | None:
    """Zero for the rows that are left out. None if all are one."""
    weights = dataset.weights
    if sample.left_out is None:
        return weights
    return np.where(sample.left_out, 0.0, 1.0 if weights is None else weights)


def samples_by_name(dataset: Dataset, names: Sequence[str]) -> dict[str, Sample]:
    samples = dict.fromkeys(names, whole_sample(dataset))
    weights = dataset.weights
    distinct: dict[bytes, Sample] = {}
    for name in samples.keys() & dataset.interventions.keys():
        mask = dataset.interventions[name]
        left_out = mask if weights is None else mask & (weights > 0)
        if left_out.any():
            size = np.count_nonzero(~left_out) if weights is None else weights[~left_out].sum()
            sample = Sample(left_out, float(size))
            samples[name] = distinct.setdefault(np.packbits(left_out).tobytes(), sample)
    return samples
