"""Running numbered, independent items in chunks. The clock sizes the chunks, never the results."""

import contextlib
import queue
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from typing import Any, TypeVar

from pgmkit.base.context import Context
from pgmkit.base.errors import Error
from pgmkit.base.warn import warn_of_some
from pgmkit.parallel.backends import DaskBackend, ExecutorBackend, ExecutorOption
from pgmkit.parallel.tasks import Abandoned, Job, Poll
from pgmkit.parallel.threads import Threads

Shared = TypeVar("Shared")
Result = TypeVar("Result")

_POLL_SECONDS = 0.05
_FIRST_WINDOW, _LAST_WINDOW, _DOUBLING_SECONDS = 8, 2048, 0.5


def spread(
    task: Callable[[Shared, int, Poll], Result],
    shared: Shared,
    count: int,
    done: dict[int, Result],
    *,
    executor: ExecutorOption,
    context: Context,
    threads: int = 1,
    watch: Callable[[], object] | None = None,
) -> None:
    """Set done[item] = task(shared, item, poll) for each item below `count` that it lacks.

    `task` is a module's function. `shared` is sent to the workers once. Without an executor, the
    items run on `threads` threads. `watch` is called whenever `done` has grown. At the context's
    time limit this returns early; then, as after any exception, `done` holds what was finished.
    """
    job = Job(task, shared)
    with contextlib.ExitStack() as stack:
        stack.enter_context(context)
        if executor is None:
            executor = stack.enter_context(Threads(threads))
        backend = (
            ExecutorBackend(executor, job)
            if isinstance(executor, Executor)
            else DaskBackend(executor, job)
        )
        dealer = _Dealer(backend, count, done, context, max(_FIRST_WINDOW, 2 * threads))
        stack.callback(lambda: backend.cancel(list(dealer.running)))
        stack.callback(job.abandoned.set)
        try:
            while len(done) < dealer.goal and not context.is_time_up:
                dealer.deal()
                if dealer.collect() and watch is not None:
                    watch()
                context.report(None, 1 - (dealer.goal - len(done)) / count)
        except (Abandoned, TimeoutError):
            if not context.is_time_up:
                raise
        except (BrokenExecutor, CancelledError) as error:
            raise Error(
                f"The executor failed before the work was done: {str(error) or 'it was shut down'}"
            ) from error
    warn_of_some(dealer.warnings)


class _Dealer:
    """Keeps a window of chunks under way. It widens with time, so as to fill any cluster."""

    def __init__(
        self,
        backend: ExecutorBackend | DaskBackend,
        count: int,
        done: dict[int, Any],
        context: Context,
        first_window: int,
    ) -> None:
        self._backend, self._done, self._context = backend, done, context
        self._waiting = deque(item for item in range(count) if item not in done)
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._first_window, self._began = first_window, time.monotonic()
        self._items_timed, self._seconds_timed = 0, 1e-9
        self.goal = len(done) + len(self._waiting)
        self.running: dict[Any, tuple[int, ...]] = {}
        self.warnings: set[str] = set()

    def deal(self) -> None:
        doublings = min(16.0, (time.monotonic() - self._began) / _DOUBLING_SECONDS)
        window = min(_LAST_WINDOW, self._first_window * 2**doublings)
        while self._waiting and len(self.running) < window:
            self._submit(tuple(self._waiting.popleft() for _ in range(self._chunk_size())))

    def collect(self) -> bool:
        """Wait a moment for a chunk, and say whether its results came."""
        try:
            future = self._finished.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            return False
        items = self.running.pop(future)
        if (chunk := self._backend.result(future, self._context.seconds_left)) is None:
            self._submit(items)
            return False
        self._done.update(chunk.results)
        self.warnings.update(chunk.warnings)
        self._items_timed += len(items)
        self._seconds_timed += chunk.seconds
        return True

    def _chunk_size(self) -> int:
        """One item until the pace is known. Chunks shrink near the end, so workers end together."""
        spans = self._backend.chunk_seconds
        if (seconds_left := self._context.seconds_left) is not None:
            spans = min(spans[0], seconds_left / 8), min(spans[1], seconds_left / 8)
        least, most = (self._items_timed * span / self._seconds_timed for span in spans)
        left = len(self._waiting)
        return min(left, max(1, int(least), int(min(most, left / 8))))

    def _submit(self, items: tuple[int, ...]) -> None:
        future = self._backend.submit(items, self._context.seconds_left)
        self.running[future] = items
        future.add_done_callback(self._finished.put)
