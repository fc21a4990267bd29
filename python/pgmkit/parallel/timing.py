"""Dividing a time limit among items that stop by themselves and hand back what they have."""

import math
import time
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Self

from pgmkit.parallel.backends import ExecutorOption

_SECONDS_TO_REPORT_BACK = 2.0


@dataclass(frozen=True)
class Allowance:
    """Each item's share is small enough for those that wait for a worker to get theirs."""

    seconds: float | None
    """For all the items."""
    turns: int
    """How many items a worker must run, one after another."""
    began: float
    """By the wall clock, as an item may run on another machine."""

    @classmethod
    def of(cls, seconds: float | None, count: int, executor: ExecutorOption) -> Self:
        turns = 1 if seconds is None else math.ceil(count / max(1, _workers(executor)))
        return cls(seconds, turns, time.time())

    def for_item(self) -> float | None:
        """The time limit of an item that begins now."""
        if self.seconds is None:
            return None
        left = self.seconds - max(0.0, time.time() - self.began)
        return max(0.0, min(left, self.seconds / self.turns))

    def for_waiting(self) -> float | None:
        """When to give up on the items."""
        return None if self.seconds is None else self.seconds + _SECONDS_TO_REPORT_BACK


def _workers(executor: ExecutorOption) -> int:
    if executor is None or isinstance(executor, Executor):
        # The interface has no size. The standard pools keep it here, where Dask reads it too.
        return getattr(executor, "_max_workers", 1)
    return sum(executor.nthreads().values())
