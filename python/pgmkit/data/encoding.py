"""What a model remembers of its data, besides the states, so as to read more of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pgmkit.data.dataset import Dataset
from pgmkit.data.matching import StateIndex
from pgmkit.data.ordinal import has_arbitrary_order
from pgmkit.data.values import State

_MAX_COMPARED = 16  # columns against which an order is tested, which bounds the cost


@dataclass(frozen=True)
class Encoding:
    cut_points: dict[str, tuple[float, ...]] = field(default_factory=dict)
    group_labels: tuple[State, ...] = ()  # empty unless there are random intercepts
    group_column: str | None = None
    ordinal: frozenset[str] = frozenset()
    arbitrary_order: frozenset[str] = frozenset()  # ordinal nodes whose numbers proved to be codes

    @classmethod
    def of(
        cls,
        data: Dataset,
        names: Sequence[str],
        *,
        grouped: bool,
        neighbours: Callable[[str], Iterable[str]] | None = None,
    ) -> "Encoding":
        """`neighbours` gives the nodes that a node depends on, if those are known."""
        cut_points = {name: data.cut_points[name] for name in names if name in data.cut_points}
        groups = data._groups if grouped else None
        types, states = data.types, data.states
        ordinal = frozenset(name for name in names if types[name] == "ordinal")
        some = sorted(names)[: _MAX_COMPARED + 1]

        def is_arbitrary(name: str) -> bool:
            others = sorted(set(neighbours(name) if neighbours else some) - {name})
            return has_arbitrary_order(data, name, others[:_MAX_COMPARED])

        return cls(
            cut_points,
            groups.labels if groups else (),
            groups.column if groups else None,
            ordinal,
            frozenset(n for n in ordinal if type(states[n][0]) is not str and is_arbitrary(n)),
        )

    def typed(self, types: Mapping[str, str]) -> dict[str, str]:
        """The nodes' types, given those that their distributions imply."""
        return {name: "ordinal" if name in self.ordinal else kind for name, kind in types.items()}

    def state_index(self, name: str, states: Sequence[State]) -> StateIndex:
        """What finds a node's state for an observed value, in single queries and batches alike."""
        return StateIndex(states, nearest=name in self.ordinal and name not in self.arbitrary_order)
