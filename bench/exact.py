"""Times exact search beside andrey's and against bene's times, and prints a Markdown report.

bene's own times were taken on another machine. They are scaled to this one by PyBNesian's hill
climbing on alarm, which is timed in the same run.
"""

import math
import resource
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import pandas as pd

import pgmkit as pk
import referee
import workloads
from contenders import CONTENDERS, THREADS
from measure import measure
from yardstick import slowness_against

_PEER = "andrey exact"


@dataclass(frozen=True)
class Job:
    source: str
    columns: int
    bene_seconds: float | None = None
    optimum: float | None = None
    score: str = "bic"
    max_parents: int | None = None


# The process's peak memory only grows, so the small jobs come first.
JOBS = [
    Job("nltcs", 16, 4.8, -98402.516),
    Job("nltcs", 16, 4.8, -98418.390, score="bdeu"),
    Job("child", 20, 150),
    Job("alarm", 30, max_parents=4),
    Job("plants", 20, 120, -99152.050),
    Job("insurance", 27),
]


@click.command(help=__doc__)
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with density/ and networks/.",
)
@click.option("--timeout", default=60.0, help="Seconds that andrey may take on a table.")
def main(data: Path, timeout: float) -> None:
    slowness = slowness_against("bene", data)
    print("| table | score | seconds | bene's time / ours | andrey's seconds | optimum | peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for job in JOBS:
        frame = _table(job, data)
        seconds, found = _time_search(frame, job)
        expected = referee.bic(frame, list(found.dag.arcs)) if job.optimum is None else job.optimum
        if not found.optimal or abs(found.score - expected) > 1e-3:
            raise SystemExit(f"{job.source} scored {found.score}, not {expected}")
        cells = [
            f"{job.source}, {job.columns} x {len(frame):,}",
            job.score + (f", {job.max_parents} parents" if job.max_parents else ""),
            f"{seconds:.3g}",
            f"{job.bene_seconds * slowness / seconds:,.0f}"
            if job.bene_seconds and slowness
            else "",
            _peer_seconds(frame, job, found.score, timeout),
            f"{found.score:,.3f}",
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def _table(job: Job, folder: Path) -> Any:
    """The first columns that vary, of a density set or of 5,000 rows sampled from a network."""
    if job.optimum is None:
        table = workloads.network(job.source, folder).sample(5000).to_pandas()
    else:
        table = pd.read_csv(folder / "density" / f"{job.source}.train.csv.gz", header=None)
    varying = table.loc[:, table.nunique() > 1]
    return workloads.prepared(varying.iloc[:, : job.columns].rename(columns=str), seed=0)


def _time_search(frame: Any, job: Job) -> tuple[float, pk.SearchResult]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        found = pk.search(
            frame,
            "exact",
            score=job.score,
            max_parents=job.max_parents,
            threads=THREADS,
            progress=False,
        )
        times.append(time.perf_counter() - start)
    return min(times), found


def _peer_seconds(frame: Any, job: Job, optimum: float, timeout: float) -> str:
    """andrey's documentation advises at most 20 columns."""
    if job.score != "bic" or job.columns > 20 or not CONTENDERS[_PEER].is_installed():
        return ""
    if (result := measure(_PEER, frame, timeout)) is None:
        return f"over {timeout:g}"
    agrees = math.isclose(referee.bic(frame, result.attempt.arcs), optimum, abs_tol=1e-3)
    return f"{result.attempt.seconds:.3g}{'' if agrees else ', another score'}"


if __name__ == "__main__":
    main()
