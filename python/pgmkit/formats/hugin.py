"""Hugin's NET language, as far as it describes chance nodes.

Repeats in the patterns are possessive, so that no input makes them backtrack.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.base.errors import FormatError
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.formats.contents import Contents
from pgmkit.formats.declared import (
    Density,
    Family,
    Rows,
    Variable,
    assemble,
    parse_numbers,
    words_of,
)
from pgmkit.formats.hugin_normals import is_normal, read_normals, spell_normals
from pgmkit.formats.scanner import OPEN_STRING, Scanner
from pgmkit.formats.writing import nested, only_tables, require_spellable_nodes, row_texts

_NAME = r'[^\s(){}|,;="]++'  # the language has only C's names, but other writers use more

_KEYWORDS = (
    "net|class|node|potential|discrete|continuous|decision|utility|function|instance|temporal"
    "|data|normal"
)
_WRITTEN_NAME = rf"(?!(?:{_KEYWORDS})\Z)[A-Za-z_][A-Za-z0-9_]*"

_STRING_OR_COMMENT = re.compile(rf'({OPEN_STRING}"?)|%[^\r\n]*+')
_SPACE = re.compile(r"\s*+")
_CLASS = re.compile(rf"class\s++{_NAME}\s*+\{{\s*+")
_NET = re.compile(r"net\s*+\{\s*+")
_NODE = re.compile(
    r"((?:(?:discrete|continuous)\s++)?+(?:node|decision|utility|function|instance))"
    rf"\s++({_NAME})\s*+"
)
_POTENTIAL = re.compile(r'potential\s*+\(([^(){}|;"]*+)(?:\|([^(){}|;"]*+))?+\)\s*+\{\s*+')
_ATTRIBUTE = re.compile(rf'({_NAME})\s*+=((?:[^;"{{}}]++|{OPEN_STRING}")*+);\s*+')
_OPEN, _CLOSE = re.compile(r"\{\s*+"), re.compile(r"\}\s*+")
_ITEM = re.compile(rf'{OPEN_STRING}"|[^\s(),"]++')


def write_net(contents: Contents) -> Iterator[str]:
    for node in contents.nodes:
        if not (node._is_discrete or is_normal(node)):
            raise FormatError(
                f"NET holds only tables and linear normal nodes, but {node.name!r} is a "
                f"{node.kind} node. Save the network as .json, or learn it with "
                "local_model='conditional_gaussian' and without groups"
            )
    discrete = contents._replace(nodes=[node for node in contents.nodes if node._is_discrete])
    tables = {node.name: node for node in only_tables(discrete, "NET")}
    nodes = [tables.get(node.name, node) for node in contents.nodes]
    require_spellable_nodes(nodes, "NET", names=_WRITTEN_NAME, states=r'[^"\\]+')
    yield "net\n{\n}\n"
    for node in nodes:
        yield f"\n{'' if node.states else 'continuous '}node {node.name}\n{{\n"
        yield from (f"  {line};\n" for line in _state_attributes(node.states) if node.states)
        yield "}\n"
    for node in nodes:
        known = dict(zip(node.parents, node.parent_states, strict=True))
        parents = sorted(known, key=lambda parent: not known[parent])  # the discrete ones first
        given = f" | {' '.join(parents)}" if parents else ""
        yield f"\npotential ( {node.name}{given} )\n{{\n  data ="
        if node.states:
            entries: Iterable[str] = (f"( {row} )" for row in row_texts(node._cpt()))
        else:
            entries = spell_normals(node)
        yield from nested(entries, [len(states) for states in known.values() if states])
        yield ";\n}\n"


def _state_attributes(states: Sequence[State]) -> list[str]:
    if states == (False, True) and isinstance(states[0], bool):
        return ['states = ( "false" "true" )', "subtype = boolean"]
    attributes = ["states = ( " + " ".join(f'"{state}"' for state in states) + " )"]
    numbers = [float(x) for x in states if not isinstance(x, str | bool) and abs(x) <= 2**53]
    if len(numbers) == len(states) and numbers == sorted(numbers):  # Hugin's must rise
        attributes += ["subtype = number", f"state_values = ( {' '.join(map(str, states))} )"]
    return attributes


def read_net(text: str, memory_limit: float | None) -> Contents:
    # Without their comments, the lines keep their numbers.
    parser = _Parser(_STRING_OR_COMMENT.sub(lambda match: match[1] or "", text))
    parser.read()
    return assemble(parser.variables, parser.families, parser.error, "potential", memory_limit)


class _Attribute(NamedTuple):
    position: int
    text: str


class _Parser(Scanner):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.variables: list[Variable] = []
        self.families: list[Family | Density] = []
        self._sizes: dict[str, int | None] = {}  # the number of states; None if continuous

    def read(self) -> None:
        self.take(_SPACE)
        in_class = self.take(_CLASS)
        while not (self.take(_CLOSE) if in_class else self.position == len(self.text)):
            if header := self.take(_NODE):
                self.variables.append(node := self._node(header))
                self._sizes[node.name] = None if node.states is None else len(node.states)
            elif header := self.take(_POTENTIAL):
                self.families.append(self._potential(header))
            elif self.take(_NET):
                self._attributes()
            elif not (in_class and self.take(_ATTRIBUTE)):
                raise self.unexpected(
                    self.position, "'net {', 'node NAME {' or 'potential ( NAME | PARENTS ) {'"
                )
        if self.position < len(self.text):
            raise self.unexpected(self.position, "nothing after the class")

    def _attributes(self) -> dict[str, _Attribute]:
        """Those up to the block's closing brace."""
        found: dict[str, _Attribute] = {}
        while match := self.take(_ATTRIBUTE):
            if match[1] in found and match[1] in ("states", "subtype", "state_values", "data"):
                raise self.error(match.start(), f"this block has {match[1]} twice")
            found[match[1]] = _Attribute(match.start(), match[2])
        if not self.take(_CLOSE):
            raise self.unexpected(self.position, "'NAME = VALUE;' or '}'")
        return found

    def _node(self, header: re.Match[str]) -> Variable:
        kind, name = " ".join(header[1].split()), header[2]
        if kind not in ("node", "discrete node", "continuous node"):
            raise self.error(
                header.start(),
                f"{name!r} is declared as {kind!r}, but pgmkit reads only chance nodes",
            )
        if not self.take(_OPEN):
            raise self.unexpected(self.position, "'{'")
        attributes = self._attributes()
        if kind == "continuous node":
            return Variable(header.start(), name, None)
        absent = _Attribute(header.start(), "")
        labels = list(map(_unquote, _ITEM.findall(attributes.get("states", absent).text)))
        subtype = attributes.get("subtype", absent)
        match subtype.text.strip():
            case "" | "label":
                states: Sequence[State] = labels
            case "boolean":
                states = self._truths(name, labels, subtype)
            case "number" | "interval" as word:
                values = attributes.get("state_values", absent)
                states = self._numeric(name, labels, values, are_edges=word == "interval")
            case word:
                raise self.error(subtype.position, f"{word!r:.60} is not a subtype")
        return Variable(header.start(), name, states)

    def _truths(self, name: str, labels: list[str], subtype: _Attribute) -> Sequence[State]:
        if [label.lower() for label in labels] not in ([], ["", ""], ["false", "true"]):
            raise self.error(
                subtype.position, f'{name!r} is boolean, so its states must be "false" "true"'
            )
        return False, True

    def _numeric(
        self, name: str, labels: list[str], values: _Attribute, *, are_edges: bool
    ) -> Sequence[State]:
        words = words_of(values.text)
        numbers = parse_numbers(words, values.position, self.error)
        needed = len(labels) + are_edges if labels else max(len(words), 1)
        if len(words) != needed or not (numbers[:-1] <= numbers[1:]).all():
            raise self.error(values.position, f"{name!r} needs {needed} state_values that rise")
        if not are_edges:
            return list(numbers.tolist())
        if labels and all(labels):
            return labels
        return [f"{low} - {high}" for low, high in itertools.pairwise(words)]

    def _potential(self, header: re.Match[str]) -> Family | Density:
        children, parents = map(words_of, header.groups(""))
        if len(children) != 1:
            raise self.error(header.start(), "a potential must have one node before its '|'")
        attributes = self._attributes()
        if "data" not in attributes:
            holds = "an expression instead of data" if "model_data" in attributes else "no data"
            raise self.error(
                header.start(),
                f"the potential of {children[0]!r} has {holds}; save it with its table filled in",
            )
        position, text = attributes["data"]
        names = children + parents
        if self._sizes.get(children[0], 0) is None:
            build = functools.partial(read_normals, names, text, position, self.error)
            return Density(header.start(), names, build)
        cells = parse_numbers(words_of(text), position, self.error)
        if size := self._sizes.get(children[0]):
            cells = _normalised(cells, size)
        return Family(header.start(), names, Rows(cells, position))


def _normalised(cells: Reals, states: int) -> Reals:
    """Hugin takes each row as weights. Whole numbers are surely meant so; others may be a slip."""
    if cells.size % states or not np.isfinite(cells).all():
        return cells
    rows = cells.reshape(-1, states)
    are_weights = ((rows % 1 == 0) & (rows >= 0) & (rows < 2**53)).all(axis=1) & rows.any(axis=1)
    rows[are_weights] /= rows[are_weights].sum(axis=1, keepdims=True)
    return cells


def _unquote(item: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", item[1:-1]) if item.startswith('"') else item
