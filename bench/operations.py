"""Times every public operation on generated tables of four sizes, and prints a Markdown table.

The figures are milliseconds of CPU time on one thread. The last two sizes have ten times the usual
rows and ten times the usual columns. A ! marks where ten times the rows cost over twelve times.
Those two sizes are skipped if the usual one takes over a quarter of --patience. PATTERN is a
regular expression that picks rows, such as "^learn.*mixed".
"""

import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

import pgmkit as pk
from cases import KINDS, Case

CATEGORICAL, CONTINUOUS, MIXED = ((kind,) for kind in KINDS)
SOURCES = ("pandas", "polars", "array", "csv", "parquet")
_REPEAT_BELOW_SECONDS, _MAX_REPEATS = 0.05, 4


@dataclass(frozen=True)
class Operation:
    name: str
    prepare: Callable[[Case], Callable[[], object]]
    """Does what is not to be timed, and returns the call."""
    kinds: tuple[str, ...] = KINDS


def _reading() -> Iterator[Operation]:
    def predict(case: Case, source: str) -> Callable[[], object]:
        if source == "array":
            return partial(case.numbered_network.predict, case.array, "0")
        return partial(case.network.predict, getattr(case, source), "x0")

    for source in SOURCES:
        yield _on_table(f"Dataset, {source}", pk.Dataset, source=source)
    for source in SOURCES:
        yield Operation(f"predict, {source}", partial(predict, source=source))
    for target in ("pandas", "polars", "arrow"):
        yield Operation(f"to_{target}", attrgetter(f"dataset.to_{target}"), MIXED)
    for method in ("quantile", "hartemink"):
        yield _on_table(f"discretise, {method}", pk.discretise, method, kinds=CONTINUOUS)


def _learning() -> Iterator[Operation]:
    yield _on_table("learn", pk.learn)
    yield _on_table("learn, incomplete", pk.learn, source="incomplete")
    for method in ("hill_climb", "tabu", "pc", "mmhc"):
        yield _on_table(f"search, {method}", pk.search, method)
    for method in ("ges", "chow_liu"):
        yield _on_table(f"search, {method}", pk.search, method, kinds=CATEGORICAL + CONTINUOUS)
    for method in ("anneal", "k2", "obs", "genetic", "ant_colony", "swarm", "evolutionary"):
        yield _on_table(f"search, {method}", pk.search, method, kinds=CATEGORICAL)
    climb = partial(pk.search, method="hill_climb")
    for score in ("bdeu", "bde", "k2"):
        yield _on_table(f"hill_climb, {score}", climb, score=score, kinds=CATEGORICAL)
    yield _on_table("hill_climb, bge", climb, score="bge", kinds=CONTINUOUS)
    yield _on_table("hill_climb, additive", climb, local_model="additive", kinds=CATEGORICAL)
    yield _on_table(
        "hill_climb, intercepts", climb, random_intercept=True, source="grouped", kinds=MIXED
    )
    yield _on_table("learn, trees", pk.learn, local_model="tree", kinds=CATEGORICAL)
    yield _on_table("learn_markov", pk.learn_markov, kinds=CATEGORICAL + CONTINUOUS)
    yield _on_table("learn_tractable", pk.learn_tractable, kinds=CATEGORICAL)
    yield _on_table("ScoreCache", pk.ScoreCache, max_parents=2)
    yield _on_table("posterior", pk.posterior, max_parents=2, kinds=CATEGORICAL)
    yield _on_table("bootstrap, 5", pk.bootstrap, "hill_climb", replicates=5)
    yield _on_table(
        "bootstrap, 2, incomplete", pk.bootstrap, "hill_climb", replicates=2, source="incomplete"
    )
    yield _on_table("cross_validate, 3", pk.cross_validate, "hill_climb", folds=3)
    yield _on_table("local_score", pk.local_score, "x0", ["x1", "x2"])
    yield _on_table("test_independence", pk.test_independence, "x0", "x1", ["x2", "x3"])
    yield _on_table("markov_blankets", pk.markov_blankets)
    yield Operation("score", lambda c: partial(pk.score, c.dag, c.pandas))
    yield Operation("fit", lambda c: partial(pk.fit, c.dag, c.pandas))
    yield Operation("fit, incomplete", lambda c: partial(pk.fit, c.dag, c.incomplete))
    yield Operation("compare", lambda c: partial(pk.compare, c.dag, c.dag), CATEGORICAL)
    for name in ("NaiveBayes", "TAN", "NetworkClassifier"):
        yield Operation(f"{name}.fit", partial(_classifier, name=name), CATEGORICAL)


def _using() -> Iterator[Operation]:
    yield Operation("query", lambda c: partial(c.network.query, "x0", c.evidence))
    yield Operation("most_probable", lambda c: partial(c.network.most_probable, c.evidence))
    yield Operation("effect", _effect)
    yield Operation("sample", lambda c: partial(c.network.sample, c.rows))
    yield Operation("sample, given", lambda c: partial(c.network.sample, c.rows, c.evidence))
    for operation in ("log_likelihood", "update"):
        yield _on_network(operation, operation, "pandas")
    for operation in ("log_likelihood", "marginals", "impute"):
        yield _on_network(f"{operation}, incomplete", operation, "incomplete")
    yield Operation("save", lambda c: partial(c.network.save, c.path("saved.json")))
    yield Operation("load", lambda c: partial(pk.load, c.model))


def _using_other_models() -> Iterator[Operation]:
    calls: dict[str, Callable[[Any, Case], Callable[[], object]]] = {
        "query": lambda model, c: partial(model.query, "x0", c.evidence),
        "predict": lambda model, c: partial(model.predict, c.pandas, "x0"),
        "log_likelihood, incomplete": lambda model, c: partial(model.log_likelihood, c.incomplete),
        "sample": lambda model, c: partial(model.sample, c.rows),
        "save and load": lambda model, c: partial(_reload, model, c.path("other.json")),
    }

    def prepare(kind: str, name: str, case: Case) -> Callable[[], object]:
        return calls[name](getattr(case, kind), case)

    for kind in ("trees", "markov", "tractable"):
        for name in calls:
            yield Operation(f"{kind}: {name}", partial(prepare, kind, name), CATEGORICAL)


def _reload(model: Any, path: str) -> None:
    model.save(path)
    pk.load(path)


def _commands() -> Iterator[Operation]:
    lines: dict[str, Callable[[Case], list[str]]] = {
        "learn": lambda c: [c.csv, "--method", "hill_climb", "-o", c.path("learned.json")],
        "predict": lambda c: [c.model, c.parquet, "x0", "--probabilities"],
        "sample": lambda c: [c.model, "-n", str(c.rows)],
        "query": lambda c: [c.model, "x0"],
        "show": lambda c: [c.model],
        "convert": lambda c: [c.model, c.path("bif")],
    }

    def prepare(name: str, case: Case) -> Callable[[], object]:
        line = [sys.executable, "-m", "pgmkit.cli", name, *lines[name](case)]
        return partial(subprocess.run, line, capture_output=True, check=True)

    for name in lines:
        yield Operation(f"pgmkit {name}", partial(prepare, name), CATEGORICAL)


def _on_table(
    name: str,
    operation: Callable[..., object],
    *arguments: object,
    source: str = "pandas",
    kinds: tuple[str, ...] = KINDS,
    **options: object,
) -> Operation:
    return Operation(
        name, lambda c: partial(operation, getattr(c, source), *arguments, **options), kinds
    )


def _on_network(name: str, operation: str, source: str) -> Operation:
    return Operation(name, lambda c: partial(getattr(c.network, operation), getattr(c, source)))


def _effect(case: Case) -> Callable[[], object]:
    cause, outcome = min(case.dag.arcs)
    values = case.network.states.get(cause, (0, 1))[:2]
    return partial(case.network.effect, cause, outcome, values=values)


def _classifier(case: Case, name: str) -> Callable[[], object]:
    features, labels = case.pandas.drop(columns="x0"), case.pandas["x0"]
    return partial(getattr(pk.sklearn, name)().fit, features, labels)


@click.command(help=__doc__)
@click.argument("pattern", default="")
@click.option("--rows", default=5_000, show_default=True, help="The usual size.")
@click.option("--columns", default=20, show_default=True, help="The usual size.")
@click.option(
    "--patience", default=1.0, show_default=True, help="Seconds, after which a call is stopped."
)
def main(pattern: str, rows: int, columns: int, patience: float) -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # so that threads=None means one
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    warnings.simplefilter("ignore")
    for name in dir(pk):  # each is imported on first use
        getattr(pk, name)
    sizes = [(200, 8), (rows, columns), (10 * rows, columns), (rows, 10 * columns)]
    print("| operation | data | " + " | ".join(f"{r:,} x {c}" for r, c in sizes) + " |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        cases = {kind: [Case(kind, *size, Path(folder)) for size in sizes] for kind in KINDS}
        for operation in (
            *_reading(),
            *_learning(),
            *_using(),
            *_using_other_models(),
            *_commands(),
        ):
            for kind in operation.kinds:
                if re.search(pattern, label := f"{operation.name} | {kind}"):
                    cells = _row(operation, cases[kind], patience)
                    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def _row(operation: Operation, cases: list[Case], patience: float) -> list[str]:
    def seconds(case: Case) -> float:
        try:
            return _seconds(operation.prepare(case), patience)
        except pk.TooLarge:
            return math.nan

    times = list(map(seconds, cases[:2]))
    if times[1] < patience / 4 or operation.name.startswith("pgmkit"):  # mostly start-up
        times += map(seconds, cases[2:])
    cells = [_milliseconds(taken, patience) for taken in times] + ["-"] * (len(cases) - len(times))
    if len(times) > 2 and min(times[2], patience) > 12 * times[1]:
        cells[2] += " !"
    return cells


def _seconds(call: Callable[[], Any], patience: float) -> float:
    """The least of a few attempts, or infinity if one takes too long."""
    times: list[float] = []
    # The first call may import something, so it never stands alone unless it is long.
    while len(times) < _MAX_REPEATS and (sum(times[1:]) or sum(times) / 4) < _REPEAT_BELOW_SECONDS:
        try:
            signal.setitimer(signal.ITIMER_PROF, patience)
            start = _cpu_time()
            call()
            times.append(_cpu_time() - start)
            signal.setitimer(signal.ITIMER_PROF, 0)
        except KeyboardInterrupt:
            if signal.setitimer(signal.ITIMER_PROF, 0)[0]:  # a real Ctrl-C
                raise
            return math.inf
    return min(times)


def _cpu_time() -> float:
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


def _milliseconds(seconds: float, patience: float) -> str:
    if not math.isfinite(seconds):
        return "refused" if math.isnan(seconds) else f"> {1000 * patience:,.0f}"
    return f"{1000 * seconds:,.{int(seconds < 0.01)}f}"


if __name__ == "__main__":
    main()
