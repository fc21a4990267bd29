"""Checking what the user declares about columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pgmkit.base.errors import OptionError
from pgmkit.base.options import items_of
from pgmkit.base.wording import listing, suggestion
from pgmkit.data.column_types import TYPES, has_states
from pgmkit.data.interpret import Spelling
from pgmkit.data.table import MAX_STATES, Table, Unreadable
from pgmkit.data.values import State, as_states, is_mixed, plain


@dataclass(frozen=True, slots=True)
class Declarations:
    every_type: str | None
    types: dict[str, str]
    states: dict[str, tuple[State, ...]]
    columns: list[str] | None
    spelling: Spelling  # of the columns that have none of their own
    spellings: dict[str, Spelling]

    def require_in(self, table: Table) -> None:
        table.require(list(self.types), "types=")
        table.require(list(self.states), "states=")
        table.require(list(self.spellings), "missing=")

    def type_of(self, name: str) -> str | None:
        kind = self.types.get(name, self.every_type)
        return None if name in self.states and not has_states(kind) else kind

    def spelling_of(self, given: object) -> Spelling:
        """Of a column by name, or of values that were passed beside the table."""
        return self.spellings.get(given, self.spelling) if isinstance(given, str) else self.spelling


def check_declarations(
    *, types: object, states: object, missing: object, columns: object, decimal: object
) -> Declarations:
    if not (decimal is None or (isinstance(decimal, str) and decimal in (".", ","))):
        raise OptionError(f"decimal must be '.' or ','; got {decimal!r:.60}")
    every_type = None
    if types is not None and not isinstance(types, Mapping):
        every_type, types = _checked_type(types), None
    if states is not None and not isinstance(states, Mapping):
        raise OptionError(f"states must be a dict from column name to states; got {states!r:.60}")
    named_types = {str(name): _checked_type(kind) for name, kind in (types or {}).items()}
    named_states = {
        str(name): checked_states(str(name), given) for name, given in (states or {}).items()
    }
    for name in named_states:
        if not has_states(named_types.get(name, "categorical")):
            raise OptionError(f"{name!r} is declared {named_types[name]}, so it cannot have states")
    spelling, spellings = Spelling(decimal=decimal), {}
    if isinstance(missing, Mapping):
        for name, given in missing.items():
            is_single = isinstance(given, str) or not isinstance(given, Iterable)
            codes = _codes(f"missing[{name!r}]", [given] if is_single else given)
            spellings[str(name)] = Spelling.of(codes, decimal, only=not codes)
    elif missing is not None:
        spelling = Spelling.of(_codes("missing", missing), decimal, only=True)
    return Declarations(
        every_type, named_types, named_states, checked_names(columns), spelling, spellings
    )


def _codes(option: str, given: object) -> list[State]:
    return [code for code in _plain_values(option, given, ordered=False) if code is not None]


def checked_names(columns: object) -> list[str] | None:
    if columns is None:
        return None
    return list(dict.fromkeys(map(str, items_of("columns", columns, ordered=False))))


def checked_states(name: str, given: object) -> tuple[State, ...]:
    option = f"The states of {name!r}"
    values = _plain_values(option, given, ordered=True)
    states = [value for value in values if value is not None]
    if not 0 < len(values) <= MAX_STATES:
        raise OptionError(f"{option} must number from 1 to {MAX_STATES:,}; got {len(values):,}")
    if len(states) < len(values) or is_mixed(states):
        raise OptionError(
            f"{option} must be all text, all numbers or all truth values; got {listing(values)}"
        )
    if len(set(states)) < len(states):
        raise OptionError(f"{option} must all differ; got {listing(states)}")
    return as_states(states)


def _checked_type(kind: object) -> str:
    if not isinstance(kind, str) or kind not in TYPES:
        raise OptionError(
            f"types must be one of {listing(TYPES)}, or a dict of them by column name; "
            f"got {kind!r}{suggestion(kind, TYPES)}"
        )
    return kind


def _plain_values(option: str, given: object, *, ordered: bool) -> list[State | None]:
    try:
        return [plain(item) for item in items_of(option, given, ordered=ordered)]
    except Unreadable as problem:
        raise OptionError(f"{option}: the list {problem}") from None
