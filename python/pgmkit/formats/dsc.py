"""Microsoft's DSC format, as MSBNx and bnlearn write it."""

import functools
import itertools
import re
from collections.abc import Iterator

from pgmkit.formats.bif import Filling
from pgmkit.formats.bif_syntax import Entry
from pgmkit.formats.contents import Contents
from pgmkit.formats.declared import Family, Rows, States, Variable, assemble, words_of
from pgmkit.formats.scanner import OPEN_STRING, Scanner, without_comments
from pgmkit.formats.writing import row_texts, spellable_tables

_NAME = r'[^\s(){}|,;"]++'
_BODY = rf'(?:[^"{{}}]++|{OPEN_STRING}")*+'
_NESTED = rf"\{{({_BODY}(?:\{{{_BODY}\}}{_BODY})*+)\}}\s*+"
_START = re.compile(
    rf'\s*+(?:belief\s++)?+network\s++(?:{OPEN_STRING}"|{_NAME})\s*+(?:{_NESTED})?+'
)
_PROPERTIES = re.compile(rf"properties\s*+{_NESTED}")
_NODE = re.compile(rf"node\s++({_NAME})\s*+{_NESTED}")
_TYPE = re.compile(
    rf"\btype\s*+[:=]\s*+discrete\s*+\[\s*+(\d{{1,9}})\s*+\]\s*+=?+\s*+\{{({_BODY})\}}"
)
_STATE = re.compile(rf'{OPEN_STRING}"|[^\s,"]++')
_PROBABILITY = re.compile(r'probability\s*+\(([^(){};"]*+)\)\s*+\{\s*+')
_ENTRY = re.compile(r"(?:(?:\(([^(){};]*+)\)|(default))\s*+[:=])?+([^(){};:]*+);\s*+")
_CLOSE = re.compile(r"\}\s*+")


def write_dsc(contents: Contents) -> Iterator[str]:
    tables = spellable_tables(contents, "DSC", names=r"[A-Za-z_][\w.]*", states=r'[^"\\]+')
    yield 'belief network "unknown"\n'
    for node in tables:
        states = ", ".join(f'"{state}"' for state in node.states)
        yield f"node {node.name} {{\n"
        yield f"  type : discrete [ {len(node.states)} ] = {{ {states} }};\n}}\n"
    for node in tables:
        given = f" | {', '.join(node.parents)}" if node.parents else ""
        yield f"probability ( {node.name}{given} ) {{\n"
        # The first parent changes fastest, as in bnlearn's own files.
        axes = range(len(node.parents))
        rows = row_texts(node.probabilities.transpose([*reversed(axes), len(axes)]), ", ")
        codes = itertools.product(*(range(len(known)) for known in node.parent_states[::-1]))
        for code, row in zip(codes, rows, strict=True):
            yield f"  ({', '.join(map(str, code[::-1]))}) : {row};\n" if code else f"   {row};\n"
        yield "}\n"


def read_dsc(text: str, memory_limit: float | None) -> Contents:
    scanner = Scanner(without_comments(text))
    if not scanner.take(_START):
        raise scanner.unexpected(0, "'belief network \"NAME\"'")
    variables, families = [], []
    while scanner.position < len(scanner.text):
        if header := scanner.take(_NODE):
            variables.append(_variable(scanner, header))
        elif header := scanner.take(_PROBABILITY):
            names = words_of(header[1].replace("|", " "))
            fill = functools.partial(_rows, scanner, header.start(), names, _entries(scanner))
            families.append(Family(header.start(), names, fill))
        elif not scanner.take(_PROPERTIES):
            raise scanner.unexpected(scanner.position, "'node NAME {' or 'probability ( NAMES ) {'")
    return assemble(variables, families, scanner.error, "probability block", memory_limit)


def _variable(scanner: Scanner, header: re.Match[str]) -> Variable:
    declared = _TYPE.search(header[2])
    states = [state.strip('"') for state in _STATE.findall(declared[2])] if declared else []
    if not declared or len(states) != int(declared[1]):
        needed = "'type : discrete [ N ] = { STATES };' with N states"
        raise scanner.error(header.start(), f"{header[1]!r} needs {needed}")
    return Variable(header.start(), header[1], states)


def _entries(scanner: Scanner) -> list[Entry]:
    entries = []
    while entry := scanner.take(_ENTRY):
        codes, default, numbers = entry.groups("")
        entries.append(Entry(entry.start(), default, words_of(codes), words_of(numbers)))
    if not scanner.take(_CLOSE):
        raise scanner.unexpected(scanner.position, "'( CODES ) : NUMBERS;' or '}'")
    return entries


def _rows(
    scanner: Scanner, position: int, names: list[str], entries: list[Entry], states: States
) -> Rows:
    """A row is labelled with its parents' states by number."""
    numbered = {name: tuple(map(str, range(len(states[name])))) for name in names}
    return Filling(scanner.error, position, names, entries, numbered).rows()
