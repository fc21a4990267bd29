"""How sure a network's tables are, and the answers that follow from them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Unpack

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.memory import require_memory
from pgmkit.base.options import real_number
from pgmkit.base.wording import counted
from pgmkit.causal.effects import checked_change
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional, Table
from pgmkit.graph import DAG
from pgmkit.graph.names import Names
from pgmkit.inference.calls import Call, Options, in_turn
from pgmkit.inference.engine import Engine, Evidence, Impossible
from pgmkit.inference.factors import Factors
from pgmkit.inference.variables import Assignment, Variables
from pgmkit.parameter_posterior.draws import Spread, TableDraws
from pgmkit.parameter_posterior.intervals import CredibleIntervals
from pgmkit.parameter_posterior.queries import answer_each, require_fitted


class _Network(Protocol):
    @property
    def types(self) -> Mapping[str, str]: ...
    @property
    def dag(self) -> DAG: ...
    @property
    def _variables(self) -> Variables: ...
    @property
    def _factors(self) -> Factors | None: ...
    def node(self, name: str) -> Conditional: ...
    def table(self, name: str) -> Reals: ...
    def _engine(self, method: str) -> Engine: ...
    def _asked(
        self,
        given: Assignment,
        do: Assignment,
        group: State | None,
        targets: list[int] | None,
        call: Call,
    ) -> tuple[Any, Evidence]: ...


class ParameterPosterior:
    """The posterior over a network's tables, given its graph. Get one from `parameter_posterior`.

    All its answers use the same draws, so those of two queries can be combined draw by draw.

    Examples:
        >>> import pgmkit as pk
        >>> coin = pk.fit(pk.DAG(["side"]), {"side": ["heads"] * 30 + ["tails"] * 10})
        >>> coin.parameter_posterior().method
        'dirichlet'
    """

    def __init__(self, network: _Network, tables: Sequence[Table], source: TableDraws) -> None:
        self._network, self._source = network, source
        self._tables = {table.name: table for table in tables}
        self._nodes = list(map(network.node, network._variables.names))

    @property
    def method(self) -> str:
        """How it was found: "dirichlet", "gibbs" or "laplace"."""
        return self._source.method

    @property
    def exact(self) -> bool:
        """Whether the draws are independent ones from the true posterior."""
        return self._source.exact

    @property
    def converged(self) -> bool:
        """Whether the method converged. If not, do not rely on the intervals."""
        return self._source.converged

    @documented
    def table(self, name: str, *, level: float = 0.95) -> CredibleIntervals:
        """Credible intervals for a table's entries.

        Args:
            name: The name of a node that has a table.
            {level}

        Returns:
            A `CredibleIntervals`, with the axes of the network's table.

        Raises:
            {OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> coin = pk.fit(pk.DAG(["side"]), {"side": ["heads"] * 30 + ["tails"] * 10})
            >>> heads = coin.parameter_posterior().table("side", level=0.9)["heads"]
            >>> round(heads.lower, 2), round(heads.upper, 2)
            (0.62, 0.84)
        """
        table, level = self._table(name), checked_level(level)
        title, names = f"P({table._heading()})", tuple(table.family)
        if (spread := self._source.exact_spread(name, level)) is not None:
            return self._summary(title, names, level, spread, None)
        return self._intervals(title, names, level, self.draws(name))

    @documented
    def draws(self, name: str, *, memory_limit: float | None = None) -> Reals:
        """The draws of one table.

        Args:
            name: The name of a node that has a table.
            {memory_limit}

        Returns:
            An array whose first axis is the draw, and whose others are those of the table.

        Raises:
            {OptionError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> coin = pk.fit(pk.DAG(["side"]), {"side": ["heads"] * 30 + ["tails"] * 10})
            >>> coin.parameter_posterior(draws=100).draws("side").shape
            (100, 2)
        """
        count = self._source.count
        needed, job = 32 * count * self._table(name).probabilities.size, f"drawing {name!r}"
        require_memory(needed, memory_limit, job=job, advice="Ask for fewer draws")
        return next(self._source.blocks(name, count)).copy()

    @documented
    def query(
        self,
        target: Names,
        given: Assignment = None,
        do: Assignment = None,
        *,
        level: float = 0.95,
        **options: Unpack[Options],
    ) -> CredibleIntervals:
        """Intervals for the answer to the network's `query`, found exactly under each draw.

        Args:
            {target, given, do, level, samples, seed, unseen, threads, strict.time_limit}
            {progress, memory_limit}

        Returns:
            A `CredibleIntervals`, with an axis for each target.

        Raises:
            {OptionError, evidence.DataError, ImpossibleEvidence, Unidentified, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> coin = pk.fit(pk.DAG(["side"]), {"side": ["heads"] * 30 + ["tails"] * 10})
            >>> round(coin.parameter_posterior().query("side")["heads"].mean, 1)
            0.7
        """
        level, variables = checked_level(level), self._network._variables
        targets = variables.targets(target)
        answers = self._answers(targets, given, do, options)
        names = tuple(variables.names[index] for index in targets)
        return self._intervals(
            f"P({', '.join(names)}{_conditions(given, do)})", names, level, answers
        )

    @documented
    def effect(
        self,
        cause: str,
        outcome: str,
        *,
        values: Sequence[Any] | None = None,
        given: Assignment = None,
        level: float = 0.95,
        **options: Unpack[Options],
    ) -> CredibleIntervals:
        """Intervals for the network's `effect`: the change in each probability of `outcome`.

        Args:
            {cause, outcome, values, given, level, samples, seed, unseen, threads}
            {strict.time_limit, progress, memory_limit}

        Returns:
            A `CredibleIntervals`, with an entry for each state of the outcome.

        Raises:
            {OptionError, ImpossibleEvidence, Unidentified, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
            >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
            >>> fitted = pk.fit(dag, data, cpdag=dag)
            >>> round(fitted.parameter_posterior().effect("a", "b")[1].mean, 1)
            1.0
        """
        level, change = checked_level(level), checked_change(self._network, cause, outcome, values)
        targets = self._network._variables.targets(outcome)
        turns = in_turn(options)
        control, treated = (self._answers(targets, given, {cause: v}, next(turns)) for v in change)
        title = (
            f"Change in P({outcome}{_conditions(given, None)}) from setting {cause} to "
            f"{change[1]!r}, not {change[0]!r}"
        )
        asked = {outcome, *({} if given is None else dict(given))}
        if asked.isdisjoint(self._network.dag.descendants(cause)):
            title += ". The graph has no causal path, which is not evidence of no effect"
        return self._intervals(title, (outcome,), level, treated - control)

    def __repr__(self) -> str:
        tables = len(self._tables)
        kind = "Exact" if self.exact else "Approximate"
        lines = [
            f"{kind} posterior over {counted(tables, 'table')}, "
            f"by {self.method}; queries use {self._source.count:,} draws",
            *self._source.remarks,
        ]
        if regressions := sum(not node._is_discrete for node in self._nodes):
            lines.append(f"It leaves out {counted(regressions, 'regression')}: see coefficients()")
        if stated := len(self._nodes) - tables - regressions:
            lines.append(f"It leaves out {counted(stated, 'stated node')}")
        if not self.converged:
            lines.append("It did not converge: do not rely on it.")
        return "\n".join(lines)

    def _table(self, name: str) -> Table:
        require_fitted(self._network.node(name))
        self._network.table(name)  # which refuses a regression
        return self._tables[name]

    def _answers(
        self, targets: list[int], given: Assignment, do: Assignment, options: Options
    ) -> Reals:
        if fixed := options.keys() & {"samples", "seed"}:
            raise OptionError(
                f"{min(fixed)} does not apply: parameter_posterior(draws=, seed=) fixes the draws"
            )
        with Call(options, given) as call:
            network, evidence = self._network._asked(given, do, None, targets, call)
            roots = {} if network is self._network else network._roots
            answers = answer_each(self._nodes, self._source, targets, evidence, roots, call.context)
            # The draws leave out the evidence that is irrelevant, but it may be impossible.
            if network._factors is not None and not (
                all(table.all() for table in network._factors.tables)
                and all(weights.any() for weights in evidence.likelihoods.values())
            ):
                found = network._engine("auto").log_evidence(evidence, call.context)
                if found.values == -float("inf"):
                    raise Impossible
        return answers

    def _intervals(
        self, title: str, names: tuple[str, ...], level: float, draws: Reals
    ) -> CredibleIntervals:
        return self._summary(title, names, level, Spread.of(draws, level), draws)

    def _summary(
        self, title: str, names: tuple[str, ...], level: float, spread: Spread, draws: Reals | None
    ) -> CredibleIntervals:
        states = tuple(self._network.node(name).states for name in names)
        return CredibleIntervals(
            title, names, states, *spread, level, self.method, self.converged, draws
        )


def checked_level(level: object) -> float:
    if (share := real_number("level", level)) >= 1:
        raise OptionError(f"level must be below 1, such as 0.95; got {level!r}")
    return share


def _conditions(given: Assignment, do: Assignment) -> str:
    told = [f"{name}={value}" for name, value in (() if given is None else given.items())]
    told += [f"do({name}={value})" for name, value in (() if do is None else do.items())]
    return f" | {', '.join(told)}" if told else ""
