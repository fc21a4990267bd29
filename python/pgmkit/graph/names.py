"""Checking the node names and pairs of names that users give, and listing them back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Set
from typing import Any

from pgmkit.base.errors import OptionError
from pgmkit.base.options import items_of
from pgmkit.base.wording import suggestion

Arc = tuple[str, str]
Names = str | Iterable[str]


def distinct_names(option: str, names: Iterable[str], *, ordered: bool = False) -> tuple[str, ...]:
    """`names` as a tuple of plain strings, none of them repeated."""
    seen: dict[str, None] = {}
    for name in items_of(option, names, "a list of names", ordered=ordered):
        if not isinstance(name, str):
            raise OptionError(f"names must be strings; {option} holds {name!r:.60}")
        if name in seen:
            raise OptionError(f"{name!r} appears twice in {option}")
        seen[str(name)] = None
    return tuple(seen)


def one_or_more(option: str, names: object) -> list[Any]:
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [names] if is_one else items_of(option, names, "a name or a list of names")


def known_name(name: object, known: Collection[str]) -> str:
    if isinstance(name, str) and name in known:
        return str(name)
    raise OptionError(f"there is no node {name!r:.60}{suggestion(name, known)}")


def known_names(names: Names, known: Collection[str]) -> set[str]:
    """One name or several, as a set."""
    return {known_name(name, known) for name in one_or_more("the nodes", names)}


def disjoint_sets(x: Names, y: Names, given: Names, known: Collection[str]) -> list[set[str]]:
    """The three sets of a question about separation."""
    starts, ends, observed = sets = [known_names(names, known) for names in (x, y, given)]
    if shared := (starts & ends) | ((starts | ends) & observed):
        raise OptionError(f"x, y and given must not overlap; {min(shared)!r} is in two of them")
    return sets


def require_pair(cause: str, outcome: str, nodes: Collection[str]) -> None:
    if known_name(cause, nodes) == known_name(outcome, nodes):
        raise OptionError(f"the cause and the outcome must differ; both are {cause!r}")


def pairs_of(
    option: str,
    pairs: object,
    *,
    directed: bool = True,
    error: type[Exception] = OptionError,
    of_triple: Callable[[Any, Any, Any], tuple[Any, ...]] | None = None,
) -> list[tuple[Any, Any]]:
    """If `directed`, each must say which of its ends comes first."""
    if directed and type(pairs).__name__ in ("EdgeView", "MultiEdgeView"):  # of networkx
        raise error(f"{option} needs directions, which the edges of an undirected graph lack")
    found = []
    for pair in items_of(option, pairs, "a list of pairs of names", error=error):
        ends = pair if type(pair) is tuple else _ends_of(pair)
        if of_triple and len(ends) == 3:
            ends = of_triple(*ends)
        if len(ends) != 2:
            raise error(f"{option} must hold pairs of names; got {pair!r:.60}")
        found.append(ends)
    return found


def _ends_of(pair: object) -> tuple[Any, ...]:
    # "ab" would unpack too, and a set would unpack in no fixed order.
    if isinstance(pair, Iterable) and not isinstance(pair, str | Set | Mapping):
        return tuple(pair)
    return ()


def known_pairs(option: str, pairs: Iterable[Arc], known: Collection[str]) -> set[Arc]:
    """`pairs` as a set, each joining two different nodes."""
    checked = set()
    for first, second in pairs_of(option, pairs):
        arc = known_name(first, known), known_name(second, known)
        if arc[0] == arc[1]:
            raise OptionError(f"{option} may not join a node to itself, a cycle: {arc}")
        checked.add(arc)
    return checked


def unordered(first: str, second: str) -> Arc:
    """The one spelling of an edge without a direction."""
    return (first, second) if first < second else (second, first)
