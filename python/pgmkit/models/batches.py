"""The queries that take rows, each with its own evidence."""

from collections.abc import Callable, Collection, Iterable
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.memory import require_memory
from pgmkit.base.options import whole_number
from pgmkit.base.warn import warn
from pgmkit.data import Dataset, Source
from pgmkit.data.rows import NewRows
from pgmkit.data.table import Reals
from pgmkit.graph.names import Names, known_name
from pgmkit.inference.calls import Call, Options, warn_if_rough
from pgmkit.inference.engine import Batch
from pgmkit.inference.ranges import checked_levels
from pgmkit.models.base import ModelBase
from pgmkit.models.bayesian.regimes import Answers, answer_each, regimes_of

RowGroups = str | ArrayLike | None


class BatchQueries(ModelBase):
    def marginals(
        self,
        rows: Source,
        *,
        targets: Names | None = None,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> dict[str, Reals]:
        """Each node's distribution given each row's filled cells, as an array of rows by states.

        A continuous or count node has two columns, its mean and sd.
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

    def predict(
        self,
        rows: Source,
        target: str,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> NDArray[np.generic]:
        """Each row's most probable state of `target`, or its mean. Its own column is ignored."""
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
        """Quantiles of `target` given each row's other cells, as an array of rows by `levels`.

        The target is a number, or has ordinal or numeric states. Its own column is ignored.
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

    def impute(
        self,
        rows: Source,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> Dataset:
        """The rows, with a column for every node and the best guess at each missing value.

        Guesses vary less than real values do. To analyse the filled rows, use `imputations`.
        """
        self._engine(method)  # to check its name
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
        return self._filled(rows, opened, columns)

    def imputations(
        self,
        rows: Source,
        n: int,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> list[Dataset]:
        """`n` copies of the rows, whose missing values are drawn at random given their own row.

        They keep the shares, spreads and correlations that the model has: multiple imputation.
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
            self._filled(rows, opened, [column[:, copy].copy() for column in drawn])
            for copy in range(copies)
        ]

    def log_likelihood(
        self,
        rows: Source,
        *,
        method: str = "auto",
        groups: RowGroups = None,
        **options: Unpack[Options],
    ) -> Reals:
        """The natural log of each row's probability or density, with its missing values summed out.

        It is -inf for an impossible row. With random intercepts, a row from a known group gets
        that group's offsets, and any other is averaged over those that a new group might have.
        `groups` is a column's name or a label for each row; by default, a Dataset's groups or the
        column that the fit used.
        """
        with Call(options) as call:
            batch = self._batch(NewRows(rows), groups, call)
            return self._answer(
                rows, batch, [], lambda model, part: [model._scored(part, method, call)]
            )[0]

    def _filled(self, rows: Source, opened: NewRows, columns: Answers) -> Dataset:
        filled = self._dataset(columns, [*opened.names, *self.types])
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
        models = self._cut([regime.set_variables for regime in regimes], targets, batch)
        return answer_each(regimes, models, batch, answer)

    def _cut(
        self, regimes: list[list[int]], targets: list[int], batch: Batch
    ) -> Iterable["BatchQueries"]:
        """For each list of variables, the model in which those were set."""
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
