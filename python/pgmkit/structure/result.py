"""What a search returns."""

import functools
from dataclasses import dataclass, field

from pgmkit.graph import DAG, PDAG
from pgmkit.methods import Method
from pgmkit.structure.knowledge import NO_KNOWLEDGE, Knowledge
from pgmkit.wording import counted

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
    trace: tuple[float, ...] = field(repr=False)
    """The score at its start, and then as it went."""
    seconds: tuple[float, ...] = field(repr=False, compare=False)
    """When each point of the trace was reached."""
    temperature: float | None = None
    """Of annealing, at the start."""
    acceptance_rate: float | None = None
    """Of annealing: the share of its legal proposals that it accepted."""


@dataclass(frozen=True, repr=False)
class SearchResult:
    """The best graph that a search found, and how it got there."""

    dag: DAG
    score: float
    """Of `dag`, with any structure prior."""
    optimal: bool
    """Whether no better graph can exist. Heuristic searches cannot tell, and say False."""
    stopped: str
    """Why it ended: "converged", "max_steps", "time_limit" or "interrupted"."""
    trace: tuple[float, ...]
    """The score of the start graph, and then of each graph that beat all before it."""
    seconds: tuple[float, ...] = field(compare=False)
    """When each point of the trace was reached."""
    runs: tuple[Run, ...]
    method: Method
    knowledge: Knowledge
    settings: str
    """The score and the limits, in words."""

    @functools.cached_property
    def cpdag(self) -> PDAG:
        """The graph without the directions that neither the data nor the knowledge decide."""
        known = self.knowledge
        fixed = [
            (a, b) for a, b in self.dag.arcs if (a, b) in known.required or not known.permits(b, a)
        ]
        return self.dag.cpdag(fixed=fixed)

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.dag.nodes), 'node')}, {counted(len(self.dag.arcs), 'arc')}"
        proof = "proven optimal" if self.optimal else "not proven optimal"
        lines = [
            f"Search result: {sizes} ({len(self.cpdag.edges):,} of undecided direction)",
            f"  score   {self.score:,.3f}, by {self.settings}; {proof}",
            f"  method  {type(self.method).__name__}, which {_WHY_IT_STOPPED[self.stopped]} "
            f"after {counted(len(self.runs), 'run')}",
        ]
        if self.knowledge != NO_KNOWLEDGE:
            lines.append(f"  obeys   {self.knowledge!r}")
        return "\n".join(lines)
