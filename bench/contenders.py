"""How pgmkit and each peer are called. All maximise BIC with no limit on parents.

On Gaussian tables the penalty is doubled, as FLOP's authors advise.
"""

import importlib.util
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import pgmkit as pk
from referee import GAUSSIAN_PENALTY
from workloads import Arcs, is_gaussian

THREADS = 2


@dataclass(frozen=True)
class Attempt:
    seconds: float
    arcs: Arcs
    claimed_score: float | None = None


@dataclass(frozen=True)
class Contender:
    learn: Callable[[Any], Attempt]
    module: str | None
    """What to import before measuring. R runs in a process of its own, and has none."""
    takes: tuple[str, ...] = ("categorical",)
    """The types of table that it runs on."""

    def is_installed(self) -> bool:
        if self.module is not None:
            return importlib.util.find_spec(self.module) is not None
        if shutil.which("Rscript") is None:
            return False
        probe = subprocess.run(["Rscript", "-e", "library(bnlearn)"], capture_output=True)
        return probe.returncode == 0


def _pgmkit(
    method: str | pk.methods.Method, takes: tuple[str, ...] = ("categorical", "gaussian")
) -> Contender:
    def learn(frame: Any) -> Attempt:
        score = pk.scores.BIC(penalty=GAUSSIAN_PENALTY if is_gaussian(frame) else 1)
        start = time.perf_counter()
        found = pk.search(frame, method, score=score, threads=THREADS, progress=False)
        return Attempt(time.perf_counter() - start, list(found.dag.arcs), found.score)

    return Contender(learn, "pgmkit", takes)


def _pybnesian(frame: Any) -> Attempt:
    import pybnesian

    start = time.perf_counter()
    network = pybnesian.hc(
        frame, bn_type=pybnesian.DiscreteBNType(), score="bic", operators=["arcs"]
    )
    return Attempt(time.perf_counter() - start, list(network.arcs()))


def _pyagrum(frame: Any) -> Attempt:
    import pyagrum

    # Its clock starts after it has read the frame, which it does by way of a CSV file.
    learner = pyagrum.BNLearner(frame)
    learner.useScoreBIC()
    learner.useNoPrior()
    learner.useGreedyHillClimbing()
    learner.setNumberOfThreads(THREADS)
    start = time.perf_counter()
    dag = learner.learnDAG()
    seconds = time.perf_counter() - start
    return Attempt(seconds, [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in dag.arcs()])


def _bnlearn(algorithm: str) -> Contender:
    def learn(frame: Any) -> Attempt:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "table.csv"
            frame.to_csv(table, index=False)
            script = Path(__file__).with_name("bnlearn.R")
            command = ["Rscript", str(script), algorithm, str(table)]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        seconds, *lines = output.splitlines()
        return Attempt(float(seconds), [(a, b) for a, b in map(str.split, lines)])

    return Contender(learn, None)


def _flop(restarts: int) -> Contender:
    def learn(frame: Any) -> Attempt:
        import flopsearch

        values = frame.to_numpy()
        start = time.perf_counter()
        marks = flopsearch.flop(values, float(GAUSSIAN_PENALTY), restarts=restarts)
        seconds = time.perf_counter() - start
        return Attempt(seconds, _member_of_class(frame, marks == 1, marks == 2))

    return Contender(learn, "flopsearch", ("gaussian",))


def _andrey(frame: Any) -> Attempt:
    import andrey

    values = frame.to_numpy()
    start = time.perf_counter()
    found = andrey.hc(values, score_func="local_score_BIC_from_cov", lambda_value=GAUSSIAN_PENALTY)
    return Attempt(time.perf_counter() - start, _andrey_arcs(frame, found))


def _andrey_exact(frame: Any) -> Attempt:
    import andrey

    codes = np.column_stack([frame[name].cat.codes for name in frame.columns])
    start = time.perf_counter()
    found = andrey.exact_search(codes, score_func="local_score_BIC_categorical")
    return Attempt(time.perf_counter() - start, _andrey_arcs(frame, found))


def _andrey_arcs(frame: Any, found: Any) -> Arcs:
    marks = found.structure.to_numpy()
    is_tail, is_head = marks == 1, marks == 2
    return _member_of_class(frame, is_tail & is_head.T, is_tail & is_tail.T)


def _member_of_class(frame: Any, is_arc: Any, is_edge: Any) -> Arcs:
    """All the DAGs of an equivalence class have one score, so any will do."""
    names = list(frame.columns)
    arcs, edges = ([(names[a], names[b]) for a, b in np.argwhere(m)] for m in (is_arc, is_edge))
    return list(pk.PDAG(names, arcs, edges).to_dag().arcs)


CONTENDERS = {
    "pgmkit hill_climb": _pgmkit("hill_climb"),
    "pgmkit tabu": _pgmkit("tabu"),
    "pgmkit anneal": _pgmkit("anneal"),
    "pgmkit auto": _pgmkit("auto"),
    "pgmkit restarts": _pgmkit(pk.methods.Order(restarts=1), ("gaussian",)),
    "FLOP once": _flop(0),
    "FLOP 20 restarts": _flop(20),
    "andrey hc": Contender(_andrey, "andrey", ("gaussian",)),
    "PyBNesian hc": Contender(_pybnesian, "pybnesian"),
    "pyAgrum hc": Contender(_pyagrum, "pyagrum"),
    "bnlearn tabu": _bnlearn("tabu"),
    "andrey exact": Contender(_andrey_exact, "andrey", ("small",)),
}

# Each of our methods is compared with the fastest of these.
_HILL_CLIMBERS = ("PyBNesian hc", "pyAgrum hc")
RIVALS = {
    "pgmkit hill_climb": (*_HILL_CLIMBERS, "andrey hc"),
    "pgmkit tabu": ("bnlearn tabu",),
    "pgmkit auto": (*_HILL_CLIMBERS, "FLOP once"),
    "pgmkit restarts": ("FLOP 20 restarts",),
}
