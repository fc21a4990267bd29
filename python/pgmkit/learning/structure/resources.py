"""The memory, threads and time of a native search or listing, and its refusals in words."""

import contextlib
from collections.abc import Iterator

from pgmkit._core.listing import Refusal, Resources
from pgmkit._core.scoring import ScorerSource
from pgmkit._core.structure import search_bytes
from pgmkit.base.errors import TooLarge
from pgmkit.base.memory import describe_bytes, memory_ceiling, require_memory
from pgmkit.base.progress import Reporter

_CACHE_BYTES = 128 * 2**20


@contextlib.contextmanager
def resources(
    source: ScorerSource, nodes: int, threads: int, reporter: Reporter, memory_limit: float | None
) -> Iterator[Resources]:
    """What to pass to the one native call in the block, if its fixed needs fit in memory."""
    needed = search_bytes(source, nodes, threads)
    job = f"Scoring the families of {nodes:,} columns"
    require_memory(needed, memory_limit, job=job, advice="Leave out some columns")
    ceiling = memory_ceiling(memory_limit)
    # The cache's size can steer a search, so the machine's memory must not set it.
    cache = _CACHE_BYTES if memory_limit is None else min(_CACHE_BYTES, (ceiling - needed) / 2)
    try:
        with reporter:
            yield Resources(threads, reporter.seconds_left, int(cache), ceiling, reporter)
    except Refusal as refusal:
        raise TooLarge(_explanation(ceiling, *refusal.args)) from None


def _explanation(ceiling: float, job: str, count: float, size: float) -> str:
    fewer = "Set max_parents, forbid some arcs"
    memory = f"{describe_bytes(int(size))}, but the limit is {describe_bytes(int(ceiling))}"
    if job == "subsets":
        return (
            f"Exact search needs up to {memory}: {count:,.0f} or more columns can be each "
            "other's ancestors, and each one more doubles it. Use method='order', split the "
            "columns into tiers, or raise memory_limit."
        )
    if job == "population":
        return f"A population of {count:,.0f} needs {memory}. Lower it, or raise memory_limit."
    if job == "keeping":
        return f"Keeping {count:,.0f} parent sets needs {memory}. {fewer}, or raise memory_limit."
    return f"There are about {count:.0e} parent sets to score. {fewer}, or use method='order'."
