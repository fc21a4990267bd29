"""Markov networks over categorical variables: log-linear models of weighted features."""

import functools
from collections.abc import Iterable, Mapping, Sequence

from pgmkit.data import State
from pgmkit.data.declarations import checked_states
from pgmkit.data.rows import Encoding
from pgmkit.errors import OptionError
from pgmkit.formats.contents import Learning, MarkovContents
from pgmkit.graph import PDAG
from pgmkit.graph.names import distinct_names
from pgmkit.inference.features import FeatureArrays
from pgmkit.markov.feature import Feature, as_arrays, as_features
from pgmkit.models.model import Model


class MarkovNetwork(Model):
    """An immutable network, in which P(row) is proportional to exp(the weights that it meets)."""

    def __init__(
        self, states: Mapping[str, Sequence[State]], features: Iterable[Feature] = ()
    ) -> None:
        if not isinstance(states, Mapping) or not states:
            raise OptionError(f"states must be a dict with at least one node; got {states!r:.60}")
        names = distinct_names("states", states)
        known = {name: checked_states(name, states[name]) for name in names}
        self._hold(MarkovContents(known, as_arrays(features, known)))

    @classmethod
    def _of(cls, contents: MarkovContents) -> "MarkovNetwork":
        """From parts that need no checking."""
        network = cls.__new__(cls)
        network._hold(contents)
        return network

    def _hold(self, contents: MarkovContents) -> None:
        self._contents = contents
        self._arrays: FeatureArrays = contents.features
        self._encoding: Encoding = contents.encoding

    @property
    def types(self) -> dict[str, str]:
        return dict.fromkeys(self._contents.states, "categorical")

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        return dict(self._contents.states)

    @property
    def learning(self) -> Learning | None:
        """How it was learned, if it was."""
        return self._contents.learning

    @functools.cached_property
    def features(self) -> tuple[Feature, ...]:
        return as_features(self._arrays, self._contents.states)

    @functools.cached_property
    def graph(self) -> PDAG:
        """The undirected graph that joins the nodes of each feature of non-zero weight."""
        names = self._order
        pairs = self._arrays.edges(len(names)).tolist()
        return PDAG(names, edges=[(names[first], names[second]) for first, second in pairs])

    @property
    def _order(self) -> Sequence[str]:
        return list(self._contents.states)

    @property
    def _factors(self) -> None:
        return None
