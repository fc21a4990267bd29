"""Times the bootstrap against its peers and on Dask workers, and prints a Markdown report."""

import importlib.util
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import click

import pgmkit as pk
import workloads
from contenders import CONTENDERS, THREADS

REPLICATES = 200


@click.command(help=__doc__)
@click.argument("table", required=False)
@workloads.data_option
@click.option("--only", type=click.Choice(["peers", "cluster"]), help="One of the two parts.")
@click.option(
    "--peer-replicates",
    default=20,
    show_default=True,
    help=f"How many bnlearn runs. Its time is scaled up to {REPLICATES}.",
)
@click.option("--seconds", default=30.0, show_default=True, help="The job's length on one worker.")
def main(
    table: str | None, data: Path | None, only: str | None, peer_replicates: int, seconds: float
) -> None:
    name = table or ("random30:20000" if data is None else "alarm:20000")
    frame = workloads.load(name, data, seed=0).frame
    print(f"{name}: {frame.shape[1]} x {len(frame):,}, hill climbing, BIC\n")
    if only != "cluster":
        _against_peers(frame, peer_replicates)
    if only != "peers" and importlib.util.find_spec("distributed") is not None:
        _on_workers(frame, seconds)


def _timed(frame: Any, replicates: int, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    found = pk.bootstrap(
        frame, "hill_climb", score="bic", replicates=replicates, progress=False, **options
    )
    return time.perf_counter() - start, found


def _against_peers(frame: Any, peer_replicates: int) -> None:
    ours, on_all = (
        min(_timed(frame, REPLICATES, threads=threads)[0] for _ in range(3))
        for threads in (1, THREADS)
    )
    times = {"pgmkit, 1 thread": ours, f"pgmkit, {THREADS} threads": on_all}
    if CONTENDERS["bnlearn tabu"].is_installed():
        each = _boot_strength(frame, peer_replicates) / peer_replicates
        times[f"bnlearn boot.strength, from {peer_replicates}"] = each * REPLICATES
    if (climber := CONTENDERS["PyBNesian hc"]).is_installed():
        each = min(climber.learn(frame).seconds for _ in range(3))
        times["PyBNesian hc, from one climb"] = each * REPLICATES
    print(f"| {REPLICATES} replicates | seconds | ms each | time / ours on 1 thread |")
    print("|---|--:|--:|--:|")
    for label, taken in times.items():
        print(f"| {label} | {taken:.3g} | {1000 * taken / REPLICATES:.3g} | {taken / ours:.3g} |")
    print()


def _boot_strength(frame: Any, replicates: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(table := Path(folder) / "table.csv", index=False)
        script = Path(__file__).with_name("boot_strength.R")
        command = ["Rscript", str(script), str(replicates), str(table)]
        return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def _on_workers(frame: Any, seconds: float) -> None:
    from distributed import Client, LocalCluster

    pace = min(_timed(frame, 50, threads=1)[0] for _ in range(2)) / 50
    replicates = max(2, round(seconds / pace))
    print(f"| one-thread Dask workers, {replicates:,} replicates | seconds | speed-up |")
    print("|---|--:|--:|")
    results = []
    for workers in (1, 2):
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=workers, threads_per_worker=1, **loopback) as cluster,
            Client(cluster) as client,
        ):
            results.append(_timed(frame, replicates, executor=client))
        taken, found = results[-1]
        if found != results[0][1]:
            raise SystemExit("The result changed with the number of workers")
        print(f"| {workers} | {taken:.3g} | {results[0][0] / taken:.2f} |")


if __name__ == "__main__":
    main()
