"""Runs pgmkit and the installed peers on the same tables, and prints a Markdown report."""

import math
import statistics
from collections import defaultdict
from pathlib import Path

import click

import referee
import workloads
from contenders import CONTENDERS, distance
from measure import Measurement, measure, speed_ratio

_USUAL = ("hill_climb", "tabu", "anneal", "auto", "restarts", "FLOP", " hc")


@click.command(help=__doc__)
@click.argument("tables", nargs=-1)
@workloads.data_option
@click.option("--gaussian", is_flag=True, help="Use generated continuous tables by default.")
@click.option("--only", multiple=True, help="Run the contenders whose names contain this.")
@click.option("--seed", default=0, help="For the samples and the order of the columns.")
@click.option("--timeout", default=150.0, help="Seconds that a contender may take on a table.")
def main(
    tables: tuple[str, ...],
    data: Path | None,
    gaussian: bool,
    only: tuple[str, ...],
    seed: int,
    timeout: float,
) -> None:
    wanted = [name for name in CONTENDERS if any(part in name for part in only or _USUAL)]
    installed = [name for name in wanted if CONTENDERS[name].is_installed()]
    if absent := [name for name in wanted if name not in installed]:
        print(f"Not installed: {', '.join(absent)}\n")
    print("| table | contender | seconds | rival's time / ours | BIC | SHD | peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    ratios = defaultdict(list)
    usual = workloads.GAUSSIAN if gaussian else workloads.PUBLIC if data else workloads.GENERATED
    for table in tables or usual:
        workload = workloads.load(table, data, seed)
        rows, columns = workload.frame.shape
        label = f"{table.partition(':')[0]}, {columns:,} x {rows:,}"
        kind = "gaussian" if workloads.is_gaussian(workload.frame) else "categorical"
        suited = [name for name in installed if kind in CONTENDERS[name].takes]
        results = {name: measure(name, workload.frame, timeout) for name in suited}
        if workload.true_arcs is not None:
            true_score = referee.bic(workload.frame, workload.true_arcs)
            print(f"| {label} | generating graph | | | {true_score:,.0f} | | |")
            label = ""
        for name, result in results.items():
            ratio = speed_ratio(name, results)
            if ratio is not None:
                ratios[name].append(ratio)
            cells = [f"over {timeout:g}", "", "", "", ""]
            if result is not None:
                cells = _cells(name, result, ratio, workload)
            print(f"| {label} | {name} | {' | '.join(cells)} |", flush=True)
            label = ""
    for name, values in ratios.items():
        print(
            f"\n{name}: {statistics.geometric_mean(values):,.1f} times as fast as its rival in "
            f"geometric mean over {len(values)} tables, and at least {min(values):,.1f} times."
        )


def _checked_score(name: str, result: Measurement, workload: workloads.Workload) -> float:
    score, claimed = referee.bic(workload.frame, result.attempt.arcs), result.attempt.claimed_score
    if claimed is not None and not math.isclose(score, claimed, rel_tol=1e-9):
        raise SystemExit(f"{name} reported the score {claimed}, but its graph has {score}")
    return score


def _cells(
    name: str, result: Measurement, ratio: float | None, workload: workloads.Workload
) -> list[str]:
    attempt = result.attempt
    return [
        f"{attempt.seconds:.3g}",
        "" if ratio is None else f"{ratio:,.1f}",
        f"{_checked_score(name, result, workload):,.0f}" if attempt.edges is None else "",
        "" if workload.true_arcs is None else str(distance(attempt, workload)),
        "" if result.peak_bytes is None else f"{result.peak_bytes / 1e6:,.0f}",
    ]


if __name__ == "__main__":
    main()
