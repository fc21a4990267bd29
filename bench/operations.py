"""Times every public call on tables of four kinds and four sizes, and prints a table for each kind.

The figures are milliseconds of CPU time on one thread. The last two sizes have ten times the usual
rows and ten times the usual columns. PATTERN is a regular expression that picks rows by their kind
and call, such as "mixed.*learn".
"""

import contextlib
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from string import Formatter
from typing import NamedTuple

import click
from threadpoolctl import threadpool_limits

import pgmkit as pk
from calls import KINDS, Call, calls
from cases import Case
from profiling import sampled

SMALL, USUAL_COLUMNS = (200, 8), 20
# The real survey has ten times its usual rows, and no more.
USUAL_ROWS = dict.fromkeys(KINDS, 5_000) | {"real": 3_750}
SLOW_SECONDS = 4
# The first attempt may import something, so it stands alone only if it is long.
_REPEAT_FIRST_BELOW_SECONDS, _REPEAT_BELOW_SECONDS, _MAX_ATTEMPTS = 1, 0.05, 4


class Cell(NamedTuple):
    time: str
    profile: str


@click.command(help=__doc__)
@click.argument("pattern", default="")
@click.option("--size", "sizes", multiple=True, type=click.IntRange(1, 4), help="Only this one.")
@click.option("--jobs", default=1, show_default=True, help="Processes, each on its own core.")
@click.option(
    "--patience", default=60.0, show_default=True, help="Seconds, after which a call is stopped."
)
@click.option("--profile", is_flag=True, help="Also say where the slow calls' time goes, by perf.")
def main(pattern: str, sizes: tuple[int, ...], jobs: int, patience: float, profile: bool) -> None:
    columns: dict[tuple[str, int, int], list[Call]] = {}
    for kind in KINDS:
        picked = [c for c in calls() if kind in c.kinds and re.search(pattern, f"{kind} {c.text}")]
        for number, size in enumerate(_sizes(kind), 1):
            if picked and (not sizes or number in sizes):
                columns[kind, *size] = picked
    cores: SimpleQueue[int] = multiprocessing.SimpleQueue()
    for core in sorted(os.sched_getaffinity(0), reverse=True):
        cores.put(core)
    widest_first = sorted(columns, key=lambda case: case[::-1], reverse=True)
    with multiprocessing.Pool(min(jobs, len(os.sched_getaffinity(0))), _start, [cores]) as pool:
        work = [(*case, columns[case], patience, profile) for case in widest_first]
        cells = dict(zip(widest_first, pool.starmap(_column, work, chunksize=1), strict=True))
    for kind in KINDS:
        if cases := [case for case in columns if case[0] == kind]:
            print(f"| {kind} | " + " | ".join(f"{r:,} x {c}" for _, r, c in cases) + " |")
            print("|---|" + "--:|" * len(cases))
            for call, *row in zip(columns[cases[0]], *map(cells.__getitem__, cases), strict=True):
                print(f"| `{call}` | {' | '.join(cell.time for cell in row)} |")
            print()
    if profile:
        print("| slow call | table | ms | largest shares of the time |\n|---|---|--:|---|")
        for (kind, rows, width), picked in columns.items():
            for call, cell in zip(picked, cells[kind, rows, width], strict=True):
                if cell.time.startswith("**"):
                    table, ms = f"{kind}, {rows:,} x {width}", cell.time.strip("*")
                    print(f"| `{call}` | {table} | {ms} | {cell.profile} |")


def _sizes(kind: str) -> list[tuple[int, int]]:
    rows, columns = USUAL_ROWS[kind], USUAL_COLUMNS
    return [SMALL, (rows, columns), (10 * rows, columns), (rows, 10 * columns)]


def _start(cores: "SimpleQueue[int]") -> None:
    os.sched_setaffinity(0, [cores.get()])  # so that threads=None means one
    threadpool_limits(1)  # NumPy counted the cores when it was imported
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    warnings.simplefilter("ignore")
    for name in dir(pk):  # each is imported on first use
        getattr(pk, name)


def _column(
    kind: str, rows: int, columns: int, picked: list[Call], patience: float, profile: bool
) -> list[Cell]:
    cells = []
    with tempfile.TemporaryDirectory() as folder:
        case = Case(kind, rows, columns, Path(folder))
        for call in picked:
            prepared, shares = _prepared(call, case, patience), Counter[str]()
            with sampled(shares) if profile else contextlib.nullcontext():
                taken = _milliseconds(prepared, patience)
            top = ", ".join(
                f"`{part}` {share / 10_000:.0%}" for part, share in shares.most_common(3)
            )
            cells.append(Cell(taken, top))
            click.echo(f"{kind}, {rows} x {columns}: {call}: {top}: {taken}", err=True)
    return cells


def _milliseconds(call: Callable[[], object], patience: float) -> str:
    try:
        seconds = _seconds(call, patience)
    except pk.Error as error:
        click.echo(error, err=True)
        return "refused"
    except (TimeoutError, subprocess.TimeoutExpired):
        return f"**> {1000 * patience:,.0f}**"
    figure = f"{1000 * seconds:,.{int(seconds < 0.01)}f}"
    return f"**{figure}**" if seconds > SLOW_SECONDS else figure


def _prepared(call: Call, case: Case, patience: float) -> Callable[[], object]:
    """Makes the tables and models that the call names, which is not to be timed."""
    if call.is_command:
        fields = [field for _, field, _, _ in Formatter().parse(call.text) if field]
        texts = {name: getattr(case, name) for name in fields}
        words = [word.format_map(texts) for word in call.text.split()[1:]]
        return partial(_run, [sys.executable, "-m", "pgmkit.cli", *words], patience)
    names = re.findall(r"(?<![.\w\"])\w+\b(?!=)", call.text)
    values = {name: getattr(case, name) for name in names if name in dir(case)}
    return partial(eval, compile(call.text, "<call>", "eval"), {"pk": pk, **values})


def _run(command: list[str], patience: float) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=patience)
    if "Error: " in done.stderr:  # `check` also fails when it finds a problem, which is an answer
        raise pk.Error(done.stderr)


def _seconds(call: Callable[[], object], patience: float) -> float:
    """The least of a few attempts."""
    times: list[float] = []
    while (
        len(times) < _MAX_ATTEMPTS
        and sum(times[:1]) < _REPEAT_FIRST_BELOW_SECONDS
        and sum(times[1:]) < _REPEAT_BELOW_SECONDS
    ):
        try:
            signal.setitimer(signal.ITIMER_PROF, patience)
            start = _cpu_time()
            call()
            times.append(_cpu_time() - start)
        except KeyboardInterrupt:
            if signal.getitimer(signal.ITIMER_PROF)[0]:  # a real Ctrl-C
                raise
            raise TimeoutError from None
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return min(times)


def _cpu_time() -> float:
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


if __name__ == "__main__":
    main()
