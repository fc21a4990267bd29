"""The engines that sample or iterate, and the choice of one for a network with regressions."""

import functools
from collections.abc import Callable, Mapping, Sequence

from pgmkit import _core
from pgmkit.base.errors import OptionError
from pgmkit.base.wording import listing, suggestion
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.inference.approximate.gaussian import GaussianEngine
from pgmkit.inference.approximate.networks import NetworkEngine
from pgmkit.inference.approximate.tables import METHODS, SAMPLERS, TableEngine
from pgmkit.inference.engine import Engine
from pgmkit.inference.factors import Factors

FACTOR_ENGINES: dict[str, Callable[[Factors], Engine]] = {
    method: functools.partial(TableEngine, method) for method in METHODS
}


def network_engine(
    nodes: Sequence[Conditional],
    compiled: _core.model.Network,
    method: str,
    positions: Mapping[str, Reals],
) -> Engine:
    """For a network that is not all tables. Parents come before their children."""
    closed_forms = ["gaussian"] if all(node._linear_gaussian for node in nodes) else []
    allowed = ["auto", *closed_forms, *SAMPLERS]
    if method not in allowed:
        raise OptionError(
            f"on a network with regression nodes, method must be one of {listing(allowed)}; "
            f"got {method!r:.60}{suggestion(method, allowed)}"
        )
    if closed_forms and method not in SAMPLERS:
        return GaussianEngine.of(nodes)
    return NetworkEngine(method, nodes, compiled, positions)
