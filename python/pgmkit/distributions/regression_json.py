"""Reading regression nodes in pgmkit's own format."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgmkit.base.strict_json import Record
from pgmkit.distributions.moments import Moments
from pgmkit.distributions.regression import ConditionalGaussian, Regression, term_labels
from pgmkit.distributions.requests import Saved


def _read_moments(fields: dict[str, Any], label: str, variables: int) -> Moments:
    record = Record(fields, f"the moments of {label}")
    size, means = record.take_positive("size"), record.take_reals("means", (variables,))
    root = record.take_reals("root", (variables, variables))
    record.finish()
    return Moments(size, means, root)


def read_regression(saved: Saved) -> Regression:
    record, kind, groups = saved.record, saved.kind, saved.groups
    _, states, parents, parent_states = saved.head
    if states and (kind == "logistic") != (len(states) <= 2):
        raise record.error("kind", "must be 'logistic' for two states, and 'softmax' for more")
    shape = (len(states) - 1 if states else 1, len(term_labels(parents, parent_states)))
    size = math.prod(shape)
    coefficients = record.take_reals("coefficients", shape)
    covariance = (
        None if record.take_null("covariance") else record.take_reals("covariance", (size, size))
    )
    if covariance is not None and not _is_covariance(covariance):
        raise record.error("covariance", "must be symmetric, and give no negative variance")
    residual_sd, sample_size, freedom, group_sd = (
        None if record.take_null(key) else record.take_positive(key)
        for key in ("residual_sd", "sample_size", "degrees_of_freedom", "group_sd")
    )
    if (residual_sd is None) == (kind == "normal"):
        raise record.error("residual_sd", "must be a number for a normal node, and otherwise null")
    if group_sd is not None and not groups:
        raise record.error("group_sd", 'needs the model\'s "groups", and a node that is not split')
    offsets = (
        None if record.take_null("group_offsets") else record.take_reals("group_offsets", (groups,))
    )
    if (group_sd is None) != (offsets is None):
        raise record.error("group_offsets", 'must be null exactly if "group_sd" is')
    moments, is_likeliest = None, False
    if kind == "normal" and "moments" in record:
        moments = _read_moments(record.take("moments", dict), record.label, size)
        is_likeliest = record.take("maximum_likelihood", bool)
        if moments.size != sample_size:
            raise record.error("moments", 'must have the node\'s "sample_size" as its "size"')
    record.finish()
    return Regression(
        *saved.head,
        kind,
        coefficients,
        residual_sd,
        covariance,
        sample_size,
        freedom,
        group_sd,
        offsets,
        moments,
        is_likeliest,
    )


def read_split(saved: Saved) -> ConditionalGaussian:
    record, (name, _, parents, parent_states) = saved.record, saved.head
    numeric = tuple(p for p, known in zip(parents, parent_states, strict=True) if not known)

    def read(fields: dict[str, Any] | None, label: str) -> Regression | None:
        if fields is None:
            return None
        part = Record(fields, f"{label} of {record.label}")
        head = name, (), numeric, ((),) * len(numeric)
        return read_regression(Saved(part, "normal", head, groups=0, networks=()))

    listed: Sequence[Any] = record.take_list("components", dict, type(None))
    if len(listed) != math.prod(len(known) for known in parent_states if known):
        raise record.error("components", "must hold one for each configuration of the parents")
    components = tuple(read(fields, f"component {n}") for n, fields in enumerate(listed, 1))
    pooled = read(record.take("pooled", dict, type(None)), "the pooled component")
    if (pooled is None) != all(components):
        raise record.error("pooled", "must be null exactly if no component is")
    moments, is_likeliest = None, False
    if "moments" in record:
        kept = record.take_list("moments", dict, type(None))
        if len(kept) != len(components) or not any(kept):
            raise record.error("moments", "must hold one for each configuration, not all null")
        size = len(numeric) + 1
        moments = tuple(None if m is None else _read_moments(m, record.label, size) for m in kept)
        is_likeliest = record.take("maximum_likelihood", bool)
    record.finish()
    return ConditionalGaussian(*saved.head, components, pooled, moments, is_likeliest)


def _is_covariance(matrix: Any) -> bool:
    if (matrix.diagonal() < 0).any():
        return False
    sds = np.sqrt(matrix.diagonal())
    with np.errstate(over="ignore"):
        bounds = np.outer(sds, sds) + 1e-300
        return bool(
            ((abs(matrix - matrix.T) <= 1e-6 * bounds) & (abs(matrix) <= 1.001 * bounds)).all()
        )
