"""Scoring graphs, and searching for the best one."""

from pgmkit.structure.knowledge import Knowledge
from pgmkit.structure.result import Run, SearchResult
from pgmkit.structure.scoring import local_score, score
from pgmkit.structure.searching import learn, search

__all__ = ["Knowledge", "Run", "SearchResult", "learn", "local_score", "score", "search"]
