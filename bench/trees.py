"""Times learning with trees and with tables, and their test likelihoods, as a Markdown report."""

import time
from pathlib import Path

import click

import pgmkit as pk
import workloads

_PUBLIC = ("nltcs", "plants", "baudio", "dna", "alarm:20000")
_GENERATED = ("random30:20000", "random100:5000")
_TEST_ROWS = 10_000


@click.command(help=__doc__ + " NAMES are density sets, NETWORK:ROWS or randomNODES:ROWS.")
@click.argument("names", nargs=-1)
@workloads.data_option
@click.option("--threads", type=int, help="By default all cores.")
def main(names: tuple[str, ...], data: Path | None, threads: int | None) -> None:
    print("| data | local model | seconds | arcs | parameters | test log-likelihood |")
    print("|---" * 6 + "|")
    for name in names or (_PUBLIC if data else _GENERATED):
        training, test = _split(name, data)
        for label, model in {"tables": "auto", "trees": "tree"}.items():
            began = time.perf_counter()
            network = pk.learn(
                training, score="bic", local_model=model, threads=threads, progress=False
            )
            print(
                f"| {name} | {label} | {time.perf_counter() - began:.2f} | "
                f"{len(network.dag.arcs):,} | {network.parameter_count:,} | "
                f"{network.log_likelihood(test).mean():.3f} |",
                flush=True,
            )


def _split(name: str, folder: Path | None) -> tuple[pk.Dataset, pk.Dataset]:
    source, _, rows = name.partition(":")
    if rows:
        network = workloads.network(source, folder)
        return network.sample(int(rows)), network.sample(_TEST_ROWS, seed=1)
    if folder is None:
        raise SystemExit(f"{name} needs the public data: pass --data")
    paths = [folder / "density" / f"{source}.{part}.csv.gz" for part in ("train", "test")]
    binary = dict.fromkeys(pk.Dataset(paths[1], header=False).names, (0, 1))
    training, test = (pk.Dataset(path, header=False, states=binary) for path in paths)
    return training, test


if __name__ == "__main__":
    main()
