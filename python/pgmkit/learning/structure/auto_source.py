"""Describes the default score to the core."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pgmkit import scores
from pgmkit._core import basis as core
from pgmkit._core import gaussian
from pgmkit._core import score as native_score
from pgmkit.base.context import Context
from pgmkit.base.errors import OptionError
from pgmkit.base.kernels import chosen_kernels
from pgmkit.data import Dataset
from pgmkit.data.samples import Sample, weights_of
from pgmkit.distributions import basis, table_checks
from pgmkit.distributions.basis import Reals
from pgmkit.learning.structure.collinearity import TOO_FEW_ROWS, Collinearity
from pgmkit.learning.structure.sources import NEEDS_GROUPS, Sources
from pgmkit.options.local_models import DEFAULT_MODEL, LocalModel

_MAX_COLUMNS_WITH_WAVES = 300  # beyond that, their cross-products would take most of the time


_TABLE_SCORE = scores.DirichletMixture()
# Beyond ln(columns), in a network of tables. Chosen by the SHD on public networks.
_TABLE_ARC_COST = 1.0


class AutoSources:
    """As `Sources`. Every complete column of the data has a say, so a subset scores the same."""

    def __init__(
        self,
        dataset: Dataset,
        samples: Mapping[str, Sample],
        score: scores.Auto,
        model: LocalModel,
        parents: Collection[str] | None,
        threads: int,
    ) -> None:
        self._dataset, self._samples, self._score = dataset, samples, score
        self._columns = sorted(set(dataset.names) - dataset._incomplete)
        self._groups = dataset._groups if model.random_intercept else None
        if model.random_intercept and self._groups is None:
            raise OptionError(NEEDS_GROUPS)
        self._per_arc = math.log(len(dataset.names))
        self._plain: Sources | None = None
        self._is_gaussian = False
        self.omitted: set[str] = set()
        types = {dataset.types[name] for name in self._columns}
        if self._groups is None and types == {"continuous"}:
            self._is_gaussian = table_checks.is_linear_gaussian(dataset, self._columns, threads)
        if self._is_gaussian:
            plain: scores.Score = scores.BIC(score.penalty)
            self._plain = Sources(dataset, samples, plain, DEFAULT_MODEL, parents, [TOO_FEW_ROWS])
        elif (
            self._groups is None
            and types <= {"categorical", "ordinal"}
            and not table_checks.order_shows(dataset, self._columns)
        ):
            self._plain = Sources(dataset, samples, _TABLE_SCORE, DEFAULT_MODEL, parents)
        self._collinearity = Collinearity(
            list(samples), {TOO_FEW_ROWS}, is_likelihood=True, is_conditional=False
        )
        self.source = (
            self._examined(self._by_sample()) if self._plain is None else self._plain.source
        )

    def warn(self) -> None:
        self._collinearity.warn()
        if self._plain is not None:
            self._plain.warn()

    def log_prior(self, columns: int) -> list[float]:
        """For each number of parents.

        The Gaussian scorer has no correction for small samples of its own, so it comes here.
        """
        costs = np.full(columns - 1, self._per_arc)
        rows = max(min(sample.size or math.inf for sample in self._samples.values()), 1)
        rows = min(rows, 1e300)
        if self._is_gaussian:
            whole = costs + self._score.penalty * math.log(rows) / 2
            costs += whole * (rows / np.maximum(rows - np.arange(1, columns) - 2, 0.01) - 1)
        elif self._plain is not None:
            costs += max(_TABLE_ARC_COST + (self._score.penalty - 1) * math.log(rows) / 2, 0)
        return [0.0, *(-np.cumsum(costs)).tolist()]

    def _examined(self, source: native_score.ScorerSource) -> native_score.ScorerSource:
        """The same scores, with warnings of constant and collinear columns."""
        dataset, names, states = self._dataset, list(self._samples), self._dataset.states
        continuous = [
            node for node, name in enumerate(names) if dataset.types[name] == "continuous"
        ]
        if not continuous:
            return source
        linear = gaussian.GaussianSource(
            [(dataset._column(n), len(states[n]) if n in states else None) for n in names],
            len(dataset),
            dataset.weights,
            [(None, 0.0)],
            [0] * len(names),
            [True] * len(names),
            None,
            False,
            chosen_kernels(),
            self._collinearity.found,
            self._collinearity.warn,
        )
        return gaussian.CollinearitySource(source, linear, continuous, True)

    def _by_sample(self) -> native_score.ScorerSource:
        """A scorer for each set of rows from which some children learn."""
        numbers = {sample: n for n, sample in enumerate(dict.fromkeys(self._samples.values()))}
        sources = [self._on(sample) if sample.size > 0 else None for sample in numbers]
        if len(sources) == 1 and sources[0] is not None:
            return sources[0]
        nodes = list(range(len(self._samples)))
        routes = [[numbers[sample]] for sample in self._samples.values()]
        return native_score.RoutingSource([(source, nodes) for source in sources], routes)

    def _on(self, sample: Sample) -> native_score.ScorerSource:
        dataset, names, groups = self._dataset, list(self._samples), self._groups
        weights = weights_of(dataset, sample)
        columns, baselines, strays = self._numeric_columns(weights)
        labels = [name for name in self._columns if name in dataset.states]
        kept = table_checks.without_stray_rows(dataset, labels, strays, weights)
        if kept is not None:
            weights = kept
            columns, baselines, _ = self._numeric_columns(weights)
        columns |= {name: basis.discrete_column(dataset, name, weights) for name in labels}

        discrete = [node for node, name in enumerate(names) if name in dataset.states]
        if discrete:
            size = sample.size if kept is None else float(kept.sum())
            tables = self._tables([names[node] for node in discrete], weights, size)
            alone: list[tuple[int, list[int]]] = [(place, []) for place in range(len(discrete))]
            found = native_score.score_families(
                tables, alone, native_score.StructurePrior([], []), Context()
            )
            baselines |= {names[node]: value for node, value in zip(discrete, found, strict=True)}
        place = {name: number for number, name in enumerate(self._columns)}
        only_discrete = None
        if len(discrete) > 1 and groups is None:  # a table knows nothing of groups
            only_discrete = native_score.RoutingSource([(tables, discrete)], [[0]] * len(names))
        return core.BasisSource(
            columns=[columns[name] for name in self._columns],
            rows=len(dataset),
            weights=weights,
            groups=None if groups is None else groups.codes,
            children=sorted(place[name] for name in names if self._samples[name] is sample),
            penalty=self._score.penalty,
            per_arc=self._per_arc,
            kernels=chosen_kernels(),
            column_of=[place[name] for name in names],
            baselines=[baselines[name] for name in names],
            tables=only_discrete,
            max_cells=sample.size,  # a larger table is slow to score, and seldom the better
        )

    def _numeric_columns(
        self, weights: Reals | None
    ) -> tuple[dict[str, core.Column], dict[str, float], list[np.ndarray]]:
        columns, baselines, strays = {}, {}, []
        with_waves = len(self._columns) <= _MAX_COLUMNS_WITH_WAVES
        for name in self._columns:
            if name not in self._dataset.states:
                values = self._dataset.values(name)
                distribution = basis.distribution_of(values, weights)
                columns[name], baselines[name] = basis.numeric_column(
                    values, distribution, with_waves=with_waves
                )
                strays.append(table_checks.stray_rows(values, distribution))
        return columns, baselines, strays

    def _tables(
        self, names: Sequence[str], weights: Reals | None, size: float
    ) -> native_score.ScorerSource:
        dataset = self._dataset
        return native_score.TableSource(
            [dataset.codes(name) for name in names],
            [len(dataset.states[name]) for name in names],
            len(dataset),
            weights,
            _TABLE_SCORE._for_tables(size),
            chosen_kernels(),
        )
