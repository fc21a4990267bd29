"""The syntax of BIF, Cozman's Interchange Format for Bayesian Networks.

Each pattern takes a whole statement, which is several times faster than a token at a time.
Repeats are possessive, so that no input makes a pattern backtrack.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pgmkit.formats.declared import Variable
from pgmkit.formats.scanner import Scanner

_COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
_QUOTED = r'"[^"\r\n]*+"'
_SLASH = r"/(?![/*])"
# The format allows fewer characters, but published networks have states like <7.5 and Asy/Patch.
WORD = rf'(?:[^\s,|(){{}};"/]++|{_SLASH})++'
_PAD = rf"(?:[\s,|]++|{_COMMENT})*+"  # commas and bars count as spaces
_NAME = rf"(?:{_QUOTED}|{WORD})"
_LIST = rf'(?:[^(){{}};"/]++|{_SLASH}|{_QUOTED}|{_COMMENT})*+'

_SKIP_PAD = re.compile(_PAD)
_ITEM = re.compile(rf"{_COMMENT}|({_NAME})")
_PROSE = re.compile(rf'(?:{_NAME}|[();"]){_PAD}')
_BLOCK = re.compile(
    rf"(?:network\b(?:{_PAD}(?!variable\b){_NAME}){{0,8}}+"
    rf"|variable\b{_PAD}(?P<variable>{_NAME}(?: (?!variable\b){WORD}){{0,16}}+)"
    rf"|probability{_PAD}\((?P<family>{_LIST})\)){_PAD}\{{{_PAD}"
)
_PROPERTY = re.compile(rf'property\b(?:{_QUOTED}|[^;"]++|")*+;{_PAD}')
_TYPE = re.compile(
    rf"type\b{_PAD}discrete{_PAD}\[{_PAD}([0-9]{{1,9}}){_PAD}\]{_PAD}\{{({_LIST})\}}{_PAD};{_PAD}"
)
_PLAIN_BODY = re.compile(rf'(?:[^{{}}"/]++|{_SLASH})*+\}}')  # no brace in it can be hidden
_ENTRY = re.compile(rf"(?:\(({_LIST})\)|(table|default)\b)({_LIST});{_PAD}")


class Entry(NamedTuple):
    position: int
    keyword: str  # "table", "default", or "" for a row with labels
    labels: list[str]
    numbers: list[str]


class Distribution(NamedTuple):
    position: int
    family: list[str]  # the variable, then its parents
    body: slice  # the text after the opening brace, up to the closing one


class Parser(Scanner):
    _spaced_names = False  # pgmpy writes names with spaces bare, and parts them with commas

    def blocks(self) -> Iterator[Variable | Distribution]:
        networks = 0
        while header := self._next_header():
            if header["variable"] is not None:
                self._spaced_names |= " " in header["variable"] and '"' not in header["variable"]
                yield self._variable(header.start(), header["variable"].strip('"'))
            elif header["family"] is not None:
                family = (_phrases if self._spaced_names else _words)(header["family"])
                if not self.take(_PLAIN_BODY):
                    self._entries(len(family) - 1)
                yield Distribution(header.start(), family, slice(header.end(), self.position - 1))
            elif (networks := networks + 1) > 1:
                raise self.error(header.start(), "a second network starts here; keep one a file")
            elif self._block_continues():
                raise self.unexpected(self.position, "'property ...;' or '}'")

    def entries(self, block: Distribution) -> list[Entry]:
        self.position = block.body.start
        return self._entries(len(block.family) - 1)

    def _next_header(self) -> re.Match[str] | None:
        """The format allows any text between blocks. Text with a brace is a damaged block."""
        self.take(_SKIP_PAD)
        start = self.position
        while not (header := self.take(_BLOCK)) and self.take(_PROSE):
            pass
        if header:
            return header
        cut_short = self.text.startswith(("variable", "probability"), start)
        if cut_short or self.position < len(self.text):
            raise self.unexpected(
                start, "'network NAME {', 'variable NAME {' or 'probability ( NAMES ) {'"
            )
        return None

    def _variable(self, start: int, name: str) -> Variable:
        states = None
        while self._block_continues():
            declaration = self.take(_TYPE)
            if not declaration:
                raise self.unexpected(self.position, "'type discrete [ N ] { STATES };' or '}'")
            if states is not None:
                raise self.error(declaration.start(), f"{name!r} has a second type")
            states = _labels(declaration[2], int(declaration[1]))
            if len(states) != int(declaration[1]):
                raise self.error(
                    declaration.start(),
                    f"{name!r} declares {declaration[1]} states but lists {len(states)}",
                )
        if states is None:
            raise self.error(start, f"{name!r} has no type")
        return Variable(start, name, states)

    def _entries(self, parents: int) -> list[Entry]:
        entries = []
        while self._block_continues():
            before = self.position
            while entry := self.take(_ENTRY):
                labels, keyword, numbers = entry.groups("")
                entries.append(
                    Entry(entry.start(), keyword, _labels(labels, parents), _words(numbers))
                )
            if self.position == before:
                raise self.unexpected(
                    before, "'( STATES ) NUMBERS;', 'table NUMBERS;', 'default NUMBERS;' or '}'"
                )
        return entries

    def _block_continues(self) -> bool:
        """Pass any properties, and then the closing brace if it is next."""
        while self.take(_PROPERTY):
            pass
        closed = self.text.startswith("}", self.position)
        self.position += closed
        return not closed


def _words(text: str) -> list[str]:
    if '"' in text or "/" in text:
        return [item.strip('"') for item in _ITEM.findall(text) if item]
    return text.replace(",", " ").replace("|", " ").split()


def _phrases(text: str) -> list[str]:
    return [phrase.strip().strip('"') for phrase in re.split("[,|]", text)]


def _labels(text: str, expected: int) -> list[str]:
    """The words, unless it takes states with spaces in them to get the number expected."""
    words = _words(text)
    if len(words) > expected and not re.search(r'"|/[/*]', text):
        phrases = _phrases(text)
        if len(phrases) == expected and all(phrases):
            return phrases
    return words
