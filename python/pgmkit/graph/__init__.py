"""Graphs over named nodes, and their equivalence classes."""

from pgmkit.graph.comparison import Comparison, compare
from pgmkit.graph.graphs import DAG, PDAG, Independence
from pgmkit.graph.names import Arc

__all__ = ["DAG", "PDAG", "Arc", "Comparison", "Independence", "compare"]
