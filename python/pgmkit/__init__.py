"""Learn probabilistic graphical models from data."""

import os
import threading

import lazy_loader

# Each name in __init__.pyi is imported on first use, so a program loads only what it calls.
_import_name, _, _names = lazy_loader.attach_stub(__name__, __file__)

# Tools that fetch every name must work without scikit-learn.
__all__ = [name for name in _names if name not in ("sklearn", "__version__")]

# Neither another thread nor a forked process may meet a module that is half imported.
_importing = threading.RLock()
os.register_at_fork(
    before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_importing.release
)


def __getattr__(name: str) -> object:
    with _importing:
        return globals().setdefault(name, _import_name(name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
