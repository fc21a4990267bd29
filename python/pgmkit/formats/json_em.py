"""The record of an EM fit, in pgmkit's own format."""

import dataclasses
import math
from collections.abc import Collection
from typing import Any

from pgmkit.base.strict_json import Record
from pgmkit.em.record import EMRecord


def em_fields(em: EMRecord) -> dict[str, Any]:
    fields = dataclasses.asdict(em)
    if math.isnan(em.log_likelihood):
        del fields["log_likelihood"]
    return fields


def read_em(fields: dict[str, Any], names: Collection[str]) -> EMRecord:
    record = Record(fields, "the record of EM")

    def count(key: str) -> int:
        number: int = record.take(key, int)
        if number < 0:
            raise record.error(key, "must be zero or more")
        return number

    em = EMRecord(
        method=record.take("method", str),
        trace=tuple(record.take_list("trace", float)),
        log_likelihood=record.take("log_likelihood", float)
        if "log_likelihood" in record
        else math.nan,
        converged=record.take("converged", bool),
        rows=count("rows"),
        rows_with_gaps=count("rows_with_gaps"),
        gaps=count("gaps"),
        latent=tuple(record.take_list("latent", str)),
        restarts=count("restarts"),
        search=record.take("search", str),
        updated=record.take("updated", bool),
    )
    if not set(em.latent) <= set(names):
        raise record.error("latent", "must name nodes")
    record.finish()
    return em
