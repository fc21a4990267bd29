"""XMLBIF 0.3, the XML form of Cozman's interchange format."""

from collections.abc import Iterator
from html import escape

from pgmkit.formats import xml_tree
from pgmkit.formats.contents import Contents
from pgmkit.formats.declared import Family, Rows, Variable, assemble
from pgmkit.formats.scanner import at_line
from pgmkit.formats.writing import row_texts, spellable_tables
from pgmkit.formats.xml_tree import TRIMMED, Element


def write_xmlbif(contents: Contents) -> Iterator[str]:
    tables = spellable_tables(contents, "XMLBIF", names=TRIMMED, states=TRIMMED)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n'
    yield "<NAME>unknown</NAME>\n"
    for node in tables:
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{escape(node.name)}</NAME>\n'
        yield from (f"  <OUTCOME>{escape(str(state))}</OUTCOME>\n" for state in node.states)
        yield "</VARIABLE>\n"
    for node in tables:
        yield f"<DEFINITION>\n  <FOR>{escape(node.name)}</FOR>\n"
        yield from (f"  <GIVEN>{escape(parent)}</GIVEN>\n" for parent in node.parents)
        yield "  <TABLE>\n"
        yield from (f"    {row}\n" for row in row_texts(node.probabilities))
        yield "  </TABLE>\n</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


def read_xmlbif(raw: bytes, memory_limit: float | None) -> Contents:
    network = xml_tree.parse(raw, "bif").one("network")
    for old in network.all("probability"):
        raise old.error("<probability> is from before XMLBIF 0.3; save the file in that version")
    network.allow_only(("name", "property", "variable", "definition"))
    variables = list(map(_variable, network.all("variable")))
    families = list(map(_family, network.all("definition")))
    return assemble(variables, families, at_line, "definition", memory_limit)


def _variable(element: Element) -> Variable:
    name = element.one("name").text()
    if (kind := element.attributes.get("type", "nature").lower()) != "nature":
        raise element.error(f"{name!r} is a {kind:.60} node, but pgmkit reads only chance nodes")
    element.allow_only(("name", "outcome", "property", "observed"))  # evidence is not kept
    return Variable(element.line, name, [outcome.text() for outcome in element.all("outcome")])


def _family(element: Element) -> Family:
    element.allow_only(("for", "given", "table", "property"))
    names = [member.text() for member in (element.one("for"), *element.all("given"))]
    table = element.one("table")
    return Family(element.line, names, Rows(table.numbers(), table.line))
