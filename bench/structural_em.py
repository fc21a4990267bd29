"""Times structural EM against bnlearn's, and the cost of missing values. Prints Markdown."""

import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

import pgmkit as pk
import workloads
from contenders import CONTENDERS, THREADS

TRAINING_ROWS, TEST_ROWS = 5_000, 20_000


@click.command(help=__doc__)
@workloads.data_option
@click.option(
    "--peer-iterations",
    default=1,
    show_default=True,
    help="Of bnlearn's default imputation. Its own default is 5, which takes minutes.",
)
def main(data: Path | None, peer_iterations: int) -> None:
    first, second = ("random30", "random20") if data is None else ("alarm", "child")
    print("| table | learner | seconds | time / ours | held-out log-likelihood a row |")
    print("|---|---|--:|--:|--:|")
    for name, share in ((first, 0.10), (second, 0.15)):
        frame = workloads.load(f"{name}:{TRAINING_ROWS + TEST_ROWS}", data, seed=0).frame
        full, test = frame[:TRAINING_ROWS], frame[TRAINING_ROWS:]
        incomplete = full.mask(np.random.default_rng(0).random(full.shape) < share)
        results = {
            "pgmkit": _ours(incomplete, test),
            "pgmkit, without the missing values": _ours(full, test),
        }
        if name == first and CONTENDERS["bnlearn tabu"].is_installed():
            for impute, iterations in (("bayes-lw", peer_iterations), ("parents", 5)):
                label = f"bnlearn, impute={impute}, max.iter={iterations}"
                results[label] = _bnlearn(incomplete, test, impute, iterations)
        for label, (seconds, likelihood) in results.items():
            figures = f"{seconds:.3g} | {seconds / results['pgmkit'][0]:.3g} | {likelihood:.3f}"
            print(f"| {name}, {share:.0%} missing values | {label} | {figures} |", flush=True)


def _ours(training: Any, test: Any) -> tuple[float, float]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        network = pk.learn(training, threads=THREADS, progress=False)
        times.append(time.perf_counter() - start)
    return min(times), float(network.log_likelihood(test).mean())


def _bnlearn(training: Any, test: Any, impute: str, iterations: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.csv" for name in ("training", "test")]
        for frame, path in zip((training, test), paths, strict=True):
            frame.to_csv(path, index=False)
        command = [
            "Rscript",
            str(Path(__file__).with_suffix(".R")),
            *paths,
            impute,
            str(iterations),
        ]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, likelihood = map(float, printed.split())
    return seconds, likelihood


if __name__ == "__main__":
    main()
