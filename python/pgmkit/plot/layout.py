"""Placing boxes and routing links: by forces, or in layers by Graphviz, which sees no names."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pygraphviz

from pgmkit.plot.curves import Route, Router
from pgmkit.plot.forces import placed
from pgmkit.plot.frame import ARROW_LENGTH
from pgmkit.plot.links import Link
from pgmkit.plot.locking import LOCK
from pgmkit.plot.ranking import flow_order, rows_of
from pgmkit.plot.scene import Point, Scene

# Graphviz cannot be interrupted, so its work is bounded beforehand. `Router` does the rest.
_MAX_ROWS_CROSSED = 1500
_PAGE_WIDTH = 620
_ROOM_FOR_LABELS = 14.0  # more between boxes, so that a number does not hide a short link


class Layout(NamedTuple):
    width: float
    height: float
    centres: dict[str, Point]
    routes: list[Route]


class Arranger:
    """Lays out the `boxes`, by name, and the `links`, each of which has one of the `labels`."""

    def __init__(
        self, boxes: Mapping[str, Scene], links: Sequence[Link], labels: Sequence[Scene]
    ) -> None:
        self._boxes, self._links, self._labels = boxes, links, labels
        self._order = flow_order(list(boxes), links)
        self._number = {node: number for number, node in enumerate(self._order)}

    def in_layers(self, tier_of: Mapping[str, int], *, keep_order: bool = False) -> Layout:
        """From the top down, or from the left if that is much too wide for a page."""
        widths = {node: box.width + 14 for node, box in self._boxes.items()}
        row = rows_of(self._order, self._links, tier_of, widths)
        edges, crossed = {}, 0
        spans = [abs(row[link.tail] - row[link.head]) for link in self._links]
        for index in sorted(range(len(spans)), key=spans.__getitem__):
            crossed += spans[index] * (2 if self._labels[index].items else 1)
            if crossed <= _MAX_ROWS_CROSSED:
                edges[index] = row[self._links[index].tail] > row[self._links[index].head]
        gap = 0.25 if any(label.items for label in self._labels) else 0.42
        settings = [f"nodesep=0.2 ranksep={gap} nslimit=8 mclimit=2 {'ordering=out' * keep_order}"]
        if tier_of or len(edges) < len(spans):
            return self._run([*settings, "nodesep=0.12", *self._pinned(row)], edges)
        tall = self._run(settings, edges)
        if tall.width <= max(_PAGE_WIDTH, 1.5 * tall.height):
            return tall
        wide = self._run([*settings, f"rankdir=LR nodesep=0.12 ranksep={1.6 * gap:.2f}"], edges)
        return min(tall, wide, key=lambda layout: max(layout.width, 0.75 * layout.height))

    def by_forces(self, tier_of: Mapping[str, int]) -> Layout:
        """Each tier lies below the one before, and nodes in none come last."""
        sizes = np.array([(self._boxes[n].width, self._boxes[n].height) for n in self._order])
        sizes += [_ROOM_FOR_LABELS * any(label.items for label in self._labels)]
        ends = np.array([[self._number[end] for end in link[:2]] for link in self._links])
        tiers = np.array([tier_of.get(node, np.inf) for node in self._order])
        bands = [np.flatnonzero(tiers == tier) for tier in np.unique(tiers)] if tier_of else []
        found = placed(sizes, ends, np.array([link.pull for link in self._links]), bands)
        centres = {node: (x, y) for node, (x, y) in zip(self._order, found.tolist(), strict=True)}
        router = Router(self._boxes, centres)
        routes = router.labelled([*map(router.route, self._links)], self._labels)
        return self._cropped(centres, routes)

    def _pinned(self, row: Mapping[str, int]) -> list[str]:
        """Ties each row to a node of an unseen chain."""
        rows = range(max(row.values()) + 1)
        members = [[str(self._number[node]) for node in row if row[node] == r] for r in rows]
        return [
            *(f"{{rank=same r{r} [width=0.01 height=0.01] {' '.join(members[r])}}}" for r in rows),
            " -> ".join(f"r{r}" for r in rows),
        ]

    def _run(self, settings: list[str], edges: Mapping[int, bool]) -> Layout:
        """`edges` has the numbers of the links to route, and whether each runs up the page."""
        lines = [
            'digraph { node [shape=box fixedsize=true label=""]',
            f"edge [arrowsize={ARROW_LENGTH / 10}]",
            *(
                f"{self._number[node]} [width={box.width / 72:.3f} height={box.height / 72:.3f}]"
                for node, box in self._boxes.items()
            ),
            *settings,
            *(self._edge(index, edges[index]) for index in sorted(edges)),
            "}",
        ]
        with LOCK.here():
            graph = pygraphviz.AGraph(string="\n".join(lines))
            graph.layout("dot")  # unlike `draw`, it prints nothing about a large graph
            places = {str(node): node.attr["pos"] for node in graph.nodes()}
            found = [dict(edge.attr) for edge in graph.edges()]
            graph.close()
        centres = {node: _point(places[str(number)]) for node, number in self._number.items()}
        routed = {int(edge["id"]): edge for edge in found if edge.get("id")}
        router = Router(self._boxes, centres)
        routes = [
            _route(routed[index], edges[index])
            if routed.get(index, {}).get("pos")
            else router.route(link)
            for index, link in enumerate(self._links)
        ]
        return self._cropped(centres, routes)

    def _edge(self, index: int, runs_up: bool) -> str:
        link, label = self._links[index], self._labels[index]
        ends = [str(self._number[end]) for end in link[:2]][:: -1 if runs_up else 1]
        arrow = "none" if not link.directed else "back" if runs_up else "forward"
        room = (
            f' label=<<table border="0" fixedsize="true" width="{label.width + 8:.0f}" '
            f'height="{label.height + 2:.0f}"><tr><td></td></tr></table>>'
        )
        return f'{" -> ".join(ends)} [id="{index}" dir={arrow}{room if label.items else ""}]'

    def _cropped(self, centres: dict[str, Point], routes: list[Route]) -> Layout:
        points = [point for route in routes for point in route.curve]
        middles = [*map(centres.__getitem__, self._boxes), *(r.label or r.curve[0] for r in routes)]
        for (x, y), box in zip(middles, [*self._boxes.values(), *self._labels], strict=True):
            points += [(x + side * box.width / 2, y + side * box.height / 2) for side in (-1, 1)]
        xs, ys = zip(*points, strict=True)
        left, top = min(xs), min(ys)

        def moved(point: Point) -> Point:
            return point[0] - left, point[1] - top

        return Layout(
            max(xs) - left,
            max(ys) - top,
            {node: moved(centre) for node, centre in centres.items()},
            [
                Route([*map(moved, curve)], tip and moved(tip), label and moved(label))
                for curve, tip, label in routes
            ],
        )


def _route(edge: Mapping[str, Any], runs_up: bool) -> Route:
    """A spline is its control points, after "e,x,y" or "s,x,y" for an arrow at its end or start."""
    words = edge["pos"].split()
    tip = _point(words.pop(0)[2:]) if words[0][0] in "es" else None
    curve = [*map(_point, words)][:: -1 if runs_up else 1]
    return Route(curve, tip, _point(edge["lp"]) if edge.get("lp") else None)


def _point(text: str) -> Point:
    x, y = map(float, text.split(","))
    return x, -y
