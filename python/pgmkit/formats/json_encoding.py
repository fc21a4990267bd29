"""The fields, in pgmkit's own format, that say how raw rows are read."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pgmkit.base.strict_json import Record
from pgmkit.data import State
from pgmkit.data.bins import bin_labels
from pgmkit.data.column_types import MIN_ORDINAL_STATES
from pgmkit.data.encoding import Encoding
from pgmkit.data.times import DAY, KINDS, ZONE_NAME, Time
from pgmkit.data.values import is_mixed

States = Mapping[str, Sequence[State]]


def encoding_fields(encoding: Encoding) -> dict[str, object]:
    fields: dict[str, object] = {
        "ordinal": sorted(encoding.ordinal),
        "arbitrary_order": sorted(encoding.arbitrary_order),
        "cut_points": encoding.cut_points,
        "times": {name: dataclasses.asdict(time) for name, time in encoding.times.items()},
        "missing_codes": encoding.missing_codes,
        "clock_times": encoding.clock_times,
    }
    fields = {key: value for key, value in fields.items() if value}
    if encoding.group_labels:
        fields["group_column"] = encoding.group_column
        fields["groups"] = encoding.group_labels
    return fields


def read_encoding(model: Record, states: States) -> Encoding:
    ranked = [name for name, own in states.items() if len(own) >= MIN_ORDINAL_STATES]
    ordinal = _read_names(model, "ordinal", ranked, "nodes with three or more states")
    cut_points = _read_cut_points(model, states)
    times = _read_times(model, [n for n in states if n in cut_points or not states[n]])
    for name, points in cut_points.items():
        if bin_labels(points, times.get(name)) != states[name]:
            raise model.error("cut_points", f"of {name!r} must agree with the node's states")
    return Encoding(
        cut_points,
        *_read_groups(model),
        ordinal=ordinal,
        clock_times=_read_clock_times(model, times, states),
        arbitrary_order=_read_names(model, "arbitrary_order", ordinal, "ordinal nodes"),
        times=times,
        missing_codes=_read_missing_codes(model, states),
    )


def _read_names(model: Record, key: str, allowed: Collection[str], what: str) -> frozenset[str]:
    listed = model.take_list(key, str) if key in model else []
    names = frozenset(listed)
    if len(names) < len(listed) or not names.issubset(allowed):
        raise model.error(key, f"must name only {what}, each once")
    return names


def _by_node(model: Record, key: str, allowed: Collection[str]) -> tuple[Record, list[str]]:
    """A field that has an entry for some of the nodes, and their names."""
    by_name = model.take(key, dict) if key in model else {}
    record = Record(by_name, f"the {key.replace('_', ' ')}")
    if others := by_name.keys() - allowed:
        raise record.error(min(others), "is not a node that can have them")
    return record, list(by_name)


def _read_times(model: Record, numeric: Collection[str]) -> dict[str, Time]:
    record, names = _by_node(model, "times", numeric)
    return {n: read_time(Record(record.take(n, dict), f"the time of {n!r}")) for n in names}


def read_time(fields: Record) -> Time:
    kind, zone = fields.take_choice("kind", KINDS), fields.take("zone", str, type(None))
    if zone is not None and not (kind == "timestamp" and ZONE_NAME.fullmatch(zone)):
        raise fields.error("zone", "must be null, or for a timestamp a name such as Asia/Tokyo")
    time = Time(kind, zone, fields.take("day_first", bool, type(None)))
    fields.finish()
    return time


def _read_clock_times(
    model: Record, times: Mapping[str, Time], states: States
) -> dict[str, tuple[int, ...]]:
    stamps = [name for name, time in times.items() if time.kind == "timestamp" and not states[name]]
    record, names = _by_node(model, "clock_times", stamps)
    found = {name: tuple(record.take_list(name, int)) for name in names}
    for name, seconds in found.items():
        if not (seconds and min(seconds) >= 0 and max(seconds) < DAY):
            raise record.error(name, "must hold seconds since midnight")
    return found


def _read_missing_codes(model: Record, nodes: Collection[str]) -> dict[str, tuple[State, ...]]:
    record, names = _by_node(model, "missing_codes", nodes)
    return {name: tuple(record.take_list(name, str, int, bool, float)) for name in names}


def _read_cut_points(model: Record, states: States) -> dict[str, tuple[float, ...]]:
    record, names = _by_node(model, "cut_points", [name for name in states if states[name]])
    cut_points = {}
    for name in names:
        points = record.take_reals(name, (len(states[name]) - 1,))
        cut_points[name] = tuple(points.tolist())
        if not np.all(points[:-1] < points[1:]):
            raise record.error(name, "must rise, and agree with the node's states")
    return cut_points


def _read_groups(model: Record) -> tuple[tuple[State, ...], str | None]:
    if "groups" not in model:
        return (), None
    labels = model.take_list("groups", str, int, bool, float)
    if not labels or is_mixed(labels) or len({x for x in labels if x == x}) < len(labels):
        raise model.error("groups", "must hold labels that differ and are of one type")
    return tuple(labels), model.take("group_column", str, type(None))
