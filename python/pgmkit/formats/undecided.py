"""Undecided directions in other tools' formats, which have no field for them: a comment each."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote, unquote

from pgmkit.base.errors import InferenceWarning
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.formats.contents import Contents
from pgmkit.graph.names import unordered

Writer = Callable[[Contents], Iterator[str]]

C_COMMENT, NET_COMMENT, XML_COMMENT = "// {}\n", "% {}\n", "<!-- {} -->\n"
_MARK = "pgmkit: undecided direction"
_MARKED = re.compile(rf"^(?://|%|<!--) {_MARK} (\S+) (\S+)".encode(), re.MULTILINE)


def marking(writer: Writer, comment: str | None) -> Writer:
    """The writer, with the comments at the end. If the format has none, it says what is lost."""

    def write(contents: Contents) -> Iterator[str]:
        yield from writer(contents)
        if comment is None:
            warn_of_lost_directions(contents, "This format")
        else:
            marks = (f"{_MARK} {_spell(a)} {_spell(b)}" for a, b in contents.left_open)
            yield from map(comment.format, marks)

    return write


def warn_of_lost_directions(contents: Contents, holder: str) -> None:
    if edges := contents.left_open:
        text = (
            f"{holder} cannot say that the directions of {listing(edges, show=' - '.join)} "
            "are undecided, so they will be taken as causal. To keep them undecided, save the "
            "network as .json or .bif."
        )
        warn([text], InferenceWarning)


def _spell(name: str) -> str:
    """Percent-encoded, with the hyphens that could end a comment in XML."""
    return quote(name, safe="", errors="surrogatepass").replace("-", "%2D")


def with_marks(contents: Contents, raw: bytes) -> Contents:
    """With the undecided directions that the comments list, where the file still has an arc."""
    marked = {unordered(unquote(a), unquote(b)) for a, b in _MARKED.findall(raw)}
    if not marked:
        return contents
    edges = marked.intersection(unordered(*arc) for arc in contents.dag().arcs)
    return contents._replace(undecided=sorted(edges), learned=True)
