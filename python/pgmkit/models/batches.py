"""The queries that take rows, each with its own evidence."""

from collections.abc import Callable, Collection, Iterable
from statistics import NormalDist
from typing import Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.memory import require_memory
from pgmkit.base.options import true_or_false, whole_number
from pgmkit.base.warn import warn
from pgmkit.data import Dataset, Source
from pgmkit.data.filling import filled_frame, require_frame
from pgmkit.data.new_states import with_observed_states
from pgmkit.data.rows import NewRows
from pgmkit.data.table import Reals
from pgmkit.graph.names import Names, known_name
from pgmkit.inference.calls import Call, Options, warn_if_rough
from pgmkit.inference.engine import Batch
from pgmkit.inference.ranges import checked_levels
from pgmkit.models.base import ModelBase
from pgmkit.models.regimes import Answers, Regime, answer_each, regimes_of

RowGroups = str | ArrayLike | None


class BatchQueries(ModelBase):
    @documented
    def marginals(
        self,
        rows: Source,
        *,
        targets: Names | None = None,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> dict[str, Reals]:
        """Each node's distribution, given each row's observed cells.

        Args:
            {rows}
            targets: The nodes that are wanted: one name or several. By default, all.
            {query.method, groups, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            A dict with an array of rows by states for each node. A continuous or count node has two
            columns, its mean and sd.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.marginals({"smoke": ["yes", "no"]})["lung"].round(2).tolist()
            [[0.1, 0.9], [0.01, 0.99]]
        """
        wanted = self._wanted(targets)
        with Call(options) as call:
            batch = self._batch(NewRows(rows), groups, call)
            self._require_room_for_marginals(wanted, batch.count, call)
            found = self._answer(
                rows,
                batch,
                wanted,
                lambda model, part: model._marginals(wanted, part, method, call),
            )
        return dict(zip(map(self._variables.names.__getitem__, wanted), found, strict=True))

    @documented
    def predict(
        self,
        rows: Source,
        target: str,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> NDArray[np.generic]:
        """Predict one node from each row's other cells.

        Args:
            {rows}
            target: A node's name. Its own column is ignored.
            {query.method, groups, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            An array of each row's most probable state, or for a number its mean.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.predict({"smoke": ["yes", "no"]}, "bronc").tolist()
            ['yes', 'no']
        """
        variable = self._variables.index[known_name(target, self._variables.index)]
        wanted = [variable]
        with Call(options) as call:
            batch = self._batch(NewRows(rows), groups, call, ignored=target)
            self._require_room_for_marginals(wanted, batch.count, call)
            [found] = self._answer(
                rows,
                batch,
                wanted,
                lambda model, part: model._marginals(wanted, part, method, call),
            )
        if self._variables.states[variable]:
            return self._variables.values(variable, found.argmax(axis=1))
        return found[:, 0].copy()

    @documented
    def quantiles(
        self,
        rows: Source,
        target: str,
        levels: ArrayLike,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> NDArray[Any]:
        """Quantiles of one node, given each row's other cells.

        Args:
            {rows}
            target: A node that is a number, or has ordinal or numeric states. Its own column is
                ignored.
            levels: Probabilities, each between 0 and 1.
            {query.method, groups, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            An array of rows by levels.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> normal = pk.GaussianMarkovNetwork(["x", "y"], [0, 1], [[2, -1], [-1, 2]])
            >>> normal.quantiles({"y": [2.0]}, "x", [0.05, 0.5, 0.95]).round(2).tolist()
            [[-0.66, 0.5, 1.66]]
        """
        variable = self._variables.index[known_name(target, self._variables.index)]
        scale, checked = self._variables.scale(variable), checked_levels(levels)
        if scale.states:
            scale.positions()  # to check that they have an order
        with Call(options) as call:
            batch = self._batch(NewRows(rows), groups, call, ignored=target)
            self._require_room_for_marginals([variable] * checked.size, batch.count, call)
            [found] = self._answer(
                rows,
                batch,
                [variable],
                lambda model, part: [
                    model._quantiles(variable, checked.ravel(), part, method, call)
                ],
            )
        found = found.reshape(batch.count, *checked.shape)
        if scale.states:
            return self._variables.values(variable, found)
        return found.round() if scale.is_whole else found

    @overload
    def impute(
        self,
        rows: Source,
        *,
        as_frame: Literal[False] = False,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> Dataset: ...
    @overload
    def impute(
        self,
        rows: Source,
        *,
        as_frame: Literal[True],
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> Any: ...
    @documented
    def impute(
        self,
        rows: Source,
        *,
        as_frame: bool = False,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> Any:
        """Fill in the best guess at each missing value.

        In a categorical network, each row gets its most probable completion. With numeric nodes, a
        number gets its conditional mean, which is rounded if its column has whole numbers, and a
        categorical node gets its own most probable state.

        Best guesses vary less than real values do. To analyse the filled rows, use `imputations`.

        Args:
            {rows}
            as_frame: Whether to return a copy of the pandas or polars frame in `rows`, with its
                index, its other columns and its observed cells as they were.
            {query.method, groups, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            A `Dataset` of the rows, or that frame, with a column for every node and no missing
            values in those.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> filled = net.impute({"smoke": ["yes", "no"], "bronc": [None, None]})
            >>> filled.to_pandas()["bronc"].tolist()
            ['yes', 'no']
        """
        self._engine(method)  # to check its name
        if true_or_false("as_frame", as_frame):
            require_frame(rows)
        with Call(options) as call:
            opened = NewRows(rows)
            batch = self._batch(opened, groups, call)
            self._require_room_for_rows(batch.count, call, "Pass the rows in parts")
            columns = self._answer(
                rows,
                batch,
                self._wanted(None),
                lambda model, part: model._engine(method).impute(part, call.context),
            )
        filled = self._filled(rows, opened, batch, columns)
        seen = dict(zip(self._variables.names, batch.columns, strict=True))
        return filled_frame(rows, filled, seen) if as_frame else filled

    @documented
    def imputations(
        self,
        rows: Source,
        n: int,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> list[Dataset]:
        """Draw the missing values at random, each given its own row: multiple imputation.

        The completed rows keep the model's proportions, variances and correlations.

        Args:
            {rows}
            n: How many copies of the rows to complete.
            {query.method, groups, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            A list of `n` Datasets, each with a column for every node.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> [len(copy) for copy in net.imputations({"smoke": ["yes", None]}, 3)]
            [2, 2, 2]
        """
        copies, engine = whole_number("n", n, least=1), self._engine(method)

        def draw(model: BatchQueries, part: Batch) -> Answers:
            columns = model._engine(method).complete(part, copies, call.context)
            return [column.reshape(part.count, copies) for column in columns]

        with Call(options) as call:
            opened = NewRows(rows)
            batch = self._batch(opened, groups, call)
            self._require_room_for_rows(2 * copies * batch.count, call, "Pass the rows in parts")
            drawn = self._answer(rows, batch, self._wanted(None), draw)
        warn_if_rough(engine, method, ())
        return [
            self._filled(rows, opened, batch, [column[:, copy].copy() for column in drawn])
            for copy in range(copies)
        ]

    @documented
    def log_likelihood(
        self,
        rows: Source,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> Reals:
        """The natural log of each row's probability or density, with missing values summed out.

        With random intercepts, a row from a known group uses that group's intercepts. For any other
        row, the probability is averaged over the intercepts that a new group might have.

        Args:
            {rows, query.method, groups, samples, seed, unseen, threads, strict.time_limit}
            {progress, memory_limit}

        Returns:
            An array with a value for each row: -inf for an impossible one.

        Raises:
            {OptionError, DataError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.log_likelihood({"smoke": ["yes"], "lung": ["yes"]}).round(3).tolist()
            [-2.996]
        """
        with Call(options) as call:
            batch = self._batch(NewRows(rows), groups, call)
            return self._answer(
                rows, batch, [], lambda model, part: [model._scored(part, method, call)]
            )[0]

    def _filled(self, rows: Source, opened: NewRows, batch: Batch, columns: Answers) -> Dataset:
        filled = self._dataset(columns, [*opened.names, *self.types])
        for name, seen in zip(self._variables.names, batch.columns, strict=True):
            if seen is not None and name in self._encoding.ordinal:
                filled = with_observed_states(filled, name, opened, seen, self._encoding)
            if name in self._encoding.clock_times:
                moved = self._encoding.on_timetable(name, filled.values(name))
                moved = moved if seen is None else np.where(np.isnan(seen), moved, seen)
                filled = filled._with_columns({name: moved})
        if not isinstance(rows, Dataset):
            return filled
        masks = {name: mask for name, mask in rows.interventions.items() if name in filled.types}
        return filled._with(weights=rows.weights, groups=rows._groups, interventions=masks)

    def _quantiles(
        self, target: int, levels: Reals, batch: Batch, method: str, call: Call
    ) -> NDArray[Any]:
        """Numbers, or the indices of states."""
        engine, scale = self._engine(method), self._variables.scale(target)
        if not scale.states and (found := engine.quantiles(target, levels, batch, call.context)):
            warn_if_rough(engine, method, [found])
            return found.values
        [values] = self._marginals([target], batch, method, call)
        if scale.states:
            return scale.quantiles(values, levels)
        scores = np.array([NormalDist().inv_cdf(level) for level in levels])
        normal: Reals = values[:, :1] + values[:, 1:] * scores
        return normal

    def _answer(
        self,
        rows: Source,
        batch: Batch,
        targets: list[int],
        answer: Callable[["BatchQueries", Batch], Answers],
    ) -> Answers:
        """A node that a Dataset says was set is cut from its parents, in those rows."""
        index = self._variables.index
        given = rows.interventions if isinstance(rows, Dataset) else {}
        masks = {index[name]: mask for name, mask in given.items() if name in index and mask.any()}
        if not masks:
            return answer(self, batch)
        regimes = regimes_of(masks)
        models = self._cut(regimes, targets, batch)
        return answer_each(regimes, models, batch, answer)

    def _cut(
        self, regimes: list[Regime], targets: list[int], batch: Batch
    ) -> Iterable["BatchQueries"]:
        """For each regime, the model in which its variables were set."""
        raise DataError(
            f"Rows with interventions need a causal graph, which a {type(self).__name__} does not "
            "have. Pass only the rows in which nothing was set, without interventions=."
        )

    def _scored(self, batch: Batch, method: str, call: Call) -> Reals:
        """The log-likelihood, less the terms of any nodes that were set."""
        return self._log_likelihood(batch, method, call)

    def _log_likelihood(self, batch: Batch, method: str, call: Call) -> Reals:
        engine = self._engine(method)
        found = engine.log_likelihood(batch, call.context)
        warn_if_rough(engine, method, [found])
        return found.values

    def _batch(
        self, opened: NewRows, groups: RowGroups, call: Call, ignored: str | None = None
    ) -> Batch:
        encoding = self._encoding
        if groups is not None and not encoding.group_labels:
            raise OptionError("groups applies only to a network fitted with random_intercept")
        known = self._variables.types
        _warn_if_column_short(opened, known, ignored)
        types = {name: known[name] for name in opened.among(known) if name != ignored}
        by_name = opened.columns(types, self.states, encoding, skips_unseen=call.skips_unseen)
        codes = opened.groups(groups, encoding) if encoding.group_labels else None
        return Batch(opened.count, [by_name.get(name) for name in self._variables.names], codes)

    def _marginals(self, targets: list[int], batch: Batch, method: str, call: Call) -> list[Reals]:
        engine = self._engine(method)
        found = engine.marginals(targets, batch, call.context)
        warn_if_rough(engine, method, found)
        return [estimate.values for estimate in found]

    def _require_room_for_marginals(self, targets: list[int], count: int, call: Call) -> None:
        require_memory(
            8 * count * sum(len(self._variables.states[index]) or 2 for index in targets),
            call.context.max_bytes,
            job=f"the answer for {count:,} rows",
            advice="Pass the rows in parts, name fewer targets",
        )


def _warn_if_column_short(rows: NewRows, nodes: Collection[str], target: str | None) -> None:
    is_unnamed = isinstance(rows.source, np.ndarray) and rows.source.ndim == 2
    if is_unnamed and target in rows.names and len(rows.names) == len(nodes) - 1:
        text = (
            f"The array is one column short, and its column {target} is taken to be the target. "
            "If the target was left out, put a column of missing values in its place."
        )
        warn([text])
