"""Which instruction set the native loops use."""

import os

from pgmkit._core.score import supported_kernels
from pgmkit.base.options import one_of


def chosen_kernels() -> str:
    """The fastest that the processor supports, unless PGMKIT_KERNELS names another."""
    supported = supported_kernels()
    wanted = os.environ.get("PGMKIT_KERNELS") or supported[0]
    return one_of("PGMKIT_KERNELS", wanted, supported, besides="unset")
