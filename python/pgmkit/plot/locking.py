"""Graphviz and matplotlib are not safe to use from two threads at once, so they take turns."""

from pgmkit.base.sharing import ProcessLock

LOCK = ProcessLock()
