"""Netica's DNET format, as far as it describes discrete or discretised nature nodes.

Repeats in the patterns are possessive, so that no input makes them backtrack.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.data import State
from pgmkit.distributions.given import shape_of
from pgmkit.formats.contents import Contents
from pgmkit.formats.declared import (
    Family,
    Rows,
    States,
    Variable,
    assemble,
    certain_rows,
    parse_numbers,
    require_size,
    words_of,
)
from pgmkit.formats.scanner import OPEN_STRING, Scanner, without_comments
from pgmkit.formats.writing import nested, row_texts, spellable_tables

_STRING = re.compile(rf'{OPEN_STRING}"')
_SPACE = re.compile(r"\s*+")
_BLOCK = re.compile(r"(\w++)\s++(\w++)\s*+\{\s*+")
_CLOSE = re.compile(r"\}\s*+;?+\s*+")
_INLINE_BLOCK = rf'\{{(?:[^"{{}}]++|{OPEN_STRING}")*+\}}'  # as a font is given
_FIELD = re.compile(rf'(\w++)\s*+=((?:[^;"{{}}]++|{OPEN_STRING}"|{_INLINE_BLOCK})*+);\s*+')
_ID = "[A-Za-z][A-Za-z0-9_]{0,29}"


def write_dne(contents: Contents) -> Iterator[str]:
    tables = {node.name: node for node in spellable_tables(contents, "DNE", names=_ID, states=_ID)}
    yield "// ~->[DNET-1]->~\n\nbnet unknown {\n"
    for node in tables.values():
        yield (
            f"\nnode {node.name} {{\n  kind = NATURE;\n  discrete = TRUE;\n  chance = CHANCE;\n"
            f"  states = ({', '.join(map(str, node.states))});\n"
            f"  parents = ({', '.join(node.parents)});\n  probs ="
        )
        rows = (f"({row})" for row in row_texts(node.probabilities, ", "))
        yield from nested(rows, node.probabilities.shape[:-1], ",")
        yield ";\n  };\n"
    yield "};\n"


def read_dne(text: str, memory_limit: float | None) -> Contents:
    parser = _Parser(without_comments(text))
    variables, families = [], []
    for node in parser.nodes():
        kind = node.word("kind") or "NATURE"
        if kind == "CONSTANT":  # a title, a note or a parameter of an equation
            continue
        if kind != "NATURE" or any(word != "0" for word in node.words("delays")):
            about = "has a time delay" if kind == "NATURE" else f"is a {kind.lower():.60} node"
            message = f"{node.name!r} {about}, but pgmkit reads only static nature nodes"
            raise parser.error(node.position, message)
        variables.append(Variable(node.position, node.name, parser.states(node)))
        families.append(parser.family(node))
    return assemble(variables, families, parser.error, "table", memory_limit)


class _Node(NamedTuple):
    position: int
    name: str
    fields: dict[str, re.Match[str]]

    def words(self, key: str) -> list[str]:
        return words_of(self.fields[key][2]) if key in self.fields else []

    def word(self, key: str) -> str:
        return " ".join(self.words(key))


class _Parser(Scanner):
    def nodes(self) -> Iterator[_Node]:
        self.take(_SPACE)
        if not ((net := self.take(_BLOCK)) and net[1] == "bnet"):
            raise self.unexpected(0 if net else self.position, "'bnet NAME {'")
        blocks: list[_Node | None] = [None]  # those that are open; None for any but a node
        while blocks:
            if field := self.take(_FIELD):
                if blocks[-1] and blocks[-1].fields.setdefault(field[1], field) is not field:
                    raise self.error(field.start(), f"this node has {field[1]:.60} twice")
            elif block := self.take(_BLOCK):
                is_node = block[1] == "node" and len(blocks) == 1
                blocks.append(_Node(block.start(), block[2], {}) if is_node else None)
            elif not self.take(_CLOSE):
                raise self.unexpected(self.position, "'NAME = VALUE;', 'node NAME {' or '};'")
            elif node := blocks.pop():
                yield node
        if self.position < len(self.text):
            raise self.unexpected(self.position, "nothing after the network")

    def states(self, node: _Node) -> Sequence[State]:
        if "states" in node.fields:
            return node.words("states")
        titles = _STRING.findall(node.fields["statetitles"][2]) if node.word("statetitles") else []
        if titles and '""' not in titles:
            return [title[1:-1] for title in titles]
        levels = node.words("levels")
        if not levels:
            raise self.error(node.position, f"{node.name!r} has neither states nor levels")
        if node.word("discrete") == "FALSE":
            return [f"{low} - {high}" for low, high in itertools.pairwise(levels)]
        return list(parse_numbers(levels, node.position, self.error).tolist())

    def family(self, node: _Node) -> Family:
        names = [node.name, *node.words("parents")]
        if "probs" in node.fields:
            position = node.fields["probs"].start()
            cells = parse_numbers(node.words("probs"), position, self.error)
            return Family(node.position, names, Rows(cells, position))
        if "functable" in node.fields:
            return Family(node.position, names, functools.partial(self._function, node, names))
        message = f"{node.name!r} has no table; in Netica, convert its equation to one"
        raise self.error(node.position, message)

    def _function(self, node: _Node, names: Sequence[str], states: States) -> Rows:
        """Its results are states by name, or by number as #0, or a continuous node's values."""
        position, results = node.fields["functable"].start(), node.words("functable")
        shape = shape_of(node.name, names[1:], states)
        require_size(node.name, position, len(results) * shape[-1], shape, self.error)
        numbered = [f"#{code}" for code in range(shape[-1])]
        by_name = dict(zip(map(str, states[node.name]), numbered, strict=True))
        if node.word("discrete") == "FALSE" and not by_name.keys() >= set(results):
            levels, values = (
                parse_numbers(words, position, self.error)
                for words in (node.words("levels"), results)
            )
            bins = np.searchsorted(levels[1:-1], values, side="right")
            results = [f"#{code}" for code in bins]
        results = [by_name.get(result, result) for result in results]
        return certain_rows(node.name, results, numbered, position, self.error)
