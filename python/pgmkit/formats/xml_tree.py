"""XML as a tree whose elements know their lines. Entities are never expanded or fetched."""

from collections.abc import Collection
from xml.parsers import expat

from pgmkit.base.errors import FormatError
from pgmkit.data.table import Reals
from pgmkit.formats.declared import parse_numbers
from pgmkit.formats.scanner import at_line

TRIMMED = r"\S(?:.*\S)?"  # what survives the stripping of an element's text

# The parser's work on each element grows with these, and the formats declare two at most.
_MAX_DECLARED_ATTRIBUTES = 100


class Element:
    """Tags and the names of attributes are in lower case, as real files vary."""

    __slots__ = ("attributes", "children", "line", "pieces", "tag")

    def __init__(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.tag, self.line = tag.lower(), line
        self.attributes = {name.lower(): value.strip() for name, value in attributes.items()}
        self.children: list[Element] = []
        self.pieces: list[str] = []

    def error(self, message: str) -> FormatError:
        return at_line(self.line, message)

    def text(self) -> str:
        self.allow_only(())
        return "".join(self.pieces).strip()

    def numbers(self) -> Reals:
        return parse_numbers(self.text().split(), self.line, at_line)

    def attribute(self, name: str) -> str:
        if not self.attributes.get(name):
            raise self.error(f"<{self.tag}> has no {name}")
        return self.attributes[name]

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element | None":
        found = self.all(tag)
        if len(found) > 1:
            raise found[1].error(f"<{self.tag}> may hold only one <{tag}>")
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        if (found := self.optional(tag)) is None:
            raise self.error(f"<{self.tag}> has no <{tag}>")
        return found

    def allow_only(self, tags: Collection[str]) -> None:
        for child in self.children:
            if child.tag not in tags:
                raise child.error(f"pgmkit cannot read <{child.tag:.60}> inside <{self.tag}>")


def parse(raw: bytes, root: str) -> Element:
    """The top element, which must be `root`. The file's own declaration gives its encoding."""
    parser = expat.ParserCreate()
    open_elements = [Element("", {}, 1)]
    declared_attributes = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise at_line(
            parser.CurrentLineNumber,
            f"pgmkit does not expand entities such as {name!r:.60}; write the text itself",
        )

    def count_attribute(*_: object) -> None:
        nonlocal declared_attributes
        if (declared_attributes := declared_attributes + 1) > _MAX_DECLARED_ATTRIBUTES:
            raise at_line(parser.CurrentLineNumber, "the DOCTYPE declares too many attributes")

    parser.buffer_text = True
    parser.specified_attributes = True  # a long default would be copied into every element
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.AttlistDeclHandler = count_attribute
    try:
        parser.Parse(raw, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise at_line(error.lineno, f"the XML is cut short or damaged ({cause})") from None
    except FormatError:
        raise
    except (LookupError, ValueError) as error:
        raise at_line(1, f"{error!s:.100}. Save the file as UTF-8, and declare that") from None
    [top] = open_elements[0].children
    if top.tag != root:
        raise top.error(f"expected <{root}> but found <{top.tag:.60}>; is the extension right?")
    return top
