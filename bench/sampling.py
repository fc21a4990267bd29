"""Times forward sampling against pyAgrum, and approximate queries. Prints a Markdown report."""

import importlib.util
import tempfile
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

import pgmkit as pk
import workloads
from contenders import THREADS

PUBLIC = ["alarm", "hepar2", "pigs", "link", "munin"]
GENERATED = ["random50", "random500"]
METHODS = ["likelihood_weighting", "gibbs", "metropolis", "loopy", "mean_field"]
CELLS = 20_000_000  # in our sample; pyAgrum draws a twentieth


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@workloads.data_option
def main(names: tuple[str, ...], data: Path | None) -> None:
    networks = {
        name: workloads.network(name, data)
        for name in names or (PUBLIC if data else []) + GENERATED
    }
    print(
        f"| network | rows a second, 1 thread | {THREADS} threads | pyAgrum | 1 thread / pyAgrum |"
    )
    print("|---|--:|--:|--:|--:|")
    for name, network in networks.items():
        rows = CELLS // len(network.states)
        one, all_threads = (_our_rate(network, rows, threads) for threads in (1, THREADS))
        theirs = _pyagrum_rate(network, rows // 20)
        peer = "|" if theirs is None else f"{theirs:,.0f} | {one / theirs:.0f}"
        print(f"| {name} | {one:,.0f} | {all_threads:,.0f} | {peer} |")
    print("\nAll marginals with a fifth of the nodes observed: seconds, and the largest error.\n")
    print(f"| network | {' | '.join(METHODS)} |\n|---|{'--:|' * len(METHODS)}")
    for name, network in networks.items():
        print(f"| {name} | {' | '.join(_marginals(network))} |")


def _fastest(job: Callable[[], object]) -> float:
    return min(timeit.repeat(job, number=1, repeat=3))


def _our_rate(network: pk.BayesianNetwork, rows: int, threads: int) -> float:
    return rows / _fastest(lambda: network.sample(rows, threads=threads))


def _pyagrum_rate(network: pk.BayesianNetwork, rows: int) -> float | None:
    """Its native generator alone, without making a frame."""
    if importlib.util.find_spec("pyagrum") is None:
        return None
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        network.save(path := f"{folder}/network.bif")
        theirs = pyagrum.loadBN(path)
    return rows / _fastest(lambda: pyagrum.BNDatabaseGenerator(theirs).drawSamples(rows))


def _marginals(network: pk.BayesianNetwork) -> list[str]:
    frame = network.sample(1).to_pandas()
    row = frame[np.random.default_rng(0).permutation(frame.columns)[: frame.shape[1] // 5]]
    try:
        truth = network.marginals(row, memory_limit=2e9)
    except pk.TooLarge:
        truth = None
    cells = []
    for method in METHODS:
        with warnings.catch_warnings(record=True, action="always") as cautions:
            start = timeit.default_timer()
            found = network.marginals(row, method=method, samples=20_000, threads=THREADS)
            cell = f"{timeit.default_timer() - start:.2g}"
        if truth is not None:
            cell += f", {max(np.abs(found[name] - truth[name]).max() for name in truth):.3f}"
        cells.append(cell + (", not converged" if cautions else ""))
    return cells


if __name__ == "__main__":
    main()
