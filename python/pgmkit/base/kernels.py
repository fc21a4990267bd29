"""Which instruction set the native loops use."""

import os

from pgmkit._core.scoring import supported_kernels
from pgmkit.base.options import by_name


def chosen_kernels() -> str:
    """The fastest that the processor supports, unless PGMKIT_KERNELS names another."""
    supported = supported_kernels()
    wanted = os.environ.get("PGMKIT_KERNELS") or supported[0]
    return by_name("PGMKIT_KERNELS", wanted, {name: name for name in supported}, besides="unset")
