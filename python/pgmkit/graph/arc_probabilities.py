"""How sure each arc is: what a bootstrap and a posterior share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import real_number
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted
from pgmkit.data import Dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.export import optional_library
from pgmkit.graph.associations import Scales, associations
from pgmkit.graph.consensus import weighted_consensus
from pgmkit.graph.graphs import DAG, PDAG, undirect
from pgmkit.graph.names import Arc, known_name, unordered
from pgmkit.graph.pictures import DrawableGraph, View
from pgmkit.plot import Picture, PicturePath, drawn

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram

_MAX_SHOWN = 30
_AGREEMENT = 0.75  # the share of the graphs that makes a direction decided


class ArcRow(NamedTuple):
    parent: str
    child: str
    probability: float
    adjacency: float
    direction: float


@dataclass(frozen=True, repr=False, kw_only=True)
class ArcProbabilities(DrawableGraph):
    """The probability of each arc, over many graphs on the same nodes."""

    nodes: tuple[str, ...]
    _directed: Mapping[Arc, float] = field(hash=False)
    """The weight of the graphs that have each arc. Arcs of no weight may be left out."""
    _undecided: Mapping[Arc, float] = field(default_factory=dict, hash=False)
    """Likewise for undirected edges, each with its names in order."""
    _total: float = 1.0
    """The weight of all the graphs."""
    _parent_limits: Mapping[str, int | None] = field(default_factory=dict, hash=False)
    _dataset: Dataset | None = field(default=None, compare=False)

    _shows_numbers = True

    @documented
    def probability(self, parent: str, child: str) -> float:
        """The probability of the arc parent -> child.

        Args:
            parent: The node that the arc leaves.
            child: The node that it enters.

        Returns:
            A number from 0 to 1. An undecided direction counts half each way.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=5)
            >>> found.probability("a", "b")
            0.5
        """
        return self._weights(parent, child)[0] / self._total

    @documented
    def adjacency(self, a: str, b: str) -> float:
        """The probability that an arc joins the two, in either direction.

        Args:
            a: A node's name.
            b: Another node's name.

        Returns:
            A number from 0 to 1.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=5)
            >>> found.adjacency("a", "b")
            1.0
        """
        return min(1.0, sum(self._weights(a, b)) / self._total)

    @documented
    def direction(self, parent: str, child: str) -> float:
        """The probability of parent -> child, given that the two are joined.

        Args:
            parent: The node that the arc leaves.
            child: The node that it enters.

        Returns:
            A number from 0 to 1, or NaN if they never are joined.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=5)
            >>> found.direction("a", "b")
            0.5
        """
        forward, backward = self._weights(parent, child)
        return forward / (forward + backward) if forward + backward else math.nan

    @cached_property
    def threshold(self) -> float:
        """The adjacency above which an arc is significant, after Scutari & Nagarajan (2013).

        They fit a step to the distribution function F of the adjacencies by least absolute error.
        Its height, the share of noise, is the median of F over [0, 1], which is F(1/2). This is
        the middle of the gap between the adjacencies on the two sides of that quantile.
        """
        shares = [row.adjacency for row in self._rows]
        noise = max((share for share in shares if share <= 0.5), default=0.0)
        return (noise + min((share for share in shares if share > 0.5), default=1.0)) / 2

    def consensus(self, threshold: float | None = None) -> DAG:
        """The consensus DAG, which joins the pairs whose adjacency reaches a threshold.

        Args:
            threshold: The least adjacency of a pair that is joined. By default `.threshold`.

        Returns:
            A DAG. Each pair takes its likelier direction, unless that closes a cycle or passes
            `max_parents`.

        Raises:
            OptionError: If the threshold is not above 0 and at most 1.

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=5)
            >>> len(found.consensus(0.9).arcs)
            1
        """
        return weighted_consensus(
            self.nodes,
            self._directed,
            self._undecided,
            self._least(threshold) * self._total,
            self._parent_limits.get,
        )

    @documented
    def to_pandas(self) -> Any:
        """List both directions of each pair that is ever joined, likeliest arc first.

        Returns:
            A pandas frame of parent, child, probability, adjacency and direction.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=5)
            >>> found.to_pandas()["probability"].tolist()
            [0.5, 0.5]
        """
        return optional_library("pandas").DataFrame(self._rows, columns=list(ArcRow._fields))

    @documented
    def draw(
        self, path: PicturePath = None, *, threshold: float | None = None, **view: Unpack[View]
    ) -> Picture:
        """Draw the likely links, as wide as their adjacency and coloured by their sign.

        Args:
            {picture.path}
            threshold: The least adjacency to show. By default `.threshold`.
            {around, steps, picture.max_nodes, picture.tiers, picture.groups, layout, labels}
            {title}

        Returns:
            A `Picture`, which a notebook shows.

        Raises:
            {OptionError, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap({"a": [0, 1] * 50, "b": [0, 1] * 50}, replicates=5)
            >>> picture = found.draw("arcs.svg", threshold=0.8)
        """
        return drawn(path, lambda: self._viewed(self._diagram(threshold), view))

    def _diagram(self, threshold: float | None = None) -> "Diagram":
        from pgmkit.plot.diagrams import confidence

        least = self._least(threshold)
        adjacencies = {
            (row.parent, row.child, row.direction >= _AGREEMENT): row.adjacency
            for row in self._likelier_rows()
            if row.adjacency >= least
        }
        measure = f"its probability in either direction, if that is at least {least:.2f}"
        return confidence(self.nodes, adjacencies, measure, {}, self._warnings())

    def _detailed(self, shown: "Diagram") -> "Diagram":
        from pgmkit.plot.diagrams import confidence

        if (data := self._dataset) is None:
            return shown
        likely = [row[:2] for row in self._likelier_rows() if row.adjacency >= self.threshold]
        scales = Scales.of(data.states, Encoding.of(data, shown.nodes, grouped=False))
        found = associations(data, [link[:2] for link in shown.links], likely, scales)
        signs = {arc: association.sign for arc, association in found.items()}
        adjacencies = {link[:3]: link.interest for link in shown.links}
        notes = [scales.note(signs), *self._warnings()]
        diagram = confidence(shown.nodes, adjacencies, shown.measure, signs, notes)
        # Sure links are all alike, so it takes their strengths to bring out the clusters.
        pulls = [link.pull * (found[link[:2]].strength ** 2 + 0.005) for link in diagram.links]
        links = [link._replace(pull=pull) for link, pull in zip(diagram.links, pulls, strict=True)]
        return diagram._replace(links=links)

    def _node_count(self) -> int:
        return len(self.nodes)

    def _warnings(self) -> list[str]:
        """What a reader of the figures must know."""
        return []

    def _least(self, threshold: float | None) -> float:
        least = self.threshold if threshold is None else real_number("threshold", threshold)
        if least > 1:
            raise OptionError(f"threshold is a probability, at most 1; got {threshold}")
        return least

    def _likelier_rows(self) -> list[ArcRow]:
        """One for each pair, in its likelier direction."""
        by_pair: dict[Arc, ArcRow] = {}
        for row in self._rows:
            by_pair.setdefault(unordered(row.parent, row.child), row)
        return list(by_pair.values())

    def _pattern(self, consensus: DAG) -> PDAG:
        """The consensus without the directions that fewer than three graphs in four agree on."""
        doubtful = [arc for arc in consensus.arcs if self.direction(*arc) < _AGREEMENT]
        return undirect(consensus, doubtful)

    def _heading(self) -> list[str]:
        """The first lines of the summary."""
        return [f"Arc probabilities: {counted(len(self.nodes), 'node')}"]

    def _weights(self, a: str, b: str) -> tuple[float, float]:
        """Of a -> b and of b -> a."""
        a, b = known_name(a, self._known), known_name(b, self._known)
        half = self._undecided.get(unordered(a, b), 0) / 2
        return self._directed.get((a, b), 0) + half, self._directed.get((b, a), 0) + half

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.nodes)

    @cached_property
    def _rows(self) -> list[ArcRow]:
        pairs = {arc for a, b in (*self._directed, *self._undecided) for arc in ((a, b), (b, a))}
        rows = [
            ArcRow(*arc, self.probability(*arc), share, self.direction(*arc))
            for arc in sorted(pairs)
            if (share := self.adjacency(*arc)) > 0
        ]
        return sorted(rows, key=lambda row: -row.probability)

    def __repr__(self) -> str:
        pairs = sorted(self._likelier_rows(), key=lambda row: -round(row.adjacency, 2))
        joined = sum(row.adjacency >= self.threshold for row in pairs)
        lines = [
            *self._heading(),
            f"  {counted(joined, 'pair')} at or above the threshold of {self.threshold:.2f}",
        ]
        likely = [row for row in pairs if row.adjacency >= 0.1]
        if likely:
            lines.append("  adjacency  direction")
        lines += [
            f"  {row.adjacency:9.2f}  {row.direction:9.2f}  {row.parent} -> {row.child}"
            for row in likely[:_MAX_SHOWN]
        ]
        if len(likely) > _MAX_SHOWN:
            lines.append(f"  and {len(likely) - _MAX_SHOWN:,} more with at least 0.10")
        return "\n".join(lines)
