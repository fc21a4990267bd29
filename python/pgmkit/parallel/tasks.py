"""The side of a job that runs on a worker."""

import threading
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgmkit.base.warn import collected

Poll = Callable[..., None]
"""Raises an exception once the job is abandoned. It suits `progress=`, as it ignores arguments."""

Task = Callable[[Any, int, Poll], Any]


class Abandoned(Exception):
    """Unwinds a task whose result is no longer wanted."""


class Chunk(NamedTuple):
    results: dict[int, Any]
    seconds: float
    warnings: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    """A function, and what all its calls share."""

    task: Task
    shared: Any
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    abandoned: threading.Event = field(default_factory=threading.Event)

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.task, self.shared, self.token)


def run_chunk(
    job: Job, items: Sequence[int], seconds_left: float | None, is_abandoned: Callable[[], bool]
) -> Chunk:
    """An executor's process cannot see `abandoned`, so it also watches the time limit itself."""
    began = time.monotonic()

    def poll(*_: object) -> None:
        is_late = seconds_left is not None and time.monotonic() - began > seconds_left
        if is_late or is_abandoned():
            raise Abandoned

    results = {}
    with collected() as warnings:
        for item in items:
            poll()
            results[item] = job.task(job.shared, item, poll)
    return Chunk(results, time.monotonic() - began, list(dict.fromkeys(warnings)))


@dataclass(frozen=True, eq=False, repr=False)
class Parcel:
    """A job in this process. Pickled, it is only the job's token, unless it `carries` the job."""

    job: Job | None
    token: str
    carries: bool
    has_travelled: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.job if self.carries else None, self.token, self.carries, True)


# An executor offers no place for data but a worker's own globals. This holds the latest job.
_received: dict[str, Job] = {}


def run_parcel(parcel: Parcel, items: Sequence[int], seconds_left: float | None) -> Chunk | None:
    """None if this process has yet to be sent the job."""
    if parcel.has_travelled and parcel.job is not None:
        _received.clear()
        _received[parcel.token] = parcel.job
    job = parcel.job or _received.get(parcel.token)
    return None if job is None else run_chunk(job, items, seconds_left, job.abandoned.is_set)
