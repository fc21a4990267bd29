"""How pgmkit and each peer are called. Searches maximise BIC with no limit on parents.

On Gaussian tables the penalty is doubled, as FLOP's authors advise.
"""

import importlib.util
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import pgmkit as pk
from pgmkit import learn, search  # now, so that their imports are not timed
from referee import GAUSSIAN_PENALTY
from workloads import Arcs, Workload, is_gaussian

THREADS = 2
ALPHA = 0.01
BOTH = ("categorical", "gaussian")


@dataclass(frozen=True)
class Attempt:
    seconds: float
    arcs: Arcs
    claimed_score: float | None = None
    edges: Arcs | None = None
    """From PC, whose graph stands for itself and may fit no DAG."""


def _from_links(seconds: float, links: Arcs) -> Attempt:
    """`links` has an undirected edge both ways round."""
    edges = set(links) & {(b, a) for a, b in links}
    return Attempt(seconds, sorted(set(links) - edges), edges=sorted(edges))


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


def ours(method: str | pk.methods.Method, takes: tuple[str, ...] = BOTH) -> Contender:
    def learn(frame: Any) -> Attempt:
        score = pk.scores.BIC(penalty=GAUSSIAN_PENALTY if is_gaussian(frame) else 1)
        return _search(frame, method, score=score)

    return Contender(learn, "pgmkit", takes)


def _ours_by_default(method: str) -> Contender:
    """Its score is no BIC, so there is none for the referee to check."""
    return Contender(
        lambda frame: replace(_search(frame, method), claimed_score=None),
        "pgmkit",
        (*BOTH, "mixed"),
    )


def _ours_on_mixed(method: str, **options: Any) -> Contender:
    return Contender(lambda frame: _search(frame, method, **options), "pgmkit", ("mixed",))


def _search(frame: Any, method: str | pk.methods.Method, **options: Any) -> Attempt:
    start = time.perf_counter()
    found = search(frame, method, threads=THREADS, progress=False, **options)
    if isinstance(found.method, pk.methods.PC):
        arcs, edges = list(found.cpdag.arcs), list(found.cpdag.edges)
        return Attempt(time.perf_counter() - start, arcs, edges=edges)
    return Attempt(time.perf_counter() - start, list(found.dag.arcs), found.score)


def _learn(frame: Any) -> Attempt:
    start = time.perf_counter()
    network = learn(frame, threads=THREADS, progress=False)
    return Attempt(time.perf_counter() - start, list(network.dag.arcs))


def _pybnesian(network_type: str, takes: str) -> Contender:
    def learn(frame: Any) -> Attempt:
        import pybnesian

        start = time.perf_counter()
        bn_type = getattr(pybnesian, network_type)()
        network = pybnesian.hc(frame, bn_type=bn_type, score="bic", operators=["arcs"])
        return Attempt(time.perf_counter() - start, list(network.arcs()))

    return Contender(learn, "pybnesian", (takes,))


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


def _pyagrum_pc(frame: Any) -> Attempt:
    import pyagrum

    learner = pyagrum.BNLearner(frame)
    learner.usePC()
    learner.useG2Test()
    learner.setPCAlpha(ALPHA)
    learner.setNumberOfThreads(THREADS)
    start = time.perf_counter()
    found = learner.learnPDAG()
    seconds = time.perf_counter() - start
    links = [*found.arcs(), *found.edges(), *((b, a) for a, b in found.edges())]
    return _from_links(seconds, [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in links])


def _bnlearn(algorithm: str) -> Contender:
    def learn(frame: Any) -> Attempt:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "table.csv"
            frame.to_csv(table, index=False)
            script = Path(__file__).with_name("bnlearn.R")
            command = ["Rscript", str(script), algorithm, str(table), str(ALPHA)]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        seconds, *lines = output.splitlines()
        links = [(a, b) for a, b in map(str.split, lines)]
        return (_from_links if algorithm == "pc" else Attempt)(float(seconds), links)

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


def _andrey(algorithm: str, takes: tuple[str, ...]) -> Contender:
    def learn(frame: Any) -> Attempt:
        import andrey

        options: dict[str, Any]
        if is_gaussian(frame):
            values, test = frame.to_numpy(), "fisherz"
            options = {"score_func": "local_score_BIC_from_cov", "lambda_value": GAUSSIAN_PENALTY}
        else:
            values, test = np.column_stack([frame[name].cat.codes for name in frame.columns]), "gsq"
            options = {"score_func": "local_score_BIC_categorical"}
        if algorithm == "pc":
            options = {"alpha": ALPHA, "indep_test": test}
        run = getattr(andrey, algorithm)
        run(values[:500, :6], **options)  # its first call loads code
        start = time.perf_counter()
        marks = run(values, **options).structure.to_numpy()
        seconds = time.perf_counter() - start
        is_tail, is_head = marks == 1, marks == 2
        if algorithm == "pc":
            names = list(frame.columns)
            return _from_links(seconds, [(names[a], names[b]) for a, b in np.argwhere(is_tail)])
        return Attempt(seconds, _member_of_class(frame, is_tail & is_head.T, is_tail & is_tail.T))

    return Contender(learn, "andrey", takes)


def _member_of_class(frame: Any, is_arc: Any, is_edge: Any) -> Arcs:
    """All the DAGs of an equivalence class have one score, so any will do."""
    names = list(frame.columns)
    arcs, edges = ([(names[a], names[b]) for a, b in np.argwhere(m)] for m in (is_arc, is_edge))
    return list(pk.PDAG(names, arcs, edges).to_dag().arcs)


def distance(attempt: Attempt, workload: Workload) -> int:
    """The SHD to the true class. Some peers' graphs have cycles, which `pk.compare` refuses."""

    def links(arcs: Sequence[tuple[str, str]], edges: Sequence[tuple[str, str]] | None) -> set[Any]:
        if edges is None:
            graph = pk.DAG(workload.frame.columns, arcs).cpdag()
            arcs, edges = graph.arcs, graph.edges
        return {*arcs, *edges, *((b, a) for a, b in edges)}

    differing = links(attempt.arcs, attempt.edges) ^ links(workload.true_arcs or [], None)
    return len(set(map(frozenset, differing)))


CONTENDERS = {
    "pgmkit hill_climb": ours("hill_climb"),
    "pgmkit tabu": ours("tabu"),
    "pgmkit anneal": ours("anneal"),
    "pgmkit auto": ours("auto"),
    "pgmkit restarts": ours(pk.methods.Order(restarts=1), ("gaussian",)),
    "pgmkit default climb": _ours_by_default("hill_climb"),
    "pgmkit default search": _ours_by_default("auto"),
    "FLOP once": _flop(0),
    "FLOP 20 restarts": _flop(20),
    "andrey hc": _andrey("hc", ("gaussian",)),
    "PyBNesian hc": _pybnesian("DiscreteBNType", "categorical"),
    "pyAgrum hc": Contender(_pyagrum, "pyagrum"),
    "bnlearn tabu": _bnlearn("tabu"),
    "andrey exact": _andrey("exact_search", ("small",)),
    "pgmkit pc": ours(pk.methods.PC(alpha=ALPHA)),
    "pgmkit ges": ours("ges"),
    "pyAgrum pc": Contender(_pyagrum_pc, "pyagrum"),
    "bnlearn pc": _bnlearn("pc"),
    "bnlearn mmhc": _bnlearn("mmhc"),
    "andrey pc": _andrey("pc", BOTH),
    "andrey ges": _andrey("ges", BOTH),
    "andrey xges": _andrey("xges", ("gaussian",)),
    "PyBNesian CLG": _pybnesian("CLGNetworkType", "mixed"),
    "pgmkit CLG": _ours_on_mixed("hill_climb", score="bic", local_model="conditional_gaussian"),
    "pgmkit default PC": _ours_on_mixed("pc"),
    "pgmkit learn": Contender(_learn, "pgmkit", ("mixed",)),
}

# Each of our methods is compared with the fastest of these.
_HILL_CLIMBERS = ("PyBNesian hc", "pyAgrum hc")
RIVALS = {
    "pgmkit hill_climb": (*_HILL_CLIMBERS, "andrey hc"),
    "pgmkit tabu": ("bnlearn tabu",),
    "pgmkit auto": (*_HILL_CLIMBERS, "FLOP once"),
    "pgmkit restarts": ("FLOP 20 restarts",),
    "pgmkit pc": ("pyAgrum pc", "bnlearn pc", "andrey pc"),
    "pgmkit ges": ("andrey ges", "andrey xges"),
    "pgmkit CLG": ("PyBNesian CLG",),
    "pgmkit default climb": (*_HILL_CLIMBERS, "andrey hc"),
    "pgmkit default search": (*_HILL_CLIMBERS, "FLOP once", "PyBNesian CLG"),
}
