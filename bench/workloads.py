"""The tables that the benchmarks learn from, as pandas frames of text categoricals."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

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


@dataclass(frozen=True)
class Workload:
    frame: Any
    true_arcs: Arcs | None


def load(name: str, folder: Path | None, seed: int) -> Workload:
    """`name` is a density set, NETWORK:ROWS, or randomNODES:ROWS for a generated network."""
    source, _, rows = name.partition(":")
    if source.startswith("random"):
        network = pk.examples.random_network(int(source.removeprefix("random")), seed=seed)
    elif folder is None:
        raise SystemExit(f"{name} needs the public data: pass --data")
    elif rows:
        network = pk.load(folder / "networks" / f"{source}.bif.gz")
    else:
        table = pd.read_csv(folder / "density" / f"{source}.train.csv.gz", header=None)
        return Workload(_prepared(table.add_prefix("v"), seed), None)
    frame = _prepared(network.sample(int(rows), seed=seed).to_pandas(), seed)
    kept = set(frame.columns)
    return Workload(frame, [arc for arc in network.dag.arcs if kept.issuperset(arc)])


def _prepared(table: Any, seed: int) -> Any:
    """Shuffle the columns, so that their order tells nothing. Some peers refuse constant ones."""
    columns = {}
    for name in np.random.default_rng(seed).permutation(list(table.columns)):
        codes, seen = pd.factorize(table[name], sort=True)
        if len(seen) > 1:
            labels = pd.Index([f"s{index}" for index in range(len(seen))], dtype=object)
            columns[str(name)] = pd.Categorical.from_codes(codes, labels)
    return pd.DataFrame(columns)
