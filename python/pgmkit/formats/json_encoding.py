"""The fields, in pgmkit's own format, that say how raw rows are read."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pgmkit.base.strict_json import Record
from pgmkit.data import State
from pgmkit.data.bins import bin_labels
from pgmkit.data.column_types import MIN_ORDINAL_STATES
from pgmkit.data.encoding import Encoding
from pgmkit.data.values import is_mixed

States = Mapping[str, Sequence[State]]


def encoding_fields(encoding: Encoding) -> dict[str, object]:
    fields: dict[str, object] = {
        "ordinal": sorted(encoding.ordinal),
        "arbitrary_order": sorted(encoding.arbitrary_order),
        "cut_points": encoding.cut_points,
    }
    fields = {key: value for key, value in fields.items() if value}
    if encoding.group_labels:
        fields["group_column"] = encoding.group_column
        fields["groups"] = encoding.group_labels
    return fields


def read_encoding(model: Record, states: States) -> Encoding:
    ranked = [name for name, own in states.items() if len(own) >= MIN_ORDINAL_STATES]
    ordinal = _read_names(model, "ordinal", ranked, "nodes with three or more states")
    return Encoding(
        _read_cut_points(model, states),
        *_read_groups(model),
        ordinal=ordinal,
        arbitrary_order=_read_names(model, "arbitrary_order", ordinal, "ordinal nodes"),
    )


def _read_names(model: Record, key: str, allowed: Collection[str], what: str) -> frozenset[str]:
    listed = model.take_list(key, str) if key in model else []
    names = frozenset(listed)
    if len(names) < len(listed) or not names.issubset(allowed):
        raise model.error(key, f"must name only {what}, each once")
    return names


def _read_cut_points(model: Record, states: States) -> dict[str, tuple[float, ...]]:
    by_name = model.take("cut_points", dict) if "cut_points" in model else {}
    record, cut_points = Record(by_name, "the cut points"), {}
    for name in list(by_name):
        if not states.get(name):
            raise record.error(name, "is not a categorical node")
        points = record.take_reals(name, (len(states[name]) - 1,))
        cut_points[name] = tuple(points.tolist())
        if not np.all(points[:-1] < points[1:]) or bin_labels(cut_points[name]) != states[name]:
            raise record.error(name, "must rise, and agree with the node's states")
    return cut_points


def _read_groups(model: Record) -> tuple[tuple[State, ...], str | None]:
    if "groups" not in model:
        return (), None
    labels = model.take_list("groups", str, int, bool, float)
    if not labels or is_mixed(labels) or len({x for x in labels if x == x}) < len(labels):
        raise model.error("groups", "must hold labels that differ and are of one type")
    return tuple(labels), model.take("group_column", str, type(None))
