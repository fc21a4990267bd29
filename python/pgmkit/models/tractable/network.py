"""Tractable networks: a Bayesian network with a circuit that answers its queries exactly."""

import dataclasses
import functools
import os
from collections.abc import Iterable
from typing import Any

from pgmkit import formats
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import one_of, whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.strict_json import Record
from pgmkit.base.wording import counted
from pgmkit.formats.json_tractable import CircuitFields, read_tractable_parts, write_tractable
from pgmkit.graph import DAG
from pgmkit.inference import METHODS
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Engine
from pgmkit.models.bayesian import BayesianNetwork
from pgmkit.models.bayesian.directed import DirectedModel
from pgmkit.models.bayesian.summary import describe_network
from pgmkit.models.tractable.circuit import MAX_EDGES, Circuit, TooManyEdges, compile_circuit
from pgmkit.models.tractable.engine import CircuitEngine
from pgmkit.models.tractable.queries import CircuitQueries
from pgmkit.models.tractable.record import LearningRecord
from pgmkit.models.tractable.sdd import export_sdd


class TractableNetwork(DirectedModel, CircuitQueries):
    """An immutable network whose queries are exact, and take time in proportion to its `size`.

    Get one from `learn_tractable`, `load` or `from_network`.

    Examples:
        >>> import pgmkit as pk
        >>> tractable = pk.TractableNetwork.from_network(pk.examples.asia())
        >>> round(tractable.query("lung", given={"smoke": "yes"})["yes"], 3)
        0.1
    """

    def __init__(
        self,
        network: BayesianNetwork,
        order: Iterable[str] | Circuit,
        learning: LearningRecord | None = None,
    ) -> None:
        if not isinstance(order, Circuit):
            with Call(Options(progress=False)) as call:
                order = compile_circuit(network, order, MAX_EDGES, call.context)
        self._network, self._circuit, self._learning = network, order, learning
        self._nodes, self._dag, self._encoding = network._nodes, network.dag, network._encoding

    @classmethod
    @documented
    def from_network(
        cls,
        network: BayesianNetwork,
        *,
        order: Iterable[str] | None = None,
        max_edges: int = 1_000_000,
        threads: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = None,
        memory_limit: float | None = None,
    ) -> "TractableNetwork":
        """Compile a Bayesian network, unchanged, into a circuit.

        Args:
            network: A `BayesianNetwork` of tables or trees.
            order: Every node, parents first. By default a search looks for a good one.
            max_edges: The most edges that the circuit may have.
            {threads, strict.time_limit, progress, memory_limit}

        Returns:
            A `TractableNetwork` with the same distribution.

        Raises:
            TooLarge: If the circuit would pass `max_edges`, or the job another limit.
            {OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> pk.TractableNetwork.from_network(pk.examples.asia(), max_edges=100).size <= 100
            True
        """
        if not isinstance(network, BayesianNetwork):
            raise OptionError(f"network must be a BayesianNetwork; got a {type(network).__name__}")
        most = whole_number("max_edges", max_edges, least=1, most=MAX_EDGES)
        options = Options(
            threads=threads, time_limit=time_limit, progress=progress, memory_limit=memory_limit
        )
        with Call(options) as call:
            return cls(network, compile_circuit(network, order, most, call.context))

    @property
    def size(self) -> int:
        """The number of edges in the circuit."""
        return self._circuit.diagram.edges

    @property
    def network(self) -> BayesianNetwork:
        """The same distribution, without the circuit."""
        return self._network

    @property
    def dag(self) -> DAG:
        """The network's graph, which has no causal reading."""
        return self._dag

    @property
    def order(self) -> tuple[str, ...]:
        """The nodes in the order of the circuit's levels. Parents come first."""
        return self._circuit.order

    @property
    def learning(self) -> LearningRecord | None:
        """The budget of the search that found it, and why that ended. None if it was compiled."""
        return self._learning

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file. If that fails, any file already there is left as it was.

        Args:
            path: A .json file; any other format of `BayesianNetwork.save` gets just the `network`.
                Add .gz to compress.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> tractable = pk.TractableNetwork.from_network(pk.examples.asia())
            >>> tractable.save("tractable.json")
        """
        learning = None if self._learning is None else dataclasses.asdict(self._learning)
        as_json = functools.partial(write_tractable, CircuitFields(self.order, self.size, learning))
        formats.write(self._network._contents(), path, as_json)

    @documented
    def export_sdd(
        self, folder: str | os.PathLike[str], *, memory_limit: float | None = None
    ) -> None:
        """Export the circuit as a sentential decision diagram, which PySDD can read.

        It writes model.sdd, model.vtree and weights.json, or none of them if it fails. A weighted
        model count gives the probability of the evidence, but the heaviest model is not the most
        probable explanation.

        Args:
            folder: Where the three files go.
            {memory_limit}

        Raises:
            {TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> tractable = pk.TractableNetwork.from_network(pk.examples.asia())
            >>> tractable.export_sdd("sdd")
        """
        export_sdd(self._circuit, self.states, folder, memory_limit)

    @documented
    def describe(self, max_nodes: int | None = None) -> str:
        """A summary, with a line for each node.

        Args:
            {describe.max_nodes}

        Returns:
            The text, which starts with the size of the circuit.

        Examples:
            >>> import pgmkit as pk
            >>> tractable = pk.TractableNetwork.from_network(pk.examples.asia())
            >>> tractable.describe().startswith("Tractable network")
            True
        """
        heading = f"Tractable network with a circuit of {counted(self.size, 'edge')}"
        if self._learning is not None:
            heading += f", of at most {self._learning.max_edges:,}{self._learning._remark}"
        contents = formats.Contents(tuple(self._nodes.values()), None)  # no direction is causal
        return f"{heading}\n{describe_network(contents, max_nodes)}"

    def __repr__(self) -> str:
        return self.describe(max_nodes=40)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._network, self.order, self._learning)

    def _fallback(self) -> None:
        """No query is ever approximated unasked."""

    def _circuit_engine(self) -> CircuitEngine:
        return CircuitEngine(self._circuit.diagram, self._sizes)

    def _make_engine(self, method: str) -> Engine:
        if method in ("auto", CircuitEngine.method):
            return self._circuit_engine()
        one_of("method", method, (CircuitEngine.method, *METHODS))
        return self._network._engine(method)


def read_tractable(fields: Record, memory_limit: float | None) -> TractableNetwork:
    """The stated size bounds the work, and must be what compiling gives."""
    (order, size, learning), contents = read_tractable_parts(fields)
    network = BayesianNetwork(*contents)
    wrong_size = fields.error(
        "size", f"is {size:,}, which does not follow from the nodes and order"
    )
    try:
        with Call(Options(progress=False, memory_limit=memory_limit)) as call:
            circuit = compile_circuit(network, order, min(size, MAX_EDGES), call.context)
    except TooManyEdges:
        raise wrong_size from None
    if circuit.diagram.edges != size:
        raise wrong_size
    return TractableNetwork(
        network, circuit, None if learning is None else LearningRecord(**learning)
    )
