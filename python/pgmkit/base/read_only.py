"""A view of a dict that cannot change it."""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class ReadOnly(Mapping[Key, Value]):
    """As `types.MappingProxyType`, which cannot be pickled or copied."""

    __slots__ = ("_entries",)

    def __init__(self, entries: Mapping[Key, Value]) -> None:
        self._entries = entries

    def __getitem__(self, key: Key) -> Value:
        return self._entries[key]

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[Key]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def keys(self) -> KeysView[Key]:
        return self._entries.keys()

    def values(self) -> ValuesView[Value]:
        return self._entries.values()

    def items(self) -> ItemsView[Key, Value]:
        return self._entries.items()

    def __reduce__(self) -> tuple[object, ...]:
        return ReadOnly, (self._entries,)

    def __repr__(self) -> str:
        return repr(self._entries)
