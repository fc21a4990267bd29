"""Checking the node names and pairs of names that users give, and listing them back."""

from collections.abc import Collection, Iterable

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import suggestion

Arc = tuple[str, str]
Names = str | Iterable[str]


def distinct_names(option: str, names: Iterable[str]) -> tuple[str, ...]:
    """`names` as a tuple of plain strings, none of them repeated."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise OptionError(f"{option} must be a list of names; got {names!r:.60}")
    seen: dict[str, None] = {}
    for name in names:
        if not isinstance(name, str):
            raise OptionError(f"names must be strings; {option} holds {name!r:.60}")
        if name in seen:
            raise OptionError(f"{name!r} appears twice in {option}")
        seen[str(name)] = None
    return tuple(seen)


def known_name(name: object, known: Collection[str]) -> str:
    if isinstance(name, str) and name in known:
        return str(name)
    raise OptionError(f"there is no node {name!r:.60}{suggestion(name, known)}")


def known_names(names: Names, known: Collection[str]) -> set[str]:
    """One name or several, as a set."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return {known_name(names, known)}
    return {known_name(name, known) for name in names}


def known_pairs(option: str, pairs: Iterable[Arc], known: Collection[str]) -> set[Arc]:
    """`pairs` as a set, each joining two different nodes."""
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise OptionError(f"{option} must be a list of pairs of names; got {pairs!r:.60}")
    checked = set()
    for pair in pairs:
        try:
            # "ab" would unpack too, and a set would unpack in no fixed order.
            first, second = () if isinstance(pair, (str, set, frozenset)) else pair
        except (TypeError, ValueError):
            raise OptionError(f"{option} must hold pairs of names; got {pair!r:.60}") from None
        arc = known_name(first, known), known_name(second, known)
        if arc[0] == arc[1]:
            raise OptionError(f"{option} may not join a node to itself, a cycle: {arc}")
        checked.add(arc)
    return checked


def unordered(first: str, second: str) -> Arc:
    """The one spelling of an edge without a direction."""
    return (first, second) if first < second else (second, first)
