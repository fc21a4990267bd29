"""Conditional queries on tractable networks: their speed beside PySDD, and how good they are."""

import functools
import importlib.util
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import pgmkit as pk
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Batch
from tractable import parts
from workloads import data_option

PUBLIC, GENERATED = ["nltcs", "plants", "dna"], ["random30:10000"]
_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
_MAX_ASKED, _BATCH_ROWS, _PYSDD_ROWS = 8, 4000, 12


@dataclass(frozen=True)
class Queries:
    """Incomplete frames: each row asks for the filled cells of one given those of the other."""

    asked: Any
    given: Any

    def pairs(self, count: int) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        sides = (frame[:count].to_dict("records") for frame in (self.asked, self.given))
        return [(_filled(asked), _filled(given)) for asked, given in zip(*sides, strict=True)]


def _filled(row: dict[str, Any]) -> dict[str, Any]:
    return {name: state for name, state in row.items() if pd.notna(state)}


def draw_queries(test: Any, share: float) -> Queries:
    random, columns = np.random.default_rng(0), test.shape[1]
    rows = test.iloc[random.integers(len(test), size=_BATCH_ROWS)].reset_index(drop=True)
    ranks = random.random(rows.shape).argsort(axis=1)
    seen, asked = round(share * columns), min(max(columns // 10, 2), _MAX_ASKED)
    return Queries(
        rows.where(ranks >= columns - asked), rows.where(ranks < min(seen, columns - asked))
    )


def timed(job: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        found = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), found


def pysdd_answers(folder: Path, pairs: list[Any], log_mode: bool) -> tuple[float, Any]:
    """The seconds a query that PySDD spends in its two counts alone, and each log Pr(X | Y)."""
    from pysdd.sdd import SddManager, Vtree

    side = json.loads((folder / "weights.json").read_text("utf-8"))
    manager = SddManager.from_vtree(Vtree.from_file(bytes(folder / "model.vtree")))
    counter = manager.read_sdd_file(bytes(folder / "model.sdd")).wmc(log_mode=log_mode)
    with np.errstate(divide="ignore"):
        weights = np.log(side["weights"]) if log_mode else side["weights"]
    for variable, (positive, negative) in enumerate(weights, 1):
        counter.set_literal_weight(variable, positive)
        counter.set_literal_weight(-variable, negative)

    def count(row: dict[str, Any]) -> tuple[float, float]:
        for node in side["nodes"]:
            for state, literal in zip(node["states"], node["literals"], strict=True):
                is_allowed = row.get(node["name"], state) == state
                counter.set_literal_weight(
                    literal, counter.one_weight if is_allowed else counter.zero_weight
                )
        return timed(counter.propagate, repeats=1)

    found = np.array([[count(asked | given), count(given)] for asked, given in pairs])
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = found[..., 1] if log_mode else np.log(found[..., 1])
        return float(np.median(found[..., 0].sum(axis=1))), logs[:, 0] - logs[:, 1]


def speed_cells(net: pk.TractableNetwork, queries: Queries) -> list[str]:
    ask = functools.partial(net.log_conditional, queries.asked, queries.given)
    alone, ours = timed(lambda: ask(threads=1))
    each, threaded = alone / _BATCH_ROWS, timed(ask)[0] / _BATCH_ROWS
    cells = [f"{1e6 * each:.1f}", f"{1e6 * threaded:.1f}"]
    if importlib.util.find_spec("pysdd") is None:
        return [*cells, "not installed", "", ""]
    # In a process of its own, as PySDD exits on any error.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as folder, pool:
        net.export_sdd(folder)
        for log_mode in (False, True):  # the first is faster, but may underflow
            job = pool.submit(pysdd_answers, Path(folder), queries.pairs(_PYSDD_ROWS), log_mode)
            seconds, theirs = job.result()
            if np.isfinite(theirs).all():
                break
    difference = abs(theirs - ours[:_PYSDD_ROWS]).max()
    return [*cells, f"{1e6 * seconds:,.0f}", f"{seconds / each:,.0f}", f"{difference:.0e}"]


def by_gibbs(
    network: pk.BayesianNetwork, queries: Queries, count: int, sweeps: int
) -> tuple[float, float]:
    """The mean log Pr(X | Y), and the seconds a query, with a chain for each query side by side.

    The burn-in of method="gibbs" alone outlasts the circuit, so this calls the native blankets.
    """
    names, sizes = network._order, np.array(network._sizes)[:, None]
    random = np.random.default_rng(0)
    asked, given = (
        np.array([frame[name].cat.codes[:count] for name in names])
        for frame in (queries.asked, queries.given)
    )
    drawn = network.sample(count)
    chains = np.where(given < 0, [drawn.codes(name) for name in names], given).astype(np.uint8)
    hits, burn_in, start = np.zeros(count), sweeps // 10, time.perf_counter()
    with Call(Options(threads=1, progress=False)) as call:
        for sweep in range(sweeps):
            for variable in range(len(names)):
                rows = np.flatnonzero(given[variable] < 0)
                if not len(rows):
                    continue
                batch = Batch(len(rows), list(chains.take(rows, axis=1)))
                batch.columns[variable] = None
                running = network._marginal(variable, batch, call).cumsum(axis=1)
                is_passed = running[:, :-1] <= random.random((len(rows), 1))
                chains[variable, rows] = is_passed.sum(axis=1)
            if sweep >= burn_in:
                hits += ((asked < 0) | (asked == chains)).all(axis=0)
    seconds = time.perf_counter() - start
    # One more draw, spread evenly, keeps a cell that was never visited from costing -inf.
    evenly = 1 / np.where(asked < 0, 1.0, sizes).prod(axis=0)
    return float(np.log((hits + evenly) / (sweeps - burn_in + 1)).mean()), seconds / count


def answer_rows(
    net: pk.TractableNetwork, train: Any, test: Any, count: int, long_run: int
) -> Iterator[list[str]]:
    """For each share of evidence, each model's mean log Pr(X | Y) and its time for a query."""
    tree = pk.TractableNetwork.from_network(pk.learn(train, method="chow_liu"))
    free = pk.learn(train, local_model="tree", progress=False)
    for share in _SHARES:
        queries, cells = draw_queries(test, share), []
        for model in (net, tree):
            ask = functools.partial(model.log_conditional, queries.asked, queries.given, threads=1)
            seconds, logs = timed(ask, repeats=1)
            cells.append((logs[:count].mean(), seconds / _BATCH_ROWS))
        # The fewest sweeps that take at least as long as the circuit.
        sweeps = 1
        while (found := by_gibbs(free, queries, count, sweeps))[1] < cells[0][1]:
            sweeps *= 2
        cells += [found, by_gibbs(free, queries, count, long_run)]
        yield [f"{share:.0%}", *(f"{mean:.3f} ({1e6 * each:,.1f})" for mean, each in cells)]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_headings(*headings: str) -> None:
    print_row("data", *headings)
    print("|---" + "|--:" * len(headings) + "|")


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@data_option
@click.option("--max-edges", default=100_000, show_default=True)
@click.option(
    "--queries",
    type=click.IntRange(0, _BATCH_ROWS),
    default=1000,
    show_default=True,
    help="For the quality of answers; 0 compares only speed.",
)
@click.option("--sweeps", default=200, show_default=True, help="For the longer Gibbs run.")
def main(names: list[str], data: Path | None, max_edges: int, queries: int, sweeps: int) -> None:
    print("Microseconds a query, with half of the variables as evidence:\n")
    print_headings(
        "edges", "one thread", "all threads", "PySDD", "PySDD / one thread", "answers differ by"
    )
    learned = {}
    for name in names or (PUBLIC if data else GENERATED):
        train, validation, held_out = parts(name, data)
        test = held_out.to_pandas()
        net = pk.learn_tractable(train, max_edges=max_edges, validation=validation, progress=False)
        print_row(name, f"{net.size:,}", *speed_cells(net, draw_queries(test, 0.5)))
        learned[name] = net, train, test
    if not queries:
        return
    print(
        f"\nMean log Pr(X | Y) of {queries:,} queries, and in brackets the microseconds that "
        "each takes on one thread. Gibbs sampling runs on a network of trees of any size.\n"
    )
    print_headings(
        "evidence", "tractable", "Chow-Liu tree", "Gibbs, as long", f"Gibbs, {sweeps:,} sweeps"
    )
    for name, (net, train, test) in learned.items():
        for cells in answer_rows(net, train, test, queries, sweeps):
            print_row(name, *cells)


if __name__ == "__main__":
    main()
