"""One-way sensitivity analysis (Coupé & van der Gaag 2002), for all table entries at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.sharing import cached_property
from pgmkit.data import State
from pgmkit.data.export import optional_library
from pgmkit.data.table import Reals, code_type
from pgmkit.distributions import Table
from pgmkit.inference.engine import Batch, Evidence
from pgmkit.inference.exact import factor_marginals
from pgmkit.inference.factors import Factors
from pgmkit.plot import Drawable, checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

# Stands in for an entry of zero, whose derivative is its posterior divided by itself.
_TINY, _FROM_TINY = 1e-150, 1e-100  # what is below the second comes only from the first
_ROUNDING = 1e-13  # of a difference of two derivatives, relative to them
_ROWS_PRINTED = 10
STEP = 0.05


class Entry(NamedTuple):
    """An entry of a table, and how the answer moves with it.

    Attributes:
        node: The node whose table it is in.
        state: The state whose probability it is.
        parents: The state of each parent.
        value: Its probability.
        derivative: Of the answer, if the rest of its row keeps its proportions and the sum of 1.
        lowered: The answer with the entry lower by `step`, or at 0.
        raised: The answer with the entry higher by `step`, or at 1.
    """

    node: str
    state: State
    parents: dict[str, State]
    value: float
    derivative: float
    lowered: float
    raised: float

    def __str__(self) -> str:
        given = ", ".join(f"{name} = {state}" for name, state in self.parents.items())
        return f"P({self.node} = {self.state}{' | ' * bool(given)}{given})"


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Drawable):
    """The derivatives of a probability with respect to the network's parameters, largest first.

    Iterating gives a named tuple for each entry of each conditional probability table, with the
    fields of `to_pandas`.

    Attributes:
        probability: The probability whose sensitivity was measured.
        step: How far each entry is moved, for `lowered`, `raised` and the tornado plot.

    Examples:
        >>> import pgmkit as pk
        >>> found = pk.examples.asia().sensitivity("lung", "yes")
        >>> round(found.probability, 3), round(abs(next(iter(found)).derivative), 3)
        (0.055, 0.5)
    """

    probability: float
    step: float
    _question: str
    _tables: Sequence[Table]
    _found: dict[str, Reals]  # as `derivatives` gives it, for the tables that bear on the answer

    @cached_property
    def _numbers(self) -> Reals:
        """The numeric fields of `Entry`, by the cells of all the tables in turn."""
        return np.hstack(list(map(self._columns, self._tables)))

    def _columns(self, table: Table) -> Reals:
        values, found = table.probabilities, self._found.get(table.name)
        partial, of_log_evidence = np.zeros((2, *values.shape)) if found is None else found
        derivative, of_evidence = _covaried(partial, values), _covaried(of_log_evidence, values)
        moved = []
        for change in -np.minimum(self.step, values), np.minimum(self.step, 1 - values):
            # The answer is a ratio of two linear functions of an entry.
            scale = 1 + of_evidence * change
            shift = derivative * change / np.where(scale > _ROUNDING, scale, np.nan)
            moved.append((self.probability + shift).clip(0, 1))
        return np.reshape([values, derivative, *moved], (4, -1))

    def __len__(self) -> int:
        return sum(table.probabilities.size for table in self._tables)

    def __iter__(self) -> Iterator[Entry]:
        # Rounded, so that entries that mirror each other keep the order of their table.
        sizes = np.abs(self._numbers[1]).clip(max=1e38).astype(np.float32)
        ranked = np.argsort(-sizes, kind="stable")
        starts = np.cumsum([0, *(table.probabilities.size for table in self._tables)])
        owners = np.searchsorted(starts, ranked, side="right") - 1
        for cell, owner in zip(ranked.tolist(), owners.tolist(), strict=True):
            table, rest, picked = self._tables[owner], cell - int(starts[owner]), []
            for states in reversed((*table.parent_states, table.states)):
                rest, code = divmod(rest, len(states))
                picked.append(states[code])
            parents = dict(zip(table.parents, picked[:0:-1], strict=True))
            yield Entry(table.name, picked[0], parents, *self._numbers[:, cell].tolist())

    @documented
    def to_pandas(self) -> Any:
        """List the entries.

        Returns:
            A pandas frame with a row for each entry. `node`, `state` and `parents` identify the
            entry, and `value` is its probability. `derivative` is the derivative of the answer.
            `lowered` and `raised` are the exact answers when the entry is moved by `step`, within 0
            and 1. They are NaN if that would make the evidence impossible.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> pk.examples.asia().sensitivity("lung", "yes").to_pandas().shape
            (36, 7)
        """
        return optional_library("pandas").DataFrame(list(self), columns=Entry._fields)

    def _leading(self, most: int) -> list[Entry]:
        """Those that move the answer. Of a row of two entries, one tells all."""
        mirrors = {(t.name, t.states[1]) for t in self._tables if len(t.states) == 2}
        found: list[Entry] = []
        for entry in self:
            if len(found) == most or not entry.derivative:
                break
            if (entry.node, entry.state) not in mirrors:
                found.append(entry)
        return found

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.estimates import TORNADO_ROWS, tornado

        rows = [(str(e), e.lowered, e.raised) for e in self._leading(TORNADO_ROWS)]
        title = checked_title(title, f"Sensitivity of {self._question}")
        return tornado(rows, self._question, self.probability, self.step, title)

    def _text(self, most: int) -> str:
        lines = [f"{self._question} = {self.probability:.4g}", "  derivative  entry"]
        lines += [f"  {e.derivative:<+10.4g}  {e} = {e.value:.4g}" for e in self._leading(most)]
        return "\n".join(lines if lines[2:] else [lines[0], "No entry moves it."])

    def __repr__(self) -> str:
        return self._text(_ROWS_PRINTED)


def _covaried(partial: Reals, values: Reals) -> Reals:
    """Along the change in which the rest of the row gives way in proportion; evenly if it is 0."""

    def others(cells: Reals) -> Reals:
        # Sums from both sides, since taking an entry from the total would lose the small ones.
        sums = np.zeros(cells.shape)
        sums[..., 1:] += cells[..., :-1].cumsum(axis=-1)
        sums[..., :-1] += cells[..., :0:-1].cumsum(axis=-1)[..., ::-1]
        return sums

    weights = np.maximum(values, _TINY)
    rest = others(weights)
    mean = np.divide(others(partial * weights), rest, out=partial.copy(), where=rest > 0)
    return _difference(partial, mean)


def _difference(first: Reals, second: Reals) -> Reals:
    """Exactly zero where only rounding tells them apart."""
    return np.where(np.isclose(first, second, _ROUNDING, _FROM_TINY), 0, first - second)


def derivatives(
    tables: Sequence[Table],
    index: dict[str, int],
    evidence: Evidence,
    target: int,
    state: int,
    context: Context,
) -> tuple[float, dict[str, Reals]]:
    """The answer, and for each table the partial derivatives of it and of ln P(evidence).

    An entry times its derivative is the posterior of its cell, and one backward pass over the
    circuit gives all of those (Darwiche 2003). `tables` must include all ancestors, and may
    add nodes that `index` lacks.
    """
    known = evidence.observed
    index = {table.name: len(index) + number for number, table in enumerate(tables)} | index
    free = [table for table in tables if index[table.name] not in known]
    place = {index[table.name]: number for number, table in enumerate(free)}
    scopes, sliced, cuts = [], [], []
    for table in tables:
        family = [index[name] for name in table.family]
        cuts.append(tuple(known.get(variable, slice(None)) for variable in family))
        scopes.append([place[variable] for variable in family if variable not in known])
        sliced.append(np.maximum(table.probabilities[cuts[-1]], _TINY))
    used = [number for number, scope in enumerate(scopes) if scope]
    factors = Factors(
        [len(table.states) for table in free],
        [scopes[n] for n in used] + [[place[variable]] for variable in evidence.likelihoods],
        [sliced[n] for n in used] + list(evidence.likelihoods.values()),
        is_directed=False,
    )
    codes = code_type(factors.sizes[place[target]])
    rows = Batch(2, [None] * len(free))
    rows.columns[place[target]] = np.array([state, np.iinfo(codes).max], codes)
    log_weights, posteriors = factor_marginals(factors, rows, context)
    answer = math.exp(log_weights[0] - log_weights[1])
    by_number, found = dict(zip(used, posteriors, strict=False)), {}
    for number, table in enumerate(tables):
        cells, both = sliced[number], np.zeros((2, *table.probabilities.shape))
        posterior = by_number[number].reshape(2, *cells.shape) if number in by_number else 1
        both[(slice(None), *cuts[number])] = posterior / cells
        found[table.name] = np.array([_difference(*answer * both), both[1]])
    return answer if answer > _FROM_TINY else 0.0, found
