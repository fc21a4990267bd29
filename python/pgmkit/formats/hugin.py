"""Hugin's NET language, as far as it describes discrete chance nodes and their tables.

Repeats in the patterns are possessive, so that no input makes them backtrack.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pgmkit.data import State
from pgmkit.distributions import Table
from pgmkit.formats.contents import Contents
from pgmkit.formats.declared import Family, Rows, Variable, assemble, parse_numbers
from pgmkit.formats.scanner import Scanner
from pgmkit.formats.writing import row_texts, spellable_tables

_OPEN_STRING = r'"(?:[^"\\]++|\\(?s:.))*+'
_NAME = r'[^\s(){}|,;="]++'  # the language has only C's names, but other writers use more

_STRING_OR_COMMENT = re.compile(rf'({_OPEN_STRING}"?)|%[^\r\n]*+')
_SPACE = re.compile(r"\s*+")
_CLASS = re.compile(rf"class\s++{_NAME}\s*+\{{\s*+")
_NET = re.compile(r"net\s*+\{\s*+")
_NODE = re.compile(
    r"((?:(?:discrete|continuous)\s++)?+(?:node|decision|utility|function|instance))"
    rf"\s++({_NAME})\s*+"
)
_POTENTIAL = re.compile(r'potential\s*+\(([^(){}|;"]*+)(?:\|([^(){}|;"]*+))?+\)\s*+\{\s*+')
_ATTRIBUTE = re.compile(rf'({_NAME})\s*+=((?:[^;"{{}}]++|{_OPEN_STRING}")*+);\s*+')
_OPEN, _CLOSE = re.compile(r"\{\s*+"), re.compile(r"\}\s*+")
_ITEM = re.compile(rf'{_OPEN_STRING}"|[^\s(),"]++')


def write_net(contents: Contents) -> Iterator[str]:
    tables = spellable_tables(contents, "NET", names="[A-Za-z_][A-Za-z0-9_]*", states=r'[^"\\]+')
    yield "net\n{\n}\n"
    for node in tables:
        yield f"\nnode {node.name}\n{{\n"
        yield from (f"  {line};\n" for line in _state_attributes(node.states))
        yield "}\n"
    for node in tables:
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        yield f"\npotential ( {node.name}{given} )\n{{\n  data ="
        yield from _nested_rows(node)
        yield ";\n}\n"


def _state_attributes(states: Sequence[State]) -> list[str]:
    if states == (False, True) and isinstance(states[0], bool):
        return ['states = ( "false" "true" )', "subtype = boolean"]
    attributes = ["states = ( " + " ".join(f'"{state}"' for state in states) + " )"]
    numbers = [float(x) for x in states if not isinstance(x, str | bool) and abs(x) <= 2**53]
    if len(numbers) == len(states) and numbers == sorted(numbers):  # Hugin's must rise
        attributes += ["subtype = number", f"state_values = ( {' '.join(map(str, states))} )"]
    return attributes


def _nested_rows(node: Table) -> Iterator[str]:
    """The rows, with a pair of brackets round each run of a parent's states."""
    shape = node.probabilities.shape[:-1]
    runs = [math.prod(shape[axis:]) for axis in range(len(shape))]
    opened = len(runs)
    for count, row in enumerate(row_texts(node.probabilities), 1):
        closed = sum(count % run == 0 for run in runs)
        yield f"\n    {'(' * opened:>{len(runs)}}( {row} ){')' * closed}"
        opened = closed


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
        self.families: list[Family] = []

    def read(self) -> None:
        self.take(_SPACE)
        in_class = self.take(_CLASS)
        while not (self.take(_CLOSE) if in_class else self.position == len(self.text)):
            if header := self.take(_NODE):
                self.variables.append(self._node(header))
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
        if kind not in ("node", "discrete node"):
            raise self.error(
                header.start(),
                f"{name!r} is declared as {kind!r}, but pgmkit reads only discrete chance nodes",
            )
        if not self.take(_OPEN):
            raise self.unexpected(self.position, "'{'")
        attributes = self._attributes()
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
        words = _words(values.text)
        numbers = parse_numbers(words, values.position, self.error)
        needed = len(labels) + are_edges if labels else max(len(words), 1)
        if len(words) != needed or not (numbers[:-1] <= numbers[1:]).all():
            raise self.error(values.position, f"{name!r} needs {needed} state_values that rise")
        if not are_edges:
            return list(numbers.tolist())
        if labels and all(labels):
            return labels
        return [f"{low} - {high}" for low, high in itertools.pairwise(words)]

    def _potential(self, header: re.Match[str]) -> Family:
        children, parents = map(_words, header.groups(""))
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
        cells = parse_numbers(_words(text), position, self.error)
        return Family(header.start(), children + parents, Rows(cells, position))


def _words(text: str) -> list[str]:
    """Brackets in a list only guide the eye."""
    return text.replace("(", " ").replace(")", " ").replace(",", " ").split()


def _unquote(item: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", item[1:-1]) if item.startswith('"') else item
