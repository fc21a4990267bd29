"""Drawing whatever is a graph: the options that choose a view of it, and the looks of its links."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypedDict, Unpack

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import items_of, whole_number
from pgmkit.base.wording import listing
from pgmkit.graph.names import Names, distinct_names, known_name, known_names
from pgmkit.plot import Drawable, Picture, PicturePath, checked_title, drawn

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram, Tiers
    from pgmkit.plot.neighbourhood import Part
    from pgmkit.plot.scene import Scene

TiersOption = Iterable[Iterable[str]] | Mapping[str, Iterable[str]]

MAX_NODES = 500


class View(TypedDict, total=False):
    """The options of every picture of a graph."""

    around: Names | None
    """Show only the neighbourhood of these nodes."""
    steps: int
    """How far a neighbourhood reaches; 2 by default."""
    max_nodes: int | None
    """The most nodes to show. A larger graph is cut to a neighbourhood, and says so."""
    tiers: TiersOption | None
    """Lists of nodes, earliest first, or a dict of them by label. Each is drawn as a band."""
    title: str | None


class Room(NamedTuple):
    """How many nodes stay readable."""

    whole: int = 100
    neighbourhood: int = 30


ROOM = Room()


class DrawableGraph(Drawable):
    """It supplies `_diagram`, and the tiers that it was learned under if it knows them."""

    __slots__ = ()

    @documented
    def draw(self, path: PicturePath = None, **view: Unpack[View]) -> Picture:
        """Draw the graph.

        Args:
            {picture.path, around, steps, picture.max_nodes, picture.tiers, title}

        Returns:
            A `Picture`, which a notebook shows.

        Raises:
            {OptionError, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> picture = net.dag.draw("asia.svg", around="lung", steps=1)
        """
        return drawn(path, lambda: self._viewed(self._diagram(), view))

    def _diagram(self) -> "Diagram":
        raise NotImplementedError

    def _node_count(self) -> int:
        raise NotImplementedError

    def _known_tiers(self) -> Sequence[Sequence[str]]:
        return ()

    def _viewed(self, diagram: "Diagram", view: View) -> "Scene":
        from pgmkit.plot.graphs import graph_scene

        part = chosen_part(diagram, view)
        return graph_scene(diagram, part, *self._tiers_and_title(diagram, view))

    def _tiers_and_title(self, diagram: "Diagram", view: View) -> tuple["Tiers", str]:
        tiers, nodes = view.get("tiers"), set(diagram.nodes)
        if tiers is None:
            tiers = [[node for node in tier if node in nodes] for tier in self._known_tiers()]
        return _checked_tiers(tiers, nodes), checked_title(view.get("title"))

    def _fits_inline(self) -> bool:
        if self._node_count() > ROOM.whole:
            return False
        from pgmkit.plot.neighbourhood import fits

        return fits(self._diagram(), ROOM.whole)


def chosen_part(
    diagram: "Diagram", view: View, room: Room = ROOM, focus: Sequence[str] = ()
) -> "Part":
    """If no centre is named, a graph that is too large is cut round `focus` or its busiest node."""
    from pgmkit.plot.neighbourhood import Neighbourhoods, Part, fits

    if unknown := view.keys() - View.__optional_keys__:
        raise TypeError(
            f"draw has no option {listing(sorted(unknown))}; the options of every graph's picture "
            f"are {listing(View.__annotations__)}"
        )
    steps, around = whole_number("steps", view.get("steps", 2)), view.get("around")
    if (limit := view.get("max_nodes")) is not None:
        room = Room(*[whole_number("max_nodes", limit, least=1, most=MAX_NODES)] * 2)
    if around is None and fits(diagram, room.whole):
        return Part(diagram.nodes, diagram.links)
    finder = Neighbourhoods(diagram)
    if around is None:
        centres = list(focus[: max(1, room.neighbourhood // 2)]) or finder.busiest()[:1]
    else:
        centres = sorted(known_names(around, set(diagram.nodes)))
    most = MAX_NODES if limit is None else room.neighbourhood
    if not 1 <= len(centres) <= most:
        raise OptionError(f"around must name from 1 to {most} nodes; got {len(centres):,}")
    return finder.around(centres, steps, max(room.neighbourhood, len(centres)))


def _checked_tiers(tiers: TiersOption, nodes: Collection[str]) -> "Tiers":
    if isinstance(tiers, str) or not isinstance(tiers, Iterable):
        raise OptionError(f"tiers must be lists of nodes, or a dict of them; got {tiers!r:.60}")
    if not isinstance(tiers, Mapping):
        tiers = {
            f"Tier {number}": tier
            for number, tier in enumerate(items_of("tiers", tiers, ordered=True), 1)
        }
    checked = {str(label): distinct_names("each tier", tier) for label, tier in tiers.items()}
    distinct_names("tiers", [known_name(node, nodes) for tier in checked.values() for node in tier])
    return checked
