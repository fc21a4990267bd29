"""The UAI competitions' format, as numbered variables and plain factors over them."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.base.errors import FormatError
from pgmkit.data.table import MAX_STATES, Reals
from pgmkit.distributions.conditional import MAX_PARENTS
from pgmkit.formats.declared import parse_numbers
from pgmkit.formats.scanner import Scanner
from pgmkit.formats.writing import row_texts

KINDS = ("BAYES", "MARKOV")
FIRST_SIZE = 2  # the position of the first variable's size

# The 2016 competition's comments are lines that start with c. aGrUM and pgmpy use #.
_COMMENT = re.compile(r"#[^\r\n]*+|c(?<![^\r\n]c)(?!\S)[^\r\n]*+")
_WITH_EXPONENT = re.compile(r"(?<!\S)[^\se]++e\S++")


class Factor(NamedTuple):
    scope: Sequence[int]
    cells: Reals  # the last variable of the scope changes fastest


def write_factors(kind: str, sizes: Sequence[int], factors: Sequence[Factor]) -> Iterator[str]:
    yield f"{kind}\n{len(sizes)}\n{' '.join(map(str, sizes))}\n{len(factors)}\n"
    for scope, _ in factors:
        yield " ".join(map(str, (len(scope), *scope))) + "\n"
    for _, cells in factors:
        yield f"\n{cells.size}\n"
        for row in row_texts(cells):
            yield f" {_WITH_EXPONENT.sub(_positional, row) if 'e' in row else row}\n"


def _positional(number: re.Match[str]) -> str:
    """pgmpy reads no exponents."""
    return np.format_float_positional(float(number[0]), trim="0")


class FactorFile:
    """A file's contents. Positions count its words, and no count is trusted beyond them."""

    def __init__(self, text: str) -> None:
        self._scanner = Scanner(_COMMENT.sub("", text))
        self._words = self._scanner.text.split()
        self._next = 0
        [word] = self._take(1, "BAYES or MARKOV")
        self.kind = word.upper()
        if self.kind not in KINDS:
            raise self.error(0, f"expected BAYES or MARKOV but found {word!r:.60}")
        self.sizes = [
            self._whole("a number of states", 1, MAX_STATES)
            for _ in range(self._whole("the number of variables", 1))
        ]
        self.scope_positions: list[int] = []
        self.cell_positions: list[int] = []
        scopes = [self._scope() for _ in range(self._whole("the number of functions", 0))]
        self.factors = [Factor(scope, self._cells(scope)) for scope in scopes]
        if self._next < len(self._words):
            found = self._words[self._next]
            raise self.error(self._next, f"expected the end of the file but found {found!r:.60}")

    def error(self, position: int, message: str) -> FormatError:
        starts = (word.start() for word in re.finditer(r"\S+", self._scanner.text))
        offset = next(itertools.islice(starts, position, None), len(self._scanner.text.rstrip()))
        return self._scanner.error(offset, message)

    def _scope(self) -> list[int]:
        self.scope_positions.append(self._next)
        length = self._whole("the size of a scope", 0, MAX_PARENTS + 1)
        scope = [self._whole("a variable's number", 0, len(self.sizes) - 1) for _ in range(length)]
        if len(set(scope)) < length:
            raise self.error(self.scope_positions[-1], "this scope has a variable twice")
        return scope

    def _cells(self, scope: Sequence[int]) -> Reals:
        position, needed = self._next, math.prod(self.sizes[variable] for variable in scope)
        self.cell_positions.append(position)
        if (count := self._whole("the size of a table", 0)) != needed:
            raise self.error(
                position, f"the table over {scope} needs {needed} entries, not {count}"
            )
        words = self._take(count, f"{count:,} entries for the table over {scope}")
        return parse_numbers(words, position, self.error)

    def _whole(self, what: str, least: int, most: float = math.inf) -> int:
        [word] = self._take(1, what)
        if not (word.isdecimal() and len(word) < 19 and least <= int(word) <= most):
            allowed = f"from {least}" + ("" if most == math.inf else f" to {most:,}")
            raise self.error(
                self._next - 1, f"expected {what}, a whole number {allowed}, but found {word!r:.60}"
            )
        return int(word)

    def _take(self, count: int, what: str) -> list[str]:
        if self._next + count > len(self._words):
            raise self.error(self._next, f"expected {what} but the file ends too soon")
        self._next += count
        return self._words[self._next - count : self._next]
