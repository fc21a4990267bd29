"""A score cache's files: our JSON, which keeps its settings, and the Jaakkola format."""

import dataclasses
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from pgmkit import scores
from pgmkit.base import strict_json, text_files
from pgmkit.base.errors import FormatError, KnowledgeError
from pgmkit.base.strict_json import Record
from pgmkit.formats.jkl import read_jkl, write_jkl
from pgmkit.formats.json_prior import network_fields, read_network
from pgmkit.formats.parent_lists import ParentLists, ScoredSets, add_set
from pgmkit.graph.knowledge import Knowledge, checked_knowledge
from pgmkit.graph.names import distinct_names
from pgmkit.learning.structure.settings import A_FUNCTION, IMPORTED, Settings, checked_max_parents
from pgmkit.options.local_models import checked_local_model

State = tuple[ParentLists, Settings, bool]

_FORMAT = "pgmkit score cache"
_VERSION = 1


def read(
    path: str | os.PathLike[str], names: Sequence[str] | None, memory_limit: float | None
) -> State:
    labels = None if names is None else distinct_names("names", names, ordered=True)

    def from_jkl(text: str) -> State:
        return read_jkl(text, labels), Settings(), True

    readers = ({} if labels else {".json": _read_json}) | {".jkl": from_jkl, ".scores": from_jkl}
    return text_files.read(path, readers, "score caches", memory_limit)


def write(path: str | os.PathLike[str], state: State, numbered: bool) -> None:
    writers = {".json": lambda: _write_json(*state), ".jkl": lambda: write_jkl(state[0], numbered)}
    text_files.write(path, writers, "score caches")


def _write_json(lists: ParentLists, settings: Settings, pruned: bool) -> Iterator[str]:
    score, knowledge = settings.score, settings.knowledge
    score_names = {kind: name for name, kind in scores.BY_NAME.items()}
    is_ours = isinstance(score, scores.Score)
    parents = knowledge.allowed_parents
    header = {
        "format": _FORMAT,
        "version": _VERSION,
        "pruned": pruned,
        "score": score_names.get(type(score), A_FUNCTION)
        if isinstance(score, scores.Score)
        else score,
        "score_options": vars(score) if is_ours and type(score) in score_names else {},
        "local_model": settings.model.name,
        "random_intercept": settings.model.random_intercept,
        "structure_prior": settings.structure_prior or "uniform",
        "max_parents": settings.max_parents,
        "required": sorted(knowledge.required),
        "forbidden": sorted(knowledge.forbidden),
        "allowed": None if knowledge.allowed is None else sorted(knowledge.allowed),
        "allowed_parents": None if parents is None else sorted(parents),
        "tiers": knowledge.tiers,
        "covariates": knowledge.covariates,
        "arc_priors": [[*arc, p] for arc, p in knowledge.arc_priors.items()],
        "types": settings.types,
        "experiments": settings.experiments,
        "omits_families": settings.omits_families,
    }
    yield json.dumps(header, default=network_fields)[:-1] + ', "sets": {'
    for position, child in enumerate(lists.names):
        rows = [[score, *parents] for parents, score in lists.of(child).items()]
        yield f"{',' if position else ''}\n{json.dumps(child)}: {json.dumps(rows)}"
    yield "}}\n"


def _read_json(text: str) -> State:
    fields = strict_json.parse(text)
    if not isinstance(fields, dict) or fields.get("format") != _FORMAT:
        raise FormatError("this is not a pgmkit score cache")
    record = Record(fields, "the cache")
    record.take("format", str)
    if (version := record.take("version", int)) != _VERSION:
        raise FormatError(f"the cache has format version {version}; upgrade pgmkit to read it")
    pruned, rows = record.take("pruned", bool), record.take("sets", dict)
    try:
        settings = _read_settings(record, tuple(rows))
    except KnowledgeError as error:
        raise FormatError(str(error)) from None
    record.finish()
    return _read_sets(rows, settings), settings, pruned


def _read_settings(record: Record, names: tuple[str, ...]) -> Settings:
    score: Any = record.take_choice("score", [*scores.BY_NAME, A_FUNCTION, IMPORTED])
    options = record.take("score_options", dict)
    if kind := scores.BY_NAME.get(score):
        if options.keys() != {field.name for field in dataclasses.fields(kind)}:
            raise record.error("score_options", f"are not those of {score}")
        if options.get("network") is not None:
            options["network"] = read_network(options["network"])
        score = kind(**options)
    beliefs = record.take_list("arc_priors", list)
    if any(list(map(type, belief)) != [str, str, float] for belief in beliefs):
        raise record.error("arc_priors", "must hold a parent, a child and a probability each")
    knowledge = Knowledge(
        **{
            option: record.take(option, list)
            for option in ("required", "forbidden", "tiers", "covariates")
        },
        allowed=record.take("allowed", list, type(None)),
        allowed_parents=record.take("allowed_parents", list, type(None)),
        arc_priors={(parent, child): p for parent, child, p in beliefs},
    )
    model = checked_local_model(
        record.take("local_model", str), record.take("random_intercept", bool)
    )
    types = record.take("types", dict)
    if score != IMPORTED and (
        types.keys() != set(names) or set(map(type, types.values())) != {str}
    ):
        raise record.error("types", "must give the type of each variable")
    prior = record.take_choice("structure_prior", ["uniform", "size", A_FUNCTION])
    settings = Settings(
        score=score,
        model=model,
        knowledge=checked_knowledge(knowledge, names),
        max_parents=checked_max_parents(record.take("max_parents", int, dict, type(None)), names),
        structure_prior=None if prior == "uniform" else prior,
        types=types,
        experiments=record.take("experiments", dict),
        omits_families=record.take("omits_families", bool),
    )
    if score == IMPORTED and settings != Settings():
        raise FormatError("imported scores have no settings, but this file gives some")
    return settings


def _read_sets(rows: dict[str, Any], settings: Settings) -> ParentLists:
    sets: dict[str, ScoredSets] = {name: {} for name in rows}
    if not sets:
        raise FormatError("the cache has no variables")
    for child, listed in rows.items():
        if not isinstance(listed, list) or not listed:
            raise FormatError(f"{child!r} must have a list of parent sets")
        required = {parent for parent, head in settings.knowledge.required if head == child}
        permitted = {name for name in sets if settings.knowledge.permits(name, child)}
        limit = settings.parent_limit(child)
        for row in listed:
            items: list[Any] = row if isinstance(row, list) and row else [None]
            score, *parents = items
            if type(score) is not float or not all(isinstance(name, str) for name in parents):
                raise FormatError(f"{child!r} has {row!r:.60}, not a score and its parents' names")
            if not required <= set(parents) <= permitted or (
                limit is not None and len(parents) > limit
            ):
                raise FormatError(f"the cache's own settings rule out {child!r} given {parents}")
            if fault := add_set(sets, child, parents, score):
                raise FormatError(fault)
    return ParentLists.from_sets(sets)
