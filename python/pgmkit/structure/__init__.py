"""Scoring graphs, and searching for the best one."""

from pgmkit.structure.result import Run, SearchResult
from pgmkit.structure.score_cache import ScoreCache
from pgmkit.structure.scoring import local_score, score
from pgmkit.structure.searching import search

__all__ = ["Run", "ScoreCache", "SearchResult", "local_score", "score", "search"]
