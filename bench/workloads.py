"""The tables that the benchmarks learn from, as pandas frames of text categoricals or numbers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import pgmkit as pk

Arcs = list[tuple[str, str]]

PUBLIC = [
    "alarm:20000",
    "hepar2:20000",
    "andes:20000",
    "pigs:5000",
    "link:5000",
    "plants",
    "baudio",
    "alarm:1000000",
]
GENERATED = ["random30:20000", "random100:10000", "random200:5000"]
GAUSSIAN = [f"gaussian{nodes}d{degree}:5000" for nodes in (100, 500) for degree in (4, 8)]

data_option = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with networks/ and density/. Without it, networks are generated.",
)


@dataclass(frozen=True)
class Workload:
    frame: Any
    true_arcs: Arcs | None


def is_gaussian(frame: Any) -> bool:
    return bool(frame.dtypes.iloc[0] == np.float64)


def load(name: str, folder: Path | None, seed: int) -> Workload:
    """`name` is a density set, NETWORK:ROWS, or for a generated network randomNODES:ROWS or
    gaussianNODESdDEGREE:ROWS."""
    source, _, rows = name.partition(":")
    if sizes := re.fullmatch(r"gaussian(\d+)d(\d+):(\d+)", name):
        nodes, degree, count = map(int, sizes.groups())
        return _linear_gaussian(nodes, degree, count, seed)
    if not rows:
        table = pd.read_csv(_public(name, folder) / "density" / f"{name}.train.csv.gz", header=None)
        return Workload(prepared(table.add_prefix("v"), seed), None)
    truth = network(source, folder, seed)
    frame = prepared(truth.sample(int(rows), seed=seed).to_pandas(), seed)
    kept = set(frame.columns)
    return Workload(frame, [arc for arc in truth.dag.arcs if kept.issuperset(arc)])


def network(name: str, folder: Path | None, seed: int = 0) -> pk.BayesianNetwork:
    """A public network by its name, or for a generated one randomNODES."""
    if name.startswith("random"):
        return pk.examples.random_network(int(name.removeprefix("random")), seed=seed)
    loaded = pk.load(_public(name, folder) / "networks" / f"{name}.bif.gz")
    assert isinstance(loaded, pk.BayesianNetwork)
    return loaded


def _public(name: str, folder: Path | None) -> Path:
    if folder is None:
        raise SystemExit(f"{name} needs the public data: pass --data")
    return folder


def _linear_gaussian(nodes: int, degree: int, rows: int, seed: int) -> Workload:
    """Standardised rows of an Erdős-Rényi graph, whose columns are in no causal order."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(nodes, rows)) * np.sqrt(random.uniform(0.5, 2, size=(nodes, 1)))
    order = random.permutation(nodes)
    arcs = []
    for place, child in enumerate(order):
        for parent in order[:place][random.random(place) < degree / (nodes - 1)]:
            values[child] += random.choice([-1, 1]) * random.uniform(0.25, 1) * values[parent]
            arcs.append((f"v{parent}", f"v{child}"))
    values -= values.mean(axis=1, keepdims=True)
    values /= values.std(axis=1, keepdims=True)
    return Workload(pd.DataFrame(values.T).add_prefix("v"), arcs)


def mixed(nodes: int, rows: int, seed: int, *, is_conditional_gaussian: bool) -> Workload:
    """Shuffled columns, 45% continuous and the rest with 2 to 5 states. Each is a normal or softmax
    regression on one to three earlier ones.

    Args:
        is_conditional_gaussian: Whether categorical columns have only categorical parents.
    """
    random = np.random.default_rng(seed)
    values: dict[str, Any] = {}
    states: dict[str, int] = {}
    arcs = []
    for child in (f"v{index}" for index in range(nodes)):
        count = 0 if random.random() < 0.45 else int(random.integers(2, 6))
        pool = list(states if count and is_conditional_gaussian else values)
        predictors = np.zeros((rows, max(count, 1)))
        width = predictors.shape[1]
        for parent in random.permutation(pool)[: random.integers(1, 4)].tolist():
            if parent in states:
                predictors += random.normal(size=(states[parent], width))[values[parent]]
            else:
                slopes = random.choice([-1, 1], width) * random.uniform(0.4, 1, width)
                predictors += np.outer(values[parent] / values[parent].std(), slopes)
            arcs.append((parent, child))
        if count:
            states[child] = count
            values[child] = (predictors + random.gumbel(size=predictors.shape)).argmax(axis=1)
        else:
            values[child] = predictors[:, 0] + random.normal(size=rows)
    for name, count in states.items():
        values[name] = _labelled(values[name], count)
    order = random.permutation(list(values)).tolist()
    return Workload(pd.DataFrame({name: values[name] for name in order}), arcs)


def _labelled(codes: Any, states: int) -> Any:
    labels = pd.Index([f"s{index}" for index in range(states)], dtype=object)
    return pd.Categorical.from_codes(codes, labels)


def prepared(table: Any, seed: int) -> Any:
    """Shuffle the columns, so that their order tells nothing. Some peers refuse constant ones."""
    columns = {}
    for name in np.random.default_rng(seed).permutation(list(table.columns)):
        codes, seen = pd.factorize(table[name], sort=True)
        if len(seen) > 1:
            columns[str(name)] = _labelled(codes, len(seen))
    return pd.DataFrame(columns)
