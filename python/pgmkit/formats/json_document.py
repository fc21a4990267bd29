"""What all kinds of model share in pgmkit's own format. docs/model-format.md specifies it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from pgmkit.base.errors import FormatError
from pgmkit.base.strict_json import Record, parse

VERSION = 2  # which only adds to version 1, so that one reader serves both

_TEXT_OR_INFINITY = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity')


def write_document(
    kind: str, fields: Mapping[str, object], lists: Mapping[str, Iterable[str]]
) -> Iterator[str]:
    """The text in pieces: a line for each field, then `lists` of items that are spelt already."""
    yield f'{{\n  "format": "pgmkit",\n  "version": {VERSION},\n  "kind": "{kind}"'
    for key, value in fields.items():
        yield f',\n  "{key}": {spell(value)}'
    for key, items in lists.items():
        yield f',\n  "{key}": ['
        for index, item in enumerate(items):
            yield f"{',' if index else ''}\n    {item}"
        yield "\n  ]"
    yield "\n}\n"


def spell(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if "Infinity" not in text:
        return text
    # A state may be infinite. JSON has no word for that, but this number reads as it.
    return _TEXT_OR_INFINITY.sub(lambda found: found[0] if '"' in found[0] else "1e999", text)


def open_document(text: str) -> Record:
    """The model's fields, but for the format and version."""
    document = parse(text)
    if not isinstance(document, dict) or document.get("format") != "pgmkit":
        raise FormatError('this is JSON, but not a pgmkit model: it has no "format": "pgmkit"')
    model = Record(document, "the model")
    model.take("format", str)
    if not 1 <= (version := model.take("version", int)) <= VERSION:
        advice = "upgrade pgmkit to read it" if version > VERSION else "the file is damaged"
        raise FormatError(f"the format version is {version}, not {VERSION}: {advice}")
    return model
