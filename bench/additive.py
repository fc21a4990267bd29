"""Times additive networks on the tables of the R package abn, and prints a Markdown report.

abn's own times were taken on another machine. They are scaled to this one by PyBNesian's hill
climbing on alarm, which is timed in the same run.
"""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import pgmkit as pk
from contenders import THREADS
from yardstick import slowness_against


@dataclass(frozen=True)
class Job:
    table: str
    columns: int
    score: str
    max_parents: int
    abn_seconds: float
    """Processor time of the larger of its two steps, so the ratio understates the difference."""
    optimum: float | None


JOBS = [
    Job("ex1", 10, "laplace", 4, 12.0, -78685.3223),
    Job("ex1", 10, "bic", 4, 33.0, None),
    Job("var33", 18, "laplace", 2, 153.0, -4310.1099),
]


@click.command(help=__doc__)
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with additive/ and networks/.",
)
def main(data: Path) -> None:
    slowness = slowness_against("abn", data)
    print("| table | search | seconds | abn's time / ours | score |")
    print("|---|---|--:|--:|--:|")
    for job in JOBS:
        frame, types = _abn_table(data / "additive", job)
        options = {"score": job.score, "max_parents": job.max_parents, "local_model": "additive"}
        seconds, score = _time_search(frame, types, "exact", options)
        if job.optimum is not None and abs(score - job.optimum) > 1e-3:
            raise SystemExit(f"{job.table} scored {score}, but its optimum is {job.optimum}")
        ratio = "" if slowness is None else f"{job.abn_seconds * slowness / seconds:,.0f}"
        search = f"exact, {job.score}, {job.max_parents} parents"
        print(f"| {_label(job.table, frame)} | {search} | {seconds:.3g} | {ratio} | {score:,.2f} |")
    frame, types = _generated_table(rows=8000, columns=30)
    for name in ("bic", "laplace"):
        seconds, score = _time_search(frame, types, "auto", {"score": name})
        print(f"| {_label('generated', frame)} | auto, {name} | {seconds:.3g} | | {score:,.2f} |")


def _time_search(
    frame: Any, types: dict[str, str], method: str, options: dict[str, Any]
) -> tuple[float, float]:
    """The fastest of three runs from the frame, and the score."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        dataset = pk.Dataset(frame, types=types)
        found = pk.search(dataset, method, threads=THREADS, progress=False, **options)
        times.append(time.perf_counter() - start)
    return min(times), found.score


def _label(name: str, frame: Any) -> str:
    return f"{name}, {frame.shape[1]} x {len(frame):,}"


def _abn_table(folder: Path, job: Job) -> tuple[Any, dict[str, str]]:
    types = json.loads((folder / "columns.json").read_text())[job.table]["types"]
    frame = pd.read_csv(folder / f"{job.table}.csv").iloc[:, : job.columns]
    return frame, {name: types[name] for name in frame.columns}


def _generated_table(*, rows: int, columns: int) -> tuple[Any, dict[str, str]]:
    """Each column is a regression on up to three earlier ones."""
    random = np.random.default_rng(0)
    kinds = ["continuous", 2, "count", "continuous", 2, 3, "continuous", 2, "continuous", 4]
    table: dict[str, Any] = {}
    types = {}
    for index in range(columns):
        kind = kinds[index % len(kinds)]
        predictors = np.zeros((rows, kind if isinstance(kind, int) else 1))
        for parent in random.permutation(list(table))[: random.integers(1, 4)]:
            standardised = (table[parent] - table[parent].mean()) / table[parent].std()
            predictors += np.outer(standardised, random.normal(0, 0.5, predictors.shape[1]))
        if kind == "continuous":
            values = predictors[:, 0] + random.normal(size=rows)
        elif kind == "count":
            values = random.poisson(np.exp(0.5 + predictors[:, 0].clip(-4, 4) / 2))
        else:
            values = (predictors + random.gumbel(size=predictors.shape)).argmax(axis=1)
        table[f"v{index}"] = values
        types[f"v{index}"] = kind if isinstance(kind, str) else "categorical"
    return pd.DataFrame(table), types


if __name__ == "__main__":
    main()
