"""Tractable networks in pgmkit's own format. The circuit follows from the network and the order."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pgmkit.base.strict_json import Record
from pgmkit.formats.contents import Contents
from pgmkit.formats.json_model import read_bayesian, write_network

_ENDINGS = ("converged", "time_limit", "interrupted")


class CircuitFields(NamedTuple):
    order: Sequence[str]
    size: int
    learning: dict[str, Any] | None


def write_tractable(circuit: CircuitFields, contents: Contents) -> Iterator[str]:
    return write_network("tractable_network", circuit._asdict(), contents)


def read_tractable_parts(model: Record) -> tuple[CircuitFields, Contents]:
    order, size = model.take_list("order", str), model.take("size", int)
    if size < 1:
        raise model.error("size", "must be above zero")
    learning = None
    if not model.take_null("learning"):
        record = Record(model.take("learning", dict), '"learning"')
        learning = {
            "max_edges": record.take("max_edges", int),
            "stopped": record.take_choice("stopped", _ENDINGS),
        }
        record.finish()
        if learning["max_edges"] < size:
            raise record.error("max_edges", 'must not be below the model\'s "size"')
    return CircuitFields(order, size, learning), read_bayesian(model)
