"""The fields, in pgmkit's own format, that say how raw rows are read: cut points and groups."""

from collections.abc import Mapping, Sequence

import numpy as np

from pgmkit.data import State
from pgmkit.data.bins import bin_labels
from pgmkit.data.rows import Encoding
from pgmkit.data.values import is_mixed
from pgmkit.formats.strict_json import Record


def encoding_fields(encoding: Encoding) -> dict[str, object]:
    fields: dict[str, object] = {}
    if encoding.cut_points:
        fields["cut_points"] = encoding.cut_points
    if encoding.group_labels:
        fields["group_column"] = encoding.group_column
        fields["groups"] = encoding.group_labels
    return fields


def read_encoding(model: Record, states: Mapping[str, Sequence[State]]) -> Encoding:
    cut_points = {}
    if "cut_points" in model:
        by_name = model.take("cut_points", dict)
        record = Record(by_name, "the cut points")
        for name in list(by_name):
            if not states.get(name):
                raise record.error(name, "is not a categorical node")
            points = record.take_reals(name, (len(states[name]) - 1,))
            cut_points[name] = tuple(points.tolist())
            if not np.all(points[:-1] < points[1:]) or bin_labels(cut_points[name]) != states[name]:
                raise record.error(name, "must rise, and agree with the node's states")
    if "groups" not in model:
        return Encoding(cut_points)
    labels = model.take_list("groups", str, int, bool, float)
    if not labels or is_mixed(labels) or len({x for x in labels if x == x}) < len(labels):
        raise model.error("groups", "must hold labels that differ and are of one type")
    return Encoding(cut_points, tuple(labels), model.take("group_column", str, type(None)))
