"""Compares pgmkit's own methods by score against time, and prints a Markdown report."""

import time
from pathlib import Path

import click

import pgmkit as pk
import workloads
from contenders import THREADS

_LIMITS = (0.1, 0.5, 2.0)
_OVER_ORDERS = ("obs", "genetic", "ant_colony", "swarm")


@click.command(help=__doc__)
@click.argument("tables", nargs=-1)
@workloads.data_option
@click.option("--seed", default=0, help="For the samples and the order of the columns.")
def main(tables: tuple[str, ...], data: Path | None, seed: int) -> None:
    for table in tables or ("random20:5000", "random70:5000"):
        dataset = pk.Dataset(workloads.load(table, data, seed).frame)
        is_small = len(dataset.names) <= 25
        best = _search(dataset, "exact") if is_small else _search(dataset, "order", _LIMITS[-1])
        reference = "the optimum" if is_small else f"the order search in {_LIMITS[-1]:g} s"
        print(f"\n{table}: percent below {reference}, {best.score:,.0f}\n")
        limits = " | ".join(f"in {limit:g} s" for limit in _LIMITS)
        print(f"| method | by itself | seconds | {limits} | as many random orders |")
        print("|---" + "|--:" * (len(_LIMITS) + 3) + "|")
        for method in pk.methods.BY_NAME:
            if is_small or method not in ("exact", "parent_set_climb"):
                print(f"| `{method}` | {' | '.join(_cells(dataset, method, best.score))} |")


def _cells(dataset: pk.Dataset, method: str, best: float) -> list[str]:
    def shortfall(score: float) -> str:
        return f"{100 * (score / best - 1):z.3f}"

    start = time.perf_counter()
    found = _search(dataset, method)
    cells = [shortfall(found.score), f"{time.perf_counter() - start:.2g}"]
    cells += [shortfall(_search(dataset, method, limit).score) for limit in _LIMITS]
    if method not in _OVER_ORDERS:
        return [*cells, ""]
    # A genetic search's first generation is nothing but random orders.
    evaluations = sum(run.steps for run in found.runs)
    by_chance = _search(dataset, pk.methods.Genetic(population=evaluations, generations=1))
    return [*cells, shortfall(by_chance.score)]


def _search(
    dataset: pk.Dataset, method: str | pk.methods.Method, time_limit: float | None = None
) -> pk.SearchResult:
    return pk.search(
        dataset, method, score="bic", time_limit=time_limit, threads=THREADS, progress=False
    )


if __name__ == "__main__":
    main()
