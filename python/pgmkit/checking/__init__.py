"""Holding a model against rows."""

from pgmkit.checking.result import ModelCheck

__all__ = ["ModelCheck"]
