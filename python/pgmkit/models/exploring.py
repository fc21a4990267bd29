"""A page on which a click sets evidence, and what it carries in order to answer."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pgmkit import _core
from pgmkit.base import text_files
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import TooLarge
from pgmkit.base.extras import require_extra
from pgmkit.base.warn import collected
from pgmkit.data.bins import Distribution, bin_labels
from pgmkit.data.rows import cut
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.graph.pictures import GroupsOption, TiersOption, View
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Column, Evidence
from pgmkit.inference.exact import JunctionTree, flat_circuit
from pgmkit.inference.factors import Factors
from pgmkit.models.pictures import PictureMethods

_FORMATS = dict.fromkeys([".html", ".htm"])
_MAX_NODES, _MAX_BARS = 2_000, 50_000
_MAX_TERMS = 4_000_000  # of a circuit, for which a click takes some tens of milliseconds
# The samples fill about so many cells, which makes a page of a few megabytes.
_CELLS, _MIN_SAMPLES, _MAX_SAMPLES = 2_000_000, 5_000, 100_000
_BINS = 6
# Weights by finer bins leave less of the parents' influence within a bin that is set.
_BINS_FOR_WEIGHTS = 48
_STEPS_PER_DOUBLING = 12  # so that one byte holds weights of up to 1,500, to within 3%


@dataclass(frozen=True, repr=False)
class Page:
    """What `explore` returns. A notebook shows it.

    Attributes:
        html: The whole page, which needs no other file.
        exact: False if it answers from samples.

    Examples:
        >>> import pgmkit as pk
        >>> pk.examples.asia().explore().exact
        True
    """

    html: str
    exact: bool

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file. If that fails, any file already there is left as it was.

        Args:
            path: A .html file.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> pk.examples.asia().explore().save("asia.html")
        """
        text_files.write(path, dict.fromkeys(_FORMATS, lambda: iter([self.html])), "pages")

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" title="Explore a network" '
            f'srcdoc="{html.escape(self.html)}" style="width:100%;height:640px;border:0"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Page of {len(self.html) / 1000:,.0f} kB{', approximate' * (not self.exact)}>"


class Exploring(PictureMethods):
    _nodes: dict[str, Conditional]  # needed only where a node can be set

    @documented
    def explore(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        tiers: TiersOption | None = None,
        groups: GroupsOption | None = None,
        layout: str = "auto",
        title: str | None = None,
        **options: Unpack[Options],
    ) -> Page:
        """Make a web page on which a click sets evidence or an intervention, and all bars follow.

        The page needs no server and no internet connection. It answers exactly for a categorical
        Bayesian network, unless the network is very dense. For other models it carries from 5,000
        to 100,000 samples, shows each number in up to six bins, and gives a margin of error. It
        refuses to answer from fewer than 50 effective samples.

        Args:
            path: A .html file to write it to.
            {picture.tiers, picture.groups, layout, title, samples, seed, unseen, threads}
            {strict.time_limit, progress, memory_limit}

        Returns:
            A `Page`, which a notebook shows.

        Raises:
            {OptionError, TooLarge, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> page = pk.examples.asia().explore("asia.html")
        """
        if path is not None:
            text_files.require_writable(path, _FORMATS, "pages")
        require_extra("plot")
        from pgmkit.plot.explorer import Card, explorer_html

        names, states = self._variables.names, self._variables.states
        if len(names) > _MAX_NODES or sum(len(own) or _BINS for own in states) > _MAX_BARS:
            raise TooLarge(
                f"A page holds at most {_MAX_NODES:,} nodes and {_MAX_BARS:,} states in all. Use "
                "draw(around=..., given=...) for a part of the model."
            )
        diagram = self._diagram()
        style = self._style(diagram, View(tiers=tiers, groups=groups, layout=layout, title=title))
        labels = [list(map(str, own)) for own in states]
        with Call(options) as call:
            factors = self._factors_for_page()
            circuit = factors and _circuit(factors, call.context)
            engine = {"circuit": circuit} if circuit else {"samples": self._samples(labels, call)}
        cards = list(map(Card, names, labels, map(self._why_unsettable, names)))
        page = Page(explorer_html(diagram, style, cards, engine), bool(circuit))
        if path is not None:
            page.save(path)
        return page

    # What a kind of model may supply.

    def _factors_for_page(self) -> Factors | None:
        return None

    def _why_unsettable(self, name: str) -> str:
        return f"A {type(self).__name__} has no causal graph, so its nodes can only be observed."

    def _samples(self, labels: list[list[str]], call: Call) -> dict[str, Any]:
        """Fills in the `labels` of the numbers, which are cut into bins."""
        names = self._variables.names
        count = max(call.context.samples or min(_CELLS // len(names), _MAX_SAMPLES), _MIN_SAMPLES)
        self._require_room_for_rows(4 * count, call, "Lower samples")
        with collected():  # the page says that it is approximate
            draws = dict(zip(names, self._draw(count, Evidence(), "auto", call), strict=True))
        codes = np.empty((len(names), count), np.uint16)
        log_weights, shares = np.zeros(codes.shape, np.int8), []
        for variable, (name, values) in enumerate(draws.items()):
            call.context.check(variable / len(names))
            fine: list[float] = []
            if labels[variable]:
                codes[variable] = values
            else:
                distribution = Distribution(values, None)
                points = distribution.quantile_points(_BINS)
                fine = sorted({*points, *distribution.quantile_points(_BINS_FOR_WEIGHTS)})
                codes[variable] = cut(values, points)
                labels[variable] = list(bin_labels(points, self._encoding.times.get(name)))
            counts = np.bincount(codes[variable], minlength=len(labels[variable]))
            shares.append((counts / count).tolist())
            if not self._why_unsettable(name):
                steps = _STEPS_PER_DOUBLING * _log2_weights(self._nodes[name], draws, fine)
                log_weights[variable] = steps.round().clip(-127, 127)
        return {
            "count": count,
            "codes": codes,
            "logWeights": log_weights,
            "stepsPerDoubling": _STEPS_PER_DOUBLING,
            "shares": shares,
        }


def _circuit(factors: Factors, context: Context) -> dict[str, Any] | None:
    """Compiled without regard to zeros, since an intervention replaces a table by ones."""
    ones = [np.ones(table.shape) for table in factors.tables]
    tree = JunctionTree(Factors(factors.sizes, factors.scopes, ones, factors.is_directed))
    if tree.terms(context) > _MAX_TERMS:
        return None
    count, (starts, *parts) = len(factors.sizes), flat_circuit(tree, context)
    leaves = [np.ones(starts[count]), *(table.ravel() for table in factors.tables), np.ones(1)]
    # Differences compress far better than the indices do.
    ends, left, right = (np.diff(part, prepend=0).astype(np.int32) for part in parts)
    return {
        "indicators": starts[: count + 1].tolist(),
        "tables": starts[count : 2 * count + 1].tolist(),
        "leaves": np.concatenate(leaves),
        "ends": ends,
        "left": left,
        "right": right,
    }


def _log2_weights(node: Conditional, draws: Mapping[str, Column], points: Sequence[float]) -> Reals:
    """Of each draw: P(its state or bin) / P(the same, given its parents)."""
    parents, own, native = [draws[name] for name in node.parents], draws[node.name], node._compile()
    arguments = [*map(len, node.parent_states), len(node.states)], None, len(own)
    codes: NDArray[Any] = own if node.states else cut(own, points)
    if node.states:
        chances = np.exp(_core.nodes.log_probabilities(native, [*parents, own], *arguments))
    else:
        ends = np.array([own.min(), *points, own.max()])
        low, high = (native.cdf([*parents, ends[codes + at]], *arguments)[1] for at in (0, 1))
        chances = np.where(codes == len(points), 1, high) - np.where(codes == 0, 0, low)
    shares = np.bincount(codes) / len(codes)
    return np.asarray(np.log2(shares[codes] / chances.clip(1e-300)))
