"""Scoring graphs, and searching for the best one."""

from pgmkit.learning.structure.result import Run, SearchResult
from pgmkit.learning.structure.score_cache import ScoreCache
from pgmkit.learning.structure.scoring import local_score, score
from pgmkit.learning.structure.searching import search

__all__ = ["Run", "ScoreCache", "SearchResult", "local_score", "score", "search"]
