"""What a kind of model supplies to the queries, and the engines that it keeps."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from pgmkit.base.errors import OptionError
from pgmkit.base.memory import require_memory
from pgmkit.base.options import one_of
from pgmkit.base.sharing import cached_property
from pgmkit.data import Dataset, State
from pgmkit.data.encoding import Encoding
from pgmkit.graph.names import Names
from pgmkit.inference import METHODS
from pgmkit.inference.approximate import FACTOR_ENGINES
from pgmkit.inference.calls import Call
from pgmkit.inference.engine import Column, Engine
from pgmkit.inference.exact import ExactEngine, JunctionTree
from pgmkit.inference.factors import Factors
from pgmkit.inference.variables import Variables


class ModelBase(ABC):
    """A kind of model gives its variables, and either its factors or engines of its own."""

    _encoding: Encoding

    @property
    @abstractmethod
    def types(self) -> dict[str, str]:
        """Each node's type: "categorical", "ordinal", "continuous" or "count"."""

    @property
    @abstractmethod
    def states(self) -> dict[str, tuple[State, ...]]:
        """Each categorical node's states."""

    @property
    @abstractmethod
    def _order(self) -> Sequence[str]:
        """The nodes, as the engines number them."""

    @property
    @abstractmethod
    def _factors(self) -> Factors | None:
        """None if it is not a product of tables, and so overrides `_make_engine`."""

    @property
    def _whole_nodes(self) -> frozenset[str]:
        """The numbers whose values are all whole."""
        return frozenset()

    def _make_engine(self, method: str) -> Engine:
        one_of("method", method, METHODS)
        if method in FACTOR_ENGINES:
            return FACTOR_ENGINES[method](self._tree.factors)
        return ExactEngine(method, self._tree)

    # The steps that the queries share.

    @cached_property
    def _variables(self) -> Variables:
        return Variables(self._order, self.types, self.states, self._encoding, self._whole_nodes)

    @cached_property
    def _engines(self) -> dict[str, Engine]:
        return {}

    @cached_property
    def _tree(self) -> JunctionTree:
        assert self._factors is not None
        return JunctionTree(self._factors)

    def _engine(self, method: str) -> Engine:
        if not isinstance(method, str):
            raise OptionError(f"method must be a name, such as 'auto'; got {method!r:.60}")
        engines = self._engines
        return engines.get(method) or engines.setdefault(method, self._make_engine(method))

    def _wanted(self, targets: Names | None) -> list[int]:
        variables = self._variables
        if targets is None:
            return [variables.index[name] for name in variables.types]
        return variables.targets(targets)

    def _require_room_for_rows(self, count: int, call: Call, advice: str) -> None:
        sizes = map(len, self._variables.states)
        needed = count * sum(8 if size == 0 else 1 if size < 256 else 2 for size in sizes)
        job = f"a table of {count:,} rows"
        require_memory(needed, call.context.max_bytes, job=job, advice=advice)

    def _dataset(self, columns: Sequence[Column], order: Iterable[str]) -> Dataset:
        """Of complete columns, given by variable."""
        variables = self._variables
        return Dataset._of(
            {name: variables.types[name] for name in order if name in variables.index},
            self.states,
            dict(zip(variables.names, columns, strict=True)),
            is_complete=True,
            cut_points=dict(self._encoding.cut_points),
            times=dict(self._encoding.times),
        )
