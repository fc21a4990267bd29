"""What a tractable network remembers of the search that found it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LearningRecord:
    max_edges: int
    stopped: str
    """Why the search ended: "converged", "time_limit" or "interrupted"."""
