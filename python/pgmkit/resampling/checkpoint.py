"""A bootstrap's finished replicates, in a JSON file that says what they were made from."""

import dataclasses
import hashlib
import inspect
import json
import os
import time
from collections.abc import Mapping, Set
from typing import Any, NamedTuple, Self

import numpy as np

from pgmkit.base import atomic, strict_json
from pgmkit.base.errors import FormatError, OptionError
from pgmkit.base.text_files import as_path
from pgmkit.base.version import __version__
from pgmkit.data import Dataset
from pgmkit.data.units import Whole
from pgmkit.graph import DAG
from pgmkit.graph.knowledge import Knowledge
from pgmkit.learning.structure import search
from pgmkit.resampling.recipe import Recipe

_OPENING = b'{"format": "pgmkit bootstrap checkpoint", '
# Saving more often loses less work in a crash. These keep it to about 2% of the time, as a rule of
# thumb.
_MIN_SECONDS_APART = 2.0
_WORK_TO_WRITING = 50


class Replicate(NamedTuple):
    """An equivalence class. The pair of columns a, b is a * columns + b, in order of name."""

    arcs: Whole
    edges: Whole


class Checkpoint:
    """In a `with` block, fills `done` from the file at the start, and saves it at the end."""

    def __init__(
        self, path: str | os.PathLike[str], recipe: Recipe, count: int, done: dict[int, Replicate]
    ) -> None:
        self._file, self._count, self._done = as_path(path), count, done
        self._columns = len(recipe.units.dataset.names)
        self._origin = _origin(recipe)
        self._rows: dict[int, list[object]] = {}  # as in the file, which may hold more than `count`
        self._due = time.monotonic() + _MIN_SECONDS_APART

    def __enter__(self) -> Self:
        atomic.rehearse(self._file)
        if self._file.exists() and self._file.stat().st_size > 0:
            try:
                self._read()
            except FormatError as error:
                raise FormatError(f"{self._file}: {error}. Delete it, or name another.") from None
        return self

    def __exit__(self, *exception: object) -> None:
        self._save()

    def save_if_due(self) -> None:
        if (began := time.monotonic()) >= self._due:
            self._save()
            now = time.monotonic()
            self._due = now + max(_MIN_SECONDS_APART, _WORK_TO_WRITING * (now - began))

    def _save(self) -> None:
        if not (new := self._done.keys() - self._rows.keys()):
            return
        rows = self._rows | {n: [n, *(pairs.tolist() for pairs in self._done[n])] for n in new}
        listed = [rows[number] for number in sorted(rows)]
        fields = {"origin": self._origin, "checksum": _digest(listed), "replicates": listed}
        with atomic.replacing(self._file) as stream:
            stream.write(_OPENING + json.dumps(fields, separators=(",", ":")).encode()[1:])
        self._rows = rows

    def _read(self) -> None:
        with self._file.open("rb") as stream:
            if stream.read(len(_OPENING)) != _OPENING:
                raise FormatError("this file is not a bootstrap's checkpoint")
            text = (b"{" + stream.read()).decode("ascii", "replace")
        record = strict_json.Record(strict_json.parse(text), "the checkpoint")
        origin = record.take("origin", dict)
        names = sorted(origin.keys() | self._origin.keys())
        if differ := [name for name in names if origin.get(name) != self._origin.get(name)]:
            raise OptionError(
                f"The checkpoint {self._file} is from another bootstrap, which differs in: "
                f"{', '.join(differ)}. Repeat that call, or delete the file, or name another."
            )
        listed = record.take_list("replicates", list)
        if not all(map(self._is_replicate, listed)) or record.take("checksum", str) != _digest(
            listed
        ):
            raise FormatError("the checkpoint's replicates are damaged")
        record.finish()
        for number, *pairs in listed:
            self._rows[number] = [number, *pairs]
            if number < self._count:
                self._done[number] = Replicate(*(np.array(codes, np.int64) for codes in pairs))

    def _is_replicate(self, row: list[object]) -> bool:
        match row:
            case [int(number), list(arcs), list(edges)]:
                pairs = range(self._columns**2)
                return number >= 0 and all(type(c) is int and c in pairs for c in arcs + edges)
        return False


def _origin(recipe: Recipe) -> dict[str, str]:
    """A digest of each thing that a replicate depends on."""
    settings, dataset = recipe.settings, recipe.units.dataset
    prior = settings.structure_prior
    resolved = {
        "method": recipe.method,
        "seed": recipe.seed,
        "by": recipe.units.by,
        "score": settings.score,
        "local_model": settings.model.name,
        "random_intercept": settings.model.random_intercept,
        "knowledge": settings.knowledge,
        "max_parents": settings.max_parents,
        "structure_prior": (
            [float(prior(n)) for n in range(len(dataset.names))] if callable(prior) else prior
        ),
        "memory_limit": None,  # a run that failed for want of memory may resume with more
    }
    usual = inspect.signature(search).parameters
    given = {name: value for name, value in recipe.options.items() if value != usual[name].default}
    options = given | resolved
    return {
        "pgmkit version": __version__,
        "data": _data_digest(dataset),
        **{name: _digest(_plain(value)) for name, value in options.items() if value is not None},
    }


def _plain(value: object) -> object:
    """The value in a form whose repr is complete, and the same in every process."""
    if isinstance(value, Knowledge):
        return _plain(value._identity())
    if isinstance(value, DAG):
        return value.arcs
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return type(value).__name__, _plain(fields)
    if isinstance(value, Mapping):
        return _plain(value.items())
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=repr)
    return list(map(_plain, value)) if isinstance(value, (tuple, list)) else value


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _data_digest(dataset: Dataset) -> str:
    types, states, interventions = dataset.types, dataset.states, dataset.interventions
    arrays: list[Any] = [dataset.weights, dataset.groups]
    labels = []
    for name in sorted(types):
        labels.append((name, types[name], states.get(name)))
        arrays += [(dataset.codes if name in states else dataset.values)(name)]
        arrays += [interventions.get(name)]
    digests = [a if a is None else hashlib.sha256(a.tobytes()).hexdigest() for a in arrays]
    return _digest((labels, digests))
