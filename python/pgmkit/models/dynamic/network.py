"""Dynamic Bayesian networks: the same conditional distributions at every step of a sequence."""

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pgmkit import _core
from pgmkit.base import text_files
from pgmkit.base.context import Context, all_or_nothing
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.memory import require_memory
from pgmkit.base.options import optional_count, whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted, listing
from pgmkit.data import Dataset
from pgmkit.data.design import Groups
from pgmkit.data.encoding import Encoding
from pgmkit.data.lags import Link, at_step, split_lag
from pgmkit.distributions import Conditional, Regression
from pgmkit.distributions.renaming import renamed
from pgmkit.formats.json_dynamic import DynamicContents, write_dynamic
from pgmkit.graph import DAG
from pgmkit.graph.names import known_name, unordered
from pgmkit.inference.dynamic.particles import require_finite
from pgmkit.inference.dynamic.template import Template, as_column
from pgmkit.models.bayesian import BayesianNetwork
from pgmkit.models.bayesian.summary import describe_node
from pgmkit.models.dynamic.questions import SequenceQueries
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_NOMINAL_SD = 1e-9  # of an unrolled node that stands for a constant
_BYTES_PER_NODE, _BYTES_PER_PARAMETER = 2000, 64  # when unrolled, as measured


class DynamicNetwork(SequenceQueries, Drawable):
    """An immutable model of sequences, in which each step depends on the last few.

    Get one from `learn_dynamic` or `load`.

    Examples:
        >>> import pgmkit as pk
        >>> pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1).links
        frozenset({('door', 1, 'door')})
    """

    def __init__(self, contents: DynamicContents) -> None:
        self._contents = contents
        self._template = Template(contents.nodes, contents.static, contents.terms)
        self._nodes = self._template.usual

    @cached_property
    def links(self) -> frozenset[Link]:
        """The links, as triples (parent, lag, child). Lag 0 is the same step or a static parent."""
        usual = self._template.usual
        found = ((*split_lag(p), name) for name, node in usual.items() for p in node.parents)
        return frozenset(link for link in found if link[0] in usual)

    @property
    def undecided(self) -> tuple[tuple[str, str], ...]:
        """The pairs of series whose link within a step has an undecided direction."""
        return self._contents.undecided

    @property
    def lags(self) -> int:
        """The greatest lag of any link."""
        return self._template.lags

    @property
    def static(self) -> tuple[str, ...]:
        """The variables that stay the same throughout a sequence."""
        return self._contents.static

    @property
    def latent(self) -> tuple[str, ...]:
        """The series that were never observed."""
        return self._contents.latent

    @property
    def periods(self) -> tuple[float, ...]:
        """The periods of the seasonal sines and cosines, in steps."""
        return self._contents.terms.periods

    @property
    def stopped(self) -> str:
        """How its learning ended: "finished", "time_limit" or "interrupted"."""
        return self._contents.stopped

    @documented
    def node(self, name: str, *, step: int | None = None) -> Conditional:
        """A variable's distribution given its parents, which have names such as "rain[t-1]".

        Args:
            name: A variable's name.
            step: A time step, counted from 0, whose distribution is wanted. The first steps lack
                some lags, and so have fewer parents.

        Returns:
            A table, a tree or a regression, as its `kind` says. It prints with labels.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1)
            >>> net.node("door").parents, net.node("door", step=0).parents
            (('door[t-1]',), ())
        """
        variable = self._template.index[known_name(name, self._template.usual)]
        at = self.lags if step is None else whole_number("step", step)
        stages = self._template.stages
        return [own.node for own in stages if own.variable == variable and own.first <= at][-1]

    @documented
    def sample(
        self,
        steps: int,
        *,
        sequences: int = 1,
        seed: int = 0,
        threads: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = None,
        memory_limit: float | None = None,
    ) -> Dataset:
        """Draw sequences from their first step.

        Args:
            steps: The length of each sequence.
            sequences: The number of sequences. If there are several, they are numbered from 0 in
                the Dataset's groups and in its first column. That column has the name that it had
                in learning, or else "sequence".
            {seed, threads, strict.time_limit, progress, memory_limit}

        Returns:
            A `Dataset`, with one sequence after another.

        Raises:
            {OptionError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> len(pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1).sample(5))
            5
        """
        steps = whole_number("steps", steps, least=1)
        count, template = whole_number("sequences", sequences, least=1), self._template
        context = Context.checked(
            seed=seed,
            threads=threads,
            time_limit=time_limit,
            progress=progress,
            memory_limit=memory_limit,
        )
        needed, job = 16 * steps * count * len(template.names), f"{steps * count:,} steps"
        require_memory(needed, context.max_bytes, job=f"a sample of {job}", advice="Draw fewer")
        columns = [as_column(np.zeros(steps * count), size) for size in template.sizes]
        columns[: len(template.terms.names)] = template.terms.at(
            np.arange(steps).repeat(count)
        ).values()
        with context, all_or_nothing("Sampling"):
            for is_static in (True, False):
                own = [s for s in template.stages if (s.node.name in self.static) == is_static]
                nodes = [(s.compiled, s.family, s.first, s.end) for s in own]
                stream = context.seed ^ is_static * (2**64 - 1)
                _core.dynamic.simulate(
                    nodes, columns, template.sizes, steps, count, stream, context
                )
                for name in self.static:
                    columns[template.index[name]].reshape(steps, count)[1:] = columns[
                        template.index[name]
                    ][:count]
        types, encoding = self.types, self._contents.encoding
        drawn = {
            name: columns[template.index[name]].reshape(steps, count).T.ravel() for name in types
        }
        for name, column in drawn.items():
            require_finite(name, column)
        groups, label = None, self._contents.sequence or "sequence"
        if count > 1:
            groups = Groups(
                np.arange(count, dtype=np.uint32).repeat(steps), tuple(range(count)), label
            )
            types, drawn = {label: "count"} | types, {label: groups.codes.astype(float)} | drawn
        reading = {"cut_points": dict(encoding.cut_points), "times": dict(encoding.times)}
        return Dataset._of(types, self.states, drawn, is_complete=True, groups=groups, **reading)  # type: ignore[arg-type]

    @documented
    def unroll(self, steps: int, *, memory_limit: float | None = None) -> BayesianNetwork:
        """Unroll the first steps of a sequence into an ordinary Bayesian network.

        The series x becomes the nodes "x[0]", "x[1]" and so on. A static variable keeps its name.
        The terms of trends and seasons become normal nodes of negligible variance.

        Args:
            steps: The number of steps.
            {memory_limit}

        Returns:
            A `BayesianNetwork`.

        Raises:
            {OptionError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1).unroll(2).dag.arcs
            (('door[0]', 'door[1]'),)
        """
        steps, template = whole_number("steps", steps, least=1), self._template
        sizes = (
            _BYTES_PER_NODE + _BYTES_PER_PARAMETER * n.parameter_count
            for n in template.usual.values()
        )
        job = f"a network of {steps:,} steps"
        require_memory(steps * sum(sizes), memory_limit, job=job, advice="Unroll fewer")

        def name_at(name: str, step: int) -> str:
            return name if name in self.static else at_step(name, step)

        nodes: list[Conditional] = []
        terms, origins = template.terms.at(np.arange(steps)), dict[str, str]()
        for step in range(steps):
            for name, column in terms.items():
                constant = np.array([[column[step]]])
                nodes.append(
                    Regression(at_step(name, step), (), (), (), "normal", constant, _NOMINAL_SD)
                )
            for stage in template.stages:
                if stage.first <= step < stage.end:
                    members = zip((*stage.node.parents, stage.node.name), stage.family, strict=True)
                    names = {
                        old: name_at(template.names[v], step - lag) for old, (v, lag) in members
                    }
                    nodes.append(renamed(stage.node, names))
                    if origins.setdefault(nodes[-1].name, stage.node.name) != stage.node.name:
                        raise OptionError(f"The static {nodes[-1].name!r} has the name of a step")
        edges = {
            unordered(name_at(a, t), name_at(b, t)) for a, b in self.undecided for t in range(steps)
        }
        if further := {
            unordered(at_step(parent, 0), at_step(name, 0))
            for step, name, parents in self._further_parents()
            for parent in parents
            if step == 0 and parent not in self.static
        }:
            arcs = [(parent, node.name) for node in nodes for parent in node.parents]
            edges |= further
            fixed = [arc for arc in arcs if unordered(*arc) not in edges]
            edges = set(DAG([node.name for node in nodes], arcs).cpdag(fixed=fixed).edges)
        return BayesianNetwork(nodes, sorted(edges), _repeated(self._contents.encoding, origins))

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network to a file. If that fails, any file already there is left as it was.

        Args:
            path: A .json or .json.gz file. For other tools' formats, `unroll` it first.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1).save("door.json")
        """
        writers = {".json": functools.partial(write_dynamic, self._contents)}
        text_files.write(path, writers, "dynamic networks")

    @documented
    def describe(self, max_nodes: int | None = None) -> str:
        """A summary, with a line for each variable. A ? marks a parent that might be a child.

        Args:
            {describe.max_nodes}

        Returns:
            The text. Printing the network shows its first 40 variables.

        Examples:
            >>> import pgmkit as pk
            >>> print(pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1).describe())
            Dynamic network of 1 series and 1 link, with lags up to 1
              door (open, shut) <- door[t-1]
        """
        contents, nodes = self._contents, list(self._template.usual.values())
        lines = [self._heading()]
        shown = nodes[: optional_count("max_nodes", max_nodes)]
        lines += [describe_node(node, set(self.undecided)) for node in shown]
        if len(shown) < len(nodes):
            lines.append(f"  and {len(nodes) - len(shown):,} more")
        further = [
            f"  {name} at step {step} also <- {', '.join(parents)}"
            for step, name, parents in self._further_parents()
        ]
        lines += further[: len(shown) if len(shown) < len(nodes) else None]
        if self.undecided:
            lines.append(f"? marks an undecided direction ({counted(len(self.undecided), 'link')})")
        for label, names in {"Static": self.static, "Latent": self.latent}.items():
            lines += [f"{label}: {listing(names, show=str)}"] * bool(names)
        if contents.grid is not None:
            lines.append(f"Ordered by {contents.grid.column!r}, with {contents.grid}")
        if self.stopped != "finished":
            lines.append(f"Learning stopped early ({self.stopped})")
        return "\n".join(lines)

    def _further_parents(self) -> Iterator[tuple[int, str, list[str]]]:
        """Each first step and series that has parents which its usual node lacks."""
        for stage in self._template.stages:
            name, usual = stage.node.name, self._nodes[stage.node.name].parents
            if parents := [parent for parent in stage.node.parents if parent not in usual]:
                yield stage.first, name, parents

    def _heading(self) -> str:
        series, links = (
            len(self._template.usual) - len(self.static),
            counted(len(self.links), "link"),
        )
        return f"Dynamic network of {series:,} series and {links}, with lags up to {self.lags}"

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.time_series import links_scene

        shares = dict.fromkeys(self.links, 1.0)
        heading = checked_title(title, self._heading())
        return links_scene(list(self.types), self.static, shares, self.undecided, heading)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._contents,)

    def __repr__(self) -> str:
        return self.describe(max_nodes=40)


def _repeated(encoding: Encoding, origins: dict[str, str]) -> Encoding:
    """`origins` has the variable of each unrolled node."""
    fields: dict[str, Any] = {}
    for key in ("cut_points", "times", "missing_codes", "clock_times"):
        own = getattr(encoding, key)
        fields[key] = {node: own[name] for node, name in origins.items() if name in own}
    for key in ("ordinal", "arbitrary_order"):
        own = getattr(encoding, key)
        fields[key] = frozenset(node for node, name in origins.items() if name in own)
    return replace(encoding, **fields)
