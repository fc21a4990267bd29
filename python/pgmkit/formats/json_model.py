"""pgmkit's own lossless format. docs/model-format.md specifies it."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any, cast, get_args

import numpy as np

from pgmkit import priors
from pgmkit.data import State
from pgmkit.data.declarations import checked_states
from pgmkit.data.table import Reals
from pgmkit.errors import FormatError
from pgmkit.formats.contents import Contents
from pgmkit.formats.json_encoding import encoding_fields, read_encoding
from pgmkit.formats.json_regression import (
    read_regression,
    read_split,
    regression_fields,
    split_fields,
)
from pgmkit.formats.strict_json import Record, parse
from pgmkit.graph.names import distinct_names
from pgmkit.local_models import Kind
from pgmkit.parameters import Conditional, ConditionalGaussian, Regression, Table
from pgmkit.parameters.estimation import estimate
from pgmkit.parameters.given import given_table, shape_of
from pgmkit.parameters.table import MOST_PARENTS

VERSION = 1

_CATEGORICAL_KINDS = ("table", "logistic", "softmax")
_PRIOR_NAMES = {kind: name for name, kind in priors.BY_NAME.items()}


def write_json(contents: Contents) -> Iterator[str]:
    """The text in pieces, with a line for each field of each node."""
    yield f'{{\n  "format": "pgmkit",\n  "version": {VERSION},\n  "kind": "bayesian_network",\n'
    for key, value in encoding_fields(contents.encoding).items():
        yield f'  "{key}": {_spell(value)},\n'
    yield f'  "undecided": {_spell(contents.undecided)},\n  "nodes": ['
    for index, node in enumerate(contents.nodes):
        lines = [f'      "{key}": {_spell(value)}' for key, value in _node_fields(node).items()]
        yield ("," if index else "") + "\n    {\n" + ",\n".join(lines) + "\n    }"
    yield "\n  ]\n}\n"


def _node_fields(node: Conditional) -> dict[str, object]:
    states = {"states": node.states} if node.states else {}
    fields = {"name": node.name, "kind": node.kind, **states, "parents": node.parents}
    if isinstance(node, Regression):
        return fields | regression_fields(node)
    if isinstance(node, ConditionalGaussian):
        return fields | split_fields(node)
    if not isinstance(node, Table):
        raise FormatError(f"{node.name!r} is a {type(node).__name__}, which cannot be saved")
    return {
        **fields,
        "probabilities": node.probabilities.ravel().tolist(),
        "counts": None if node.counts is None else node.counts.ravel().tolist(),
        "prior": None if node.prior is None else _prior_fields(node.prior),
    }


def _prior_fields(prior: priors.Prior) -> dict[str, object]:
    if type(prior) not in _PRIOR_NAMES:
        raise FormatError(f"{prior} is not one of pgmkit.priors, so it cannot be saved")
    return {"kind": _PRIOR_NAMES[type(prior)], **vars(prior)}


def _spell(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, tuple) and value and isinstance(value[0], float):
        # A state may be infinite. JSON has no word for that, but this number reads as it.
        return text.replace("Infinity", "1e999")
    return text


def read_json(text: str, memory_limit: float | None) -> Contents:
    document = parse(text)
    if not isinstance(document, dict) or document.get("format") != "pgmkit":
        raise FormatError('this is JSON, but not a pgmkit model: it has no "format": "pgmkit"')
    model = Record(document, "the model")
    model.take("format", str)
    if (version := model.take("version", int)) != VERSION:
        advice = "upgrade pgmkit to read it" if version > VERSION else "the file is damaged"
        raise FormatError(f"the format version is {version}, not {VERSION}: {advice}")
    model.take_choice("kind", ["bayesian_network"])
    undecided = model.take_list("undecided", list)
    listed = model.take_list("nodes", dict)

    records = [Record(fields, f"node {number}") for number, fields in enumerate(listed, 1)]
    names = distinct_names('"nodes"', [record.take("name", str) for record in records])
    kinds, states = {}, {}
    for name, record in zip(names, records, strict=True):
        record.label = f"node {name!r}"
        kinds[name] = cast(Kind, record.take_choice("kind", get_args(Kind)))
        states[name] = (
            checked_states(name, record.take_list("states", str, int, bool, float))
            if kinds[name] in _CATEGORICAL_KINDS
            else ()
        )
    encoding = read_encoding(model, states)
    model.finish()
    nodes = [
        _read_node(record, name, kinds[name], states, len(encoding.group_labels))
        for name, record in zip(names, records, strict=True)
    ]
    return Contents(nodes, undecided, encoding)


def _read_node(
    record: Record, name: str, kind: Kind, states: Mapping[str, tuple[State, ...]], groups: int
) -> Conditional:
    parents = distinct_names(f"the parents of {name!r}", record.take_list("parents", str))
    if unknown := [parent for parent in parents if parent not in states]:
        raise record.error("parents", f"names {unknown[0]!r:.60}, which is not a node")
    if list(parents) != sorted(parents):
        raise record.error("parents", "must be sorted by name")
    if kind == "table":
        return _read_table(record, name, parents, states)
    family = name, states[name], parents, tuple(states[parent] for parent in parents)
    if kind == "conditional_gaussian":
        return read_split(record, family)
    return read_regression(record, family, kind, groups)


def _read_table(
    record: Record, name: str, parents: tuple[str, ...], states: Mapping[str, tuple[State, ...]]
) -> Table:
    if not all(states[parent] for parent in parents):
        raise record.error("parents", "of a table must be categorical")
    if len(parents) > MOST_PARENTS:
        raise record.error("parents", f"must hold at most {MOST_PARENTS} names")
    shape = shape_of(name, parents, states)
    probabilities = _read_cells(record, "probabilities", shape)
    table = given_table(name, parents, states, probabilities)
    # We write every digit, so a row that needed scaling was altered, not rounded.
    if not np.array_equal(table.probabilities, probabilities):
        raise record.error("probabilities", "has a row that does not sum to 1")
    counts = None if record.take_null("counts") else _read_cells(record, "counts", shape)
    prior = None if record.take_null("prior") else _read_prior(record.take("prior", dict), name)
    record.finish()
    if counts is None:
        if prior is not None:
            raise record.error("prior", 'needs "counts"')
        return table
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.abs(estimate(counts, prior) - probabilities).max() <= 1e-12:
            raise record.error("probabilities", 'does not follow from "counts" and "prior"')
    return dataclasses.replace(table, counts=counts, prior=prior)


def _read_cells(record: Record, key: str, shape: tuple[int, ...]) -> Reals:
    cells = record.take_reals(key, shape)
    if cells.min() < 0:
        raise record.error(key, "must hold finite numbers, zero or more")
    return cells


def _read_prior(fields: dict[str, Any], name: str) -> priors.Prior:
    record = Record(fields, f"the prior of {name!r}")
    kind = priors.BY_NAME[record.take_choice("kind", list(priors.BY_NAME))]
    options = {
        field.name: record.take(field.name, float, int) for field in dataclasses.fields(kind)
    }
    record.finish()
    try:
        return kind(**options)
    except (ValueError, OverflowError) as error:
        raise FormatError(f"{record.label}: {error}") from None
