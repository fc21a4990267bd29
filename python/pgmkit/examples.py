"""Networks to try things on."""

from collections.abc import Iterable

import numpy as np

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.memory import require_memory
from pgmkit.base.options import checked_seed, items_of, real_number, whole_number
from pgmkit.data.table import MAX_STATES
from pgmkit.distributions import Regression
from pgmkit.distributions.given import shape_of
from pgmkit.distributions.table import require_room
from pgmkit.models.bayesian import BayesianNetwork

__all__ = ["asia", "random_gaussian_network", "random_network"]

_BYTES_PER_NODE = 2000  # as Python objects, besides its parameters


def asia() -> BayesianNetwork:
    """The chest clinic of Lauritzen & Spiegelhalter (1988). Every node is "yes" or "no".

    Returns:
        A `BayesianNetwork` of 8 nodes and 8 arcs.

    Examples:
        >>> import pgmkit as pk
        >>> pk.examples.asia().dag.parents("dysp")
        ('bronc', 'either')
    """
    parents = {
        "tub": ["asia"],
        "lung": ["smoke"],
        "bronc": ["smoke"],
        "either": ["lung", "tub"],
        "xray": ["either"],
        "dysp": ["bronc", "either"],
    }
    tables = {
        "asia": np.array([0.01, 0.99]),
        "tub": np.array([[0.05, 0.95], [0.01, 0.99]]),
        "smoke": np.array([0.5, 0.5]),
        "lung": np.array([[0.1, 0.9], [0.01, 0.99]]),
        "bronc": np.array([[0.6, 0.4], [0.3, 0.7]]),
        "either": np.array([[[1, 0], [1, 0]], [[1, 0], [0, 1]]]),
        "xray": np.array([[0.98, 0.02], [0.05, 0.95]]),
        "dysp": np.array([[[0.9, 0.1], [0.8, 0.2]], [[0.7, 0.3], [0.1, 0.9]]]),
    }
    return BayesianNetwork.from_tables(dict.fromkeys(tables, ("yes", "no")), parents, tables)


@documented
def random_network(
    nodes: int,
    seed: int = 0,
    *,
    states: int | tuple[int, int] = (2, 4),
    mean_parents: float = 1.5,
    max_parents: int = 4,
    concentration: float = 0.5,
) -> BayesianNetwork:
    """A random network on nodes "x0", "x1", ..., each with states "s0", "s1", ....

    Args:
        nodes: How many nodes it has.
        {seed}
        states: The number of states of each node, or a pair with the smallest and the largest
            number.
        mean_parents: The mean number of parents, where enough earlier nodes exist.
        max_parents: The largest number of parents of any node.
        concentration: The parameter of the Dirichlet distribution from which each row of each table
            is drawn. Smaller values give stronger dependence.

    Returns:
        A `BayesianNetwork` of tables.

    Raises:
        {OptionError, TooLarge}

    Examples:
        >>> import pgmkit as pk
        >>> pk.examples.random_network(3, states=2).states["x0"]
        ('s0', 's1')
    """
    fewest, most = _state_range(states)
    concentration = real_number("concentration", concentration)
    random = np.random.default_rng(checked_seed(seed))

    names = _node_names(nodes)
    labels = [f"s{index}" for index in range(most)]
    known = {name: labels[: random.integers(fewest, most + 1)] for name in names}
    parents = _random_parents(names, mean_parents, max_parents, random)
    shapes = {name: shape_of(name, parents[name], known) for name in names}
    require_room(shapes, None)
    tables = {
        name: random.dirichlet(np.full(shape[-1], concentration), shape[:-1])
        for name, shape in shapes.items()
    }
    return BayesianNetwork.from_tables(known, parents, tables)


@documented
def random_gaussian_network(
    nodes: int, seed: int = 0, *, mean_parents: float = 2.0, max_parents: int = 20
) -> BayesianNetwork:
    """A random linear Gaussian network on nodes "x0", "x1", ..., with means of zero.

    Slopes have either sign and a size from 0.25 to 1, and residual variances are from 0.5 to 2.

    Args:
        nodes: How many nodes it has.
        {seed}
        mean_parents: The mean number of parents, where enough earlier nodes exist.
        max_parents: The largest number of parents of any node.

    Returns:
        A `BayesianNetwork` of normal regressions.

    Raises:
        {OptionError}

    Examples:
        >>> import pgmkit as pk
        >>> pk.examples.random_gaussian_network(2).types
        {'x0': 'continuous', 'x1': 'continuous'}
    """
    random = np.random.default_rng(checked_seed(seed))
    names = _node_names(nodes)
    parents = _random_parents(names, mean_parents, max_parents, random)

    def node(name: str) -> Regression:
        given = tuple(sorted(parents[name]))
        slopes = random.uniform(0.25, 1, len(given)) * random.choice([-1, 1], len(given))
        coefficients, sd = np.append(0.0, slopes)[None], random.uniform(0.5, 2) ** 0.5
        return Regression(name, (), given, ((),) * len(given), "normal", coefficients, sd)

    return BayesianNetwork(map(node, names))


def _node_names(nodes: object) -> list[str]:
    count = whole_number("nodes", nodes, least=1)
    job = f"A network of {count:,} nodes"
    require_memory(_BYTES_PER_NODE * count, None, job=job, advice="Ask for fewer")
    return [f"x{index}" for index in range(count)]


def _random_parents(
    names: list[str], mean_parents: float, max_parents: int, random: "np.random.Generator"
) -> dict[str, list[str]]:
    mean = real_number("mean_parents", mean_parents, allow_zero=True)
    limit = whole_number("max_parents", max_parents)
    # A search must not be able to read the causal order off the names or the columns.
    order = [names[index] for index in random.permutation(len(names))]
    parents = {}
    for earlier, name in enumerate(order):
        wanted = random.binomial(limit, min(1, mean / limit)) if limit else 0
        chosen = random.choice(earlier, min(wanted, earlier), replace=False)
        parents[name] = [order[index] for index in chosen]
    return parents


def _state_range(states: object) -> tuple[int, int]:
    is_pair = isinstance(states, Iterable)
    bounds = (
        items_of("states", states, "a number or a pair", ordered=True) if is_pair else [states] * 2
    )
    if len(bounds) != 2:
        raise OptionError(f"states must be a number or a pair (least, most); got {states!r}")
    fewest = whole_number("states", bounds[0], least=1)
    return fewest, whole_number("states", bounds[1], least=fewest, most=MAX_STATES)
