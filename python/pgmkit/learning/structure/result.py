"""What a search returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Unpack

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import real_number, true_or_false
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.consensus import consensus
from pgmkit.graph.pictures import DrawableGraph, View
from pgmkit.independence.directions import Conflict
from pgmkit.learning.structure.settings import Settings
from pgmkit.methods import Method
from pgmkit.plot import Picture, PicturePath, checked_title, drawn

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram
    from pgmkit.plot.scene import Scene

_WHY_IT_STOPPED = {
    "converged": "stopped by itself",
    "max_steps": "reached max_steps",
    "time_limit": "reached the time limit",
    "interrupted": "was interrupted",
}


@dataclass(frozen=True)
class Run:
    """One start or restart of a search."""

    score: float
    """The best that it reached."""
    steps: int
    arcs: tuple[Arc, ...] = field(repr=False)
    """Of its best graph."""
    trace: tuple[float, ...] = field(repr=False)
    """The score at its start, and then as it went."""
    seconds: tuple[float, ...] = field(repr=False, compare=False)
    """When each point of the trace was reached."""
    temperature: float | None = None
    """Of annealing, at the start."""
    acceptance_rate: float | None = None
    """Of annealing: the share of its legal proposals that it accepted."""


class Runs(Sequence[Run]):
    """Built on first use, so that thousands of runs do not delay the answer to Ctrl-C."""

    def __init__(self, count: int, build: Callable[[], Iterable[Run]]) -> None:
        self._count, self._build = count, build

    @cached_property
    def _runs(self) -> tuple[Run, ...]:
        return tuple(self._build())

    def __getitem__(self, index: Any) -> Any:
        return self._runs[index]

    def __len__(self) -> int:
        return self._count

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (Runs, tuple)) and self._runs == tuple(other)

    def __hash__(self) -> int:
        return hash(self._runs)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._runs,)

    def __repr__(self) -> str:
        return repr(self._runs)


@dataclass(frozen=True, repr=False)
class SearchResult(DrawableGraph):
    """The best graph that a search found, and a record of the search.

    Attributes:
        dag: The best graph.
        score: The score of `dag`, including any structure prior. With missing values, it is the
            score of the observed values. It is NaN if the search was stopped early and computing it
            would take long.
        optimal: Whether exact search proved that no graph has a higher score.
        bound: An upper bound on the score of any graph, or None. Exact search gives one even if it
            is stopped early. If `optimal` is true, it exceeds `score` only by an allowance for
            rounding.
        stopped: Why the search ended: "converged", "max_steps", "time_limit" or "interrupted".
        trace: The score of the starting graph, followed by each new best score.
        seconds: The time at which each score in `trace` was reached.
        runs: A record of each start or restart, with its `score`, `steps`, `arcs`, `trace` and
            `seconds`. In annealing it also has a `temperature` and an `acceptance_rate`. After
            20,000 runs, or 1,000 under a time limit, only the runs that improve the score are kept.
        method: The method that ran, with its options. For "auto", it is the one that was chosen.
        tests: The number of independence tests that PC or MMHC made.
        separating_sets: After PC, the conditioning set that separated each independent pair.
        conflicts: After PC, the places where no DAG agrees with all the evidence. Each prints as a
            sentence, and has `nodes` and a `kind`. A triple is "ambiguous" if the tests cannot tell
            whether it is a v-structure, "overruled" if its v-structure gave way to stronger
            evidence, and "unsupported" if `dag` needs a v-structure that the tests deny. "cycle"
            and "max_parents" give the reason why an arc was left out.
        gaps: A sentence that says how many values were missing and how they were handled, or None.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> result = pk.search(data, "exact")
        >>> len(result.dag.arcs), result.optimal, result.stopped
        (1, True, 'converged')
    """

    dag: DAG
    score: float
    optimal: bool
    stopped: str
    trace: tuple[float, ...]
    seconds: tuple[float, ...] = field(compare=False)
    runs: Sequence[Run]
    method: Method
    _settings: Settings = field(hash=False)
    tests: int = 0
    separating_sets: Mapping[Arc, tuple[str, ...]] = field(default_factory=dict, hash=False)
    conflicts: tuple[Conflict, ...] = ()
    gaps: str | None = None
    bound: float | None = None
    _pattern: PDAG | None = None

    @cached_property
    def cpdag(self) -> PDAG:
        """The equivalence class of `dag`, with an undirected edge for each undecided direction.

        It includes the directions that knowledge, interventions or `max_parents=0` decide.
        """
        if self._pattern is not None:
            return self._pattern
        return self.dag.cpdag(fixed=[arc for arc in self.dag.arcs if self._settings.decides(*arc)])

    def consensus(self, threshold: float = 0.5) -> DAG:
        """Build a DAG from the pairs of nodes that many of the runs join.

        Arcs are added from the most frequent down. An arc is skipped if it would close a cycle or
        exceed `max_parents`.

        Args:
            threshold: The smallest fraction of the runs that must join a pair, in either direction.

        Returns:
            A DAG that joins those pairs.

        Raises:
            OptionError: If the threshold is not above 0 and at most 1.

        Examples:
            >>> import pgmkit as pk
            >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
            >>> len(pk.search(data, pk.methods.HillClimb(restarts=4)).consensus().arcs)
            1
        """
        if real_number("threshold", threshold) > 1:
            raise OptionError(f"threshold is a share of the runs, at most 1; got {threshold}")
        graphs = [run.arcs for run in self.runs] or [self.dag.arcs]
        return consensus(self.dag.nodes, graphs, threshold, self._settings.parent_limit)

    @documented
    def draw(
        self, path: PicturePath = None, *, trace: bool = False, **view: Unpack[View]
    ) -> Picture:
        """Draw `cpdag`, in the tiers of the search.

        Args:
            {picture.path}
            trace: Whether to draw the score against time instead. Of the options below, that takes
                only `title`.
            {around, steps, picture.max_nodes, picture.tiers, picture.groups, layout, labels}
            {title}

        Returns:
            A `Picture`, which a notebook shows.

        Raises:
            {OptionError, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
            >>> picture = pk.search(data).draw("graph.svg")
        """
        if not true_or_false("trace", trace):
            return super().draw(path, **view)
        if unused := view.keys() - {"title"}:
            raise OptionError(f"{min(unused)} does not apply to a trace")
        return drawn(path, lambda: self._trace_scene(checked_title(view.get("title"))))

    def _trace_scene(self, title: str) -> "Scene":
        from pgmkit.plot.charts import trace_scene

        best = list(zip(self.seconds, self.trace, strict=True)) or [(0.0, self.score)]
        runs = [list(zip(run.seconds, run.trace, strict=True)) for run in self.runs]
        note = (
            f"{type(self.method).__name__} {_WHY_IT_STOPPED[self.stopped]}, "
            f"with a score of {self.score:,.3f}."
        )
        return trace_scene(best, runs, title, [note])

    def _diagram(self) -> "Diagram":
        return self.cpdag._diagram()

    def _node_count(self) -> int:
        return len(self.dag.nodes)

    def _known_tiers(self) -> Sequence[Sequence[str]]:
        return self._settings.knowledge.tiers

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.dag.nodes), 'node')}, {counted(len(self.dag.arcs), 'arc')}"
        proof = "proven optimal" if self.optimal else "not proven optimal"
        cells = ", on the observed cells" if self.gaps else ""
        counts = {"test": self.tests, "run": len(self.runs)}
        effort = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
        lines = [
            f"Search result: {sizes} ({len(self.cpdag.edges):,} of undecided direction)",
            f"  score   {self.score:,.3f}, by {self._settings}{cells}; {proof}",
            f"  method  {type(self.method).__name__}, which {_WHY_IT_STOPPED[self.stopped]} "
            f"after {effort or '0 runs'}",
        ]
        if self.bound is not None and not self.optimal:
            gap = f"{self.bound - self.score:,.3f}"
            lines.insert(
                2, f"  bound   {self.bound:,.3f}, so no graph is better by more than {gap}"
            )
        if self.gaps:
            lines.append("  missing " + self.gaps.replace("; ", ";\n          "))
        if self.conflicts:
            count = counted(len(self.conflicts), "conflict")
            lines.append(f"  unsure  {count} in .conflicts, such as: {self.conflicts[0]}")
        return "\n".join(lines)
