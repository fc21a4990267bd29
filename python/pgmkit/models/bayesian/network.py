"""Bayesian networks: a DAG with a conditional distribution at each node."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from pgmkit import formats
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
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
from pgmkit.distributions.noisy_max import chains_of, with_chains
from pgmkit.distributions.stated import Stated
from pgmkit.distributions.table import as_tables
from pgmkit.em.record import EMRecord
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.graphs import undirect
from pgmkit.graph.names import known_name
from pgmkit.inference.calls import Call, Options
from pgmkit.models.batches import RowGroups
from pgmkit.models.bayesian.causes import CausalQueries
from pgmkit.models.bayesian.checks import check_network
from pgmkit.models.bayesian.conversions import Conversions
from pgmkit.models.bayesian.editing import with_stated
from pgmkit.models.bayesian.posteriors import posterior_draws, tables_with_posteriors
from pgmkit.models.bayesian.probes import SensitivityQueries
from pgmkit.models.bayesian.summary import describe_network
from pgmkit.models.bayesian.updating import updated_contents
from pgmkit.options.prior_network import Belief, PriorNetwork
from pgmkit.parameter_posterior.posterior import ParameterPosterior, checked_level


class BayesianNetwork(CausalQueries, SensitivityQueries, Conversions):
    """An immutable DAG with a conditional distribution at each node.

    Get one from `learn`, `fit`, `load`, `from_tables` or `from_coefficients`.
    Its queries are those of `Model`.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.examples.asia()
        >>> len(net.dag.arcs), net.parameter_count
        (8, 18)
    """

    def __init__(
        self,
        nodes: Iterable[Conditional],
        undecided: Iterable[Arc] | None = None,
        encoding: Encoding | None = None,
        em: EMRecord | None = None,
        stopped: str = "finished",
        learned: bool = False,
        tiers: Iterable[Iterable[str]] = (),
    ) -> None:
        self._em, self._stopped = em, stopped
        self._encoding = encoding or Encoding()
        self._nodes = {node.name: node for node in nodes}
        if not self._nodes:
            raise OptionError("a network needs at least one node")
        arcs = [(parent, name) for name, node in self._nodes.items() for parent in node.parents]
        self._dag = DAG(self._nodes, arcs)
        self._learned = learned
        self._tiers = tuple(tuple(filter(self._nodes.__contains__, tier)) for tier in tiers)
        self._cpdag = None if undecided is None else undirect(self._dag, undecided)

    def with_table(self, name: str, table: Stated, parents: Sequence[str] | None = None) -> Self:
        """A new network in which one node has this table, and perhaps other parents.

        It keeps the other nodes with their counts, the cut points and the undecided directions.
        An arc that is added has the direction given.

        Args:
            name: A categorical node's name.
            table: An array whose axes are the parents and then the node; a labelled pandas object,
                such as `node(name).to_pandas()` gives; or a `NoisyMax`.
            parents: Its parents, in the order of the axes. By default those that a `NoisyMax`
                names, or else `dag.parents(name)`.

        Returns:
            The new network. This one is unchanged.

        Raises:
            OptionError: If the parents form a cycle, or the table has the wrong shape or a row that
                is not a distribution.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia().with_table("smoke", [0.2, 0.8])
            >>> round(net.query("lung")["yes"], 3)
            0.028
        """
        return self._with_nodes(*with_stated(self._contents(), name, table, parents))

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
        """A record of the EM algorithm, or None if the training data were complete.

        It has `converged`, `iterations`, the `log_likelihood` of the observed values, and the
        `trace` of the objective. Its `method` is "em" or "monte_carlo_em", and `exact` is true for
        the first. It counts the `rows`, the incomplete rows (`rows_with_gaps`), the missing values
        (`gaps`) and the `restarts`, and it names the `latent` nodes. `updated` says whether
        `update` has added rows since, which only the counts of rows and missing values include.
        After EM, the `counts` of a table are expected counts.
        """
        return self._em

    @property
    def stopped(self) -> str:
        """How its search and its fit ended: "finished", "time_limit" or "interrupted"."""
        return self._stopped

    @property
    def parameter_count(self) -> int:
        """The number of free parameters."""
        return sum(node.parameter_count for node in self._nodes.values())

    @documented
    def node(self, name: str) -> Conditional:
        """The local model of a node, which is its distribution given its parents.

        Every local model has `name`, `kind`, `parents`, `describe()` and `draw()`. A conditional
        probability table also has `counts`, `prior`, `pseudo_counts` and `to_pandas()`. A
        generalised linear model has `terms`, `coefficients`, `covariance` and `residual_sd`, and
        with random intercepts `group_sd` and `group_offsets`. A conditional Gaussian node has
        `components`. A decision tree has `leaves`, each with the conditions `given` that lead to
        it, its `probabilities` and its number of training `rows`.

        Args:
            name: A node's name.

        Returns:
            The local model, which prints with labels.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.node("lung").kind, net.node("lung").parents
            ('table', ('smoke',))
        """
        return self._nodes[known_name(name, self._nodes)]

    def table(self, name: str) -> Reals:
        """A node's conditional probability table. A tree is written out in full.

        Args:
            name: A node's name.

        Returns:
            A read-only array. Its axes are `dag.parents(name)`, then the node.

        Raises:
            OptionError: If there is no such node, or it is a regression.
            TooLarge: If a tree has too many cells to write out.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.table("lung").tolist()
            [[0.1, 0.9], [0.01, 0.99]]
        """
        if not (node := self.node(name))._is_discrete:
            raise OptionError(f"{name!r} is a regression, not a table: ask for its coefficients()")
        [table] = as_tables([node], "A table", f"Read it as it is instead, in node({name!r})")
        return table.probabilities.view()

    @documented
    def coefficients(self, name: str, *, level: float = 0.95) -> Coefficients:
        """The estimates, standard errors and intervals of a regression node's coefficients.

        The intervals treat the graph as known. A semiparametric node has no single slope for a
        parent, so it gives the coefficients of the usual regression for its type, with robust
        standard errors. Queries do not use that summary, and there is none for a regression with
        more than 120 terms, or 60 coefficients if the node is categorical.

        Args:
            name: A node's name.
            {level}

        Returns:
            A `Coefficients`, with a row for each term.

        Raises:
            OptionError: If there is no such node, or it is a table or a tree.

        Examples:
            >>> import pgmkit as pk
            >>> data = {"x": [0.5, 1.5, 2.5, 3.5, 4.5], "y": [1.2, 2.9, 5.1, 6.8, 9.1]}
            >>> net = pk.fit(pk.DAG(["x", "y"], [("x", "y")]), data, score="bic")
            >>> round(net.coefficients("y")["x"].estimate, 1)
            2.0
        """
        node = self.node(name)
        if not node._has_coefficients:
            raise OptionError(f"{name!r} is a {node.kind}, not a regression: ask for its table()")
        return node._coefficients(checked_level(level))

    @documented
    def check(
        self, rows: Source, *, groups: RowGroups = None, **options: Unpack[Options]
    ) -> ModelCheck:
        """Test whether the rows could have come from this network.

        It compares each column's distribution and each pair's dependence with a sample from the
        network, and tests the calibration of each node's predictions.

        Args:
            {rows, groups, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            A `ModelCheck`, whose `problems` is empty if the network fits.

        Raises:
            {OptionError, DataError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.check(net.sample(500, seed=1)).problems
            []
        """
        with Call(options) as call:
            return check_network(self, rows, groups, call)

    @documented
    def update(
        self,
        rows: Source,
        *,
        ess: float | None = None,
        threads: int | None = None,
        memory_limit: float | None = None,
    ) -> "BayesianNetwork":
        """Update the parameters with more rows. The graph stays the same.

        For conditional probability tables and normal regressions, the result equals a fit to all
        the rows at once, and the new rows may bring new states. Logistic, softmax and Poisson
        regressions use the old estimates as a normal prior, which is approximate and gives a
        warning. If they meet a new state, they are refitted to the new rows and to draws from this
        network, as semiparametric nodes and those with random intercepts always are. A tree keeps
        its splits and adds the rows to its leaves.

        Missing values in the new rows are drawn by Monte Carlo EM, with a warning. A network that
        EM fitted adds the rows to its expected counts, also with a warning. Noisy-MAX nodes are
        unchanged, and so are the tables that you stated in a fitted network unless you give `ess`.

        Args:
            {rows}
            ess: How many rows the network is worth, if it was built by hand or read from another
                tool's file, and so has no counts.
            {threads, memory_limit}

        Returns:
            The new network. This one is unchanged.

        Raises:
            {OptionError, DataError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> coin = pk.fit(pk.DAG(["side"]), {"side": ["heads"] * 30 + ["tails"] * 10})
            >>> coin.update({"side": ["tails"] * 20}).table("side").round(2).tolist()
            [0.5, 0.5]
        """
        context = Context.checked(threads=threads, progress=False, memory_limit=memory_limit)
        contents = updated_contents(self, self._contents(), rows, ess, context, BayesianNetwork)
        return BayesianNetwork(*contents)

    def _forward_sample(
        self, count: int, groups: NDArray[np.uint32] | None, context: Context
    ) -> dict[str, NDArray[Any]]:
        columns = self._compiled.sample(self._sizes, groups, count, 0, context)
        return dict(zip(self._order, columns, strict=True))

    @documented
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
            rows: All the rows that the network was fitted to. They are needed only if they had
                missing values or if there are latent nodes.
            method: "dirichlet" is exact, but needs complete rows. "gibbs" (data augmentation) and
                "laplace" (the Laplace approximation) allow missing values. "auto" is "dirichlet"
                where that applies, and otherwise "gibbs".
            draws: How many sets of tables to draw from the posterior.
            {seed, threads, strict.time_limit, progress, memory_limit}

        Returns:
            A `ParameterPosterior`.

        Raises:
            {OptionError, DataError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> coin = pk.fit(pk.DAG(["side"]), {"side": ["heads"] * 30 + ["tails"] * 10})
            >>> round(coin.parameter_posterior().table("side")["heads"].lower, 2)
            0.59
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

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the network to a file. If that fails, any file already there is left as it was.

        Args:
            path: Its extension names the format: .json, which loses nothing, .bif, .xmlbif, .net,
                .xdsl or .uai; or for the graph alone, .dot or .graphml. Add .gz to compress.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.save("asia.bif")
        """
        formats.write(self._contents(), path)

    def _contents(self) -> formats.Contents:
        nodes = tuple(self._nodes.values())
        record = self._encoding, self._em, self._stopped, self._learned, self._tiers
        return formats.Contents(nodes, self.cpdag.edges, *record)

    def _as_prior(self, *, as_chains: bool = False) -> PriorNetwork:
        """A chain keeps a noisy-MAX node's distribution at any width, but not its arcs."""
        nodes = [self._nodes[name] for name in self._order]
        if others := [node.name for node in nodes if not node._is_discrete]:
            raise OptionError(
                f"A prior network must have only tables, but {others[0]!r} is a regression"
            )
        nodes = with_chains(nodes, chains_of(nodes) if as_chains else {})
        tables = as_tables(nodes, "A prior network", "Learn it with max_parents")
        return PriorNetwork({t.name: Belief(t.states, t.parents, t.probabilities) for t in tables})

    def _with_nodes(self, nodes: Iterable[Conditional], undecided: Iterable[Arc]) -> Self:
        kept = list(nodes)
        learned = bool(self._causal_graph.edges) and not any(node.is_fitted for node in kept)
        record = self._encoding, self._em, self._stopped, learned, self._tiers
        return type(self)(kept, undecided, *record)

    @cached_property
    def _causal_graph(self) -> PDAG:
        """A network that was stated, not fitted, has no direction that data left open."""
        return self.cpdag if self._contents().is_learned else undirect(self._dag, ())

    def _pictured_graph(self) -> PDAG:
        return self._causal_graph

    def _known_tiers(self) -> Sequence[Sequence[str]]:
        return self._tiers

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._contents())

    @documented
    def describe(self, max_nodes: int | None = None) -> str:
        """A summary, with a line for each node. A ? marks a parent that might be a child.

        Args:
            {describe.max_nodes}

        Returns:
            The text. Printing the network shows its first 40 nodes.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> "lung" in net.describe()
            True
        """
        return describe_network(self._contents(), max_nodes)

    def __repr__(self) -> str:
        return self.describe(max_nodes=40)
