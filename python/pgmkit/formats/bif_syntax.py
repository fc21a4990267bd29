"""The syntax of BIF, Cozman's Interchange Format for Bayesian Networks.

Each pattern takes a whole statement, which is several times faster than a token at a time.
Repeats are possessive, so that no input makes a pattern backtrack.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pgmkit.errors import FormatError

_COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
_QUOTED = r'"[^"\r\n]*+"'
_SLASH = r"/(?![/*])"
# The format allows fewer characters, but published networks have states like <7.5 and Asy/Patch.
_WORD = rf'(?:[^\s,|(){{}};"/]++|{_SLASH})++'
_GAP = rf"(?:[\s,|]++|{_COMMENT})*+"  # commas and bars count as spaces
_NAME = rf"(?:{_QUOTED}|{_WORD})"
_LIST = rf'(?:[^(){{}};"/]++|{_SLASH}|{_QUOTED}|{_COMMENT})*+'

_SKIP_GAP = re.compile(_GAP)
_ITEM = re.compile(rf"{_COMMENT}|({_NAME})")
_PROSE = re.compile(rf'(?:{_NAME}|[();"]){_GAP}')
_BLOCK = re.compile(
    rf"(?:network\b(?:{_GAP}(?!variable\b){_NAME}){{0,8}}+"
    rf"|variable\b{_GAP}(?P<variable>{_NAME})"
    rf"|probability{_GAP}\((?P<family>{_LIST})\)){_GAP}\{{{_GAP}"
)
_PROPERTY = re.compile(rf'property\b(?:{_QUOTED}|[^;"]++|")*+;{_GAP}')
_TYPE = re.compile(
    rf"type\b{_GAP}discrete{_GAP}\[{_GAP}([0-9]{{1,9}}){_GAP}\]{_GAP}\{{({_LIST})\}}{_GAP};{_GAP}"
)
_ENTRY = re.compile(rf"(?:\(({_LIST})\)|(table|default)\b)({_LIST});{_GAP}")


class Variable(NamedTuple):
    position: int
    name: str
    states: list[str]


class Entry(NamedTuple):
    position: int
    keyword: str  # "table", "default", or "" for a row with labels
    labels: list[str]
    numbers: list[str]


class Distribution(NamedTuple):
    position: int
    family: list[str]  # the variable, then its parents
    entries: list[Entry]


class Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def error(self, position: int, message: str) -> FormatError:
        line = len(re.findall(r"\r\n?|\n", self._text[:position])) + 1
        return FormatError(f"line {line}: {message}")

    def blocks(self) -> Iterator[Variable | Distribution]:
        networks = 0
        while header := self._next_header():
            if header["variable"] is not None:
                yield self._variable(header.start(), header["variable"].strip('"'))
            elif header["family"] is not None:
                yield Distribution(header.start(), _words(header["family"]), self._entries())
            elif (networks := networks + 1) > 1:
                raise self.error(header.start(), "a second network starts here; keep one a file")
            elif self._block_continues():
                raise self._unexpected(self._position, "'property ...;' or '}'")

    def _next_header(self) -> re.Match[str] | None:
        """The format allows any text between blocks. Text with a brace is a damaged block."""
        self._take(_SKIP_GAP)
        start = self._position
        while not (header := self._take(_BLOCK)) and self._take(_PROSE):
            pass
        if header:
            return header
        cut_short = self._text.startswith(("variable", "probability"), start)
        if cut_short or self._position < len(self._text):
            raise self._unexpected(
                start, "'network NAME {', 'variable NAME {' or 'probability ( NAMES ) {'"
            )
        return None

    def _variable(self, start: int, name: str) -> Variable:
        states = None
        while self._block_continues():
            declaration = self._take(_TYPE)
            if not declaration:
                raise self._unexpected(self._position, "'type discrete [ N ] { STATES };' or '}'")
            if states is not None:
                raise self.error(declaration.start(), f"{name!r} has a second type")
            states = _words(declaration[2])
            if len(states) != int(declaration[1]):
                raise self.error(
                    declaration.start(),
                    f"{name!r} declares {declaration[1]} states but lists {len(states)}",
                )
        if states is None:
            raise self.error(start, f"{name!r} has no type")
        return Variable(start, name, states)

    def _entries(self) -> list[Entry]:
        entries = []
        while self._block_continues():
            before = self._position
            while entry := self._take(_ENTRY):
                labels, keyword, numbers = entry.groups("")
                entries.append(Entry(entry.start(), keyword, _words(labels), _words(numbers)))
            if self._position == before:
                raise self._unexpected(
                    before, "'( STATES ) NUMBERS;', 'table NUMBERS;', 'default NUMBERS;' or '}'"
                )
        return entries

    def _block_continues(self) -> bool:
        """Pass any properties, and then the closing brace if it is next."""
        while self._take(_PROPERTY):
            pass
        closed = self._text.startswith("}", self._position)
        self._position += closed
        return not closed

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._position):
            self._position = match.end()
        return match

    def _unexpected(self, position: int, expected: str) -> FormatError:
        found = self._text[position : position + 60].splitlines()
        return self.error(
            position,
            f"expected {expected} but found {repr(found[0]) if found else 'the end of the file'}",
        )


def _words(text: str) -> list[str]:
    if '"' in text or "/" in text:
        return [item.strip('"') for item in _ITEM.findall(text) if item]
    return text.replace(",", " ").replace("|", " ").split()
