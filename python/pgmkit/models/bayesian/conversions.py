"""A Bayesian network from plain numbers, and to and from other libraries' objects."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from pgmkit.data import State
from pgmkit.distributions import Conditional
from pgmkit.distributions.stated import Stated, linear_gaussian_nodes, stated_network
from pgmkit.formats import Contents, libraries


class Conversions:
    def __init__(self, nodes: Iterable[Conditional]) -> None:
        raise NotImplementedError

    def _contents(self) -> Contents:
        raise NotImplementedError

    @classmethod
    def from_tables(
        cls,
        states: Mapping[str, Sequence[State]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, Stated],
    ) -> Self:
        """Build a network by hand.

        Args:
            states: Each node's states, by name.
            parents: Each node's parents, by name. A node without any may be left out.
            tables: Each node's conditional probability table, as an array whose axes are the
                parents in the order listed, and then the node. It may also be a labelled pandas
                object or a `NoisyMax`. A row is rescaled to sum to one if rounding to two decimals
                could explain its error, up to 0.02 in all.

        Returns:
            A `BayesianNetwork` with those tables.

        Raises:
            OptionError: If the parents form a cycle, or a table has the wrong shape or a row that
                is not a distribution.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.BayesianNetwork.from_tables(
            ...     states={"rain": ["no", "yes"], "wet": ["no", "yes"]},
            ...     parents={"wet": ["rain"]},
            ...     tables={"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.0, 1.0]]},
            ... )
            >>> round(net.query("wet")["yes"], 2)
            0.28
        """
        return cls(stated_network(states, parents, tables))

    @classmethod
    def from_coefficients(
        cls,
        slopes: Mapping[str, Mapping[str, float]],
        sds: Mapping[str, float],
        intercepts: Mapping[str, float] | None = None,
    ) -> Self:
        """Build a linear Gaussian network by hand.

        Args:
            slopes: For each node that has parents, the coefficient of each.
            sds: Every node's residual standard deviation.
            intercepts: By node. Those left out are 0.

        Returns:
            A `BayesianNetwork` of normal regressions.

        Raises:
            OptionError: If the parents form a cycle, or a number is not finite.

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.BayesianNetwork.from_coefficients({"y": {"x": 2}}, sds={"x": 1, "y": 0.5})
            >>> round(net.query("y", given={"x": 3}).mean, 2)
            6.0
        """
        return cls(linear_gaussian_nodes(slopes, sds, {} if intercepts is None else intercepts))

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a network of pgmpy. Its arcs are taken as causal.

        Args:
            model: A `DiscreteBayesianNetwork` or a `LinearGaussianBayesianNetwork`, with its CPDs.

        Returns:
            A `BayesianNetwork` with the same distribution.

        Raises:
            OptionError: If it is not such a network, or a table is not a distribution.

        Examples:
            >>> import pgmkit as pk
            >>> theirs = pk.examples.asia().to_pgmpy()
            >>> pk.BayesianNetwork.from_pgmpy(theirs).table("smoke").tolist()
            [0.5, 0.5]
        """
        return cls(libraries.from_pgmpy(model))

    def to_pgmpy(self) -> Any:
        """Convert it for pgmpy. It warns if that loses undecided directions.

        Returns:
            A `DiscreteBayesianNetwork`, or a `LinearGaussianBayesianNetwork`.

        Raises:
            FormatError: If a node is of a kind that pgmpy lacks.

        Examples:
            >>> import pgmkit as pk
            >>> len(pk.examples.asia().to_pgmpy().get_cpds())
            8
        """
        return libraries.to_pgmpy(self._contents())

    @classmethod
    def from_pyagrum(cls, network: Any) -> Self:
        """Convert a network of pyAgrum. Its arcs are taken as causal.

        Args:
            network: A `BayesNet`. Its labels become the states, as text.

        Returns:
            A `BayesianNetwork` with the same distribution.

        Raises:
            OptionError: If it is not such a network, or a table is not a distribution.

        Examples:
            >>> import pgmkit as pk
            >>> theirs = pk.examples.asia().to_pyagrum()
            >>> pk.BayesianNetwork.from_pyagrum(theirs).table("smoke").tolist()
            [0.5, 0.5]
        """
        return cls(libraries.from_pyagrum(network))

    def to_pyagrum(self) -> Any:
        """Convert it for pyAgrum. It warns if that loses undecided directions.

        Returns:
            A `BayesNet`, whose labels are the states as text.

        Raises:
            FormatError: If a node is of a kind that pyAgrum lacks.

        Examples:
            >>> import pgmkit as pk
            >>> pk.examples.asia().to_pyagrum().size()
            8
        """
        return libraries.to_pyagrum(self._contents())
