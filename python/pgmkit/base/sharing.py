"""State that threads share, and that a forked process inherits at any moment."""

import os
import threading
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """As that of `functools`, which in Python 3.11 has one lock for all of a class's instances.

    Threads may both compute the value, but all of them get the first that was stored.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Value: ...
    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


class ProcessLock:
    """A reentrant lock that is free in a forked process, where its holder no longer exists."""

    def __init__(self) -> None:
        self._by_process: dict[int, threading.RLock] = {}

    def here(self) -> threading.RLock:
        return self._by_process.setdefault(os.getpid(), threading.RLock())
