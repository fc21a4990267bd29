"""Mixtures of tractable networks, whose marginals and conditionals are still exact."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import FormatError
from pgmkit.base.options import one_of, optional_count
from pgmkit.base.sharing import cached_property
from pgmkit.base.strict_json import Record
from pgmkit.base.wording import counted, listing
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.formats.json_tractable import MixtureContents, read_mixture_parts, write_mixture
from pgmkit.graph import Arc
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Batch
from pgmkit.models.tractable.members import Members, compile_members, tree_numbers
from pgmkit.models.tractable.mixture_engine import Circuits, MixtureEngine
from pgmkit.models.tractable.network import TractableNetwork
from pgmkit.models.tractable.queries import CircuitQueries
from pgmkit.models.tractable.record import LearningRecord

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram

_MIN_SHARE_SHOWN = 0.5  # nearly every pair is joined in some member


class TractableMixture(CircuitQueries):
    """An immutable weighted sum of tractable networks.

    Its queries take time in proportion to its `size`. They are exact, except for `most_probable`
    and `impute`. Get one from `learn_tractable` with `members`, or from `load`.

    Examples:
        >>> import pgmkit as pk
        >>> mixture = pk.learn_tractable(pk.examples.asia().sample(500), members=3)
        >>> len(mixture.members), mixture.query("lung", given={"smoke": "yes"}).exact
        (3, True)
    """

    def __init__(self, contents: MixtureContents) -> None:
        self._contents, self._encoding = contents, contents.encoding
        self._sizes = list(map(len, contents.states.values()))
        self._members = Members(contents)
        self._compiled: Circuits | None = None

    @property
    def types(self) -> dict[str, str]:
        """Each node's type: "categorical" or "ordinal"."""
        return self._encoding.typed(dict.fromkeys(self._contents.states, "categorical"))

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """Each node's states."""
        return dict(self._contents.states)

    @property
    def cut_points(self) -> dict[str, tuple[float, ...]]:
        """Where the nodes that were discretised are cut."""
        return dict(self._encoding.cut_points)

    @property
    def members(self) -> Sequence[TractableNetwork]:
        """The networks that are mixed, heaviest first. Most describe only a cluster of the rows."""
        return self._members

    @property
    def weights(self) -> Reals:
        """Each member's probability. They are above zero, and sum to one."""
        return np.array([member.weight for member in self._contents.members])

    @property
    def size(self) -> int:
        """The total number of edges in the members' circuits."""
        return sum(member.size for member in self._contents.members)

    @property
    def learning(self) -> LearningRecord:
        """Each member's budget, and why learning ended."""
        return LearningRecord(**self._contents.learning)

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file. If that fails, any file already there is left as it was.

        Args:
            path: A .json file. Add .gz to compress.

        Raises:
            {save.FormatError}

        Examples:
            >>> import pgmkit as pk
            >>> pk.learn_tractable(pk.examples.asia().sample(500), members=2).save("mixture.json")
        """
        write_mixture(self._contents, path)

    @documented
    def describe(self, max_nodes: int | None = None) -> str:
        """A summary, with a line for each node.

        Args:
            {describe.max_nodes}

        Returns:
            The text. A node's neighbours are those that it shares an arc with in members that have
            at least half the weight.

        Examples:
            >>> import pgmkit as pk
            >>> mixture = pk.learn_tractable(pk.examples.asia().sample(500), members=2)
            >>> mixture.describe().startswith("Tractable mixture of 2 members")
            True
        """
        names, learning = self._order, self.learning
        lines = [
            f"Tractable mixture of {counted(len(self._members), 'member')} over "
            f"{counted(len(names), 'node')}",
            f"{counted(self.size, 'edge')} in all, of at most {learning.max_edges:,} a member"
            + learning._remark,
        ]
        shown = names[: optional_count("max_nodes", max_nodes)]
        lines += [f"  {self._about(name)}" for name in shown]
        if hidden := len(names) - len(shown):
            lines.append(f"  and {counted(hidden, 'more node')}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.describe(max_nodes=40)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._contents,)

    def _about(self, name: str) -> str:
        others = [b if a == name else a for a, b in self._shares if name in (a, b)]
        text = f"{name}: {counted(len(self._contents.states[name]), 'state')}"
        return text + f"; mostly joined to {listing(others, show=str)}" * bool(others)

    @cached_property
    def _shares(self) -> dict[Arc, float]:
        """For the pairs that most members join, the weight of those members."""
        names, members = self._order, self._contents.members
        joined = []
        for member in members:
            is_test = member.tests[:, 0] >= 0
            ends = np.sort([member.order[tree_numbers(member)], member.tests[:, 0]], axis=0)
            joined.append(np.unique((ends[0] * len(names) + ends[1])[is_test]))
        pairs, places = np.unique(np.concatenate(joined), return_inverse=True)
        shares = np.bincount(places, self.weights.repeat(list(map(len, joined))))
        return {
            (names[pairs[at] // len(names)], names[pairs[at] % len(names)]): float(shares[at])
            for at in np.flatnonzero(shares >= _MIN_SHARE_SHOWN)
        }

    def _diagram(self) -> "Diagram":
        from pgmkit.plot.diagrams import weighted

        measure = "the weight of the members that join its ends, if that is at least a half"
        return weighted(
            self._order, {(*pair, False): p for pair, p in self._shares.items()}, measure
        )

    @property
    def _order(self) -> Sequence[str]:
        return list(self._contents.states)

    @property
    def _factors(self) -> None:
        return None

    def _circuits(self, context: Context) -> Circuits:
        """They are compiled at the first query, if learning had no time for that."""
        if self._compiled is None:
            members = self._contents.members
            mixture = compile_members(self._sizes, members, context)
            self._compiled = Circuits(mixture, len(members), self._sizes)
        return self._compiled

    def _circuit_engine(self) -> MixtureEngine:
        return self._make_engine(MixtureEngine.method)

    def _make_engine(self, method: str) -> MixtureEngine:
        one_of("method", method, ("auto", MixtureEngine.method))
        return MixtureEngine(self._circuits, self.weights, self._sizes, warns=method == "auto")

    def _log_likelihood(self, batch: Batch, method: str, call: Call) -> Reals:
        """Complete rows are far quicker, if they are asked about apart from the others."""
        is_partial = batch.partial_rows()
        if is_partial.all() or not is_partial.any():
            return super()._log_likelihood(batch, method, call)
        totals = np.empty(batch.count)
        for part in is_partial, ~is_partial:
            totals[part] = super()._log_likelihood(batch.take(part), method, call)
        return totals


def read_mixture(fields: Record, memory_limit: float | None) -> TractableMixture:
    """Compiling checks the members, and their stated sizes bound the work."""
    mixture = TractableMixture(read_mixture_parts(fields))
    with Call(Options(progress=False, memory_limit=memory_limit)) as call:
        try:
            mixture._circuits(call.context)
        except ValueError as error:
            raise FormatError(str(error)) from None
    return mixture
