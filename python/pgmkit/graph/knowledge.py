"""What the user knows about the arcs before seeing the data."""

import itertools
import numbers
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pgmkit.base.errors import KnowledgeError, OptionError
from pgmkit.base.options import items_of
from pgmkit.base.read_only import ReadOnly
from pgmkit.base.wording import counted, suggestion
from pgmkit.graph.graphs import DAG
from pgmkit.graph.names import Arc, pairs_of


class Knowledge:
    """Prior knowledge about the graph, which every search obeys.

    An arc is a pair (parent, child). For `learn_dynamic`, it may also be a link at one lag,
    (parent, lag, child).

    Args:
        required: Arcs that must be present.
        forbidden: Arcs that must be absent. The reverse of each stays possible.
        allowed: The only arcs that may be present, in addition to the required ones.
        allowed_parents: The only columns that may be parents, except in required arcs.
        tiers: Lists of columns, earliest first. No arc may go from a later tier to an earlier one.
            A column that is in no tier is unconstrained.
        covariates: Columns that every other node adjusts for: each is a parent of all the others,
            and does not count towards their `max_parents`.
        arc_priors: The prior probabilities of some arcs, as a dict. An arc adds its prior log odds
            to the score, so a probability of 0.5 has no effect. 0 forbids the arc, and 1 requires
            it.

    Raises:
        KnowledgeError: If the constraints contradict each other, or the required arcs form a cycle.

    Examples:
        >>> import pgmkit as pk
        >>> pk.Knowledge(tiers=[["age"], ["smokes", "cough"]]).permits("cough", "age")
        False
    """

    __slots__ = (
        "_allowed",
        "_allowed_parents",
        "_arc_priors",
        "_covariates",
        "_forbidden",
        "_required",
        "_tier_of",
        "_tiers",
    )

    def __init__(
        self,
        *,
        required: Iterable[Arc] = (),
        forbidden: Iterable[Arc] = (),
        allowed: Iterable[Arc] | None = None,
        allowed_parents: Iterable[str] | None = None,
        tiers: Iterable[Iterable[str]] = (),
        covariates: Iterable[str] = (),
        arc_priors: Mapping[Arc, float] | None = None,
    ) -> None:
        priors = _checked_priors({} if arc_priors is None else arc_priors)
        self._arc_priors = {arc: p for arc, p in sorted(priors.items()) if 0 < p < 1}
        self._required = _arcs("required", required) | {a for a, p in priors.items() if p == 1}
        self._forbidden = _arcs("forbidden", forbidden) | {a for a, p in priors.items() if p == 0}
        self._allowed = None if allowed is None else _arcs("allowed", allowed) | self._required
        self._allowed_parents = (
            None
            if allowed_parents is None
            else frozenset(_names("allowed_parents", allowed_parents))
        )
        in_order = items_of("tiers", tiers, ordered=True, error=KnowledgeError)
        self._tiers = tuple(_names("each tier", tier) for tier in in_order)
        self._covariates = _names("covariates", covariates)
        self._tier_of: dict[str, int] = {}
        for index, tier in enumerate(self._tiers):
            for name in tier:
                if self._tier_of.setdefault(name, index) != index:
                    raise KnowledgeError(f"{name!r} is in two tiers; keep it in one")
        self._require_consistency()

    @property
    def required(self) -> frozenset[Arc]:
        """The arcs that must be present, with those whose prior is 1."""
        return self._required

    @property
    def forbidden(self) -> frozenset[Arc]:
        """The arcs that must be absent, with those whose prior is 0."""
        return self._forbidden

    @property
    def allowed(self) -> frozenset[Arc] | None:
        """The only arcs that may be present, the required ones included; or None for any."""
        return self._allowed

    @property
    def allowed_parents(self) -> frozenset[str] | None:
        """The only columns that may be parents, or None for any."""
        return self._allowed_parents

    @property
    def tiers(self) -> tuple[tuple[str, ...], ...]:
        """The tiers, earliest first, each sorted by name."""
        return self._tiers

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns that every other node adjusts for, sorted by name."""
        return self._covariates

    @property
    def arc_priors(self) -> Mapping[Arc, float]:
        """The prior probabilities that are neither 0 nor 1, by arc."""
        return ReadOnly(self._arc_priors)

    def permits(self, parent: str, child: str) -> bool:
        """Whether a graph may have this arc.

        Args:
            parent: The column that the arc leaves.
            child: The column that it enters.

        Returns:
            False if the arc is forbidden, is not among those allowed, or goes to an earlier tier.

        Examples:
            >>> import pgmkit as pk
            >>> known = pk.Knowledge(forbidden=[("cough", "age")])
            >>> known.permits("cough", "age"), known.permits("age", "cough")
            (False, True)
        """
        return self._objection(parent, child) is None

    def _objection(self, parent: str, child: str) -> str | None:
        """Why a graph may not have this arc, if there is a reason."""
        if (parent, child) in self._forbidden:
            return "it is forbidden"
        if self._allowed is not None and (parent, child) not in self._allowed:
            return "it is not among the allowed arcs"
        may_be_parent = self._allowed_parents is None or parent in self._allowed_parents
        if not may_be_parent and (parent, child) not in self._required:
            return f"{parent!r} is not among the allowed parents"
        if self._tier_of.get(parent, -1) > self._tier_of.get(child, len(self._tiers)):
            return "it goes from a later tier to an earlier one"
        return None

    def _decides(self, parent: str, child: str) -> bool:
        """Whether a graph with this arc could not have its reverse instead."""
        return (parent, child) in self._required or not self.permits(child, parent)

    def _require_consistency(self) -> None:
        for parent, child in sorted(self._required):
            if reason := self._objection(parent, child):
                raise KnowledgeError(f"{parent!r} -> {child!r} is required, but {reason}")
        try:
            DAG({name for arc in self._required for name in arc}, self._required)
        except OptionError as error:
            raise KnowledgeError(f"The required arcs cannot all be present: {error}") from None

    def _about(self, columns: Collection[str]) -> "Knowledge":
        """This knowledge, checked against the columns, with its covariates' arcs as required."""
        arcs = (self._required, self._forbidden, self._allowed or (), self._arc_priors)
        named = {name for group in arcs for arc in group for name in arc}
        named.update(self._tier_of, self._covariates, self._allowed_parents or ())
        require_columns("The knowledge", named, columns)
        if not self._covariates:
            return self
        adjusted = set(columns).difference(self._covariates)
        return Knowledge(
            required=self._required.union(itertools.product(self._covariates, adjusted)),
            forbidden=self._forbidden,
            allowed=self._allowed,
            allowed_parents=self._allowed_parents,
            tiers=self._tiers,
            covariates=self._covariates,
            arc_priors=self._arc_priors,
        )

    def _identity(self) -> tuple[Any, ...]:
        priors = tuple(self._arc_priors.items())
        arcs = self._required, self._forbidden, self._allowed
        return *arcs, self._allowed_parents, self._tiers, self._covariates, priors

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Knowledge) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        parts = {
            "required arc": self._required,
            "forbidden arc": self._forbidden,
            "tier": self._tiers,
            "covariate": self._covariates,
            "arc prior": self._arc_priors,
        }
        sizes = [counted(len(items), noun) for noun, items in parts.items() if items]
        if self._allowed is not None:
            sizes.append(counted(len(self._allowed), "allowed arc"))
        if self._allowed_parents is not None:
            sizes.append(counted(len(self._allowed_parents), "allowed parent"))
        return f"<Knowledge: {', '.join(sizes) or 'none'}>"


def checked_knowledge(knowledge: object, columns: Collection[str]) -> Knowledge:
    if knowledge is None:
        return NO_KNOWLEDGE
    if not isinstance(knowledge, Knowledge):
        raise OptionError(f"knowledge must be a pgmkit.Knowledge; got {knowledge!r:.60}")
    return knowledge._about(columns)


def require_columns(subject: str, named: Iterable[str], columns: Collection[str]) -> None:
    if unknown := set(named).difference(columns):
        name = min(unknown, key=str)
        raise KnowledgeError(
            f"{subject} names {name!r}, which is not a column{suggestion(name, columns)}"
        )


def _arcs(option: str, given: object) -> frozenset[Arc]:
    pairs = pairs_of(option, given, error=KnowledgeError, of_triple=_at_lag)
    for pair in pairs:
        if not all(isinstance(end, str) for end in pair):
            raise KnowledgeError(f"{option} must hold pairs of names; got {pair!r:.60}")
    return frozenset((str(parent), str(child)) for parent, child in pairs)


def _at_lag(parent: Any, lag: Any, child: Any) -> tuple[Any, ...]:
    """A link as an arc from "x[t-2]", or from "x[t]" within a step. Anything else is kept."""
    if not (isinstance(parent, str) and isinstance(lag, numbers.Integral) and int(lag) >= 0):
        return parent, lag, child
    return f"{parent}[t{f'-{lag:d}' if lag else ''}]", child


def _names(option: str, given: object) -> tuple[str, ...]:
    names = items_of(option, given, error=KnowledgeError)
    if not all(isinstance(name, str) for name in names):
        raise KnowledgeError(f"{option} must be a list of names; got {given!r:.60}")
    return tuple(sorted(set(map(str, names))))


def _checked_priors(given: object) -> dict[Arc, float]:
    if not isinstance(given, Mapping):
        raise KnowledgeError(f"arc_priors must map arcs to probabilities; got {given!r:.60}")
    for pair, p in given.items():
        if not (isinstance(p, numbers.Real) and 0 <= float(p) <= 1):
            raise KnowledgeError(f"the prior of {pair!r} must be from 0 to 1; got {p!r:.60}")
    return {arc: float(p) for pair, p in given.items() for arc in _arcs("arc_priors", [pair])}


NO_KNOWLEDGE = Knowledge()
