"""Tractable networks: test log-likelihood and learning time against the size of the circuit."""

import time
from pathlib import Path

import click

import pgmkit as pk
from workloads import data_option, network

# Test log-likelihoods to reach at 10,000 and at 100,000 edges.
TARGETS = {
    "nltcs": (-6.02, -6.02),
    "plants": (-13.32, -12.80),
    "baudio": (-40.96, -40.60),
    "jester": (-54.23, -53.85),
    "bnetflix": (-57.81, -57.35),
    "accidents": (-27.05, -26.70),
    "dna": (-80.20, -80.10),
    "bbc": (-259.56, -257.0),
}
TARGET_BUDGETS = (10_000, 100_000)
GENERATED = ["random30:10000", "random100:10000"]


def parts(name: str, folder: Path | None) -> list[pk.Dataset]:
    """The training, validation and test rows of a density set, or of NETWORK:ROWS."""
    source, _, rows = name.partition(":")
    if rows:
        truth, sizes = network(source, folder), (int(rows), int(rows) // 8, 5000)
        return [truth.sample(size, seed=seed) for seed, size in enumerate(sizes)]
    if folder is None:
        raise SystemExit(f"{name} needs the public data: pass --data")
    paths = [folder / "density" / f"{name}.{part}.csv.gz" for part in ("train", "valid", "test")]
    names = pk.Dataset(paths[1], header=False).names
    return [pk.Dataset(path, header=False, states=dict.fromkeys(names, (0, 1))) for path in paths]


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@data_option
@click.option("--edges", multiple=True, default=(3_000, *TARGET_BUDGETS), help="A budget to try.")
@click.option("--validation/--no-validation", default=True, help="Whether to pass those rows.")
@click.option("--threads", default=2)
@click.option("--seed", default=0)
def main(
    names: tuple[str, ...],
    data: Path | None,
    edges: tuple[int, ...],
    validation: bool,
    threads: int,
    seed: int,
) -> None:
    budgets = sorted(edges)
    fits = " | ".join(f"{budget:,} edges (target)" for budget in budgets)
    print(f"| data | Chow-Liu tree | {fits} | edges of the last | its seconds | CPU seconds |")
    print("|---" + "|--:" * (len(budgets) + 4) + "|")
    for name in names or (TARGETS if data else GENERATED):
        training, held_out, test = parts(name, data)
        targets = dict(zip(TARGET_BUDGETS, TARGETS.get(name, ()), strict=False))
        cells = [name, f"{pk.learn(training, 'chow_liu').log_likelihood(test).mean():.2f}"]
        for budget in budgets:
            start, cpu_start = time.perf_counter(), time.process_time()
            net = pk.learn_tractable(
                training,
                max_edges=budget,
                validation=held_out if validation else None,
                threads=threads,
                seed=seed,
                progress=False,
            )
            times = f"{time.perf_counter() - start:.1f} | {time.process_time() - cpu_start:.1f}"
            target = f" ({targets[budget]:.2f})" if budget in targets else ""
            cells.append(f"{net.log_likelihood(test).mean():.3f}{target}")
        print(f"| {' | '.join(cells)} | {net.size:,} | {times} |", flush=True)


if __name__ == "__main__":
    main()
