"""Several whole searches that know nothing of each other, and so can run anywhere.

A method's own restarts cannot: most begin from the best graph that the earlier ones found.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from pgmkit.base.errors import Interrupted
from pgmkit.base.progress import Progress, Reporter
from pgmkit.learning.structure.result import Runs, SearchResult
from pgmkit.parallel import Allowance, ExecutorOption, Poll, spread

Search = Callable[[int, Reporter], SearchResult]
"""Takes a seed."""

MAX_STARTS = 100_000

_STOPS = ("converged", "max_steps", "time_limit")


@dataclass(frozen=True)
class _Plan:
    search: Search
    seed: int


def best_of_starts(
    search: Search, seed: int, count: int, executor: ExecutorOption, reporter: Reporter
) -> SearchResult:
    plan = _Plan(search, seed)
    done: dict[int, SearchResult] = {}
    try:
        with reporter:
            if executor is None:
                _in_turn(plan, count, done, reporter)
            else:
                _on_workers(plan, count, done, executor, reporter)
    except KeyboardInterrupt as interruption:
        if isinstance(interruption, Interrupted) and interruption.result is not None:
            done[count] = interruption.result
        raise Interrupted(_best(done, "interrupted") if done else None) from None
    stopped = max((result.stopped for result in done.values()), key=_STOPS.index)
    return _best(done, stopped if len(done) == count else "time_limit")


def _in_turn(plan: _Plan, count: int, done: dict[int, SearchResult], reporter: Reporter) -> None:
    best = -math.inf

    def report(progress: Progress) -> None:
        nonlocal best
        best = best if progress.score is None else max(best, progress.score)
        share = (len(done) + (progress.fraction or 0)) / count
        reporter(None if best == -math.inf else best, share)

    for number in range(count):
        if (left := reporter.seconds_left) == 0 and done:
            return
        limit = None if left is None else left / (count - number)
        done[number] = plan.search(_seed(plan, number), Reporter(report, limit))


def _on_workers(
    plan: _Plan,
    count: int,
    done: dict[int, SearchResult],
    executor: ExecutorOption,
    reporter: Reporter,
) -> None:
    def report(progress: Progress) -> None:
        reporter(max((result.score for result in done.values()), default=None), progress.fraction)

    allowance = Allowance.of(reporter.seconds_left, count, executor)
    waiting = Reporter(report, allowance.for_waiting())
    spread(_start, (plan, allowance), count, done, executor=executor, reporter=waiting)
    if not done:  # the graph that the search starts from is still an answer
        done[0] = plan.search(plan.seed, Reporter(False, 0))


def _start(job: tuple[_Plan, Allowance], number: int, poll: Poll) -> SearchResult:
    plan, allowance = job
    return plan.search(_seed(plan, number), Reporter(poll, allowance.for_item()))


def _seed(plan: _Plan, number: int) -> int:
    """The first start is the plain search, so more starts can only do better."""
    return random.Random(plan.seed << 64 | number).getrandbits(64) if number else plan.seed


def _best(done: dict[int, SearchResult], stopped: str) -> SearchResult:
    results = [done[number] for number in sorted(done)]
    count = sum(len(result.runs) for result in results)
    runs = Runs(count, lambda: (run for result in results for run in result.runs))
    return replace(max(results, key=lambda result: result.score), runs=runs, stopped=stopped)
