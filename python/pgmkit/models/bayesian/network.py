"""Bayesian networks: a DAG with a conditional distribution at each node."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgmkit import causal, formats
from pgmkit.base.context import Context
from pgmkit.base.errors import OptionError
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.sharing import cached_property
from pgmkit.checking import ModelCheck
from pgmkit.data import Source, State
from pgmkit.data.encoding import Encoding
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.distributions.coefficients import Coefficients
from pgmkit.distributions.given import given_tables
from pgmkit.distributions.table import as_tables
from pgmkit.em.record import EMRecord
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.graphs import undirect
from pgmkit.graph.names import Names, known_name
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Batch
from pgmkit.inference.variables import Given
from pgmkit.models.batches import RowGroups
from pgmkit.models.bayesian.checks import check_network
from pgmkit.models.bayesian.directed import DirectedModel
from pgmkit.models.bayesian.posteriors import posterior_draws, tables_with_posteriors
from pgmkit.models.bayesian.summary import describe_network
from pgmkit.models.bayesian.surgery import cut_networks
from pgmkit.models.bayesian.updating import updated_nodes
from pgmkit.options.prior_network import Belief, PriorNetwork
from pgmkit.parameter_posterior.posterior import ParameterPosterior, checked_level


class BayesianNetwork(DirectedModel):
    """An immutable network. Get one from `learn`, `fit`, `load` or `from_tables`."""

    def __init__(
        self,
        nodes: Iterable[Conditional],
        undecided: Iterable[Arc] | None = None,
        encoding: Encoding | None = None,
        em: EMRecord | None = None,
    ) -> None:
        self._em = em
        self._encoding = encoding or Encoding()
        self._nodes = {node.name: node for node in nodes}
        if not self._nodes:
            raise OptionError("a network needs at least one node")
        arcs = [(parent, name) for name, node in self._nodes.items() for parent in node.parents]
        self._dag = DAG(self._nodes, arcs)
        self._cpdag = None if undecided is None else undirect(self._dag, undecided)

    @classmethod
    def from_tables(
        cls,
        states: Mapping[str, Sequence[State]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, ArrayLike],
    ) -> "BayesianNetwork":
        """Build a network by hand. A table's axes are the parents as listed, then the node.

        >>> net = BayesianNetwork.from_tables(
        ...     states={"rain": ["no", "yes"], "wet": ["no", "yes"]},
        ...     parents={"wet": ["rain"]},
        ...     tables={"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.0, 1.0]]},
        ... )
        """
        return cls(given_tables(states, parents, tables))

    @property
    def dag(self) -> DAG:
        """The graph that the network computes with."""
        return self._dag

    @property
    def cpdag(self) -> PDAG:
        """The graph, with an undirected edge wherever the direction is undecided."""
        if self._cpdag is None:
            self._cpdag = self._dag.cpdag()
        return self._cpdag

    @property
    def group_labels(self) -> tuple[State, ...]:
        """The groups that have random intercepts, in the order of each node's `group_offsets`."""
        return self._encoding.group_labels

    @property
    def em(self) -> EMRecord | None:
        """How EM went, if values were missing. The tables' counts are then expected ones."""
        return self._em

    @property
    def parameter_count(self) -> int:
        """The number of free parameters."""
        return sum(node.parameter_count for node in self._nodes.values())

    def node(self, name: str) -> Conditional:
        """A node's distribution. It prints with labels, and holds the `counts` and `prior`."""
        return self._nodes[known_name(name, self._nodes)]

    def table(self, name: str) -> Reals:
        """A node's probabilities, read-only. The axes are `dag.parents(name)`, then the node.

        A tree is written out in full, or `TooLarge` is raised.
        """
        if not (node := self.node(name))._is_discrete:
            raise OptionError(f"{name!r} is a regression, not a table: ask for its coefficients()")
        [table] = as_tables([node], "A table", f"Read it as it is instead, in node({name!r})")
        return table.probabilities.view()

    def coefficients(self, name: str, *, level: float = 0.95) -> Coefficients:
        """A regression node's estimates, standard errors and central credible intervals."""
        node = self.node(name)
        if not node._has_coefficients:
            raise OptionError(f"{name!r} is a {node.kind}, not a regression: ask for its table()")
        return node._coefficients(checked_level(level))

    def check(
        self, rows: Source, *, groups: RowGroups = None, **options: Unpack[Options]
    ) -> ModelCheck:
        """Whether the rows could have come from this network. `.problems` is empty if so.

        It compares each column's distribution and each pair's dependence with a sample from the
        network, and tests the calibration of each node's predictions.
        """
        with Call(options) as call:
            return check_network(self, rows, groups, call)

    def update(
        self,
        rows: Source,
        *,
        ess: float | None = None,
        threads: int | None = None,
        memory_limit: float | None = None,
    ) -> "BayesianNetwork":
        """A new network on the same graph, which has seen these complete rows too.

        For tables and normal regressions it equals a fit to all the rows at once, and the rows may
        bring new states. Other regressions are approximated, with a warning. A tree keeps its
        tests, and adds the rows to its leaves.

        Args:
            ess: How many rows the network is worth, if it was built by hand or read from another
                tool's file, and so has no counts.
        """
        nodes, encoding = updated_nodes(
            self,
            self._contents(),
            rows,
            ess,
            Context.checked(threads=threads, progress=False, memory_limit=memory_limit),
        )
        em = self._em and replace(self._em, updated=True)
        return BayesianNetwork(nodes, self._causal_graph.edges, encoding, em)

    def _forward_sample(
        self, count: int, groups: NDArray[np.uint32] | None, context: Context
    ) -> dict[str, NDArray[Any]]:
        columns = self._compiled.sample(self._sizes, groups, count, 0, context)
        return dict(zip(self._order, columns, strict=True))

    def parameter_posterior(
        self,
        rows: Source | None = None,
        *,
        method: str = "auto",
        draws: int = 4000,
        seed: int = 0,
        threads: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = None,
        memory_limit: float | None = None,
    ) -> ParameterPosterior:
        """The posterior over the tables, with credible intervals for them and for queries.

        Args:
            rows: All the rows that the network was fitted to. They are needed if incomplete.
            method: "dirichlet", which is exact, for complete rows; "gibbs" or "laplace" for any.
                "auto" is "dirichlet" where it applies, and otherwise "gibbs".
        """
        count = whole_number("draws", draws, least=2)
        options = Options(
            seed=seed,
            threads=threads,
            time_limit=time_limit,
            progress=progress,
            memory_limit=memory_limit,
        )
        with Call(options) as call:
            tables = tables_with_posteriors(self._nodes.values())
            source = posterior_draws(self._contents(), tables, rows, method, count, call.context)
        return ParameterPosterior(self, tables, source)

    def effect(
        self,
        cause: str,
        outcome: str,
        *,
        values: Sequence[Any] | None = None,
        given: Given = None,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> causal.Effect:
        """The average change in `outcome` when `cause` is set to the second of two `values`."""
        return causal.average_effect(
            self, cause, outcome, values=values, given=given, method=method, group=group, **options
        )

    def adjustment_set(
        self, cause: str, outcome: str, *, unobserved: Names = ()
    ) -> tuple[str, ...]:
        """Nodes that block every back-door path, none of which could be left out."""
        return causal.adjustment_set(self._dag, self._causal_graph, cause, outcome, unobserved)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network in the format that the extension names. Add .gz to compress.

        That is .json, which loses nothing, .bif, .xmlbif, .net, .xdsl or .uai; or for the graph
        alone, .dot or .graphml. If the save fails, any file already at `path` is left as it was.
        """
        formats.write(self._contents(), path)

    def _contents(self) -> formats.Contents:
        nodes = tuple(self._nodes.values())
        return formats.Contents(nodes, self.cpdag.edges, self._encoding, self._em)

    def _as_prior(self) -> PriorNetwork:
        nodes = [self._nodes[name] for name in self._order]
        if others := [node.name for node in nodes if not node._is_discrete]:
            raise OptionError(
                f"A prior network must have only tables, but {others[0]!r} is a regression"
            )
        tables = as_tables(nodes, "A prior network", "Learn it with max_parents")
        return PriorNetwork({t.name: Belief(t.states, t.parents, t.probabilities) for t in tables})

    def _cut(
        self, regimes: list[list[int]], targets: list[int], batch: Batch
    ) -> Iterable[DirectedModel]:
        names = self._variables.names
        if targets:
            causes = {names[variable] for listed in regimes for variable in listed}
            seen = {n for n, cells in zip(names, batch.columns, strict=True) if cells is not None}
            outcomes = [names[target] for target in targets]
            self._check_do(sorted(causes), outcomes, sorted(seen - causes - set(outcomes)))
        return cut_networks(self, regimes)

    def _check_do(self, causes: list[str], outcomes: list[str], given: list[str]) -> None:
        causal.warn_if_undecided(self._dag, self._causal_graph, causes, outcomes, given)

    @cached_property
    def _causal_graph(self) -> PDAG:
        """A network that was stated, not fitted, has no direction that data left open."""
        if any(node.is_fitted for node in self._nodes.values()):
            return self.cpdag
        return PDAG(self._dag.nodes, self._dag.arcs)

    def _pictured_graph(self) -> PDAG:
        return self._causal_graph

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._contents())

    def describe(self, max_nodes: int | None = None) -> str:
        """A summary, with a line for each node. A ? marks a parent that might be a child."""
        return describe_network(self._contents(), max_nodes)

    def __repr__(self) -> str:
        return self.describe(max_nodes=40)
