"""The types of column."""

from collections.abc import Mapping

TYPES = ("categorical", "ordinal", "continuous", "count")
TYPE_KEY = "pgmkit.type"  # where an export notes a type that its own cannot express
MIN_ORDINAL_STATES = 3  # any model of two states fits them in either order


def has_states(kind: str | None) -> bool:
    return kind in ("categorical", "ordinal")


def without_order(types: Mapping[str, str]) -> dict[str, str]:
    """The types as a method sees them that makes no use of the order of states."""
    return {name: "categorical" if kind == "ordinal" else kind for name, kind in types.items()}
