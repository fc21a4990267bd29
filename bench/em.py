"""Times EM against pyAgrum on incomplete rows, and alone on other inputs. Prints Markdown."""

import importlib.util
import tempfile
import timeit
from pathlib import Path
from typing import Any

import click
import numpy as np

import pgmkit as pk
import workloads
from contenders import THREADS

PUBLIC = ["alarm:5000", "alarm:1000000", "andes:5000", "link:5000"]
GENERATED = ["random30:5000", "random200:20000", "gaussian100d4:5000"]
PEER_ITERATIONS = 3


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--missing", default=0.1, help="The share of the cells that are emptied.")
@workloads.data_option
def main(names: tuple[str, ...], missing: float, data: Path | None) -> None:
    """pyAgrum is slow, so it runs on the first table only."""
    print("| data | contender | seconds | iterations | seconds each | log-likelihood |")
    print("|---|---|--:|--:|--:|--:|")
    for place, name in enumerate(names or (PUBLIC if data else []) + GENERATED):
        workload = workloads.load(name, data, seed=0)
        frame = workload.frame.mask(np.random.default_rng(0).random(workload.frame.shape) < missing)
        dag = pk.DAG(list(frame.columns), workload.true_arcs or [])
        runs = {"pgmkit": _ours(dag, frame)}
        if place == 0 and importlib.util.find_spec("pyagrum") and not workloads.is_gaussian(frame):
            runs["pyAgrum"] = _pyagrum(dag, frame)
        for contender, (seconds, iterations, network) in runs.items():
            print(
                f"| {name} | {contender} | {seconds:.3g} | {iterations} | "
                f"{seconds / iterations:.3g} | {_log_likelihood(network, frame):,.2f} |",
                flush=True,
            )


def _log_likelihood(network: pk.BayesianNetwork, frame: Any) -> float:
    """By inference for the peer, which only meets small tables."""
    return network.em.log_likelihood if network.em else network.log_likelihood(frame).sum()


def _ours(dag: pk.DAG, frame: Any) -> tuple[float, int, pk.BayesianNetwork]:
    """The whole call, from the frame, until it converges."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = timeit.default_timer()
        network = pk.fit(dag, frame, prior=None, threads=THREADS, progress=False)
        times.append(timeit.default_timer() - start)
    assert network.em is not None
    return min(times), network.em.iterations, network


def _pyagrum(dag: pk.DAG, frame: Any) -> tuple[float, int, pk.BayesianNetwork]:
    """Reading the rows is not timed. It needs a prior where a configuration is never seen."""
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        pk.fit(dag, frame).save(model := f"{folder}/network.bif")
        frame.to_csv(rows := f"{folder}/rows.csv", index=False, na_rep="?")
        template = pyagrum.loadBN(model)
        learner = pyagrum.BNLearner(rows, template, ["?"])
        learner.setNumberOfThreads(THREADS)
        learner.useSmoothingPrior(1e-4)
        learner.useEM(1e-9)
        learner.EMsetMaxIter(PEER_ITERATIONS)
        start = timeit.default_timer()
        fitted = learner.learnParameters(template.dag())
        seconds = timeit.default_timer() - start
        pyagrum.saveBN(fitted, model)
        return seconds, learner.EMnbrIterations(), pk.load(model)


if __name__ == "__main__":
    main()
