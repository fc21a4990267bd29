"""Keeping NumPy's linear algebra on one thread."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from pgmkit.base.sharing import ProcessLock

_lock = ProcessLock()
_users: set[object] = set()
_limits: list[Any] = []


@functools.cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """On small matrices its threads mostly wait for each other, above all on a busy machine.

    The limit is the whole process's, so the last of several callers lifts it.
    """
    user = object()
    with _lock.here():
        if not _users:
            _limits.append(_libraries().limit(limits=1))
        _users.add(user)
    try:
        yield
    finally:
        with _lock.here():
            _users.remove(user)
            if not _users:
                _limits.pop().restore_original_limits()
