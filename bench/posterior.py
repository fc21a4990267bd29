"""Times exact posteriors and checks the samplers against them, and prints a Markdown report.

No peer offers these, so each figure stands beside its target. Without --data, the tables come from
generated networks.
"""

import resource
import time
from pathlib import Path
from typing import Any

import click

import pgmkit as pk
import workloads
from contenders import THREADS

ROWS = (200, 20_000)


@click.command(help=__doc__)
@workloads.data_option
@click.option(
    "--large", is_flag=True, help="Add exact sums on 20 columns, and order-modular on 25."
)
def main(data: Path | None, large: bool) -> None:
    def table(network: str, columns: int, rows: int) -> tuple[str, Any]:
        name = network if data else f"random{columns}"
        return name, workloads.load(f"{name}:{rows}", data, seed=0).frame.iloc[:, :columns]

    print("| job | table | seconds | result | target |\n|---|---|--:|---|---|")
    small = [table(*source, rows) for source in (("child", 16), ("insurance", 14)) for rows in ROWS]
    if data:  # dense, with modes far apart
        frame = workloads.load("nltcs", data, seed=0).frame
        small += [("nltcs", frame.iloc[:1000]), ("nltcs", frame)]
    for name, frame in small:
        seconds, exact = _timed(frame, "exact")
        _print("exact", name, frame, seconds, "", "5 s")
        seconds, sampled = _timed(frame, "mcmc")
        _print("mcmc", name, frame, seconds, f"error {_gap(exact, sampled):.3f}", "0.03 in 10 s")

    name, frame = table("hepar2", 70, 1000)
    runs = [_timed(frame, "mcmc", start="random", seed=seed) for seed in (1, 2)]
    seconds, gap = max(run[0] for run in runs), _gap(runs[0][1], runs[1][1])
    _print("mcmc, twice", name, frame, seconds, f"gap {gap:.3f}", "0.1 in 60 s")

    # The process's peak memory only grows, so the smaller jobs come first.
    for columns, options in ((20, {}), (25, {"order_modular": True, "max_parents": 4})) * large:
        for rows in ROWS:
            name, frame = table("insurance" if options else "child", columns, rows)
            seconds, _ = _timed(frame, "exact", **options)
            peak = f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
            job, target = (
                ("order-modular, 4 parents", "300 s, 8 GB") if options else ("exact", "300 s")
            )
            _print(job, name, frame, seconds, peak, target)


def _timed(frame: Any, method: str, **options: Any) -> tuple[float, pk.Posterior]:
    start = time.perf_counter()
    found = pk.posterior(frame, method, score="bdeu", threads=THREADS, progress=False, **options)
    return time.perf_counter() - start, found


def _gap(first: pk.Posterior, second: pk.Posterior) -> float:
    arcs = [(a, b) for a in first.nodes for b in first.nodes]
    return max(abs(first.probability(*arc) - second.probability(*arc)) for arc in arcs)


def _print(job: str, name: str, frame: Any, seconds: float, result: str, target: str) -> None:
    table = f"{name}, {frame.shape[1]} x {len(frame):,}"
    print(f"| {job} | {table} | {seconds:.3g} | {result} | {target} |", flush=True)


if __name__ == "__main__":
    main()
