"""A pool of threads that lives and dies with the thread that calls it."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from pgmkit.base.memory import require_headroom


class Threads(Executor):
    """`ThreadPoolExecutor` refuses work once the main thread has ended, although its caller may
    run on. It also keeps a program alive for the sake of a daemon thread's call.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._threads: list[threading.Thread] = []
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit(self, function: Callable[..., Any], /, *args: Any, **named: Any) -> Future[Any]:
        if len(self._threads) < self._count:
            thread = threading.Thread(target=self._serve, daemon=True)
            try:
                require_headroom("another thread")
                thread.start()
            except (MemoryError, RuntimeError):  # fewer threads give the same result
                if not self._threads:
                    raise
                self._count = len(self._threads)
            else:
                self._threads.append(thread)
        future: Future[Any] = Future()
        self._calls.put((future, lambda: function(*args, **named)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._calls.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        for future, call in iter(self._calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
        self._calls.put(None)  # for the next thread
