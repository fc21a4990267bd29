"""The Jaakkola format for local scores, which GOBNILP and blip use.

A line gives the number of variables. Then each has a line with its name and its number of parent
sets, and for each set a line with the score, the number of parents and their names.
"""

import re
from collections.abc import Iterator, Sequence

from pgmkit.base.errors import FormatError
from pgmkit.base.wording import counted, suggestion
from pgmkit.formats.parent_lists import ParentLists, ScoredSets, add_set


class _Lines:
    """The words of the lines that have any. `#` starts a comment."""

    def __init__(self, text: str) -> None:
        self.number = 0
        self._lines = iter(text.splitlines())

    def next_or_none(self) -> list[str] | None:
        for line in self._lines:
            self.number += 1
            if words := line.partition("#")[0].split():
                return words
        return None

    def next(self, wanted: str) -> list[str]:
        if (words := self.next_or_none()) is None:
            raise self.error(f"the file ends where {wanted} should follow")
        return words

    def count(self, words: list[str], length: int, wanted: str) -> int:
        """The last word of a line that must be `length` words long, as a number above zero."""
        if len(words) != length or not re.fullmatch(r"0*[1-9][0-9]{0,17}", words[-1]):
            raise self.error(f"expected {wanted}, at least 1; found {' '.join(words)!r:.60}")
        return int(words[-1])

    def error(self, fault: str) -> FormatError:
        return FormatError(f"line {self.number}: {fault}")


def read_jkl(text: str, names: Sequence[str] | None) -> ParentLists:
    lines = _Lines(text)
    wanted = "the number of variables"
    sets: dict[str, ScoredSets] = {}
    first_used: dict[str, int] = {}
    for _ in range(lines.count(lines.next(wanted), 1, wanted)):
        wanted = "a variable's name and its number of parent sets"
        header = lines.next(wanted)
        child, count = header[0], lines.count(header, 2, wanted)
        if child in sets:
            raise lines.error(f"the variable {child!r} appears twice")
        sets[child] = {}
        for _ in range(count):
            score, parents = _read_set(lines, child)
            if fault := add_set(sets, child, parents, score):
                raise lines.error(fault)
            for parent in parents:
                first_used.setdefault(parent, lines.number)
    if lines.next_or_none() is not None:
        raise lines.error(f"there is more after the {counted(len(sets), 'variable')} announced")
    for parent, number in first_used.items():
        if parent not in sets:
            hint = suggestion(parent, sets)
            raise FormatError(f"line {number}: the parent {parent!r} is not a variable{hint}")
    return ParentLists.from_sets(sets if names is None else _renamed(sets, names))


def write_jkl(lists: ParentLists, numbered: bool) -> Iterator[str]:
    spelt = {name: str(index) if numbered else name for index, name in enumerate(lists.names)}
    for name in spelt.values():
        if "#" in name or name.split() != [name] or not name.isprintable():
            raise FormatError(
                f"A .jkl file cannot spell the name {name!r}. Pass numbered=True, or save as .json."
            )
    yield f"{len(spelt)}\n"
    for child in lists.names:
        sets = lists.of(child)
        yield f"{spelt[child]} {len(sets)}\n"
        for parents, score in sets.items():
            yield (
                " ".join([repr(score), str(len(parents)), *map(spelt.__getitem__, parents)]) + "\n"
            )


def _read_set(lines: _Lines, child: str) -> tuple[float, list[str]]:
    words = lines.next(f"a parent set of {child!r}")
    try:
        if len(words) >= 2 and int(words[1]) == len(words) - 2:
            return float(words[0]), words[2:]
    except ValueError:
        pass
    raise lines.error(
        f"expected a score for {child!r}, a number of parents and that many names; "
        f"found {' '.join(words)!r:.60}"
    )


def _renamed(sets: dict[str, ScoredSets], names: Sequence[str]) -> dict[str, ScoredSets]:
    new = {str(index): name for index, name in enumerate(names)}
    if new.keys() != sets.keys():
        raise FormatError(
            f"{counted(len(names), 'name')} cannot stand for its {counted(len(sets), 'variable')}, "
            "which must be numbered from 0"
        )
    return {
        name: {
            tuple(sorted(new[p] for p in parents)): score for parents, score in sets[old].items()
        }
        for old, name in new.items()
    }
