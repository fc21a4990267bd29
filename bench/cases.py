"""A generated table in each form that pgmkit takes, with what its operations need beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import pgmkit as pk
from pgmkit.base.sharing import cached_property

KINDS = ("categorical", "continuous", "mixed")
MISSING_SHARE, GROUPS = 0.12, 40


@dataclass(frozen=True)
class Case:
    kind: str
    rows: int
    columns: int
    folder: Path

    @cached_property
    def _truth(self) -> pk.BayesianNetwork:
        return pk.examples.random_network(self.columns, seed=1)

    @cached_property
    def dag(self) -> pk.DAG:
        return self._truth.dag

    @cached_property
    def pandas(self) -> Any:
        if self.kind == "categorical":
            return self._truth.sample(self.rows).to_pandas()
        random, dag = np.random.default_rng(0), self.dag
        values: dict[str, Any] = {}
        columns: dict[str, Any] = {}
        for name in sorted(dag.nodes, key=lambda name: len(dag.ancestors([name]))):
            total = random.normal(size=self.rows)
            for parent in dag.parents(name):
                total += random.choice([-1, 1]) * random.uniform(0.3, 0.9) * values[parent]
            columns[name] = total = total / total.std()
            if self.kind == "mixed" and int(name[1:]) % 2 == 0:
                states = self._truth.states[name]
                total = np.searchsorted(np.linspace(-1, 1, len(states) + 1)[1:-1], total)
                columns[name] = pd.Categorical.from_codes(total, states)
            values[name] = (total - total.mean()) / total.std()
        return pd.DataFrame({name: columns[name] for name in dag.nodes})

    @cached_property
    def polars(self) -> Any:
        return pl.from_pandas(self.pandas)

    @cached_property
    def array(self) -> Any:
        """Its columns have numbers for names and states."""
        data = self.dataset
        return np.column_stack(
            [data.codes(name) if name in data.states else data.values(name) for name in data.names]
        )

    @cached_property
    def csv(self) -> str:
        self.polars.write_csv(path := self.path("csv"))
        return path

    @cached_property
    def parquet(self) -> str:
        self.polars.write_parquet(path := self.path("parquet"))
        return path

    @cached_property
    def dataset(self) -> pk.Dataset:
        return pk.Dataset(self.pandas)

    @cached_property
    def incomplete(self) -> Any:
        return self.pandas.mask(np.random.default_rng(0).random(self.pandas.shape) < MISSING_SHARE)

    @cached_property
    def grouped(self) -> pk.Dataset:
        return pk.Dataset(self.dataset, groups=np.arange(self.rows) % GROUPS)

    @cached_property
    def network(self) -> pk.BayesianNetwork:
        return pk.fit(self.dag, self.dataset)

    @cached_property
    def numbered_network(self) -> pk.BayesianNetwork:
        """The one that reads `array`."""
        arcs = [(parent[1:], child[1:]) for parent, child in self.dag.arcs]
        return pk.fit(pk.DAG([name[1:] for name in self.dag.nodes], arcs), self.array)

    @cached_property
    def trees(self) -> pk.BayesianNetwork:
        return pk.fit(self.dag, self.dataset, local_model="tree")

    @cached_property
    def markov(self) -> pk.MarkovNetwork:
        features = [pk.Feature(dict.fromkeys(arc, "s0")) for arc in self.dag.arcs]
        return pk.fit_markov(features, self._first_rows)

    @cached_property
    def tractable(self) -> pk.TractableNetwork:
        return pk.learn_tractable(self._first_rows, max_edges=100 * self.columns)

    @cached_property
    def _first_rows(self) -> pk.Dataset:
        """A model should not grow with the rows that it is later asked about."""
        return pk.Dataset(self.pandas[:1000])

    @cached_property
    def model(self) -> str:
        self.network.save(path := self.path("json"))
        return path

    @cached_property
    def evidence(self) -> dict[str, Any]:
        """A quarter of the first row, without the first two columns."""
        return dict(self.pandas.iloc[0, 2::4])

    def path(self, ending: str) -> str:
        return str(self.folder / f"{self.kind}-{self.rows}-{self.columns}.{ending}")
