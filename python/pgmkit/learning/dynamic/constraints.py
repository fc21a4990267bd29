"""What the user knows of the links, as knowledge about the columns of a lagged table."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from pgmkit.base.errors import KnowledgeError, OptionError
from pgmkit.data.lags import Link, lagged, split_lag
from pgmkit.graph import Arc
from pgmkit.graph.knowledge import NO_KNOWLEDGE, Knowledge, require_columns


class Constraints:
    """A pair stands for every lag, but a required pair for the same step."""

    def __init__(
        self, knowledge: object, names: Sequence[str], static: Collection[str], lags: int
    ) -> None:
        if not (knowledge is None or isinstance(knowledge, Knowledge)):
            raise OptionError(f"knowledge must be a pgmkit.Knowledge; got {knowledge!r:.60}")
        known = knowledge or NO_KNOWLEDGE
        self._static, self._lags, self._known = static, lags, known
        arcs = [*known.required, *known.forbidden, *(known.allowed or ()), *known.arc_priors]
        named = {name for arc in arcs for name in (_parts(arc[0])[0], arc[1])}
        named.update(*known.tiers, known.covariates, known.allowed_parents or ())
        require_columns("The knowledge", named, names)
        self.by_lag = {
            name for parent, _ in arcs for name, lag in [_parts(parent)] if lag is not None
        }
        self.required = {(*split_lag(p.removesuffix("[t]")), child) for p, child in known.required}
        adjusted = [name for name in names if name not in (*known.covariates, *static)]
        self.required |= set(itertools.product(known.covariates, [0], adjusted))
        self.forbidden = self._links(known.forbidden)
        self.allowed = None if known.allowed is None else self._links(known.allowed) | self.required
        self.log_odds = {
            link: math.log(p / (1 - p))
            for arc, p in known.arc_priors.items()
            for link in self._links([arc])
        }
        self._tiers = {name: number for number, tier in enumerate(known.tiers) for name in tier}
        for link in sorted(self.required):
            parent, lag, child = link
            if lag > lags:
                raise KnowledgeError(f"{link} is required, but lags is only {lags}")
            if (parent in static and lag) or (child in static and parent not in static):
                raise KnowledgeError(f"{link} is required, but a static variable has no other step")
            if not self.permits(link):
                raise KnowledgeError(f"{link} is required, but the knowledge also rules it out")

    def _links(self, arcs: Iterable[Arc]) -> set[Link]:
        links = set()
        for tail, child in arcs:
            parent, lag = _parts(tail)
            most = 0 if parent in self._static else self._lags
            links |= {(parent, own, child) for own in range(most + 1) if lag in (None, own)}
        return {link for link in links if link != (link[2], 0, link[2])}

    def permits(self, link: Link) -> bool:
        parent, lag, child = link
        parents = self._known.allowed_parents
        return not (
            link in self.forbidden
            or (self.allowed is not None and link not in self.allowed)
            or (parents is not None and parent not in parents and link not in self.required)
            or (lag == 0 and self._tiers.get(parent, -1) > self._tiers.get(child, len(self._tiers)))
        )

    def on(
        self,
        past: Collection[str],
        present: Collection[str],
        *,
        required: Iterable[Arc] = (),
        forbidden: Iterable[Arc] = (),
        log_odds: Mapping[Arc, float] | None = None,
    ) -> Knowledge:
        """For a table whose `past` columns have no parents. The last three add to the user's."""
        columns, known = {*past, *present}, self._known

        def arcs(links: Iterable[Link]) -> set[Arc]:
            pairs = ((lagged(parent, lag), child) for parent, lag, child in links)
            return {arc for arc in pairs if arc[0] in columns and arc[1] in present}

        odds = dict(log_odds or {})
        for link, own in self.log_odds.items():
            odds |= {arc: odds.get(arc, 0) + own for arc in arcs([link])}
        parents = known.allowed_parents
        # Tiers order only the present, and so become forbidden arcs.
        later = [
            (a, b) for a in self._tiers for b in self._tiers if self._tiers[a] > self._tiers[b]
        ]
        return Knowledge(
            required=arcs(self.required).union(required),
            forbidden=arcs([*self.forbidden, *((a, 0, b) for a, b in later)]).union(forbidden),
            allowed=None if self.allowed is None else arcs(self.allowed),
            allowed_parents=None
            if parents is None
            else [n for n in columns if split_lag(n)[0] in parents],
            tiers=[list(past), list(present)],
            arc_priors={
                arc: 1 / (1 + math.exp(-max(min(own, 30), -700))) for arc, own in odds.items()
            },
        )


def _parts(parent: str) -> tuple[str, int | None]:
    """A parent's series and lag, as `Knowledge` spells them."""
    if parent.endswith("[t]"):
        return parent[:-3], 0
    name, lag = split_lag(parent)
    return name, lag or None
