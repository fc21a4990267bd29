"""Markov networks over categorical variables: log-linear models of weighted features."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pgmkit._core import markov_inference
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted
from pgmkit.data import Source, State
from pgmkit.data.declarations import checked_states
from pgmkit.data.rows import NewRows
from pgmkit.data.table import Reals, missing_mask
from pgmkit.formats.contents import MarkovContents
from pgmkit.formats.markov_files import write_markov
from pgmkit.graph.associations import Scales
from pgmkit.graph.names import Names, distinct_names
from pgmkit.inference import METHODS
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Batch, Engine
from pgmkit.inference.markov import MarkovEngines
from pgmkit.models.bayesian import BayesianNetwork
from pgmkit.models.markov.associations import feature_associations
from pgmkit.models.markov.conditional_marginals import conditional_marginal_logs, query_sets
from pgmkit.models.markov.factors import GivenFactors, features_of_factors, moralised
from pgmkit.models.markov.feature import Feature, as_arrays, as_features
from pgmkit.models.markov.partition import NormalisedQueries, incomplete_rows
from pgmkit.models.markov.pseudo_likelihood import pseudo_log_likelihoods

GivenStates = Mapping[str, Sequence[State]]

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram


class MarkovNetwork(NormalisedQueries):
    """An immutable log-linear model of categorical nodes.

    The probability of a row is proportional to the exponential of the total weight of the features
    that it meets.

    Args:
        states: Each node's states, by name.
        features: A list of `Feature`. Without any, all rows are equally likely.

    Raises:
        OptionError: If a feature names a node that `states` lacks.
        DataError: If it names such a state.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.MarkovNetwork({"a": [0, 1], "b": [0, 1]}, [pk.Feature({"a": 1, "b": 1}, 2.0)])
        >>> round(net.query("a", given={"b": 1})[1], 3)
        0.881
    """

    def __init__(self, states: GivenStates, features: Iterable[Feature] = ()) -> None:
        known = _checked(states)
        self._hold(MarkovContents(known, as_arrays(features, known)))

    @classmethod
    def from_factors(cls, states: GivenStates, factors: GivenFactors) -> "MarkovNetwork":
        """Make the normalised product of some tables, which may hold zeros.

        Args:
            states: Each node's states, by name.
            factors: A dict or a list of pairs: some nodes, and a table with an axis for each.

        Returns:
            A `MarkovNetwork` with that distribution.

        Raises:
            OptionError: If a node is unknown, or a table has the wrong shape or a negative entry.

        Examples:
            >>> import pgmkit as pk
            >>> states = {"a": [0, 1], "b": [0, 1]}
            >>> net = pk.MarkovNetwork.from_factors(states, {("a", "b"): [[3, 1], [1, 3]]})
            >>> round(net.query("a", given={"b": 1})[1], 3)
            0.75
        """
        known = _checked(states)
        return cls._of(MarkovContents(known, features_of_factors(factors, known)))

    @classmethod
    def from_network(cls, network: BayesianNetwork) -> "MarkovNetwork":
        """Convert a Bayesian network.

        Args:
            network: A `BayesianNetwork` whose nodes all have states.

        Returns:
            A `MarkovNetwork` with the same distribution, on the moral graph.

        Raises:
            OptionError: If it is not such a network.

        Examples:
            >>> import pgmkit as pk
            >>> len(pk.MarkovNetwork.from_network(pk.examples.asia()).graph.edges)
            10
        """
        return cls._of(moralised(network))

    @classmethod
    def _of(cls, contents: MarkovContents) -> "MarkovNetwork":
        """From parts that need no checking."""
        network = cls.__new__(cls)
        network._hold(contents)
        return network

    def _hold(self, contents: MarkovContents) -> None:
        self._contents = contents
        _, self._arrays, self._encoding, self._learning = contents
        self._sizes = [len(states) for states in contents.states.values()]

    @property
    def types(self) -> dict[str, str]:
        """Each node's type: "categorical" or "ordinal"."""
        return self._encoding.typed(dict.fromkeys(self._contents.states, "categorical"))

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """Each node's states."""
        return dict(self._contents.states)

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features, each with its conditions and its weight."""
        return self._features

    @property
    def parameter_count(self) -> int:
        """The number of features of non-zero weight."""
        return int(np.count_nonzero(self._arrays.weights))

    @documented
    def pseudo_log_likelihood(self, rows: Source, **options: Unpack[Options]) -> Reals:
        """For each complete row, the sum over nodes of ln P(its state | all the others).

        Args:
            {rows, samples, seed, unseen, threads, strict.time_limit, progress, memory_limit}

        Returns:
            An array with a value for each row.

        Raises:
            DataError: If a value is missing, or is not one of its node's states.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.MarkovNetwork({"a": [0, 1], "b": [0, 1]})
            >>> net.pseudo_log_likelihood({"a": [0], "b": [1]}).round(3).tolist()
            [-1.386]
        """

        def score(_: object, batch: Batch) -> list[Reals]:
            columns = []
            for name, column in zip(self._order, batch.columns, strict=True):
                if column is None or missing_mask(column) is not None:
                    raise DataError(
                        f"Pseudo-likelihood needs complete rows, but {name!r} is missing from "
                        "some. Use log_likelihood or conditional_marginal_log_likelihood."
                    )
                columns.append(column)
            return [pseudo_log_likelihoods(self._sizes, self._arrays, columns, call.context)]

        with Call(options) as call:
            return self._answer(rows, self._batch(NewRows(rows), None, call), [], score)[0]

    @documented
    def conditional_marginal_log_likelihood(
        self,
        rows: Source,
        *,
        sets: int | Iterable[Names] = 4,
        method: str = "auto",
        **options: Unpack[Options],
    ) -> Reals:
        """For each row, the sum over nodes of ln P(its state | the nodes outside its set).

        Missing values add nothing. If a set is too large to solve exactly, the method "auto"
        samples and warns. Sets of at most 16 binary nodes are always exact.

        Args:
            {rows}
            sets: Lists of the nodes that are hidden together. A number divides the nodes, in the
                order of `states`, into that many sets of equal size.
            {query.method, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            An array with a value for each row.

        Raises:
            {OptionError, DataError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.MarkovNetwork({"a": [0, 1], "b": [0, 1]})
            >>> cases = {"a": [0], "b": [1]}
            >>> net.conditional_marginal_log_likelihood(cases, sets=2).round(3).tolist()
            [-1.386]
        """
        hidden, engine = query_sets(sets, self._variables), self._engine(method)

        def score(_: object, batch: Batch) -> list[Reals]:
            return [conditional_marginal_logs(engine, method, hidden, batch, self._sizes, call)]

        with Call(options) as call:
            if method == "auto":
                engine = self._choices.small_tree(call.context) or self._choices.fallback(
                    2**16, 1e4
                )
            return self._answer(rows, self._batch(NewRows(rows), None, call), [], score)[0]

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network to a file.

        Args:
            path: A .json file, which loses nothing, or .uai; or for the graph alone .dot or
                .graphml. Add .gz to compress.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> markov = pk.MarkovNetwork.from_network(pk.examples.asia())
            >>> markov.save("markov.json")
        """
        write_markov(self._contents, lambda: self.graph, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self._contents,)

    def _heading(self, nodes: str, edges: str) -> str:
        return f"Markov network of {nodes}, {edges} and {counted(len(self._arrays), 'feature')}"

    def _pairs(self) -> list[list[int]]:
        pairs: list[list[int]] = self._arrays.edges(len(self._sizes)).tolist()
        return pairs

    def _diagram(self) -> "Diagram":
        from pgmkit.plot.diagrams import weighted

        scales = Scales.of(self.states, self._encoding)
        found = feature_associations(self.features, scales)
        sizes = {(*edge, False): association.strength for edge, association in found.items()}
        signs = {edge: association.sign for edge, association in found.items()}
        measure = "the size of its features' largest weight"
        return weighted(list(self.types), sizes, measure, signs, [scales.note(signs)])

    @cached_property
    def _features(self) -> tuple[Feature, ...]:
        return as_features(self._arrays, self._contents.states)

    @property
    def _order(self) -> Sequence[str]:
        return list(self._contents.states)

    @cached_property
    def _choices(self) -> MarkovEngines:
        return MarkovEngines(self._arrays, self._sizes)

    def _make_engine(self, method: str) -> Engine:
        return self._choices.engine(method) if method in METHODS else super()._make_engine(method)

    def _fallback(self) -> Engine:
        return self._choices.fallback()

    def _marginals(self, targets: list[int], batch: Batch, method: str, call: Call) -> list[Reals]:
        """Rows that show a lone target's blanket need no inference, unless zeros matter."""
        target = targets[0]
        is_lone = len(targets) == 1 and batch.columns[target] is None
        if method not in ("auto", "gibbs") or not is_lone or self._forbids:
            return super()._marginals(targets, batch, method, call)
        blanket, field = self._blanket(target)
        columns = [column if blanket[at] else None for at, column in enumerate(batch.columns)]
        found = field.weigh_rows(columns, batch.count, target, call.context)
        found = found.reshape(batch.count, self._sizes[target])
        is_open = incomplete_rows(list(itertools.compress(columns, blanket)), batch.count)
        if is_open.any():
            found[is_open] = super()._marginals(targets, batch.take(is_open), method, call)[0]
        return [found]

    @cached_property
    def _forbids(self) -> bool:
        return bool(np.isinf(self._arrays.weights).any())

    def _blanket(self, target: int) -> tuple[list[bool], markov_inference.MarkovNetwork]:
        """Which variables are in it, and the features that have the target."""
        own = self._arrays.touching(target)
        own = own.take(own.weights != 0)
        is_member = np.zeros(len(self._sizes), bool)
        is_member[own.variables] = True
        is_member[target] = False
        return is_member.tolist(), own.compile(self._sizes)


def _checked(states: GivenStates) -> dict[str, tuple[State, ...]]:
    if not isinstance(states, Mapping) or not states:
        raise OptionError(f"states must be a dict with at least one node; got {states!r:.60}")
    return {
        name: checked_states(name, states[name]) for name in distinct_names("states", list(states))
    }
